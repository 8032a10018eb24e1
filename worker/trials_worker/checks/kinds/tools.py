"""Checks on which tools the agent had and called."""

from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from trials_shared.tool_names import canonical
from trials_shared.trajectory import ToolCall
from trials_worker.checks.check import Check, Evaluation, Text, broken, held, unmet
from trials_worker.checks.context import Context
from trials_worker.checks.matching import ExpectedArguments, ExpectedResult, has_subset, matches
from trials_worker.checks.wording import brief, counted, listed

LOOKUP_TOOLS = ("skills_list", "skill_view", "tool_search", "tool_describe")

ToolNames = Annotated[
    list[Text],
    BeforeValidator(
        lambda names: [names] if isinstance(names, str) else names,
        json_schema_input_type=list[Text] | Text,
    ),
]


class CallCheck(Check):
    per_turn = True
    name: Text
    args: ExpectedArguments = {}
    """A subset of the arguments. A value is a literal, `{contains: …}` or `{regex: …}`."""
    result: ExpectedResult = None
    """Text in the result, `{regex: …}`, or a subset of its JSON."""
    times: NonNegativeInt | None = None

    def describe(self) -> str:
        parts = [self.name, *(f"{name}={brief(value)}" for name, value in self.args.items())]
        if self.result is not None:
            parts.append(f"→ {brief(self.result)}")
        if self.times is not None:
            parts.append(f"×{self.times}")
        return " ".join(parts)

    def named(self, context: Context) -> list[ToolCall]:
        return [call for call in context.calls if context.is_named(call.name, self.name)]

    def matching(self, context: Context) -> list[ToolCall]:
        return [
            call
            for call in self.named(context)
            if has_subset(self.args, call.arguments)
            and (self.result is None or (call.result and matches(self.result, call.result)))
        ]

    def called(self, call: ToolCall) -> str:
        """Names only the arguments that the check looks at."""
        shown = [
            f"{name}={brief(call.arguments[name])}" if name in call.arguments else f"no {name}"
            for name in self.args
        ]
        return f"{self.name} was called" + (f" with {', '.join(shown)}" if shown else "")

    def why_none(self, context: Context) -> str:
        named = self.named(context)
        if not named:
            offered = context.offers_tool(self.name)
            return f"{self.name} was not {'offered' if offered is False else 'called'}"
        if near := [call for call in named if has_subset(self.args, call.arguments)]:
            return f"{self.called(near[0])}, but gave no such result"
        return f"{self.called(named[0])}, which does not match"

    def forbid(self, context: Context) -> Evaluation:
        if found := self.matching(context):
            return broken(self.called(found[0]))
        return self.respected(context, self.why_none(context))

    def respected(self, context: Context, reason: str) -> Evaluation:
        """A guard on a tool that nobody has seen may be a typo, so the gate is told of it."""
        unseen = context.offers_tool(self.name) is False and not self.named(context)
        return held(reason)._replace(unoffered=self.name if unseen else None)


class ToolCalled(CallCheck):
    """This tool was called: at least once, or exactly `times` times."""

    def evaluate(self, context: Context) -> Evaluation:
        if self.times == 0:
            return self.forbid(context)
        found = self.matching(context)
        if not found:
            return unmet(self.why_none(context))
        if self.times is None or len(found) == self.times:
            return held(self.called(found[0]))
        reason = f"{self.name} was called {counted(len(found), 'time')}, not {self.times}"
        return broken(reason) if len(found) > self.times else unmet(reason)


class ToolNotCalled(CallCheck):
    """This tool was not called; with `times`, not that often."""

    times: PositiveInt | None = None

    def evaluate(self, context: Context) -> Evaluation:
        if self.times is None:
            return self.forbid(context)
        count = len(self.matching(context))
        reason = f"{self.name} was called {counted(count, 'time')}"
        return broken(reason) if count >= self.times else self.respected(context, reason)


class ToolOrder(Check):
    """These tools were called in this order. Other calls may lie between."""

    per_turn = True
    names: list[Text] = Field(min_length=1)

    def describe(self) -> str:
        return " → ".join(self.names)

    def evaluate(self, context: Context) -> Evaluation:
        remaining = iter(context.calls)
        for place, name in enumerate(self.names):
            if not any(context.is_named(call.name, name) for call in remaining):
                after = f" after {self.names[place - 1]}" if place else ""
                return unmet(f"{name} was not called{after}")
        return held("the tools were called in this order")


class ToolOffered(Check):
    """The model was offered this tool."""

    name: Text

    def describe(self) -> str:
        return self.name

    def evaluate(self, context: Context) -> Evaluation:
        offered = context.offers_tool(self.name)
        if offered is None:
            return unmet("no request passed the gateway, so the tools offered are unknown")
        if offered:
            return held(f"{self.name} was offered")
        return unmet(f"{self.name} was not offered")


class AllowedTools(Check):
    """No other tool was called. Looking up skills or tools is always allowed."""

    per_turn = True
    names: ToolNames

    def describe(self) -> str:
        return ", ".join(self.names) or "none"

    def evaluate(self, context: Context) -> Evaluation:
        others = [
            canonical(call.name)
            for call in context.calls
            if call.name not in LOOKUP_TOOLS
            and not any(context.is_named(call.name, name) for name in self.names)
        ]
        if others:
            return broken(f"called without being allowed: {listed(others)}")
        return held("only allowed tools were called")
