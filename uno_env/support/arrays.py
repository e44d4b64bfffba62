"""Checks on the seeds and arrays that users pass, since the engine's kernels make none."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import UnoError, whole_number

Array: TypeAlias = NDArray[Any]

MAX_SEED = 2**64 - 1


def checked_seed(seed: object) -> int:
    """Validate a seed and return it as an int. None gives a fresh one from the operating system."""
    if seed is None:
        return int(np.random.SeedSequence().generate_state(1, np.uint64)[0])
    return whole_number("seed", seed, 0, MAX_SEED)


def flat_array(name: str, values: ArrayLike, count: int | None) -> Array:
    """Return `values` as a one-dimensional array, `count` long unless that is None, or raise."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise UnoError(f"{name} must be a flat array of whole numbers.") from None
    if array.ndim != 1 or (count is not None and count != len(array)):
        wanted = "one dimension" if count is None else f"shape ({count},), one for each game"
        raise UnoError(f"{name} must have {wanted}, not shape {array.shape}.")
    return array


def whole_numbers(name: str, values: ArrayLike, count: int | None) -> Array:
    """Return `values` as `flat_array` does, and raise unless they are integers."""
    array = flat_array(name, values, count)
    if array.dtype.kind not in "iu" and len(array):
        raise UnoError(f"{name} must be whole numbers, not {array.dtype}.")
    return array


def check_buffer(name: str, buffer: Any, shape: tuple[int, int], dtype: type[np.generic]) -> None:
    """Raise unless `buffer` is a writable, contiguous array of this shape and dtype."""
    if not (
        isinstance(buffer, np.ndarray)
        and buffer.shape == shape
        and buffer.dtype == dtype
        and buffer.flags.carray
    ):
        raise UnoError(
            f"The buffer for {name} must be a writable, contiguous {np.dtype(dtype)} array "
            f"of shape {shape}, not {getattr(buffer, 'dtype', type(buffer).__name__)} "
            f"of shape {getattr(buffer, 'shape', ())}."
        )


def sample_places(probabilities: Array, rng: np.random.Generator) -> Array:
    """Sample a column index from each row, in proportion to its weight. A zero is never drawn."""
    running = probabilities.cumsum(axis=1, dtype=np.float64)
    indices: Array = (running <= rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
    return indices
