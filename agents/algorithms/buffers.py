"""Buffers of experience to sample minibatches from: the latest rows, or a sample of all."""

from typing import Any

import numpy as np
from torch import Tensor

from uno_env.support.arrays import Array

from .rows import columns_of, map_columns, put_rows, take_rows


class _Buffer:
    """At most `capacity` rows of some items: transitions, decisions, tensors or arrays."""

    def __init__(self, capacity: int):
        self.capacity = capacity
        self.added = 0  # the number of rows that it was ever given
        self._items: tuple[Any, ...] = ()

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def sample(self, count: int, rng: np.random.Generator) -> Any:
        """Return `count` rows of the items of `add`, drawn uniformly with replacement.

        Several items come as a tuple, and a single one by itself.
        """
        if not len(self):
            raise IndexError("the buffer is empty")
        items = take_rows(self._items, rng.integers(len(self), size=count))
        return items if len(items) > 1 else items[0]

    def _store(self, items: tuple[Any, ...], places: Array) -> None:
        """Write each row of `items` to its place, unless that is past the capacity."""
        # Of the rows that fall on one place the last one stays, as if they came one by one.
        unique, from_end = np.unique(places[::-1], return_index=True)
        is_kept = unique < self.capacity
        kept = take_rows(items, len(places) - 1 - from_end[is_kept])
        self.added += len(places)
        self._items = map_columns(self._with_room, self._items or take_rows(items, unique[:0]))
        put_rows(self._items, unique[is_kept], kept)

    def _with_room(self, column: Any) -> Any:
        """Return the column with room for all rows. It grows, so that checkpoints start small."""
        if len(column) >= len(self):
            return column
        shape = min(2 * len(self), self.capacity), *column.shape[1:]
        is_tensor = isinstance(column, Tensor)
        longer = column.new_zeros(shape) if is_tensor else np.zeros(shape, column.dtype)
        longer[: len(column)] = column.detach() if is_tensor else column
        return longer

    def _numbers_of(self, items: tuple[Any, ...]) -> Array:
        """Return the number of each new row, counted from the first that was ever added."""
        lengths = {len(column) for column in columns_of(items)}
        if len(lengths) != 1 or not all(map(columns_of, items)):
            raise ValueError(
                "a buffer takes transitions, decisions, tensors or arrays of one length"
            )
        return self.added + np.arange(lengths.pop())


class ReplayBuffer(_Buffer):
    """A circular buffer, which holds the latest `capacity` rows."""

    def add(self, *items: Any) -> None:
        """Add `n` rows, given as transitions, decisions, tensors or arrays of `n` rows each."""
        self._store(items, self._numbers_of(items) % self.capacity)


class ReservoirBuffer(_Buffer):
    """A uniform sample of `capacity` rows from all that were ever added (Vitter, 1985).

    A new row's chance to get in falls as rows are added. If `least_chance` stops that fall, old
    rows fade away exponentially instead.
    """

    def __init__(self, capacity: int, least_chance: float = 0.0):
        super().__init__(capacity)
        self._most_places = int(capacity / least_chance) if least_chance else 2**62

    def add(self, *items: Any, rng: np.random.Generator) -> None:
        """Offer `n` rows, given as transitions, decisions, tensors or arrays of `n` rows each."""
        numbers = self._numbers_of(items)
        places = rng.integers(np.minimum(numbers + 1, self._most_places))
        self._store(items, np.where(numbers < self.capacity, numbers, places))
