"""A table's deck, as the copies of each card by id: the standard one, or a user's own."""

from collections.abc import Callable, Mapping, Sequence

from . import cards
from .support.errors import UnoError, plain, quoted, whole_number

# Wild cards whose copies are an option of their own.
COUNTED_WILDS = {
    "played_with_too_much": cards.PLAYED_WITH_TOO_MUCH,
    "swap_hands": cards.SWAP_HANDS,
    "shuffle_hands": cards.SHUFFLE_HANDS,
}
_COLORS_OF_ANY_EDITION = ("red", "pink", "yellow", "green", "blue")


class StandardDeck(tuple[int, ...]):
    """Marks a deck as derived from the other options, so that it is rebuilt when they change."""

    def __repr__(self) -> str:
        return "None"


def standard_deck(wilds: Sequence[int], custom_cards: int) -> StandardDeck:
    """Return the 108 classic cards, plus `wilds` copies of `COUNTED_WILDS` and the custom cards."""
    color = (1,) + (2,) * (cards.RANK_COUNT - 1)
    custom = (int(n < custom_cards) for n in range(cards.MAX_CUSTOM_CARDS))
    return StandardDeck((*color * cards.COLOR_COUNT, 4, 4, *wilds, *custom))


def read_deck(given: object, card_id: Callable[[str], int]) -> list[int] | None:
    """Return the copies of each card by id, or None for the standard deck."""
    if given is None or isinstance(given, StandardDeck):
        return None
    if isinstance(given, str) and plain(given) == "none":
        return None
    if isinstance(given, tuple | list) and len(given) == cards.CARD_COUNT:
        return [whole_number("A card's copies", each, 0, cards.MAX_COPIES) for each in given]
    if not isinstance(given, Mapping):
        raise UnoError(
            'deck is a table of cards and their copies, like {"red-1": 2, "wild": 1}, '
            f"not {quoted(given)}."
        )
    copies: dict[int, int] = {}
    for name, count in given.items():
        if _is_colored_wild(name):
            raise UnoError(
                f"There is no card {quoted(name)}: a wild card has no color. Name it without one, "
                'as in {"wild-draw-four": 2}.'
            )
        if card_id(name) in copies:
            raise UnoError(f"The deck names {quoted(name)} twice. Remove one.")
        copies[card_id(name)] = whole_number(f"The copies of {name}", count, 0, cards.MAX_COPIES)
    return [copies.get(card, 0) for card in range(cards.CARD_COUNT)]


def _is_colored_wild(name: object) -> bool:
    spelled = cards.read_card(str(name), _COLORS_OF_ANY_EDITION, is_played=True)
    return bool(spelled and spelled.named_color)


def opening_cards(deck: Sequence[int], opening: str, opening_wild: str) -> int:
    """Count the cards of `deck` that may open a round under these two options."""
    if opening == "number":
        return sum(deck[card] for card in range(cards.WILD) if card % cards.RANK_COUNT < cards.SKIP)
    wilds_put_back = deck[cards.WILD] if opening_wild == "reshuffle" else 0
    return sum(deck) - deck[cards.WILD_DRAW_FOUR] - wilds_put_back


def colors_in(deck: Sequence[int]) -> list[int]:
    """Return the ids of the colors of which `deck` has a card."""
    return sorted({card // cards.RANK_COUNT for card in range(cards.WILD) if deck[card]})
