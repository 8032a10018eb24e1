"""Checks the promises of the gate and of `isolate` by simulation. Exits 1 if a target is missed."""

import argparse
import sys

from benchmarks.calibration.measure import measure
from benchmarks.calibration.mysteries import MYSTERIES, solve
from benchmarks.calibration.rivals import fixed_n_trials, naive_block_rate
from benchmarks.calibration.scenarios import SCENARIOS
from trials_shared.verdict import Verdict

_ROW = "  {:<30}{:>8}{:>8}{:>14}{:>8}{:>8}{:>9}{:>14}"
_ISOLATE_ROW = "{:<40}{:>8}{:>16}{:>6}{:>8}"
_COLUMNS = ("block", "pass", "inconclusive", "trials", "target", "fixed n", "naive blocks")


def calibrate_gate(runs: int) -> list[str]:
    misses = []
    print(_ROW.format("", *_COLUMNS))
    for group, scenarios in SCENARIOS.items():
        print(group)
        for scenario in scenarios:
            measured = measure(scenario, runs)
            shares = map(measured.share, (Verdict.BLOCK, Verdict.PASS, Verdict.INCONCLUSIVE))
            row = _ROW.format(
                scenario.name,
                *(f"{share:.1%}" for share in shares),
                round(measured.mean_trials),
                scenario.target_trials or "",
                fixed_n_trials(scenario, runs) or "over cap",
                f"{naive_block_rate(scenario):.0%}",
            )
            print(row, flush=True)
            misses += [f"{group}, {scenario.name}: {miss}" for miss in measured.misses()]
    return misses


def calibrate_isolate(runs: int) -> list[str]:
    misses = []
    print(
        _ISOLATE_ROW.format("isolate, among 8 changes", "right", "innocent named", "runs", "trials")
    )
    for mystery in MYSTERIES:
        solved = solve(mystery, runs)
        row = _ISOLATE_ROW.format(
            f"  {mystery.name}",
            f"{solved.right:.1%}",
            f"{solved.innocent_named:.1%}",
            f"{solved.mean_probes:.1f}",
            round(solved.mean_trials),
        )
        print(row, flush=True)
        misses += [f"isolate, {mystery.name}: {miss}" for miss in solved.misses()]
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibrate", description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=2000, help="for each row; isolate gets a quarter"
    )
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    misses = calibrate_gate(runs) + calibrate_isolate(max(1, runs // 4))
    print("\n".join(f"MISSED {miss}" for miss in misses) or "Every target is met.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
