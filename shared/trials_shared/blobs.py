"""Content-addressed storage for plans, input files and evidence."""

import hashlib
import os
import re
import tempfile
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from trials_shared.errors import InfrastructureError
from trials_shared.files import File

MAX_BLOB_BYTES = 32 * 2**20


class MissingBlobError(InfrastructureError):
    def __init__(self, digest: str) -> None:
        super().__init__(f"the stored file {digest[:12]} is missing; it may have been pruned")


class Blobs(Protocol):
    def get(self, digest: str) -> bytes:
        """The content with this digest, or `MissingBlobError`."""

    def put(self, content: bytes) -> str:
        """Store `content` and return its digest."""


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def store_file(blobs: Blobs, content: bytes, *, executable: bool = False) -> File:
    return File(digest=blobs.put(content), size=len(content), executable=executable)


class BlobFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise MissingBlobError(digest)
        return self.root / digest[:2] / digest

    def get(self, digest: str) -> bytes:
        try:
            return self.path(digest).read_bytes()
        except FileNotFoundError:
            raise MissingBlobError(digest) from None

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        path = self.path(digest)
        if not self.missing([digest]):
            return digest
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
        return digest

    def missing(self, digests: Iterable[str]) -> list[str]:
        """Those that are not here. The others get a fresh time, which keeps `sweep` off them."""
        absent = []
        for digest in digests:
            try:
                os.utime(self.path(digest))
            except FileNotFoundError:
                absent.append(digest)
        return absent

    def sweep(self, keep: Container[str], before: float) -> int:
        """Remove what is not to be kept and was last put before then. Returns the bytes freed."""
        freed = 0
        for path in self.root.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.name not in keep and (status := path.stat()).st_mtime < before:
                    path.unlink()
                    freed += status.st_size
        return freed


class MemoryBlobs:
    """For commands that read suites and versions but store nothing."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def get(self, digest: str) -> bytes:
        if digest not in self._contents:
            raise MissingBlobError(digest)
        return self._contents[digest]

    def put(self, content: bytes) -> str:
        digest = digest_of(content)
        self._contents[digest] = content
        return digest
