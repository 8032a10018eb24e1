"""The server's ASGI application."""

from collections.abc import Callable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import PydanticSerializationError
from redis import Redis, RedisError
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from trials_scheduler.pages.routes import is_page, page_routes
from trials_scheduler.runs import StoredRuns
from trials_scheduler.server.guard import Guard, refusal
from trials_scheduler.server.metrics import Metrics
from trials_scheduler.server.routes import blob_routes, fleet_routes, run_routes
from trials_scheduler.store.database import DatabaseError
from trials_shared.errors import InfrastructureError, InputError
from trials_shared.offer import PROTOCOL
from trials_shared.queue.presence import Presence
from trials_shared.runs import UnknownRunError
from trials_shared.settings import Settings
from trials_shared.wire import API, ServerInfo, release

_STATUSES: dict[type[Exception], int] = {
    InputError: 400,
    PydanticSerializationError: 400,
    UnknownRunError: 404,
    InfrastructureError: 500,
    OSError: 500,
    DatabaseError: 503,
    RedisError: 503,
}


def build_app(
    runs: StoredRuns, redis: Redis, metrics: Metrics, settings: Settings, host: str
) -> ASGIApp:
    info = ServerInfo(
        release=release(),
        protocol=PROTOCOL,
        deployment=runs.store.deployment(),
        lease_seconds=settings.lease_seconds,
    )
    app = FastAPI(
        title="hermes-trials",
        version=release(),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    for routes in (run_routes(runs), blob_routes(runs), fleet_routes(info, Presence(redis))):
        app.include_router(routes, prefix=API)
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, _answering(status))
    app.exception_handler(RequestValidationError)(_invalid)

    @app.get("/healthz")
    def health() -> Response:
        parts = {"database": _works(runs.store.deployment), "redis": _works(redis.ping)}
        return JSONResponse(parts, 200 if all(parts.values()) else 503)

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    token = settings.bearer_token()
    app.include_router(page_routes(runs, token))
    if token is None:
        # Else a web page could reach us under a name of its own that it points at loopback.
        names = ["localhost", "127.0.0.1", "[::1]", host]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
    return Guard(app, token, is_open=lambda path: path == "/healthz" or is_page(path))


def _works(probe: Callable[[], object]) -> bool:
    try:
        probe()
    except (DatabaseError, RedisError):
        return False
    return True


def _answering(status: int) -> Callable[[Request, Exception], Response]:
    return lambda _, error: refusal(status, str(error))


def _invalid(_: Request, error: RequestValidationError) -> Response:
    """The first complaint, without the input that FastAPI would echo."""
    first = error.errors()[0]
    place = ascii(".".join(map(str, first["loc"])))[1:-1]
    return refusal(422, f"{place}: {first['msg']}")
