"""Validating a position that is written in card names, and converting it to the engine's arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from .cards import CARD_COUNT, RANK_COUNT, WILD, read_card
from .decks import colors_in
from .rules import MAX_SCORE, Rules
from .support.arrays import Array
from .support.errors import UnoError, choose, quoted, whole_number


def card_ids(rules: Rules, name: str, cards: Iterable[str]) -> Array:
    """Convert card names to ids. `name` is what an error message calls the argument."""
    if isinstance(cards, str) or not isinstance(cards, Iterable):
        raise UnoError(f"{name} must be a list of card names, not {quoted(cards)}.")
    return np.array([rules.card_id(card) for card in cards], np.int64)


def count_cards(cards: Array) -> Array:
    """Convert an array of card ids to the copies of each card, `[CARD_COUNT]`."""
    return np.bincount(cards, minlength=CARD_COUNT)


def cards_by_name(rules: Rules, counts: Array) -> list[str]:
    """Convert the copies of each card to a list with a name for each copy."""
    return [rules.actions[card] for card in np.repeat(np.arange(len(counts)), counts)]


def cards_left(rules: Rules, named: Array) -> Array:
    """Return the deck's copies of each card less those `named`, or raise if it has too few."""
    left: Array = np.array(rules.deck) - named
    if (left < 0).any():
        card = (left < 0).argmax()
        raise UnoError(
            f"The deck holds {rules.deck[card]} of {rules.actions[card]}, but {named[card]} "
            f"{'is' if named[card] == 1 else 'are'} named. Remove a card or change the rules."
        )
    return left


def hand_counts(rules: Rules, hands: Sequence[Iterable[str]]) -> Array:
    """Validate a list of hands, and return the copies of each card, `[players, CARD_COUNT]`."""
    if not isinstance(hands, list | tuple) or len(hands) != rules.players:
        raise UnoError(f"hands must be a list of {rules.players} hands, one for each player.")
    counts = np.array([count_cards(card_ids(rules, "Each hand", hand)) for hand in hands])
    sizes = counts.sum(axis=1)
    if not sizes.all():
        seat = sizes.argmin()
        raise UnoError(f"Seat {seat} has no cards, so the round would be over. Give it a card.")
    return counts


def top_card(rules: Rules, top: str, color: str | None) -> tuple[int, str | None]:
    """Return the top card's id and the named color, which `top` may include, as in `g-wild`."""
    spelled = read_card(str(top), rules.colors, is_played=True)
    if spelled is None or spelled.named_color is None:
        return rules.card_id(top), color
    if color is not None and choose("color", color, rules.colors) != spelled.named_color:
        raise UnoError(
            f"The top card names {spelled.named_color}, not {color}. Leave out the color."
        )
    return spelled.card, spelled.named_color


def current_color(rules: Rules, top: int, color: str | None) -> int:
    """Return the id of the current color: the top card's own, or `color` for a wild card."""
    if color is None:
        if top >= WILD:
            raise UnoError(f"The top card is wild, so give a color: {', '.join(rules.colors)}.")
        return top // RANK_COUNT
    named = rules.colors.index(choose("color", color, rules.colors))
    if named not in colors_in(rules.deck):
        raise UnoError(f"The deck has no {rules.colors[named]} card. Name one of its colors.")
    if top < WILD and named != top // RANK_COUNT:
        raise UnoError(
            f"The color cannot be {rules.colors[named]} with {rules.actions[top]} on top. "
            "Give a color only with a wild top card."
        )
    return named


def match_scores(rules: Rules, scores: Sequence[int] | None) -> Array:
    """Validate the scores of an unfinished match, and return them as an array. None gives zeros."""
    if scores is None:
        return np.zeros(rules.players, np.int64)
    if not isinstance(scores, list | tuple | np.ndarray) or len(scores) != rules.players:
        raise UnoError(f"scores must be a list of {rules.players} numbers, one for each player.")
    checked = [whole_number("A score", score, 0, MAX_SCORE) for score in scores]
    if checked != checked[: rules.teams] * (rules.players // rules.teams):
        raise UnoError(f"Partners share their team's score, so scores must alternate: {checked}.")
    in_tiebreak = rules.scoring == "lowest" and checked.count(min(checked)) > 1
    if rules.target_score and max(checked) >= rules.target_score and not in_tiebreak:
        raise UnoError(
            f"A score of {max(checked)} has already ended a match to {rules.target_score}. "
            "Lower it or raise target_score."
        )
    return np.array(checked, np.int64)
