"""The `config.yaml` and environment that aim a profile at the gateway."""

from typing import Any

from trials_shared.providers import Api, Model
from trials_shared.surfaces import MODEL_KEYS
from trials_shared.version import ModelMode, Version, merge
from trials_worker.gateway.gateway import STAND_IN_KEY, Gateway
from trials_worker.gateway.routes import Route
from trials_worker.hermes.providers import KNOWN_PROVIDERS
from trials_worker.lenient_json import as_object

_API_MODES = {
    Api.CHAT: "chat_completions",
    Api.ANTHROPIC: "anthropic_messages",
    Api.RESPONSES: "codex_responses",
}
_OWN_PROVIDER = "hermes-trials"
_SCRIPTED_CONTEXT_LENGTH = 128_000
# Hermes starts without a server that takes over 1.5 s to answer. A busy host must not decide that.
_MOCK_DISCOVERY_SECONDS = 60


def configuration(version: Version, gateway: Gateway) -> dict[str, Any]:
    profile = dict(version.profile_config)
    ours: dict[str, Any] = {}
    if version.model is not ModelMode.DIRECT:
        ours = _model_settings(gateway.routes[0], profile)
        block = as_object(profile.get("model"))
        profile["model"] = {key: value for key, value in block.items() if key not in MODEL_KEYS}
    if version.model is ModelMode.SCRIPTED:
        profile = merge({"model": {"context_length": _SCRIPTED_CONTEXT_LENGTH}}, profile)
    if gateway.mocks:
        ours["mcp_discovery_timeout"] = _MOCK_DISCOVERY_SECONDS
    config = merge(profile, version.overlay, ours, version.config)
    for name in gateway.mocks:
        servers = config["mcp_servers"] = config.get("mcp_servers") or {}
        # The version's choice of tools is behaviour; only the way to the server is replaced.
        choices = {k: v for k, v in (servers.get(name) or {}).items() if k in ("tools", "enabled")}
        servers[name] = {**choices, "url": gateway.mock_url(name)}
    addresses = {route.provider.base_url: route.url for route in gateway.routes}
    return dict(_readdress(config, addresses))


def environment(version: Version, gateway: Gateway) -> dict[str, str]:
    reachable = {route.provider.base_url for route in gateway.routes}
    main = version.model.provider if isinstance(version.model, Model) else None
    variables = {
        known.key_variable: STAND_IN_KEY
        for name, known in KNOWN_PROVIDERS.items()
        if known.base_url in reachable or name == main
    }
    # The official image confines writes to its own home, which a trial does not use.
    variables["HERMES_WRITE_SAFE_ROOT"] = ""
    if "environment" in version.labels:
        variables["HERMES_LANGFUSE_ENV"] = version.labels["environment"]
    return variables | {"HERMES_LANGFUSE_RELEASE": version.labels.get("release", version.name)}


def _model_settings(route: Route, profile: dict[str, Any]) -> dict[str, Any]:
    model = route.provider
    assert isinstance(model, Model)
    block: dict[str, Any] = {
        "default": model.name,
        "provider": model.provider,
        "base_url": route.url,
    }
    if model.context_length:
        block["context_length"] = model.context_length
    known = KNOWN_PROVIDERS.get(model.provider)
    if known is None or route.url != known.base_url:
        block["api_key"] = STAND_IN_KEY
    if known is None or model.api is not known.api:
        block["api_mode"] = _API_MODES[model.api]
    if model.provider != "custom" or model.api is not Api.RESPONSES:
        return {"model": block}
    # 0.19.0 ignores this mode unless the provider has a name.
    entry = {key: block[key] for key in ("base_url", "api_key", "api_mode")}
    return {
        "model": block | {"provider": f"custom:{_OWN_PROVIDER}"},
        "custom_providers": [
            {"name": _OWN_PROVIDER, **entry},
            *(profile.get("custom_providers") or []),
        ],
    }


def _readdress(data: Any, addresses: dict[str, str]) -> Any:
    """Fallbacks and auxiliary models on loopback must also get the gateway's address."""
    if isinstance(data, dict):
        return {key: _readdress(value, addresses) for key, value in data.items()}
    if isinstance(data, list):
        return [_readdress(item, addresses) for item in data]
    return addresses.get(data.rstrip("/"), data) if isinstance(data, str) else data
