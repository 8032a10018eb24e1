"""The one filter between a Hermes home and a version: no secret and nothing volatile passes."""

import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dotenv.parser import parse_stream

from hermes_trials.inputs.disk import Content
from hermes_trials.inputs.hermes_files import jobs_by_name, parse_config, parse_cron_jobs
from hermes_trials.inputs.homes import Home
from hermes_trials.inputs.nodes import Place
from hermes_trials.inputs.scrubbing import Scrubber, Withheld
from hermes_trials.inputs.secrets import is_opaque, is_secret_name, names_a_credential
from trials_shared.errors import InputError
from trials_worker.hermes import home as layout
from trials_worker.hermes.home import Role

_HOME = "${HERMES_HOME}/"


@dataclass
class Profile:
    files: dict[str, Content] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    cron_jobs: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, Role] = field(default_factory=dict)
    links_out: list[str] = field(default_factory=list)
    withheld: dict[str, list[Withheld]] = field(default_factory=dict)
    """The secrets that were replaced in each file."""
    variables: set[str] = field(default_factory=set)
    """The names that `.env` sets."""


def read_profile(home: Home, *, snapshot: bool = False) -> Profile:
    """What of `home` shapes the agent.

    A file that Hermes does not know is kept if the config names it, or if somebody wrote the
    folder and Hermes never ran in it. A link to elsewhere is an error, but a snapshot lists it.
    """
    keep_unknown = not snapshot and not layout.has_been_used(home.names())
    profile = Profile(config=_portable(_parsed(home, layout.CONFIG, parse_config), home))
    cron = _parsed(home, layout.CRON_JOBS, parse_cron_jobs)
    mentions = json.dumps(profile.config | {"terminal": None}, ensure_ascii=False)

    def wanted(path: str) -> bool:
        role = layout.role_of(path)
        if role is Role.UNKNOWN and (keep_unknown or _is_mentioned(path, mentions)):
            return True
        if role is not Role.BEHAVIOUR:
            profile.left_out[path] = role
        return role is Role.BEHAVIOUR

    profile.files = dict(home.files(wanted, profile.links_out.append if snapshot else None))
    for path, parsed in ((layout.CONFIG, profile.config), (layout.CRON_JOBS, cron)):
        if profile.files.pop(path, None) is None and parsed:
            raise InputError(
                f"{home.place(path)} is reached through a link that leaves the home; take the "
                "snapshot of a copy made with `cp -rL`"
            )
    _scrub(profile, cron, home)
    return profile


def _parsed(
    home: Home, path: str, parse: Callable[[bytes, Place], dict[str, Any]]
) -> dict[str, Any]:
    data = home.read(path)
    return parse(data, home.place(path)) if data else {}


def _portable(config: dict[str, Any], home: Home) -> dict[str, Any]:
    """`config` with its paths into the home made to hold wherever the home is put."""
    spellings = [r"(?:~|\$\{?HOME\}?|/[\w./-]{1,200})/\.hermes(?:/profiles/[\w-]+)?"]
    if home.folder:
        folders = {home.folder.absolute(), home.folder.resolve()}
        spellings[:0] = (re.escape(json.dumps(str(it))[1:-1]) for it in folders)
    paths = re.compile(rf"(?<![\w./-])(?:{'|'.join(spellings)})/")
    portable: dict[str, Any] = json.loads(paths.sub(_HOME, json.dumps(config)))
    return portable


def _is_mentioned(path: str, mentions: str) -> bool:
    top = path.partition("/")[0]
    as_file = "." in top and f'"{top}"' in mentions
    return as_file or bool(
        re.search(rf"\$\{{?HERMES_HOME\}}?/{re.escape(top)}(?![\w.-])", mentions)
    )


def _scrub(profile: Profile, cron: dict[str, Any], home: Home) -> None:
    scrubber = Scrubber()
    profile.variables = set(_variables(home))
    for name, value in own_secrets(home):
        scrubber.learn(name, value)

    def note(path: str) -> None:
        if scrubber.withheld:
            profile.withheld.setdefault(path, []).extend(scrubber.withheld)
            scrubber.withheld.clear()

    profile.config = scrubber.config(profile.config)
    note(layout.CONFIG)
    profile.cron_jobs = jobs_by_name(scrubber.config(cron).get("jobs", []))
    note(layout.CRON_JOBS)
    # A secret that one file gives away may stand bare in a file before it.
    for _ in range(2):
        for path, content in profile.files.items():
            text = scrubber.text(content.data.decode(errors="surrogateescape"), path)
            profile.files[path] = content._replace(data=text.encode(errors="surrogateescape"))
            note(path)
        if profile.withheld.keys().isdisjoint(profile.files):
            break


def own_secrets(home: Home) -> Iterator[tuple[str, str]]:
    """The keys in the home's `.env` and logins, each with a name to stand in for it."""
    for name, value in _variables(home).items():
        is_random = is_opaque(value) and not name.endswith("_ID")
        if is_secret_name(name) or names_a_credential(name) or is_random:
            yield name if name.isidentifier() else "REDACTED", value
    logins = (home.read(layout.LOGINS) or b"").decode(errors="replace")
    for name, value in re.findall(r'"(\w+)"\s*:\s*"([^"]+)"', logins):
        if is_secret_name(name):
            yield "REDACTED", value


def _variables(home: Home) -> dict[str, str]:
    text = (home.read(layout.DOTENV) or b"").decode("utf-8-sig", "replace")
    return {it.key: it.value for it in parse_stream(io.StringIO(text)) if it.key and it.value}
