"""The canonical view's fields, declared once for the encoder and the manual.

As in `layout`, each entry is a whole number times its field's `unit`, and each constant is an
offset. Colors and numbers are in canonical order, and seats in turn order from the observer.
"""

from ... import layout
from ...cards import COLOR_COUNT, MAX_COPIES, MAX_DECK, RANK_COUNT, SKIP, WILD_NAMES
from ...layout import NEIGHBORS

FIELDS = layout.Fields()
NUMBER_COUNT = SKIP
_PER_COLOR = MAX_COPIES * RANK_COUNT
_WILDS = MAX_COPIES * len(WILD_NAMES)
_SIDES = (NEIGHBORS, COLOR_COUNT)
RULES = (
    "players",
    "wild_draw_four",
    "wilds_block_draw_four",
    "two_player_reverse_skips",
    "stacking",
    "draw_until_playable",
    "forced_play",
    "seven_zero",
    "jump_in",
    "finish_on_number",
    "scoring",
    "target_score",
)


def _as_in_raw(name: str, unit: float | None = None) -> int:
    raw = layout.FIELDS[name]
    return FIELDS.add(name, raw.shape, raw.most, unit or raw.unit, raw.meaning)


# fmt: off
# Single cards get a small unit, or they drown the counts, from which a network learns sooner.
HAND = _as_in_raw("hand", 1 / 4)
HELD_COLORS = FIELDS.add("held_colors", (COLOR_COUNT,), _PER_COLOR, 1 / 4,
    "cards of each color in the own hand")
UNSEEN_COLORS = FIELDS.add("unseen_colors", (COLOR_COUNT,), _PER_COLOR, 1 / 32,
    "cards of each color in the draw pile and the other hands together")
UNSEEN_WILDS = FIELDS.add("unseen_wilds", (), _WILDS, 1 / 16, "wild cards, likewise")
TOP = _as_in_raw("top", 1 / 4)
PHASE = _as_in_raw("phase")
PREVIOUS_COLOR = FIELDS.add("previous_color", (COLOR_COUNT,), 1, 1 / 4,
    "one-hot: the color before the top card was played")
PENDING_DRAW = _as_in_raw("pending_draw")
DRAW_PILE = _as_in_raw("draw_pile")
HAND_SIZES = _as_in_raw("hand_sizes")
LACKS_COLOR = FIELDS.add("lacks_color", _SIDES, MAX_DECK, 1 / 4,
    "neighbors: cards still held from when they last drew on the color or discarded all of it")
NAMED_COLORS = FIELDS.add("named_colors", _SIDES, 1, 1 / 4,
    "neighbors, one-hot: the color last named")
PLAYED_COLORS = FIELDS.add("played_colors", _SIDES, 1, 1 / 4, "the color last played, likewise")
LEFT_COLORS = FIELDS.add("left_colors", _SIDES, 1, 1 / 4,
    "the color last switched away from, likewise")
KNOWN_COLORS = FIELDS.add("known_colors", _SIDES, _PER_COLOR, 1 / 2,
    "neighbors: cards of each color that the observer knows them to hold")
KNOWN_WILDS = FIELDS.add("known_wilds", (NEIGHBORS,), _WILDS, 1 / 2, "wild cards, likewise")
SCORES = _as_in_raw("scores")
FACE_VALUES = FIELDS.add("face_values", (NUMBER_COUNT,), NUMBER_COUNT - 1, 1 / 16,
    "in a match, the points that each number scores")
# fmt: on
FIRST_RULE = FIELDS.size
for _name in RULES:
    _as_in_raw(_name)

SIZE, UNITS = FIELDS.size, FIELDS.units
