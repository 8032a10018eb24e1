"""The life of a worker process, from its first heartbeat to its last trial."""

import logging
import secrets
import signal
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

from trials_shared.client import Client
from trials_shared.errors import InfrastructureError
from trials_shared.offer import Offer, Permissions
from trials_shared.queue.connection import celery_app, open_redis
from trials_shared.settings import Settings
from trials_shared.wire import release
from trials_worker.fleet.blobs import ServerBlobs
from trials_worker.fleet.consumer import Consumer
from trials_worker.fleet.worker import Worker
from trials_worker.runner import Runner
from trials_worker.sandboxes.choice import open_sandboxes

log = logging.getLogger(__name__)

SERVER_START_SECONDS = 60


def work(
    settings: Settings,
    slots: int,
    sandbox: str,
    permissions: Permissions,
    keys: Mapping[str, str | None],
    health_file: Path | None,
) -> None:
    """Serve trials until a signal. `keys` holds the key for each provider URL that has one."""
    # A name of its own for each start, so that a restarted worker inherits no job and no bar.
    name = f"{socket.gethostname()}-{secrets.token_hex(3)}"
    offer = Offer(worker=name, slots=slots, permissions=permissions, release=release())
    with closing(Client(settings, SERVER_START_SECONDS)) as client, open_redis(settings) as redis:
        server = client.info()
        blobs = ServerBlobs(client, settings.cache)
        with open_sandboxes(sandbox, settings, deployment=server.deployment, owner=name) as boxes:
            runner = Runner(boxes, blobs, lambda each: keys.get(each.base_url), name, settings)
            worker = Worker(offer, redis, server.lease_seconds, blobs, runner.run)
            threading.Thread(target=_reap, args=(worker, boxes.reap), daemon=True).start()
            stay_until_drained(worker, Consumer(celery_app(settings), worker), health_file)


def stay_until_drained(worker: Worker, consumer: Consumer, health_file: Path | None = None) -> None:
    """The first signal drains, the second hands running trials back, and the third kills."""

    def on_signal(number: int, _: object) -> None:
        if worker.offer.draining:
            signal.signal(number, signal.SIG_DFL)
            worker.abort()
        worker.drain()

    def beat_until(is_done: Callable[[], bool]) -> None:
        while not is_done():
            if worker.beat() and health_file:
                health_file.touch()
            time.sleep(worker.heartbeat_seconds)

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    consumer.start()
    while consumer.is_alive() and not worker.offer.draining and not consumer.ready.wait(0.1):
        pass
    log.info("Worker %s is up, with %d slots", worker.name, worker.offer.slots)
    beat_until(lambda: worker.offer.draining or not consumer.is_alive())
    crashed = not worker.offer.draining
    worker.drain()
    log.info("Finishing the running trials; signal again to hand them back instead")
    beat_until(lambda: worker.is_idle)
    worker.leave()
    consumer.stop()
    if crashed:
        raise InfrastructureError("Celery stopped by itself; the log above says why")


def _reap(worker: Worker, reap: Callable[[Callable[[str, str], bool]], int]) -> None:
    """A container ends with its worker's connection, unless that is frozen or never opened."""
    while True:
        time.sleep(worker.lease_seconds / 2)
        try:
            if count := reap(worker.wants):
                log.info("Removed %d containers of workers that are gone", count)
        except Exception as error:
            log.warning("Cannot look for abandoned containers: %s", error)
