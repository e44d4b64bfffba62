"""Calling an entry point without Numba's dispatch, for callers that never vary its types."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


class TypedCall(Generic[Function]):
    """An entry point whose `call` keeps the compiled code that fits the first call.

    Numba finds the type of every argument at every call, which for one game takes longer than the
    step. Later calls are not checked, so each argument must have the dtype, dimensions and
    contiguity that it had in the first: pass no array of a user's.
    """

    def __init__(self, entry_point: Function):
        self._entry_point: Any = entry_point
        self.call = cast(Function, self._first_call)

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._entry_point.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)
