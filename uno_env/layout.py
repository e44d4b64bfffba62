"""The observation's fields, declared once for the encoder, the decoder and the manual.

Every entry is a small whole number. The compact observation holds it as int8, and the float32
observation holds it times the field's `unit`. Seats are relative: the observer, then clockwise.
The constants from `HAND` to `CUSTOM_EFFECTS` are the offsets of the fields.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .actions import PHASE_OVER
from .cards import (
    CARD_COUNT,
    COLOR_COUNT,
    MAX_COPIES,
    MAX_CUSTOM_CARDS,
    MAX_DECK,
    MAX_PLAYERS,
    RANK_COUNT,
    WILD_NAMES,
)
from .effects import ALL_EFFECTS, MAX_EFFECTS
from .rules import CHOICES, RANGES

VERSION = 0
MAX_TALLY = 15
MAX_ENTRY = 127
# The total of every Draw Two and Wild Draw Four in one stack. Only a reshuffle can allow more.
MAX_PENDING_DRAW = 32
MAX_SUMMARY = 32  # the cap on a count in `known_far`, which only a custom deck can exceed
NEIGHBORS = 2
FAR_SEATS = MAX_PLAYERS - 1 - NEIGHBORS
SUMMARY_ACTIONS, SUMMARY_WILDS, SUMMARY_SIZE = range(COLOR_COUNT, COLOR_COUNT + 3)
BLUFFS_EXPOSED, CHALLENGES_MADE, ACCEPTS_MADE, REPUTATION_SIZE = range(4)
TARGET_SCORE_STEP = 10


@dataclass(frozen=True)
class Field:
    """One named part of the observation.

    Attributes:
        name: The field's key in `FIELDS`.
        start: The offset of its first entry.
        shape: The shape of its entries; `()` for a single number.
        most: The largest whole number that an entry can hold.
        unit: The factor by which the float32 observation scales an entry.
        meaning: Its description in the manual.
    """

    name: str
    start: int
    shape: tuple[int, ...]
    most: int
    unit: float
    meaning: str

    @property
    def stop(self) -> int:
        """The offset just past the field's last entry."""
        return self.start + math.prod(self.shape)

    def of(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Return a view of this field in `[..., size]` observations, with shape `[..., *shape]`."""
        numbers = observations[..., self.start : self.stop]
        return numbers.reshape(observations.shape[:-1] + self.shape)


class Fields(dict[str, Field]):
    """An observation's fields by name, each starting where the one before ends."""

    def add(self, name: str, shape: tuple[int, ...], most: int, unit: float, meaning: str) -> int:
        """Append a field with these attributes of `Field`, and return its offset."""
        self[name] = Field(name, self.size, shape, most, unit, meaning)
        return self[name].start

    @property
    def size(self) -> int:
        """The number of entries in an observation."""
        return max((field.stop for field in self.values()), default=0)

    @property
    def units(self) -> NDArray[np.float32]:
        """The factor that scales each entry of a compact observation to float32, `[size]`."""
        return self._for_each_entry([field.unit for field in self.values()])

    @property
    def highs(self) -> NDArray[np.float32]:
        """The upper bound of each float32 entry at a table without partners, `[size]`."""
        return self._for_each_entry([field.most for field in self.values()]) * self.units

    def highs_with(self, partners: bool) -> NDArray[np.float32]:
        """Return `highs`, with room for the value of `scoring` that means partners if `partners`.

        Other tables keep the lower bound, because saved models compare observation spaces.
        """
        highs = self.highs
        if partners:
            highs[self["scoring"].start] += 1
        return highs

    def _for_each_entry(self, values: list[float]) -> NDArray[np.float32]:
        sizes = [field.stop - field.start for field in self.values()]
        return np.repeat(values, sizes).astype(np.float32)


FIELDS = Fields()
_field = FIELDS.add


def _option(name: str, unit: float = 1) -> int:
    """Add the field that shows the rule option `name`, and return its offset."""
    if name in CHOICES:
        meaning = ", ".join(f"{code} `{word}`" for code, word in enumerate(CHOICES[name]))
        most = len(CHOICES[name]) - 1
        if name == "scoring":
            most -= 1  # leaves out the last value, "partners": see `highs_with`
        return _field(name, (), most, unit, f"the option: {meaning}")
    return _field(name, (), RANGES[name][1] if name in RANGES else 1, unit, "the option")


_SEATS = (MAX_PLAYERS,)
_COLOR_CODE = "1 plus the color's id, or 0 for none"

# fmt: off
HAND = _field("hand", (CARD_COUNT,), MAX_COPIES, 1, "copies of each card in the own hand")
UNSEEN = _field("unseen", (CARD_COUNT,), MAX_COPIES, 1 / 4,
    "copies of each card in the draw pile and the other hands together")
TOP = _field("top", (RANK_COUNT + len(WILD_NAMES),), 1, 1,
    "one-hot: the top card's rank, or after the 13 ranks its kind of wild card")
COLOR = _field("color", (COLOR_COUNT,), 1, 1,
    "one-hot: the current color; none until an opening wild card's color is named")
PHASE = _field("phase", (PHASE_OVER,), 1, 1,
    "one-hot, and all zero when the game is over; another seat's `drawn` or `jump` shows as `play`")
PREVIOUS_COLOR = _field("previous_color", (), COLOR_COUNT, 1 / 4,
    f"the color before the top card was played: {_COLOR_CODE}")
COUNTERCLOCKWISE = _field("counterclockwise", (), 1, 1, "the direction of play")
PENDING_DRAW = _field("pending_draw", (), MAX_PENDING_DRAW, 1 / 4,
    "cards that the next player is about to draw")
DRAW_PILE = _field("draw_pile", (), MAX_DECK, 1 / 128, "cards in the draw pile")
LAST_PLAYER = _field("last_player", (), MAX_PLAYERS, 1 / 8,
    "1 plus the seat that played the top card, or 0 for the opening card")
SILENT_SEAT = _field("silent_seat", (), MAX_PLAYERS, 1 / 8,
    "in `catch`, 1 plus the seat that did not call")

HAND_SIZES = _field("hand_sizes", _SEATS, MAX_DECK, 1 / 8, "cards held; 0 for an empty seat")
SCORES = _field("scores", _SEATS, MAX_ENTRY, 1 / 100, "in a match, percent of the target score")
DRAW_STREAKS = _field("draw_streaks", _SEATS, MAX_TALLY, 1 / 4,
    "`draw` actions since a card was played")
NAMED_COLORS = _field("named_colors", _SEATS, COLOR_COUNT, 1 / 4,
    f"the color last named: {_COLOR_CODE}")
PLAYED_COLORS = _field("played_colors", _SEATS, COLOR_COUNT, 1 / 4,
    "the color last played, likewise")
LEFT_COLORS = _field("left_colors", _SEATS, COLOR_COUNT, 1 / 4,
    "the color last switched away from, likewise")
LACKS_COLOR = _field("lacks_color", (MAX_PLAYERS, COLOR_COUNT), MAX_DECK, 1 / 8,
    "cards still held from when the seat last drew on the color or discarded all of it")

LACKS_RANK = _field("lacks_rank", (NEIGHBORS, RANK_COUNT), MAX_DECK, 1 / 8,
    "neighbors: cards still held from when they last drew on the rank")
PLAYS_BY_COLOR = _field("plays_by_color", (NEIGHBORS, COLOR_COUNT), MAX_TALLY, 1 / 4,
    "neighbors: cards of each color played")
REPUTATION = _field("reputation", (NEIGHBORS, REPUTATION_SIZE), MAX_TALLY, 1 / 4,
    "neighbors, over the match: bluffs exposed, challenges made, chances to challenge let go")
KNOWN = _field("known", (NEIGHBORS, CARD_COUNT), MAX_COPIES, 1,
    "neighbors: copies of each card that the observer knows them to hold")
KNOWN_FAR = _field("known_far", (FAR_SEATS, SUMMARY_SIZE), MAX_SUMMARY, 1 / 4,
    "seats 2 to `players - 2`: known cards of each color, known action cards, known wild cards")

PLAYERS = _option("players", 1 / 8)
HAND_SIZE = _option("hand_size", 1 / 8)
SWAP_HANDS = _option("swap_hands", 1 / 4)
SHUFFLE_HANDS = _option("shuffle_hands", 1 / 4)
PLAYED_WITH_TOO_MUCH = _option("played_with_too_much", 1 / 4)
OPENING = _option("opening")
OPENING_WILD = _option("opening_wild")
WILD_DRAW_FOUR = _option("wild_draw_four")
WILDS_BLOCK_DRAW_FOUR = _option("wilds_block_draw_four")
TWO_PLAYER_REVERSE_SKIPS = _option("two_player_reverse_skips")
UNO_CALL = _option("uno_call")
UNO_PENALTY = _option("uno_penalty", 1 / 4)
STACKING = _option("stacking")
DRAW_UNTIL_PLAYABLE = _option("draw_until_playable")
FORCED_PLAY = _option("forced_play")
SEVEN_ZERO = _option("seven_zero")
JUMP_IN = _option("jump_in")
FINISH_ON_NUMBER = _option("finish_on_number")
SCORING = _option("scoring")
TARGET_SCORE = _field("target_score", (), MAX_ENTRY, 1 / 50,
    "the option in tens, rounded up; 0 for a single round")
CUSTOM_CARDS = _field("custom_cards", (), MAX_CUSTOM_CARDS, 1 / 4, "Customizable cards in the deck")
CUSTOM_EFFECTS = _field("custom_effects", (MAX_CUSTOM_CARDS, MAX_EFFECTS), len(ALL_EFFECTS), 1 / 64,
    "each Customizable card's effects by code, or 0 for none")
# fmt: on

OBSERVATION_SIZE, UNITS, HIGHS = FIELDS.size, FIELDS.units, FIELDS.highs
FIRST_OPTION = PLAYERS
