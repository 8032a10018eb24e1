"""The gateway's HTTP side: a proxy that ends TLS itself, with a throwaway authority."""

import contextlib
import json
import socket
import ssl
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple, Self

import trustme

MAX_REQUEST_BYTES = 16 * 2**20


class Request(NamedTuple):
    method: str
    url: str
    query: str
    headers: dict[str, str]
    body: bytes


class Response(NamedTuple):
    status: int
    content_type: str = "application/json"
    chunks: Iterable[bytes] = ()
    close: Callable[[], None] | None = None
    """Called however sending ends, so that a provider's stream stops if the agent has gone."""

    @classmethod
    def of(cls, data: object, status: int = HTTPStatus.OK) -> Self:
        return cls(status, chunks=[json.dumps(data).encode()])

    @classmethod
    def error(cls, status: int, message: str) -> Self:
        return cls.of({"error": {"message": message}}, status)


class Proxy:
    def __init__(
        self, hosts: Collection[str], origin: str, answer: Callable[[Request], Response]
    ) -> None:
        """Tunnels to `hosts` only. `origin` is our own address, as the sandbox sees it."""
        self.hosts, self.origin, self.answer = hosts, origin, answer

    @cached_property
    def _authority(self) -> trustme.CA:
        return trustme.CA(organization_name="hermes-trials gateway")

    @property
    def certificate(self) -> bytes:
        return self._authority.cert_pem.bytes()

    @cached_property
    def tls(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(*self.hosts).configure_cert(context)
        return context

    def serve(self, connection: socket.socket, origin: str | None = None) -> None:
        with connection, contextlib.suppress(OSError):  # The agent may hang up at any moment.
            _Handler(connection, self, origin or self.origin)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, proxy: Proxy, origin: str) -> None:
        self._proxy, self._origin = proxy, origin
        super().__init__(connection, ("sandbox", 0), None)  # type: ignore[arg-type]

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if self.path.rpartition(":")[0].strip("[]").lower() not in self._proxy.hosts:
            self._send(Response.error(HTTPStatus.FORBIDDEN, "this sandbox has no network"))
            return
        self.send_response_only(HTTPStatus.OK)
        self.end_headers()
        tunnel = self._proxy.tls.wrap_socket(self.connection, server_side=True)
        self._proxy.serve(tunnel, f"https://{self.path.lower().removesuffix(':443')}")

    def _relay(self) -> None:
        length = self.headers.get("content-length", "0")
        if "transfer-encoding" in self.headers or not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif len(length) > 12 or int(length) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            target = self._origin + self.path if self.path.startswith("/") else self.path
            url, _, query = target.partition("?")
            body = self.rfile.read(int(length))
            self._send(
                self._proxy.answer(Request(self.command, url, query, dict(self.headers), body))
            )

    do_GET = do_POST = do_HEAD = do_PUT = do_PATCH = do_DELETE = _relay

    def _send(self, response: Response) -> None:
        try:
            self.send_response_only(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            if self.command != "HEAD":
                for chunk in filter(None, response.chunks):
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
                self.wfile.write(b"0\r\n\r\n")
        finally:
            if response.close:
                response.close()

    def log_message(self, format: str, *args: Any) -> None:
        """The wire is the log."""
