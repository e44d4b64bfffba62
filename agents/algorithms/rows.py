"""Treat nested arrays and tensors as one table, whose rows run along their first axes."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from uno_env.support.arrays import Array

from ..models.transfer import to_device

Table = TypeVar("Table")


class Rows:
    """The base of a dataclass that is a table. Indexing it by a mask or indices selects rows."""

    def __len__(self) -> int:
        return len(columns_of(self)[0])

    def __getitem__(self, rows: Array | Tensor | slice) -> Self:
        places = np.arange(len(self))[rows.numpy(force=True) if isinstance(rows, Tensor) else rows]
        if places.ndim != 1:
            raise TypeError(f"{type(self).__name__} takes a slice, a mask or an array of indices")
        return take_rows(self, places)


def map_columns(function: Callable[..., Any], table: Table, *others: Table) -> Table:
    """Return `table` with each column replaced by `function` of it and its peers in `others`.

    A column is an array or a tensor, and a table is a column, or a tuple or `Rows` of tables. Any
    other value is the same for all rows, and is kept.
    """
    tables: tuple[Any, ...] = (table, *others)
    mapped: Any = table
    if isinstance(table, np.ndarray | Tensor):
        mapped = function(*tables)
    elif isinstance(table, tuple):
        make = getattr(table, "_make", tuple)  # a named tuple stays one
        mapped = make(map_columns(function, *parts) for parts in zip(*tables, strict=True))
    elif isinstance(table, Rows):
        names = [field.name for field in dataclasses.fields(tables[0])]
        parts = ([getattr(each, name) for each in tables] for name in names)
        mapped = type(table)(*(map_columns(function, *each) for each in parts))
    result: Table = mapped
    return result


def columns_of(table: object) -> list[Any]:
    """Return the arrays and tensors of a table, in order."""
    columns: list[Any] = []
    map_columns(columns.append, table)
    return columns


def take_rows(table: Table, places: Array) -> Table:
    """Return a copy of the table's rows at these indices."""
    places_on = _uploader(places)

    def take(column: Any) -> Any:
        if isinstance(column, Tensor):
            return column.index_select(0, places_on(column.device))
        return column.take(places, 0)

    return map_columns(take, table)


def put_rows(table: Table, places: Array, rows: Table) -> None:
    """Overwrite the table's rows at these distinct indices with `rows`, without their gradients."""
    places_on = _uploader(places)
    for column, new in zip(columns_of(table), columns_of(rows), strict=True):
        if isinstance(column, Tensor):
            column[places_on(column.device)] = new.detach()
        else:
            column[places] = new


def _uploader(places: Array) -> Callable[[torch.device], Tensor]:
    """Return a function that gives the indices on a device, with one upload for all columns."""
    return functools.cache(functools.partial(to_device, places))


def join_rows(tables: Sequence[Table]) -> Table:
    """Return one table with the rows of all these, in order."""

    def join(*columns: Any) -> Any:
        return torch.cat(columns) if isinstance(columns[0], Tensor) else np.concatenate(columns)

    return map_columns(join, *tables)
