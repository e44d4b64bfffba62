"""Scripted players that others have published, written anew from their behavior.

`docs/players.md` describes and credits them. The benchmark's scores rest on them, so their play
must never change.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from uno_env import ScriptedPlayer
from uno_env.actions import FIRST_COLOR, FIRST_TARGET, PHASE_COLOR, PHASE_DRAWN, PHASE_PLAY
from uno_env.cards import (
    CARD_COUNT,
    COLOR_COUNT,
    DRAW_TWO,
    RANK_COUNT,
    REVERSE,
    SKIP,
    WILD,
    WILD_DRAW_FOUR,
)
from uno_env.layout import FIELDS
from uno_env.policy import checked_compact_inputs, no_legal_action
from uno_env.support.arrays import Array, sample_places

# The actions of a turn, which are the cards, `draw` and `pass`; and those that name a color.
_TURN, _COLORS = slice(FIRST_COLOR), slice(FIRST_COLOR, FIRST_TARGET)
_GREEDY = ScriptedPlayer("greedy")


class PublishedPlayer(ABC):
    """A published strategy, which chooses the card of a turn and the color of a wild card.

    The originals' games have no other decisions. Calls, catches, challenges, stacks, jumps and
    targets are therefore left to `greedy`.
    """

    name: ClassVar[str]
    takes_compact = True

    def act(self, observations: ArrayLike, masks: ArrayLike, rng: np.random.Generator) -> Array:
        """Return `[n]` legal action ids, drawn by `action_chances`."""
        return sample_places(self.action_chances(observations, masks), rng)

    def action_chances(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """Return the probability with which `act` takes each action.

        Args:
            observations: `[n, 494]`, float32 or compact int8, each of a seat that is to move.
            masks: `[n, 79]`, with 1 for each legal action.

        Returns:
            `[n, 79]` probabilities.

        Raises:
            UnoError: If a shape is wrong, or a mask has no legal action.
        """
        compact, legal = checked_compact_inputs(observations, masks)
        chances, phase = _GREEDY.action_chances(compact, legal), _field(compact, "phase")
        if not (has_move := legal.any(axis=1)).all():
            raise no_legal_action(int(has_move.argmin()))
        for is_asked, actions, weigh in (
            (phase[:, PHASE_PLAY] | phase[:, PHASE_DRAWN], _TURN, self.weigh_turn),
            (phase[:, PHASE_COLOR], _COLORS, self.weigh_colors),
        ):
            if len(rows := np.flatnonzero(is_asked)):
                weights = weigh(compact[rows], legal[rows, actions] != 0)
                chances[rows, actions] = weights / weights.sum(axis=1, keepdims=True)
        return chances

    @abstractmethod
    def weigh_turn(self, compact: Array, legal: Array) -> Array:
        """Return the odds of each card, `draw` and `pass`, given which are `legal`, `[n, 62]`."""

    @abstractmethod
    def weigh_colors(self, compact: Array, legal: Array) -> Array:
        """Return the odds of naming each color, given which are `legal`, `[n, 4]`."""


def _by_kind(
    *, number: int, reverse: int, skip: int, draw_two: int, wild: int, draw_four: int
) -> Array:
    """Return a value for each action of a turn by its kind of card, and 0 for `draw` and `pass`."""
    ranks = np.full(RANK_COUNT, number)
    ranks[[REVERSE, SKIP, DRAW_TWO]] = reverse, skip, draw_two
    values = np.zeros(FIRST_COLOR, np.int8)
    values[:WILD], values[WILD:CARD_COUNT] = np.tile(ranks, COLOR_COUNT), wild
    values[WILD_DRAW_FOUR] = draw_four
    return values


class RLCardRule(PublishedPlayer):
    """RLCard's `uno-rule-v1`: any colored card at random, or else a Wild, or else a Draw Four.

    The original takes a Wild Draw Four whenever it is offered, but RLCard offers that card only
    when no other fits. Here the last resort is the player's own.
    """

    name = "rlcard-rule"
    _PRIORITIES = _by_kind(number=3, reverse=3, skip=3, draw_two=3, wild=2, draw_four=1)

    def weigh_turn(self, compact: Array, legal: Array) -> Array:
        weights = _best(legal, self._PRIORITIES).astype(np.int8)
        weights[:, :CARD_COUNT] *= _field(compact, "hand")  # each copy is as likely as any other
        return weights

    def weigh_colors(self, compact: Array, legal: Array) -> Array:
        held = _by_color(compact, "hand").sum(axis=2)
        return _best(legal, held * _is_on_draw_four(compact)[:, None])


class UnoAI(PublishedPlayer):
    """`MixBot2` of Christoph Hausner's UnoAI, with the settings that it has for winning games.

    It ranks cards by kind. Ties go to its longest color, and then to the card that the next mover
    is least able to follow. The original counts cards with a memory; this one reads the same hints
    from the observation.
    """

    name = "unoai"
    _PRIORITIES = _by_kind(draw_two=6, skip=5, number=4, reverse=3, draw_four=2, wild=1)
    _LAST_CARD_PRIORITIES = _by_kind(draw_two=6, draw_four=5, skip=4, reverse=3, number=2, wild=1)
    # Each wild card is held back while the hand has more colored cards than this.
    _MOST_COLORED = np.where(np.arange(WILD, CARD_COUNT) == WILD_DRAW_FOUR, 4, 2)
    _MOST_WITH_DRAWN_WILD = 2  # cards in the hand, for a wild card to be played as it is drawn
    _TURNS_ON = _by_kind(number=1, wild=1, skip=2, draw_two=2, draw_four=2, reverse=-1)

    def weigh_turn(self, compact: Array, legal: Array) -> Array:
        options = _best(legal, self._priorities(compact))
        # Only colored cards have tie-breaks, and most decisions need none.
        tied = np.flatnonzero(options[:, :WILD].sum(axis=1) > 1)
        options[tied, :WILD] = self._break_ties(compact[tied], options[tied, :WILD])
        return options

    def weigh_colors(self, compact: Array, legal: Array) -> Array:
        held = _by_color(compact, "hand").sum(axis=2)
        is_long = held >= np.maximum(held.max(axis=1, keepdims=True) - 1, 1)
        seats = _seat_in_turn(compact, 1 + _is_on_draw_four(compact))
        answers = _possible_cards(compact, seats).sum(axis=2) * (seats != 0)[:, None]
        return _best(_best(legal, is_long), -answers)

    def _priorities(self, compact: Array) -> Array:
        """Return each action's priority. A card that is held back ranks below `draw` and `pass`."""
        sizes = _field(compact, "hand_sizes")
        is_threat = sizes[np.arange(len(sizes)), _seat_in_turn(compact, 1)] == 1
        priorities = np.where(is_threat[:, None], self._LAST_CARD_PRIORITIES, self._PRIORITIES)
        reverses = priorities[:, REVERSE:WILD:RANK_COUNT]
        np.copyto(reverses, priorities[:, [SKIP]], where=_reverse_skips(compact)[:, None])
        colored = _field(compact, "hand")[:, :WILD].sum(axis=1, keepdims=True)
        is_held_back = np.where(
            _field(compact, "phase")[:, [PHASE_DRAWN]],
            sizes[:, :1] > self._MOST_WITH_DRAWN_WILD,
            (colored > self._MOST_COLORED) & ~is_threat[:, None],
        )
        priorities[:, WILD:CARD_COUNT] -= self._PRIORITIES.max() * is_held_back
        return priorities

    def _break_ties(self, compact: Array, options: Array) -> Array:
        """Narrow `options`, `[n, 52]` colored cards of equal priority."""
        hand = _by_color(compact, "hand")
        held = hand.sum(axis=2)
        is_longest = held == held.max(axis=1, keepdims=True)
        options = _best(options, is_longest.repeat(RANK_COUNT, axis=1))

        turns = self._TURNS_ON[options.argmax(axis=1)]
        seats = _seat_in_turn(compact, np.where(_reverse_skips(compact) & (turns < 0), 2, turns))
        # If it moves again itself, it too is to be left without an answer, as in the original.
        wilds = _field(compact, "hand")[:, WILD:].sum(axis=1, keepdims=True)
        can_go_on = _matches(hand) - 1 + wilds > 0
        answers = _matches(_possible_cards(compact, seats))
        return _best(options, -np.where(seats[:, None] == 0, can_go_on, answers))


PUBLISHED: Mapping[str, type[PublishedPlayer]] = {each.name: each for each in (RLCardRule, UnoAI)}


def _best(options: Array, scores: Array) -> Array:
    """Keep those of each row's `options`, `[n, k]` bool, that have the highest score."""
    masked = np.where(options, scores, np.int16(-999))
    best: Array = masked == masked.max(axis=1, keepdims=True)
    return best


def _field(compact: Array, name: str) -> Array:
    return FIELDS[name].of(compact)


def _by_color(compact: Array, name: str) -> Array:
    """Return the colored cards of a field that counts cards, `[n, colors, ranks]`."""
    return _field(compact, name)[:, :WILD].reshape(-1, COLOR_COUNT, RANK_COUNT)


def _is_on_draw_four(compact: Array) -> Array:
    return _field(compact, "top")[:, RANK_COUNT + WILD_DRAW_FOUR - WILD]


def _reverse_skips(compact: Array) -> Array:
    skips: Array = _field(compact, "players") * _field(compact, "two_player_reverse_skips") == 2
    return skips


def _seat_in_turn(compact: Array, turns: Array | int) -> Array:
    """Return the relative seat that plays `turns` after the observer."""
    direction = 1 - 2 * _field(compact, "counterclockwise")
    seats: Array = turns * direction % _field(compact, "players")
    return seats


def _possible_cards(compact: Array, seats: Array) -> Array:
    """Return the most copies of each colored card that each row's seat can hold, `[n, 4, 13]`.

    A seat that drew is taken to have lacked that color and rank, so it can hold only as many such
    cards as it has received since. An observation shows the ranks of the two neighbors alone.
    """
    rows = np.arange(len(seats))
    is_neighbor = (seats == 1) | (seats == _field(compact, "players") - 1)
    by_color = _field(compact, "lacks_color")[rows, seats]
    by_rank = _field(compact, "lacks_rank")[rows, np.where(seats == 1, 0, 1)] * is_neighbor[:, None]
    lacking = np.maximum(by_color[:, :, None], by_rank[:, None, :])
    received = _field(compact, "hand_sizes")[rows, seats, None, None] - lacking
    unseen = _by_color(compact, "unseen")
    return np.where(lacking > 0, np.minimum(unseen, received), unseen)


def _matches(cards: Array) -> Array:
    """Count the `cards`, `[n, 4, 13]`, that share each colored card's color or rank, `[n, 52]`."""
    counts: Array = cards.sum(axis=2, keepdims=True) + cards.sum(axis=1, keepdims=True) - cards
    return counts.reshape(-1, WILD)
