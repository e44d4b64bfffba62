"""Afterstates: play each likely move on a copy of the game, and let the critic value the result.

This is an all-actions policy gradient with a control variate. A move's *gain* is its Q-value by the
critic, less the policy-weighted mean over the moves that were tried. The policy follows the exact
gradient of the expected gain, and the sampled advantage supplies the residual of the move that was
taken. So the gradient has less variance, and no more bias.
"""

from typing import NamedTuple

import numpy as np
import torch

from uno_env.support.arrays import Array

from ..models.calls import PolicyInputs
from ..models.kernels.softmax import list_likeliest
from .actor_critic import ROUND, ActorCritic
from .advantages import Episodes, of_movers
from .devices import HostCopy
from .episodes import Endings, is_draw
from .games import TrainingGames

# A rarer move has too little weight in the gradient to be worth a copy.
LEAST_PROBABILITY = 0.005


class Gains(NamedTuple):
    """The moves that were tried at each decision, and their gains, both `[steps, games, slots]`."""

    actions: Array  # all legal: an unused slot repeats the move that was taken, with no gain
    gains: Array


class _Pending(NamedTuple):
    """One step's afterstates, whose values may still be on their way from a GPU."""

    step: int
    rows: Array
    slots: Array
    values: HostCopy  # of the copies whose round goes on
    rounds: Endings


class AfterstateBuffer:
    """The likely moves of a rollout and their afterstates, as `[steps, games, slots]` arrays."""

    def __init__(self, horizon: int, games: int, slots: int):
        self.actions = np.empty((horizon, games, slots), np.int64)  # -1 in an unused slot
        self.raw_actions = np.empty_like(self.actions)
        self.probabilities = np.empty(self.actions.shape, np.float32)
        self._pending: list[_Pending] = []

    def start(
        self,
        agent: ActorCritic,
        games: TrainingGames,
        step: int,
        decisions: PolicyInputs,
        logits: Array,
        taken: Array,
        rng: np.random.Generator,
    ) -> None:
        """Play this step's likely moves on copies of the games, and start the critic on them.

        The move that is `taken` needs no copy, since the rollout goes on from it.
        """
        actions = self.actions[step]
        least = np.where(games.can_be_copied, LEAST_PROBABILITY, np.inf)
        list_likeliest(logits, decisions.legal, least, actions, self.probabilities[step])
        self.raw_actions[step] = decisions.raw(actions)
        rows, slots = np.nonzero((actions >= 0) & (actions != taken[:, None]))
        if not len(rows):
            return
        copies, rounds = games.afterstates(rows, self.raw_actions[step, rows, slots], rng)
        going_on = np.flatnonzero(~rounds.ended)
        compact, _ = copies.observe(going_on, compact=True)
        with torch.no_grad(), agent.precision():
            inputs = agent.critic_inputs(games, rows[going_on], copies, going_on, compact)
            values = HostCopy(agent.values(inputs)[:, ROUND])
        self._pending.append(_Pending(step, rows, slots, values, rounds))

    def finish(self) -> None:
        """Wait for the critic's values of all the copies."""
        for _, _, _, values, rounds in self._pending:
            (rounds.shares[~rounds.ended],) = values.wait()

    def values(self, episodes: Episodes, movers: Array) -> Array:
        """Return the mover's expected share of the win after each move, `[steps, games, slots]`."""
        after_taken = np.where(episodes.ended[..., None], episodes.results, episodes.values[1:])
        values = of_movers(after_taken, movers)[:, :, None].repeat(self.actions.shape[2], 2)
        for step, rows, slots, _, rounds in self._pending:
            values[step, rows, slots] = rounds.shares[np.arange(len(rows)), movers[step, rows]]
        return values

    def advantages(self, episodes: Episodes, movers: Array, draw_costs: Array) -> Array:
        """Return the critic's estimate of each likely move's advantage, `[steps, games, slots]`."""
        before = of_movers(episodes.values[:-1], movers)
        costs = draw_costs[..., None] * is_draw(self.raw_actions)
        advantages: Array = self.values(episodes, movers) - before[..., None] - costs
        return advantages

    def split(self, sampled: Array, estimated: Array, taken: Array) -> tuple[Array, Gains]:
        """Split each sampled advantage into a residual, and the part that the afterstates explain.

        Args:
            sampled: `[steps, games]`, the advantage of each move that was `taken`.
            estimated: `[steps, games, slots]`, as `advantages` returns them.
            taken: `[steps, games]`, the moves that were played.

        Returns:
            The residuals, `[steps, games]`, and the gains. A move that was not tried has no gain.
        """
        total = np.einsum("...k->...", self.probabilities).clip(1e-9)
        mean = np.einsum("...k,...k", estimated, self.probabilities) / total
        is_tried = self.actions >= 0
        gains = (estimated - mean[..., None]) * is_tried
        of_taken = np.einsum("...k,...k", gains, self.actions == taken[..., None])
        actions = np.where(is_tried, self.actions, taken[..., None])
        return sampled - mean - of_taken, Gains(actions, gains.astype(np.float32))
