"""Statistics of a training method over its seeds, after Agarwal and others (2021).

`scores` is `[seeds, tasks]`, with a row for each independent training seed, and higher is better.
Nothing here knows UNO.

The estimates are those of "Deep Reinforcement Learning at the Edge of the Statistical Precipice",
but not the intervals. Its bootstrap resamples each task's runs apart, and here one run plays every
task, so a seed's whole row is the unit. `benchmarks/method_coverage.py` compares the two.
"""

from collections.abc import Iterable

import numpy as np

from uno_env import UnoError

from ..statistics import Array, Interval, Share, crossed_mean, share


def mean_score(scores: Array) -> Interval:
    """Return the mean over seeds and tasks, with Student's 95% interval over the seeds."""
    _check_seeds(scores)
    return crossed_mean(scores.mean(axis=1)).interval


def interquartile_mean(scores: Array) -> Interval:
    """Return the mean of the middle half of all scores, with its 95% interval over the seeds.

    The interval is Student's, with the jackknife's standard error from leaving out each seed.
    """
    _check_seeds(scores)
    value, seeds = _middle_mean(scores), len(scores)
    left_out = np.array([_middle_mean(np.delete(scores, seed, axis=0)) for seed in range(seeds)])
    _, low, high = crossed_mean((seeds - 1) * (left_out.mean() - left_out)).interval
    return Interval(value, value + low, value + high)


def chance_of_improvement(first: Array, second: Array) -> Interval:
    """Return the chance that a run of `first` outscores a run of `second` on a random task.

    A tie counts as a half. The 95% interval is that of a `Share` with DeLong's variance, over as
    many groups as the smaller side has seeds. It allows for runs unlike any that were seen, so it
    takes six seeds a side to rule out an even chance.

    Args:
        first: `[seeds, tasks]`.
        second: `[its seeds, tasks]`. Either side may instead be a fixed player's single row.
    """
    _check_seeds(max(first, second, key=len))
    wins = (np.sign(first[:, None] - second[None]).mean(axis=2) + 1) / 2
    sides = [each for each in (wins.mean(axis=1), wins.mean(axis=0)) if len(each) > 1]
    chance, seeds = float(wins.mean()), min(map(len, sides))
    variance = sum(each.var(ddof=1) / len(each) for each in sides)
    squares = seeds * min((seeds - 1) * variance, chance * (1 - chance))
    return Share(chance, seeds, float(squares)).interval()


def performance_profile(scores: Array, thresholds: Iterable[float]) -> list[Interval]:
    """Return the share of all scores above each threshold, with its own 95% interval over seeds."""
    _check_seeds(scores)
    return [share((scores > each).sum(axis=1), scores.shape[1]) for each in thresholds]


def _middle_mean(scores: Array) -> float:
    """Return the interquartile mean, in which a score that straddles a quartile counts in part."""
    quarters = np.sort(scores, axis=None).repeat(4)
    return float(quarters[scores.size : 3 * scores.size].mean())


def _check_seeds(scores: Array) -> None:
    if len(scores) < 2:
        raise UnoError("One training seed cannot show how seeds differ. Add runs with other seeds.")
