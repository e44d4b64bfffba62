"""Confidence intervals and tests for games played in groups. Nothing here knows UNO.

The games of one group (in a tournament, one deal) may depend on each other in any way; the groups
are independent. A block is several groups of which only the totals are kept.
"""

import itertools
import math
from collections.abc import Sequence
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
# After a sequential stop, intervals are taken at this error rate so that they still cover 95%.
_SEQUENTIAL_ERROR_RATE = 0.01
_LEAST_GAP = 1e-5  # the least gap between 0.5 and an interval, if the test ruled 0.5 out
# A prior of one group all won and one all lost, as a sum of squares. Without it, a few equal
# results at the start would show no variance, and end a sequential test.
_PRIOR_VARIANCE = 0.5
# A variance from n blocks is multiplied by 1 + this / n: Bessel's correction, and Student's t in
# place of the normal, both to first order.
_SMALL_SAMPLE = 1 + (Z**2 + 1) / 2


class Interval(NamedTuple):
    """An estimate and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, Any]:
        """Return the estimate under the key `name`, and the ends under "low" and "high"."""
        return {name: self.value, "low": self.low, "high": self.high}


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
        """Build a share from a histogram of the groups' scores, in even steps from 0 to 1.

        For example, `[1, 2, 5]` is one group that scored 0, two that scored 0.5 and five with 1.
        """
        times = np.asarray(counts, np.float64)
        steps, groups = np.arange(len(times)), float(times.sum())
        rate = float(times @ steps) / (groups * (len(times) - 1))
        scores = steps / steps[-1]
        seen = scores[times > 0].tolist()
        return cls(rate, groups, float(times @ (scores - rate) ** 2), seen[0], seen[-1])

    @classmethod
    def of_blocks(cls, wins: Array, games: Array, groups: int) -> "Share":
        """Build a share from `wins` and `games`, both `[blocks]`, over `groups` equal groups."""
        total, blocks = float(games.sum()), np.count_nonzero(games)
        rate = float(wins.sum()) / total
        squares = float((((wins - rate * games) * (groups / total)) ** 2).sum())
        if blocks < groups:
            squares *= 1 + _SMALL_SAMPLE / blocks
            return cls(rate, groups, min(squares, groups * rate * (1 - rate)))
        scores = wins[games > 0] / games[games > 0]
        return cls(rate, groups, squares, float(scores.min()), float(scores.max()))

    def interval(self, error_rate: float = ERROR_RATE) -> Interval:
        """Return the rate with its two-sided interval, at confidence `1 - error_rate`."""
        low, high = (each.lower_end(error_rate / 2) for each in (self, self._losses))
        return Interval(self.rate, low, 1 - high)

    def p_value(self, rate: float) -> float:
        """Return the two-sided p-value for the hypothesis that the true rate is `rate`.

        This is the least `error_rate` at which `interval` leaves `rate` out.
        """
        return min(1.0, 2 * self.lower_tail(rate), 2 * self._losses.lower_tail(1 - rate))

    @property
    def _losses(self) -> "Share":
        return self._replace(rate=1 - self.rate, worst=1 - self.best, best=1 - self.worst)

    def lower_end(self, tail: float) -> float:
        """Return the one-sided lower confidence bound, at confidence `1 - tail`."""
        return self.best * float(special.betaincinv(*self._beta(), tail)) if self.rate else 0.0

    def lower_tail(self, rate: float) -> float:
        """Return the one-sided p-value for the hypothesis that the true rate is at most `rate`."""
        return float(special.betainc(*self._beta(), rate / self.best)) if rate < self.rate else 1.0

    def _beta(self) -> tuple[float, float]:
        """Return the beta distribution's (a, b) for the lower bound, on a scale of 0 to `best`."""
        mean = self.rate * self.groups / (self.groups + 1)
        variance = (self.squares + mean * self.rate) / ((self.groups + 1) * (self.groups + 2))
        size = mean * (self.best - mean) / variance - 1
        return size * mean / self.best, size * (1 - mean / self.best)


def share(wins: ArrayLike, games: ArrayLike) -> Interval:
    """Return the win rate with its 95% interval, from the `wins` and `games` of each group."""
    won, played = np.broadcast_arrays(wins, games)
    return Share.of_blocks(won, played, int(np.count_nonzero(played))).interval()


class Mean(NamedTuple):
    """A mean with its 95% interval and its p-value."""

    interval: Interval
    p_value: float  # two-sided, for a mean of zero


def crossed_mean(values: Array) -> Mean:
    """Return the mean of `values`, with Student's 95% interval and the p-value for a mean of 0.

    `values` is `[a method's seeds, the other's seeds, blocks]`; later axes may be left out. The
    variance is that of a crossed random-effects analysis: the axes' mean squares less their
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
    """Return how many independent games give a 95% interval of at most +/- `half_width`."""
    return math.ceil((Z / half_width) ** 2 / 4)


def holm(p_values: ArrayLike) -> Array:
    """Return the p-values with Holm's correction, which bounds the family-wise error rate."""
    raw = np.asarray(p_values, np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return adjusted


def judge(entries: Sequence[dict[str, Any]]) -> None:
    """Add `p_holm` (the Holm-adjusted `p_value`) and `verdict` to each entry, in place."""
    for entry, adjusted in zip(entries, holm([each["p_value"] for each in entries]), strict=True):
        verdict = BETTER if adjusted < ERROR_RATE else NOT_DISTINGUISHABLE
        entry |= {"p_holm": float(adjusted), "verdict": verdict}


class SequentialTest(NamedTuple):
    """Wald's sequential probability ratio test (SPRT) of a rate of 0.5 against 0.5 +/- margin."""

    log_likelihood_ratio: float
    lead: float  # the first side's share, less a half

    @classmethod
    def of(cls, groups_by_lead: ArrayLike, margin: float) -> "SequentialTest":
        """Compute the test from a histogram of the groups' scores, from all lost up to all won."""
        counts = np.asarray(groups_by_lead, np.float64)
        leads, groups = np.linspace(-0.5, 0.5, len(counts)), counts.sum()
        lead = float(counts @ leads / groups)
        variance = (counts @ (leads - lead) ** 2 + _PRIOR_VARIANCE) / groups
        ahead, behind = (groups * margin * (each - margin / 2) / variance for each in (lead, -lead))
        return cls(float(np.logaddexp(ahead, behind)) - math.log(2), lead)

    @property
    def decided(self) -> bool:
        """Whether the ratio has crossed either bound, so that play can stop."""
        return abs(self.log_likelihood_ratio) >= SEQUENTIAL_BOUND

    @property
    def found_difference(self) -> bool:
        return self.log_likelihood_ratio >= SEQUENTIAL_BOUND

    def interval(self, share: Share, is_tested: bool = True) -> Interval:
        """Return a share's interval, widened because this test chose when to stop.

        If the share is the one that was tested (`is_tested`), the ends are also moved so that the
        interval contains 0.5 exactly when the test found no difference.
        """
        rate, low, high = share.interval(_SEQUENTIAL_ERROR_RATE)
        if not is_tested:
            return Interval(rate, low, high)
        if not self.found_difference:
            return Interval(rate, min(low, 0.5), max(high, 0.5))
        if rate > 0.5:
            return Interval(rate, max(low, 0.5 + _LEAST_GAP), high)
        return Interval(rate, low, min(high, 0.5 - _LEAST_GAP))
