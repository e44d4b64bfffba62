"""Adapters between OpenSpiel's policies and bots, and this package's players."""

from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.policy import Policy as SpielPolicy

from ...actions import ACTION_COUNT
from ...game import Game
from ...history import Context
from ...observations import compact_observations
from ...policy import Adapter, Policy
from ...runner import context_for
from ...support.arrays import Array, sample_places
from ...support.errors import UnoError
from .state import SeenState


class SpielPlayer:
    """A player that samples its moves from an OpenSpiel policy's `action_probabilities`."""

    wants_context = True

    def __init__(self, game: Any, policy: Any):
        self._game, self._policy, self._events = game, policy, dict[int, Array]()

    def act(
        self, observations: Array, masks: Array, rng: np.random.Generator, context: Context
    ) -> Array:
        """Return `[n]` action ids, sampled with `rng` from `action_chances`."""
        return sample_places(self.action_chances(observations, masks, context), rng)

    def action_chances(self, observations: Array, masks: Array, context: Context) -> Array:
        """Return the policy's `[n, 79]` probabilities, and remember each row's new events.

        Raises:
            UnoError: If the context's rules are not those of the policy's game.
        """
        if context.tables[0] != self._game.rules:
            raise UnoError(f"This policy is for another table: {self._game.rules}")
        chances = np.zeros((len(masks), ACTION_COUNT))
        for row, key in enumerate(context.keys.tolist()):
            news = context.new_events[row]
            events = np.concatenate([self._events.get(key, news[:0]), news[news[:, 0] > 0]])
            self._events[key], own = events, context.at(np.array([row]))
            state = SeenState(self._game, observations[row], masks[row], events, own)
            for action, chance in self._policy.action_probabilities(state).items():
                chances[row, action] = chance
        return chances

    probabilities = action_chances

    def forget(self, keys: Array) -> None:
        """Drop the events kept under these context keys, whose games are over."""
        for key in keys.tolist():
            self._events.pop(key, None)


class Bot(pyspiel.Bot):  # type: ignore[misc]
    """An OpenSpiel bot that takes the moves of one of our players."""

    def __init__(self, player: Policy, seat: int, seed: int | None):
        super().__init__()
        self._player, self._seat, self._rng = Adapter(player), seat, np.random.default_rng(seed)

    def player_id(self) -> int:
        return self._seat

    def restart_at(self, state: Any) -> None:
        """Do nothing, since each `step` reads the whole game from its state."""

    def step(self, state: Any) -> int:
        """Return the player's action for the seat to move in `state`."""
        game = state.node.game
        compact, masks = _decision(game)
        with context_for(self._player, game) as context:
            return int(self._player.act(compact, masks, self._rng, context)[0])


class PlayersPolicy(SpielPolicy):  # type: ignore[misc]
    """An OpenSpiel policy that gives the `action_chances` of one of our players."""

    def __init__(self, game: Any, player: Any):
        if not hasattr(player, "action_chances"):
            raise UnoError("A policy needs the player's action_chances. Without them, use as_bot.")
        super().__init__(game, list(range(game.num_players())))
        self._player = Adapter(player)

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        """Return each legal action's probability for the seat to move, whatever `player_id` is."""
        game = state.node.game
        compact, masks = _decision(game)
        with context_for(self._player, game) as context:
            (chances,) = self._player.ask("action_chances", compact, masks, context)
        return {action: float(chances[action]) for action in np.flatnonzero(masks[0]).tolist()}


def _decision(game: Game) -> tuple[Array, Array]:
    """Return the compact observation and the mask of the seat to move, as a batch of one."""
    observation, mask = game.observe(game.to_move)
    return compact_observations(observation[None]), mask[None]
