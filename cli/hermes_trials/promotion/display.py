"""What `promote` prints."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from hermes_trials.promotion.conversation import Conversation
from hermes_trials.promotion.draft import Draft
from hermes_trials.promotion.masking import Masker
from hermes_trials.terminal.text import plain
from trials_shared.suite import Case, Severity
from trials_worker.checks.wording import clip, counted


def print_conversations(
    console: Console, conversations: Sequence[Conversation], masker: Masker
) -> None:
    table = Table(
        Column("Conversation", no_wrap=True),
        Column("Started", no_wrap=True),
        Column("Turns", justify="right"),
        Column("Failed"),
        Column("First message", ratio=1, no_wrap=True),
        box=None,
        pad_edge=False,
        expand=True,
    )
    for conversation in conversations:
        request = masker.conversation(conversation.first(1)).turns[0].request
        table.add_row(
            plain(conversation.id, "cyan"),
            f"{conversation.started:%Y-%m-%d %H:%M}" if conversation.started else "",
            str(len(conversation.turns)),
            plain("yes" if conversation.failure else "", "red"),
            plain(clip(" ".join(request.split()), 200)),
        )
    console.print(table)


def print_summary(console: Console, draft: Draft, case: Case, suite: Path) -> None:
    console.print(plain(f"Added {case.id} to {suite}", "bold green"), soft_wrap=True)
    console.print(plain(draft.origin), soft_wrap=True)
    recovered = [counted(len(case.turns), "turn"), counted(len(case.script), "scripted step")]
    if files := draft.case.get("files"):
        recovered.append(counted(len(files), "file"))
    masks = (
        f"Secrets are masked in {counted(draft.masks, 'place')}"
        if draft.masks
        else "No secret found"
    )
    console.print(f"It has {', '.join(recovered)}. {masks}.")
    labels = [
        check.label + ("" if check.severity is Severity.NORMAL else f"  ({check.severity})")
        for check in case.checks
    ]
    _print_list(console, "Checks", labels)
    _print_list(console, "Not recovered", draft.gaps)
    console.print("\nRead the case for private data before you commit it. Then try it:")
    command = ["hermes-trials", "run", str(suite), "--case", case.id, "--candidate", "VERSION"]
    console.print(plain(f"  {shlex.join(command)}", "cyan"), soft_wrap=True)


def _print_list(console: Console, title: str, items: list[str]) -> None:
    if items:
        console.print(plain(f"\n{title}", "bold"))
    for item in items:
        console.print(plain(f"  {item}"), soft_wrap=True)
