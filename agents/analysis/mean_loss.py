"""A player's mean loss a decision, with an interval that holds for a few games.

Decisions come in *units*, such as deals. Those of one unit may depend on each other in any way, and
the units are independent. Most losses are small and a few are large, so a few units often agree by
chance. An interval is therefore the wider of two: the jackknife's over the units, and the one that
independent decisions would have.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from uno_env.support.arrays import Array

# The variance counts one more loss of this size, since a few games may hold no blunder at all.
_UNSEEN_BLUNDER = 0.15


class Estimate(NamedTuple):
    """A mean, with Student's 95% interval. One unit shows no spread, so it gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None
    p_value: float = 1.0  # two-sided, for a mean of zero


class Losses(NamedTuple):
    """One player's graded decisions. Each array is `[decisions]`, and none is empty."""

    units: Array  # a number for each decision's unit
    values: Array  # what it lost of the chance of winning
    weights: Array  # how many decisions it stands for: 1, unless only a sample was graded

    def mean(self) -> Estimate:
        """Return the mean loss a decision.

        A sample that is short of blunders also shows too little spread, so the upper end counts the
        largest loss once more, as Fay and Feuer's interval for rare events does.
        """
        mean = _signed_sum((1, self))
        largest = float((self.values * self.weights).max(initial=0) / self.weights.sum())
        return mean if mean.high is None else mean._replace(high=mean.high + largest)

    def minus(self, other: "Losses") -> Estimate:
        """Return this mean loss less the other's. Units with the same number are paired."""
        return _signed_sum((1, self), (-1, other))


def _signed_sum(*terms: tuple[int, Losses]) -> Estimate:
    """Estimate the sum of `sign * mean loss` over the `(sign, losses)` in `terms`."""
    units = np.unique(np.concatenate([losses.units for _, losses in terms]))
    freedom = min(len(np.unique(losses.units)) for _, losses in terms) - 1
    value = sum(sign * float(np.average(e.values, weights=e.weights)) for sign, e in terms)
    if not freedom:
        return Estimate(value)
    left_out = np.sum([sign * _means_without(losses, units) for sign, losses in terms], axis=0)
    if_independent = sum(_variance_if_independent(losses) for _, losses in terms)
    errors = np.sqrt([(len(units) - 1) * left_out.var(), if_independent]).clip(1e-12)
    freedoms = [freedom, sum(len(losses.values) for _, losses in terms) - 1]
    reach = float(np.max(special.stdtrit(freedoms, 0.975) * errors))
    p_value = 2 * float(np.max(special.stdtr(freedoms, -abs(value) / errors)))
    return Estimate(value, value - reach, value + reach, p_value)


def _means_without(losses: Losses, units: Array) -> Array:
    """Return the mean loss with each of the sorted `units` left out in turn, `[units]`."""
    places = units.searchsorted(losses.units)
    sums = np.bincount(places, losses.weights * losses.values, len(units))
    sizes = np.bincount(places, losses.weights, len(units))
    return np.asarray((sums.sum() - sums) / (sizes.sum() - sizes))


def _variance_if_independent(losses: Losses) -> float:
    shares = losses.weights / losses.weights.sum()
    errors = shares * (losses.values - shares @ losses.values)
    return float(errors @ errors + (_UNSEEN_BLUNDER * (shares @ shares)) ** 2)
