from hermes_trials import options
from hermes_trials.commands import Panel

PANEL = Panel.GATE


def cancel(run: options.RunId) -> None:
    """Stop a run. Its finished trials are kept, and `resume` goes on from them.

    Example: hermes-trials cancel 7f3k2q
    """
    from hermes_trials.backends.choice import open_backend
    from trials_shared.runs import RunState
    from trials_shared.settings import Settings

    with open_backend(Settings()) as backend:
        backend.cancel(run)
        progress = backend.progress(run)
    if progress.state is RunState.FINISHED:
        print(f"Run {run} had already finished: {progress.verdict}.")
    else:
        print(f"Run {run} is cancelled.")
