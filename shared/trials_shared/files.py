"""Folders as values: a tree maps paths to the digests of their contents."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from trials_shared.model import Record


def _stay_inside(path: str) -> str:
    path = path.removeprefix("./")
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise ValueError(f"{path!r} must be a relative path that stays inside its folder")
    return path


def _without_final_slash(path: object) -> object:
    return path.removesuffix("/") if isinstance(path, str) else path


Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
RelativePath = Annotated[str, AfterValidator(_stay_inside)]
FileOrFolder = Annotated[RelativePath, BeforeValidator(_without_final_slash)]


class File(Record):
    digest: Digest
    size: int
    executable: bool = False


Tree = dict[RelativePath, File]
