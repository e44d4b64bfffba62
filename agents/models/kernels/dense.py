"""A linear layer that skips its zero inputs, which are most features and half of a ReLU's outputs.

It reads torch's own weights at each call, and a row's result never depends on the other rows.
"""

import math

import numpy as np
from numba import types

from uno_env.engine.intrinsics import CACHE_LINE, lowest_bit, prefetch, scratch
from uno_env.engine.vectors import BLOCK, loader, multiply_add, nonzero_bits, store, transpose_block
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel, summing

MISFIT = "A layer's weights do not fit its inputs"
# The weights are taken in tiles of so many inputs and units. A tile fits in the fastest cache, the
# sums of its units in registers, and the places of a row's nonzero inputs in one bit mask.
_TILE = 64
_TILE_BYTES = _TILE * np.dtype(np.float32).itemsize  # of one row
_ROWS_AHEAD = 6  # how early a row's inputs are fetched, since they lie far from the last row's
_tile_row, _block = loader(types.float32, _TILE), loader(types.float32, BLOCK)
_new_tile, _new_biases = scratch(types.float32, _TILE * _TILE), scratch(types.float32, _TILE)


@summing
def dot(first: Array, second: Array) -> np.float32:
    total = np.float32(0)
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@entry_point
def dense(inputs: Array, weight: Array, bias: Array, rectifies: bool) -> Array:
    """Return `inputs @ weight.T + bias`, after a ReLU if `rectifies`, from contiguous float32."""
    count, units = len(inputs), len(weight)
    if weight.shape != (len(bias), inputs.shape[1]):
        raise ValueError(MISFIT)
    width = -(-units // _TILE) * _TILE
    sums = np.empty(count * width, np.float32)
    if count:
        _write_sums(inputs, weight, bias, 0.0 if rectifies else -math.inf, width, sums)
    return sums[: count * units].reshape(count, units)


@kernel
def _write_sums(
    inputs: Array, weight: Array, bias: Array, floor: float, width: int, sums: Array
) -> None:
    """Write the layer's outputs, none below `floor`, to the start of the flat array `sums`.

    `sums` has room for rows of `width`, which is the number of units in whole tiles.
    """
    units, size = weight.shape
    tile, biases = _new_tile(), _new_biases()
    if width > units:  # spare lanes are added up too, and stray denormal floats would be slow
        tile[:], biases[:] = 0, 0
    for first_unit in range(0, units, _TILE):
        for unit in range(min(_TILE, units - first_unit)):
            biases[unit] = bias[first_unit + unit]
        for first in range(0, size, _TILE):
            _transpose(weight[first_unit : first_unit + _TILE, first : first + _TILE], tile)
            least = floor if first + _TILE >= size else -math.inf
            stop, coming = first + _TILE, _nonzero_places(inputs[0][first : first + _TILE])
            for row in range(len(inputs)):
                values, at = inputs[row][first:stop], row * width + first_unit
                totals = _tile_row(sums, at) if first else _tile_row(biases, 0)
                for offset in range(0, _TILE_BYTES + 1, CACHE_LINE):
                    prefetch(values, _ROWS_AHEAD * inputs.strides[0] + offset)
                # Found a row ahead, so that the processor knows in time where the next loop ends.
                places = coming
                coming = _nonzero_places(inputs[min(row + 1, len(inputs) - 1)][first:stop])
                while places:
                    place = lowest_bit(places)
                    places &= places - 1
                    totals = multiply_add(values[place], _tile_row(tile, place * _TILE), totals)
                store(sums, at, max(totals, least))
    if width > units:  # close the gaps between the rows
        for row in range(len(inputs)):
            for unit in range(0, units, _TILE):
                store(sums, row * units + unit, _tile_row(sums, row * width + unit))


@inlined
def _nonzero_places(values: Array) -> int:
    """Return a bit mask of the nonzero `values`, of which there are at most `_TILE`."""
    if len(values) == _TILE:
        return nonzero_bits(_tile_row(values, 0))
    places, in_blocks = 0, len(values) - len(values) % BLOCK
    for first in range(0, in_blocks, BLOCK):
        places |= nonzero_bits(_block(values, first)) << first
    for place in range(in_blocks, len(values)):
        places |= (values[place] != 0) << place
    return places


@inlined
def _transpose(source: Array, tile: Array) -> None:
    """Write the transpose of `source` to the first rows and columns of a flat `tile`."""
    rows, columns = source.shape
    block_rows, block_columns = rows - rows % BLOCK, columns - columns % BLOCK
    for row in range(0, block_rows, BLOCK):
        for column in range(0, block_columns, BLOCK):
            transpose_block(source, row, column, tile, _TILE)
    for row in range(rows):
        for column in range(block_columns if row < block_rows else 0, columns):
            tile[column * _TILE + row] = source[row, column]
