from hermes_trials.commands import Panel

PANEL = Panel.START


def doctor() -> None:
    """Check that this machine can run trials, and reach the server and Redis if they are set.

    Example: hermes-trials doctor
    """
    import typer

    from hermes_trials.exit_codes import ExitCode
    from hermes_trials.machine import diagnose
    from hermes_trials.terminal.text import console, plain
    from trials_shared.settings import Settings

    healthy = True
    for subject, is_fine, detail, is_needed in diagnose(Settings()):
        mark, colour = ("✓", "green") if is_fine else ("✗", "red") if is_needed else ("!", "yellow")
        console().print(plain(mark, colour), plain(f"{subject:<7} {detail}"), soft_wrap=True)
        healthy &= is_fine or not is_needed
    raise typer.Exit(ExitCode.PASS if healthy else ExitCode.ERROR)
