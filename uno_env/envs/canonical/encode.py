"""The kernels that turn a compact observation and its mask into the canonical ones.

`raw` is a compact (int8) raw observation, and `entries` the canonical one before it is scaled.
`colors`, `ranks` and `seats` list the raw ones in canonical order. Neighbor 0 is the next seat in
turn, and neighbor 1 the one before.
"""

import numpy as np
from numba import types

from ... import layout
from ...actions import ACTION_COUNT, FIRST_COLOR, FIRST_TARGET, PHASE_OVER
from ...cards import CARD_COUNT, COLOR_COUNT, MAX_PLAYERS, RANK_COUNT, WILD, WILD_NAMES
from ...engine.accessors import game_in
from ...engine.cpu_cache import prefetch_for_observation
from ...engine.intrinsics import LANES, clear_bytes, copy_bytes, scaling, scratch
from ...engine.observation import (
    neighbor_row,
    neighbor_seat,
    new_observation,
    write_mask,
    write_observation,
)
from ...engine.vectors import Vector, lane, store_first, take
from ...layout import NEIGHBORS
from ...support.arrays import Array
from ...support.jit import inlined, light_entry_point
from . import fields
from .fields import NUMBER_COUNT, SIZE, UNITS
from .loads import load, load_first, sum_bytes
from .order import order_colors, order_ranks

_WILD_COUNT, _TARGET_COUNT = len(WILD_NAMES), MAX_PLAYERS - 1
_IDS = np.arange(ACTION_COUNT, dtype=np.int8)
_RAW_RULES = np.array([layout.FIELDS[name].start for name in fields.RULES])
# The offset of each group of entries that has one for each color.
_COLOR_GROUPS = np.array([
    start
    for field in fields.FIELDS.values()
    if field.shape[-1:] == (COLOR_COUNT,)
    for start in range(field.start, field.stop, COLOR_COUNT)
])  # fmt: skip
# Row `n` lists the seats in turn order for `n` players counterclockwise, and row 0 for clockwise.
_TURN_ORDERS = np.array(
    [[n - turn if 0 < turn < n else turn for turn in range(LANES)] for n in range(MAX_PLAYERS + 1)],
    np.int8,
)
_scale = scaling(UNITS)
_new_entries = scratch(types.int8, SIZE)
_new_mask = scratch(types.int8, ACTION_COUNT)


@inlined
def write_colors(raw: Array, neighbors: int, entries: Array) -> None:
    """Write the fields about colors, in raw order, and the neighbors' known wild cards."""
    for color in range(COLOR_COUNT):
        first = color * RANK_COUNT
        entries[fields.HELD_COLORS + color] = sum_bytes(raw, layout.HAND + first, RANK_COUNT)
        entries[fields.UNSEEN_COLORS + color] = sum_bytes(raw, layout.UNSEEN + first, RANK_COUNT)
        entries[fields.PREVIOUS_COLOR + color] = raw[layout.PREVIOUS_COLOR] == color + 1
    codes = load(_IDS, 1)  # a raw observation gives a color as 1 plus its id
    for neighbor in range(neighbors):
        seat, row = neighbor_seat(raw, neighbor), neighbor * COLOR_COUNT
        known = layout.KNOWN + neighbor_row(raw, neighbor) * CARD_COUNT
        lacks = load(raw, layout.LACKS_COLOR + seat * COLOR_COUNT)
        store_first(entries, fields.LACKS_COLOR + row, COLOR_COUNT, lacks)
        named, played = raw[layout.NAMED_COLORS + seat], raw[layout.PLAYED_COLORS + seat]
        left = raw[layout.LEFT_COLORS + seat]
        store_first(entries, fields.NAMED_COLORS + row, COLOR_COUNT, codes == named)
        store_first(entries, fields.PLAYED_COLORS + row, COLOR_COUNT, codes == played)
        store_first(entries, fields.LEFT_COLORS + row, COLOR_COUNT, codes == left)
        for color in range(COLOR_COUNT):
            cards = sum_bytes(raw, known + color * RANK_COUNT, RANK_COUNT)
            entries[fields.KNOWN_COLORS + row + color] = cards
        entries[fields.KNOWN_WILDS + neighbor] = sum_bytes(raw, known + WILD, _WILD_COUNT)


@inlined
def write_table(raw: Array, seats: Vector, entries: Array) -> None:
    """Write the fields that no order of colors or ranks changes. Seats are in turn order."""
    store_first(entries, fields.HAND + WILD, _WILD_COUNT, load(raw, layout.HAND + WILD))
    entries[fields.UNSEEN_WILDS] = sum_bytes(raw, layout.UNSEEN + WILD, _WILD_COUNT)
    store_first(entries, fields.TOP + RANK_COUNT, _WILD_COUNT, load(raw, layout.TOP + RANK_COUNT))
    store_first(entries, fields.PHASE, PHASE_OVER, load(raw, layout.PHASE))
    entries[fields.PENDING_DRAW] = raw[layout.PENDING_DRAW]
    entries[fields.DRAW_PILE] = raw[layout.DRAW_PILE]
    sizes = load_first(raw, layout.HAND_SIZES, raw[layout.PLAYERS])
    store_first(entries, fields.HAND_SIZES, MAX_PLAYERS, take(sizes, seats))
    scores = load_first(raw, layout.SCORES, raw[layout.PLAYERS])
    store_first(entries, fields.SCORES, MAX_PLAYERS, take(scores, seats))
    for index in range(len(_RAW_RULES)):
        entries[fields.FIRST_RULE + index] = raw[_RAW_RULES[index]]


@inlined
def write_cards(raw: Array, colors: Vector, ranks: Vector, entries: Array) -> None:
    """Write the fields about ranks, and put those about colors in canonical order."""
    for index in range(len(_COLOR_GROUPS)):
        start = _COLOR_GROUPS[index]
        store_first(entries, start, COLOR_COUNT, take(load(entries, start), colors))
    for index in range(COLOR_COUNT):
        cards = load(raw, layout.HAND + lane(colors, index) * RANK_COUNT)
        store_first(entries, fields.HAND + index * RANK_COUNT, RANK_COUNT, take(cards, ranks))
    store_first(entries, fields.TOP, RANK_COUNT, take(load(raw, layout.TOP), ranks))
    if raw[layout.TARGET_SCORE]:
        store_first(entries, fields.FACE_VALUES, NUMBER_COUNT, ranks)


@inlined
def write_actions(
    raw_mask: Array, colors: Vector, ranks: Vector, seats: Vector, mask: Array, ids: Array
) -> None:
    """Write the canonical mask to `mask`, and the raw id of each canonical action to `ids`."""
    copy_bytes(ids, 0, _IDS, ACTION_COUNT)
    copy_bytes(mask, 0, raw_mask, ACTION_COUNT)
    for index in range(COLOR_COUNT):
        first = lane(colors, index) * RANK_COUNT
        store_first(ids, index * RANK_COUNT, RANK_COUNT, first + ranks)
        store_first(mask, index * RANK_COUNT, RANK_COUNT, take(load(raw_mask, first), ranks))
    choices = load(raw_mask, FIRST_COLOR)  # of a color, and then of a target
    store_first(ids, FIRST_COLOR, COLOR_COUNT, FIRST_COLOR + colors)
    store_first(mask, FIRST_COLOR, COLOR_COUNT, take(choices, colors))
    targets = take(seats, load_first(_IDS, 1, _TARGET_COUNT))  # the seats after the observer
    store_first(ids, FIRST_TARGET, _TARGET_COUNT, FIRST_TARGET - 1 + targets)
    store_first(mask, FIRST_TARGET, _TARGET_COUNT, take(choices, COLOR_COUNT - 1 + targets))


@inlined
def encode_row(raw: Array, raw_mask: Array, out: Array, mask: Array, ids: Array) -> None:
    """Write one canonical observation to `out`, with its mask and the raw id of each action."""
    entries = _new_entries()
    clear_bytes(entries, 0, SIZE)
    neighbors = 1 if raw[layout.PLAYERS] == 2 else NEIGHBORS
    seats = load(_TURN_ORDERS, LANES * raw[layout.PLAYERS] * raw[layout.COUNTERCLOCKWISE])
    write_colors(raw, neighbors, entries)
    write_table(raw, seats, entries)
    colors = order_colors(raw, raw_mask, entries, neighbors)
    ranks = order_ranks(raw, raw_mask, colors)
    write_cards(raw, colors, ranks, entries)
    write_actions(raw_mask, colors, ranks, seats, mask, ids)
    _scale(entries, out)


@light_entry_point
def encode(raws: Array, raw_masks: Array, out: Array, masks: Array, action_ids: Array) -> None:
    """Write each row's canonical observation to `out`, and its canonical mask to `masks`.

    `action_ids[row, action]` gets the raw id of each canonical action.
    """
    for row in range(len(raws)):
        encode_row(raws[row], raw_masks[row], out[row], masks[row], action_ids[row])


@light_entry_point
def observe_learners(
    games: Array, episodes: Array, seats: Array, rows: Array,
    out: Array, masks: Array, action_ids: Array,
) -> None:  # fmt: skip
    """Observe the learner's seat in each of `rows`, and write its view as `encode` does.

    `episodes` and `seats` are as in `engine/episodes.py`. A finished episode's mask is all zero.
    """
    raw, raw_mask = new_observation(), _new_mask()
    for index, row in enumerate(rows):
        prefetch_for_observation(games, rows, index)
        write_observation(game_in(games, row), seats[row], raw)
        write_mask(game_in(games, row), seats[row], raw_mask)
        if episodes[row].finished:  # a forfeited game still has legal actions
            clear_bytes(raw_mask, 0, ACTION_COUNT)
        encode_row(raw, raw_mask, out[index], masks[index], action_ids[index])
