"""A player's part in each line-up, and its share of the wins over several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .counts import Counts
from .statistics import Array, Share


class Place(NamedTuple):
    """One player in one line-up."""

    counts: Counts
    side: int
    held: int  # a team counts as one seat
    team: int = 1

    @property
    def wins(self) -> Array:
        """`[blocks, seats]`"""
        return self.counts.wins[:, self.side]

    @property
    def games(self) -> Array:
        """`[blocks]`: the games in any one seat."""
        return self.counts.deals * self.held

    @property
    def wins_by_seat(self) -> Array:
        """The wins with each partner's share of them; `wins` has only the seat that went out."""
        return np.tile(self.wins.reshape(len(self.wins), self.team, -1).sum(axis=1), self.team)


def deals_of(places: Sequence[Place]) -> int:
    """The number of deals, which all line-ups share."""
    return int(places[0].counts.deals.sum())


def block_wins(places: Sequence[Place]) -> Array:
    wins: Array = np.sum([place.wins for place in places], axis=(0, 2))
    return wins


def seats_held(places: Sequence[Place]) -> float:
    """The mean number of seats that the player holds in a game."""
    return sum(place.held for place in places) / len(places)


def share_won(places: Sequence[Place]) -> Share:
    """The share of the games that the player won, from whichever of its seats."""
    if len(places) == 1:
        return Share.of_groups(places[0].counts.deals_by_wins[places[0].side])
    return Share.of_blocks(block_wins(places), _block_games(places), deals_of(places))


def share_against(own: Sequence[Place], theirs: Sequence[Place]) -> Share:
    """A half, plus half of the player's lead in wins for each game, over the pair's two orders.

    Where every game is won by one of the two, this is the share that the player won.
    """
    counts = own[0].counts
    if len(own) == 1 and counts is theirs[0].counts and len(counts.deals_by_wins) == 2:
        return Share.of_groups(counts.deals_by_lead[:: -1 if own[0].side else 1])
    games, leads = _block_games(own), block_wins(own) - block_wins(theirs)
    return Share.of_blocks(games + leads, 2 * games, deals_of(own))


def _block_games(places: Sequence[Place]) -> Array:
    games: Array = np.sum([place.counts.deals * place.counts.seats for place in places], axis=0)
    return games
