"""OpenSpiel's states: a node of the game, or only what one seat knows of one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyspiel

from ...history import Context
from ...nodes import Node
from ...observations import decode_observation
from ...support.arrays import Array
from ...support.errors import UnoError
from .views import NOTHING_SEEN, View


class UnoState(pyspiel.State):  # type: ignore[misc]
    """An OpenSpiel state of `python_uno`, which wraps a `Node` of the game tree."""

    def __init__(self, game: Any):
        super().__init__(game)
        self.node: Node = game.root

    def current_player(self) -> int:
        """Return the seat to move, or OpenSpiel's id for chance or for a finished game."""
        if self.node.outcomes:
            return int(pyspiel.PlayerId.CHANCE)
        return int(pyspiel.PlayerId.TERMINAL) if self.is_terminal() else self.node.game.to_move

    def is_terminal(self) -> bool:
        return not self.node.outcomes and self.node.game.phase == "over"

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Return `(outcome, probability)` pairs: card ids, or seats if the starter is drawn."""
        return list(self.node.outcomes)

    def returns(self) -> list[float]:
        """Return each seat's payoff as `reward="win"` pays it: all zero unless somebody won."""
        rules, winners = self.node.game.rules, self.node.game.winners
        loss = -1 / (rules.teams - 1) if winners else 0.0
        return [1.0 if seat in winners else loss for seat in range(rules.players)]

    def resample_from_infostate(self, player: int, uniform: Callable[[], float]) -> "UnoState":
        """Return a random state that `player` cannot tell from this one.

        Args:
            player: The seat to move.
            uniform: Returns a random number in [0, 1). It is called once, for a seed.

        Raises:
            UnoError: If `player` is not to move.
        """
        state = UnoState(self.get_game())
        for action in self.node.resampled(player, np.random.default_rng(int(uniform() * 2**53))):
            state.apply_action(action)
        return state

    def view(self, seat: int) -> View:
        """Return what a seat knows of this state, for an `Observer` to encode."""
        game = self.node.game
        if not self.node.is_dealt:
            return NOTHING_SEEN
        phase = game.phase if self.current_player() == seat else None
        return View(
            lambda: game.observe(seat)[0],
            lambda: game.events(seat),
            lambda: game.history(seat),
            phase,
        )

    def _legal_actions(self, player: int) -> list[int]:
        game = self.node.game
        return [game.rules.actions.index(name) for name in game.legal_actions()]

    def _apply_action(self, action: int) -> None:
        self.node = self.node.after(int(action))

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self.node.game.rules
        if player != pyspiel.PlayerId.CHANCE:
            return rules.actions[action]
        picks_starter = not self.node.steps and rules.first_player == "random"
        return f"seat {action} starts" if picks_starter else f"deal {rules.actions[action]}"

    def __str__(self) -> str:
        lines = map(str, self.node.game.history(None) if self.node.is_dealt else [])
        return "\n".join([*lines, f"actions: {[each.action for each in self.node.steps]}"])


class SeenState(UnoState):
    """The state that an OpenSpiel policy gets in our tournaments: one seat's view only.

    It has no hidden cards, so it cannot be cloned or played on.
    """

    def __init__(self, game: Any, observation: Array, mask: Array, events: Array, context: Context):
        pyspiel.State.__init__(self, game)
        self._seat, self._legal = int(context.seats[0]), np.flatnonzero(mask).tolist()
        phase = decode_observation(observation).phase
        self._view = View(lambda: observation, lambda: events, lambda: context.history(0), phase)

    def current_player(self) -> int:
        return self._seat

    def is_terminal(self) -> bool:
        return False

    def is_chance_node(self) -> bool:
        return False

    def view(self, seat: int) -> View:
        return self._view if seat == self._seat else self._refuse()

    def _legal_actions(self, player: int) -> list[int]:
        legal: list[int] = self._legal
        return legal

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise UnoError(
            "In a tournament a policy gets only its own information state and legal actions. To "
            "meet a bot that searches, play in OpenSpiel, with game.as_bot(player, seat)."
        )

    _apply_action = resample_from_infostate = _refuse
    clone = child = history = history_str = full_history = _refuse
    node = property(_refuse)
