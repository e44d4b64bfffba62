"""Intervals, ratings and tests for contests played in groups. Nothing here knows the game.

The games of one group may depend on each other in any way; the groups are independent.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]

ERROR_RATE = 0.05
Z = NormalDist().inv_cdf(1 - ERROR_RATE / 2)
# With few groups, or few wins, this much variance pulls the design effect towards 1.
_PRIOR_VARIANCE = 2.0


class Interval(NamedTuple):
    """An estimate and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def share(wins: ArrayLike, games: ArrayLike, repeats: ArrayLike = 1) -> Interval:
    """Wilson's interval, at the number of independent games that the groups are worth.

    Each entry is a group, or stands for `repeats` groups that came out alike.
    """
    won, played, times = np.broadcast_arrays(wins, games, repeats)
    total = float((played * times).sum())
    rate = float((won * times).sum()) / total
    observed = float((times * (won - rate * played) ** 2).sum())
    design_effect = (observed + _PRIOR_VARIANCE) / (total * rate * (1 - rate) + _PRIOR_VARIANCE)
    pull = Z**2 * design_effect / total
    center = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Interval(rate, max(0.0, min(rate, center - reach)), min(1.0, max(rate, center + reach)))
