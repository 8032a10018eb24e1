"""Consoles on which users' and agents' text stays text."""

from rich.console import Console, RenderableType
from rich.text import Text

from trials_shared.text import printable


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
