"""A player's results in each line-up, and its win rate over several line-ups.

A line-up says which players hold how many seats. All line-ups play the same deals, once for each
rotation of the seats. Results are summed in blocks of deals, the same blocks in every line-up.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .counts import Counts
from .statistics import Array, Share


class Place(NamedTuple):
    """One player's results in one line-up."""

    counts: Counts
    side: int  # the player's index in the line-up
    held: int  # the number of seats that it holds, where a team counts as one
    team: int = 1  # the number of seats in a team

    @property
    def wins(self) -> Array:
        """The games in which the player went out, by block and seat: `[blocks, seats]`."""
        return self.counts.wins[:, self.side]

    @property
    def games(self) -> Array:
        """The number of games that the player played in any one seat: `[blocks]`."""
        return self.counts.deals * self.held

    @property
    def wins_by_seat(self) -> Array:
        """The player's wins, with a team's win credited to each of its seats: `[blocks, seats]`."""
        return np.tile(self.wins.reshape(len(self.wins), self.team, -1).sum(axis=1), self.team)


def deals_of(places: Sequence[Place]) -> int:
    """Return the number of deals, which all line-ups share."""
    return int(places[0].counts.deals.sum())


def block_wins(places: Sequence[Place]) -> Array:
    """Return the player's wins, summed over line-ups and seats: `[blocks]`."""
    wins: Array = np.sum([place.wins for place in places], axis=(0, 2))
    return wins


def seats_held(places: Sequence[Place]) -> float:
    """Return the mean number of seats that the player holds in a game."""
    return sum(place.held for place in places) / len(places)


def share_won(places: Sequence[Place]) -> Share:
    """Return the share of the games that the player won, from whichever of its seats."""
    if len(places) == 1:
        return Share.of_groups(places[0].counts.deals_by_wins[places[0].side])
    return Share.of_blocks(block_wins(places), _block_games(places), deals_of(places))


def share_against(own: Sequence[Place], theirs: Sequence[Place]) -> Share:
    """Return a player's head-to-head score: 0.5 + (its wins - the opponent's) / (2 * games).

    `own` has the player's results against the opponent, and `theirs` the opponent's against the
    player. Where one of the two wins every game, the score is the player's win rate.
    """
    counts = own[0].counts
    if len(own) == 1 and counts is theirs[0].counts and len(counts.deals_by_wins) == 2:
        return Share.of_groups(counts.deals_by_lead[:: -1 if own[0].side else 1])
    games, leads = _block_games(own), block_wins(own) - block_wins(theirs)
    return Share.of_blocks(games + leads, 2 * games, deals_of(own))


def _block_games(places: Sequence[Place]) -> Array:
    games: Array = np.sum([place.counts.deals * place.counts.seats for place in places], axis=0)
    return games
