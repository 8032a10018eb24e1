"""Who may see the pages: a client with the token, or a browser that was signed in with it.

A session is an expiry time, signed with the token. So nothing is stored, any server of a fleet
accepts it, and changing the token ends them all. It opens the pages alone, which only read.
"""

import hmac
import re

LIFETIME_SECONDS = 7 * 24 * 3600


class Sessions:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self._token)

    def is_bearer(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == "bearer" and self.is_token(given)

    def begin(self, now: float) -> str:
        return self._signed(int(now) + LIFETIME_SECONDS)

    def is_live(self, session: str, now: float) -> bool:
        form = re.fullmatch(r"([0-9]{1,12})\.[0-9a-f]{64}", session)
        expiry = int(form[1]) if form else 0
        return expiry > now and hmac.compare_digest(session, self._signed(expiry))

    def _signed(self, expiry: int) -> str:
        signature = hmac.digest(self._token, f"pages until {expiry}".encode(), "sha256")
        return f"{expiry}.{signature.hex()}"
