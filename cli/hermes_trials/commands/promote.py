from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hermes_trials.commands import Panel
from trials_shared.errors import InputError

if TYPE_CHECKING:
    from hermes_trials.promotion.conversation import Conversation, Source

PANEL = Panel.START


def promote(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE",
            help="A Hermes home or state.db, a sessions export, or a ShareGPT or Langfuse file.",
        ),
    ],
    into: Annotated[
        Path | None, Option(metavar="SUITE", help="The .yaml or .jsonl suite to add the case to.")
    ] = None,
    conversation: Annotated[
        str | None,
        Option(metavar="ID", help="Which one, if there are several. Without --into, prints it."),
    ] = None,
    case_id: Annotated[
        str | None, Option("--id", metavar="ID", help="The case's id; by default its first words.")
    ] = None,
    turns: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N turns.")] = None,
    failed: Annotated[
        bool | None,
        Option(
            "--failed/--succeeded", help="How it went, if the record misleads.", show_default=False
        ),
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many conversations to list.")] = 20,
) -> None:
    """Turn a conversation from production into a case. With only SOURCE, lists them.

    Example: hermes-trials promote ~/.hermes --conversation 20260721_091502_a1b2c3 --into suite.yaml
    """
    from hermes_trials.promotion.appending import append_case
    from hermes_trials.promotion.display import print_conversations, print_summary
    from hermes_trials.promotion.draft import draft_case
    from hermes_trials.promotion.masking import Masker
    from hermes_trials.promotion.rendering import as_yaml
    from hermes_trials.promotion.sources.detection import open_source
    from hermes_trials.terminal.text import console

    conversations = open_source(source)
    masker = Masker()
    if source.is_dir() or source.name == "state.db":
        masker.learn_from(source if source.is_dir() else source.parent)
    if conversation is not None:
        chosen = _named(conversations, conversation, source)
    else:
        chosen, *others = newest = _newest(conversations, limit + 1, source)
        if others or into is None:
            print_conversations(console(), newest[:limit], masker)
            more = f"; --limit lists more than these {limit}" if len(newest) > limit else ""
            if into is not None:
                raise InputError(f"choose one with --conversation ID{more}")
            console(stderr=True).print(f"Add one with --conversation ID --into SUITE{more}.")
            return

    draft = draft_case(chosen.first(turns or len(chosen.turns)), masker, case_id, failed)
    if into is None:
        print(as_yaml(draft), end="")
    else:
        print_summary(console(), draft, append_case(into, draft), into)


def _newest(conversations: "Source", count: int, path: Path) -> list["Conversation"]:
    with_turns = (it for read in conversations.values() if (it := read()).turns)
    if newest := list(islice(with_turns, count)):
        return newest
    raise InputError(f"{path} holds no conversation with a user's message")


def _named(conversations: "Source", name: str, path: Path) -> "Conversation":
    if name not in conversations:
        raise InputError(f"{path} has no conversation {name}; leave --conversation out for a list")
    if not (conversation := conversations[name]()).turns:
        raise InputError(f"conversation {name} holds no user's message, so it cannot be a case")
    return conversation
