"""Listing the nonzero entries of an array, such as the legal actions of a mask."""

import numpy as np
from numba import types

from uno_env.engine.intrinsics import count_bits
from uno_env.engine.vectors import BLOCK, loader, nonzero_bits, store
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined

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
