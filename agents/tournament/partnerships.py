"""How well each player does beside each partner, against the teams of every entrant."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .counts import Counts, lapse_columns
from .schedule import Lineup
from .statistics import Share


def partnerships(labels: Sequence[str], counts: Mapping[Lineup, Counts]) -> list[dict[str, Any]]:
    """Return the `partnerships` of `results.json`: a win rate for each player and partner."""
    teams: dict[tuple[str, ...], list[tuple[Counts, list[int], int]]] = defaultdict(list)
    for lineup, counted in counts.items():
        if not lineup.has_strangers:
            for side, label in enumerate(lineup.sides):
                teams[label, label].append((counted, [side], 1 - side))
            continue
        # Two partners are the same team whichever is named first.
        pair = lineup.sides[:2]
        for each in {pair, pair[::-1]} if lineup.seats == 4 else [pair]:
            teams[each].append((counted, [0, 1], 2))

    entries = []
    for player, partner in itertools.product(labels, repeat=2):
        met = teams[player, partner]
        wins = np.sum([each.wins[:, own].sum(axis=(1, 2)) for each, own, _ in met], axis=0)
        games = np.sum([each.deals * each.seats for each, _, _ in met], axis=0)
        own_lapses = np.sum([each.lapses[own].sum(axis=0) for each, own, _ in met], axis=0)
        other_lapses = np.sum([each.lapses[other] for each, _, other in met], axis=0)
        interval = Share.of_blocks(wins, games, int(met[0][0].deals.sum())).interval()
        entries.append(
            {
                "player": player,
                "partner": partner,
                "games": int(games.sum()),
                "wins": int(wins.sum()),
            }
            | dict(zip(("win_rate", "low", "high"), interval, strict=True))
            | lapse_columns(own_lapses, other_lapses)
        )
    return entries
