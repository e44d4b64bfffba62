"""The record of one game, rules and random state included. Copying it copies the game.

A record is a `State`, then a `Seat` for each seat that it has room for, then what each of those
knows of each hand. So its size follows the table, and kernels are compiled once for all sizes.
"""

from typing import Annotated, Any, Protocol, TypeAlias, get_type_hints

import numpy as np

from .. import layout
from ..cards import COLOR_COUNT, MAX_CUSTOM_CARDS, RANK_COUNT
from ..effects import MAX_EFFECTS
from ..support.arrays import Array
from .machine import CACHE_LINE

NOBODY = NO_COLOR = NO_CARD = -1
# Rows of cards are padded to a whole number of vector registers.
CARD_ROW = CACHE_LINE
PILE_ROOM = 128
OPTION_BYTES = layout.OBSERVATION_SIZE - layout.FIRST_OPTION

# What each seat did, in pairs of a chance and the times it was taken.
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

# Whatever is passed between kernels is 64 bits wide, or each width would be compiled anew.
Whole: TypeAlias = Annotated[int, np.int64]
Small: TypeAlias = Annotated[int, np.int8]
Flag: TypeAlias = Annotated[bool, np.bool_]


class State(Protocol):
    """The fields in the order of memory: those that every step touches come first."""

    legal_cards: Whole  # a bit per card
    legal_others: Whole  # a bit per other action, counted from `draw`
    to_move: Whole
    players: Whole
    top: Whole
    color: Whole
    actor: Whole  # the seat whose card is being resolved
    pending_draw: Whole
    pile_size: Whole
    tape: Whole  # where the next event goes, or 0; see `tape.py`
    script: Whole  # the address of the cards that are to be drawn, or 0; see `script.py`
    turns: Annotated[int, np.int32]
    max_turns: Annotated[int, np.int32]
    owing: Annotated[int, np.int16]  # a bit per seat that must call if it holds one card
    phase: Small
    direction: Small
    previous_color: Small
    jumps: Small  # since the turn began
    is_opening_card: Flag
    skip_next: Flag
    was_bluff: Flag
    round_just_ended: Flag
    conceded_to: Small  # one more than the seat that wins in place of the next action, or 0
    stuck: Small  # one more than the seat that could not draw, until that has ended the round
    room: Small  # the seats in this record, which in a batch are those of its largest table

    # Options. A choice is held as its place in `rules.CHOICES`.
    hand_size: Small
    first_player: Small
    opening: Small
    opening_wild: Small
    wild_draw_four: Small
    wilds_block_draw_four: Flag
    two_player_reverse_skips: Flag
    uno_call: Small
    uno_penalty: Small
    stacking: Small
    draw_until_playable: Flag
    forced_play: Flag
    seven_zero: Flag
    jump_in: Flag
    finish_on_number: Flag
    scoring: Small
    reshuffle: Flag
    colors: Small  # a bit per color that the deck has

    silent: Whole  # the seat whose call is being settled
    observed_options: Annotated[Array, np.int8, (OPTION_BYTES,)]

    # The discard pile's order never matters, so it is whatever the deck has beyond these.
    undiscarded: Annotated[Array, np.int8, (CARD_ROW,)]
    pile: Annotated[Array, np.int8, (PILE_ROOM,)]  # the draw pile; the last card is drawn next

    deck: Annotated[Array, np.int8, (CARD_ROW,)]
    seed: Annotated[Any, np.uint64]
    random_state: Annotated[Any, np.uint64]
    starter: Whole  # this round's first player
    rounds: Whole  # rounds finished
    winner: Whole
    target_score: Whole  # 0 for a single round
    effect_kinds: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_who: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_counts: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]


class Seat(Protocol):
    """Three cache lines: the hand; all else that most steps touch; the rest."""

    hand: Annotated[Array, np.int8, (CARD_ROW,)]
    held: Whole  # a bit per card in the hand
    watchers: Annotated[int, np.int16]  # a bit per seat that knows some of the hand
    size: Small
    # Public history; `layout` says what each field means.
    draw_streak: Small
    named_color: Small
    played_color: Small
    left_color: Small
    plays_by_color: Annotated[Array, np.int8, (COLOR_COUNT,)]
    lacks_color: Annotated[Array, np.int8, (COLOR_COUNT,)]
    lacks_rank: Annotated[Array, np.int8, (RANK_COUNT,)]

    # From here on, the fields stay with the seat when its hand moves.
    reputation: Annotated[Array, np.int8, (layout.REPUTATION_SIZE,)]
    score_percent: Small
    behavior: Annotated[Array, np.int32, (len(BEHAVIORS),)]
    score: Whole
    round_points: Whole  # the last round's, zero-sum
    points: Whole  # won by going out, under any scoring


class Outcome(Protocol):
    """What is kept for each seat of a finished game, once its place in a batch is dealt again."""

    winner: Whole
    rounds: Whole
    score: Whole
    points: Whole
    behavior: Annotated[Array, np.int32, (len(BEHAVIORS),)]


def record_of(fields: type, multiple: int = 8) -> np.dtype[Any]:
    """The dtype of a class like those above. A row of cards starts on a cache line."""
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
    fields: Any = record.fields
    return int(fields[name][1])


STATE, SEAT = record_of(State, CACHE_LINE), record_of(Seat, CACHE_LINE)
OUTCOME = record_of(Outcome)
SEAT_BYTES, HAND_BYTES = SEAT.itemsize, offset_of(SEAT, "reputation")
