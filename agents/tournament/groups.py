"""Results for groups of runs, with the training seed as the unit of observation."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .statistics import Array, Interval, Mean, Share, crossed_mean
from .verdicts import judge


class Group(NamedTuple):
    """The runs of one method."""

    name: str
    patterns: tuple[str, ...]  # the glob patterns that find the runs
    labels: tuple[str, ...]
    seeds: tuple[int | None, ...] = ()  # of each run's training, where it is known

    def by_seed(self, among: Collection[str]) -> list[list[str]]:
        """Return the group's labels that are in `among`, as a list for each training seed.

        A run whose seed is unknown gets a list of its own.
        """
        runs = defaultdict(list)
        for label, seed in itertools.zip_longest(self.labels, self.seeds):
            if label in among:
                runs[label if seed is None else seed].append(label)
        return list(runs.values())


class Blocks(NamedTuple):
    """One matchup's wins and games, each `[blocks]`: summed within each block of deals."""

    wins: Array
    games: Array
    deals: int  # in all blocks together

    @property
    def rates(self) -> Array:
        """The blocks' win rates, made to average to the matchup's though blocks differ in size."""
        rate, played = self.wins.sum() / self.games.sum(), self.games > 0
        rates: Array = rate + (self.wins - rate * self.games)[played] / self.games[played].mean()
        return rates


def group_results(
    groups: Sequence[Group], ranking: Sequence[str], blocks: Mapping[tuple[str, str], Blocks]
) -> dict[str, list[dict[str, Any]]]:
    """Return the `groups`, `group_matchups` and `group_verdicts` of `results.json`.

    `ranking` has the players that did not fail, and one that is in no group is a fixed opponent.
    `blocks` has each matchup by `(player, opponent)`.
    """
    members = {each.name: [label for label in each.labels if label in ranking] for each in groups}
    seeds = {each.name: each.by_seed(ranking) for each in groups}
    entries = [
        {"group": name, "players": labels, "seeds": len(seeds[name])}
        for name, labels in members.items()
    ]
    grouped = {label for each in groups for label in each.labels}
    pooled = {name: seeds[name] for name, labels in members.items() if len(labels) > 1}
    sides = pooled | {label: [[label]] for label in ranking if label not in grouped}

    def pairs(first: str, second: str) -> list[Blocks]:
        runs = (itertools.chain(*sides[name]) for name in (first, second))
        return [blocks[a, b] for a, b in itertools.product(*runs)]

    def rates(first: str, second: str) -> Array:
        """Return win rates `[seeds, the other's seeds, blocks]`, averaging each seed's runs."""
        means = [
            np.mean([blocks[a, b].rates for a in own for b in theirs], axis=0)
            for own, theirs in itertools.product(sides[first], sides[second])
        ]
        return np.reshape(means, (len(sides[first]), len(sides[second]), -1))

    def estimate(first: str, second: str, shares: Array) -> Mean:
        if any(len(pooled.get(name, ())) == 1 for name in (first, second)):
            return Mean(Interval(float(shares.mean()), 0.0, 1.0), 1.0)  # one seed shows no spread
        return _over_seeds_and_deals(shares, pairs(first, second)[0].deals)

    def who(first: str, second: str) -> dict[str, Any]:
        own, theirs = sides[first], sides[second]
        return (
            {"player": first, "opponent": second}
            | {"runs": sum(map(len, own)), "opponent_runs": sum(map(len, theirs))}
            | {"seeds": len(own), "opponent_seeds": len(theirs)}
        )

    matchups = []
    for first, second in itertools.permutations(sides, 2):
        if first in pooled:
            games = sum(int(each.games.sum()) for each in pairs(first, second))
            interval = estimate(first, second, rates(first, second)).interval
            measured = dict(zip(("win_rate", "low", "high"), interval, strict=True))
            matchups.append(who(first, second) | {"games": games} | measured)

    verdicts = []
    for first, second in itertools.combinations(sides, 2):
        if first in pooled:
            edges = (rates(first, second) - rates(second, first).swapaxes(0, 1)) / 2
            sign, pair = (1, (first, second)) if edges.mean() >= 0 else (-1, (second, first))
            mean = estimate(first, second, 0.5 + sign * edges)
            edge = [each - 0.5 for each in mean.interval]
            measured = dict(zip(("edge", "low", "high"), edge, strict=True))
            verdicts.append(who(*pair) | measured | {"p_value": mean.p_value})
    judge(verdicts)
    # Verdicts between two groups come first, since they are what groups are entered for.
    verdicts.sort(key=lambda entry: min(entry["runs"], entry["opponent_runs"]) == 1)
    return {"groups": entries, "group_matchups": matchups, "group_verdicts": verdicts}


def _over_seeds_and_deals(shares: Array, deals: int) -> Mean:
    """Return the mean of `[seeds, seeds, blocks]`, its interval, and the p-value for a mean of 0.5.

    Runs may agree on a few deals by chance, so the interval is never narrower than the deals allow.
    """
    crossed, by_block = crossed_mean(shares - 0.5), shares.mean(axis=(0, 1))
    alone = Share.of_blocks(by_block, np.ones_like(by_block), deals)
    rate, low, high = alone.interval()
    low, high = min(low, 0.5 + crossed.interval.low), max(high, 0.5 + crossed.interval.high)
    p_value = max(crossed.p_value, alone.p_value(0.5))
    return Mean(Interval(rate, max(0.0, low), min(1.0, high)), p_value)
