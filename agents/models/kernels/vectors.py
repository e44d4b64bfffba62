"""Short vectors that kernels hold in SIMD registers, since Numba vectorizes no short loop.

A `loader` reads a vector from an array, and `store` writes one back. Between the two, `+`, `-`,
`*`, `/`, `min` and `max` work lane by lane, on two like vectors or on a vector and a number. The
array's entries must be adjacent in memory, and no bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from uno_env.engine.intrinsics import WORD, as_intrinsic, count_bits
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined

Vector: TypeAlias = Any
BLOCK = 8

_extending: Any = extending
_INDEX = ir.IntType(32)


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


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int) -> Any:
    """Generate a pointer to `array[start : start + count]`, as one vector."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(first, vector.as_pointer())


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
            out_of = _pointer(context, builder, array, arguments[0], arguments[1], count)
            read = builder.load(out_of, align=1)
            padded = _resized(builder, read, kind.lanes)
            return _converted(context, builder, padded, array.dtype, element)

        return kind(array, types.int64), generate

    return cast(Callable[[Array, int], Vector], as_intrinsic(load))


def _store(typing_context: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _converted(context, builder, arguments[2], vector.element, array.dtype)
        into = _pointer(context, builder, array, arguments[0], arguments[1], vector.count)
        builder.store(_resized(builder, lanes, vector.count), into, align=1)

    return types.void(array, types.int64, vector), generate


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
        kind = ir.FunctionType(lanes.type.element, [lanes.type])
        add_up = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.sext(builder.call(add_up, [lanes]), WORD)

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
        def block_of(kind: Any, array: Any, top: Any, left: Any, step: Any) -> list[Any]:
            rows = (builder.add(top, WORD(each)) for each in range(BLOCK))
            starts = (builder.add(builder.mul(each, step), left) for each in rows)
            return [_pointer(context, builder, kind, array, start, BLOCK) for start in starts]

        matrix, top, left, flat, flat_width = arguments
        stride = builder.extract_value(
            context.make_array(source)(context, builder, matrix).strides, 0
        )
        step = builder.udiv(stride, WORD(source.dtype.bitwidth // 8))
        rows = [builder.load(each, align=1) for each in block_of(source, matrix, top, left, step)]
        places = block_of(target, flat, left, top, flat_width)
        for lanes, into in zip(_transposed(builder, rows), places, strict=True):
            builder.store(lanes, into, align=1)

    return types.void(source, types.int64, types.int64, target, types.int64), generate


def _define(functions: list[Any], on_floats: Any, on_integers: Any = None) -> None:
    """Let kernels call these functions of two numbers on vectors, by the given instructions."""

    def result_type(first: Any, second: Any) -> Any:
        vector, other = (first, second) if isinstance(first, _VectorType) else (second, first)
        if isinstance(vector, _VectorType) and (on_integers or vector.element in types.real_domain):
            return vector if other == vector or isinstance(other, types.Number) else None
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, given = signature.return_type, zip(arguments, signature.args, strict=True)
        instruction = on_floats if isinstance(kind.element, types.Float) else on_integers
        return instruction(builder, *(_as_vector(context, builder, *each, kind) for each in given))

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


_define([operator.add, operator.iadd], ir.IRBuilder.fadd, ir.IRBuilder.add)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define([operator.mul], ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define([operator.truediv], ir.IRBuilder.fdiv)
_define([min], _choosing("<"))
_define([max], _choosing(">"))

# store(array, start, vector) writes the vector's entries, as the array's type.
store: Callable[[Any, int, Vector], None] = as_intrinsic(_store)
# A bit mask of the entries that are not zero, for a vector of at most 64.
nonzero_bits: Callable[[Vector], int] = as_intrinsic(_nonzero_bits)
# The sum of a vector of integers, which must fit their type.
total: Callable[[Vector], int] = as_intrinsic(_total)
# only(vector, bits) keeps the integers whose bit is set, and has zeros for the others.
only: Callable[[Vector, int], Vector] = as_intrinsic(_only)
# multiply_add(number, vector, addend) of floats, with one rounding if the processor can.
multiply_add: Callable[[float, Vector, Vector], Vector] = as_intrinsic(_multiply_add)
# transpose_block(matrix, row, column, flat, width) copies the square of BLOCK rows that begins at
# `matrix[row, column]` to its place in the transpose, which is `flat` with rows of `width`.
transpose_block: Callable[[Array, int, int, Array, int], None] = as_intrinsic(_transpose_block)

_block_of_values, _block_of_places = loader(types.float32, BLOCK), loader(types.int32, BLOCK)
# For each bit mask of a block, the places of its set bits, and then the others.
_PLACES = np.array(
    [sorted(range(BLOCK), key=lambda place: ~bits >> place & 1) for bits in range(1 << BLOCK)],
    np.int8,
).ravel()


@inlined
def list_nonzero(values: Array, places: Array) -> int:
    """Write the indices of the nonzero `values` to the start of `places`, and return their number.

    `places` must be as long as `values`. No branch depends on a value, so none is mispredicted.
    """
    count, in_blocks = 0, len(values) - len(values) % BLOCK
    for first in range(0, in_blocks, BLOCK):
        bits = nonzero_bits(_block_of_values(values, first))
        store(places, count, _block_of_places(_PLACES, bits * BLOCK) + first)
        count += count_bits(bits)
    for place in range(in_blocks, len(values)):
        places[count] = place
        count += values[place] != 0
    return count
