"""A tournament's results as one offline page, and its matchups as CSV."""

import csv
import io
import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..storage import write_atomically
from . import wording
from .curves import learning_curve
from .plan import Plan
from .results import BETTER, Entry

_FORMULA_STARTS = ("=", "+", "-", "@")
_MOST_STEPS = 6
# The colors of a heat map never run over less than this, so that noise stays pale.
_LEAST_HEAT_RANGE = 0.1


class Axis(NamedTuple):
    """A scale from one round number to another."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], least_step: float) -> "Axis":
        low, *_, high = sorted([*values] * 2)
        for power, factor in itertools.product(range(30), (1, 2, 5)):
            step = least_step * factor * 10**power
            first, last = math.floor(low / step), math.ceil(high / step)
            if last - first <= _MOST_STEPS:
                break
        return cls([step * number for number in range(first, max(last, first + 1) + 1)])

    def at(self, value: float) -> float:
        """The place of `value`, in percent of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def write_csv(path: Path, results: Entry) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, results["matchups"][0])
    writer.writeheader()
    for entry in results["matchups"]:
        writer.writerow(entry | {key: _as_text(entry[key]) for key in ("player", "opponent")})
    write_atomically(path, text.getvalue())


def _as_text(label: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = wording.one_line(label)
    return f"'{line}" if line.lstrip().startswith(_FORMULA_STARTS) else line


def write_report(path: Path, results: Entry, plan: Plan) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=lambda value: wording.one_line(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    fair, ratings = 1 / plan.rules.players, results["ratings"]
    rates = [entry["win_rate"] for entry in results["matchups"] if not entry["failed"]]
    curves = {each.label: curve for each in plan.entrants if (curve := learning_curve(each))}
    curve_ends = [end for curve in curves.values() for p in curve for end in (p.low, p.high)]
    page = templates.get_template("report.html").render(
        results=results,
        words=wording,
        rules=str(plan.rules),
        headline=_headline(results),
        fair=fair,
        labels=wording.ranking(results),
        matchups=wording.matchups_by_pair(results),
        clear=[each for each in results["verdicts"] if each["verdict"] == BETTER],
        elo_axis=Axis.over([0, *(each[end] for each in ratings for end in ("low", "high"))], 1),
        heat_range=max([_LEAST_HEAT_RANGE * 2 * fair, *(abs(rate - fair) for rate in rates)]),
        curves=curves,
        curve_axis=Axis.over(curve_ends or [fair], 0.01),
    )
    write_atomically(path, page)


def _headline(results: Entry) -> str:
    """It claims a winner only where the verdicts do."""
    if not results["ratings"]:
        return "No matchup finished"
    best = results["ratings"][0]["player"]
    beaten = [
        entry["opponent"]
        for entry in results["verdicts"]
        if entry["player"] == best and entry["verdict"] == BETTER
    ]
    if len(beaten) < len(results["ratings"]) - 1:
        return "No clear winner"
    return f"{best} beats {beaten[0] if len(beaten) == 1 else f'all {len(beaten)} rivals'}"
