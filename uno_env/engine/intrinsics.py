"""Processor instructions that Numba does not offer by name, as intrinsics for kernels.

Most private functions here generate the LLVM code of one intrinsic. The end of the file gives
each intrinsic its public name and signature, and says what it does.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..support.arrays import Array

as_intrinsic: Callable[[Any], Any] = cast(Any, intrinsic)
_BYTE_POINTER = ir.IntType(8).as_pointer()
WORD = ir.IntType(64)
WORD_BYTES = 8
CACHE_LINE = 64
LANES, WIDE_LANES = 16, 32
_FLOAT_LANES = 8
_PREFETCH_BYTES_AHEAD = 3072
_BYTES = ir.VectorType(ir.IntType(8), LANES)


def byte_at(builder: Any, pointer: Any, offset: Any) -> Any:
    """Generate a pointer to the byte that lies `offset` bytes past `pointer`."""
    return builder.gep(builder.bitcast(pointer, _BYTE_POINTER), [offset])


def _address(context: Any, builder: Any, kind: Any, holder: Any, offset: Any) -> Any:
    """Generate a pointer to the byte at `offset` in an array or a record."""
    if isinstance(kind, types.Array):
        holder = context.make_array(kind)(context, builder, holder).data
    return byte_at(builder, holder, offset)


def array_at(context: Any, builder: Any, element: Any, address: Any, length: int) -> Any:
    """Generate a flat array over the memory at `address`, which the array does not own."""
    array, size = context.make_array(element[::1])(context, builder), WORD(element.bitwidth // 8)
    data = builder.bitcast(address, array.data.type)
    context.populate_array(
        array, data=data, shape=[WORD(length)], strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


def scratch(element: Any, length: int) -> Callable[[], Array]:
    """Return an intrinsic that allocates an uninitialized array on the stack.

    The array lasts until the kernel that calls the intrinsic returns.
    """

    def make(typing_context: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            allocate: Any = cgutils.alloca_once
            address = allocate(builder, context.get_data_type(element), length)
            address.align = CACHE_LINE
            return array_at(context, builder, element, address, length)

        return element[::1](), generate

    return cast(Callable[[], Array], as_intrinsic(make))


def _lowest_bit(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


def _count_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


def _write_bits(typing_context: Any, target: Any, start: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _address(context, builder, target, *arguments[:2])
        flags, bytes_ = (ir.VectorType(ir.IntType(size), WIDE_LANES) for size in (1, 8))
        lowest = builder.bitcast(builder.trunc(arguments[2], ir.IntType(WIDE_LANES)), flags)
        builder.store(builder.zext(lowest, bytes_), builder.bitcast(into, bytes_.as_pointer()), 1)

    return types.void(target, types.int64, types.int64), generate


def _read_bits(typing_context: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out_of = builder.bitcast(
            _address(context, builder, source, *arguments), _BYTES.as_pointer()
        )
        flags = builder.icmp_unsigned("!=", builder.load(out_of, align=1), _BYTES(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), WORD)

    return types.int64(source, types.int64), generate


def _streaming(size: int) -> Any:
    """Return an intrinsic that copies `size` bytes with a store that bypasses the caches."""

    def stream(typing_context: Any, target: Any, source: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = (ir.VectorType(WORD, size // 8) if size > 8 else WORD).as_pointer()
            into = _address(context, builder, target, arguments[0], arguments[2])
            out_of = _address(context, builder, source, arguments[1], arguments[2])
            piece = builder.load(builder.bitcast(out_of, kind), align=1)
            store = builder.store(piece, builder.bitcast(into, kind), align=size)
            store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

        return types.void(target, source, types.int64), generate

    return as_intrinsic(stream)


def scaling(factors: Array) -> Callable[[Array, Array], None]:
    """Return an intrinsic `scale(source, target)` that writes int8 times `factors` as float32.

    The factors are part of the code, since a loop that loads them is a third slower. It prefetches
    ahead of its stores, and so into the next rows of a batch.
    """
    bytes_, floats = (ir.VectorType(kind, _FLOAT_LANES) for kind in (ir.IntType(8), ir.FloatType()))
    last = len(factors) - _FLOAT_LANES

    def scale(typing_context: Any, source: Any, target: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            out_of = _address(context, builder, source, arguments[0], WORD(0))
            into = _address(context, builder, target, arguments[1], WORD(0))
            for at in [*range(0, last, _FLOAT_LANES), last]:
                piece = builder.bitcast(byte_at(builder, out_of, WORD(at)), bytes_.as_pointer())
                whole = builder.sitofp(builder.load(piece, align=1), floats)
                scaled = builder.fmul(whole, floats(factors[at : at + _FLOAT_LANES].tolist()))
                place = byte_at(builder, into, WORD(at * factors.itemsize))
                builder.store(scaled, builder.bitcast(place, floats.as_pointer()), align=1)
                if at * factors.itemsize % CACHE_LINE == 0:
                    _start_loading(builder, byte_at(builder, place, WORD(_PREFETCH_BYTES_AHEAD)))

        return types.void(source, target), generate

    return cast(Callable[[Array, Array], None], as_intrinsic(scale))


def _count_down(typing_context: Any, counts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), counts.nitems)
        address = builder.bitcast(
            _address(context, builder, counts, arguments[0], WORD(0)), kind.as_pointer()
        )
        before = builder.load(address, align=1)
        lower = builder.sext(builder.icmp_signed(">", before, kind(None)), kind)
        builder.store(builder.add(before, lower), address, align=1)

    return types.void(counts), generate


def _clear_bytes(typing_context: Any, target: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fill: Any = cgutils.memset
        fill(builder, _address(context, builder, target, *arguments[:2]), arguments[2], 0)

    return types.void(target, types.int64, types.int64), generate


def _swap_bytes(typing_context: Any, first: Any, second: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loop: Any = cgutils.for_range
        with loop(builder, arguments[2]) as each:
            one = _address(context, builder, first, arguments[0], each.index)
            other = _address(context, builder, second, arguments[1], each.index)
            kept = builder.load(one)
            builder.store(builder.load(other), one)
            builder.store(kept, other)

    return types.void(first, second, types.int64), generate


def _copy_bytes(typing_context: Any, target: Any, start: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into = _address(context, builder, target, arguments[0], arguments[1])
        out_of = _address(context, builder, source, arguments[2], WORD(0))
        cgutils.raw_memcpy(builder, into, out_of, arguments[3], 1)

    return types.void(target, types.int64, source, types.int64), generate


def _start_loading(builder: Any, address: Any) -> None:
    """Generate a prefetch of the cache line at `address`, which need not be valid."""
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, keep_close, data_cache = word(0), word(3), word(1)
    builder.call(function, [address, for_reading, keep_close, data_cache])


def _prefetch(typing_context: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _start_loading(builder, _address(context, builder, array, *arguments))

    return types.void(array, types.int64), generate


def _address_of(typing_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(_address(context, builder, array, arguments[0], WORD(0)), WORD)

    return types.int64(array), generate


def _store_word(typing_context: Any, address: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], builder.inttoptr(arguments[0], WORD.as_pointer()))

    return types.void(types.int64, types.int64), generate


def _next_double(typing_context: Any, generator: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [_BYTE_POINTER]).as_pointer()
        # NumPy's bitgen_t: its state, next_uint64, next_uint32 and next_double.
        fields = ir.LiteralStructType([_BYTE_POINTER] * 3 + [function])
        struct = builder.load(builder.inttoptr(arguments[0], fields.as_pointer()))
        return builder.call(builder.extract_value(struct, 3), [builder.extract_value(struct, 0)])

    return types.float64(types.int64), generate


def _load_word(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], WORD.as_pointer()))

    return types.int64(types.int64), generate


# The index of the lowest set bit; `bits` must not be zero.
lowest_bit: Callable[[int], int] = as_intrinsic(_lowest_bit)
count_bits: Callable[[int], int] = as_intrinsic(_count_bits)
# write_bits(target, start, bits) unpacks the lowest WIDE_LANES bits into bytes of 0 or 1.
# read_bits(source, start) packs LANES bytes into bits.
write_bits: Callable[[Array, int, int], None] = as_intrinsic(_write_bits)
read_bits: Callable[[Array, int], int] = as_intrinsic(_read_bits)
# stream_line(target, source, offset): copy a cache line to an aligned address, bypassing the
# caches. stream_word does the same for 8 bytes.
stream_line: Callable[[Array, Array, int], None] = _streaming(CACHE_LINE)
stream_word: Callable[[Array, Array, int], None] = _streaming(WORD_BYTES)
# Take one from each count that is above zero, in a record's field of int8.
count_down: Callable[[Array], None] = as_intrinsic(_count_down)
# clear_bytes(target, start, count) and swap_bytes(first, second, count), of arrays or records.
clear_bytes: Callable[[Any, int, int], None] = as_intrinsic(_clear_bytes)
swap_bytes: Callable[[Any, Any, int], None] = as_intrinsic(_swap_bytes)
# copy_bytes(target, start, source, count). The compiler would not vectorize a plain loop, since
# the arrays might overlap.
copy_bytes: Callable[[Array, int, Array, int], None] = as_intrinsic(_copy_bytes)
# Start loading the cache line at a byte offset into an array or a record.
prefetch: Callable[[Any, int], None] = as_intrinsic(_prefetch)
# A record cannot hold an array, only its address. store_word(address, word) and load_word(address)
# write and read an int64 there.
address_of: Callable[[Array], int] = as_intrinsic(_address_of)
store_word: Callable[[int, int], None] = as_intrinsic(_store_word)
load_word: Callable[[int], int] = as_intrinsic(_load_word)
# `rng.random()`, from the address of its bit generator. Passing `rng` itself costs microseconds.
next_double: Callable[[int], float] = as_intrinsic(_next_double)
