"""Common random numbers for playouts.

With them, the players make the same random choices after every move that is tried on one deal, so
those choices add little noise to a comparison. And no playout depends on the rest of its batch.
"""

import itertools
from typing import Any

import numpy as np

from uno_env.support.arrays import Array

_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
_BITS_A_COUNTER = 16


class CommonNumbers(np.random.Generator):
    """The generator for one call of a player, whose numbers for a row follow from that row's seed.

    That holds for the draws that our players make. Any other draw comes from `rng`.

    Args:
        rng: The generator to fall back on.
        seeds: `[n]`, the seed of each row's deal.
        depth: The number of decisions that the playouts have made.
        masks: `[n, actions]`, each row's legal actions.
    """

    def __init__(self, rng: np.random.Generator, seeds: Array, depth: int, masks: Array):
        super().__init__(rng.bit_generator)
        self._seeds, self._masks = seeds, masks
        self._calls = itertools.count(depth << _BITS_A_COUNTER)

    def random(self, size: Any = None, *more: Any, **options: Any) -> Any:
        """Return uniform numbers, which are common if `size` begins with the number of rows."""
        if more or options or size is None or np.ravel(size)[0] != len(self._seeds):
            return super().random(size, *more, **options)
        columns = np.arange(np.prod(size) // len(self._seeds))
        return self._uniform(self._seeds[:, None], columns).reshape(size)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Return Gumbel noise, which is common if there is one number for each legal action."""
        rows, actions = self._masks.nonzero()
        if size != len(rows):
            return super().gumbel(loc, scale, size)
        return loc - scale * np.log(-np.log(self._uniform(self._seeds[rows], actions)))

    def _uniform(self, seeds: Array, columns: Array) -> Array:
        """Hash seeds, columns and the number of this call to numbers between 0 and 1."""
        bits = (columns + (next(self._calls) << _BITS_A_COUNTER)).astype(np.uint64)
        bits = seeds + bits * _MULTIPLIERS[0]
        for multiplier in _MULTIPLIERS[1:]:
            bits = (bits ^ (bits >> np.uint64(30))) * multiplier
        return np.asarray(((bits >> np.uint64(12)) + 0.5) / 2**52)
