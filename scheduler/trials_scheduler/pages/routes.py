"""The pages' routes. They ask for the token themselves, since a browser needs a form for it."""

import re
from collections.abc import Callable, Coroutine

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from trials_scheduler.pages.login import is_signed_in, login_form, login_routes
from trials_scheduler.pages.responses import respond, served
from trials_scheduler.pages.sessions import Sessions
from trials_scheduler.reports.comparison.excerpt import Room
from trials_scheduler.reports.evidence import Evidence, case_evidence
from trials_scheduler.reports.formats import html
from trials_shared.errors import InputError
from trials_shared.runs import Runs, RunState

MOST_RUNS = 100

_PAGES = re.compile(r"/|/login|/logout|/runs/[^/]+(/report|/trial)?")
_TRIAL_ROOM = Room(rows=500, characters=6000)


def is_page(path: str) -> bool:
    return _PAGES.fullmatch(path) is not None


def page_routes(runs: Runs, token: str | None) -> APIRouter:
    """Without a token the pages are as open as the API."""
    sessions = Sessions(token) if token else None
    router = APIRouter(include_in_schema=False)
    router.include_router(_run_pages(runs, sessions))
    if sessions:
        router.include_router(login_routes(sessions))
    return router


def _run_pages(runs: Runs, sessions: Sessions | None) -> APIRouter:
    router = APIRouter(route_class=_guarded_by(sessions))

    @router.get("/")
    def index() -> Response:
        recent = runs.recent(MOST_RUNS)
        running = any(run.state is RunState.RUNNING for run in recent)
        return respond(served("runs", runs=recent, locked=sessions is not None), live=running)

    @router.get("/runs/{run}")
    def progress_or_report(run: str) -> Response:
        progress = runs.progress(run)
        if progress.state is RunState.RUNNING:
            return respond(served("progress", run=progress), live=True)
        return report(run)

    @router.get("/runs/{run}/report")
    def report(run: str) -> Response:
        return respond(html.render(Evidence(runs, runs.result(run)), served=True))

    @router.get("/runs/{run}/trial")
    def trial(run: str, case: str, number: int) -> Response:
        result = runs.result(run)
        evidence = case_evidence(runs, result, case)
        values = {"case": evidence, "number": number, "pair": evidence.comparison_of(number)}
        return respond(served("trial", result=result, room=_TRIAL_ROOM, **values))

    return router


def _guarded_by(sessions: Sessions | None) -> type[APIRoute]:
    """Routes that ask who is there before all else, and answer mistakes with a page."""

    class Page(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
            show = super().get_route_handler()

            async def handle(request: Request) -> Response:
                if sessions and not is_signed_in(request, sessions):
                    return login_form(f"{request.url.path}?{request.url.query}".removesuffix("?"))
                try:
                    return await show(request)
                except RequestValidationError:
                    message = "A trial's address needs a `case` and a `number`."
                    return respond(served("problem", message=message), 400)
                except InputError as error:
                    return respond(served("problem", message=str(error)), 404)

            return handle

    return Page
