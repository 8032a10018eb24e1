"""Requests to one provider: the real key goes in, and a busy provider is waited for."""

import itertools
import random
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import httpx

from trials_shared.faults import FaultError, FaultKind
from trials_shared.providers import Provider
from trials_worker.clock import Stopwatch
from trials_worker.gateway import trouble
from trials_worker.scrubbing import Scrubber

MAX_REPLY_BYTES = 32 * 2**20
MAX_BACKOFF_SECONDS = 10
# A reasoning model may think for minutes before its first byte.
TIMEOUTS = httpx.Timeout(600, connect=10).as_dict()
_REFUSALS = {
    FaultKind.KEY_REJECTED: "rejected the key",
    FaultKind.PROVIDER_DOWN: "is busy or down",
    FaultKind.BAD_VERSION: "has no such endpoint or model",
}
_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}
_HOP_HEADERS = {
    *("host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade"),
    *("accept-encoding", "expect", "te", "proxy-authorization", "proxy-connection"),
}


@dataclass
class Upstream:
    provider: Provider
    key: str | None = field(repr=False)
    client: httpx.Client
    patience: float
    stopwatch: Stopwatch
    ended: threading.Event
    retries: int = 0

    def open(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> httpx.Response:
        """One try. Building the request here keeps other trials' cookies out of it."""
        request = httpx.Request(
            method,
            url,
            headers=self._signed(headers),
            content=body,
            extensions={"timeout": TIMEOUTS},
        )
        return self.client.send(request, stream=True)

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> httpx.Response:
        """A reply for the agent, after retries; else the fault that prevents one."""
        deadline = time.monotonic() + self.patience
        for failures in itertools.count():
            started = time.monotonic()
            try:
                response = self.open("POST", url, headers, body)
                if response.is_success:
                    return response
                text = self._scrubber.content(response.read())
            except httpx.RequestError as error:
                fault, asked_wait = self.unreachable(error), 0.0
            else:
                kind = trouble.fault_in(response.status_code, text.decode(errors="replace"))
                if kind is None:
                    return response
                fault = self.refusal(kind, response.status_code, trouble.message_in(text))
                asked_wait = trouble.retry_after(response.headers.get("retry-after", ""))
            self.stopwatch.refund(time.monotonic() - started)
            backoff = min(0.5 * 2**failures, MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
            wait = min(max(asked_wait, backoff), deadline - time.monotonic())
            if fault.kind is not FaultKind.PROVIDER_DOWN or wait <= 0:
                break
            self.retries += 1
            with self.stopwatch.paused():
                if self.ended.wait(wait):
                    break
        # Later requests of this trial fail at once, so that Hermes reaches its fallback.
        self.patience = 0
        raise fault

    def lines(self, response: httpx.Response) -> Iterator[bytes]:
        """The reply as it arrives, in whole lines, so that no echo of the key is split."""
        rest, size = b"", 0
        try:
            for chunk in response.iter_bytes():
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise httpx.DecodingError(f"its reply is over {MAX_REPLY_BYTES >> 20} MiB")
                whole, newline, rest = (rest + chunk).rpartition(b"\n")
                yield self._scrubber.content(whole + newline)
            yield self._scrubber.content(rest)
        except httpx.RequestError as error:
            raise self.unreachable(error) from error
        finally:
            response.close()

    def refusal(self, kind: FaultKind, status: int, message: str) -> FaultError:
        return FaultError(
            kind, f"{self.provider.base_url} {_REFUSALS[kind]}: HTTP {status}: {message}"
        )

    def unreachable(self, error: httpx.RequestError) -> FaultError:
        cause = self._scrubber.text(str(error) or type(error).__name__)
        kind = FaultKind.REFUSED if "CERTIFICATE_VERIFY" in cause else FaultKind.PROVIDER_DOWN
        return FaultError(kind, f"{self.provider.base_url} cannot be reached: {cause}")

    @property
    def _scrubber(self) -> Scrubber:
        return Scrubber([self.key])

    def _signed(self, headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
        signed = {name.lower(): value for name, value in headers.items()}
        carriers = _KEY_HEADERS & signed.keys() or {"authorization"}
        for name in _HOP_HEADERS | _KEY_HEADERS:
            signed.pop(name, None)
        for name in carriers if self.key else ():
            signed[name] = f"Bearer {self.key}" if name == "authorization" else f"{self.key}"
        return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in signed.items()]
