from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.GATE


def resume(
    run: options.RunId,
    max_trials: options.MaxTrials = None,
    max_cost: options.MaxCost = None,
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    jobs: options.Jobs = None,
) -> None:
    """Go on with a stopped or inconclusive run. No finished trial is repeated.

    Example: hermes-trials resume 7f3k2q --max-trials 200
    """
    from hermes_trials.backends.choice import open_backend
    from hermes_trials.follow import follow, resumable, warn_of_process_sandbox
    from hermes_trials.outputs import Outputs
    from hermes_trials.preflight import require_variables
    from trials_shared.settings import Settings

    outputs, settings = Outputs(json, junit, markdown, html), Settings()
    with open_backend(settings, jobs=jobs) as backend:
        if settings.server is None:
            require_variables(plan := backend.plan(run))
            if plan.sandbox == options.SandboxName.PROCESS:
                warn_of_process_sandbox()
        backend.resume(run, max_trials, max_cost)
        with resumable(run):
            outputs.conclude(backend, follow(backend, run))
