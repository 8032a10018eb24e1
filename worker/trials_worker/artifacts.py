"""An attempt's evidence, stored without secrets."""

from trials_shared.blobs import MAX_BLOB_BYTES, Blobs, store_file
from trials_shared.files import Tree
from trials_shared.jobs import TRAJECTORY_ARTIFACT
from trials_shared.trajectory import Trajectory
from trials_worker.scrubbing import Scrubber


class Artifacts:
    def __init__(self, blobs: Blobs, scrubber: Scrubber) -> None:
        self._blobs, self._scrubber = blobs, scrubber
        self.tree: Tree = {}

    def keep_trajectory(self, trajectory: Trajectory) -> None:
        """Masked value by value, since a secret could also match one of its keys."""
        content = _serialise(self._scrubber.model(trajectory))
        self.tree[TRAJECTORY_ARTIFACT] = store_file(self._blobs, content)

    def keep(self, name: str, content: bytes) -> None:
        if content:
            scrubbed = self._scrubber.content(content)[:MAX_BLOB_BYTES]
            self.tree[self._scrubber.text(name)] = store_file(self._blobs, scrubbed)


def _serialise(trajectory: Trajectory) -> bytes:
    """As JSON that fits a blob. Checks saw all of it, and the wire still has all of it."""
    content = trajectory.model_dump_json().encode()
    while len(content) > MAX_BLOB_BYTES:
        messages = trajectory.messages
        middle = slice(len(messages) // 4, len(messages) - len(messages) // 4)
        kept = messages[: middle.start] + messages[middle.stop :]
        trajectory = trajectory.model_copy(
            update={"messages": kept} if messages else {"prompt": None}
        )
        content = trajectory.model_dump_json().encode()
    return content
