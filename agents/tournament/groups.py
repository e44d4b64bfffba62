"""Results for groups of runs, with the training seed as the unit of observation."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .statistics import BETTER, ERROR_RATE, NOT_DISTINGUISHABLE, Array, crossed_mean, holm


class Group(NamedTuple):
    """The runs of one method."""

    name: str
    patterns: tuple[str, ...]  # that find them
    labels: tuple[str, ...]


class Blocks(NamedTuple):
    """One matchup, for each block of deals."""

    wins: Array
    games: Array

    @property
    def rates(self) -> Array:
        """Made to average to the matchup's win rate, though blocks differ in size."""
        rate, played = self.wins.sum() / self.games.sum(), self.games > 0
        rates: Array = rate + (self.wins - rate * self.games)[played] / self.games[played].mean()
        return rates


def group_results(
    groups: Sequence[Group], ranking: Sequence[str], blocks: Mapping[tuple[str, str], Blocks]
) -> dict[str, list[dict[str, Any]]]:
    """`ranking` has the players that did not fail. One in no group is a fixed opponent."""
    members = {each.name: [label for label in each.labels if label in ranking] for each in groups}
    entries = [{"group": name, "players": labels} for name, labels in members.items()]
    grouped = {label for each in groups for label in each.labels}
    pooled = {name: labels for name, labels in members.items() if len(labels) > 1}
    sides = pooled | {label: [label] for label in ranking if label not in grouped}

    def rates(first: str, second: str) -> Array:
        """`[runs, the other's runs, blocks]`"""
        return np.array([[blocks[a, b].rates for b in sides[second]] for a in sides[first]])

    def who(first: str, second: str) -> dict[str, Any]:
        runs = {"runs": len(sides[first]), "opponent_runs": len(sides[second])}
        return {"player": first, "opponent": second, **runs}

    matchups = []
    for first, second in itertools.permutations(sides, 2):
        if first in pooled:
            games = sum(int(blocks[a, b].games.sum()) for a in sides[first] for b in sides[second])
            interval = np.clip(crossed_mean(rates(first, second)).interval, 0, 1).tolist()
            measured = dict(zip(("win_rate", "low", "high"), interval, strict=True))
            matchups.append(who(first, second) | {"games": games} | measured)

    verdicts = []
    for first, second in itertools.combinations(sides, 2):
        if first in pooled:
            edges = (rates(first, second) - rates(second, first).swapaxes(0, 1)) / 2
            pair = (first, second) if edges.mean() >= 0 else (second, first)
            edge = crossed_mean(edges if edges.mean() >= 0 else -edges)
            interval = np.clip(edge.interval, -0.5, 0.5).tolist()
            measured = dict(zip(("edge", "low", "high"), interval, strict=True))
            verdicts.append(who(*pair) | measured | {"p_value": edge.p_value})
    for entry, adjusted in zip(verdicts, holm([each["p_value"] for each in verdicts]), strict=True):
        verdict = BETTER if adjusted <= ERROR_RATE else NOT_DISTINGUISHABLE
        entry |= {"p_holm": float(adjusted), "verdict": verdict}
    # Between two methods first, since that is the question.
    verdicts.sort(key=lambda entry: min(entry["runs"], entry["opponent_runs"]) == 1)
    return {"groups": entries, "group_matchups": matchups, "group_verdicts": verdicts}
