"""A seat's observation, written in the order of `layout`, and where it has each seat."""

from typing import Any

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
from .machine import copy_bytes, lowest_bit
from .state import CARD_ROW, NO_COLOR, OPTION_BYTES, State
from .table import color_of, rank_of, seat_at


@inlined
def seat_in_turn(observation: Array, turns: int) -> Any:
    """Where a compact observation has the seat whose turn is that many away, or that many back.

    It also works outside kernels, and for many observations at once if they are transposed.
    """
    players = observation[layout.PLAYERS]
    seat = turns * (1 - 2 * observation[layout.COUNTERCLOCKWISE])
    return seat + players * (seat < 0) - players * (seat >= players)


@inlined
def neighbor_seat(observation: Array, neighbor: int) -> Any:
    """Neighbor 0 is the next seat in turn, and neighbor 1 the one before."""
    return seat_in_turn(observation, 1 - 2 * neighbor)


@inlined
def neighbor_row(observation: Array, neighbor: int) -> Any:
    """That neighbor's row in the fields that have one for each side."""
    return neighbor ^ observation[layout.COUNTERCLOCKWISE]


@inlined
def write_observation(game: State, seat: int, out: Array) -> None:
    """Fill `out`, an int8 row."""
    for place in range(OBSERVATION_SIZE):
        out[place] = 0
    copy_bytes(out, layout.HAND, game.hands[seat], CARD_COUNT)
    # The padding spills zeros into the next field, which is written later.
    for card in range(CARD_ROW):
        out[layout.UNSEEN + card] = game.undiscarded[card] - game.hands[seat, card]
    write_table(game, seat, out)
    for distance in range(game.players):
        write_seat(game, seat_at(game, seat, distance), distance, out)
    write_neighbor(game, seat, seat_at(game, seat, 1), 0, out)
    write_neighbor(game, seat, seat_at(game, seat, -1), 1, out)
    for distance in range(2, game.players - 1):
        owner = seat_at(game, seat, distance)
        if game.watchers[owner] >> seat & 1:
            summarize_known(
                game, seat, owner, layout.KNOWN_FAR + (distance - 2) * SUMMARY_SIZE, out
            )
    copy_bytes(out, layout.FIRST_OPTION, game.observed_options, OPTION_BYTES)


@inlined
def write_table(game: State, seat: int, out: Array) -> None:
    out[layout.TOP + (rank_of(game.top) if game.top < WILD else RANK_COUNT + game.top - WILD)] = 1
    if game.color != NO_COLOR:
        out[layout.COLOR + game.color] = 1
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
def write_seat(game: State, seat: int, distance: int, out: Array) -> None:
    out[layout.HAND_SIZES + distance] = game.sizes[seat]
    out[layout.SCORES + distance] = game.score_percents[seat]
    out[layout.DRAW_STREAKS + distance] = game.draw_streaks[seat]
    out[layout.NAMED_COLORS + distance] = game.named_colors[seat]
    out[layout.PLAYED_COLORS + distance] = game.played_colors[seat]
    out[layout.LEFT_COLORS + distance] = game.left_colors[seat]
    copy_row(out, layout.LACKS_COLOR, distance, game.lacks_color[seat], COLOR_COUNT)


@inlined
def write_neighbor(game: State, viewer: int, seat: int, side: int, out: Array) -> None:
    copy_row(out, layout.LACKS_RANK, side, game.lacks_rank[seat], RANK_COUNT)
    copy_row(out, layout.PLAYS_BY_COLOR, side, game.plays_by_color[seat], COLOR_COUNT)
    copy_row(out, layout.REPUTATION, side, game.reputation[seat], REPUTATION_SIZE)
    if game.watchers[seat] >> viewer & 1:
        copy_row(out, layout.KNOWN, side, game.known[seat, viewer], CARD_COUNT)


@inlined
def copy_row(out: Array, field: int, row: int, source: Array, width: int) -> None:
    copy_bytes(out, field + row * width, source, width)


@kernel
def summarize_known(game: State, viewer: int, owner: int, start: int, out: Array) -> None:
    cards = game.held[owner]
    while cards:
        card = lowest_bit(cards)
        cards &= cards - 1
        copies = game.known[owner, viewer, card]
        out[start + (color_of(card) if card < WILD else layout.SUMMARY_WILDS)] += copies
        if rank_of(card) >= SKIP:
            out[start + layout.SUMMARY_ACTIONS] += copies
    for place in range(start, start + SUMMARY_SIZE):
        out[place] = min(out[place], layout.MAX_SUMMARY)


@inlined
def scale_observation(compact: Array, out: Array) -> None:
    for place in range(OBSERVATION_SIZE):
        out[place] = compact[place] * UNITS[place]


@inlined
def write_mask(game: State, seat: int, mask: Array) -> None:
    for action in range(ACTION_COUNT):
        mask[action] = 0
    if seat == game.to_move:
        mark_bits(mask, 0, game.legal_cards)
        mark_bits(mask, DRAW, game.legal_others)


@inlined
def mark_bits(mask: Array, first: int, bits: int) -> None:
    while bits:
        mask[first + lowest_bit(bits)] = 1
        bits &= bits - 1
