"""A card's results of groups: methods, with the training seed as the unit of observation."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..groups import Group
from ..matchups import Entry
from ..statistics import Array, Interval
from .methods import chance_of_improvement, interquartile_mean, mean_score, performance_profile
from .track import CHANCE, NO_SCORE, SCORE, WIN_RATE, Track, weighted_sum

_THRESHOLDS = 61
_TASK_KEYS, _TASK_COUNTS = ("task", "part", "table", "opponent"), ("games", "wins", "truncated")


def check_seeds(group: Group) -> None:
    """Refuse a group whose runs all have the same training seed."""
    if len(group.by_seed(group.labels)) < 2:
        raise UnoError(
            f"The runs of the group {quoted(group.name)} share one training seed, which cannot "
            "show how seeds differ. Train each with another --seed, or name them as players."
        )


def group_results(track: Track, groups: Sequence[Group], results: Mapping[str, Entry]) -> Entry:
    """Return a card's `groups` and `comparisons`, from each player's result by label.

    A group in which a run failed has no score, since leaving the run out would flatter it.
    """
    runs = {
        group.name: [[results[label] for label in seed] for seed in group.by_seed(results)]
        for group in groups
    }
    grouped = {label for group in groups for label in group.labels}
    alone = {label: [[result]] for label, result in results.items() if label not in grouped}
    sign = track.sign  # the statistics take a higher score for a better one
    samples = {
        name: sign * np.array([np.mean([track.samples(e) for e in seed], axis=0) for seed in seeds])
        for name, seeds in (runs | alone).items()
        if all(each["score"] is not None for seed in seeds for each in seed)
    }
    pooled = [each for name, each in samples.items() if name in runs]
    entries = [
        {"group": group.name, "players": list(group.labels), "seeds": len(runs[group.name])}
        | _means(track, runs[group.name])
        | _distribution(track, runs[group.name], samples.get(group.name), pooled)
        for group in groups
    ]
    scores = dict(results) | dict(zip(runs, entries, strict=True))
    comparisons = [
        {"player": first, "opponent": second}
        | weighted_sum([scores[first], scores[second]], [1, -1]).named("difference")
        | dict(zip(CHANCE, chance_of_improvement(samples[first], samples[second]), strict=True))
        for first, second in itertools.combinations(samples, 2)
        if first in runs
    ]
    return {"groups": entries, "comparisons": comparisons}


def _means(track: Track, seeds: list[list[Entry]]) -> Entry:
    """Return the score, its parts and its tasks, each as a mean over the seeds' runs."""
    mean = functools.partial(_mean, keys=SCORE, limits=track.limits)
    parts = {part: mean([[run[part] for run in seed] for seed in seeds]) for part in track.parts}
    tasks = []
    for place, task in enumerate(seeds[0][0]["tasks"]):
        own = [[run["tasks"][place] for run in seed] for seed in seeds]
        tasks.append({key: task[key] for key in _TASK_KEYS if key in task} | mean(own))
        if "win_rate" in task:
            sums = {key: sum(e[key] for seed in own for e in seed) for key in _TASK_COUNTS}
            tasks[-1] |= sums | _mean(own, WIN_RATE, (0, 1))
    return mean(seeds) | parts | {"tasks": tasks}


def _mean(seeds: list[list[Entry]], keys: Sequence[str], limits: tuple[float, float]) -> Entry:
    """Return the mean over seeds of the estimate under `keys`, with Student's interval."""
    if any(run[keys[0]] is None for seed in seeds for run in seed):
        return dict.fromkeys(keys)
    by_seed = _by_seed(seeds, keys)
    return dict(zip(keys, _widened(mean_score(by_seed[:, :1]), by_seed, limits), strict=True))


def _by_seed(seeds: list[list[Entry]], keys: Sequence[str]) -> Array:
    """Return the figures under `keys`, averaged over each seed's runs: `[seeds, keys]`."""
    return np.array([np.mean([[run[key] for key in keys] for run in seed], 0) for seed in seeds])


def _widened(estimate: Interval, by_seed: Array, limits: tuple[float, float]) -> Interval:
    """Return an estimate whose interval is no narrower than a single run's, within `limits`.

    All runs meet the same deals, whose luck does not show in the spread of the seeds. `by_seed` has
    each seed's own estimate and ends.
    """
    value, low, high = estimate
    _, below, above = (by_seed - by_seed[:, :1]).mean(axis=0)
    ends = np.clip([min(low, value + below), max(high, value + above)], *limits)
    return Interval(value, *ends.tolist())


def _distribution(
    track: Track, seeds: list[list[Entry]], samples: Array | None, pooled: Sequence[Array]
) -> Entry:
    """Return the interquartile mean, and the profile over the range of all groups' samples."""
    if samples is None:
        return {"iqm": NO_SCORE, "profile": []}
    least, most = min(each.min() for each in pooled), max(each.max() for each in pooled)
    margin = ((most - least) or abs(most) or 1) / 20  # so that every profile starts at 1
    thresholds = np.linspace(least - margin, most, _THRESHOLDS)
    value, *ends = (track.sign * each for each in interquartile_mean(samples))
    profile = zip(thresholds.tolist(), performance_profile(samples, thresholds), strict=True)
    return {
        "iqm": _widened(Interval(value, *sorted(ends)), _by_seed(seeds, SCORE), track.limits).named(
            "score"
        ),
        "profile": [{"threshold": track.sign * at} | share.named("share") for at, share in profile],
    }
