import math
import subprocess
import sys
from random import Random

import pytest

from tests.support.gates import (
    BASELINE,
    CANDIDATE,
    FAIL,
    PASS,
    breaks,
    case,
    finish,
    gate_of,
    outcome,
    rules_of,
)
from trials_scheduler.gate.ratios import ratio_of_means
from trials_shared.outcome import Signals
from trials_shared.providers import Usage


def using(before, after):
    def behave(slot):
        tokens = (before if slot.arm is BASELINE else after)[slot.number]
        return outcome("held", usage=Usage(input_tokens=tokens), seconds=1)

    return behave


def test_a_pass_says_what_it_did_and_did_not_rule_out():
    assessment = finish(gate_of("a", "b", case("c", "critical")))
    assert assessment.ruled_out == [
        "A drop in pass rate of 50 points or more in any of the 3 cases.",
        "A drop of 29 points or more in the suite's average pass rate.",
    ]
    assert assessment.not_ruled_out == [
        "A drop of less than 50 points in a single case.",
        "A drop of less than 29 points in that average.",
        "A rare violation of a critical check: it held, but in only 5 trials.",
    ]
    assert assessment.next_step.startswith("Roll out gradually")


def test_a_block_names_the_case_and_what_it_left_open():
    assessment = finish(gate_of("a", "b"), breaks("a"))
    assert assessment.summary == "The candidate regressed on a."
    assert assessment.findings[0].message == (
        "The candidate passed 0 of 8 trials; the baseline passed 8 of 8."
    )
    assert assessment.ruled_out == []
    assert assessment.not_ruled_out == ["A drop in pass rate of 50 points or more in b."]


def test_a_run_with_no_trials_can_be_assessed():
    assessment = gate_of("a", case("b", "critical", tags=["x"])).assess()
    assert (assessment.verdict, assessment.complete) == ("inconclusive", False)
    assert assessment.ruled_out == []


def test_failures_are_grouped_with_an_example_and_the_tool_error():
    refused = outcome("held", "violated", first_tool_error="refused to write")
    late = outcome("unreached", "violated", ending="timeout", ending_reason="no answer in 30 s")

    def behave(slot):
        if slot.arm is BASELINE:
            return FAIL if slot.number == 7 else PASS
        return late if slot.number == 0 else refused

    failures = finish(gate_of("a", trials=20), behave).cases[0].failures
    assert [(f.arm, f.count, f.check, f.reason, f.tool_error, f.example) for f in failures] == [
        (CANDIDATE, 19, "check 1", "was violated", "refused to write", 1),
        (CANDIDATE, 1, None, "no answer in 30 s", None, 0),
        (BASELINE, 1, "check 0", "was violated", None, 7),
    ]


def test_each_arm_has_its_figures():
    def behave(slot):
        return outcome(
            "violated" if slot.number >= 7 else "held",
            seconds=slot.number,
            usage=Usage(input_tokens=100, output_tokens=20, cache_read_tokens=25),
            signals=Signals(tool_errors=slot.arm is CANDIDATE, model_retries=2),
        )

    assessment = finish(gate_of("a", trials=10), behave)
    arm = assessment.arms[CANDIDATE]
    assert {measure: figures.mean for measure, figures in arm.distributions.items()} == {
        "latency": 4.5,
        "tokens": 120,
        "cache_hit_rate": 0.25,
        "retries": 2,
        "tool_errors": 1,
    }
    assert arm.pass_k[3] == pytest.approx(0.291667, abs=1e-6)
    assert (arm.signals.model_retries, arm.passed_with_tool_errors) == (20, 7)
    assert assessment.warnings == [
        "The candidate hit tool errors on the way to passing 7 trials of a; "
        "the baseline did in none."
    ]


@pytest.mark.parametrize(
    ("after", "verdict", "warnings"),
    [
        ([200] * 5, "hold", 0),
        ([125] * 5, "pass", 0),
        ([190, 210, 200, 195, 205], "hold", 0),
        ([50, 400, 60, 70, 120], "pass", 1),
    ],
)
def test_a_budget_holds_only_when_the_lower_limit_exceeds_it(after, verdict, warnings):
    gate = gate_of("a", gate={"budgets": {"tokens": 1.25}})
    assessment = finish(gate, using([100] * 5, after))
    assert (assessment.verdict, len(assessment.warnings)) == (verdict, warnings)
    assert rules_of(assessment) == [("budget", None)] * (verdict == "hold")


def test_a_ratio_that_equals_its_budget_is_within_it():
    for tokens in range(10, 400, 10):
        cases = [[(tokens / 1e6, tokens * 1.1 / 1e6)] * 5] * 3
        assert not ratio_of_means("cost", cases, 1.1).over_budget


def test_a_budget_that_cannot_be_checked_says_so():
    gate = gate_of("a", gate={"budgets": {"cost": 1.1}})
    assessment = finish(gate, using([100] * 5, [900] * 5))
    assert assessment.verdict == "pass"
    assert "cost budget was not checked" in assessment.warnings[0]


def test_ratio_limits_by_hand():
    ratio = ratio_of_means("tokens", [[(10, 10), (10, 20), (10, 30)]])
    half_width = 4.302653 * math.sqrt(0.25 / 3)
    assert ratio.value == 2
    assert ratio.limits.low == pytest.approx(2 / math.exp(half_width))
    assert ratio.limits.high == pytest.approx(2 * math.exp(half_width))


def test_ratio_limits_cover_the_truth_on_lognormal_data():
    random = Random(0)

    def covers():
        cases = [
            [
                (size * random.lognormvariate(0, 0.5), 1.3 * size * random.lognormvariate(0, 0.5))
                for _ in range(5)
            ]
            for size in range(1, 9)
        ]
        limits = ratio_of_means("tokens", cases).limits
        return limits.low <= 1.3 <= limits.high

    assert 0.93 <= sum(covers() for _ in range(1000)) / 1000 <= 0.98


def test_running_a_gate_does_not_import_scipy():
    program = (
        "import sys; from tests.support.gates import *; finish(gate_of('a'));"
        "print('scipy' in sys.modules)"
    )
    root = __file__.partition("tests/unit")[0]
    shown = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True)
    assert shown.stdout == b"False\n"
