"""Large new arrays in the memory of one that has been dropped.

The C library does this for arrays of up to some megabytes. A larger one goes back to the system,
which takes longer to clear its pages for the next one than the engine takes to fill them.
"""

import weakref
from typing import Any

import numpy as np

from .arrays import Array


class _Spare(list[Array]):
    """At most one block. Only the arrays in use keep it, so it goes with the last of them."""


class _Loan:
    """The base of an array and of all its views."""

    def __init__(self, block: Array, spare: _Spare):
        self.__array_interface__ = block.__array_interface__
        self._block, self._spare = block, spare

    def __del__(self) -> None:
        self._spare[:] = [self._block]


class Recycler:
    def __init__(self) -> None:
        self._spare = weakref.ref(_Spare())

    def empty(self, shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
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
