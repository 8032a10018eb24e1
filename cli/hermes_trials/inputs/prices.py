"""Prices from the table that genai-prices ships. Nothing is fetched."""

from datetime import UTC, datetime
from ipaddress import ip_address
from urllib.parse import urlsplit

from trials_shared.providers import Price


def look_up_price(base_url: str, model: str) -> Price | None:
    """The price below any long-context tier, or None if the provider or the model is unknown."""
    if _is_local(urlsplit(base_url).hostname or ""):
        return None
    # Imported late: it takes half a second.
    from genai_prices import Usage, calc_price
    from genai_prices.types import TieredPrices

    # Some prices depend on the hour, and both arms must get the same.
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0)
    try:
        found = calc_price(Usage(), model, provider_api_url=base_url, genai_request_timestamp=noon)
    except LookupError:
        return None
    rates = {}
    for kind in Price.model_fields:
        if (rate := getattr(found.model_price, f"{kind}_mtok")) is not None:
            rates[kind] = float(rate.base if isinstance(rate, TieredPrices) else rate)
    return Price(**rates) if {"input", "output"} <= rates.keys() else None


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_private
    except ValueError:
        return host == "localhost"
