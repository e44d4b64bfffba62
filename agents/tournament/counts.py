"""What is kept of played games. Counts add up, and their size does not grow with the games."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uno_env import UnoError
from uno_env.batch import Outcomes
from uno_env.support.arrays import Array

from ..players.faults import FALLBACKS
from ..players.journal import USAGE
from ..players.runner import PlayerStats
from .statistics import Interval, Share

# All line-ups play the same deals, so their results are correlated. Deal number `d` is counted in
# block `d % BLOCKS` in every line-up, and whatever spans several resamples whole blocks.
BLOCKS = 256

# Each habit is the times that something was done, out of the chances to do it.
HABITS = {
    "draws_by_choice": ("drew_by_choice", "could_play"),
    "keeps_drawn_card": ("kept_playable", "drew_playable"),
    "bluffs": ("bluffed", "played_draw_four"),
    "challenges": ("challenged", "could_challenge"),
    "challenges_rightly": ("challenged_rightly", "challenged"),
    "forgets_uno": ("forgot_call", "owed_call"),
    "catches": ("caught", "could_catch"),
}


@dataclass(frozen=True)
class Counts:
    """The totals of one line-up's games. Its players are called sides, and numbered from 0."""

    deals: Array  # [blocks]: the deals played in each block
    wins: Array  # [blocks, sides, seats]
    deals_by_wins: Array  # [sides, seats + 1]: deals on which the side won 0, 1, ... games
    deals_by_lead: Array  # [2 * seats + 1]: by side 0's wins less side 1's, from -seats up
    rounds: Array  # []
    points: Array  # [sides]
    habits: Array  # [sides, habits, 2]: times and chances
    decisions: Array  # [sides]
    nanoseconds: Array  # [sides]
    lapses: Array  # [sides, `FALLBACKS`]: repeated prompts, moves at random and forfeits
    usage: Array  # [sides, `USAGE`]

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: getattr(self, name) + getattr(other, name) for name in _FIELDS})

    def is_part_of(self, other: "Counts") -> bool:
        """Whether no count is above the other's. Times and usage, which no seed fixes, may be."""
        names = (name for name in _FIELDS if name not in ("nanoseconds", "usage"))
        return all((getattr(self, name) <= getattr(other, name)).all() for name in names)

    @property
    def seats(self) -> int:
        return int(self.wins.shape[2])

    @functools.cached_property
    def total_deals(self) -> int:
        return int(self.deals.sum())

    @property
    def games(self) -> int:
        return self.total_deals * self.seats

    @property
    def truncated(self) -> int:
        return self.games - int(self.wins.sum())

    def win_rate(self, side: int) -> Interval:
        """The share of the games that the side won, with the deal as the unit of observation."""
        return Share.of_groups(self.deals_by_wins[side]).interval()

    def fallbacks_of(self, side: int) -> dict[str, int]:
        """Return a side's number of decisions and of each of the `FALLBACKS`, by name."""
        fallbacks = dict(zip(FALLBACKS, self.lapses[side].tolist(), strict=True))
        return {"decisions": int(self.decisions[side]), **fallbacks}

    def check(self, sides: int, seats: int) -> None:
        """Raise `UnoError` unless counts from a file add up, and fit so many sides and seats."""
        shapes = (
            *((BLOCKS,), (BLOCKS, sides, seats), (sides, seats + 1), (2 * seats + 1,), ()),
            *((sides,), (sides, len(HABITS), 2), (sides,), (sides,), (sides, len(FALLBACKS))),
            (sides, len(USAGE)),
        )
        arrays = [getattr(self, name) for name in _FIELDS]
        if tuple(each.shape for each in arrays) != shapes or not (
            all((each >= 0).all() for each in arrays)
            and (self.deals_by_wins.sum(axis=1) == self.total_deals).all()
            and (self.deals_by_wins @ np.arange(seats + 1) == self.wins.sum(axis=(0, 2))).all()
            and self.truncated >= 0
        ):
            raise UnoError("The counts do not add up.")

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).tolist() for name in _FIELDS}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Counts":
        return cls(**{name: np.array(stored[name], np.int64) for name in _FIELDS})


_FIELDS = tuple(field.name for field in dataclasses.fields(Counts))


def count_games(
    outcomes: Outcomes, seating: Array, first_deal: int, stats: Sequence[PlayerStats]
) -> Counts:
    """Return the counts of a batch of finished games, in which each deal's games are adjacent.

    `seating` is `[games, seats]`, the side in each seat. `stats` has each side's decisions, time,
    fallbacks and usage.
    """
    games, seats = seating.shape
    sides, deals = len(stats), games // seats
    holds = seating == np.arange(sides)[:, None, None]
    won = holds & (outcomes.winner[:, None] == np.arange(seats))
    by_deal = won.reshape(sides, deals, seats, seats).sum(axis=2)
    totals = by_deal.sum(axis=2)
    blocks = (first_deal + np.arange(deals)) % BLOCKS
    wins = np.zeros((BLOCKS, sides, seats), np.int64)
    np.add.at(wins, blocks, by_deal.swapaxes(0, 1))
    habits = np.array([[outcomes.behavior[name] for name in pair] for pair in HABITS.values()])
    return Counts(
        deals=np.bincount(blocks, minlength=BLOCKS),
        wins=wins,
        deals_by_wins=np.array([np.bincount(each, minlength=seats + 1) for each in totals]),
        deals_by_lead=np.bincount(seats + totals[0] - totals[1], minlength=2 * seats + 1),
        rounds=np.array(outcomes.rounds.sum()),
        points=np.array([outcomes.points[own].sum() for own in holds]),
        habits=np.array([(habits * own).sum(axis=(2, 3), dtype=np.int64) for own in holds]),
        decisions=np.array([each.counts["decisions"] for each in stats]),
        nanoseconds=np.array([each.counts["nanoseconds"] for each in stats]),
        lapses=np.array([[each.counts[kind] for kind in FALLBACKS] for each in stats], np.int64),
        usage=np.array([[each.counts[kind] for kind in USAGE] for each in stats], np.int64),
    )


def fallback_columns(lineups: Iterable[tuple[Counts, Any, Any]]) -> dict[str, int]:
    """Return the total fallbacks of two parties, named like `forfeits` and `opponent_forfeits`.

    Each of `lineups` is its counts, an index of the first party's sides, and one of the opponent's.
    """
    totals = np.zeros((2, len(FALLBACKS)), np.int64)
    for counts, *parties in lineups:
        totals += [counts.lapses[sides].sum(axis=0) for sides in parties]
    names = [*FALLBACKS, *(f"opponent_{name}" for name in FALLBACKS)]
    return dict(zip(names, totals.ravel().tolist(), strict=True))
