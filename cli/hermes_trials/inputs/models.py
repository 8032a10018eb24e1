"""Completes a model from the profile's config and from what is known of its provider."""

from contextlib import suppress
from typing import Any

from hermes_trials.inputs.prices import look_up_price
from hermes_trials.inputs.validation import unknown
from hermes_trials.inputs.version_file import ModelFile
from trials_shared.errors import InputError
from trials_shared.providers import Api, Model, normalise_url
from trials_worker.hermes.endpoints import Endpoint, main_endpoint, named_endpoint
from trials_worker.hermes.providers import KNOWN_PROVIDERS

_WITHHELD_KEY = "MODEL_API_KEY"
"""What stands in a profile's config for a key that was written there."""


def resolve_model(written: ModelFile, config: dict[str, Any]) -> Model:
    inherited = main_endpoint(config)
    name = written.name or inherited.name
    if name is None:
        raise InputError("the model needs a name")
    endpoint = complete(_route(written, inherited, config))
    if endpoint.base_url is None:
        raise InputError(_no_address(endpoint.provider))
    return Model(
        name=name,
        provider=endpoint.provider or "custom",
        base_url=endpoint.base_url,
        api_key_env=written.api_key_env or endpoint.key_variable,
        api=written.api or endpoint.api or Api.CHAT,
        context_length=written.context_length,
        price=written.price or look_up_price(endpoint.base_url, name),
    )


def complete(endpoint: Endpoint) -> Endpoint:
    """`endpoint` with its gaps filled from the provider that its name or address belongs to."""
    url = _address(endpoint.base_url)
    at_address = next((name for name, it in KNOWN_PROVIDERS.items() if it.base_url == url), None)
    provider = endpoint.provider or at_address
    known = KNOWN_PROVIDERS.get(provider or "") or KNOWN_PROVIDERS.get(at_address or "")
    if known is None:
        return endpoint._replace(base_url=url)
    # `custom` means Chat Completions, whatever Hermes would choose for the provider by name.
    api = endpoint.api or (known.api if provider in KNOWN_PROVIDERS else None)
    own_key = endpoint.key_variable not in (None, _WITHHELD_KEY)
    key = endpoint.key_variable if own_key else known.key_variable
    return Endpoint(provider, endpoint.name, url or known.base_url, api, key)


def _route(written: ModelFile, inherited: Endpoint, config: dict[str, Any]) -> Endpoint:
    """The profile's key and API hold only while its provider and address do."""
    provider = written.provider and written.provider.lower()
    if provider and provider != inherited.provider:
        inherited = named_endpoint(provider, config)
    if written.base_url is None:
        return inherited
    with suppress(InputError):  # An address that cannot be used is the one being replaced.
        if written.base_url == complete(inherited).base_url:
            return inherited
    return Endpoint(provider=provider, base_url=written.base_url)


def _address(url: str | None) -> str | None:
    if url is None:
        return None
    with suppress(ValueError):
        if "${" not in url:
            return normalise_url(url)
    raise InputError(
        "the profile's base_url is no plain address, or holds a variable or a secret; "
        "give the model's base_url here"
    )


def _no_address(provider: str | None) -> str:
    if provider in (None, "custom"):
        return "the model needs a base_url, or a provider such as openrouter"
    return (
        f"{unknown('provider', str(provider), KNOWN_PROVIDERS).rstrip('?')}. For any other give "
        "base_url, or `model: direct` if it needs a login"
    )
