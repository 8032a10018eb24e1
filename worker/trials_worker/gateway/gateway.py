"""The gateway of one attempt: what it lets through, and when it ends the trial."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from http import HTTPStatus
from urllib.parse import quote

import httpx

from trials_shared.faults import FaultError, FaultKind
from trials_shared.providers import Api, Provider
from trials_worker.gateway import trouble
from trials_worker.gateway.dialects.dialect import events_in
from trials_worker.gateway.mock_tools import MockServer
from trials_worker.gateway.proxy import Proxy, Request, Response
from trials_worker.gateway.routes import DIALECTS, Route, api_at, lists_models
from trials_worker.gateway.upstream import Upstream
from trials_worker.gateway.wire import Exchange, Wire
from trials_worker.lenient_json import as_object, as_text, parse

MAX_REQUESTS = 500
MAX_TOKENS = 20_000_000
MAX_WIRE_BYTES = 128 * 2**20
STAND_IN_KEY = "stand-in-for-the-key-that-the-gateway-holds"
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Gateway:
    def __init__(
        self,
        port: int,
        upstreams: Sequence[Upstream],
        mocks: Mapping[str, MockServer],
        wire: Wire,
        *,
        has_fallback: bool,
        afford: Callable[[Provider, bytes], None],
        ended: threading.Event,
    ) -> None:
        """Sets `ended` when the trial cannot go on: see `fault` and `limit_reached`."""
        self.origin = f"http://127.0.0.1:{port}"
        self.routes = [
            Route(upstream, f"{self.origin}/providers/{number}")
            for number, upstream in enumerate(upstreams)
        ]
        self.mocks, self.wire = mocks, wire
        self.proxy = Proxy({route.host for route in self.routes}, self.origin, self._answer)
        self.fault: FaultError | None = None
        self.limit_reached: str | None = None
        self._has_fallback = has_fallback
        self._fault_hit_agent = False
        self._afford, self._ended = afford, ended

    def mock_url(self, server: str) -> str:
        return f"{self.origin}/mcp/{quote(server, safe='')}"

    def environment(self, certificate_path: str) -> dict[str, str]:
        """What makes a program in the sandbox use this gateway."""
        proxies = {"no_proxy": "127.0.0.1,localhost", "https_proxy": self.origin}
        if any(r.url.startswith("http:") and r.url != r.local_url for r in self.routes):
            proxies["http_proxy"] = self.origin
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            **dict.fromkeys(CERTIFICATE_VARIABLES, certificate_path),
            **{name: STAND_IN_KEY for r in self.routes if (name := r.provider.api_key_env)},
        }

    def _answer(self, request: Request) -> Response:
        if self._ended.is_set():
            return Response.error(HTTPStatus.GONE, "the trial is over")
        for name, server in self.mocks.items():
            if request.url == self.mock_url(name):
                return _answer_mock(server, request)
        for route in self.routes:
            endpoint = route.endpoint(request.url) or ""
            url = route.outside(request.url) + (f"?{request.query}" if request.query else "")
            if request.method == "POST" and (api := api_at(endpoint)):
                return self._call_model(route, api, url, request)
            if request.method == "GET" and lists_models(endpoint):
                return _list_models(route.upstream, url, request)
        return Response.error(HTTPStatus.NOT_FOUND, "only model endpoints are reachable from here")

    def _call_model(self, route: Route, api: Api, url: str, request: Request) -> Response:
        if limit := self._limit():
            self.limit_reached = limit
            self._ended.set()
            return Response.error(HTTPStatus.GONE, limit)
        exchange = None
        try:
            self._afford(route.provider, request.body)
            exchange = self.wire.begin(route.provider, DIALECTS[api], url, request.body)
            response = route.upstream.post(url, request.headers, request.body)
        except FaultError as fault:
            self._note(fault, exchange)
            if exchange:
                self.wire.finish(exchange)
            return Response.error(HTTPStatus.SERVICE_UNAVAILABLE, str(fault))
        exchange.status = response.status_code
        # The fallback took over. A side request that succeeds says nothing about the agent's own.
        recovered = response.is_success and exchange.offers_tools == self._fault_hit_agent
        if recovered and not self._ended.is_set():
            self.fault = None

        def close() -> None:
            response.close()
            self.wire.finish(exchange)

        content_type = response.headers.get("content-type", "application/json")
        chunks = self._stream(route.upstream, response, exchange)
        return Response(response.status_code, content_type, chunks, close)

    def _stream(
        self, upstream: Upstream, response: httpx.Response, exchange: Exchange
    ) -> Iterator[bytes]:
        try:
            for lines in upstream.lines(response):
                exchange.reply_body += lines
                yield lines
            body = bytes(exchange.reply_body)
            self.wire.finish(exchange)
            self._review(upstream, exchange, body)
        except FaultError as fault:
            self._note(fault, exchange)

    def _review(self, upstream: Upstream, exchange: Exchange, body: bytes) -> None:
        """Notes why a whole reply refuses the request, or raises the fault that it shows."""
        status, error = exchange.status or 0, exchange.reply.error
        if error:
            status, message = trouble.status_of(error), as_text(error.get("message"))[:300]
        elif status >= HTTPStatus.MULTIPLE_CHOICES:
            message = trouble.message_in(body)
        elif any(events_in(body)):
            return
        else:
            status, message = (
                HTTPStatus.BAD_GATEWAY,
                f"no model's reply: {trouble.message_in(body)}",
            )
        if kind := trouble.fault_in(status, message):
            raise upstream.refusal(kind, status, message)
        is_first = exchange is self.wire.exchanges[0] and not self._has_fallback
        if is_first and trouble.is_wrong_address(status):
            raise upstream.refusal(FaultKind.BAD_VERSION, status, message)
        exchange.rejection = f"HTTP {status}: {message}"

    def _limit(self) -> str | None:
        if len(self.wire.exchanges) >= MAX_REQUESTS:
            return f"the agent made more than {MAX_REQUESTS} model requests"
        if self.wire.size > MAX_WIRE_BYTES:
            return f"the agent's model requests came to over {MAX_WIRE_BYTES >> 20} MiB"
        if self.wire.usage.tokens > MAX_TOKENS:
            return f"the agent used more than {MAX_TOKENS:,} tokens"
        return None

    def _note(self, fault: FaultError, exchange: Exchange | None) -> None:
        if self._ended.is_set():
            return
        self.fault, self._fault_hit_agent = fault, bool(exchange and exchange.offers_tools)
        if not (self._has_fallback and fault.kind is FaultKind.PROVIDER_DOWN):
            self._ended.set()


def _answer_mock(server: MockServer, request: Request) -> Response:
    if request.method != "POST":
        return Response(HTTPStatus.METHOD_NOT_ALLOWED)
    answer = server.answer(as_object(parse(request.body)))
    return Response(HTTPStatus.ACCEPTED) if answer is None else Response.of(answer)


def _list_models(upstream: Upstream, url: str, request: Request) -> Response:
    """Hermes takes context lengths from this list, and gets by without it."""
    with contextlib.suppress(httpx.RequestError, FaultError):
        response = upstream.open("GET", url, request.headers, b"")
        return Response(response.status_code, chunks=list(upstream.lines(response)))
    return Response.error(HTTPStatus.NOT_FOUND, "the provider did not list its models")
