"""A tournament's results as one offline page."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.ticker import MaxNLocator

from uno_env.render import theme
from uno_env.support.files import write_atomically

from ..players.spec import METRICS_FILE
from ..tournament.entrants import Entrant
from ..tournament.plan import TournamentPlan
from ..tournament.results import BETTER, Entry
from . import wording
from .curves import Point, learning_curve, read_metrics

_MOST_CURVE_POINTS = 300
# Rounding outward to whole steps may add one more.
_STEPS = 5
# The colors of a heat map never run over less than this, so that noise stays pale.
_LEAST_HEAT_RANGE = 0.1


class Axis(NamedTuple):
    """A scale from one round number to another."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], least_step: float) -> "Axis":
        steps = [value / least_step for value in values]
        low = math.floor(min(steps))
        locator = MaxNLocator(_STEPS, steps=[1, 2, 5, 10], integer=True)
        ticks = locator.tick_values(low, max(*steps, low + 1))
        return cls([least_step * round(tick) for tick in ticks])

    def at(self, value: float) -> float:
        """The place of `value`, in percent of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def write_report(path: Path, results: Entry, plan: TournamentPlan) -> None:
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
    curves = {each.label: curve for each in plan.entrants if (curve := curve_of(each))}
    curve_ends = [end for curve in curves.values() for p in curve for end in (p.low, p.high)]
    page = templates.get_template("report.html").render(
        results=results,
        words=wording,
        theme=theme,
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


def curve_of(entrant: Entrant) -> list[Point]:
    """Empty if there are no metrics beside the entrant's weights."""
    if entrant.source is None or entrant.is_code:
        return []
    points = learning_curve(read_metrics(entrant.source.with_name(METRICS_FILE)).rows)
    # Thinned from the end, so that the last point stays.
    return points[:: -math.ceil(len(points) / _MOST_CURVE_POINTS) or 1][::-1]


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
