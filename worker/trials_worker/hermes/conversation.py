"""Joins the rows of `state.db` and the wire into one list of messages."""

from bisect import bisect_left
from collections.abc import Collection, Sequence

from trials_shared.trajectory import Message, Role, ToolCall
from trials_worker.hermes.state_db import Row, State


def messages_in(state: State, turn_ends: Sequence[int]) -> list[Message]:
    """`turn_ends` has the id of the last row of each turn but the final one."""
    subagents = state.subagents()
    turns = {row.id: bisect_left(turn_ends, row.id) + 1 for row in state.rows}
    spoken = [row for row in state.rows if row.role in ("user", "assistant")]
    # A turn's first and last words are its own, even if they have been said before.
    edges = {
        (turns[row.id], row.role): row.id
        for row in [*reversed(spoken), *(row for row in spoken if row.role == "assistant")]
        if row.session not in subagents
    }
    seen, messages = set(), []
    for row, calls in _with_results(state.rows):
        child = subagents.get(row.session)
        # Compression copies rows. Some providers reuse call ids, so the id alone does not tell.
        identity = (child, row.role, repr(row.calls) if calls else row.content)
        is_copy = identity in seen and (calls or edges.get((turns[row.id], row.role)) != row.id)
        seen.add(identity)
        if not is_copy and not row.is_summary:
            messages.append(
                Message(
                    role=Role(row.role),
                    turn=turns[row.id],
                    text=row.content,
                    reasoning=row.reasoning,
                    calls=calls,
                    child_session=child,
                )
            )
    return messages


def _with_results(rows: Sequence[Row]) -> list[tuple[Row, list[ToolCall]]]:
    results: dict[tuple[str, str], str] = {}
    joined = []
    for row in reversed(rows):
        if row.role == "tool":
            results[row.session, row.tool_call_id] = row.content
        elif row.role in ("user", "assistant"):
            calls = [
                call.model_copy(update={"result": results.pop((row.session, call.id), None)})
                for call in row.calls
            ]
            joined.append((row, calls))
    return joined[::-1]


def join(stored: list[Message], wire: list[Message], offered: Collection[str]) -> list[Message]:
    """The stored messages, with all that only the wire has.

    The agent can edit its database, and Hermes stores no malformed call and loses rows when it is
    killed. So a call on the wire always counts, as the model made it.
    """
    joined, position = list(stored), 0
    unclaimed = [message.role is Role.ASSISTANT for message in stored]
    for seen in wire:
        # Subagents work at the same time, so what we look for may also lie behind us.
        ahead, behind = range(position, len(joined)), reversed(range(position))
        index = next(
            (i for i in (*ahead, *behind) if unclaimed[i] and _same(joined[i], seen)), None
        )
        if index is None:
            index = _place(seen, joined, position)
            joined.insert(index, seen)
            unclaimed.insert(index, False)
        else:
            calls = _confirm(joined[index].calls, seen.calls, offered)
            joined[index] = joined[index].model_copy(update={"calls": calls})
            # Hermes joins a reply that came in several parts, so text may match more than once.
            unclaimed[index] = not calls
        position = index + 1
    return joined


def _same(stored: Message, seen: Message) -> bool:
    if stored.turn != seen.turn:
        return False
    if stored.calls or seen.calls:
        return any(_same_call(kept, call) for kept in stored.calls for call in seen.calls)
    said, heard = stored.text.strip(), seen.text.strip()
    return bool(said) and (said in heard or heard in said)  # Hermes strips thoughts.


def _same_call(stored: ToolCall, seen: ToolCall) -> bool:
    """Where a provider gives no id, Hermes makes one up."""
    if seen.id:
        return stored.id == seen.id
    return (stored.name, stored.arguments) == (seen.name, seen.arguments)


def _place(seen: Message, messages: list[Message], start: int) -> int:
    """After the last message that we recognised, and after the opening of its own turn."""
    openings = (index for index, message in enumerate(messages) if message.turn >= seen.turn)
    return max(start, next(openings, len(messages) - 1) + 1)


def _confirm(
    stored: list[ToolCall], seen: list[ToolCall], offered: Collection[str]
) -> list[ToolCall]:
    unclaimed, confirmed = list(stored), []
    for call in seen:
        index = next((i for i, kept in enumerate(unclaimed) if _same_call(kept, call)), None)
        kept = call if index is None else unclaimed.pop(index)
        # Hermes repairs a misspelt name and broken arguments, and then runs its repair.
        update = {
            "id": kept.id,
            "name": call.name if call.name in offered else kept.name,
            "arguments": kept.arguments if call.malformed_arguments else call.arguments,
            "result": kept.result or call.result,
        }
        confirmed.append(call.model_copy(update=update))
    return confirmed + unclaimed
