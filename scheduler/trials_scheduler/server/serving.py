"""Starts the server and stops it."""

import logging
import signal
from collections.abc import Mapping

import uvicorn

from trials_scheduler.runs import StoredRuns
from trials_scheduler.server.addresses import is_loopback, listen
from trials_scheduler.server.app import build_app
from trials_scheduler.server.metrics import Metrics
from trials_scheduler.server.scheduler import Scheduler
from trials_scheduler.store.database import open_database
from trials_scheduler.store.store import Store
from trials_shared.errors import InputError
from trials_shared.queue.connection import open_redis
from trials_shared.queue.presence import Presence
from trials_shared.settings import Settings

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, provider_limits: Mapping[str, int]) -> None:
    """Returns after SIGTERM or SIGINT."""
    if settings.bearer_token() is None and not is_loopback(host):
        raise InputError(
            f"other machines may reach {host!r}, so set HERMES_TRIALS_TOKEN first, "
            "for example to the output of `openssl rand -hex 32`"
        )
    redis = open_redis(settings)
    store = Store(open_database(settings.home, settings.database_url))
    runs = StoredRuns(store, settings.home, local=False)
    metrics = Metrics(runs.store, Presence(redis))
    config = uvicorn.Config(
        build_app(runs, redis, metrics, settings, host),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    for stop in (signal.SIGTERM, signal.SIGINT):
        # Uvicorn raises the signal again once it has stopped, which would skip our own clean-up.
        signal.signal(stop, server.handle_exit)
    with listen(host, port) as listener:
        log.info("Serving on %s port %d", host, listener.getsockname()[1])
        scheduler = Scheduler(runs, redis, metrics, settings, provider_limits)
        scheduler.start()
        try:
            server.run([listener])
        finally:
            scheduler.stop()
            runs.store.engine.dispose()
