"""Tells the formats apart by their content."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hermes_trials.inputs.disk import read_text
from hermes_trials.promotion.conversation import Source
from hermes_trials.promotion.sources.langfuse import from_langfuse
from hermes_trials.promotion.sources.sessions import from_database, from_export
from hermes_trials.promotion.sources.sharegpt import from_sharegpt
from trials_shared.errors import InputError
from trials_worker.lenient_json import as_object, parse

MAX_EXPORT_BYTES = 256 * 2**20

_FORMATS = "a state.db, `hermes sessions export`, ShareGPT trajectories or Langfuse observations"
_READERS = {
    "conversations": from_sharegpt,
    "messages": from_export,
    "traceId": from_langfuse,
    "trace_id": from_langfuse,
}
_SQLITE = b"SQLite format 3\0"
# Python writes NaN into JSON, and one odd number should not cost a whole export.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_TEXT = re.compile(r"\S")


def open_source(path: Path) -> Source:
    """`path` is a file in one of the formats, or a Hermes home."""
    if path.is_dir():
        path = path / "state.db"
    if _is_database(path):
        return from_database(path)
    records = list(_records(path))
    if not records:
        return {}
    key = next((key for key in _READERS if key in records[0][1]), None)
    for line, record in records:
        if key not in record or (key == "messages" and "id" not in record):
            raise InputError(f"{path}:{line}: expected only one of these: {_FORMATS}")
    try:
        return _READERS[str(key)]([record for _, record in records])
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: an observation's {first['loc'][0]}: {first['msg']}") from None


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record with its line, whether they stand one a line, in a list or in pages."""
    for line, value in _values(path):
        page = as_object(value)
        listed = page.get("data", page.get("observations", value))
        for record in listed if isinstance(listed, list) else [value]:
            yield line, as_object(record)


def _values(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path, MAX_EXPORT_BYTES)
    line, start, end = 1, 0, 0
    while found := _TEXT.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too long or too deep").removesuffix(" at")
            raise InputError(
                f"{path}:{getattr(error, 'lineno', line)}: not JSON ({cause}); expected {_FORMATS}"
            ) from None
        # Read again, by the parser that mends half characters.
        yield line, parse(json.dumps(value))
