from typing import Annotated

from typer import Option

from hermes_trials import options
from hermes_trials.causes import flags
from hermes_trials.commands import Panel

PANEL = Panel.CAUSE


def isolate(
    run: options.RunId,
    margin: flags.Margin = None,
    max_cost: flags.MaxCost = None,
    seed: flags.Seed = 0,
    json: options.JsonFile = None,
    jobs: options.Jobs = None,
    sandbox: Annotated[
        options.SandboxName | None,
        Option("--sandbox", help="Where trials run; by default where the blocked run's did."),
    ] = None,
) -> None:
    """Find which of a blocked run's changes caused the regression.

    It reruns the failing cases on hybrids of the two versions. Run it again to resume it.

    Example: hermes-trials isolate 7f3k2q
    """
    from hermes_trials.causes import isolation
    from hermes_trials.causes.session import conclude, open_series, sandbox_of
    from hermes_trials.causes.views import isolation_view
    from hermes_trials.outputs import Outputs

    outputs = Outputs(json)
    kind = sandbox or sandbox_of(run)
    with open_series(max_cost=max_cost, seed=seed, jobs=jobs, sandbox=kind) as series:
        report = isolation.isolate(series, run, margin)
    conclude(report, isolation_view(report), outputs.json)
