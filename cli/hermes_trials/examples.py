"""The examples that ship with the program."""

from pathlib import Path


def example(name: str) -> Path:
    package = Path(__file__).parent
    in_wheel, in_checkout = package / "shipped" / name, package.parents[1] / "examples" / name
    return in_wheel if in_wheel.is_dir() else in_checkout
