"""Finds the home that was asked for, and the release that runs it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from hermes_trials.inputs.homes import FolderHome, Home
from hermes_trials.inputs.validation import unknown
from hermes_trials.inputs.version_file import checked_release
from hermes_trials.snapshots.backups import BackupHome
from trials_shared.errors import InputError
from trials_worker.hermes import home as layout


class Source(NamedTuple):
    home: Home
    root: Home
    """The home that holds it, if it is a named profile; else the same."""


class Release(NamedTuple):
    name: str
    origin: str


@contextmanager
def open_source(source: Path, profile: str | None) -> Iterator[Source]:
    """`source` is a home, a backup, or the name of a profile in this user's home."""
    with ExitStack() as stack:
        root: Home
        if source.is_dir():
            root = FolderHome(source)
        elif source.exists():
            root = BackupHome.of(stack.enter_context(_open_zip(source)))
        elif profile is None and source.name in _profile_names(_own_home()):
            root, profile = _own_home(), source.name
        else:
            raise InputError(f"{source} is no folder, zip or profile of {_own_home().folder}")
        home = _profile(root, profile)
        _require_home(home, source)
        if root.folder and root.folder.resolve().parent.name == "profiles":
            root = FolderHome(root.folder.resolve().parents[1])
        yield Source(home, root)


def _open_zip(path: Path) -> ZipFile:
    try:
        return ZipFile(path)
    except (BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise InputError(
            f"{path} is no complete zip; give a Hermes home, or what `hermes backup` wrote"
        ) from None


def _own_home() -> FolderHome:
    return FolderHome(Path(os.environ.get("HERMES_HOME") or Path.home() / ".hermes"))


def _profile_names(root: Home) -> list[str]:
    if root.folder and not root.folder.is_dir():
        return []
    return ["default", *(root.inner("profiles").names() if "profiles" in root.names() else [])]


def _profile(root: Home, name: str | None) -> Home:
    if name is None or name == "default":
        return root
    if name not in _profile_names(root):
        raise InputError(unknown("profile", name, _profile_names(root)))
    return root.inner(f"profiles/{name}")


def _require_home(home: Home, source: Path) -> None:
    names = home.names()
    if layout.is_quick_backup(names):
        raise InputError(
            f"{source} is a quick backup, which has no SOUL, skills or memories and so cannot make "
            "a baseline; run `hermes backup` without --quick, or give the home itself"
        )
    if not {layout.CONFIG, "SOUL.md", "skills"} & {*names}:
        raise InputError(f"{source} is no Hermes home: it has no config.yaml, SOUL.md or skills")


def find_release(source: Source, given: str | None) -> Release:
    """Hermes is not started for this: it would write to a home, and look for updates."""
    if given is not None:
        try:
            return Release(checked_release(given), "as given")
        except ValueError:
            raise InputError("--hermes takes a release, such as 0.19.0") from None
    checkout = _search(source.root, layout.CHECKOUT_VERSION, r'__version__ = "([\w.]+)"')
    last_run = _search(source.home, layout.UPDATE_CHECK, r'"ver": ?"([\w.]+)"')
    # A backup may come from another machine, while a home's note may predate an update.
    others = [_installed(), last_run] if source.home.folder else [last_run, _installed()]
    if release := next(filter(None, [checkout, *others]), None):
        return release
    raise InputError(
        "cannot tell which Hermes release runs this home; add `--hermes RELEASE`, "
        "as `hermes --version` prints it"
    )


def _search(home: Home, path: str, pattern: str) -> Release | None:
    found = re.search(pattern, (home.read(path) or b"").decode(errors="replace"))
    return Release(found[1], f"from {path}") if found else None


def _installed() -> Release | None:
    if program := shutil.which("hermes"):
        libraries = Path(program).resolve().parents[1].glob("lib/python*/site-packages")
        for package in distributions(name="hermes-agent", path=[*map(str, libraries)]):
            return Release(package.version, f"from {program}")
    return None
