"""Applies `--change KEY=VALUE` to a version before it is validated."""

from pathlib import Path

from hermes_trials.inputs import limits
from hermes_trials.inputs.nodes import Node, Place, too_deep
from hermes_trials.inputs.secrets import is_opaque
from hermes_trials.inputs.yaml_nodes import parse_yaml, whole_characters
from trials_shared.errors import InputError

_USAGE = "--change takes KEY=VALUE, such as hermes=0.19.0 or config.agent.max_turns=30"


def apply_change(version: Node, change: str) -> Node:
    key, equals, text = change.partition("=")
    keys = key.strip().split(".")
    if not equals or not all(keys) or is_opaque(key):
        raise InputError(_USAGE)
    place = Place(f"--change {'.'.join(keys)}", Path())
    if len(keys) > limits.MAX_DEPTH:
        raise too_deep(Place("--change", Path()))
    whole_characters(key, place)
    return _with(version, keys, parse_yaml(text, place, numbered=False), remove=not text.strip())


def _with(node: Node, keys: list[str], value: Node, *, remove: bool) -> Node:
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if isinstance(node.value, list):
        if not key.isdecimal() or int(key) >= len(node.value):
            raise value.place.error(
                f"{key!r} is no position in a list of {len(node.value)}; count from 0, or give "
                "the whole list as [a, b]"
            )
        items = list(node.value)
        if remove and not rest:
            del items[int(key)]
        else:
            items[int(key)] = _with(items[int(key)], rest, value, remove=remove)
        return Node(items, node.place)
    if remove and key not in node.entries:
        raise value.place.error(f"the version does not set {key!r}, so there is nothing to remove")
    if remove and not rest:
        return Node({k: v for k, v in node.entries.items() if k != key}, node.place)
    below = node.child(key) or Node(None, value.place)
    place = node.place if isinstance(node.value, dict) else value.place
    return Node(node.entries | {key: _with(below, rest, value, remove=remove)}, place)
