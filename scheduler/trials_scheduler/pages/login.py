"""Signing in and out."""

import re
import time
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from trials_scheduler.pages.responses import respond, served
from trials_scheduler.pages.sessions import LIFETIME_SECONDS, Sessions

COOKIE = "hermes_trials_session"
MAX_FORM_BYTES = 8192

# Anything else could send someone who signs in to another site.
_DESTINATION = re.compile(r"/runs/[0-9a-z]+(/report|/trial\?[\w%+=&.~/-]*)?", re.ASCII)


def is_signed_in(request: Request, sessions: Sessions) -> bool:
    return sessions.is_bearer(request.headers.get("authorization", "")) or sessions.is_live(
        request.cookies.get(COOKIE, ""), time.time()
    )


def login_form(destination: str, *, refused: bool = False) -> Response:
    response = respond(served("login", destination=_checked(destination), refused=refused), 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _checked(destination: str) -> str:
    return destination if _DESTINATION.fullmatch(destination) else "/"


def login_routes(sessions: Sessions) -> APIRouter:
    router = APIRouter()

    @router.get("/login")
    def form() -> Response:
        return login_form("/")

    @router.post("/login")
    async def login(request: Request) -> Response:
        if int(request.headers.get("content-length", 0)) > MAX_FORM_BYTES:
            return respond(served("problem", message="That is too long for a token."), 413)
        fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
        destination = _checked(fields.get("next", ""))
        if not sessions.is_token(fields.get("token", "").strip()):
            return login_form(destination, refused=True)
        response = RedirectResponse(destination, 303)
        response.set_cookie(
            COOKIE,
            sessions.begin(time.time()),
            max_age=LIFETIME_SECONDS,
            httponly=True,
            samesite="lax",  # With "strict", a link in a pull request would lead to the form.
            secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
        )
        return response

    @router.post("/logout")
    def logout() -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(COOKIE)
        return response

    return router
