"""The way to the server, for commands and workers. Every request is safe to repeat."""

import logging
import time
from typing import Any

import httpx

from trials_shared.blobs import MissingBlobError, digest_of
from trials_shared.errors import InfrastructureError, InputError
from trials_shared.offer import PROTOCOL
from trials_shared.providers import normalise_url
from trials_shared.settings import Settings
from trials_shared.wire import API, PROTOCOL_HEADER, RELEASE_HEADER, ServerInfo, release

log = logging.getLogger(__name__)

FIRST_CONTACT_SECONDS = 10
"""A server that has never answered is more likely a wrong address than a restart."""
_AWAY = (httpx.codes.BAD_GATEWAY, httpx.codes.SERVICE_UNAVAILABLE, httpx.codes.GATEWAY_TIMEOUT)


class NotFoundError(InputError):
    pass


class Client:
    def __init__(self, settings: Settings, first_contact: float = FIRST_CONTACT_SECONDS) -> None:
        if settings.server is None:
            raise InputError("set HERMES_TRIALS_SERVER to the address of `hermes-trials serve`")
        try:
            self.url = normalise_url(settings.server)
        except ValueError:
            raise InputError("HERMES_TRIALS_SERVER must be like https://HOST:PORT") from None
        headers = {PROTOCOL_HEADER: str(PROTOCOL), RELEASE_HEADER: release()}
        if token := settings.bearer_token():
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(
            base_url=self.url + API, headers=headers, timeout=httpx.Timeout(60, connect=5)
        )
        self._later_patience = settings.server_wait_seconds
        self._patience = min(first_contact, self._later_patience)

    def close(self) -> None:
        self._http.close()

    def info(self) -> ServerInfo:
        return ServerInfo.model_validate_json(self.request("GET", "/server"))

    def get_blob(self, digest: str) -> bytes:
        try:
            content = self.request("GET", f"/blobs/{digest}")
        except NotFoundError:
            raise MissingBlobError(digest) from None
        if digest_of(content) != digest:
            raise InfrastructureError(f"the stored file {digest[:12]} is damaged on the server")
        return content

    def put_blob(self, content: bytes) -> str:
        digest = digest_of(content)
        self.request("PUT", f"/blobs/{digest}", content=content)
        return digest

    def request(self, method: str, path: str, **options: Any) -> bytes:
        response = self._outwait(method, path, options)
        self._check_match(response)
        self._patience = self._later_patience
        if response.is_success:
            return response.content
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise InputError(f"{self.url} refused the token; set HERMES_TRIALS_TOKEN to its own")
        if response.status_code == httpx.codes.NOT_FOUND:
            raise NotFoundError(_detail(response))
        theirs = response.headers[RELEASE_HEADER]
        hint = f" (the server runs {theirs}, and this is {release()})" * (theirs != release())
        error = InputError if response.is_client_error else InfrastructureError
        raise error(_detail(response) + hint)

    def _outwait(self, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        started, pause = time.monotonic(), 0.0
        while True:
            try:
                response = self._http.request(method, path, **options)
                if response.status_code not in _AWAY:
                    return response
                cause = _detail(response)
            except httpx.TransportError as error:
                cause = str(error) or type(error).__name__
            if time.monotonic() - started >= self._patience:
                raise InfrastructureError(
                    f"the server at {self.url} did not answer for {self._patience:g} s: {cause}"
                )
            if not pause:
                log.warning("The server at %s is not answering (%s); retrying", self.url, cause)
            pause = min(2 * pause or 0.1, 1)
            time.sleep(pause)

    def _check_match(self, response: httpx.Response) -> None:
        if PROTOCOL_HEADER not in response.headers or RELEASE_HEADER not in response.headers:
            raise InfrastructureError(
                f"{self.url} answered {response.status_code} {response.reason_phrase}, and not as "
                "a hermes-trials server does; check HERMES_TRIALS_SERVER and any proxy before it"
            )
        if response.headers[PROTOCOL_HEADER] != str(PROTOCOL):
            theirs = response.headers[RELEASE_HEADER]
            raise InfrastructureError(
                f"this is hermes-trials {release()}, which does not match the server's {theirs}; "
                "install the same release on both"
            )


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, LookupError, TypeError):
        return f"the server answered {response.status_code} {response.reason_phrase}"
