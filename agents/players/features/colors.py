"""A block of features for each color, and the order in which the network reads them."""

from uno_env import layout
from uno_env.cards import COLOR_COUNT, RANK_COUNT, SKIP
from uno_env.jit import kernel

from ..protocols import Array
from .columns import BLOCK_SIZE, POINTS, chance_of_none, flag, put
from .counting import (
    BY_COLOR,
    BY_RANK,
    KNOWN_NEXT,
    OWN,
    POOL,
    TOTAL,
    closest_to_winning,
    count_cards,
    expected_of_color,
    seat_of,
    side_of,
)


@kernel
def write_color_block(seen: Array, counts: Array, color: int, out: Array) -> int:
    own, pool, first = counts[OWN], counts[POOL], color * RANK_COUNT
    links = points = on_top = 0
    for rank in range(RANK_COUNT):
        links += own[first + rank] > 0 and own[BY_RANK + rank] > own[first + rank]
        points += own[first + rank] * POINTS[rank]
        on_top += own[first + rank] * seen[layout.TOP + rank]
    known = counts[KNOWN_NEXT]
    known_links = 0
    for rank in range(RANK_COUNT):
        known_links += known[first + rank] > 0 and own[BY_RANK + rank] > 0
    skips, reverses, draw_twos = own[first + SKIP], own[first + SKIP + 1], own[first + SKIP + 2]
    held = own[BY_COLOR + color]
    share = COLOR_COUNT / max(pool[TOTAL], 1)
    leader = closest_to_winning(seen)
    leader_lacks = seen[layout.LACKS_COLOR + leader * COLOR_COUNT + color]
    at = put(out, 0, (
        (held - skips - reverses - draw_twos) / 2, skips * 1.0, reverses * 1.0, draw_twos * 1.0,
        flag(held == 0), links / 2, flag(seen[layout.TARGET_SCORE]) * points / 40,
        pool[BY_COLOR + color] * share * 2 - 2,
        (pool[first + SKIP] + pool[first + SKIP + 1] + pool[first + SKIP + 2]) * share * 2,
        flag(seen[layout.COLOR + color]), flag(seen[layout.PREVIOUS_COLOR] == color + 1),
        seen[layout.LACKS_COLOR + color] / max(own[TOTAL], 1),
        leader_lacks / max(seen[layout.HAND_SIZES + leader], 1),
        flag(seen[layout.NAMED_COLORS + leader] == color + 1), flag(on_top), known_links / 2,
        (known[first + SKIP] + known[first + SKIP + 1] + known[first + SKIP + 2]) * 1.0,
    ))  # fmt: skip
    for neighbor in range(2):
        seat, side = seat_of(seen, neighbor), side_of(seen, neighbor)
        lacking = seen[layout.LACKS_COLOR + seat * COLOR_COUNT + color]
        at = put(out, at, (
            lacking / max(seen[layout.HAND_SIZES + seat], 1),
            chance_of_none(expected_of_color(seen, counts, neighbor, color)),
            flag(seen[layout.NAMED_COLORS + seat] == color + 1),
            flag(seen[layout.PLAYED_COLORS + seat] == color + 1),
            flag(seen[layout.LEFT_COLORS + seat] == color + 1),
            seen[layout.PLAYS_BY_COLOR + side * COLOR_COUNT + color] / 4,
            min(counts[KNOWN_NEXT + neighbor, BY_COLOR + color], 4) / 2,
        ))  # fmt: skip
    return at


@kernel
def order_colors(seen: Array, counts: Array, blocks: Array, order: Array) -> None:
    """The current color first, then by cards held, then by what the block's values add up to."""
    keys = blocks[COLOR_COUNT]
    for color in range(COLOR_COUNT):
        keys[color] = 200 * seen[layout.COLOR + color] + counts[OWN, BY_COLOR + color]
        for place in range(BLOCK_SIZE):
            keys[color] += blocks[color, place] / 64
        place = color
        while place > 0 and keys[order[place - 1]] < keys[color]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = color


@kernel
def study_colors(seen: Array, counts: Array, blocks: Array, order: Array) -> None:
    count_cards(seen, counts)
    for color in range(COLOR_COUNT):
        written = write_color_block(seen, counts, color, blocks[color])
        assert written == BLOCK_SIZE
    order_colors(seen, counts, blocks, order)
