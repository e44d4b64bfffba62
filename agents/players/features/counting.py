"""Seats in turn order, and card counting."""

from uno_env import layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, WILD
from uno_env.jit import inlined, kernel

from ..protocols import Array

# Rows of the scratch table of card counts. A row ends with its sums by color, rank and in all.
OWN, POOL, KNOWN_NEXT, KNOWN_PREVIOUS = range(4)
BY_COLOR = CARD_COUNT
WILDS = BY_COLOR + COLOR_COUNT
BY_RANK = WILDS + 1
TOTAL = BY_RANK + RANK_COUNT
NEXT, PREVIOUS = range(2)


@inlined
def seat_in_turn(seen: Array, turns: int) -> int:
    """The clockwise distance of the seat whose turn is that many away."""
    players = int(seen[layout.PLAYERS])
    return (players - turns if seen[layout.COUNTERCLOCKWISE] else turns) % players


@inlined
def side_of(seen: Array, neighbor: int) -> int:
    return neighbor ^ int(seen[layout.COUNTERCLOCKWISE])


@inlined
def seat_of(seen: Array, neighbor: int) -> int:
    return int(seen[layout.PLAYERS]) - 1 if side_of(seen, neighbor) else 1


@inlined
def reverse_skips(seen: Array) -> bool:
    return bool(seen[layout.PLAYERS] == 2 and seen[layout.TWO_PLAYER_REVERSE_SKIPS])


@inlined
def share_lacking(seen: Array, seat: int) -> float:
    """The largest share of the seat's hand that has sat through a draw on one color."""
    lacking = 0
    for color in range(COLOR_COUNT):
        lacking = max(lacking, seen[layout.LACKS_COLOR + seat * COLOR_COUNT + color])
    return float(lacking / max(seen[layout.HAND_SIZES + seat], 1))


@kernel
def closest_to_winning(seen: Array) -> int:
    best = seat_in_turn(seen, 1)
    for turns in range(2, seen[layout.PLAYERS]):
        if seen[layout.HAND_SIZES + seat_in_turn(seen, turns)] < seen[layout.HAND_SIZES + best]:
            best = seat_in_turn(seen, turns)
    return best


@kernel
def sum_counts(row: Array) -> None:
    row[BY_COLOR:] = 0
    for color in range(COLOR_COUNT):
        for rank in range(RANK_COUNT):
            row[BY_COLOR + color] += row[color * RANK_COUNT + rank]
            row[BY_RANK + rank] += row[color * RANK_COUNT + rank]
        row[TOTAL] += row[BY_COLOR + color]
    for card in range(WILD, CARD_COUNT):
        row[WILDS] += row[card]
    row[TOTAL] += row[WILDS]


@kernel
def count_cards(seen: Array, counts: Array) -> None:
    ahead = layout.KNOWN + side_of(seen, NEXT) * CARD_COUNT
    behind = layout.KNOWN + side_of(seen, PREVIOUS) * CARD_COUNT
    two_neighbors = seen[layout.PLAYERS] > 2
    for card in range(CARD_COUNT):
        counts[OWN, card] = seen[layout.HAND + card]
        counts[KNOWN_NEXT, card] = seen[ahead + card]
        counts[KNOWN_PREVIOUS, card] = seen[behind + card]
        placed = seen[ahead + card] + two_neighbors * seen[behind + card]
        counts[POOL, card] = seen[layout.UNSEEN + card] - placed
    for row in range(len(counts)):
        sum_counts(counts[row])


@inlined
def expected_copies(seen: Array, counts: Array, neighbor: int, column: int, lacking: int) -> float:
    """How many of a sort of card the neighbor holds, if `lacking` of their cards are not it."""
    known, size = counts[KNOWN_NEXT + neighbor], seen[layout.HAND_SIZES + seat_of(seen, neighbor)]
    open_cards = min(size - known[TOTAL], size - lacking)
    return float(known[column] + open_cards * counts[POOL, column] / max(counts[POOL, TOTAL], 1))


@inlined
def expected_of_color(seen: Array, counts: Array, neighbor: int, color: int) -> float:
    lacking = seen[layout.LACKS_COLOR + seat_of(seen, neighbor) * COLOR_COUNT + color]
    return expected_copies(seen, counts, neighbor, BY_COLOR + color, lacking)
