"""The entry points: loops over a batch of observations, which fill records of `declared`."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import COLOR_COUNT, MAX_PLAYERS
from uno_env.engine.intrinsics import prefetch
from uno_env.engine.observation import seat_in_turn
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined

from ...kernels.nonzero import list_nonzero
from .beliefs import write_card_weights
from .colors import COLOR_SIZE, study_colors
from .counting import COUNT_ROWS, OWN, POOL, TOTAL
from .declared import BELIEF, COLOR, MOVE, SEAT, SITUATION, Seat, Situation, copy_features
from .hands import SUMMARY_SIZE, summarize_hand
from .moves import write_move
from .seats import (
    correct_links,
    is_bluff_pending,
    write_fit,
    write_holding,
    write_moment,
    write_neighbors,
    write_terms,
)
from .situation import write_hand, write_neighbor, write_stakes, write_surroundings


@inlined
def write_situation(
    observation: Array, counts: Array, colors: Array, order: Array, out: Situation
) -> None:
    """Write the features of a whole decision into a zeroed `out`. Call `study_colors` first."""
    write_hand(observation, counts[OWN], out.hand)
    write_surroundings(observation, counts[POOL], out.surroundings)
    for neighbor in range(layout.NEIGHBORS):
        write_neighbor(observation, counts, neighbor, out.neighbors[neighbor])
    write_stakes(observation, counts[OWN], out.stakes)
    for place in range(COLOR_COUNT):
        copy_features(out.colors[place], colors[order[place]])


@entry_point
def write_features(
    observations: Array,
    masks: Array,
    situation_rows: Array,
    orders: Array,
    move_rows: Array,
    move_owners: Array,
    move_actions: Array,
    first_owner: int,
) -> None:
    """Write a row of features for each observation, and one for each legal move.

    `orders` gets each observation's order of the colors. `move_owners` gets the index of each
    move's observation, counted from `first_owner`, and `move_actions` gets its action id.
    """
    situations = situation_rows.reshape(-1).view(SITUATION)
    moves = move_rows.reshape(-1).view(MOVE)
    counts, colors, color_rows, order = new_scratch()
    legal = np.empty(actions.ACTION_COUNT, np.int64)
    move = 0
    for row in range(len(observations)):
        observation, out = observations[row], situations[row]
        for place in range(situation_rows.shape[1]):
            situation_rows[row, place] = 0
        study_colors(observation, counts, colors, color_rows, order)
        write_situation(observation, counts, colors, order, out)
        for place in range(COLOR_COUNT):
            orders[row, place] = order[place]
        for place in range(list_nonzero(masks[row], legal)):
            write_move(observation, counts, colors, legal[place], moves[move], move_rows[move])
            move_owners[move], move_actions[move] = first_owner + row, legal[place]
            move += 1


@inlined
def seat_after(observation: Array, seat: int, places: int) -> int:
    """Return the seat that sits `places` clockwise from `seat`, for fewer places than seats."""
    players = int(observation[layout.PLAYERS])
    return seat + places - players * (seat + places >= players)


@inlined
def prefetch_table(
    observations: Array, rows: Array, place: int, hands: Array, known: Array
) -> None:
    """Start loading what `summarize_table` will read of the game at `place`, if there is one."""
    if place < len(rows):
        observation, row = observations[place], rows[place]
        for seat in range(observation[layout.PLAYERS]):
            viewer = seat_after(observation, seat, seat_in_turn(observation, -1))
            prefetch(hands[row, seat], 0)
            prefetch(known[row, seat, viewer], 0)


@inlined
def summarize_table(observation: Array, hands: Array, known: Array, summaries: Array) -> None:
    """Write a summary of each seat's hand, with the cards that the seat before it knows."""
    for seat in range(observation[layout.PLAYERS]):
        viewer = seat_after(observation, seat, seat_in_turn(observation, -1))
        summarize_hand(hands[seat], known[seat, viewer], summaries[seat])


@inlined
def write_seat(
    observation: Array, turns: int, mover: int, hands: Array, summaries: Array, out: Seat
) -> None:
    """Write the features of the seat `turns` after the mover. Call `summarize_table` first."""
    relative = seat_in_turn(observation, turns)
    seat = seat_after(observation, mover, relative)
    hand = summaries[seat]
    ahead = summaries[seat_after(observation, seat, seat_in_turn(observation, 1))]
    behind = summaries[seat_after(observation, seat, seat_in_turn(observation, -1))]
    write_holding(observation, hands[seat], hand, out.holding)
    write_fit(observation, hand, ahead, out.fit)
    write_neighbors(hand, ahead, behind, out)
    write_moment(observation, turns, relative, is_bluff_pending(observation, hand), out.moment)
    write_terms(observation, relative, out.terms)


@entry_point
def write_seats(
    corrects_links: bool,
    observations: Array,
    rows: Array,
    movers: Array,
    hands: Array,
    known: Array,
    seat_rows: Array,
) -> None:
    """Write the critic's features for each seat. `hands` and `known` are a whole batch's.

    Without `corrects_links`, `links` and `is_connected` are those that stored critics learned on.
    """
    seats = seat_rows.reshape(-1).view(SEAT)
    summaries = np.zeros((MAX_PLAYERS, SUMMARY_SIZE), np.int64)
    first = 0
    for place in range(len(rows)):
        observation, row, mover = observations[place], rows[place], movers[place]
        players = int(observation[layout.PLAYERS])
        prefetch_table(observations, rows, place + 1, hands, known)
        summarize_table(observation, hands[row], known[row], summaries)
        for turns in range(players):
            seat = seat_after(observation, mover, seat_in_turn(observation, turns))
            write_seat(observation, turns, mover, hands[row], summaries, seats[first + seat])
            if corrects_links:
                correct_links(summaries[seat], seats[first + seat].holding)
        first += players


@entry_point
def write_beliefs(observations: Array, predicted: Array, weights: Array) -> None:
    """Turn the network's predictions of the next hand into a weight for each card."""
    beliefs = predicted.reshape(-1).view(BELIEF)
    counts, colors, color_rows, order = new_scratch()
    for row in range(len(observations)):
        study_colors(observations[row], counts, colors, color_rows, order)
        write_card_weights(beliefs[row], counts, order, weights[row])


@entry_point
def new_scratch() -> tuple[Array, Array, Array, Array]:
    """Return the scratch arrays of `study_colors`: counts, colors, color_rows and order."""
    color_rows = np.zeros((COLOR_COUNT + 1, COLOR_SIZE), np.float32)
    counts, order = np.zeros((COUNT_ROWS, TOTAL + 1), np.int16), np.zeros(COLOR_COUNT, np.int64)
    return counts, color_rows.reshape(-1).view(COLOR), color_rows, order
