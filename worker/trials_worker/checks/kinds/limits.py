"""Checks that a trial stayed within a limit.

A reason for exceeding one leaves out by how much, so that such failures group together.
"""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from trials_shared.faults import FaultError, FaultKind
from trials_worker.checks.check import Check, Evaluation, broken, held
from trials_worker.checks.context import Context
from trials_worker.checks.wording import counted


def _count_within(count: int, limit: int, noun: str) -> Evaluation:
    if count > limit:
        return broken(f"the trial had more than {counted(limit, noun)}")
    return held(f"the trial had {counted(count, noun)}")


class MaxToolCalls(Check):
    """At most this many tool calls, those of subagents included."""

    per_turn = True
    limit: NonNegativeInt

    def evaluate(self, context: Context) -> Evaluation:
        return _count_within(len(context.calls), self.limit, "tool call")


class MaxToolErrors(Check):
    """At most this many tool calls failed."""

    per_turn = True
    limit: NonNegativeInt

    def evaluate(self, context: Context) -> Evaluation:
        errors = sum(call.error is not None for call in context.calls)
        return _count_within(errors, self.limit, "tool error")


class MaxTokens(Check):
    """At most this many tokens, input and output together."""

    limit: NonNegativeInt

    def evaluate(self, context: Context) -> Evaluation:
        return _count_within(context.usage.tokens, self.limit, "token")


class MaxSeconds(Check):
    """At most this many seconds, without waits for a busy provider."""

    limit: PositiveFloat

    def describe(self) -> str:
        return f"{self.limit:g}"

    def evaluate(self, context: Context) -> Evaluation:
        if context.seconds > self.limit:
            return broken(f"the trial took more than {self.limit:g} s")
        return held(f"the trial took {context.seconds:.1f} s")


class MaxCost(Check):
    """At most this many USD for the agent's own requests."""

    limit: NonNegativeFloat

    def describe(self) -> str:
        return f"{self.limit:g}"

    def evaluate(self, context: Context) -> Evaluation:
        if context.cost is None:
            # As a failure it would hit both arms alike, and a comparison would let that through.
            raise FaultError(
                FaultKind.BAD_VERSION,
                "max_cost needs the model's price, which is unknown; "
                "give the version's model a `price`, or use max_tokens",
            )
        if context.cost > self.limit:
            return broken(f"the trial cost more than ${self.limit:g}")
        return held(f"the trial cost ${context.cost:.4f}")
