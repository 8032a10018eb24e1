from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.EVIDENCE


def report(
    run: options.RunId,
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    html: options.HtmlFile = None,
) -> None:
    """Print a run's result again, write its reports, and exit with its verdict's code.

    Example: hermes-trials report 7f3k2q --html report.html
    """
    from hermes_trials.backends.choice import open_backend
    from hermes_trials.outputs import Outputs
    from trials_shared.settings import Settings

    outputs = Outputs(json, junit, markdown, html)
    with open_backend(Settings()) as backend:
        outputs.conclude(backend, backend.result(run))
