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
# Games that stop on their own result need this nominal error rate to keep the real one.
_SEQUENTIAL_ERROR_RATE = 0.01
_CLEAR = 1e-5  # of a half, for an interval's end when the test has ruled a half out
# Imagined sweeps for both sides keep a first run of equal results from ending a sequential test.
_PRIOR_VARIANCE = 0.5
# Bessel's correction and Student's, which both widen a variance by so much over its observations.
_SMALL_SAMPLE = 1 + (Z**2 + 1) / 2


class Interval(NamedTuple):
    """An estimate and the ends of its 95% interval."""

    value: float
    low: float
    high: float


class Share(NamedTuple):
    """A win rate, as the mean of independent groups that each score from 0 to 1.

    Its interval is Gaffke's: each end is a quantile of the Bayesian bootstrap with one more group,
    which is all lost for the lower end and all won for the upper. So it holds even when the groups
    show no variance. The bootstrap is replaced by the beta distribution with its range, mean and
    variance, which gives Clopper and Pearson's interval for groups of one game.
    """

    rate: float
    groups: float
    squares: float  # the sum of the groups' squared distances from the rate
    worst: float = 0.0  # no group scored less
    best: float = 1.0  # no group scored more

    @classmethod
    def of_groups(cls, counts: ArrayLike) -> "Share":
        """The share from the number of groups at each score, in even steps from 0 to 1."""
        times = np.asarray(counts, np.float64)
        steps, groups = np.arange(len(times)), float(times.sum())
        rate = float(times @ steps) / (groups * (len(times) - 1))
        scores = steps / steps[-1]
        seen = scores[times > 0].tolist()
        return cls(rate, groups, float(times @ (scores - rate) ** 2), seen[0], seen[-1])

    @classmethod
    def of_blocks(cls, wins: Array, games: Array, groups: int) -> "Share":
        """The share from totals by block, when the blocks hold `groups` groups of equal size."""
        total, blocks = float(games.sum()), np.count_nonzero(games)
        rate = float(wins.sum()) / total
        squares = float((((wins - rate * games) * (groups / total)) ** 2).sum())
        if blocks < groups:
            squares *= 1 + _SMALL_SAMPLE / blocks
            return cls(rate, groups, min(squares, groups * rate * (1 - rate)))
        scores = wins[games > 0] / games[games > 0]
        return cls(rate, groups, squares, float(scores.min()), float(scores.max()))

    def interval(self, error_rate: float = ERROR_RATE) -> Interval:
        low, high = (each.lower_end(error_rate / 2) for each in (self, self._losses))
        return Interval(self.rate, low, 1 - high)

    def p_value(self, rate: float) -> float:
        """The two-sided p-value for a true rate: the least error rate that leaves it outside."""
        return min(1.0, 2 * self.lower_tail(rate), 2 * self._losses.lower_tail(1 - rate))

    @property
    def _losses(self) -> "Share":
        return self._replace(rate=1 - self.rate, worst=1 - self.best, best=1 - self.worst)

    def lower_end(self, tail: float) -> float:
        """The rate that the true one is below with only this chance."""
        return self.best * float(special.betaincinv(*self._beta(), tail)) if self.rate else 0.0

    def lower_tail(self, rate: float) -> float:
        """The one-sided p-value for a true rate that is this low."""
        return float(special.betainc(*self._beta(), rate / self.best)) if rate < self.rate else 1.0

    def _beta(self) -> tuple[float, float]:
        """The bootstrap's distribution with one more group, all lost, in units of `best`."""
        mean = self.rate * self.groups / (self.groups + 1)
        variance = (self.squares + mean * self.rate) / ((self.groups + 1) * (self.groups + 2))
        size = mean * (self.best - mean) / variance - 1
        return size * mean / self.best, size * (1 - mean / self.best)


def share(wins: ArrayLike, games: ArrayLike) -> Interval:
    """The share of the games that were won, with its interval. Each entry is one group."""
    won, played = np.broadcast_arrays(wins, games)
    return Share.of_blocks(won, played, int(np.count_nonzero(played))).interval()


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
        variance = (counts @ (leads - lead) ** 2 + _PRIOR_VARIANCE) / groups
        ahead, behind = (groups * margin * (each - margin / 2) / variance for each in (lead, -lead))
        return cls(float(np.logaddexp(ahead, behind)) - math.log(2), lead)

    @property
    def decided(self) -> bool:
        return abs(self.log_likelihood_ratio) >= SEQUENTIAL_BOUND

    @property
    def found_difference(self) -> bool:
        return self.log_likelihood_ratio >= SEQUENTIAL_BOUND

    def interval(self, share: Share, is_tested: bool = True) -> Interval:
        """A share's interval after this test. That of the tested share agrees with the verdict."""
        rate, low, high = share.interval(_SEQUENTIAL_ERROR_RATE)
        if not is_tested:
            return Interval(rate, low, high)
        if not self.found_difference:
            return Interval(rate, min(low, 0.5), max(high, 0.5))
        if rate > 0.5:
            return Interval(rate, max(low, 0.5 + _CLEAR), high)
        return Interval(rate, low, min(high, 0.5 - _CLEAR))
