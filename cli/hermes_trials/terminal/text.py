"""Consoles on which users' and agents' text stays text."""

import re

from rich.console import Console, RenderableType
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with escape codes and other controls spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_trimmed(screen: Console, view: RenderableType) -> None:
    """Without the spaces that tables pad their lines with, which clutter logs and copied text."""
    for segments in screen.render_lines(view, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        screen.print(line, soft_wrap=True)
