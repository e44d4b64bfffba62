"""The entry points: loops over a batch of observations."""

import numpy as np

from uno_env import actions, cards, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, SKIP, WILD
from uno_env.jit import entry_point

from ..protocols import Array
from .colors import study_colors
from .columns import BLOCK_SIZE, SEAT_SIZE, SITUATION_SIZE
from .counting import NEXT, TOTAL, seat_in_turn, seat_of
from .hands import SUMMARY_SIZE, summarize_hand
from .hidden import share_out, write_hidden_hand
from .moves import describe_move
from .seats import (
    is_bluff_pending,
    write_fit,
    write_holding,
    write_moment,
    write_rivals,
    write_terms,
)
from .situation import write_neighbor, write_stakes, write_table


@entry_point
def new_scratch() -> tuple[Array, Array, Array]:
    counts = np.zeros((4, TOTAL + 1), np.int32)
    blocks = np.zeros((COLOR_COUNT + 1, BLOCK_SIZE), np.float32)
    return counts, blocks, np.zeros(COLOR_COUNT, np.int64)


@entry_point
def write_features(
    observations: Array,
    masks: Array,
    hands: Array,
    movers: Array,
    situations: Array,
    moves: Array,
    move_ids: Array,
    next_hands: Array,
) -> None:
    """Fill a row of `situations` for each observation, and one of `moves` for each legal action.

    `move_ids` gets each move's row, its place among that row's moves, and its action id. Where
    `hands` has rows, `next_hands` gets what the policy is to guess.
    """
    counts, blocks, order = new_scratch()
    move = 0
    for row in range(len(observations)):
        seen, out = observations[row], situations[row]
        out[:] = 0
        study_colors(seen, counts, blocks, order)
        at = write_table(seen, counts, out)
        for neighbor in range(2):
            at = write_neighbor(seen, counts, neighbor, out, at)
        at = write_stakes(seen, counts, out, at)
        assert at + COLOR_COUNT * BLOCK_SIZE == SITUATION_SIZE
        for place in range(COLOR_COUNT):
            for feature in range(BLOCK_SIZE):
                out[at + place * BLOCK_SIZE + feature] = blocks[order[place], feature]
        if len(hands):
            ahead = (movers[row] + seat_of(seen, NEXT)) % seen[layout.PLAYERS]
            write_hidden_hand(hands[row, ahead], order, next_hands[row])
        first = move
        for action in range(actions.ACTION_COUNT):
            if masks[row, action]:
                describe_move(seen, counts, blocks, action, moves[move])
                move_ids[0, move], move_ids[1, move], move_ids[2, move] = row, move - first, action
                move += 1


@entry_point
def write_seats(
    observations: Array, rows: Array, movers: Array, hands: Array, known: Array, seats: Array
) -> None:
    """Fill a row of `seats` for each seat. `hands` and `known` are a whole batch's."""
    summaries = np.zeros((MAX_PLAYERS, SUMMARY_SIZE), np.int64)
    first = 0
    for place in range(len(rows)):
        seen, row, mover = observations[place], rows[place], movers[place]
        players = int(seen[layout.PLAYERS])
        step = seat_in_turn(seen, 1)
        for seat in range(players):
            viewer = (seat + players - step) % players
            summarize_hand(hands[row, seat], known[row, seat, viewer], summaries[seat])
        actor = (mover + max(seen[layout.LAST_PLAYER] - 1, 0)) % players
        is_bluff = is_bluff_pending(seen, summaries[actor])
        for turns in range(players):
            relative = seat_in_turn(seen, turns)
            seat = (mover + relative) % players
            hand, ahead = summaries[seat], summaries[(seat + step) % players]
            out = seats[first + seat]
            at = write_holding(seen, hands[row, seat], hand, out)
            at = write_fit(seen, hand, ahead, out, at)
            at = write_rivals(hand, ahead, summaries[(seat + players - step) % players], out, at)
            at = write_moment(seen, turns, relative, is_bluff, out, at)
            written = write_terms(seen, relative, out, at)
            assert written == SEAT_SIZE
        first += players


@entry_point
def spread_guesses(observations: Array, guesses: Array, weights: Array) -> None:
    """Turn guesses at what `write_hidden_hand` wrote into a weight for each card."""
    counts, blocks, order = new_scratch()
    for row in range(len(observations)):
        study_colors(observations[row], counts, blocks, order)
        guess, out = guesses[row], weights[row]
        for place in range(COLOR_COUNT):
            first, held, stoppers = (
                order[place] * RANK_COUNT,
                2 * guess[3 * place],
                guess[3 * place + 2],
            )
            share_out(counts, first, first + SKIP, held - stoppers, out)
            share_out(counts, first + SKIP, first + RANK_COUNT, stoppers, out)
        share_out(counts, WILD, CARD_COUNT, 2 * guess[-2], out)
        share_out(counts, cards.WILD_DRAW_FOUR, cards.WILD_DRAW_FOUR + 1, guess[-1], out)
