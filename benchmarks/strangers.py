"""Players that `champion` has never met. Each is `greedy` with one habit changed.

They enter a tournament as `benchmarks/strangers.py:Bluffer` and so on.
"""

import numpy as np

from uno_env import Rules, ScriptedPlayer, actions, cards, layout
from uno_env.engine.observation import seat_in_turn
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
