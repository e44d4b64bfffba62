"""Copy some columns of a matrix, several times faster than NumPy does."""

import numpy as np

from uno_env.support.arrays import Array
from uno_env.support.jit import light_entry_point


@light_entry_point
def take_columns(rows: Array, columns: Array, out: Array) -> None:
    """Write `rows[:, columns]` to `out`."""
    for row in range(len(rows)):
        source, target = rows[row], out[row]
        for place in range(len(columns)):
            target[place] = source[np.uint64(columns[place])]  # unsigned, so it is not wrapped
