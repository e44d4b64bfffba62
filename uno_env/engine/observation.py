"""Encoding a seat's observation and mask, and helpers for kernels that read observations."""

from typing import Any

import numpy as np
from numba import types

from .. import layout
from ..actions import (
    ACTION_COUNT,
    DRAW,
    PHASE_CATCH,
    PHASE_OVER,
    PHASE_PLAY,
    PRIVATE_PHASES,
)
from ..cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD
from ..layout import OBSERVATION_SIZE, REPUTATION_SIZE, SUMMARY_SIZE, UNITS
from ..support.arrays import Array
from ..support.jit import inlined, kernel
from .accessors import known_cards, seat_of
from .intrinsics import (
    LANES,
    WIDE_LANES,
    clear_bytes,
    copy_bytes,
    lowest_bit,
    read_bits,
    scaling,
    scratch,
    write_bits,
)
from .state import CARD_ROW, NO_COLOR, OPTION_BYTES, Seat, State
from .table import color_of, rank_of, seat_at

_LAST_BITS = ACTION_COUNT - LANES
# Each card's entry in the one-hot field `top`: its rank, or after the ranks its kind of wild card.
_TOP_ENTRIES = np.array(
    [card % RANK_COUNT if card < WILD else RANK_COUNT + card - WILD for card in range(CARD_COUNT)],
    np.uint16,
) + np.uint16(layout.TOP)
new_observation = scratch(types.int8, OBSERVATION_SIZE)
# scale_observation(compact, out) converts to floats, by multiplying each entry by its unit.
scale_observation = scaling(UNITS)


@inlined
def seat_in_turn(observation: Array, turns: int) -> Any:
    """Return the relative seat that plays `turns` after the observer, or before if negative.

    `observation` is compact (int8). This also works outside kernels, and for many observations at
    once if they are transposed.
    """
    players = observation[layout.PLAYERS]
    seat = turns * (1 - 2 * observation[layout.COUNTERCLOCKWISE])
    return seat + players * (seat < 0) - players * (seat >= players)


@inlined
def neighbor_seat(observation: Array, neighbor: int) -> Any:
    """Return the relative seat of neighbor 0, the next in turn, or 1, the one before."""
    return seat_in_turn(observation, 1 - 2 * neighbor)


@inlined
def neighbor_row(observation: Array, neighbor: int) -> Any:
    """Return a neighbor's row in the fields that have two: clockwise, then counterclockwise."""
    return neighbor ^ observation[layout.COUNTERCLOCKWISE]


@inlined
def write_observation(game: State, seat: int, out: Array) -> None:
    """Write a seat's compact observation to `out`, an int8 row."""
    clear_bytes(out, layout.TOP, layout.FIRST_OPTION - layout.TOP)  # the rest is written whole
    copy_bytes(out, layout.HAND, seat_of(game, seat).hand, CARD_COUNT)
    # The padding spills zeros into the next field, which is written later.
    for card in range(CARD_ROW):
        out[layout.UNSEEN + card] = game.undiscarded[card] - seat_of(game, seat).hand[card]
    write_table(game, seat, out)
    for distance in range(game.players):
        write_seat(seat_of(game, seat_at(game, seat, distance)), distance, out)
    write_neighbor(game, seat, seat_at(game, seat, 1), 0, out)
    write_neighbor(game, seat, seat_at(game, seat, -1), 1, out)
    for distance in range(2, game.players - 1):
        owner = seat_at(game, seat, distance)
        if seat_of(game, owner).known_by >> seat & 1:
            summarize_known(
                game, seat, owner, layout.KNOWN_FAR + (distance - 2) * SUMMARY_SIZE, out
            )
    copy_bytes(out, layout.FIRST_OPTION, game.observed_options, OPTION_BYTES)


@inlined
def write_table(game: State, seat: int, out: Array) -> None:
    """Write the fields that belong to no seat, such as the top card, the color and the phase."""
    out[_TOP_ENTRIES[np.uint64(game.top)]] = 1
    if game.color != NO_COLOR:
        out[np.uint64(layout.COLOR + game.color)] = 1
    phase = game.phase
    if seat != game.to_move and phase in PRIVATE_PHASES:
        phase = PHASE_PLAY
    if phase != PHASE_OVER:
        out[layout.PHASE + phase] = 1
    if phase == PHASE_CATCH:
        out[layout.SILENT_SEAT] = 1 + seat_at(game, game.silent, -seat)
    if not game.is_opening_card:
        out[layout.LAST_PLAYER] = 1 + seat_at(game, game.actor, -seat)
    out[layout.PREVIOUS_COLOR] = game.previous_color + 1
    out[layout.COUNTERCLOCKWISE] = game.direction < 0
    out[layout.PENDING_DRAW] = min(game.pending_draw, layout.MAX_PENDING_DRAW)
    out[layout.DRAW_PILE] = game.pile_size


@inlined
def write_seat(seat: Seat, distance: int, out: Array) -> None:
    """Write the public fields of the seat that is `distance` clockwise from the observer."""
    out[layout.HAND_SIZES + distance] = seat.size
    out[layout.SCORES + distance] = seat.score_percent
    out[layout.DRAW_STREAKS + distance] = seat.draw_streak
    out[layout.NAMED_COLORS + distance] = seat.named_color
    out[layout.PLAYED_COLORS + distance] = seat.played_color
    out[layout.LEFT_COLORS + distance] = seat.left_color
    copy_row(out, layout.LACKS_COLOR, distance, seat.lacks_color, COLOR_COUNT)


@inlined
def write_neighbor(game: State, viewer: int, seat: int, side: int, out: Array) -> None:
    """Write the fields that only the two neighbors have, in their row `side`."""
    neighbor = seat_of(game, seat)
    copy_row(out, layout.LACKS_RANK, side, neighbor.lacks_rank, RANK_COUNT)
    copy_row(out, layout.PLAYS_BY_COLOR, side, neighbor.plays_by_color, COLOR_COUNT)
    copy_row(out, layout.REPUTATION, side, neighbor.reputation, REPUTATION_SIZE)
    if neighbor.known_by >> viewer & 1:
        copy_row(out, layout.KNOWN, side, known_cards(game, seat, viewer), CARD_COUNT)


@inlined
def copy_row(out: Array, field: int, row: int, source: Array, width: int) -> None:
    """Copy `source` to one row of the two-dimensional field that starts at offset `field`."""
    copy_bytes(out, field + row * width, source, width)


@kernel
def summarize_known(game: State, viewer: int, owner: int, start: int, out: Array) -> None:
    """Count the cards that `viewer` knows `owner` to hold, by color and kind, into `out`."""
    cards = seat_of(game, owner).held
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        copies = known_cards(game, owner, viewer)[card]
        out[start + (color_of(card) if card < WILD else layout.SUMMARY_WILDS)] += copies
        if rank_of(card) >= SKIP:
            out[start + layout.SUMMARY_ACTIONS] += copies
    for index in range(start, start + SUMMARY_SIZE):
        out[index] = min(out[index], layout.MAX_SUMMARY)


@inlined
def write_mask(game: State, seat: int, mask: Array) -> None:
    """Write a seat's action mask, which is all zero unless the seat is to move."""
    is_asked = seat == game.to_move
    cards, others = game.legal_cards * is_asked, game.legal_others * is_asked
    for first in (0, WIDE_LANES, ACTION_COUNT - WIDE_LANES):
        write_bits(mask, first, cards >> first | others << DRAW - first)


@inlined
def read_mask(mask: Array) -> tuple[int, int]:
    """Pack a mask into two bit sets, like a game's `legal_cards` and `legal_others`."""
    cards = 0
    for first in range(0, DRAW, LANES):
        cards |= read_bits(mask, first) << first
    others = read_bits(mask, DRAW) | read_bits(mask, _LAST_BITS) << _LAST_BITS - DRAW
    return cards & (1 << DRAW) - 1, others
