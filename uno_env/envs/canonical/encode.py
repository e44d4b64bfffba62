"""The kernels that turn a compact observation and its mask into the canonical ones.

`raw` is a compact (int8) raw observation. `colors` and `ranks` list the raw colors and ranks in
canonical order. Neighbor 0 is the next seat in turn, and neighbor 1 the one before.
"""

import numpy as np
from numba import types

from ... import layout
from ...actions import ACTION_COUNT, FIRST_COLOR, FIRST_TARGET, PHASE_COLOR, PHASE_OVER
from ...cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_NAMES
from ...engine.intrinsics import clear_bytes, scratch
from ...engine.observation import neighbor_row, neighbor_seat, seat_in_turn
from ...layout import NEIGHBORS
from ...support.arrays import Array
from ...support.jit import inlined, kernel, light_entry_point
from . import fields
from .fields import NUMBER_COUNT, SIZE, UNITS

_RAW_RULES = np.array([layout.FIELDS[name].start for name in fields.RULES])
_LAST_COLORS = (layout.NAMED_COLORS, layout.PLAYED_COLORS, layout.LEFT_COLORS)
_LAST_COLOR_FIELDS = (fields.NAMED_COLORS, fields.PLAYED_COLORS, fields.LEFT_COLORS)
# The length of a color's sort key, which has its cards and then each entry of the view about it.
_KEY_SIZE = 24
_FIXED = -NUMBER_COUNT - 1  # below the key of any number that may move
_new_color_keys = scratch(types.int64, COLOR_COUNT * _KEY_SIZE)
_new_list = scratch(types.int64, RANK_COUNT)
_new_entries = scratch(types.int16, SIZE)


@inlined
def held(raw: Array, color: int, rank: int) -> int:
    """Return the copies of one colored card in the observer's hand."""
    return int(raw[np.uint64(layout.HAND + color * RANK_COUNT + rank)])


@inlined
def count(raw: Array, start: int, cards: int) -> int:
    """Sum the `cards` entries of `raw` from `start` on."""
    total = 0
    for index in range(cards):
        total += raw[np.uint64(start + index)]
    return total


@inlined
def count_color(raw: Array, field: int, color: int) -> int:
    """Sum one color's cards in the field, indexed by card, that starts at offset `field`."""
    return count(raw, field + color * RANK_COUNT, RANK_COUNT)


@inlined
def count_number(raw: Array, number: int) -> int:
    """Count the cards of one number, in any color, in the observer's hand."""
    total = 0
    for color in range(COLOR_COUNT):
        total += held(raw, color, number)
    return total


@inlined
def neighbors(raw: Array) -> int:
    """Return how many distinct neighbors the observer has."""
    return 1 if raw[layout.PLAYERS] == 2 else NEIGHBORS


@inlined
def known_cards(raw: Array, neighbor: int) -> int:
    """Return the offset in `raw` of the cards that a neighbor is known to hold."""
    return layout.KNOWN + int(neighbor_row(raw, neighbor)) * CARD_COUNT


@inlined
def is_free(raw: Array, number: int) -> bool:
    """Return whether a number may be renumbered. Under `seven_zero`, 0 and 7 have effects."""
    return bool(raw[layout.SEVEN_ZERO] == 0 or (number != 0 and number != 7))


@inlined
def comes_before(keys: Array, first: int, second: int) -> bool:
    """Return whether color `first` has a lexicographically higher key than `second`."""
    for index in range(_KEY_SIZE):
        one, other = keys[first * _KEY_SIZE + index], keys[second * _KEY_SIZE + index]
        if one != other:
            return bool(one > other)
    return False


@kernel
def write_links(raw: Array, links: Array) -> None:
    """Score each number by the copies held, and then by the sizes of the colors that hold them."""
    links[:] = 0
    for color in range(COLOR_COUNT):
        worth = 1024 + count_color(raw, layout.HAND, color)
        for number in range(NUMBER_COUNT):
            links[number] += held(raw, color, number) * worth


@inlined
def write_color_key(
    raw: Array, mask: Array, links: Array, color: int, current: int, key: Array
) -> None:
    """Write the key by which `order_colors` sorts a color. Earlier entries count first."""
    key[0] = color == current
    key[1] = count_color(raw, layout.HAND, color)
    for rank in range(SKIP, RANK_COUNT):
        key[2 + rank - SKIP] = held(raw, color, rank)
    # Describe the color's number cards only in ways that renumbering does not change.
    on_top = in_current = linked = doubled = values = 0
    for number in range(NUMBER_COUNT):
        copies = held(raw, color, number)
        on_top += copies * raw[layout.TOP + number]
        in_current += copies * held(raw, max(current, 0), number)
        linked += copies * links[number]
        doubled += copies * copies
        if raw[layout.TARGET_SCORE] or not is_free(raw, number):
            values += copies << 2 * number
    key[5], key[6], key[7] = on_top, in_current * (current >= 0), linked
    key[8], key[9] = doubled, values
    key[10] = count_color(raw, layout.UNSEEN, color)
    key[11] = raw[layout.PREVIOUS_COLOR] == color + 1
    key[12] = count_color(mask, 0, color)
    index = 13
    for neighbor in range(neighbors(raw)):
        seat = neighbor_seat(raw, neighbor)
        key[index] = raw[layout.LACKS_COLOR + seat * COLOR_COUNT + color]
        key[index + 1] = count_color(raw, known_cards(raw, neighbor), color)
        index += 2
        for field in _LAST_COLORS:
            key[index] = raw[field + seat] == color + 1
            index += 1


@kernel
def order_colors(raw: Array, mask: Array, colors: Array) -> None:
    """Write the canonical order to `colors`: the current color, then the most held.

    While a color is being named, none is current.
    """
    keys, links, current = _new_color_keys(), _new_list(), -1
    for color in range(COLOR_COUNT):
        if raw[layout.COLOR + color] and not raw[layout.PHASE + PHASE_COLOR]:
            current = color
    clear_bytes(keys, 0, keys.nbytes)
    write_links(raw, links)
    for color in range(COLOR_COUNT):
        write_color_key(raw, mask, links, color, current, keys[color * _KEY_SIZE :])
        index = color
        while index > 0 and comes_before(keys, color, colors[index - 1]):
            colors[index] = colors[index - 1]
            index -= 1
        colors[index] = color


@inlined
def number_key(raw: Array, mask: Array, colors: Array, number: int) -> int:
    """Return a number's sort key, where the highest comes first and the top card's last.

    Numbers held in the first color lead, then the most held, then by the colors they are held in.
    """
    key = 32 * (held(raw, colors[0], number) > 0) + count_number(raw, number)
    for index in range(COLOR_COUNT):
        key = 8 * key + held(raw, colors[index], number)
    for index in range(COLOR_COUNT):
        key = 2 * key + (mask[np.uint64(colors[index] * RANK_COUNT + number)] != 0)
    return -1 - number if raw[layout.TOP + number] else 16 * key + number


@kernel
def order_ranks(raw: Array, mask: Array, colors: Array, ranks: Array) -> None:
    """Write the canonical order to `ranks`: numbers by `number_key`, action cards unmoved.

    The top card's number comes last, so that the first places always mean the same.
    """
    for rank in range(RANK_COUNT):
        ranks[rank] = rank
    keys, free, free_count = _new_list(), _new_list(), 0
    for number in range(NUMBER_COUNT):
        keys[number] = _FIXED
        if is_free(raw, number):
            keys[number], free[free_count] = number_key(raw, mask, colors, number), number
            free_count += 1
    # No two keys are equal, and counting the higher ones is faster than sorting.
    for number in free[:free_count]:
        higher = 0
        for other in range(NUMBER_COUNT):
            higher += keys[other] > keys[number]
        ranks[free[higher]] = number


@kernel
def write_action_ids(raw: Array, colors: Array, ranks: Array, ids: Array) -> None:
    """Write the raw id of each canonical action to `ids`."""
    for action in range(ACTION_COUNT):
        ids[action] = action
    for index in range(COLOR_COUNT):
        color = colors[index]
        ids[FIRST_COLOR + index] = FIRST_COLOR + color
        for rank in range(RANK_COUNT):
            ids[index * RANK_COUNT + rank] = color * RANK_COUNT + ranks[rank]
    for turns in range(1, raw[layout.PLAYERS]):
        ids[FIRST_TARGET + turns - 1] = FIRST_TARGET + seat_in_turn(raw, turns) - 1


@kernel
def write_cards(raw: Array, colors: Array, ranks: Array, ids: Array, out: Array) -> None:
    """Write the fields on the hand, the unseen cards and the top card, in canonical order."""
    for card in range(CARD_COUNT):
        out[fields.HAND + card] = raw[np.uint8(layout.HAND + ids[card])]
    for index in range(COLOR_COUNT):
        color = colors[index]
        out[fields.HELD_COLORS + index] = count_color(raw, layout.HAND, color)
        out[fields.UNSEEN_COLORS + index] = count_color(raw, layout.UNSEEN, color)
        out[fields.PREVIOUS_COLOR + index] = raw[layout.PREVIOUS_COLOR] == color + 1
    out[fields.UNSEEN_WILDS] = count(raw, layout.UNSEEN + WILD, len(WILD_NAMES))
    for kind in range(RANK_COUNT + len(WILD_NAMES)):
        out[fields.TOP + kind] = raw[layout.TOP + (ranks[kind] if kind < RANK_COUNT else kind)]
    if raw[layout.TARGET_SCORE]:
        for index in range(NUMBER_COUNT):
            out[fields.FACE_VALUES + index] = ranks[index]


@kernel
def write_table(raw: Array, out: Array) -> None:
    """Write the phase, pending draw, pile size, rules, and hand sizes and scores in turn order."""
    for phase in range(PHASE_OVER):
        out[fields.PHASE + phase] = raw[layout.PHASE + phase]
    out[fields.PENDING_DRAW] = raw[layout.PENDING_DRAW]
    out[fields.DRAW_PILE] = raw[layout.DRAW_PILE]
    for turns in range(raw[layout.PLAYERS]):
        out[fields.HAND_SIZES + turns] = raw[layout.HAND_SIZES + seat_in_turn(raw, turns)]
        out[fields.SCORES + turns] = raw[layout.SCORES + seat_in_turn(raw, turns)]
    for index in range(len(_RAW_RULES)):
        out[fields.FIRST_RULE + index] = raw[_RAW_RULES[index]]


@kernel
def write_neighbor(raw: Array, colors: Array, neighbor: int, out: Array) -> None:
    """Write one neighbor's color history and known cards, in canonical order."""
    seat, known = neighbor_seat(raw, neighbor), known_cards(raw, neighbor)
    for index in range(COLOR_COUNT):
        color = colors[index]
        cell = neighbor * COLOR_COUNT + index
        out[fields.LACKS_COLOR + cell] = raw[layout.LACKS_COLOR + seat * COLOR_COUNT + color]
        out[fields.KNOWN_COLORS + cell] = count_color(raw, known, color)
        for kind in range(len(_LAST_COLORS)):
            out[_LAST_COLOR_FIELDS[kind] + cell] = raw[_LAST_COLORS[kind] + seat] == color + 1
    out[fields.KNOWN_WILDS + neighbor] = count(raw, known + WILD, len(WILD_NAMES))


@light_entry_point
def encode(raws: Array, raw_masks: Array, out: Array, masks: Array, action_ids: Array) -> None:
    """Write each row's canonical observation to `out`, and its canonical mask to `masks`.

    `action_ids[row, action]` gets the raw id of each canonical action.
    """
    colors, ranks, entries = _new_list(), _new_list(), _new_entries()
    for row in range(len(raws)):
        raw, mask, ids = raws[row], raw_masks[row], action_ids[row]
        order_colors(raw, mask, colors)
        order_ranks(raw, mask, colors, ranks)
        write_action_ids(raw, colors, ranks, ids)
        for action in range(ACTION_COUNT):
            masks[row, action] = mask[np.uint8(ids[action])]
        clear_bytes(entries, 0, entries.nbytes)
        write_cards(raw, colors, ranks, ids, entries)
        write_table(raw, entries)
        for neighbor in range(neighbors(raw)):
            write_neighbor(raw, colors, neighbor, entries)
        for index in range(SIZE):
            out[row, index] = entries[index] * UNITS[index]
