"""The record of one game, rules and random state included. Copying it copies the game."""

from typing import Annotated, Any, Protocol, TypeAlias, get_type_hints

import numpy as np

from .. import layout
from ..cards import COLOR_COUNT, MAX_CUSTOM_CARDS, MAX_PLAYERS, RANK_COUNT
from ..effects import MAX_EFFECTS
from ..support.arrays import Array

NOBODY = NO_COLOR = NO_CARD = -1
# Rows of cards are padded to a whole number of vector registers.
CARD_ROW = 64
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
PerSeat: TypeAlias = Annotated[Array, np.int8, (MAX_PLAYERS,)]


class State(Protocol):
    """The fields in the order of memory: those that every step touches come first."""

    legal_cards: Whole  # a bit per card
    legal_others: Whole  # a bit per other action, counted from `draw`
    phase: Whole
    to_move: Whole
    players: Whole
    direction: Whole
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
    previous_color: Small
    jumps: Small  # since the turn began
    is_opening_card: Flag
    skip_next: Flag
    was_bluff: Flag
    round_just_ended: Flag
    conceded_to: Small  # one more than the seat that wins in place of the next action, or 0
    stuck: Small  # one more than the seat that could not draw, until that has ended the round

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
    observed_options: Annotated[Array, np.int8, (OPTION_BYTES,)]

    # Public history; `layout` says what each field means.
    sizes: PerSeat
    score_percents: PerSeat
    draw_streaks: PerSeat
    named_colors: PerSeat
    played_colors: PerSeat
    left_colors: PerSeat
    watchers: Annotated[Array, np.int16, (MAX_PLAYERS,)]  # a bit per seat with a row in `known`
    reputation: Annotated[Array, np.int8, (MAX_PLAYERS, layout.REPUTATION_SIZE)]
    lacks_color: Annotated[Array, np.int8, (MAX_PLAYERS, COLOR_COUNT)]
    plays_by_color: Annotated[Array, np.int8, (MAX_PLAYERS, COLOR_COUNT)]
    lacks_rank: Annotated[Array, np.int8, (MAX_PLAYERS, RANK_COUNT)]

    held: Annotated[Array, np.int64, (MAX_PLAYERS,)]  # a bit per card in the hand
    # The discard pile's order never matters, so it is whatever the deck has beyond these.
    undiscarded: Annotated[Array, np.int8, (CARD_ROW,)]
    hands: Annotated[Array, np.int8, (MAX_PLAYERS, CARD_ROW)]
    pile: Annotated[Array, np.int8, (PILE_ROOM,)]  # the draw pile; the last card is drawn next
    behavior: Annotated[Array, np.int32, (MAX_PLAYERS, len(BEHAVIORS))]

    seed: Annotated[Any, np.uint64]
    random_state: Annotated[Any, np.uint64]
    silent: Whole  # the seat whose call is being settled
    starter: Whole  # this round's first player
    rounds: Whole  # rounds finished
    winner: Whole
    target_score: Whole  # 0 for a single round
    scores: Annotated[Array, np.int64, (MAX_PLAYERS,)]
    round_points: Annotated[Array, np.int64, (MAX_PLAYERS,)]  # the last round's, zero-sum
    points: Annotated[Array, np.int64, (MAX_PLAYERS,)]  # won by going out, under any scoring
    deck: Annotated[Array, np.int8, (CARD_ROW,)]
    effect_kinds: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_who: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    effect_counts: Annotated[Array, np.int8, (MAX_CUSTOM_CARDS, MAX_EFFECTS)]
    known: Annotated[Array, np.int8, (MAX_PLAYERS, MAX_PLAYERS, CARD_ROW)]  # [owner, viewer, card]


STATE = np.dtype(
    [
        (name, *hint.__metadata__)
        for name, hint in get_type_hints(State, include_extras=True).items()
    ],
    align=True,
)

# What is kept of a finished game once its place in a batch is dealt again.
OUTCOME = np.dtype(
    [(name, STATE[name]) for name in ("winner", "rounds", "scores", "points", "behavior")],
    align=True,
)


def as_bytes(records: Array) -> Array:
    """Records as rows of bytes, which NumPy copies and pickles far faster than fields."""
    return records.view(np.uint8).reshape(len(records), STATE.itemsize)


def as_records(rows: Array) -> Array:
    return rows.view(STATE).reshape(len(rows))
