"""The learning curves of a tournament's entrants, alone and pooled by group."""

import math
from collections.abc import Sequence

import numpy as np

from ..run_files import METRICS_FILE
from ..tournament.entrants import Entrant
from ..tournament.plan import TournamentPlan
from ..tournament.statistics import Array, crossed_mean
from .curves import YARDSTICK, YARDSTICKS, Point, learning_curve, read_metrics
from .wording import counted

_MOST_POINTS = 300


def curve_of(entrant: Entrant, against: str = YARDSTICK) -> list[Point]:
    """Empty if there are no metrics beside the entrant's weights."""
    if entrant.source is None or entrant.is_code:
        return []
    points = learning_curve(read_metrics(entrant.source.with_name(METRICS_FILE)).rows, against)
    # Thinned from the end, so that the last point stays.
    return points[:: -math.ceil(len(points) / _MOST_POINTS) or 1][::-1]


def pooled_curve(seeds: Sequence[Sequence[Sequence[Point]]]) -> list[Point]:
    """The runs' mean with Student's interval, over the steps that all of them measured.

    `seeds` has the curves of each training seed, which are averaged first. Runs with a budget of
    steps measure at the same ones. Others are interpolated.
    """
    curves = [curve for runs in seeds for curve in runs]
    if not all(curves):
        return []
    first, last = max(each[0].steps for each in curves), min(each[-1].steps for each in curves)
    grid = sorted({first, last, *(point.steps for point in curves[0])})
    grid = [steps for steps in grid if first <= steps <= last]

    def by_seed(name: str) -> Array:
        """`[steps, seeds]`"""
        return np.transpose([np.mean([_at(grid, c, name) for c in runs], 0) for runs in seeds])

    points, games = [], curves[0][-1].yardstick_games
    columns = map(by_seed, ("seconds", "win_rate", "low", "high"))
    for steps, seconds, rates, lows, highs in zip(grid, *columns, strict=True):
        rate, low, high = crossed_mean(rates).interval
        if len(seeds) == 1:  # which shows no spread
            low, high = 0, 1
        elif low == high:  # seeds that happen to agree are no surer than their measurements
            low, high = lows.mean(), highs.mean()
        points.append(Point(steps, seconds.mean(), games, rate, max(low, 0), min(high, 1)))
    return points


def _at(grid: Sequence[float], curve: Sequence[Point], name: str) -> Array:
    return np.array(np.interp(grid, [p.steps for p in curve], [getattr(p, name) for p in curve]))


def curves_by_yardstick(plan: TournamentPlan) -> dict[str, dict[str, list[Point]]]:
    """Each group's curve or, if there are no groups, each run's. None is empty."""
    found = {}
    for against in reversed(YARDSTICKS):
        own = {each.label: curve_of(each, against) for each in plan.entrants}
        pooled = {}
        for group in plan.groups:
            seeds = [[own[run] for run in runs] for runs in group.by_seed(own)]
            pooled[f"{group.name}, {counted(len(seeds), 'seed')}"] = pooled_curve(seeds)
        found[against] = {label: curve for label, curve in (pooled or own).items() if curve}
    return {against: curves for against, curves in found.items() if curves}
