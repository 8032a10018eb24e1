import os
import sys
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hermes_trials.commands import Panel
from hermes_trials.options import RunId
from trials_shared.errors import InputError

if TYPE_CHECKING:
    from hermes_trials.exports.trials import Trial

PANEL = Panel.EVIDENCE

Sink = Callable[[Iterable["Trial"]], int]


class Format(StrEnum):
    ATIF = "atif"
    SHAREGPT = "sharegpt"
    SFT = "sft"
    OTLP = "otlp"


class ArmName(StrEnum):
    BASELINE = "baseline"
    CANDIDATE = "candidate"


def export(
    run: RunId,
    form: Annotated[Format, Option("--format", help="`sft` takes passing trials only.")],
    output: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            metavar="PATH",
            help="A file with one trial a line; - is stdout. For atif, a folder unless *.jsonl.",
        ),
    ] = Path("-"),
    endpoint: Annotated[
        str | None, Option(metavar="URL", help="Where otlp goes, such as …/v1/traces.")
    ] = None,
    cases: Annotated[
        list[str] | None, Option("--case", metavar="ID", help="Only this case. Repeatable.")
    ] = None,
    arm: Annotated[ArmName | None, Option(help="Only this arm.")] = None,
    reasoning: Annotated[bool, Option(help="Keep the model's reasoning.")] = True,
) -> None:
    """Write a run's trials for other tools, or send them to a tracing backend.

    Example: hermes-trials export 7f3k2q --format sft --no-reasoning -o train.jsonl
    """
    from hermes_trials.backends.choice import open_backend
    from hermes_trials.exports.trials import Selection, read_trials
    from trials_shared.plan import Arm
    from trials_shared.settings import Settings

    path = None if output == Path("-") else output
    sink = _sender(path, endpoint) if form is Format.OTLP else _writer(form, path, endpoint)
    selection = Selection(cases or (), Arm(arm) if arm else None, form is Format.SFT, reasoning)
    with open_backend(Settings()) as backend:
        trials = read_trials(backend, run, selection)
        if (first := next(trials, None)) is None:
            passing = "passing " if selection.passing_only else ""
            chosen = " among those chosen" if cases or arm else ""
            raise InputError(f"run {run} has no {passing}trial to export{chosen}")
        count = sink(chain([first], trials))
    print(f"Exported {count:,} trial{'s' * (count != 1)} as {form}.", file=sys.stderr)


def _writer(form: Format, path: Path | None, endpoint: str | None) -> Sink:
    from hermes_trials.exports import atif, files, sft, sharegpt

    if endpoint:
        raise InputError(f"--endpoint is for --format otlp; {form} is written with --output")
    if form is Format.ATIF and path and path.suffix != ".jsonl":
        return partial(files.write_folder, convert=atif.to_atif, folder=path)
    converters = {
        Format.ATIF: atif.to_atif,
        Format.SHAREGPT: sharegpt.to_sharegpt,
        Format.SFT: sft.to_sft,
    }
    return partial(files.write_lines, convert=converters[form], path=path)


def _sender(path: Path | None, endpoint: str | None) -> Sink:
    variables = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    if path or not (endpoint or any(map(os.environ.get, variables))):
        raise InputError(f"otlp is sent, not written: give --endpoint URL, or set {variables[0]}")
    if endpoint and not endpoint.startswith(("http://", "https://")):
        raise InputError("--endpoint must be an http:// or https:// URL")
    try:
        from hermes_trials.exports.otlp import send
    except ModuleNotFoundError:
        raise InputError("otlp needs an extra: pip install 'hermes-trials[otlp]'") from None
    return partial(send, endpoint=endpoint)
