"""The entry points: loops over a batch of observations, which fill records of `declared`."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS
from uno_env.engine.observation import seat_in_turn
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point

from .beliefs import write_card_weights
from .colors import COLOR_SIZE, study_colors
from .counting import COUNT_ROWS, OWN, POOL, TOTAL
from .declared import BELIEF, COLOR, MOVE, SEAT, SITUATION, as_records
from .hands import SUMMARY_SIZE, summarize_hand
from .moves import write_move
from .seats import (
    is_bluff_pending,
    write_fit,
    write_holding,
    write_moment,
    write_neighbors,
    write_terms,
)
from .situation import write_hand, write_neighbor, write_stakes, write_surroundings

Scratch = tuple[Array, Array, Array, Array]


def write_features(
    observations: Array,
    masks: Array,
    situations: Array,
    moves: Array,
    move_owners: Array,
    move_actions: Array,
    orders: Array,
) -> None:
    """Fill a row of `situations` for each observation, and one of `moves` for each legal action.

    Each move's observation and action id, and each observation's order of the colors, are noted.
    """
    situations.fill(0)
    _write_features(
        observations, masks, _new_scratch(), as_records(situations, SITUATION),
        as_records(moves, MOVE), moves, move_owners, move_actions, orders,
    )  # fmt: skip


def write_seats(
    observations: Array, rows: Array, movers: Array, hands: Array, known: Array, seats: Array
) -> None:
    """Fill a row of `seats` for each seat. `hands` and `known` are a whole batch's."""
    _write_seats(observations, rows, movers, hands, known, as_records(seats, SEAT))


def write_beliefs(observations: Array, predicted: Array, weights: Array) -> None:
    """Turn the network's predictions of the next hand into a weight for each card."""
    _write_beliefs(observations, as_records(predicted, BELIEF), _new_scratch(), weights)


def _new_scratch() -> Scratch:
    """The arguments of `study_colors`. A record does not keep its array alive, so we own them."""
    color_rows = np.zeros((COLOR_COUNT + 1, COLOR_SIZE), np.float32)
    counts, order = np.zeros((COUNT_ROWS, TOTAL + 1), np.int32), np.zeros(COLOR_COUNT, np.int64)
    return counts, as_records(color_rows, COLOR), color_rows, order


@entry_point
def _write_features(
    observations: Array,
    masks: Array,
    scratch: Scratch,
    situations: Array,
    moves: Array,
    move_rows: Array,
    move_owners: Array,
    move_actions: Array,
    orders: Array,
) -> None:
    counts, colors, color_rows, order = scratch
    move = 0
    for row in range(len(observations)):
        observation, out = observations[row], situations[row]
        study_colors(observation, counts, colors, color_rows, order)
        write_hand(observation, counts[OWN], out.hand)
        write_surroundings(observation, counts[POOL], out.surroundings)
        for neighbor in range(layout.NEIGHBORS):
            write_neighbor(observation, counts, neighbor, out.neighbors[neighbor])
        write_stakes(observation, counts[OWN], out.stakes)
        for place in range(COLOR_COUNT):
            out.colors[place] = colors[order[place]]
            orders[row, place] = order[place]
        for action in range(actions.ACTION_COUNT):
            if masks[row, action]:
                write_move(observation, counts, colors, action, moves[move], move_rows[move])
                move_owners[move], move_actions[move] = row, action
                move += 1


@entry_point
def _write_seats(
    observations: Array, rows: Array, movers: Array, hands: Array, known: Array, seats: Array
) -> None:
    summaries = np.zeros((MAX_PLAYERS, SUMMARY_SIZE), np.int64)
    first = 0
    for place in range(len(rows)):
        observation, row, mover = observations[place], rows[place], movers[place]
        players = int(observation[layout.PLAYERS])
        step = seat_in_turn(observation, 1)
        for seat in range(players):
            viewer = (seat + players - step) % players
            summarize_hand(hands[row, seat], known[row, seat, viewer], summaries[seat])
        actor = (mover + max(observation[layout.LAST_PLAYER] - 1, 0)) % players
        was_bluff = is_bluff_pending(observation, summaries[actor])
        for turns in range(players):
            relative = seat_in_turn(observation, turns)
            seat = (mover + relative) % players
            hand, ahead = summaries[seat], summaries[(seat + step) % players]
            out = seats[first + seat]
            write_holding(observation, hands[row, seat], hand, out.holding)
            write_fit(observation, hand, ahead, out.fit)
            write_neighbors(hand, ahead, summaries[(seat + players - step) % players], out)
            write_moment(observation, turns, relative, was_bluff, out.moment)
            write_terms(observation, relative, out.terms)
        first += players


@entry_point
def _write_beliefs(observations: Array, beliefs: Array, scratch: Scratch, weights: Array) -> None:
    counts, colors, color_rows, order = scratch
    for row in range(len(observations)):
        study_colors(observations[row], counts, colors, color_rows, order)
        write_card_weights(beliefs[row], counts, order, weights[row])
