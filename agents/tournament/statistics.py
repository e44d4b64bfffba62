"""Intervals, ratings and tests for contests played in groups. Nothing here knows the game.

The games of one group may depend on each other in any way; the groups are independent.
"""

import itertools
import math
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Array: TypeAlias = NDArray[Any]

BETTER, NOT_DISTINGUISHABLE = "better", "not distinguishable"
ERROR_RATE = 0.05
Z = NormalDist().inv_cdf(1 - ERROR_RATE / 2)
SEQUENTIAL_BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
# With few groups, or few wins, this much variance pulls the design effect towards 1.
_PRIOR_VARIANCE = 2.0
# Bessel's correction and Student's, which both widen a variance by so much over the groups.
_SMALL_SAMPLE = 1 + (Z**2 + 1) / 2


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
    observed *= 1 + _SMALL_SAMPLE / float(times[played > 0].sum())
    design_effect = (observed + _PRIOR_VARIANCE) / (total * rate * (1 - rate) + _PRIOR_VARIANCE)
    pull = Z**2 * design_effect / total
    center = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Interval(rate, max(0.0, min(rate, center - reach)), min(1.0, max(rate, center + reach)))


class Mean(NamedTuple):
    interval: Interval
    p_value: float  # two-sided, for a mean of zero


def crossed_mean(values: Array) -> Mean:
    """Student's interval for a mean over `[seeds, seeds, deals]`, or the first of those axes.

    The variance is that of a crossed random-effects analysis: the axes' mean squares less their
    interactions', and never below the largest axis's. The degrees of freedom are Welch's, for the
    seeds alone: counting the deals too covers only 92% with three seeds.
    """
    axes, mean = [axis for axis in range(values.ndim) if values.shape[axis] > 1], values.mean()
    squares = {}
    for kept in itertools.chain(*(itertools.combinations(axes, n + 1) for n in range(len(axes)))):
        effect = values.mean(tuple(set(axes) - set(kept)), keepdims=True)
        for axis in kept:
            effect = effect - effect.mean(axis, keepdims=True)
        squares[kept] = (effect**2).mean() / math.prod(values.shape[axis] - 1 for axis in kept)
    main = np.array([squares[axis,] for axis in axes])
    if not main.any():
        return Mean(Interval(*[float(mean)] * 3), float(mean == 0))
    error = math.sqrt(max(sum(-((-1) ** len(k)) * each for k, each in squares.items()), *main))
    seeds = {axis: squares[axis,] + 1e-30 for axis in axes if axis < 2}
    freedom = sum(seeds.values()) ** 2 / sum(v**2 / (values.shape[k] - 1) for k, v in seeds.items())
    reach = special.stdtrit(freedom, 1 - ERROR_RATE / 2) * error
    p_value = 2 * special.stdtr(freedom, -abs(mean) / error)
    return Mean(Interval(float(mean), float(mean - reach), float(mean + reach)), float(p_value))


def games_for_precision(half_width: float) -> int:
    """The independent games after which an interval reaches at most so far to either side."""
    return math.ceil((Z / half_width) ** 2 / 4)


def lead_p_value(leads: ArrayLike) -> float:
    """The two-sided p-value for a mean of zero, from each group's lead in whole games.

    If neither side is better, each lead was as likely to have had the other sign. This is the
    normal approximation to that sign-flip test, with a continuity correction.
    """
    whole = np.asarray(leads, np.int64)
    if not whole.any():
        return 1.0
    excess = max(0, abs(int(whole.sum())) - int(np.gcd.reduce(whole)))
    return math.erfc(excess / math.sqrt(2 * np.square(whole, dtype=np.float64).sum()))


def holm(p_values: ArrayLike) -> Array:
    """P-values adjusted so that the chance of any false finding among them is the error rate."""
    raw = np.asarray(p_values, np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return adjusted


class SequentialTest(NamedTuple):
    """Wald's two-sided test of "even" against "one side's share is `margin` above a half"."""

    log_likelihood_ratio: float
    lead: float  # the first side's share, less a half

    @classmethod
    def of(cls, groups_by_lead: ArrayLike, margin: float) -> "SequentialTest":
        """From the number of groups at each lead, from losing all games up to winning all."""
        counts = np.asarray(groups_by_lead, np.float64)
        leads, groups = np.linspace(-0.5, 0.5, len(counts)), counts.sum()
        lead = float(counts @ leads / groups)
        # Imagined sweeps for both sides keep a first run of equal results from ending the test.
        variance = (counts @ (leads - lead) ** 2 + _PRIOR_VARIANCE / 4) / groups
        ahead, behind = (groups * margin * (each - margin / 2) / variance for each in (lead, -lead))
        return cls(float(np.logaddexp(ahead, behind)) - math.log(2), lead)

    @property
    def decided(self) -> bool:
        return abs(self.log_likelihood_ratio) >= SEQUENTIAL_BOUND

    @property
    def found_difference(self) -> bool:
        return self.log_likelihood_ratio >= SEQUENTIAL_BOUND
