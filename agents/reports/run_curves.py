"""The learning curves of a tournament's entrants, alone and pooled by group."""

import math
from collections.abc import Sequence

import numpy as np

from ..run_files import METRICS_FILE
from ..tournament.entrants import Entrant
from ..tournament.plan import TournamentPlan
from ..tournament.statistics import crossed_mean
from .curves import YARDSTICK, YARDSTICKS, Point, learning_curve, read_metrics

_MOST_POINTS = 300


def curve_of(entrant: Entrant, against: str = YARDSTICK) -> list[Point]:
    """Empty if there are no metrics beside the entrant's weights."""
    if entrant.source is None or entrant.is_code:
        return []
    points = learning_curve(read_metrics(entrant.source.with_name(METRICS_FILE)).rows, against)
    # Thinned from the end, so that the last point stays.
    return points[:: -math.ceil(len(points) / _MOST_POINTS) or 1][::-1]


def pooled_curve(curves: Sequence[Sequence[Point]]) -> list[Point]:
    """The runs' mean with Student's interval, over the steps that all of them measured.

    Runs with a budget of steps measure at the same ones. Others are interpolated.
    """
    if not all(curves):
        return []
    first, last = max(each[0].steps for each in curves), min(each[-1].steps for each in curves)
    grid = sorted({first, last, *(point.steps for point in curves[0])})
    grid = [steps for steps in grid if first <= steps <= last]
    rates, seconds = (
        np.array(
            [np.interp(grid, [p.steps for p in c], [getattr(p, n) for p in c]) for c in curves]
        )
        for n in ("win_rate", "seconds")
    )
    games = curves[0][-1].yardstick_games
    return [
        Point(steps, spent.mean(), games, *np.clip(crossed_mean(each).interval, 0, 1).tolist())
        for steps, spent, each in zip(grid, seconds.T, rates.T, strict=True)
    ]


def curves_by_yardstick(plan: TournamentPlan) -> dict[str, dict[str, list[Point]]]:
    """Each group's curve or, if there are no groups, each run's. None is empty."""
    found = {}
    for against in reversed(YARDSTICKS):
        own = {each.label: curve_of(each, against) for each in plan.entrants}
        pooled = {
            f"{group.name}, {len(group.labels)} seeds": pooled_curve(
                [own[run] for run in group.labels]
            )
            for group in plan.groups
        }
        found[against] = {label: curve for label, curve in (pooled or own).items() if curve}
    return {against: curves for against, curves in found.items() if curves}
