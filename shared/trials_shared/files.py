"""Folders as values: a tree maps paths to the digests of their contents."""

from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from trials_shared.model import Record


def _stay_inside(path: str) -> str:
    path = path.removeprefix("./")
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"{path!r} must be a relative path that stays inside its folder")
    return path


Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
RelativePath = Annotated[str, AfterValidator(_stay_inside)]


class File(Record):
    digest: Digest
    size: int
    executable: bool = False


Tree = dict[RelativePath, File]
