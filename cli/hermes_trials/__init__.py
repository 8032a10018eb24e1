"""A regression gate for Hermes Agent. These names are the Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hermes_trials.api import InfrastructureError, InputError, RunResult, Verdict, run

__all__ = ["InfrastructureError", "InputError", "RunResult", "Verdict", "run"]


def __getattr__(name: str) -> Any:
    # The command line lives in this package too, and `--help` should not wait for the models.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("hermes_trials.api"), name)
