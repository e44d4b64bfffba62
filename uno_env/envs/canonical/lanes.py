"""`Lanes`: 16 integers that a kernel works on at once, in the processor's vector registers.

Numba does not vectorize a loop as short as one over the 13 ranks, so the encoder uses these. They
read like an int32 array: `+`, `*`, `&`, `>` and `==` work on each lane, either side may be one
integer, and a comparison gives 0 or 1. The end of the file says what each intrinsic does.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from ...engine.intrinsics import LANES, WORD, as_intrinsic
from ...support.arrays import Array

Lanes: TypeAlias = Array

_extending: Any = extending
_cgutils: Any = cgutils
_LANE = ir.IntType(32)
_VECTOR, _BYTES, _FLAGS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 8, 1))


class _LanesType(types.Type):
    """Numba's type for `Lanes`."""


_LANES = _LanesType("Lanes")
_extending.register_model(_LanesType)(
    lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Generate lanes that all hold `value`, unless it is lanes already."""
    if kind == _LANES:
        return value
    first = context.cast(builder, value, kind, types.int32)
    lanes = builder.insert_element(_VECTOR(None), first, _LANE(0))
    return builder.shuffle_vector(lanes, lanes, _VECTOR(None))


def _define(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Define a binary operator for lanes, which `instruction(builder, left, right)` generates."""

    class Template(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return _LANES(*arguments) if _LANES in arguments else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = zip(signature.args, arguments, strict=True)
        return instruction(builder, *(_broadcast(context, builder, *side) for side in sides))

    templates.infer_global(function)(Template)
    for sides in ((_LANES, _LANES), (_LANES, types.Integer), (types.Integer, _LANES)):
        _extending.lower_builtin(function, *sides)(generate)


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, *sides: builder.zext(builder.icmp_signed(symbol, *sides), _VECTOR)


_define(operator.add, ir.IRBuilder.add)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.gt, _comparison(">"))
_define(operator.eq, _comparison("=="))


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: Any) -> Any:
    """Generate a vector's pointer to `array[start]`. NUMBA_BOUNDSCHECK checks `count` entries."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, builder.sub(count, WORD(1)))):
            _cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _read(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    """Generate a load of LANES entries of `array`, in its own type."""
    return builder.load(_vector_at(context, builder, kind, array, start, WORD(LANES)), align=1)


def _read_first(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: Any) -> Any:
    """Generate a load of `count` entries of `array`, padded with zeros."""
    entries = _read(context, builder, kind, array, start)
    limit = _broadcast(context, builder, types.int64, count)
    is_wanted = builder.icmp_signed("<", _VECTOR(list(range(LANES))), limit)
    return builder.select(is_wanted, entries, entries.type(None))


def _add_up(builder: Any, vector: Any) -> Any:
    """Generate the sum of a vector in its own type, widened to an int64."""
    kind = ir.FunctionType(vector.type.element, [vector.type])
    name = f"llvm.vector.reduce.add.v{LANES}{vector.type.element}"
    add_up = _cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.zext(builder.call(add_up, [vector]), WORD)


def _load(typing_context: Any, source: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_read_first(context, builder, source, *arguments), _VECTOR)

    return _LANES(source, types.int64, types.int64), generate


def _sum_bytes(typing_context: Any, source: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _add_up(builder, _read_first(context, builder, source, *arguments))

    return types.int64(source, types.int64, types.int64), generate


def _store(typing_context: Any, target: Any, start: Any, count: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _vector_at(context, builder, target, *arguments[:3])
        out_of = _cgutils.alloca_once_value(builder, builder.trunc(arguments[3], _BYTES))
        _cgutils.raw_memcpy(builder, into, out_of, arguments[2], 1)

    return types.void(target, types.int64, types.int64, _LANES), generate


def _scale(typing_context: Any, target: Any, source: Any, units: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, entries, factors, first = arguments
        factors = _read(context, builder, units, factors, first)
        entries = builder.sitofp(_read(context, builder, source, entries, first), factors.type)
        into = _vector_at(context, builder, target, floats, first, WORD(LANES))
        builder.store(builder.fmul(entries, factors), into, align=1)

    return types.void(target, source, units, types.int64), generate


def _take(typing_context: Any, lanes: Any, indices: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, places = (builder.trunc(each, _BYTES) for each in arguments)
        _, _, features = context.codegen().magic_tuple()
        if "+ssse3" in features:  # LLVM does not always find this instruction in the code below
            kind, name = ir.FunctionType(_BYTES, [_BYTES, _BYTES]), "llvm.x86.ssse3.pshuf.b.128"
            shuffle = _cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.zext(builder.call(shuffle, [source, places]), _VECTOR)
        taken = source
        for index in map(_LANE, range(LANES)):
            entry = builder.extract_element(source, builder.extract_element(places, index))
            taken = builder.insert_element(taken, entry, index)
        return builder.zext(taken, _VECTOR)

    return _LANES(_LANES, _LANES), generate


def _sort(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A bitonic sorting network: in each round, lane `i` meets lane `i ^ distance`.
        (own,) = arguments
        for distance in (1, 3, 1, 7, 2, 1, 15, 4, 2, 1):
            partners = [index ^ distance for index in range(LANES)]
            other = builder.shuffle_vector(own, own, _VECTOR(partners))
            lower = builder.select(builder.icmp_signed("<", own, other), own, other)
            higher = builder.select(builder.icmp_signed(">", own, other), own, other)
            is_first = _FLAGS([int(index < partner) for index, partner in enumerate(partners)])
            own = builder.select(is_first, lower, higher)
        return own

    return _LANES(_LANES), generate


def _lane(typing_context: Any, lanes: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.extract_element(*arguments), WORD)

    return types.int64(_LANES, types.int64), generate


def _total(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _add_up(builder, *arguments)

    return types.int64(_LANES), generate


# Arrays are contiguous, and are indexed as if flat.
# load(source, start, count): `source[start : start + count]`, then zeros. The array is of bytes or
# int32, none negative, and must have LANES entries from `start` on.
load: Callable[[Array, int, int], Lanes] = as_intrinsic(_load)
# sum_bytes(source, start, count) is a quicker `total(load(...))`, for a sum below 256.
sum_bytes: Callable[[Array, int, int], int] = as_intrinsic(_sum_bytes)
# store(target, start, count, lanes): write the first `count` lanes to an array of bytes.
store: Callable[[Array, int, int, Lanes], None] = as_intrinsic(_store)
# scale(target, source, units, start): `target = source * units` in LANES entries from `start` on.
scale: Callable[[Array, Array, Array, int], None] = as_intrinsic(_scale)
# take(lanes, indices): `lanes[indices]`, for lanes that each fit in a byte.
take: Callable[[Lanes, Lanes], Lanes] = as_intrinsic(_take)
# sort(lanes) puts the lowest first. lane(lanes, index) is one of them, and total(lanes) their sum.
sort: Callable[[Lanes], Lanes] = as_intrinsic(_sort)
lane: Callable[[Lanes, int], int] = as_intrinsic(_lane)
total: Callable[[Lanes], int] = as_intrinsic(_total)
