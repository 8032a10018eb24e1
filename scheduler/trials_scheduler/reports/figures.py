"""Numbers as every format writes them."""

import math

from trials_shared.verdict import Measure, Ratio, RunResult, Tally


def tally(count: Tally) -> str:
    return f"{count.passed}/{count.trials}"


def points(drop: float) -> str:
    return str(round(drop * 100)).replace("-", "−")


def bound(drop: float) -> str:
    """In points, rounded up so that it stays a bound."""
    return points(math.ceil(drop * 100 - 1e-4) / 100)


def limits(ratio: Ratio) -> str:
    """To follow the ratio. Nothing where they would only repeat it."""
    ends = [f"{end:.2f}" for end in (ratio.limits.low, ratio.limits.high)] if ratio.limits else []
    return f" ({'–'.join(ends)})" if len(set(ends)) == 2 else ""


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:,.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def money(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def amount(value: float, measure: Measure) -> str:
    match measure:
        case Measure.LATENCY:
            return f"{value:,.0f} s" if value >= 10 else f"{value:.2g} s"
        case Measure.COST:
            return money(value)
        case Measure.CACHE_HIT_RATE:
            return f"{value:.0%}"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def totals(result: RunResult) -> list[str]:
    total = result.totals
    parts = [f"{result.level} level", f"{total.trials:,} trials in {duration(total.seconds)}"]
    if total.cost:
        parts.append(money(total.cost))
    if errors := total.infrastructure_errors:
        parts.append(f"{errors:,} infrastructure error{'s' * (errors != 1)}")
    return parts
