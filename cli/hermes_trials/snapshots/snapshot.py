"""Works out the version file that goes with a profile."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hermes_trials.inputs.models import complete
from hermes_trials.inputs.profiles import Profile
from hermes_trials.inputs.validation import unknown
from trials_shared.errors import InputError
from trials_shared.providers import Api
from trials_worker.hermes import home as layout
from trials_worker.hermes.endpoints import Endpoint, main_endpoint, other_endpoints
from trials_worker.hermes.home import section
from trials_worker.hermes.providers import KNOWN_PROVIDERS


@dataclass
class Snapshot:
    profile: Profile
    version: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    """Where a trial will differ from the agent in use, and what to do about it."""


def describe(profile: Profile, release: str, platform: str | None) -> Snapshot:
    snapshot = Snapshot(profile, {"hermes": release, "profile": "profile"})
    main = _add_model(snapshot)
    _add_providers(snapshot, main)
    if platform is not None:
        known = [*layout.PLATFORMS, *section(profile.config, "platform_toolsets")]
        if platform not in known:
            raise InputError(unknown("platform", platform, list(dict.fromkeys(known))))
        if not (toolsets := layout.platform_toolsets(profile.config, platform)):
            raise InputError(f"{platform} has no toolsets, and a trial needs one; drop --platform")
        snapshot.version["toolsets"] = toolsets
    snapshot.notes += _differences(profile)
    return snapshot


def _add_model(snapshot: Snapshot) -> Endpoint:
    written = main_endpoint(snapshot.profile.config)
    if written.name is None:
        snapshot.version["model"] = "scripted"
        snapshot.notes.append("The config names no model, so the version's is `scripted`.")
        return written
    if written.provider is None and written.base_url is None:
        written = written._replace(provider=_provider_with_a_key(snapshot.profile))
    endpoint = _reachable(written)
    if endpoint is None:
        snapshot.version |= {"model": "direct", "sandbox": {"network": True, "pass_env": []}}
        snapshot.notes.append(
            f"The provider {written.provider or 'custom'} takes a login or has no plain address, "
            "so the model is `direct`, on an open network. Name its variables in sandbox.pass_env, "
            "or give the model's name, base_url and api_key_env."
        )
        return written
    usual = complete(Endpoint(endpoint.provider))
    model = {"name": endpoint.name, "provider": endpoint.provider or "custom"}
    # What follows from the provider is left out, so that `--change model.provider=…` moves it too.
    if endpoint.base_url != usual.base_url:
        model["base_url"] = endpoint.base_url
    if endpoint.key_variable != usual.key_variable:
        model["api_key_env"] = endpoint.key_variable
    if endpoint.api and endpoint.api is not (usual.api or Api.CHAT):
        model["api"] = endpoint.api.value
    snapshot.version["model"] = model
    return endpoint


def _provider_with_a_key(profile: Profile) -> str:
    """As Hermes chooses under `provider: auto`."""
    keyed = (name for name, it in KNOWN_PROVIDERS.items() if it.key_variable in profile.variables)
    return next(keyed, "openrouter")


def _reachable(endpoint: Endpoint) -> Endpoint | None:
    if endpoint.provider in layout.LOGIN_PROVIDERS:
        return None
    try:
        endpoint = complete(endpoint)
    except InputError:
        return None
    return endpoint if endpoint.base_url else None


def _add_providers(snapshot: Snapshot, main: Endpoint) -> None:
    if isinstance(snapshot.version["model"], str):
        return
    providers: dict[str | None, dict[str, str]] = {}
    for written in other_endpoints(snapshot.profile.config):
        if (endpoint := _reachable(written)) is None:
            if written.provider != main.provider:
                snapshot.notes.append(
                    f"A fallback or auxiliary model uses {written.provider or 'an address'}, which "
                    "the gateway will refuse. Add it to `providers` if it takes an API key."
                )
        elif endpoint.base_url != main.base_url:
            entry = {"base_url": endpoint.base_url, "api_key_env": endpoint.key_variable}
            providers.setdefault(endpoint.base_url, {k: v for k, v in entry.items() if v})
    if providers:
        snapshot.version["providers"] = list(providers.values())


def _differences(profile: Profile) -> Iterator[str]:
    backend = section(profile.config, "terminal").get("backend", "local")
    if backend != "local":
        yield (
            f"The terminal backend is {backend}, but trials run commands in their own sandbox. "
            "Set config.terminal.backend in the version to test that backend."
        )
    if servers := section(profile.config, "mcp_servers"):
        yield (
            f"MCP servers ({', '.join(servers)}) need their programs in the image, or a network. "
            "A case's mock_tools can stand in for them."
        )
    if section(profile.config, "skills").get("external_dirs"):
        yield "Skills in skills.external_dirs are outside the home. Copy them to profile/skills."
    if profile.links_out:
        yield "Links that leave the home were not followed. Copy in what the agent needs of them."
    for name, job in profile.cron_jobs.items():
        if job.get("workdir"):
            yield f"The cron job {name} has a workdir that a sandbox will lack."
