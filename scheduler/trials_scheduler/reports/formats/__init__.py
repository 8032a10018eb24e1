"""One module for each format, named as its option, with a `render(evidence) -> str`."""

import importlib

from trials_scheduler.reports.evidence import Evidence
from trials_shared.runs import Runs
from trials_shared.verdict import RunResult


def render(kind: str, runs: Runs, result: RunResult) -> str:
    report: str = importlib.import_module(f"{__name__}.{kind}").render(Evidence(runs, result))
    return report
