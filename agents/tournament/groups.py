"""Groups of runs: finding them, and their results with the training seed as the unit."""

import glob
import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..players.loader import PlayerLike, known_spec
from ..players.spec import spec_of, split_prefixes
from ..support.run_files import PLAN_FILE, PLAN_FORMATS, run_of
from ..support.storage import Formats, read_json
from .entrants import Entrant, as_list, unwrapped
from .matchups import Blocks, Entry
from .statistics import Array, Interval, Mean, Share, crossed_mean, judge

_WEIGHTS = (".safetensors", ".zip")
_SEED_READERS = Formats[Callable[[Any], int]](
    dict.fromkeys(PLAN_FORMATS, lambda stored: operator.index(stored["seed"]))
)


class Group(NamedTuple):
    """The runs of one method."""

    name: str
    patterns: tuple[str, ...]  # the glob patterns that find the runs
    labels: tuple[str, ...]
    seeds: tuple[int | None, ...] = ()  # of each run's training, where it is known

    def with_seeds(self, entrants: Mapping[str, Entrant]) -> "Group":
        """Return the group with its runs' training seeds. `entrants` has everyone, by label."""
        members = [entrants[label] for label in self.labels]
        if self.name in entrants:
            raise UnoError(f"{quoted(self.name)} names both a group and a player. Rename one.")
        if len({each.identity for each in members}) < len(members):
            raise UnoError(
                f"Two runs of the group {quoted(self.name)} are the same player. Train each with "
                "another --seed."
            )
        plans = (each.weights and run_of(each.weights) / PLAN_FILE for each in members)
        seeds = (read_json(e, _SEED_READERS) if e and e.is_file() else None for e in plans)
        return self._replace(seeds=tuple(seeds))

    def by_seed(self, among: Collection[str]) -> list[list[str]]:
        """Return the group's labels that are in `among`, as a list for each training seed.

        A run whose seed is unknown gets a list of its own.
        """
        runs = defaultdict(list)
        for label, seed in itertools.zip_longest(self.labels, self.seeds):
            if label in among:
                runs[label if seed is None else seed].append(label)
        return list(runs.values())


def find_groups(
    group: Any, dropped: Collection[str]
) -> tuple[list[Group], list[tuple[str, PlayerLike]]]:
    """Return the groups that `evaluate`'s `group` names, and their runs as `(label, player)`."""
    groups, runs = [], list[tuple[str, PlayerLike]]()
    for name, sources in _sources_by_name(group).items():
        found = [player for source in sources for player in _find_runs(name, source)]
        kept = [player for player in found if known_spec(player) not in dropped]
        if len(kept) < 2:
            raise UnoError(
                f"The group {quoted(name)} has one run, which cannot show how seeds differ. Add "
                "runs with other seeds, or enter it as a player."
            )
        labels = tuple(known_spec(each) or f"{name} {n}" for n, each in enumerate(kept, 1))
        is_exact = len(kept) == len(found) and all(isinstance(each, str) for each in sources)
        groups.append(Group(name, tuple(sources if is_exact else map(glob.escape, labels)), labels))
        runs += zip(labels, kept, strict=True)
    return groups, runs


def _sources_by_name(group: Any) -> Mapping[str, Sequence[Any]]:
    """Return each group's patterns or players, from a mapping or from `NAME=PATTERN`s."""
    if isinstance(group, Mapping):
        return {str(name): as_list(sources) for name, sources in group.items()}
    named = defaultdict(list)
    for text in as_list(group):
        name, _, pattern = str(text).partition("=")
        if not name.strip() or not pattern:
            raise UnoError(
                f"Write a group as 'NAME=PATTERN', like 'fast=runs/lr8-*', not {text!r}."
            )
        named[name].append(pattern)
    return named


def _find_runs(name: str, source: Any) -> Sequence[PlayerLike]:
    """Return the runs that a pattern matches, or the one player that `source` is.

    A pattern may begin with a spec's prefixes, such as `sample:`, which each run then gets.
    """
    if not isinstance(source, str | os.PathLike):
        return [unwrapped(source)]
    has_prefixes = isinstance(source, str) and not os.path.exists(source)
    prefixes, pattern = split_prefixes(str(source)) if has_prefixes else ("", os.fspath(source))
    pattern = os.path.expanduser(pattern)
    paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
    runs = [Path(path) for path in paths if os.path.isdir(path) or path.endswith(_WEIGHTS)]
    if not runs:
        raise UnoError(f"No run of the group {quoted(name)} matches {source}. Check the pattern.")
    return [prefixes + spec_of(run) for run in runs] if prefixes else runs


def group_results(
    groups: Sequence[Group], ranking: Sequence[str], blocks: Mapping[tuple[str, str], Blocks]
) -> dict[str, list[Entry]]:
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

    def who(first: str, second: str) -> Entry:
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
            matchups.append(who(first, second) | {"games": games} | interval.named("win_rate"))

    verdicts = []
    for first, second in itertools.combinations(sides, 2):
        if first in pooled:
            edges = (rates(first, second) - rates(second, first).swapaxes(0, 1)) / 2
            sign, pair = (1, (first, second)) if edges.mean() >= 0 else (-1, (second, first))
            mean = estimate(first, second, 0.5 + sign * edges)
            edge = Interval(*(each - 0.5 for each in mean.interval))
            verdicts.append(who(*pair) | edge.named("edge") | {"p_value": mean.p_value})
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
