"""What `check` prints: what a run of a suite would need and cost."""

import os
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from hermes_trials.inputs.suites import LoadedSuite
from hermes_trials.preflight import variables_needed
from hermes_trials.terminal.text import plain
from trials_scheduler.gate.forecast import forecast
from trials_scheduler.gate.levels import settle
from trials_scheduler.gate.words.phrases import counted
from trials_shared.errors import InputError
from trials_shared.manifest import changes
from trials_shared.plan import Plan
from trials_shared.providers import Model, Usage
from trials_shared.rules import Level
from trials_shared.version import GitSource, ImageSource, ModelMode, Version

TYPICAL_TRIAL = Usage(input_tokens=40_000, output_tokens=1_000)
"""Four requests with Hermes's default tools, none of them cached."""


def needs_view(loaded: LoadedSuite, versions: Sequence[Version]) -> Group:
    suite = loaded.suite
    # Versions matter to the forecast only in that there are two of them.
    arms = versions or [Version(name="")]
    plan = Plan(suite=suite, baseline=arms[0], candidate=arms[-1])
    checks = sum(len(case.checks) for case in suite.cases)
    lines = [f"✓ {suite.name}: {counted(len(suite.cases), 'case')}, {counted(checks, 'check')}"]
    lines += [f"✓ {version.name}: {_agent(version)}, {_model(version)}" for version in versions]
    if len(versions) > 1:
        surfaces = [change.surface for change in changes(versions[0], versions[-1])]
        lines.append(f"  They differ in: {', '.join(surfaces) or 'nothing'}")
    for name, purpose in variables_needed(plan).items():
        state = (
            f"✓ {name} is set" if os.environ.get(name) else f"! {name} is not set; `run` needs it"
        )
        lines.append(f"{state}: {purpose}")
    return Group(*map(plain, lines), "", *_forecasts(loaded, plan, _trial_cost(versions)))


def _forecasts(loaded: LoadedSuite, plan: Plan, cost: float | None) -> Iterator[RenderableType]:
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("Trials, both arms")
    for heading in ("If all pass", "If 1 in 10 fails", "At most"):
        table.add_column(heading, justify="right")
    notes = []
    for level in Level:
        try:
            rules, caps = settle(loaded.gate, loaded.suite, alone=False, level=level)
        except InputError as error:
            if level is loaded.gate.level:
                raise
            notes.append(f"{level}: {error}")
            continue
        expected = forecast(plan.model_copy(update={"rules": rules}), caps)
        counts = (expected.clean, expected.flaky, expected.most)
        table.add_row(
            f"{level} (this suite)" if level is loaded.gate.level else level,
            *(f"{count:,} (${count * cost:,.2f})" if cost else f"{count:,}" for count in counts),
        )
        notes += [f"{level}: {warning}" for warning in expected.warnings]
    yield table
    if cost:
        yield plain(
            f"Costs take a trial to use {TYPICAL_TRIAL.tokens:,} tokens, none cached.", "dim"
        )
    yield from (plain(note, "yellow") for note in notes)


def _trial_cost(versions: Sequence[Version]) -> float | None:
    prices = [version.model.price for version in versions if isinstance(version.model, Model)]
    costs = [price.of(TYPICAL_TRIAL) for price in prices if price]
    return sum(costs) / len(versions) if costs and len(costs) == len(prices) else None


def _agent(version: Version) -> str:
    match version.hermes:
        case None:
            return f"the command {' '.join(version.command or ())}"
        case GitSource(git=git, ref=ref):
            return f"Hermes built from {ref} of {git}"
        case ImageSource(image=image):
            return f"the image {image}"
        case release:
            return f"Hermes {release}"


def _model(version: Version) -> str:
    model = version.model
    if isinstance(model, Model):
        return f"{model.name} at {model.base_url}{'' if model.price else ' (price unknown)'}"
    return "the scripted model" if model is ModelMode.SCRIPTED else "its own model, with no gateway"
