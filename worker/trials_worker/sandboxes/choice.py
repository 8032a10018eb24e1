from contextlib import AbstractContextManager, closing

from trials_shared.settings import Settings
from trials_worker.sandboxes.sandbox import Sandboxes


def open_sandboxes(
    kind: str, settings: Settings, *, deployment: str, owner: str
) -> AbstractContextManager[Sandboxes]:
    if kind == "process":
        from trials_worker.sandboxes.processes import ProcessSandboxes

        return closing(ProcessSandboxes(settings))
    from trials_worker.sandboxes.containers import DockerSandboxes

    return closing(DockerSandboxes(settings, deployment, owner))
