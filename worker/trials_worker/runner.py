"""Turns a job into a result, whatever goes wrong. Both dispatchers call this."""

import functools
import logging
import os
import threading
import traceback
from collections.abc import Callable

import httpx

from trials_shared.blobs import Blobs
from trials_shared.errors import InfrastructureError
from trials_shared.faults import Fault, FaultError, FaultKind
from trials_shared.jobs import Job, TrialResult
from trials_shared.outcome import Outcome
from trials_shared.plan import Plan
from trials_shared.providers import Provider
from trials_shared.settings import Settings
from trials_shared.version import Version
from trials_worker.artifacts import Artifacts
from trials_worker.attempt import Attempt
from trials_worker.clock import Stopwatch
from trials_worker.gateway.lines import ModelLines
from trials_worker.probe import Probe
from trials_worker.sandboxes.sandbox import Sandboxes
from trials_worker.scrubbing import Scrubber
from trials_worker.stage import Stage

logger = logging.getLogger(__name__)


def key_from_environment(provider: Provider) -> str | None:
    return os.environ.get(provider.api_key_env) if provider.api_key_env else None


class Runner:
    def __init__(
        self,
        sandboxes: Sandboxes,
        blobs: Blobs,
        key_for: Callable[[Provider], str | None],
        name: str,
        settings: Settings,
    ) -> None:
        self._sandboxes, self._blobs, self._key_for = sandboxes, blobs, key_for
        self._name, self._settings = name, settings
        self._probe = Probe(sandboxes, settings.cache / "builds")
        self._plan = functools.lru_cache(16)(
            lambda digest: Plan.model_validate_json(blobs.get(digest))
        )
        # Made when first needed: loading the trusted certificates takes a while.
        self._client = functools.cache(
            lambda: httpx.Client(limits=httpx.Limits(max_connections=None))
        )

    def run(self, job: Job, cancelled: threading.Event) -> TrialResult:
        try:
            return self._run(job, cancelled)
        except Exception as error:
            fault = _fault(error, Scrubber([]))
            return TrialResult(attempt=job.attempt, worker=self._name, fault=fault)

    def _run(self, job: Job, cancelled: threading.Event) -> TrialResult:
        plan = self._plan(job.plan)
        case, version = plan.case(job.slot.case), plan.arms[job.slot.arm]
        version = version.model_copy(update={"labels": plan.labels | version.labels})
        keys = {provider: self._key(provider) for provider in plan.providers(job.slot.arm)}
        passed = _passed_variables(version)
        runtime = self._sandboxes.prepare(version)
        if cancelled.is_set():
            raise FaultError(FaultKind.CANCELLED, "the attempt was cancelled before it began")
        build = self._probe.build_of(runtime, version, job.attempt)

        scrubber = Scrubber([*keys.values(), *passed.values()])
        artifacts = Artifacts(self._blobs, scrubber)
        patience = self._settings.provider_patience_seconds
        lines = ModelLines(job, plan, keys, self._client, patience, cancelled, scrubber)
        stopwatch, ended = Stopwatch(), threading.Event()
        outcome: Outcome | None = None
        error: Exception | None
        try:
            with self._sandboxes.start(runtime, version.sandbox, job.attempt) as sandbox:
                gateway = lines.open_gateway(sandbox.port, stopwatch, ended)
                stage = Stage(
                    case, version, sandbox, gateway, self._blobs, stopwatch, ended, cancelled
                )
                outcome, error = Attempt(stage, build, lines, passed, artifacts).run()
        except Exception as raised:
            error = raised
        ended.set()
        try:
            for name, content in lines.take_files():
                artifacts.keep(name, content)
        except (InfrastructureError, OSError) as raised:
            error = error or raised
        return TrialResult(
            attempt=job.attempt,
            worker=self._name,
            outcome=outcome and scrubber.model(outcome, scrubber.excerpt),
            fault=_fault(error, scrubber) if error else None,
            fingerprint=build.fingerprint(runtime, version),
            spent=lines.spent,
            grader_cost=lines.grader_wire.spent,
            artifacts=artifacts.tree,
        )

    def _key(self, provider: Provider) -> str | None:
        key = (self._key_for(provider) or "").strip()
        if not (key.isascii() and key.isprintable()):
            message = (
                f"the key for {provider.base_url} has characters that no HTTP header can carry"
            )
            raise FaultError(FaultKind.KEY_REJECTED, message)
        return key or None


def _passed_variables(version: Version) -> dict[str, str]:
    if unset := [name for name in version.sandbox.pass_env if name not in os.environ]:
        raise FaultError(FaultKind.REFUSED, f"sandbox.pass_env names {unset[0]}, which is not set")
    return {name: os.environ[name] for name in version.sandbox.pass_env}


def _fault(error: Exception, scrubber: Scrubber) -> Fault:
    if isinstance(error, FaultError):
        return Fault(kind=error.kind, message=scrubber.excerpt(str(error)))
    if not isinstance(error, InfrastructureError):
        logger.error("%s", scrubber.text("".join(traceback.format_exception(error))))
    return Fault(
        kind=FaultKind.INTERNAL, message=scrubber.excerpt(f"{type(error).__name__}: {error}")
    )
