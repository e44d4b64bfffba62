"""How episodes end, as each seat's share of one win."""

from collections.abc import Sequence

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.actions import DRAW, PASS
from uno_env.engine.scoring import POINTS_PER_REWARD
from uno_env.support.arrays import Array

# A round of a match is a whole win at this many points, and a part of one at fewer.
POINTS_FOR_WHOLE_WIN = 200
# Past this many cards, the cost of a draw or a pass grows with the square of the hand. Where hands
# can be swapped, both seats would otherwise hoard the whole deck and wait each other out.
USUAL_HAND = 10


def draw_costs(draw_cost: float, hand_sizes: Array) -> Array:
    """Return what a draw or a pass costs with a hand of each of these sizes."""
    costs: Array = draw_cost * np.maximum(1, hand_sizes / USUAL_HAND) ** 2
    return costs


def is_draw(raw_actions: Array) -> Array:
    """Return a mask of the actions that play no card although one could be: draws and passes."""
    mask: Array = (raw_actions == DRAW) | (raw_actions == PASS)
    return mask


class Endings:
    """The episodes that one decision of the learner ended, one entry for each game."""

    def __init__(self, count: int, seats: int):
        self.ended = np.zeros(count, np.bool_)
        self.cut_off = np.zeros(count, np.bool_)  # ended without a winner
        self.shares = np.zeros((count, seats), np.float32)

    def add(self, rows: Array, shares: Array, cut_off: Array | bool = False) -> None:
        """Note episodes that ended. A second one before the learner's next move is left out."""
        is_first = ~self.ended[rows]
        self.cut_off[rows] |= is_first & cut_off
        self.shares[rows[is_first]] = shares[is_first]
        self.ended[rows] = True


class Payouts:
    """Converts the results of a batch's games and rounds to each seat's share of one win.

    `table_ids` holds each game's index in `tables`.
    """

    def __init__(self, tables: Sequence[Rules], table_ids: Array):
        players = np.array([table.players for table in tables])[table_ids, None]
        self._seats = np.arange(max(table.players for table in tables))
        self._equal = (players > self._seats) / players
        self.teams = np.array([table.teams for table in tables])[table_ids]
        self.team_sizes = players[:, 0] // self.teams
        targets = np.array([table.target_score or 0 for table in tables])[table_ids]
        self._is_match, self._has_matches = targets > 0, bool(targets.any())
        self._whole_win = np.minimum(targets, POINTS_FOR_WHOLE_WIN)[:, None] / POINTS_PER_REWARD
        self._lowest_wins = np.array([table.scoring == "lowest" for table in tables])[table_ids]

    def pay(
        self,
        games: Endings,
        rounds: Endings,
        rows: Array,
        batch_rows: Array,
        batch: GameBatch,
        points: Array,
        ended: Array,
    ) -> None:
        """Add to `games` and `rounds` the episodes that one step of `batch` ended.

        `points` and `ended` are what stepping `batch_rows` returned. Those games are the `rows` of
        the training batch, or copies of them.
        """
        # A round that scores nothing leaves the match as it was, so its episode goes on.
        if self._has_matches and (scored := self._is_match[rows] & points.any(axis=1)).any():
            rounds.add(batch_rows[scored], self.of_rounds(rows[scored], points[scored]))
        if len(over := batch_rows[ended]):
            winners = batch.outcomes(over).winner
            shares = self.of_games(rows[ended], winners)
            games.add(over, shares, winners < 0)
            rounds.add(over, shares, winners < 0)

    def of_games(self, rows: Array, winners: Array) -> Array:
        """Return the seats' shares of finished games, `[rows, seats]`.

        The winning team shares the win, and all seats share a game that was cut off.
        """
        won = self._team_shares(rows, winners)
        shares: Array = np.where(winners[:, None] < 0, self._equal[rows], won)
        return shares

    def of_rounds(self, rows: Array, rewards: Array) -> Array:
        """Return the seats' shares of finished rounds, from what `reward="points"` paid.

        Of its equal share, a loser keeps `1 - min(1, points / min(target, 200))`. The winning team
        splits the rest.
        """
        points = rewards.astype(np.float64)
        lost_points = np.where(self._lowest_wins[rows, None], -points, points.max(1, keepdims=True))
        lost_points *= self.team_sizes[rows, None]
        kept = self._equal[rows] * (1 - np.clip(lost_points / self._whole_win[rows], 0, 1))
        won = self._team_shares(rows, points.argmax(1))
        kept[won > 0] = 0
        shares: Array = kept + won * (1 - kept.sum(1, keepdims=True))
        return shares

    def _team_shares(self, rows: Array, winners: Array) -> Array:
        """Return `[rows, seats]` shares that split one win equally over each winner's team."""
        is_in_team = (winners[:, None] - self._seats) % self.teams[rows, None] == 0
        won: Array = (is_in_team & (self._equal[rows] > 0)) / self.team_sizes[rows, None]
        return won
