"""The kernels that put the colors and the ranks of a position in canonical order.

`raw` is a compact (int8) raw observation. A sort key packs several numbers into one integer, with
the one that counts first in the highest bits. Where a vector describes cards, each lane is a rank.
"""

import numpy as np
from numba import types

from ... import layout
from ...actions import PHASE_COLOR
from ...cards import COLOR_COUNT, RANK_COUNT, SKIP
from ...engine.intrinsics import LANES, clear_bytes, scratch
from ...engine.vectors import Vector, lane, sort, take, total
from ...support.arrays import Array
from ...support.jit import inlined
from . import fields
from .fields import NUMBER_COUNT
from .loads import load, load_first, sum_bytes

_INDICES = np.arange(LANES, dtype=np.int32)
# The ranks that may be renumbered. Row 1 is for `seven_zero`, under which 0 and 7 have effects.
_IS_FREE = np.array([_INDICES < NUMBER_COUNT] * 2, np.int32)
_IS_FREE[1, [0, 7]] = 0
# Where each place finds its rank in a rising sort: a free place from the end, the rest in turn.
_SORTED_PLACES = np.where(_IS_FREE, LANES - _IS_FREE.cumsum(1), _INDICES - _IS_FREE.cumsum(1))
_SORTED_PLACES = _SORTED_PLACES.astype(np.int32)
# Three bits for the copies of each action card, above eleven bits about the number cards.
_ACTION_WEIGHTS = np.zeros(LANES, np.int32)
_ACTION_WEIGHTS[SKIP:RANK_COUNT] = 1 << 17, 1 << 14, 1 << 11
_FACE_WEIGHTS = 4**_INDICES
_new_per_color = scratch(types.int64, COLOR_COUNT)


@inlined
def current_color(raw: Array) -> int:
    """Return the current color, or -1 while one is being named."""
    current = -1
    for color in range(COLOR_COUNT):
        if raw[layout.COLOR + color] > raw[layout.PHASE + PHASE_COLOR]:
            current = color
    return current


@inlined
def write_hand_keys(raw: Array, entries: Array, keys: Array) -> None:
    """Key each color by whether it is current, and then by its cards in the observer's hand.

    First comes how many those are, then the copies of each action card. The number cards follow in
    ways that renumbering does not change: those that match the top card, those that match a card of
    the current color, their links, and how many are doubled. A number's link counts its copies in
    the hand, and then the sizes of the colors that hold them.
    """
    current, top = current_color(raw), load_first(raw, layout.TOP, NUMBER_COUNT)
    weights, links = load(_ACTION_WEIGHTS, 0) + 256 * top, 0 * top
    if current >= 0:
        weights = weights + load_first(raw, layout.HAND + current * RANK_COUNT, NUMBER_COUNT)
    for color in range(COLOR_COUNT):
        numbers = load_first(raw, layout.HAND + color * RANK_COUNT, NUMBER_COUNT)
        links = links + numbers * (1024 + entries[fields.HELD_COLORS + color])
    for color in range(COLOR_COUNT):
        cards = load_first(raw, layout.HAND + color * RANK_COUNT, RANK_COUNT)
        numbers = load_first(raw, layout.HAND + color * RANK_COUNT, NUMBER_COUNT)
        key = (color == current) << 6 | entries[fields.HELD_COLORS + color]
        key = key << 20 | total(cards * weights)
        keys[color] = key << 28 | total(numbers * (256 * links + numbers))


@inlined
def write_table_keys(raw: Array, mask: Array, entries: Array, keys: Array) -> None:
    """Key each color by the numbers held, its unseen cards, being previous, and its legal cards.

    A number counts only where its face matters: in a match, or if it may not be renumbered.
    """
    faces = load_first(_FACE_WEIGHTS, 0, NUMBER_COUNT)
    if not raw[layout.TARGET_SCORE]:
        faces = faces * (load(_IS_FREE, LANES * raw[layout.SEVEN_ZERO]) == 0)
    for color in range(COLOR_COUNT):
        key = total(load_first(raw, layout.HAND + color * RANK_COUNT, NUMBER_COUNT) * faces)
        key = key << 6 | entries[fields.UNSEEN_COLORS + color]
        key = key << 1 | entries[fields.PREVIOUS_COLOR + color]
        keys[color] = key << 4 | sum_bytes(mask, color * RANK_COUNT, RANK_COUNT)


@inlined
def write_neighbor_keys(entries: Array, neighbors: int, keys: Array) -> None:
    """Key each color by what the view shows of it for the next seat, and then the one before."""
    clear_bytes(keys, 0, keys.nbytes)
    for neighbor in range(neighbors):
        for color in range(COLOR_COUNT):
            cell = neighbor * COLOR_COUNT + color
            key = keys[color] << 7 | entries[fields.LACKS_COLOR + cell]
            key = key << 6 | entries[fields.KNOWN_COLORS + cell]
            key = key << 1 | entries[fields.NAMED_COLORS + cell]
            key = key << 1 | entries[fields.PLAYED_COLORS + cell]
            keys[color] = key << 1 | entries[fields.LEFT_COLORS + cell]


@inlined
def order_colors(raw: Array, mask: Array, entries: Array, neighbors: int) -> Vector:
    """Return the raw colors in canonical order: the current color, then the most held.

    `entries` has the view's fields about colors, still in raw order. Ties fall to every other
    thing that the view shows, so colors that stay tied are alike in it, and keep their order.
    """
    hand, table, others = _new_per_color(), _new_per_color(), _new_per_color()
    write_hand_keys(raw, entries, hand)
    write_table_keys(raw, mask, entries, table)
    write_neighbor_keys(entries, neighbors, others)
    places = _new_per_color()
    clear_bytes(places, 0, places.nbytes)
    for first in range(COLOR_COUNT):
        for second in range(first + 1, COLOR_COUNT):
            # A lesser key carries 1 into the next, which only breaks a tie and needs no branch.
            overtakes = others[second] > others[first]
            overtakes = table[second] + overtakes > table[first]
            overtakes = hand[second] + overtakes > hand[first]
            places[first] += overtakes
            places[second] += not overtakes
    indices = load(_INDICES, 0)
    colors = 0 * indices
    for color in range(COLOR_COUNT):
        colors = colors + color * (indices == places[color])
    return colors


@inlined
def order_ranks(raw: Array, mask: Array, colors: Vector) -> Vector:
    """Return the raw ranks in canonical order, in which action cards keep their places.

    Numbers held in the first color lead, then the most held, then by the colors that they are held
    in and are legal in. The top card's number comes last, so that the first places always mean the
    same.
    """
    ranks = load(_INDICES, 0)
    copies = held = legal = 0 * ranks
    for index in range(COLOR_COUNT):
        start = lane(colors, index) * RANK_COUNT
        cards = load(raw, layout.HAND + start)
        copies, held = copies + cards, 8 * held + cards
        legal = 2 * legal + (load(mask, start) != 0)
    leads = load(raw, layout.HAND + lane(colors, 0) * RANK_COUNT) > 0
    keys = ((32 * leads + copies) * 4096 + held) * 16 + legal
    # The top card's number gets 1, below the other numbers, and a rank that stays gets 0.
    keys = (keys + 1) * (load(raw, layout.TOP) == 0) + 1
    rule = LANES * raw[layout.SEVEN_ZERO]
    keys = keys * load(_IS_FREE, rule) * LANES + ranks
    return take(sort(keys) & (LANES - 1), load(_SORTED_PLACES, rule))
