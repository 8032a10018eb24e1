"""The one filter between a Hermes home and a version: no secret and nothing volatile passes."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import yaml
from dotenv import dotenv_values

from hermes_trials.inputs import disk, limits
from hermes_trials.inputs.disk import Content
from hermes_trials.inputs.json_nodes import node_of, parse_json
from hermes_trials.inputs.nodes import Place, too_deep
from hermes_trials.inputs.scrubbing import Scrubber, Withheld
from hermes_trials.inputs.secrets import is_opaque, is_secret_name
from hermes_trials.inputs.yaml_nodes import syntax_cause
from trials_shared.model import typed
from trials_worker.hermes import home as layout
from trials_worker.hermes.home import Role

LINK_OUT = "link to elsewhere"


class Home(Protocol):
    """A Hermes home, wherever it is kept."""

    def names(self) -> list[str]:
        """What is at its top."""

    def read(self, path: str) -> bytes | None: ...

    def place(self, path: str) -> Place: ...

    def files(
        self, wanted: Callable[[str], bool], on_link_out: Callable[[str], None] | None
    ) -> Iterator[tuple[str, Content]]: ...


@dataclass(frozen=True)
class FolderHome:
    root: Path

    def names(self) -> list[str]:
        return disk.names_in(self.root)

    def read(self, path: str) -> bytes | None:
        return disk.read_file(self.root / path).data if (self.root / path).is_file() else None

    def place(self, path: str) -> Place:
        return Place.of(self.root / path)

    def files(
        self, wanted: Callable[[str], bool], on_link_out: Callable[[str], None] | None
    ) -> Iterator[tuple[str, Content]]:
        return disk.walk(self.root, wanted, on_link_out)


@dataclass
class Profile:
    files: dict[str, Content] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    cron_jobs: dict[str, dict[str, Any]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each path."""
    withheld: dict[str, list[Withheld]] = field(default_factory=dict)
    """The secrets that were replaced in each file."""
    key_variables: set[str] = field(default_factory=set)
    """The names that `.env` sets."""


def read_profile(home: Home, *, snapshot: bool = False) -> Profile:
    """Files that Hermes does not read are kept in a home that somebody wrote. From one that is in
    use, they are kept only if the config or a cron job names them. A snapshot lists a link to
    elsewhere, which is otherwise an error.
    """
    profile = Profile()
    keep_unknown = not snapshot and not layout.has_been_used(home.names())
    mentions = b" ".join(home.read(it) or b"" for it in (layout.CONFIG, layout.CRON_JOBS))

    def wanted(path: str) -> bool:
        role = layout.role_of(path)
        if role is Role.UNKNOWN and (keep_unknown or _is_mentioned(path, mentions)):
            return True
        if role is not Role.BEHAVIOUR:
            profile.left_out[path] = role.value
        return role is Role.BEHAVIOUR

    def note_link(path: str) -> None:
        profile.left_out[path] = LINK_OUT

    files = dict(home.files(wanted, note_link if snapshot else None))
    scrubber = Scrubber()
    profile.key_variables = _learn_secrets(home, scrubber)

    def scrubbed(path: str, data: Any) -> Any:
        if scrubber.withheld:
            profile.withheld[path], scrubber.withheld = scrubber.withheld, []
        return data

    if content := files.pop(layout.CONFIG, None):
        config = _config(content.data, home.place(layout.CONFIG))
        profile.config = scrubbed(layout.CONFIG, scrubber.config(config))
    if content := files.pop(layout.CRON_JOBS, None):
        jobs = _cron_jobs(content.data, home.place(layout.CRON_JOBS))
        profile.cron_jobs = scrubbed(layout.CRON_JOBS, scrubber.config(jobs))
    for path, content in files.items():
        text = scrubber.text(content.data.decode(errors="surrogateescape"), path)
        data = scrubbed(path, text.encode(errors="surrogateescape"))
        profile.files[path] = content._replace(data=data)
    return profile


def _is_mentioned(path: str, mentions: bytes) -> bool:
    """As a step of a path: the word `workspace` in a prompt does not bring that folder along."""
    top = re.escape(path.partition("/")[0].encode())
    return bool(re.search(rb"/%s(?![\w.-])" % top, mentions)) or (
        b"." in top and bool(re.search(rb"(?<![\w.-])%s(?![\w.-])" % top, mentions))
    )


def _learn_secrets(home: Home, scrubber: Scrubber) -> set[str]:
    """Has the scrubber look for the home's own keys, and returns the names that `.env` sets."""
    text = (home.read(layout.DOTENV) or b"").decode("utf-8-sig", "replace")
    variables = dotenv_values(stream=io.StringIO(text), interpolate=False)
    for name, value in variables.items():
        if value and (is_secret_name(name) or is_opaque(value)):
            scrubber.learn(name if name.isidentifier() else "REDACTED", value)
    logins = (home.read(layout.LOGINS) or b"").decode(errors="replace")
    for name, value in re.findall(r'"(\w+)"\s*:\s*"([^"]+)"', logins):
        if is_secret_name(name):
            scrubber.learn("REDACTED", value)
    return {name for name, value in variables.items() if value}


def _config(data: bytes, place: Place) -> dict[str, Any]:
    """Read as Hermes reads it, in YAML 1.1, where `off` is false and a later key wins."""
    if len(data) > limits.MIB:
        raise disk.too_large(place, limits.MIB)
    try:
        config = yaml.load(disk.decode(data, place), _BoundedLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise place.on(line).error(syntax_cause(error)) from None
    except RecursionError:
        raise too_deep(place) from None
    except (yaml.YAMLError, ValueError):
        raise place.error("this is not valid YAML, so Hermes cannot read it either") from None
    if not isinstance(config, dict | None):
        raise place.on(1).error("a Hermes config must be a map")
    return layout.settled_config(typed(node_of(config or {}, place).data))


class _BoundedLoader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Merge keys multiply while the file is being loaded, before any other limit applies."""
        super().flatten_mapping(node)
        if len(node.value) > limits.MAX_FOLDER_FILES:
            raise yaml.MarkedYAMLError(
                problem="a map has too many keys", problem_mark=node.start_mark
            )


def _cron_jobs(data: bytes, place: Place) -> dict[str, dict[str, Any]]:
    stored = typed(parse_json(disk.decode(data, place), place).data)
    jobs = stored.get("jobs", []) if isinstance(stored, dict) else stored
    if not isinstance(jobs, list) or not all(isinstance(it, dict) and "id" in it for it in jobs):
        raise place.error(
            'must be {"jobs": [...]}, each job with an id, as `hermes cron` writes it'
        )
    names = [str(job.get("name") or job["id"]) for job in jobs]
    counts = Counter(names)
    return {
        name if counts[name] == 1 else str(job["id"]): layout.settled_job(job)
        for name, job in zip(names, jobs, strict=True)
    }
