from typing import Annotated

from typer import Option

from hermes_trials import options
from hermes_trials.causes import flags
from hermes_trials.commands import Panel

PANEL = Panel.CAUSE


def ablate(
    suite: options.SuiteFile,
    baseline: flags.Baseline,
    parts: Annotated[
        list[str] | None,
        Option("--part", metavar="PART", help="Remove only this, such as skill:NAME. Repeatable."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--change", metavar="KEY=VALUE", help="Try this as one variant. Repeatable."),
    ] = None,
    trials: Annotated[
        int, Option("--trials", metavar="N", min=1, help="Trials for each case and variant.")
    ] = 10,
    cases: options.Cases = None,
    tags: options.Tags = None,
    max_cost: flags.MaxCost = None,
    seed: flags.Seed = 0,
    json: options.JsonFile = None,
    jobs: options.Jobs = None,
    sandbox: options.Sandbox = options.SandboxName.DOCKER,
) -> None:
    """Remove one skill, toolset, the memory or the SOUL at a time, and measure the effect.

    Without --part and --change it tries every part. Run it again to resume it.

    Example: hermes-trials ablate suite.yaml --baseline version.yaml
    """
    from hermes_trials.causes import ablation
    from hermes_trials.causes.session import conclude, open_series
    from hermes_trials.causes.variants import load_variants
    from hermes_trials.causes.views import ablation_view
    from hermes_trials.inputs.suites import load_suite
    from hermes_trials.outputs import Outputs
    from hermes_trials.planning import select_cases
    from hermes_trials.preflight import require_fit

    outputs = Outputs(json)
    with open_series(max_cost=max_cost, seed=seed, jobs=jobs, sandbox=sandbox) as series:
        blobs = series.runs.blobs
        chosen = select_cases(load_suite(suite, blobs).suite, cases or (), tags or ())
        version, variants = load_variants(baseline, parts or (), changes or (), blobs)
        require_fit(chosen, [version, *(variant.version for variant in variants)], suite)
        report = ablation.ablate(series, chosen, version, variants, trials)
    conclude(report, ablation_view(report), outputs.json)
