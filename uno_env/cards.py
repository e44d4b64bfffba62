"""Card ids and names. A colored card's id is `13 * color + rank`; the wild cards follow."""

from collections.abc import Sequence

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

# Rule 20.
POINTS = (*range(10), 20, 20, 20) * COLOR_COUNT + (50, 50, 50) + (40,) * 5

_RANK_SHORTHANDS = {"skip": ("s",), "reverse": ("r", "rev"), "draw-two": ("+2", "d2", "draw2")}
_WILD_SHORTHANDS = {
    "wild-draw-four": ("+4", "d4", "draw4", "4"),
    "wild-played-with-too-much": ("pwtm",),
    "wild-swap-hands": ("swap",),
    "wild-shuffle-hands": ("shuffle",),
}


def card_names(colors: Sequence[str]) -> tuple[str, ...]:
    return (*(f"{color}-{rank}" for color in colors for rank in RANK_NAMES), *WILD_NAMES)


def spellings(colors: Sequence[str]) -> dict[str, int]:
    """The card id of every name that people type, such as `R5`, `blue +2` and `Wild Draw 4`."""
    ids = {}
    for color_id, color in enumerate(colors):
        for rank_id, rank in enumerate(RANK_NAMES):
            for ending in (plain(rank), *_RANK_SHORTHANDS.get(rank, ())):
                for spelling in (color + ending, color[0] + ending, ending + color):
                    ids[spelling] = color_id * RANK_COUNT + rank_id
    for card, name in enumerate(WILD_NAMES, start=WILD):
        for ending in (plain(name).removeprefix("wild"), *_WILD_SHORTHANDS.get(name, ())):
            ids["wild" + ending] = ids["w" + ending] = card
            if ending and not ending.isdigit():
                ids[ending] = card
    return ids
