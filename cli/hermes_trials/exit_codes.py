from enum import IntEnum


class ExitCode(IntEnum):
    """A verdict's code has the verdict's name."""

    PASS = 0
    BLOCK = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    ERROR = 4
    HOLD = 5
    INTERRUPTED = 130
