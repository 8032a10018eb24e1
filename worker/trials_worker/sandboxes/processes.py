"""The process sandbox, for machines without Docker. It keeps trials apart but does not isolate."""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import uv

from trials_shared.faults import FaultError, FaultKind
from trials_shared.settings import Settings
from trials_shared.version import ImageSource, SandboxSpec, Version
from trials_worker.hermes.installation import PYTHONS, Installation
from trials_worker.sandboxes.builds import Builds, unavailable
from trials_worker.sandboxes.link import RELAY_ARGUMENTS, Link
from trials_worker.sandboxes.sandbox import Runtime, Sandbox

logger = logging.getLogger(__name__)


class ProcessSandboxes:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.cache.resolve() / "environments"
        self._builds = Builds(self._folder)

    def prepare(self, version: Version) -> Runtime:
        if isinstance(version.hermes, ImageSource) or version.image:
            raise FaultError(
                FaultKind.REFUSED, f"{version.name} names an image, so it needs Docker"
            )
        installation = Installation.of(version)
        if installation is None:
            return Runtime(str(Path(sys.executable).parent))
        name = installation.name(sys.version)
        ready = self._folder / name / "ready"
        self._builds.ensure(name, ready.exists, lambda: _install(installation, ready))
        return Runtime(str(self._folder / name / ".venv" / "bin"))

    @contextlib.contextmanager
    def start(self, runtime: Runtime, spec: SandboxSpec, attempt: str) -> Iterator[Sandbox]:
        root = Path(tempfile.mkdtemp(prefix="hermes-trial-")).resolve()
        (root / "tmp").mkdir()
        environment = {
            "PATH": os.pathsep.join([runtime.location, os.environ.get("PATH", os.defpath)]),
            "TMPDIR": str(root / "tmp"),
            "USER": "agent",
            "LANG": "C.UTF-8",
        }
        # In a session of its own the relay misses Ctrl-C, and cleans up when its stdin closes.
        with subprocess.Popen(
            [sys.executable, *RELAY_ARGUMENTS, root],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        ) as relay:
            assert relay.stdin and relay.stdout  # noqa: PT018
            stdin = relay.stdin

            def write(data: bytes) -> None:
                stdin.write(data)
                stdin.flush()

            try:
                yield Sandbox(
                    Link(relay.stdout.read, write, lambda: "its process ended"), str(root)
                )
            finally:
                with contextlib.suppress(OSError):
                    stdin.close()

    def reap(self, is_wanted: Callable[[str, str], bool]) -> int:
        return 0  # Each relay removes its own processes and folder.

    def prune_images(self, older_than: timedelta) -> list[str]:
        idle = self._builds.idle(older_than)
        for name in idle:
            shutil.rmtree(self._folder / name, ignore_errors=True)
            self._builds.forget(name)
        return idle

    def close(self) -> None:
        """`start` has already waited for each of its sandboxes."""


def _install(installation: Installation, ready: Path) -> None:
    logger.info("Installing %s; this happens once", installation)
    folder = ready.parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    installation.lay_out(folder)
    python = sys.executable if sys.version_info < (3, 14) else PYTHONS
    for arguments in (["venv", "--python", python, ".venv"], installation.uv_arguments(".venv")):
        done = subprocess.run(
            [uv.find_uv_bin(), "--quiet", *arguments], cwd=folder, capture_output=True, text=True
        )
        if done.returncode:
            raise unavailable(str(installation), done.stderr)
    ready.touch()
