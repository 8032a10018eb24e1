"""JSON as nodes. Every value has the place of the whole text."""

import json
import math
from typing import Any

from hermes_trials.inputs import limits
from hermes_trials.inputs.nodes import Node, Place, too_deep, unquoted
from hermes_trials.inputs.yaml_nodes import whole_characters


def parse_json(text: str, place: Place) -> Node:
    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for key, value in pairs:
            if key in entries:
                raise place.error(f"the key {key!r} is set twice")
            entries[key] = value
        return entries

    def number(written: str) -> str:
        if not math.isfinite(float(written)):
            raise place.error("a number here is not finite")
        return unquoted(written, json.loads(written))

    try:
        data = json.loads(
            text,
            object_pairs_hook=no_repeats,
            parse_int=number,
            parse_float=number,
            parse_constant=number,
        )
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise place.on((place.line or 1) + error.lineno - 1).error(cause) from None
    except RecursionError:
        raise too_deep(place) from None
    return node_of(data, place)


def node_of(data: Any, place: Place) -> Node:
    """Plain data as a node, within the limits even if it shares or contains itself."""
    known: dict[int, Node] = {}

    def convert(value: Any, depth: int) -> Node:
        if depth > limits.MAX_DEPTH:
            raise too_deep(place)
        if id(value) not in known:
            known[id(value)] = Node(inside(value, depth + 1), place)
            known[id(value)].extent.check(place)
        return known[id(value)]

    def inside(value: Any, depth: int) -> dict[str, Node] | list[Node] | str | None:
        match value:
            case dict():
                return {scalar(key): convert(item, depth) for key, item in value.items()}
            case list() | tuple():
                return [convert(item, depth) for item in value]
        return None if value is None else scalar(value)

    def scalar(value: Any) -> str:
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return unquoted(json.dumps(value), value)
        return value if hasattr(value, "value") else whole_characters(str(value), place)

    return convert(data, 1)
