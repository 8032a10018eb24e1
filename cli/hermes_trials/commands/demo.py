from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.START
REGRESSED_CASE = "commented-tsconfig"


def demo(
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
    jobs: options.Jobs = None,
) -> None:
    """Find a real regression between two releases of Hermes. Needs no key.

    Example: hermes-trials demo --html report.html
    """
    import typer

    from hermes_trials.backends.choice import open_backend
    from hermes_trials.examples import example
    from hermes_trials.exit_codes import ExitCode
    from hermes_trials.follow import follow, say, start, warn_of_process_sandbox
    from hermes_trials.machine import why_no_docker
    from hermes_trials.outputs import Outputs
    from hermes_trials.planning import PlanRequest, plan_run
    from trials_shared.settings import Settings
    from trials_shared.verdict import CaseStatus

    outputs, settings, files = Outputs(json, junit, markdown, html), Settings(), example("demo")
    request = PlanRequest(
        files / "suite.yaml", files / "baseline.yaml", files / "candidate.yaml", keep_going=True
    )
    say("Is it safe to update Hermes from 0.18.2 to 0.19.0?", "bold")
    say("Both releases are real. The model's replies are scripted, and the same for both.")
    if reason := why_no_docker(settings):
        say(f"Using the process sandbox, because {reason}")
        warn_of_process_sandbox()
    sandbox = "process" if reason else "docker"
    with open_backend(settings, local=True, jobs=jobs, sandbox=sandbox) as backend:
        result = follow(backend, start(backend, *plan_run(request, backend.blobs)))
        outputs.publish(backend, result)
    regressed = [case.id for case in result.cases if case.status is CaseStatus.REGRESSED]
    if regressed != [REGRESSED_CASE]:
        say(f"The demo should have found a regression in {REGRESSED_CASE} alone.", "red")
        raise typer.Exit(ExitCode.ERROR)
    say("\nThe demo found its regression. Next, `hermes-trials init` starts your own suite.")
