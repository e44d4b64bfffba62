"""The deal and the opening card (rules 1 to 3)."""

from typing import Any

from numba import types

from .. import events
from ..cards import CARD_COUNT, DRAW_TWO, REVERSE, SKIP, WILD, WILD_DRAW_FOUR
from ..support.arrays import Array
from ..support.jit import kernel, rare
from .accessors import seat_of
from .event_log import emit, emit_card, emit_hands
from .hands import deal_cards, draw_cards, empty_hands, put_on_pile, take_from_pile
from .intrinsics import clear_bytes, copy_bytes, scratch
from .options import OPEN_ON_NUMBER, RESHUFFLE_OPENING_WILD
from .phases import ask_color, begin_turn
from .rng import random_below, seed_round, shuffle_pile
from .state import CARD_ROW, HAND_BYTES, NO_COLOR, NOBODY, SEAT_BYTES, State
from .table import NUMBER_CARDS, color_of, next_seat, rank_of, seat_at

_new_counts = scratch(types.int8, CARD_ROW)


@rare
def clear_game(game: State, seed: Any) -> None:
    """Start a new game from `seed`: reset the scores and counters, and pick the first player."""
    game.seed = seed
    game.rounds = game.conceded_to = 0
    game.winner = NOBODY
    game.round_just_ended = False
    for seat in range(game.players):
        clear_bytes(seat_of(game, seat), HAND_BYTES, SEAT_BYTES - HAND_BYTES)
    seed_round(game)
    game.starter = game.first_player
    if game.starter == NOBODY:
        game.starter = random_below(game, game.players)


@kernel
def clear_table(game: State) -> None:
    """Reset the game to the start of a round, with empty hands and empty piles."""
    empty_hands(game)
    game.direction = 1
    game.color = game.previous_color = NO_COLOR
    game.actor = game.starter
    game.is_opening_card = True
    game.skip_next = game.was_bluff = False
    game.turns = game.owes_call = game.pending_draw = game.pile_size = 0
    copy_bytes(game.undiscarded, 0, game.deck, CARD_ROW)


@kernel
def build_pile(game: State, stacked: Array) -> None:
    """Build the draw pile from the cards that are neither held nor discarded.

    The `stacked` cards go on top, the first one to be drawn next. The rest are shuffled under them.
    """
    for card in stacked:
        game.undiscarded[card] -= 1
    copies = _new_counts()
    copy_bytes(copies, 0, game.undiscarded, CARD_ROW)
    for seat in range(game.players):
        for card in range(CARD_ROW):
            copies[card] -= seat_of(game, seat).hand[card]
    for card in range(CARD_COUNT):
        put_on_pile(game, card, copies[card])
    shuffle_pile(game, 0, game.pile_size)
    for card in stacked[::-1]:
        put_on_pile(game, card, 1)
        game.undiscarded[card] += 1


@kernel
def turn_up(game: State) -> None:
    """Move the next card of the draw pile to the top of the discard pile."""
    game.top = take_from_pile(game)
    game.undiscarded[game.top] -= 1
    emit_card(game, events.TURN_UP, NOBODY, game.top)


@kernel
def turn_up_number(game: State) -> bool:
    """Turn up cards until one is a number (rule 2). Return False if the pile holds none."""
    while game.pile_size > 0:
        turn_up(game)
        if NUMBER_CARDS >> game.top & 1:
            return True
    return False


@kernel
def turn_up_opening_card(game: State) -> None:
    """Turn up the opening card, shuffling back any that may not open (rule 3)."""
    turn_up(game)
    while game.top == WILD_DRAW_FOUR or (
        game.top == WILD and game.opening_wild == RESHUFFLE_OPENING_WILD
    ):
        emit_card(game, events.PUT_BACK, NOBODY, game.top)
        game.undiscarded[game.top] += 1
        put_on_pile(game, game.top, 1)
        shuffle_pile(game, 0, game.pile_size)
        turn_up(game)


@kernel
def act_on_opening_card(game: State) -> None:
    """Apply the opening card's effect, and ask for the first decision (rule 3)."""
    game.color = color_of(game.top)
    rank, first = rank_of(game.top), game.starter
    if game.top >= WILD:
        ask_color(game)
        return
    if rank == REVERSE:
        game.direction = -1
        emit(game, events.REVERSE, NOBODY, NOBODY, game.direction)
    elif rank == DRAW_TWO:
        draw_cards(game, first, 2)
    if rank in (SKIP, DRAW_TWO):
        emit(game, events.SKIP, first)
    begin_turn(game, next_seat(game, first) if rank >= SKIP else first)


@kernel
def deal_round(game: State, stacked: Array) -> None:
    """Deal a round, `stacked` cards first, and ask for its first decision.

    If the round must open on a number and the pile has none, deal again without `stacked`.
    """
    while True:
        clear_table(game)
        build_pile(game, stacked)
        deal_cards(game, game.starter, game.players * game.hand_size, 0)
        emit(game, events.ROUND, game.starter, NOBODY, game.rounds + 1)
        emit_hands(game, events.DEAL)
        if game.opening != OPEN_ON_NUMBER:
            turn_up_opening_card(game)
            break
        if turn_up_number(game):
            break
        stacked = stacked[:0]
    act_on_opening_card(game)


@kernel
def deal_next_round(game: State) -> None:
    """Deal a match's next round, which the next seat clockwise starts (rule 21)."""
    seed_round(game)
    game.starter = seat_at(game, game.starter, 1)
    deal_round(game, game.pile[:0])
