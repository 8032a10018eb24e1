"""How a release or a git commit of Hermes, and any extra packages, get installed."""

import hashlib
import json
import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trials_shared.version import GitSource, ImageSource, Version
from trials_worker.hermes.checkout import check_out

# Our images have the official image's layout.
FOLDER = "/opt/hermes"
ENVIRONMENT = f"{FOLDER}/.venv"
AGENT_UID = 10000
PYTHONS = ">=3.11,<3.14"
# Without `mcp`, a profile's MCP tools are silently missing.
EXTRAS = "[mcp,anthropic]"

# Without ripgrep, `search_files` silently finds nothing. The root is read-only in a trial, so what
# is not compiled now is compiled again in each one, which takes two seconds.
_FOUNDATION = f"""\
RUN command -v rg && command -v git && command -v ps || (apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends ripgrep git procps && rm -rf /var/lib/apt/lists)
RUN id {AGENT_UID} || useradd --uid {AGENT_UID} --home-dir /trial/home agent
RUN python3 -m compileall -q -x '/tests?/' "$(python3 -c 'import os; print(os.__file__[:-5])')"; \
 python3 -m venv --without-pip {ENVIRONMENT}
ENV PATH={ENVIRONMENT}/bin:$PATH
"""


@dataclass(frozen=True)
class Installation:
    hermes: str | GitSource | None
    packages: tuple[str, ...]
    into_named_image: bool

    @classmethod
    def of(cls, version: Version) -> Self | None:
        """None if there is nothing to install."""
        hermes = None if isinstance(version.hermes, ImageSource) else version.hermes
        if hermes is None and not version.packages:
            return None
        return cls(hermes, tuple(version.packages), isinstance(version.hermes, ImageSource))

    def __str__(self) -> str:
        if isinstance(self.hermes, GitSource):
            return f"Hermes at {self.hermes.ref}"
        return f"Hermes {self.hermes}" if self.hermes else ", ".join(self.packages)

    def name(self, foundation: str) -> str:
        """Readable, and different for each thing that we would build."""
        hermes = self.hermes
        source = (
            [hermes.git, hermes.commit or hermes.ref] if isinstance(hermes, GitSource) else hermes
        )
        digest = hashlib.sha256(json.dumps([source, self.packages, foundation]).encode())
        label = re.sub(r"[^a-z0-9.]+", "-", str(self).lower())[:40].strip("-.")
        return f"{label}-{digest.hexdigest()[:12]}"

    def lay_out(self, folder: Path) -> None:
        """Put what `uv_arguments` refers to into `folder`."""
        if isinstance(self.hermes, GitSource):
            check_out(self.hermes, folder / "source")
            project = folder / "source" / "pyproject.toml"
            settings = tomllib.loads(project.read_text()) if project.exists() else {}
            # Later releases do not resolve without these, and uv reads them only for a project.
            overrides = settings.get("tool", {}).get("uv", {}).get("override-dependencies", [])
            (folder / "overrides.txt").write_text("\n".join(overrides))

    def uv_arguments(self, python: str) -> list[str]:
        arguments = ["pip", "install", "--python", python, "--compile-bytecode"]
        if isinstance(self.hermes, GitSource):
            arguments += ["--overrides", "overrides.txt", "--editable", f"./source{EXTRAS}"]
        release = [f"hermes-agent{EXTRAS}=={self.hermes}"] if isinstance(self.hermes, str) else []
        return [*arguments, "--", *release, *self.packages]

    def dockerfile(self, base: str) -> str:
        from_git = isinstance(self.hermes, GitSource)
        # In the user's own image, packages go where its Hermes will find them.
        python = '"$(dirname "$(readlink -f "$(command -v hermes)")")/python3"'
        arguments = shlex.join(self.uv_arguments("PYTHON"))
        script = [
            f"export PATH={ENVIRONMENT}/bin:$PATH",
            "python3 -m venv /tmp/uv",
            "/tmp/uv/bin/pip install --quiet --no-cache-dir uv",
            f"/tmp/uv/bin/uv --quiet --no-cache {arguments}".replace(
                "PYTHON", python if self.into_named_image else ENVIRONMENT, 1
            ),
            "rm -rf /tmp/uv",
            *(["(python3 -m compileall -q source >/dev/null; true)"] if from_git else []),
        ]
        return (
            f"FROM {base}\nUSER root\n{'' if self.into_named_image else _FOUNDATION}"
            f"WORKDIR {FOLDER}\n{'COPY . .' if from_git else ''}\n"
            # In this form a line break in a package's name cannot start an instruction.
            f"RUN {json.dumps(['/bin/sh', '-c', ' && '.join(script)])}\n"
        )
