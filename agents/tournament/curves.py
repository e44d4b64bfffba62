"""The learning curves of the training runs that were entered."""

import csv
import math
from typing import NamedTuple

from ..players.loader import METRICS_FILE
from .entrants import Entrant

_MOST_POINTS = 300


class Point(NamedTuple):
    """The columns of a run's metrics that a curve needs. The win rate is against `greedy`."""

    steps: float
    seconds: float
    yardstick_games: float  # behind the win rate; 0 if the file does not say
    win_rate: float
    low: float
    high: float


def learning_curve(entrant: Entrant) -> list[Point]:
    """Empty if there are no metrics beside the entrant's weights."""
    if entrant.source is None or entrant.is_code:
        return []
    try:
        text = entrant.source.with_name(METRICS_FILE).read_text("utf-8-sig", errors="replace")
        rows = list(csv.DictReader(text.lower().splitlines()))
    except (OSError, csv.Error):
        return []
    points = sorted(filter(None, map(_point, rows)))
    # Thinned from the end, so that the last point stays.
    return points[:: -math.ceil(len(points) / _MOST_POINTS) or 1][::-1]


def _point(row: dict[str, str]) -> Point | None:
    """None for a row without a measurement, or one that was cut off."""
    try:
        row = {"yardstick_games": "0"} | row
        point = Point(*(float(row[name]) for name in Point._fields))
    except (KeyError, TypeError, ValueError):
        return None
    is_sound = all(0 <= value < math.inf for value in point)
    return point if is_sound and point.low <= point.win_rate <= point.high <= 1 else None
