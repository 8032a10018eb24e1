"""The server's blobs, with a cache on this host of those that are read."""

from pathlib import Path

from trials_shared.blobs import BlobFolder
from trials_shared.client import Client


def blob_cache(cache: Path) -> BlobFolder:
    return BlobFolder(cache / "blobs")


class ServerBlobs:
    def __init__(self, client: Client, cache: Path) -> None:
        self._client = client
        self._cache = blob_cache(cache)

    def get(self, digest: str) -> bytes:
        if not self._cache.missing([digest]):
            return self._cache.get(digest)
        content = self._client.get_blob(digest)
        self._cache.put(content)
        return content

    def put(self, content: bytes) -> str:
        return self._client.put_blob(content)
