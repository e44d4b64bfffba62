"""What the coach believes about the next player's hand, by color."""

from typing import NamedTuple

import numpy as np

from uno_env import Game, determinize
from uno_env.cards import COLOR_COUNT, RANK_COUNT
from uno_env.engine.observation import seat_in_turn
from uno_env.support.arrays import Array

from .appraisal import Deals
from .info_states import InfoState

_GROUP_STARTS = RANK_COUNT * np.arange(COLOR_COUNT + 1)  # the wild cards follow the last color


class Belief(NamedTuple):
    """The next player's hand as the deals have it, in five groups: the colors, and wild cards."""

    seat: int
    groups: list[str]
    chances: list[float]  # that it holds at least one card of each group
    cards: list[float]  # the expected number of them

    @classmethod
    def of(cls, state: InfoState, deals: Deals) -> "Belief":
        """Return the belief that these deals of a state express."""
        if deals.draw_four:
            games = deals.draw_four.deal(deals.seeds, events=False)
        else:
            each = state.roots.at(np.zeros(len(deals.seeds), np.int64))
            games = determinize(state.rules, *each[:2], deals.seeds, each.beliefs)
        seat = int(seat_in_turn(state.observation, 1))
        counts = by_group(games.hands[:, seat])
        chances, cards = (np.average(e, 0, deals.weights).tolist() for e in (counts > 0, counts))
        groups = [*state.rules.colors, "wild"]
        return cls((state.seat + seat) % state.rules.players, groups, chances, cards)

    def truth(self, game: Game) -> list[int]:
        """Return how many cards of each group the seat really holds, which the mover cannot see."""
        held = [card.partition("-")[0] for card in game.hand(self.seat)]
        return [held.count(group) for group in self.groups]


def by_group(hands: Array) -> Array:
    """Return the cards of each color and the wild cards, `[..., 5]`, in hands of `[..., cards]`."""
    return np.add.reduceat(hands, _GROUP_STARTS, axis=-1, dtype=np.int64)
