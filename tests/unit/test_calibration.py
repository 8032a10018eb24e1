"""A quick form of `make calibrate`."""

from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.calibration.measure import Measured, measure
from benchmarks.calibration.mysteries import MYSTERIES, Solved, solve
from benchmarks.calibration.rivals import fixed_n_trials, naive_block_rate
from benchmarks.calibration.scenarios import SCENARIOS
from trials_shared.verdict import Verdict

TABLE = SCENARIOS["20 cases"]
SLOW_FAILURES = SCENARIOS["20 cases, 32 workers, failures five times slower"]


@pytest.mark.parametrize("scenario", [*TABLE, SLOW_FAILURES[1]], ids=lambda one: one.name)
def test_the_gate_meets_its_targets(scenario):
    assert measure(scenario, runs=100).misses() == []


def test_isolate_meets_its_targets_on_a_flaky_case():
    solved = solve(MYSTERIES[0], runs=40)
    assert solved.misses() == []
    assert solved.mean_probes < 6


def test_a_miss_is_reported():
    assert len(Solved(right=0.89, innocent_named=0.06, mean_probes=5, mean_trials=9).misses()) == 2
    verdicts = Counter({Verdict.BLOCK: 6, Verdict.PASS: 94})
    assert Measured(TABLE[0], verdicts, mean_trials=351).misses() == [
        "a false block in 6.0% of runs",
        "351 trials against a target of 318",
    ]


def test_the_gate_promises_nothing_within_its_margins():
    with pytest.raises(ValueError, match="promises nothing"):
        _ = replace(TABLE[0], rates=((0.9, 0.85),)).wrong_verdict


def test_the_rivals_on_an_unchanged_suite():
    assert naive_block_rate(TABLE[0]) == pytest.approx(0.84, abs=0.01)
    assert fixed_n_trials(TABLE[0], runs=2000) == 560
