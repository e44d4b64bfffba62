"""Short vectors that kernels hold in SIMD registers, since Numba vectorizes no short loop.

A `loader` reads a vector of a fixed length from an array, and `store` writes one back:

    by_rank = loader(types.int16, 13)  # outside the kernel
    both = by_rank(hand, 0) + by_rank(hand, 13)  # hand[:13] + hand[13:26]
    store(doubled, 0, both > 1)  # doubled[:13] = both > 1

The operators work on each entry, or *lane*, of two like vectors or of a vector and a number. All
vectors have `+`, `-` and `*`. Floats also have `/`, `min` and `max`, and integers have `&`, and
`>`, `==` and `!=`, which give 0 or 1. The end of the file says what each other function does.

A load or a store indexes a contiguous array as if flat. Only NUMBA_BOUNDSCHECK checks the bounds.
The private functions run during compilation, where a `builder` generates LLVM's instructions.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ..support.arrays import Array
from .intrinsics import LANES, WORD, as_intrinsic

Vector: TypeAlias = Any
BLOCK = 8  # the side of the square that `transpose_block` copies

_extending: Any = extending
_cgutils: Any = cgutils
_INDEX, _BYTES = ir.IntType(32), ir.VectorType(ir.IntType(8), LANES)


class _VectorType(types.Type):
    """Numba's type of `count` numbers. Registers hold them in `lanes`, a power of two."""

    def __init__(self, element: Any, count: int):
        self.element, self.count, self.lanes = element, count, 1 << (count - 1).bit_length()
        super().__init__(f"Vector({element}, {count})")


def _model(manager: Any, kind: _VectorType) -> Any:
    element = manager.lookup(kind.element).get_value_type()
    return _extending.models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.lanes))


_extending.register_model(_VectorType)(_model)


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """Generate a vector of the chosen `lanes` of another. A lane past its end gives zero."""
    chosen = [min(lane, vector.type.count) for lane in lanes]
    indices = ir.VectorType(_INDEX, len(chosen))(chosen)
    return builder.shuffle_vector(vector, vector.type(None), indices)


def _resized(builder: Any, vector: Any, count: int) -> Any:
    return _shuffled(builder, vector, list(range(count)))


def _converted(context: Any, builder: Any, vector: Any, source: Any, target: Any) -> Any:
    """Generate a cast of each lane, between signed integers, from them to floats, or of floats."""
    is_wider = target.bitwidth > source.bitwidth
    if isinstance(source, types.Float):
        convert = builder.fpext if is_wider else builder.fptrunc
    elif isinstance(target, types.Float):
        convert = builder.sitofp
    else:
        convert = builder.sext if is_wider else builder.trunc
    return convert(vector, ir.VectorType(context.get_value_type(target), vector.type.count))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Generate a call of one of LLVM's built-in functions."""
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _check_slice(context: Any, builder: Any, start: Any, count: Any, size: Any) -> None:
    """Generate a check that `0 <= start` and `start + count <= size`, under NUMBA_BOUNDSCHECK."""
    if context.enable_boundscheck:
        for end in (start, builder.add(start, count)):
            _cgutils.do_boundscheck(context, builder, end, builder.add(size, WORD(1)))


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: Any) -> Any:
    """Generate a pointer to `array[start : start + count]`."""
    array = context.make_array(kind)(context, builder, array)
    _check_slice(context, builder, start, count, array.nitems)
    return builder.gep(array.data, [start])


def _read(builder: Any, address: Any, element: Any, count: int) -> Any:
    pointer = builder.bitcast(address, ir.VectorType(element, count).as_pointer())
    return builder.load(pointer, align=1)


def _write(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, kind: _VectorType) -> Any:
    """Return a vector as it is, or generate one with a number in every lane."""
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.element)
    first = builder.insert_element(context.get_value_type(kind)(None), number, _INDEX(0))
    return _shuffled(builder, first, [0] * kind.lanes)


def loader(element: Any, count: int) -> Callable[[Array, int], Vector]:
    """Return an intrinsic `load(array, start)` that reads `count` entries as the type `element`."""
    kind = _VectorType(element, count)

    def load(typing_context: Any, array: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            out_of = _address(context, builder, array, arguments[0], arguments[1], WORD(count))
            read = _read(builder, out_of, context.get_data_type(array.dtype), count)
            padded = _resized(builder, read, kind.lanes)
            return _converted(context, builder, padded, array.dtype, element)

        return kind(array, types.int64), generate

    return cast(Callable[[Array, int], Vector], as_intrinsic(load))


def _store(typing_context: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _converted(context, builder, arguments[2], vector.element, array.dtype)
        into = _address(context, builder, array, arguments[0], arguments[1], WORD(vector.count))
        _write(builder, into, _resized(builder, lanes, vector.count))

    return types.void(array, types.int64, vector), generate


def _store_first(typing_context: Any, array: Any, start: Any, count: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _converted(context, builder, arguments[3], vector.element, array.dtype)
        into = _address(context, builder, array, *arguments[:3])
        out_of = _cgutils.alloca_once_value(builder, lanes)
        _cgutils.raw_memcpy(builder, into, out_of, arguments[2], array.dtype.bitwidth // 8)

    return types.void(array, types.int64, types.int64, vector), generate


def _lane(typing_context: Any, vector: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _check_slice(context, builder, arguments[1], WORD(1), WORD(vector.count))
        return builder.extract_element(*arguments)

    return vector.element(vector, types.int64), generate


def _nonzero_bits(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_float = isinstance(vector.element, types.Float)
        compare = builder.fcmp_unordered if is_float else builder.icmp_signed
        flags = compare("!=", arguments[0], arguments[0].type(None))
        bits = builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), WORD)
        return builder.and_(bits, WORD((1 << vector.count) - 1))

    return types.int64(vector), generate


def _total(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _resized(builder, _resized(builder, arguments[0], vector.count), vector.lanes)
        name = f"llvm.vector.reduce.add.v{vector.lanes}i{vector.element.bitwidth}"
        return builder.sext(_call(builder, name, lanes.type.element, lanes), WORD)

    return types.int64(vector), generate


def _only(typing_context: Any, vector: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, size, lanes = arguments[0].type, vector.element.bitwidth, range(vector.lanes)
        pieces = builder.bitcast(arguments[1], ir.VectorType(kind.element, WORD.width // size))
        own_piece = _shuffled(builder, pieces, [lane // size for lane in lanes])
        own_bit = kind([1 << lane % size for lane in lanes])
        is_kept = builder.icmp_signed("==", builder.and_(own_piece, own_bit), own_bit)
        return builder.select(is_kept, arguments[0], kind(None))

    return vector(vector, types.int64), generate


def _take(typing_context: Any, vector: Any, indices: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, places = (builder.trunc(each, _BYTES) for each in arguments)
        _, _, features = context.codegen().magic_tuple()
        if "+ssse3" in features:  # LLVM does not always find this instruction in the loop below
            taken = _call(builder, "llvm.x86.ssse3.pshuf.b.128", _BYTES, source, places)
        else:
            taken = source
            for index in map(_INDEX, range(LANES)):
                entry = builder.extract_element(source, builder.extract_element(places, index))
                taken = builder.insert_element(taken, entry, index)
        return _converted(context, builder, taken, types.int8, vector.element)

    return (vector(vector, indices), generate) if vector.count == indices.count == LANES else None


def _sort(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A bitonic sorting network: in each round, lane `i` meets lane `i ^ distance`.
        (own,), flags = arguments, ir.VectorType(ir.IntType(1), LANES)
        for distance in (1, 3, 1, 7, 2, 1, 15, 4, 2, 1):
            partners = [index ^ distance for index in range(LANES)]
            other = _shuffled(builder, own, partners)
            lower = builder.select(builder.icmp_signed("<", own, other), own, other)
            higher = builder.select(builder.icmp_signed(">", own, other), own, other)
            is_first = flags([int(index < partner) for index, partner in enumerate(partners)])
            own = builder.select(is_first, lower, higher)
        return own

    return (vector(vector), generate) if vector.count == LANES else None


def _multiply_add(typing_context: Any, number: Any, vector: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factor = _as_vector(context, builder, arguments[0], number, vector)
        product = builder.fmul(factor, arguments[1], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return vector(number, vector, vector), generate


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Generate the transpose of a square of vectors, by swapping ever smaller corners."""
    lanes, step = range(BLOCK), BLOCK
    while step := step // 2:
        lower = [lane + (BLOCK - step if lane & step else 0) for lane in lanes]
        picks = [ir.VectorType(_INDEX, BLOCK)([each + by for each in lower]) for by in (0, step)]
        rows = [
            builder.shuffle_vector(rows[row & ~step], rows[row | step], picks[row & step > 0])
            for row in lanes
        ]
    return rows


def _transpose_block(
    typing_context: Any, source: Any, row: Any, column: Any, target: Any, width: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix, top, left, flat, flat_width = arguments
        matrix = context.make_array(source)(context, builder, matrix)
        element = context.get_data_type(source.dtype)
        height, breadth = _cgutils.unpack_tuple(builder, matrix.shape)
        _check_slice(context, builder, top, WORD(BLOCK), height)
        _check_slice(context, builder, left, WORD(BLOCK), breadth)
        stride = builder.extract_value(matrix.strides, 0)
        step = builder.udiv(stride, WORD(source.dtype.bitwidth // 8))

        def starts(row: Any, column: Any, width: Any) -> list[Any]:
            rows = (builder.add(row, WORD(each)) for each in range(BLOCK))
            return [builder.add(builder.mul(each, width), column) for each in rows]

        sources = (builder.gep(matrix.data, [start]) for start in starts(top, left, step))
        columns = _transposed(builder, [_read(builder, each, element, BLOCK) for each in sources])
        for lanes, start in zip(columns, starts(left, top, flat_width), strict=True):
            _write(builder, _address(context, builder, target, flat, start, WORD(BLOCK)), lanes)

    return types.void(source, types.int64, types.int64, target, types.int64), generate


def _define(functions: list[Any], on_floats: Any = None, on_integers: Any = None) -> None:
    """Let kernels call these functions of two numbers on vectors, by the given instructions."""

    def instruction_for(kind: _VectorType) -> Any:
        return on_floats if isinstance(kind.element, types.Float) else on_integers

    def result_type(first: Any, second: Any) -> Any:
        vector, other = (first, second) if isinstance(first, _VectorType) else (second, first)
        if isinstance(vector, _VectorType) and instruction_for(vector):
            return vector if other == vector or isinstance(other, types.Number) else None
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = signature.return_type, zip(arguments, signature.args, strict=True)
        sides = (_as_vector(context, builder, *each, kind) for each in given)
        return instruction_for(kind)(builder, *sides)

    for function in functions:
        _extending.type_callable(function)(lambda context: result_type)
        for other in (_VectorType, types.Number):
            _extending.lower_builtin(function, _VectorType, other)(generate)
        _extending.lower_builtin(function, types.Number, _VectorType)(generate)


def _choosing(comparison: str) -> Any:
    """Return an instruction that takes the second float if it compares so with the first."""
    return lambda builder, first, second: builder.select(
        builder.fcmp_ordered(comparison, second, first), second, first
    )


def _comparing(comparison: str) -> Any:
    """Return an instruction that gives 1 if two integers compare so, and otherwise 0."""
    return lambda builder, first, second: builder.zext(
        builder.icmp_signed(comparison, first, second), first.type
    )


_define([operator.add, operator.iadd], ir.IRBuilder.fadd, ir.IRBuilder.add)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define([operator.mul], ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define([operator.truediv], on_floats=ir.IRBuilder.fdiv)
_define([min], on_floats=_choosing("<"))
_define([max], on_floats=_choosing(">"))
_define([operator.and_], on_integers=ir.IRBuilder.and_)
_define([operator.gt], on_integers=_comparing(">"))
_define([operator.eq], on_integers=_comparing("=="))
_define([operator.ne], on_integers=_comparing("!="))

# store(array, start, vector) writes the vector's entries, as the array's type.
# store_first(array, start, count, vector) writes only the first `count` of them.
store: Callable[[Any, int, Vector], None] = as_intrinsic(_store)
store_first: Callable[[Any, int, int, Vector], None] = as_intrinsic(_store_first)
# lane(vector, index) is `vector[index]`.
lane: Callable[[Vector, int], Any] = as_intrinsic(_lane)
# A bit mask of the entries that are not zero, for a vector of at most 64.
nonzero_bits: Callable[[Vector], int] = as_intrinsic(_nonzero_bits)
# The sum of a vector of integers, which must fit their type.
total: Callable[[Vector], int] = as_intrinsic(_total)
# only(vector, bits) keeps the integers whose bit is set, and has zeros for the others.
only: Callable[[Vector, int], Vector] = as_intrinsic(_only)
# take(vector, indices) is `vector[indices]`, for two vectors of LANES integers that fit int8.
take: Callable[[Vector, Vector], Vector] = as_intrinsic(_take)
# sort(vector) puts LANES integers in rising order.
sort: Callable[[Vector], Vector] = as_intrinsic(_sort)
# multiply_add(number, vector, addend) is `number * vector + addend` for floats, with one rounding
# if the processor can.
multiply_add: Callable[[float, Vector, Vector], Vector] = as_intrinsic(_multiply_add)
# transpose_block(matrix, row, column, flat, width) copies the square of BLOCK rows that begins at
# `matrix[row, column]` to its place in the transpose, which is `flat` with rows of `width`.
transpose_block: Callable[[Array, int, int, Array, int], None] = as_intrinsic(_transpose_block)
