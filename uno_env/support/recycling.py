"""A one-block buffer pool: a new large array reuses the memory of one that was dropped.

The C library does this for arrays of up to some megabytes. A larger one goes back to the system,
which takes longer to clear its pages for the next one than the engine takes to fill them.
"""

import weakref
from typing import Any

import numpy as np

from .arrays import Array


class _Spare(list[Array]):
    """Holds at most one free block. Only live arrays refer to it, so it is freed with the last."""


class _Loan:
    """The base object of an array and its views, which gives the block back when all are gone."""

    def __init__(self, block: Array, spare: _Spare):
        self.__array_interface__ = block.__array_interface__
        self._block, self._spare = block, spare

    def __del__(self) -> None:
        self._spare[:] = [self._block]


class Recycler:
    """An allocator that reuses the memory of the last of its arrays to be dropped."""

    def __init__(self) -> None:
        self._spare = weakref.ref(_Spare())

    def empty(self, shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
        """Return an uninitialized array as `np.empty` does, in the spare block if that matches."""
        if (spare := self._spare()) is None:
            self._spare = weakref.ref(spare := _Spare())
        try:
            block = spare.pop()
        except IndexError:
            block = None
        if block is None or (block.shape, block.dtype) != (shape, dtype):
            block = np.empty(shape, dtype)
        return np.asarray(_Loan(block, spare))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Recycler, ()
