"""How the encoder reads arrays: as vectors of LANES int32, the length that `take` and `sort` need.

An array must have LANES entries from `start` on, even if fewer are wanted.
"""

from numba import types

from ...engine.intrinsics import LANES
from ...engine.vectors import Vector, loader, only, total
from ...support.arrays import Array
from ...support.jit import inlined

load, _load_bytes = loader(types.int32, LANES), loader(types.int8, LANES)


@inlined
def load_first(array: Array, start: int, count: int) -> Vector:
    """Return `array[start : start + count]`, and then zeros."""
    return only(load(array, start), (1 << count) - 1)


@inlined
def sum_bytes(array: Array, start: int, count: int) -> int:
    """Return the sum of `array[start : start + count]`, which must be below 256."""
    return total(only(_load_bytes(array, start), (1 << count) - 1)) & 255
