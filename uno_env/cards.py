"""Card ids and names. A colored card's id is `13 * color + rank`; the wild cards follow."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from .support.errors import plain

COLOR_COUNT = 4
RANK_NAMES = (*"0123456789", "skip", "reverse", "draw-two")
RANK_COUNT = len(RANK_NAMES)
SKIP, REVERSE, DRAW_TWO = range(10, 13)

WILD_NAMES = (
    "wild",
    "wild-draw-four",
    "wild-played-with-too-much",
    "wild-swap-hands",
    "wild-shuffle-hands",
    "wild-custom-1",
    "wild-custom-2",
    "wild-custom-3",
)
WILD = COLOR_COUNT * RANK_COUNT
WILD_DRAW_FOUR, PLAYED_WITH_TOO_MUCH, SWAP_HANDS, SHUFFLE_HANDS, FIRST_CUSTOM = range(
    WILD + 1, WILD + 6
)
CARD_COUNT = WILD + len(WILD_NAMES)

MAX_PLAYERS = 10
MAX_COPIES = 4
MAX_CUSTOM_CARDS = CARD_COUNT - FIRST_CUSTOM
MAX_DECK = 108 + 3 * MAX_COPIES + MAX_CUSTOM_CARDS

# The points that each card scores, by id (rule 20 in docs/rules.md).
POINTS = (*range(10), 20, 20, 20) * COLOR_COUNT + (50, 50, 50) + (40,) * 5

NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def _draws(count: int) -> tuple[str, ...]:
    """Return the ways to type a card that makes a player draw `count`, such as `+2` and `d2`."""
    verbs = ("+", "plus", "draw", "take", "pickup")
    amounts = (str(count), NUMBER_WORDS[count])
    return f"d{count}", f"{count}+", *(verb + amount for verb in verbs for amount in amounts)


_SHORTHANDS = {
    **{str(digit): (word,) for digit, word in enumerate(NUMBER_WORDS)},
    **{f"wild-custom-{number}": (f"custom{NUMBER_WORDS[number]}",) for number in (1, 2, 3)},
    "skip": ("s",),
    "reverse": ("r", "rev"),
    "draw-two": _draws(2),
    "wild-draw-four": _draws(4),
    "wild-played-with-too-much": ("pwtm",),
    "wild-swap-hands": ("swap",),
    "wild-shuffle-hands": ("shuffle",),
}


class Spelled(NamedTuple):
    """A card's id as parsed from a typed name, with any color that was typed beside a wild card."""

    card: int
    named_color: str | None = None  # the color typed with a wild card, as in RLCard's `g-wild`


def card_names(colors: Sequence[str]) -> tuple[str, ...]:
    """Return every card's name in the order of the ids, given the names of the four colors."""
    return (*(f"{color}-{rank}" for color in colors for rank in RANK_NAMES), *WILD_NAMES)


def read_card(name: str, colors: tuple[str, ...], is_played: bool = False) -> Spelled | None:
    """Parse a card's name as people type it, such as `R5`, `red three`, `blue +2` or `Wild Draw 4`.

    Args:
        name: The typed name, in any letter case and with any separators.
        colors: The names of the four colors, as in `Rules.colors`.
        is_played: Whether the name describes a play, in which a wild card comes with a color. Only
            then is `red +4` accepted, since there is no such card.

    Returns:
        The card's id and any color named with a wild card, or None if the name is no card's.
    """
    spelled = _spellings(colors).get(plain(name).replace("card", "").replace("number", ""))
    if spelled and spelled.named_color and not is_played and "wild" not in plain(name):
        return None
    return spelled


@functools.cache
def _spellings(colors: tuple[str, ...]) -> dict[str, Spelled]:
    """Map every accepted spelling, in lower case and without separators, to its card."""
    found = {}
    for color_id, color in enumerate(colors):
        for rank_id, rank in enumerate(RANK_NAMES):
            for ending in (plain(rank), *_SHORTHANDS[rank]):
                for spelling in (color + ending, color[0] + ending, ending + color):
                    found[spelling] = Spelled(color_id * RANK_COUNT + rank_id)
    for card, name in enumerate(WILD_NAMES, start=WILD):
        kinds = (plain(name).removeprefix("wild"), *_SHORTHANDS.get(name, ()))
        # "4" and "four" need "wild" or "w" before them, since alone they mean a number card.
        endings = (*kinds, "4", "four") if card == WILD_DRAW_FOUR else kinds
        whole = ["wild" + each for each in endings]
        whole += [kind + end for kind in kinds if kind for end in ("", "wild")]
        found |= dict.fromkeys([*whole, *("w" + each for each in endings)], Spelled(card))
        for color, each in itertools.product(colors, whole):
            for spelling in (color + each, color[0] + each, each + color):
                found.setdefault(spelling, Spelled(card, color))
    return found
