"""The routes under `/api/v1`: `Runs` over HTTP, and what a worker needs beside it."""

from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trials_scheduler.runs import StoredRuns
from trials_shared.blobs import MissingBlobError, digest_of
from trials_shared.errors import InputError
from trials_shared.files import Digest
from trials_shared.offer import Offer
from trials_shared.plan import Plan
from trials_shared.queue.presence import Presence
from trials_shared.runs import AttemptRecord, Progress
from trials_shared.verdict import RunResult
from trials_shared.wire import Resumption, ServerInfo, Submission

IdempotencyKey = Annotated[str | None, Header(pattern=r"^[!-~]{1,200}$")]


def run_routes(runs: StoredRuns) -> APIRouter:
    router = APIRouter(prefix="/runs")

    @router.post("", status_code=201)
    def submit(submission: Submission, idempotency_key: IdempotencyKey = None) -> Progress:
        return runs.progress(runs.submit(submission.plan, submission.caps, idempotency_key))

    @router.get("")
    def recent(limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> list[Progress]:
        return runs.recent(limit)

    @router.get("/{run}")
    def progress(run: str) -> Progress:
        return runs.progress(run)

    @router.get("/{run}/result")
    def result(run: str) -> RunResult:
        return runs.result(run)

    @router.get("/{run}/plan")
    def plan(run: str) -> Plan:
        return runs.plan(run)

    @router.get("/{run}/attempts")
    def attempts(run: str, case: str | None = None) -> list[AttemptRecord]:
        return runs.attempts(run, case)

    @router.post("/{run}/cancel")
    def cancel(run: str) -> Progress:
        runs.cancel(run)
        return runs.progress(run)

    @router.post("/{run}/resume")
    def resume(run: str, caps: Resumption | None = None) -> Progress:
        caps = caps or Resumption()
        runs.resume(run, caps.max_trials, caps.max_cost)
        return runs.progress(run)

    return router


def blob_routes(runs: StoredRuns) -> APIRouter:
    router = APIRouter(prefix="/blobs")

    @router.post("/missing")
    def missing(digests: list[Digest]) -> list[str]:
        return runs.blobs.missing(digests)

    @router.put("/{digest}", status_code=204)
    async def put(digest: Digest, request: Request) -> None:
        await run_in_threadpool(store, digest, await request.body())

    def store(digest: str, content: bytes) -> None:
        if digest_of(content) != digest:
            raise InputError("the content does not have that SHA-256 digest")
        runs.blobs.put(content)

    @router.get("/{digest}")
    def get(digest: Digest) -> Response:
        try:
            return Response(runs.blobs.get(digest), media_type="application/octet-stream")
        except MissingBlobError as error:
            raise HTTPException(404, str(error)) from None

    return router


def fleet_routes(info: ServerInfo, presence: Presence) -> APIRouter:
    router = APIRouter()

    @router.get("/server")
    def server() -> ServerInfo:
        return info

    @router.get("/workers")
    def workers() -> list[Offer]:
        return presence.offers()

    return router
