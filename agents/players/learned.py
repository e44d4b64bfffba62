"""A trained network as a player."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from uno_env import GameBatch, layout
from uno_env.actions import ACTION_COUNT, CATCH, CHALLENGE
from uno_env.cards import CARD_COUNT, WILD_DRAW_FOUR
from uno_env.policy import checked_compact_inputs, no_legal_action
from uno_env.view import compact_observations

from .checkpoint import load_network
from .critic import describe_seats
from .features import GUESSED_SIZE, spread_guesses
from .layers import inference, on_cpu
from .network import Decisions, Network, describe
from .protocols import Array

# Few enough for the features and activations to stay in the processor's cache.
_ROWS_AT_ONCE = 1024
# In self-play a later seat makes any catch that this one lets go, so the network learns no
# preference. Other players may not, so it passes only if it gives the catch less than this.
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
            seen = compact_observations(np.asarray(observations)[likely])
            weights[likely[~_is_last_to_catch(seen)], CATCH] = 1.0
        luck = rng.random(len(weights))
        for action in (CHALLENGE, WILD_DRAW_FOUR):
            chance = weights[:, action].copy()
            weights[:, action] = np.where(luck < chance, 2.0, 0.0)
            luck -= np.where(luck < chance, -1.0, chance)  # at most one of the two is drawn
        actions: Array = np.where(np.asarray(masks) != 0, weights, -1.0).argmax(axis=1)
        return actions

    @inference()
    def probabilities(self, observations: Array, masks: Array) -> Array:
        seen, legal = checked_compact_inputs(observations, masks)
        weights = (legal != 0).astype(np.float32)
        choices = np.count_nonzero(legal, axis=1)
        if not choices.all():
            raise no_legal_action(int(choices.argmin()))
        for rows, decisions in self._in_parts(seen, legal, np.flatnonzero(choices > 1)):
            log_policy = self.network.log_policy(decisions, self.network.summarize(decisions))
            taken = decisions.actions >= 0
            cells = (rows[:, None] * ACTION_COUNT + decisions.actions)[taken]
            weights.ravel()[cells] = log_policy.exp().cpu().numpy()[taken]
        return np.asarray(weights)

    def win_chances(self, observations: Array, masks: Array) -> Array:
        return self._guesses(checked_compact_inputs(observations, masks)[0])[0]

    def hunches(self, observations: Array) -> Array:
        seen = compact_observations(observations)
        weights = np.empty((len(seen), CARD_COUNT))
        spread_guesses(seen, self._guesses(seen)[1], weights)
        return weights

    @inference()
    def judge(self, games: GameBatch, rows: Array) -> Array:
        seats = describe_seats(games, rows, games.observe(rows, compact=True)[0], self._device)
        chances: Array = self.network.critic(seats).exp().cpu().numpy()
        return chances

    @inference()
    def _guesses(self, seen: Array) -> tuple[Array, Array]:
        chances, hands = np.empty(len(seen)), np.empty((len(seen), GUESSED_SIZE))
        no_moves = np.zeros((len(seen), ACTION_COUNT), np.int8)
        for rows, decisions in self._in_parts(seen, no_moves, np.arange(len(seen))):
            log_odds, hand = self.network.guesses(decisions, self.network.summarize(decisions))
            chances[rows], hands[rows] = log_odds.sigmoid().cpu().numpy(), hand.cpu().numpy()
        return chances, hands

    @property
    def _device(self) -> torch.device:
        return self.network.move.weight.device

    def _in_parts(
        self, seen: Array, legal: Array, rows: Array
    ) -> Iterator[tuple[Array, Decisions]]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            yield part, describe(seen[part], legal[part], device=self._device)


@on_cpu()
def load_network_player(path: Path) -> NetworkPlayer:
    return NetworkPlayer(load_network(path))


def _is_last_to_catch(seen: Array) -> Array:
    """Seats are asked in turn order from the silent one, so the last has it next."""
    next_seat = np.where(seen[:, layout.COUNTERCLOCKWISE], seen[:, layout.PLAYERS] - 1, 1)
    is_last: Array = seen[:, layout.SILENT_SEAT] == next_seat + 1
    return is_last
