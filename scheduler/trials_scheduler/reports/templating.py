"""The Jinja environment that every template starts from."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from trials_scheduler.gate.words import phrases
from trials_scheduler.reports import figures


def environment(*, autoescape: bool) -> Environment:
    templates = Environment(
        loader=PackageLoader("trials_scheduler.reports"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "amount": figures.amount,
        "bound": figures.bound,
        "counted": phrases.counted,
        "limits": figures.limits,
        "listed": phrases.listed,
        "money": figures.money,
        "percent": "{:.0%}".format,
        "points": figures.points,
        "tally": figures.tally,
        "totals": figures.totals,
        "words": lambda name: name.replace("_", " "),
    }
    return templates
