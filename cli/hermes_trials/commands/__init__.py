"""One module for each command, holding a function of the same name and its help `PANEL`.

Commands import what they need when they are called, which keeps `--help` quick.
"""

from enum import StrEnum


class Panel(StrEnum):
    START = "Get started"
    GATE = "Gate a change"
    EVIDENCE = "Read the evidence"
    CAUSE = "Find the cause"
    FLEET = "Operate a fleet"
