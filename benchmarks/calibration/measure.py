"""Runs the product's own gate and allocation on a scenario, many times."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from benchmarks.calibration.scenarios import Scenario
from trials_scheduler.gate.gate import Gate
from trials_scheduler.gate.simulation import simulate
from trials_shared.verdict import Verdict

PROMISED_ERROR = 0.05
TRIALS_ALLOWANCE = 1.10


@dataclass(frozen=True)
class Measured:
    scenario: Scenario
    verdicts: Counter[Verdict]
    mean_trials: float

    def share(self, verdict: Verdict) -> float:
        return self.verdicts[verdict] / self.verdicts.total()

    def misses(self) -> list[str]:
        wrong, target = self.scenario.wrong_verdict, self.scenario.target_trials
        found = []
        if self.share(wrong) > PROMISED_ERROR:
            found.append(f"a false {wrong} in {self.share(wrong):.1%} of runs")
        if target and self.mean_trials > target * TRIALS_ALLOWANCE:
            found.append(f"{self.mean_trials:.0f} trials against a target of {target}")
        return found


def measure(scenario: Scenario, runs: int) -> Measured:
    plan, caps = scenario.plan()
    results = [
        simulate(
            Gate(plan, caps),
            scenario.pass_rate,
            Random(seed),
            workers=scenario.workers,
            failure_slowdown=scenario.failure_slowdown,
        )
        for seed in range(runs)
    ]
    trials = sum(result.trials for result in results)
    return Measured(scenario, Counter(result.verdict for result in results), trials / runs)
