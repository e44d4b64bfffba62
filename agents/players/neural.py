"""A trained network as a player."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from uno_env import GameBatch, layout
from uno_env.actions import ACTION_COUNT, CATCH, CHALLENGE
from uno_env.cards import CARD_COUNT, WILD_DRAW_FOUR
from uno_env.engine.observation import seat_in_turn
from uno_env.observations import compact_observations
from uno_env.policy import checked_compact_inputs, no_legal_action
from uno_env.support.arrays import Array

from ..models.checkpoint import load_network
from ..models.layers import inference, on_cpu
from ..models.move_scorer.critic import encode_seats
from ..models.move_scorer.features import write_beliefs
from ..models.move_scorer.network import BELIEF_SIZE, DecisionFeatures, Network, encode_decisions

# Few enough for the features and activations to stay in the processor's cache.
_ROWS_AT_ONCE = 1024
# In self-play a later seat makes any catch that this one passes up, so the network never learns
# that catching matters. Other players may not, so it catches unless its probability is under this.
_LEAST_SHARED_CATCH = 0.02


class NetworkPlayer:
    """Takes the network's most likely move, but for those that must not be predictable.

    Whether to challenge, and whether to play a Wild Draw Four, is drawn by its probability.
    """

    takes_compact = True

    def __init__(self, network: Network):
        self.network = network

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        weights = self.probabilities(observations, masks)
        likely = np.flatnonzero(weights[:, CATCH] >= _LEAST_SHARED_CATCH)
        if len(likely):
            compact = compact_observations(np.asarray(observations)[likely])
            weights[likely[~_is_last_to_catch(compact)], CATCH] = 1.0
        uniform = rng.random(len(weights))
        for action in (CHALLENGE, WILD_DRAW_FOUR):
            chance = weights[:, action].copy()
            weights[:, action] = np.where(uniform < chance, 2.0, 0.0)
            uniform -= np.where(uniform < chance, -1.0, chance)  # at most one of the two is drawn
        actions: Array = np.where(np.asarray(masks) != 0, weights, -1.0).argmax(axis=1)
        return actions

    @inference()
    def probabilities(self, observations: Array, masks: Array) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        weights = (legal != 0).astype(np.float32)
        choices = np.count_nonzero(legal, axis=1)
        if not choices.all():
            raise no_legal_action(int(choices.argmin()))
        for rows, decisions in self._in_parts(compact, legal, np.flatnonzero(choices > 1)):
            log_policy = self.network.log_policy(decisions, self.network.embed(decisions))
            taken = decisions.actions >= 0
            cells = (rows[:, None] * ACTION_COUNT + decisions.actions)[taken]
            weights.ravel()[cells] = log_policy.exp().cpu().numpy()[taken]
        return np.asarray(weights)

    def win_chances(self, observations: Array, masks: Array) -> Array:
        return self._predict(checked_compact_inputs(observations, masks)[0])[0]

    def beliefs(self, observations: Array) -> Array:
        compact = compact_observations(observations)
        weights = np.empty((len(compact), CARD_COUNT))
        write_beliefs(compact, self._predict(compact)[1], weights)
        return weights

    @inference()
    def values(self, games: GameBatch, rows: Array) -> Array:
        seats = encode_seats(games, rows, games.observe(rows, compact=True)[0], self._device)
        chances: Array = self.network.critic(seats).exp().cpu().numpy()
        return chances

    @inference()
    def _predict(self, compact: Array) -> tuple[Array, Array]:
        chances, hands = np.empty(len(compact)), np.empty((len(compact), BELIEF_SIZE), np.float32)
        no_moves = np.zeros((len(compact), ACTION_COUNT), np.int8)
        for rows, decisions in self._in_parts(compact, no_moves, np.arange(len(compact))):
            log_odds, hand = self.network.predict(decisions, self.network.embed(decisions))
            chances[rows], hands[rows] = log_odds.sigmoid().cpu().numpy(), hand.cpu().numpy()
        return chances, hands

    @property
    def _device(self) -> torch.device:
        return self.network.move.weight.device

    def _in_parts(
        self, compact: Array, legal: Array, rows: Array
    ) -> Iterator[tuple[Array, DecisionFeatures]]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            yield part, encode_decisions(compact[part], legal[part], device=self._device)


@on_cpu()
def load_network_player(path: Path) -> NetworkPlayer:
    return NetworkPlayer(load_network(path))


def _is_last_to_catch(compact: Array) -> Array:
    """Seats are asked in turn order from the silent one, so the last has it next."""
    is_last: Array = compact[:, layout.SILENT_SEAT] == seat_in_turn(compact.T, 1) + 1
    return is_last
