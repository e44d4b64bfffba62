"""Intrinsics with which kernels reach into a record: `game_in`, `seat_of` and `known_cards`.

A record's size depends on its number of seats. These compute the offsets at run time, so that one
compilation serves every table.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import cgutils

from ..support.arrays import Array
from .intrinsics import WORD, array_at, as_intrinsic, byte_at
from .state import CARD_ROW, SEAT, STATE, Seat, State, offset_of

_from_dtype: Any = numba.from_dtype
_STATE, _SEAT = _from_dtype(STATE), _from_dtype(SEAT)


def _check(context: Any, builder: Any, index: Any, count: Any) -> None:
    """Generate a bounds check, if NUMBA_BOUNDSCHECK is set. A negative index is out of bounds."""
    if context.enable_boundscheck:
        checker: Any = cgutils.do_boundscheck
        checker(context, builder, index, count)


def _seat_capacity(builder: Any, game: Any) -> Any:
    """Generate a load of the number of seats that a record has room for."""
    return builder.zext(
        builder.load(byte_at(builder, game, WORD(offset_of(STATE, "seat_capacity")))), WORD
    )


def _seat_offset(builder: Any, seat: Any) -> Any:
    return builder.add(WORD(STATE.itemsize), builder.mul(seat, WORD(SEAT.itemsize)))


def _game_in(typing_context: Any, games: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(games)(context, builder, arguments[0])
        _check(context, builder, arguments[1], builder.extract_value(array.shape, 0))
        offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        return builder.bitcast(builder.gep(array.data, [offset]), context.get_value_type(_STATE))

    return _STATE(games, types.int64), generate


def _seat_of(typing_context: Any, game: Any, seat: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record, index = arguments
        _check(context, builder, index, _seat_capacity(builder, record))
        address = byte_at(builder, record, _seat_offset(builder, index))
        return builder.bitcast(address, context.get_value_type(_SEAT))

    return _SEAT(game, types.int64), generate


def _known_cards(typing_context: Any, game: Any, owner: Any, viewer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record, whose, to_whom = arguments
        capacity = _seat_capacity(builder, record)
        _check(context, builder, whose, capacity)
        _check(context, builder, to_whom, capacity)
        row = builder.add(builder.mul(whose, capacity), to_whom)
        offset = builder.add(_seat_offset(builder, capacity), builder.mul(row, WORD(CARD_ROW)))
        return array_at(context, builder, types.int8, byte_at(builder, record, offset), CARD_ROW)

    return types.int8[::1](game, types.int64, types.int64), generate


# game_in(games, row) and seat_of(game, seat) return views into the record, not copies.
game_in: Callable[[Array, int], State] = as_intrinsic(_game_in)
seat_of: Callable[[State, int], Seat] = as_intrinsic(_seat_of)
# known_cards(game, owner, viewer): the copies of each card that one seat knows another to hold.
known_cards: Callable[[State, int, int], Array] = as_intrinsic(_known_cards)
