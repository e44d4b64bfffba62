"""Trying each likely move on a copy of the game, for the critic to value.

Moves that are compared on one deal differ by little else, so the policy gets the gradient of
their expected value, and not only a sample of it. The sampled return still corrects the critic,
by what it adds to the value of the move that was made. So this changes only the variance.
"""

from typing import NamedTuple

import numpy as np
import torch

from uno_env.support.arrays import Array

from ..models.kernels.softmax import write_shares
from .actor_critic import ROUND, ActorCritic
from .devices import HostCopy
from .episodes import Endings
from .games import TrainingGames

# A rarer move has too little weight in the gradient to be worth a copy.
LEAST_PROBABILITY = 0.005


class _Pending(NamedTuple):
    """One step's afterstates, whose scores may still be on their way from a GPU."""

    step: int
    places: tuple[Array, Array]  # rows and slots
    players: Array
    scores: HostCopy
    rounds: Endings


class Tries:
    """The likely moves of one rollout and their afterstates, as `[steps, games, slots]` arrays."""

    def __init__(self, horizon: int, games: int, slots: int):
        self.choices = np.empty((horizon, games, slots), np.int64)  # in the view; padded with -1
        self.actions = np.empty_like(self.choices)
        self.probabilities = np.empty(self.choices.shape, np.float32)
        self._pending: list[_Pending] = []

    def start(
        self,
        agent: ActorCritic,
        games: TrainingGames,
        step: int,
        taken: Array,
        rng: np.random.Generator,
    ) -> None:
        """Play this step's likely moves on copies of the games, and start the critic on them.

        The move that is `taken` needs no copy, since the rollout goes on from it.
        """
        actions = self.actions[step]
        rows, slots = np.nonzero((self.choices[step] >= 0) & (actions != taken[:, None]))
        if not len(rows):
            return
        copies, rounds = games.afterstates(rows, actions[rows, slots], rng)
        places = np.flatnonzero(~rounds.ended)
        compact, _ = copies.observe(places, compact=True)
        with torch.no_grad(), agent.precision():
            seats, roles = agent.seats(games, rows[places], copies, places, compact)
            scores = HostCopy(agent.scores(seats, roles))
        self._pending.append(_Pending(step, (rows, slots), seats.players, scores, rounds))

    def values(self, after: Array, movers: Array) -> Array:
        """Return the mover's expected share of the win after each move, `[steps, games, slots]`.

        `after`, `[steps, games]`, holds that share for the moves that were taken.
        """
        values = after[:, :, None].repeat(self.choices.shape[2], 2)
        for step, (rows, slots), players, pending, rounds in self._pending:
            (scores,) = pending.wait()
            shares = np.empty((len(players), scores.shape[1], rounds.shares.shape[1]), np.float32)
            write_shares(scores, players, shares)
            rounds.shares[~rounds.ended] = shares[:, ROUND]
            values[step, rows, slots] = rounds.shares[np.arange(len(rows)), movers[step, rows]]
        return values

    def apart(self, advantages: Array, gains: Array, taken: Array) -> tuple[Array, Array]:
        """Split each advantage into a residual, and the part that the afterstates explain.

        Returns the residuals, and the `gains` less their expectation under the policy. A move that
        was not tried counts as having the expected gain, so it keeps all its advantage beyond that.
        """
        weights = self.probabilities
        expected = np.einsum("...k,...k", gains, weights) / np.einsum("...k->...", weights).clip(
            1e-9
        )
        gains = (gains - expected[..., None]) * (self.choices >= 0)
        of_taken = np.einsum("...k,...k", gains, self.choices == taken[..., None])
        return advantages - expected - of_taken, gains
