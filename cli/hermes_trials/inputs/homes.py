"""A Hermes home as something to read from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hermes_trials.inputs import disk
from hermes_trials.inputs.disk import Content
from hermes_trials.inputs.nodes import Place


class Home(Protocol):
    @property
    def folder(self) -> Path | None:
        """Where it is on this machine, unless it is a backup."""

    def names(self) -> list[str]:
        """What is at its top."""

    def read(self, path: str) -> bytes | None: ...

    def place(self, path: str) -> Place: ...

    def inner(self, path: str) -> "Home": ...

    def files(
        self, wanted: Callable[[str], bool], on_link_out: Callable[[str], None] | None
    ) -> Iterator[tuple[str, Content]]:
        """As `disk.walk`."""


@dataclass(frozen=True)
class FolderHome:
    folder: Path

    def names(self) -> list[str]:
        return disk.names_in(self.folder)

    def read(self, path: str) -> bytes | None:
        file = self.folder / path
        return disk.read_file(file).data if file.is_file() else None

    def place(self, path: str) -> Place:
        return Place.of(self.folder / path)

    def inner(self, path: str) -> Home:
        return FolderHome(self.folder / path)

    def files(
        self, wanted: Callable[[str], bool], on_link_out: Callable[[str], None] | None
    ) -> Iterator[tuple[str, Content]]:
        return disk.walk(self.folder, wanted, on_link_out)
