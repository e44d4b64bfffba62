"""Simulations of the intervals that the benchmark gives a method, whose truth is known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uno_agents.tournament.benchmark import methods
from uno_agents.tournament.statistics import Array, Interval

from .harness import Table

TASK_MEANS = np.linspace(50, 95, 10)
THRESHOLD = 73  # of the performance profile
SEEDS, TRIALS, POPULATION, RESAMPLES = (2, 3, 5, 10), 1000, 200_000, 400


class Method(NamedTuple):
    """How the scores of a method's runs are spread, in points."""

    by_seed: float  # shared by all the tasks of a run
    by_task: float  # of a run on one task
    is_skewed: bool = False  # a few runs are far worse than the rest

    def scores(self, seeds: int, rng: np.random.Generator) -> Array:
        """Draw `[seeds, tasks]`."""
        luck = 1 - rng.exponential(size=seeds) if self.is_skewed else rng.normal(size=seeds)
        noise = self.by_task * rng.normal(size=(seeds, len(TASK_MEANS)))
        scores: Array = TASK_MEANS + self.by_seed * luck[:, None] + noise
        return scores


METHODS = {
    "independent tasks": Method(0, 5),
    "seed and task alike": Method(3, 3),
    "mostly the seed": Method(5, 1),
    "skewed seeds": Method(5, 3, is_skewed=True),
}
RIVAL = Method(1, 1)
RIVAL_BEHIND = 2  # points


class Coverage(NamedTuple):
    """The share of the trials in which each interval held the truth."""

    mean: float
    interquartile_mean: float
    chance_of_improvement: float
    profile: float
    bootstrap: float  # the stratified bootstrap's interval of the mean


def stratified_bootstrap(scores: Array, rng: np.random.Generator) -> Interval:
    """Return the mean with its percentile interval, from resampling each task's runs apart."""
    picks = rng.integers(len(scores), size=(RESAMPLES, *scores.shape))
    means = scores[picks, np.arange(scores.shape[1])].mean(axis=(1, 2))
    return Interval(scores.mean(), *np.quantile(means, [0.025, 0.975]))


def simulate(method: Method, seeds: int, trials: int, rng: np.random.Generator) -> Coverage:
    """Return how often the intervals from so many seeds hold the values of a large population."""
    many, rivals = method.scores(POPULATION, rng), RIVAL.scores(POPULATION, rng) - RIVAL_BEHIND
    low, high = np.quantile(many, [0.25, 0.75])
    middle, mean = many[(low < many) & (many < high)].mean(), TASK_MEANS.mean()
    truths = np.array([mean, middle, (many > rivals).mean(), (many > THRESHOLD).mean(), mean])
    covered = []
    for _ in range(trials):
        scores, rival = method.scores(seeds, rng), RIVAL.scores(seeds, rng) - RIVAL_BEHIND
        intervals = (
            methods.mean_score(scores),
            methods.interquartile_mean(scores),
            methods.chance_of_improvement(scores, rival),
            *methods.performance_profile(scores, [THRESHOLD]),
            stratified_bootstrap(scores, rng),
        )
        lows, highs = np.transpose([each[1:] for each in intervals])
        covered.append((lows <= truths) & (truths <= highs))
    return Coverage(*np.mean(covered, axis=0).tolist())


def run(quick: bool) -> Iterator[Table]:
    rng, trials = np.random.default_rng(0), 2 if quick else TRIALS
    rows = [
        [name, str(seeds), *(f"{share:.1%}" for share in simulate(method, seeds, trials, rng))]
        for name, method in METHODS.items()
        for seeds in (SEEDS[:1] if quick else SEEDS)
    ]
    columns = ["scores vary by", "seeds", "mean", "interquartile mean", "chance of improvement"]
    columns += ["profile", "the mean, by the stratified bootstrap"]
    yield Table("Coverage of a method's 95% intervals", columns, rows, f"{trials:,} trials each.")
