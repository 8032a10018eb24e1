"""One sandbox, of either kind, and the seam that makes them."""

import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any, NamedTuple, Protocol

from trials_shared.faults import FaultError, FaultKind
from trials_shared.version import SandboxSpec, Version
from trials_worker.sandboxes.link import Link, Reply

WORKSPACE = "workspace"
HOME = "home"
ANSWER_SECONDS = 120
POLL_SECONDS = 0.1
BATCH_BYTES = 2**20


class Runtime(NamedTuple):
    """An image or a virtual environment, ready on this host."""

    location: str
    identity: str | None = None
    """The same on every host for the same content. None for what each host builds itself."""


class Upload(NamedTuple):
    path: str
    content: bytes
    executable: bool = False


class Download(NamedTuple):
    exists: bool
    content: bytes | None
    """None unless it is a regular file inside the folder, within the limit."""
    too_large: bool


class Execution(NamedTuple):
    exit_code: int
    stdout: str = ""
    stderr: str = ""
    stopped: bool = False
    out_of_memory: bool = False
    flooded: bool = False
    stdout_cut: bool = False


class Sandbox:
    """Paths are relative to `root`, which holds the workspace and the agent's home."""

    def __init__(self, link: Link, root: str) -> None:
        self._link = link
        self.root = root
        self.port: int = self._await(link.greeting).fields["port"]

    def serve_port(self, serve: Callable[[socket.socket], None]) -> None:
        """Hand each connection to the sandbox's loopback `port` to `serve`, in a thread."""
        self._link.serve = serve

    def tunnel_all_but(self, hosts: Sequence[str]) -> None:
        self._call("open_network", except_for=hosts)

    def write(self, uploads: Iterable[Upload]) -> None:
        listing, content = [], bytearray()
        for upload in uploads:
            listing.append([upload.path, len(upload.content), upload.executable])
            content += upload.content
            if len(content) > BATCH_BYTES:
                self._write(listing, bytes(content))
                listing, content = [], bytearray()
        self._write(listing, bytes(content))

    def read(self, folder: str, name: str, limit: int) -> Download:
        fields, content = self._call("read", folder=folder, name=name, limit=limit)
        size = fields.get("size")
        too_large = size is not None and size > limit
        readable = size is not None and not too_large
        return Download(fields.get("exists", False), content if readable else None, too_large)

    def walk(self, folder: str, *, hashed: bool = False) -> dict[str, str]:
        """The regular files below `folder`, with their SHA-256 if `hashed`."""
        return dict(self._call("walk", folder=folder, hashed=hashed).fields.get("files", {}))

    def run(
        self,
        argv: Sequence[str],
        *,
        until: Callable[[], bool],
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
    ) -> Execution:
        """Run a program in the workspace. Once `until()` is true, every process is killed."""
        environment = {"HOME": f"{self.root}/{HOME}", **(env or {})}
        answer = self._link.call("run", stdin, argv=argv, env=environment)
        stopped = False
        while not stopped and not wait([answer], POLL_SECONDS).done:
            if stopped := until():
                self.stop()
        fields, output = self._await(answer)
        if "error" in fields:
            # An earlier turn used up the disk or the processes: the agent's doing, not ours.
            return Execution(exit_code=126, stderr=fields["error"])
        split = fields.pop("stdout_size")
        return Execution(
            stdout=output[:split].decode(errors="replace"),
            stderr=output[split:].decode(errors="replace"),
            stopped=stopped,
            **fields,
        )

    def stop(self) -> None:
        """Kill every process in the sandbox. Its files stay."""
        self._call("stop")

    def _write(self, listing: list[list[object]], content: bytes) -> None:
        if error := self._call("write", content, files=listing).fields.get("error"):
            raise FaultError(FaultKind.SETUP_FAILED, f"cannot copy files to the sandbox: {error}")

    def _call(self, call: str, content: bytes = b"", **fields: Any) -> Reply:
        return self._await(self._link.call(call, content, **fields))

    @staticmethod
    def _await(answer: Future[Reply]) -> Reply:
        try:
            return answer.result(ANSWER_SECONDS)
        except TimeoutError:
            raise FaultError(FaultKind.SANDBOX_LOST, "the sandbox stopped answering") from None


class Sandboxes(Protocol):
    def prepare(self, version: Version) -> Runtime:
        """Build or fetch what `version` runs in, once for this host."""

    def start(
        self, runtime: Runtime, spec: SandboxSpec, attempt: str
    ) -> AbstractContextManager[Sandbox]:
        """A fresh sandbox, which goes away with all that is in it."""

    def reap(self, is_wanted: Callable[[str, str], bool]) -> int:
        """Remove this deployment's sandboxes unless `is_wanted(owner, attempt)`; count them."""

    def prune_images(self, older_than: timedelta) -> list[str]:
        """Remove the runtimes that we built and have not used for that long; name them."""

    def close(self) -> None:
        """Return once none of this owner's sandboxes is left."""
