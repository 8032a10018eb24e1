"""Where a Hermes config says that its models are served."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trials_shared.providers import Api

_VARIABLE = r"([A-Za-z_][A-Za-z0-9_]*)"
_APIS = {
    "chat_completions": Api.CHAT,
    "anthropic_messages": Api.ANTHROPIC,
    "codex_responses": Api.RESPONSES,
}


class Endpoint(NamedTuple):
    """What a block of config says; None where it is silent."""

    provider: str | None = None
    name: str | None = None
    base_url: str | None = None
    api: Api | None = None
    key_variable: str | None = None


def main_endpoint(config: dict[str, Any]) -> Endpoint:
    return _endpoint(config.get("model"), config)


def other_endpoints(config: dict[str, Any]) -> Iterator[Endpoint]:
    """Fallbacks, auxiliary models and the model for subagents."""
    auxiliary = config.get("auxiliary")
    for block in (
        *_listed(config.get("fallback_providers")),
        *_listed(config.get("fallback_model")),
        *(auxiliary.values() if isinstance(auxiliary, dict) else []),
        config.get("delegation"),
    ):
        endpoint = _endpoint(block, config)
        if endpoint.base_url or endpoint.provider not in (None, "main"):
            yield endpoint


def named_endpoint(provider: str | None, config: dict[str, Any]) -> Endpoint:
    """The entry that the config's own lists of providers have under this name."""
    return _endpoint({"provider": provider}, config)


def _endpoint(block: object, config: dict[str, Any]) -> Endpoint:
    if not isinstance(block, dict):
        return Endpoint()
    provider = _text(block, "provider")
    block = block | _definition(provider, config)
    variable = re.fullmatch(_VARIABLE, _text(block, "key_env", "api_key_env") or "")
    variable = variable or re.fullmatch(rf"\$\{{{_VARIABLE}\}}", _text(block, "api_key") or "")
    return Endpoint(
        provider=None if provider in (None, "auto") else str(provider).lower(),
        name=_text(block, "default", "model", "default_model"),
        base_url=_text(block, "api", "url", "base_url"),
        api=_APIS.get(_text(block, "api_mode", "transport") or ""),
        key_variable=variable[1] if variable else None,
    )


def _definition(provider: str | None, config: dict[str, Any]) -> dict[str, Any]:
    def normal(name: object) -> str:
        return str(name).lower().replace(" ", "-").removeprefix("custom:")

    keyed = config.get("providers")
    entries = [*(keyed.items() if isinstance(keyed, dict) else [])]
    entries += [(None, entry) for entry in _listed(config.get("custom_providers"))]
    for key, entry in entries if provider else []:
        if isinstance(entry, dict) and normal(provider) in (normal(key), normal(entry.get("name"))):
            return {key: value for key, value in entry.items() if value}
    return {}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _text(block: dict[str, Any], *keys: str) -> str | None:
    texts = (value.strip() for key in keys if isinstance(value := block.get(key), str))
    return next(filter(None, texts), None)
