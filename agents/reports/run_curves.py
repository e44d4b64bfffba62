"""The learning curves of a tournament's entrants, alone and pooled by group."""

from collections.abc import Sequence

import numpy as np

from uno_env.text.words import counted

from ..support.run_files import METRICS_FILE, START_FILE
from ..tournament.entrants import Entrant
from ..tournament.plan import TournamentPlan
from ..tournament.statistics import Array, crossed_mean
from .curves import BASELINE, BASELINES, Point, learning_curve, read_metrics

_MOST_POINTS = 300


def curve_of(entrant: Entrant, against: str = BASELINE) -> list[Point]:
    """Return an entrant's learning curve, which is empty if no metrics lie beside its weights."""
    if entrant.weights is None:
        return []
    files = map(entrant.weights.with_name, (START_FILE, METRICS_FILE))
    points = learning_curve([row for file in files for row in read_metrics(file).rows], against)
    kept = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS))  # with both ends
    return [points[round(place)] for place in kept]


def pooled_curve(seeds: Sequence[Sequence[Sequence[Point]]]) -> list[Point]:
    """Return the runs' mean curve with Student's interval, over the steps that all of them cover.

    `seeds` has the curves of each training seed, which are averaged first. Runs with a budget of
    steps measure at the same steps. Other runs are interpolated.
    """
    curves = [curve for runs in seeds for curve in runs]
    if not all(curves):
        return []
    first, last = max(each[0].steps for each in curves), min(each[-1].steps for each in curves)
    grid = sorted({first, last, *(point.steps for point in curves[0])})
    grid = [steps for steps in grid if first <= steps <= last]

    def by_seed(name: str) -> Array:
        """Return one field of the points, averaged over each seed's runs: `[steps, seeds]`."""
        return np.transpose([np.mean([_at(grid, c, name) for c in runs], 0) for runs in seeds])

    points, games = [], curves[0][-1].games
    columns = map(by_seed, ("seconds", "win_rate", "low", "high", "cut_off"))
    for steps, seconds, rates, lows, highs, cut_off in zip(grid, *columns, strict=True):
        rate, low, high = crossed_mean(rates).interval
        if len(seeds) == 1:  # one seed cannot show how seeds differ
            low, high = 0, 1
        elif low == high:  # seeds that happen to agree are no surer than their measurements
            low, high = lows.mean(), highs.mean()
        low, high = max(low, 0), min(high, 1)
        points.append(Point(steps, seconds.mean(), games, rate, low, high, cut_off.max()))
    return points


def _at(grid: Sequence[float], curve: Sequence[Point], name: str) -> Array:
    """Return one field of a curve's points, interpolated at the steps in `grid`."""
    return np.array(np.interp(grid, [p.steps for p in curve], [getattr(p, name) for p in curve]))


def curves_by_baseline(plan: TournamentPlan) -> dict[str, dict[str, list[Point]]]:
    """Return the learning curves by baseline opponent and then by label, without empty ones.

    There is a curve for each group or, if there are no groups, for each run.
    """
    found = {}
    for against in reversed(BASELINES):
        own = {each.label: curve_of(each, against) for each in plan.entrants}
        pooled = {}
        for group in plan.groups:
            seeds = [[own[run] for run in runs] for runs in group.by_seed(own)]
            pooled[f"{group.name}, {counted(len(seeds), 'seed')}"] = pooled_curve(seeds)
        found[against] = {label: curve for label, curve in (pooled or own).items() if curve}
    return {against: curves for against, curves in found.items() if curves}
