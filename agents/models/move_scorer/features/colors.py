"""The features of each color, and the order in which the network reads the colors."""

import numpy as np

from uno_env import layout
from uno_env.cards import COLOR_COUNT, DRAW_TWO, RANK_COUNT, REVERSE, SKIP
from uno_env.engine.intrinsics import count_bits
from uno_env.engine.observation import neighbor_row, neighbor_seat
from uno_env.engine.vectors import nonzero_bits, total
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    NEXT,
    OWN,
    POOL,
    PREVIOUS,
    TOTAL,
    action_cards,
    by_rank,
    cards_lacking,
    closest_to_winning,
    count_cards,
    expected_of_color,
    hand_size,
)
from .declared import (
    COLOR,
    POINTS,
    Color,
    NeighborColor,
    chance_of_none,
    copy_features,
    flag,
    size_of,
)

COLOR_SIZE = size_of(COLOR)
_SMALL = np.float32(1 / 64)


@inlined
def write_neighbor_color(
    observation: Array, counts: Array, color: int, neighbor: int, out: NeighborColor
) -> None:
    seat, row = neighbor_seat(observation, neighbor), neighbor_row(observation, neighbor)
    size = max(hand_size(observation, seat), 1)
    out.lacking_share = cards_lacking(observation, seat, color) / size
    out.chance_of_none = chance_of_none(expected_of_color(observation, counts, neighbor, color))
    out.named = flag(observation[layout.NAMED_COLORS + seat] == color + 1)
    out.played = flag(observation[layout.PLAYED_COLORS + seat] == color + 1)
    out.left = flag(observation[layout.LEFT_COLORS + seat] == color + 1)
    out.plays = observation[layout.PLAYS_BY_COLOR + row * COLOR_COUNT + color] / 4
    out.known = min(counts[KNOWN_NEXT + neighbor, BY_COLOR + color], 4) / 2


@inlined
def write_color(observation: Array, counts: Array, color: int, out: Color) -> None:
    own, pool, known, first = counts[OWN], counts[POOL], counts[KNOWN_NEXT], color * RANK_COUNT
    held, of_any_color = by_rank(own, first), by_rank(own, BY_RANK)
    ranks, points = nonzero_bits(held), total(held * by_rank(POINTS, 0))
    links = count_bits(ranks & nonzero_bits(of_any_color - held))
    known_links = count_bits(nonzero_bits(by_rank(known, first)) & nonzero_bits(of_any_color))
    per_fair_share, leader = COLOR_COUNT / max(pool[TOTAL], 1), closest_to_winning(observation)
    leader_size = max(hand_size(observation, leader), 1)

    out.numbers = (own[BY_COLOR + color] - action_cards(own, first)) / 2
    out.skips = own[first + SKIP]
    out.reverses = own[first + REVERSE]
    out.draw_twos = own[first + DRAW_TWO]
    out.holds_none = flag(own[BY_COLOR + color] == 0)
    out.links = links / 2
    out.points = flag(observation[layout.TARGET_SCORE]) * points / 40
    out.unseen_share = pool[BY_COLOR + color] * per_fair_share * 2 - 2
    out.unseen_action_cards = action_cards(pool, first) * per_fair_share * 2
    out.is_current = flag(observation[layout.COLOR + color])
    out.was_previous = flag(observation[layout.PREVIOUS_COLOR] == color + 1)
    out.own_lacking_share = cards_lacking(observation, 0, color) / max(own[TOTAL], 1)
    out.leader_lacking_share = cards_lacking(observation, leader, color) / leader_size
    out.leader_named = flag(observation[layout.NAMED_COLORS + leader] == color + 1)
    out.holds_top_rank = flag(ranks & nonzero_bits(by_rank(observation, layout.TOP)))
    out.known_links = known_links / 2
    out.known_action_cards = action_cards(known, first)
    write_neighbor_color(observation, counts, color, NEXT, out.neighbors[NEXT])
    if observation[layout.PLAYERS] == 2:
        copy_features(out.neighbors[PREVIOUS], out.neighbors[NEXT])
    else:
        write_neighbor_color(observation, counts, color, PREVIOUS, out.neighbors[PREVIOUS])


@kernel
def order_colors(observation: Array, counts: Array, color_rows: Array, order: Array) -> None:
    """Write the colors to `order`: the current one first, then by the number of cards held.

    The sum of a color's features breaks ties.
    """
    keys = color_rows[COLOR_COUNT]
    for color in range(COLOR_COUNT):
        keys[color] = 200 * observation[layout.COLOR + color] + counts[OWN, BY_COLOR + color]
    # Trained weights depend on how these sums round, so each must add its terms in this order.
    first, second, third, fourth = keys[0], keys[1], keys[2], keys[3]
    for place in range(COLOR_SIZE):
        first += color_rows[0, place] * _SMALL
        second += color_rows[1, place] * _SMALL
        third += color_rows[2, place] * _SMALL
        fourth += color_rows[3, place] * _SMALL
    keys[0], keys[1], keys[2], keys[3] = first, second, third, fourth
    for color in range(COLOR_COUNT):
        place = 0
        for other in range(COLOR_COUNT):
            place += keys[other] >= keys[color] if other < color else keys[other] > keys[color]
        order[place] = color


@kernel
def study_colors(
    observation: Array, counts: Array, colors: Array, color_rows: Array, order: Array
) -> None:
    """Count the cards, compute each color's features, and sort the colors into `order`.

    `color_rows` is a view of `colors` as flat rows, with a spare row for the sort keys.
    """
    count_cards(observation, counts)
    for color in range(COLOR_COUNT):
        write_color(observation, counts, color, colors[color])
    order_colors(observation, counts, color_rows, order)
