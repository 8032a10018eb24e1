"""Fixes what a branch or an image's tag means, so that it cannot move during a run."""

from contextlib import closing

from trials_shared.errors import InfrastructureError, InputError
from trials_shared.faults import FaultError
from trials_shared.version import GitSource, ImageSource, Version
from trials_worker.hermes.checkout import resolve


def pin(version: Version) -> Version:
    hermes = version.hermes
    if isinstance(hermes, GitSource) and hermes.commit is None:
        try:
            hermes = hermes.model_copy(update={"commit": resolve(hermes)})
        except FaultError as error:
            raise InputError(f"{version.name}: {error}") from error
    if isinstance(hermes, ImageSource):
        hermes = ImageSource(image=_with_digest(hermes.image))
    image = version.image and _with_digest(version.image)
    return version.model_copy(update={"hermes": hermes, "image": image})


def _with_digest(image: str) -> str:
    """An image that no registry has, or that we cannot ask about from here, keeps its name.

    Fingerprints then see to it that an arm never mixes two images.
    """
    from docker.errors import ImageNotFound
    from docker.utils import parse_repository_tag

    from trials_worker.sandboxes.engine import ENGINE_ERRORS, connect

    if "@" in image:
        return image
    repository, _ = parse_repository_tag(image)
    try:
        with closing(connect()) as client:
            try:
                digests = client.images.get(image).attrs.get("RepoDigests") or []
            except ImageNotFound:
                digests = [f"{repository}@{client.images.get_registry_data(image).id}"]
    except (InfrastructureError, *ENGINE_ERRORS):
        return image
    own = [
        name.partition("@")[2] for name in digests if repository.endswith(name.partition("@")[0])
    ]
    return f"{image}@{own[0]}" if own else image
