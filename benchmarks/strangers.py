"""Players that neither champion has met.

They enter a tournament as `benchmarks/strangers.py:Bluffer` and so on.
"""

import collections

import numpy as np

from uno_agents import load
from uno_agents.models.kernels.habits import HABITS
from uno_agents.players.styles import play_by_habit
from uno_env import Rules, ScriptedPlayer, actions, cards, layout
from uno_env.engine.observation import seat_in_turn
from uno_env.history import Context
from uno_env.observations import compact_observations
from uno_env.support.arrays import Array


class _Greedy:
    takes_compact = True

    def __init__(self, rules: Rules):
        self._greedy = ScriptedPlayer("greedy")


class Bluffer(_Greedy):
    """Plays a Wild Draw Four whenever it may."""

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        usual = self._greedy.act(observations, masks, rng)
        return np.where(masks[:, cards.WILD_DRAW_FOUR], cards.WILD_DRAW_FOUR, usual)


class Challenger(_Greedy):
    """Challenges every Wild Draw Four."""

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        usual = self._greedy.act(observations, masks, rng)
        return np.where(masks[:, actions.CHALLENGE], actions.CHALLENGE, usual)


class Counter(_Greedy):
    """Counts the unseen cards and the draws, and leaves the next player the fewest answers."""

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        compact = compact_observations(observations)
        usual = self._greedy.act(compact, masks, rng)

        def field(name: str) -> Array:
            return layout.FIELDS[name].of(compact).astype(np.float32)

        rows, side = np.arange(len(compact)), compact[:, layout.COUNTERCLOCKWISE]
        seat = seat_in_turn(compact.T, 1)
        size = field("hand_sizes")[rows, seat, None]
        grid = (-1, cards.COLOR_COUNT, cards.RANK_COUNT)
        unseen = field("unseen")
        shares = (unseen / unseen.sum(axis=1, keepdims=True))[:, : cards.WILD].reshape(grid)
        of_color = (size - field("lacks_color")[rows, seat]) * shares.sum(axis=2)
        of_rank = (size - field("lacks_rank")[rows, side]) * shares.sum(axis=1)

        color_worth = field("hand")[:, : cards.WILD].reshape(grid).sum(axis=2) - 2 * of_color
        is_action = np.arange(cards.RANK_COUNT) >= cards.SKIP
        card_worth = color_worth[:, :, None] + np.where(is_action, 2, -2 * of_rank)[:, None, :]
        legal_cards = masks[:, : cards.WILD] != 0
        best_card = np.where(legal_cards, card_worth.reshape(len(compact), -1), -np.inf).argmax(
            axis=1
        )
        best_color = actions.FIRST_COLOR + color_worth.argmax(axis=1)
        otherwise = np.where(masks[:, actions.FIRST_COLOR], best_color, usual)
        return np.where(legal_cards.any(axis=1), best_card, otherwise)


class Turncoat(_Greedy):
    """Plays as `greedy` does for about a third of a round or a match, and then as `champion`."""

    wants_context = True

    def __init__(self, rules: Rules):
        super().__init__(rules)
        self._champion, self._patience = load("champion"), 80 if rules.target_score else 8
        self._decisions = collections.Counter[int]()

    def act(
        self, observations: Array, masks: Array, rng: np.random.Generator, context: Context
    ) -> Array:
        self._decisions.update(keys := context.keys.tolist())
        has_turned = np.array([self._decisions[key] > self._patience for key in keys])
        chosen = self._greedy.act(observations, masks, rng)
        if has_turned.any():
            chosen[has_turned] = self._champion.act(
                observations[has_turned], masks[has_turned], rng
            )
        return chosen

    def forget(self, keys: Array) -> None:
        for key in keys.tolist():
            del self._decisions[key]


class _HeldOut:
    """A scripted style that is ruled by a habit which no style in training has."""

    takes_compact = True
    habit: str

    def __init__(self, rules: Rules):
        own = {"is_scripted": 1, "likes_actions": 0.4, "likes_own_color": 0.2, self.habit: 1}
        self._habits = np.array([[own.get(name, 0) for name in HABITS]], np.float32)

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        habits = self._habits.repeat(len(masks), 0)
        return play_by_habit(habits, compact_observations(observations), masks, rng)


class Dumper(_HeldOut):
    """Plays the card that is worth the most points."""

    habit = "dumps_points"


class Switcher(_HeldOut):
    """Changes the color whenever it can."""

    habit = "switches"


class Stayer(_HeldOut):
    """Keeps the color whenever it can."""

    habit = "keeps_color"
