"""Which addresses the gateway answers for. It forwards model endpoints and nothing else."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from trials_shared.providers import Api, Provider
from trials_worker.gateway.dialects import anthropic, chat, responses
from trials_worker.gateway.dialects.dialect import Dialect
from trials_worker.gateway.upstream import Upstream

DIALECTS: dict[Api, Dialect] = {Api.CHAT: chat, Api.ANTHROPIC: anthropic, Api.RESPONSES: responses}
_ENDPOINTS = {
    "/chat/completions": Api.CHAT,
    "/messages": Api.ANTHROPIC,
    "/responses": Api.RESPONSES,
}
_MODEL_LIST = re.compile(r"/models(/\w[\w.:@-]*)*")


@dataclass(frozen=True)
class Route:
    upstream: Upstream
    local_origin: str
    """Where the sandbox reaches the provider's host without a proxy."""

    @property
    def provider(self) -> Provider:
        return self.upstream.provider

    @property
    def host(self) -> str:
        return urlsplit(self.provider.base_url).hostname or ""

    @property
    def local_url(self) -> str:
        return self.local_origin + urlsplit(self.provider.base_url).path

    @property
    def url(self) -> str:
        """The provider's own address, unless that is loopback, which means the sandbox itself."""
        return self.local_url if _is_loopback(self.host) else self.provider.base_url

    def endpoint(self, url: str) -> str | None:
        """What follows the provider's base in `url`, with or without a `/v1` between them."""
        # Ours comes first: a container may draw the very port of a provider on the host's loopback.
        for base in (self.local_url, self.provider.base_url):
            root = _without_default_port(base).removesuffix("/v1")
            if url.startswith(f"{root}/"):
                return url.removeprefix(root).removeprefix("/v1")
        return None

    def outside(self, url: str) -> str:
        """`url`, which is under this route, as the worker reaches it."""
        if not url.startswith(f"{self.local_origin}/"):
            return url
        scheme, netloc, *_ = urlsplit(self.provider.base_url)
        return f"{scheme}://{netloc}{url.removeprefix(self.local_origin)}"


def api_at(endpoint: str) -> Api | None:
    return _ENDPOINTS.get(endpoint)


def lists_models(endpoint: str) -> bool:
    return _MODEL_LIST.fullmatch(endpoint) is not None


def _without_default_port(url: str) -> str:
    return re.sub(r"^(https://[^/]+):443(?=/|$)|^(http://[^/]+):80(?=/|$)", r"\1\2", url)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
