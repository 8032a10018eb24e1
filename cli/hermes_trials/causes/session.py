"""What the three commands do before and after their runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import RenderableType

from hermes_trials.backends.choice import open_backend
from hermes_trials.causes.results import Inquiry, Status
from hermes_trials.causes.series import Series
from hermes_trials.exit_codes import ExitCode
from hermes_trials.follow import follow, say, warn_of_process_sandbox
from hermes_trials.options import SandboxName
from hermes_trials.outputs import STDOUT
from hermes_trials.preflight import require_variables
from hermes_trials.terminal.text import console
from trials_shared.plan import Plan
from trials_shared.runs import RunState
from trials_shared.settings import Settings
from trials_shared.verdict import RunResult

_EXIT_CODES = {
    Status.FOUND: ExitCode.PASS,
    Status.NOT_REPRODUCED: ExitCode.PASS,
    Status.MEASURED: ExitCode.PASS,
    Status.NOT_CONFIRMED: ExitCode.INCONCLUSIVE,
    Status.STOPPED: ExitCode.INCONCLUSIVE,
    Status.ERROR: ExitCode.ERROR,
}


def sandbox_of(run: str) -> str:
    with open_backend(Settings()) as backend:
        return backend.plan(run).sandbox


@contextmanager
def open_series(
    *, max_cost: float | None, seed: int, jobs: int | None, sandbox: str
) -> Iterator[Series]:
    """On the server if one is set, else on this machine."""
    settings = Settings()
    local = settings.server is None
    if local and sandbox == SandboxName.PROCESS:
        warn_of_process_sandbox()
    with open_backend(settings, jobs=jobs, sandbox=sandbox) as backend:

        def drive(run: str, plan: Plan) -> RunResult:
            if local and backend.progress(run).state is not RunState.FINISHED:
                require_variables(plan)
            arms = " against ".join(version.name for version in reversed(plan.arms.values()))
            say(f"Run {run}: {arms}")
            return follow(backend, run)

        try:
            yield Series(backend, drive, seed=seed, max_cost=max_cost, sandbox=sandbox)
        except KeyboardInterrupt:
            say("Stopped. The same command goes on from here.")
            raise


def conclude(report: Inquiry, view: RenderableType, json: Path | None) -> NoReturn:
    console(stderr=json == STDOUT).print(view)
    document = f"{report.model_dump_json(indent=2)}\n".encode()
    if json == STDOUT:
        typer.echo(document, nl=False)
    elif json:
        json.parent.mkdir(parents=True, exist_ok=True)
        json.write_bytes(document)
    raise typer.Exit(_EXIT_CODES[report.status])
