"""The record of one game, rules and random state included. Copying it copies the game.

A record is a `State`, then a `Seat` for each seat that it has room for, then the cards that each
seat knows of each hand. Its size depends on the number of seats, but the types of its parts do not,
so kernels are compiled once for all sizes.
"""

from typing import Annotated, Any, Protocol, TypeAlias, get_type_hints

import numpy as np

from .. import layout
from ..cards import COLOR_COUNT, MAX_CUSTOM_CARDS, RANK_COUNT
from ..effects import MAX_EFFECTS
from ..support.arrays import Array
from .intrinsics import CACHE_LINE

NOBODY = NO_COLOR = NO_CARD = -1
# Rows of cards are padded to a whole number of vector registers.
CARD_ROW = CACHE_LINE
PILE_CAPACITY = 128
OPTION_BYTES = layout.OBSERVATION_SIZE - layout.FIRST_OPTION

# The counters in `Seat.behavior`. Each line has an opportunity, then how often it was taken.
BEHAVIORS = (
    "could_play", "drew_by_choice",
    "drew_playable", "kept_playable",
    "played_draw_four", "bluffed",
    "could_challenge", "challenged", "challenged_rightly",
    "owed_call", "forgot_call",
    "could_catch", "caught",
)  # fmt: skip
(
    COULD_PLAY, DREW_BY_CHOICE,
    DREW_PLAYABLE, KEPT_PLAYABLE,
    PLAYED_DRAW_FOUR, BLUFFED,
    COULD_CHALLENGE, CHALLENGED, CHALLENGED_RIGHTLY,
    OWED_CALL, FORGOT_CALL,
    COULD_CATCH, CAUGHT,
) = range(len(BEHAVIORS))  # fmt: skip

Int64: TypeAlias = Annotated[int, np.int64]
Int8: TypeAlias = Annotated[int, np.int8]
Bool: TypeAlias = Annotated[bool, np.bool_]


class State(Protocol):
    """The part of a game's record that belongs to no seat.

    The fields are in memory order, and those that every step touches come first.
    """

    legal_cards: Int64  # a bit per card
    legal_others: Int64  # a bit per other action, counted from `draw`
    to_move: Int64
    players: Int64
    top: Int64
    color: Int64
    actor: Int64  # the seat whose card is being resolved
    pending_draw: Int64
    pile_size: Int64
    log_cursor: Int64  # the address for the next event, or 0; see `event_log.py`
    trace_address: Int64  # of the attached chance trace, or 0; see `chance_trace.py`
    turns: Annotated[int, np.int32]
    max_turns: Annotated[int, np.int32]
    owes_call: Annotated[int, np.int16]  # a bit per seat that must call if it holds one card
    phase: Int8
    direction: Int8
    previous_color: Int8
    jumps: Int8  # jump-ins since the turn began
    is_opening_card: Bool
    skip_next: Bool
    was_bluff: Bool
    round_just_ended: Bool
    conceded_to: Int8  # 1 + the seat that wins by forfeit in place of the next action, or 0
    stuck: Int8  # 1 + the seat that could not draw, until that has ended the round; otherwise 0
    seat_capacity: Int8  # in a batch, every record has the seats of the largest table

    # The options of `Rules`. One whose value is a word is held as its index in `rules.CHOICES`.
    hand_size: Int8
    first_player: Int8
    opening: Int8
    opening_wild: Int8
    wild_draw_four: Int8
    wilds_block_draw_four: Bool
    two_player_reverse_skips: Bool
    uno_call: Int8
    uno_penalty: Int8
    stacking: Int8
    draw_until_playable: Bool
    forced_play: Bool
    seven_zero: Bool
    jump_in: Bool
    finish_on_number: Bool
    scoring: Int8
    reshuffle: Bool
    colors: Int8  # a bit per color that the deck has

    silent: Int64  # the seat that is being asked to call UNO, or may be caught for not calling
    observed_options: Annotated[Array, np.int8, (OPTION_BYTES,)]  # copied into each observation

    # The copies of each card in the hands and the draw pile. The discard pile is not stored: its
    # order never matters, and it is `deck - undiscarded`.
    undiscarded: Annotated[Array, np.int8, (CARD_ROW,)]
    pile: Annotated[Array, np.int8, (PILE_CAPACITY,)]  # the draw pile; the last card is drawn next

    deck: Annotated[Array, np.int8, (CARD_ROW,)]
    seed: Annotated[Any, np.uint64]
    random_state: Annotated[Any, np.uint64]
    starter: Int64  # this round's first player
    rounds: Int64  # rounds finished
    winner: Int64
    target_score: Int64  # 0 for a single round
    effect_kinds: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_who: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_counts: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]


class Seat(Protocol):
    """One seat's part of a game's record.

    It fills three cache lines: the hand; the other fields that most steps touch; the rest.
    """

    hand: Annotated[Array, np.int8, (CARD_ROW,)]
    held: Int64  # a bit per card in the hand
    known_by: Annotated[int, np.int16]  # a bit per seat that knows some of the hand
    size: Int8
    # Public history; `layout` says what each field means.
    draw_streak: Int8
    named_color: Int8
    played_color: Int8
    left_color: Int8
    plays_by_color: Annotated[Array, np.int8, (COLOR_COUNT,)]
    lacks_color: Annotated[Array, np.int8, (COLOR_COUNT,)]
    lacks_rank: Annotated[Array, np.int8, (RANK_COUNT,)]

    # From here on, the fields stay with the seat when its hand moves.
    reputation: Annotated[Array, np.int8, (layout.REPUTATION_SIZE,)]
    score_percent: Int8
    behavior: Annotated[Array, np.int32, (len(BEHAVIORS),)]
    score: Int64
    round_points: Int64  # won or lost in the last round; all seats' sum to zero
    points: Int64  # the total won by going out, whatever `scoring` is


class Outcome(Protocol):
    """One seat's result in a finished game, kept after its row in a batch is dealt again."""

    winner: Int64
    rounds: Int64
    score: Int64
    points: Int64
    behavior: Annotated[Array, np.int32, (len(BEHAVIORS),)]


def record_of(fields: type, multiple: int = 8) -> np.dtype[Any]:
    """Build the NumPy dtype of a class with annotated fields, such as `State`.

    Its size is padded to a `multiple` of bytes. A row of cards starts on a cache line.
    """
    names, formats, offsets, size = [], [], [], 0
    for name, hint in get_type_hints(fields, include_extras=True).items():
        field = np.dtype([(name, *hint.__metadata__)])[name]
        size += -size % (field.alignment if field.itemsize % CACHE_LINE else CACHE_LINE)
        names.append(name)
        formats.append(field)
        offsets.append(size)
        size += field.itemsize
    size += -size % multiple
    return np.dtype(
        {"names": names, "formats": formats, "offsets": offsets, "itemsize": size}, align=True
    )


def offset_of(record: np.dtype[Any], name: str) -> int:
    """Return the byte offset of a field in a record."""
    fields: Any = record.fields
    return int(fields[name][1])


STATE, SEAT = record_of(State, CACHE_LINE), record_of(Seat, CACHE_LINE)
OUTCOME = record_of(Outcome)
SEAT_BYTES, HAND_BYTES = SEAT.itemsize, offset_of(SEAT, "reputation")
