"""Card counting, and what an observation says of the other seats."""

from numba import types

from uno_env import layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, DRAW_TWO, RANK_COUNT, REVERSE, SKIP, WILD
from uno_env.engine.observation import neighbor_row, neighbor_seat, seat_in_turn
from uno_env.engine.vectors import loader, store, total
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from .declared import POINTS

# Rows of the scratch array of card counts. The pool is the unseen cards that no neighbor is known
# to hold. A row ends with its sums by color, by rank and in all.
OWN, POOL, KNOWN_NEXT, KNOWN_PREVIOUS, COUNT_ROWS = range(5)
BY_COLOR = CARD_COUNT
WILDS = BY_COLOR + COLOR_COUNT
BY_RANK = WILDS + 1
TOTAL = BY_RANK + RANK_COUNT
NEXT, PREVIOUS = range(layout.NEIGHBORS)

# Each reads a vector of counts from `(array, start)`: of every card, of every rank, and so on.
by_card, by_rank, by_color, by_wild = (
    loader(types.int16, count) for count in (CARD_COUNT, RANK_COUNT, COLOR_COUNT, CARD_COUNT - WILD)
)


@inlined
def points_in(held: Array) -> int:
    """Return the points that some cards are worth, given a count of each card."""
    return total(by_card(held, 0) * by_card(POINTS, 0))


@inlined
def action_cards(counts: Array, first: int) -> int:
    """Count the Skips, Reverses and Draw Twos, among counts by rank that start at `first`."""
    return int(counts[first + SKIP] + counts[first + REVERSE] + counts[first + DRAW_TWO])


@inlined
def hand_size(observation: Array, seat: int) -> int:
    return int(observation[layout.HAND_SIZES + seat])


@inlined
def cards_lacking(observation: Array, seat: int, color: int) -> int:
    """Return how many of the seat's cards are probably not of this color.

    They are those still held from when it last drew on the color, or discarded all of it.
    """
    return int(observation[layout.LACKS_COLOR + seat * COLOR_COUNT + color])


@inlined
def reverse_skips(observation: Array) -> bool:
    """Whether a Reverse acts as a Skip at this table."""
    return bool(observation[layout.PLAYERS] == 2 and observation[layout.TWO_PLAYER_REVERSE_SKIPS])


@inlined
def share_lacking(observation: Array, seat: int) -> float:
    """Return the largest `cards_lacking` over the colors, as a share of the seat's hand."""
    lacking = 0
    for color in range(COLOR_COUNT):
        lacking = max(lacking, cards_lacking(observation, seat, color))
    return lacking / max(hand_size(observation, seat), 1)


@inlined
def closest_to_winning(observation: Array) -> int:
    """Return the opponent with the fewest cards, and of several the first in turn order."""
    best: int = seat_in_turn(observation, 1)
    for turns in range(2, observation[layout.PLAYERS]):
        seat = seat_in_turn(observation, turns)
        if hand_size(observation, seat) < hand_size(observation, best):
            best = seat
    return best


@kernel
def sum_counts(row: Array) -> None:
    """Fill the end of a row of card counts with its sums by color, by rank and in all."""
    ranks = by_rank(row, 0)
    for color in range(1, COLOR_COUNT):
        ranks += by_rank(row, color * RANK_COUNT)
    for color in range(COLOR_COUNT):
        row[BY_COLOR + color] = total(by_rank(row, color * RANK_COUNT))
    row[WILDS] = total(by_wild(row, WILD))
    row[TOTAL] = total(ranks) + row[WILDS]
    store(row, BY_RANK, ranks)


@kernel
def count_cards(observation: Array, counts: Array) -> None:
    """Fill the rows `OWN`, `POOL`, `KNOWN_NEXT` and `KNOWN_PREVIOUS` of `counts`."""
    ahead = by_card(observation, layout.KNOWN + neighbor_row(observation, NEXT) * CARD_COUNT)
    behind = by_card(observation, layout.KNOWN + neighbor_row(observation, PREVIOUS) * CARD_COUNT)
    placed = ahead + behind if observation[layout.PLAYERS] > 2 else ahead
    store(counts[OWN], 0, by_card(observation, layout.HAND))
    store(counts[POOL], 0, by_card(observation, layout.UNSEEN) - placed)
    store(counts[KNOWN_NEXT], 0, ahead)
    store(counts[KNOWN_PREVIOUS], 0, behind)
    for row in range(len(counts)):
        sum_counts(counts[row])


@inlined
def expected_copies(
    observation: Array, counts: Array, neighbor: int, column: int, lacking: int
) -> float:
    """Return how many cards of the kind in `column` the neighbor is expected to hold.

    `lacking` of the neighbor's cards are taken not to be of that kind.
    """
    known = counts[KNOWN_NEXT + neighbor]
    size = hand_size(observation, neighbor_seat(observation, neighbor))
    open_cards = min(size - known[TOTAL], size - lacking)
    return float(known[column] + open_cards * counts[POOL, column] / max(counts[POOL, TOTAL], 1))


@inlined
def expected_of_color(observation: Array, counts: Array, neighbor: int, color: int) -> float:
    lacking = cards_lacking(observation, neighbor_seat(observation, neighbor), color)
    return expected_copies(observation, counts, neighbor, BY_COLOR + color, lacking)
