"""Processor instructions that Numba does not offer by name."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..support.arrays import Array

_intrinsic: Callable[[Any], Any] = cast(Any, intrinsic)
_BYTE_POINTER = ir.IntType(8).as_pointer()
_WORD = ir.IntType(64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _BYTE_POINTER), [offset])


def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


def _copy_bytes(typing_context: Any, target: Any, start: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _address(context, builder, target, arguments[0], arguments[1])
        out_of = _address(context, builder, source, arguments[2], _WORD(0))
        cgutils.raw_memcpy(builder, into, out_of, arguments[3], 1)

    return types.void(target, types.int64, source, types.int64), generate


def _prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = _address(context, builder, array, *arguments)
        for_reading, keep_close, data_cache = word(0), word(3), word(1)
        builder.call(function, [address, for_reading, keep_close, data_cache])

    return types.void(array, types.int64), generate


def _address_of(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(_address(context, builder, array, arguments[0], _WORD(0)), _WORD)

    return types.int64(array), generate


def _store_word(typing_context: Any, address: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], builder.inttoptr(arguments[0], _WORD.as_pointer()))

    return types.void(types.int64, types.int64), generate


def _load_word(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], _WORD.as_pointer()))

    return types.int64(types.int64), generate


# The place of the lowest set bit; `bits` must not be zero.
lowest_bit: Callable[[int], int] = _intrinsic(_lowest_bit)
# copy_bytes(target, start, source, count). A loop would be left scalar, for fear of overlap.
copy_bytes: Callable[[Array, int, Array, int], None] = _intrinsic(_copy_bytes)
# Start loading the cache line at a byte offset into an array.
prefetch: Callable[[Array, int], None] = _intrinsic(_prefetch)
# A record cannot hold an array, only its address.
address_of: Callable[[Array], int] = _intrinsic(_address_of)
store_word: Callable[[int, int], None] = _intrinsic(_store_word)
load_word: Callable[[int], int] = _intrinsic(_load_word)
