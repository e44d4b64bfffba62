"""How cards look in pictures and on pages. Each color has a shape too, for color-blind readers."""

from typing import NamedTuple

from ..cards import WILD_NAMES

INK, PAPER, CARD_BACK = "#1b1f2a", "#f7f5ef", "#46506b"


class Look(NamedTuple):
    """How the cards of one color are drawn."""

    fill: str
    ink: str  # the color of what is drawn on the fill
    shape: str


LOOKS = {
    "red": Look("#d23b34", "#ffffff", "circle"),
    "pink": Look("#d63a90", "#ffffff", "circle"),
    "yellow": Look("#f3c623", INK, "triangle"),
    "green": Look("#1b8748", "#ffffff", "square"),
    "blue": Look("#2b6fd6", "#ffffff", "diamond"),
}
WILD_MARKS = dict(zip(WILD_NAMES, ("W", "+4", "TM", "SW", "SH", "C1", "C2", "C3"), strict=True))
