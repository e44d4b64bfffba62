"""Give a network's first layers only the features that can vary under the rules that it trains on.

Under one set of rules (a *table*), four features in ten are constants, which a bias can stand for,
or repeat another. A new network has no weights for them. At any other table it plays as if those
weights were zero. Features are declared as a *record*: a structured dtype of named float32 fields.
"""

import contextlib
import fnmatch
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from uno_env import Rules
from uno_env.support.arrays import Array

from .kernels.columns import take_columns
from .move_scorer.features.declared import ACTION_KINDS, size_of


def feature_names(record: np.dtype[Any], prefix: str = "") -> list[str]:
    """Return the path of each float in a record, such as `.colors.0.neighbors.1.named`."""
    if record.subdtype is not None:
        parts = [(str(place), record.base) for place in range(record.shape[0])]
    else:
        parts = [(name, record[name]) for name in record.names or ()]
    paths = [path for name, part in parts for path in feature_names(part, f"{prefix}.{name}")]
    return paths or [prefix]


def _any_table(has: Callable[[Rules], object]) -> Callable[[Sequence[Rules]], bool]:
    return lambda tables: any(map(has, tables))


def _has_other_wilds(table: Rules) -> bool:
    others = table.swap_hands, table.shuffle_hands, table.played_with_too_much, table.custom_cards
    return any(others) or table.has_own_deck


def _kinds(*names: str) -> str:
    return " ".join(f"*kind.{ACTION_KINDS.index(name)}" for name in names)


# Each condition on the tables, with the features that are constant or redundant unless it holds.
# They are given as glob patterns for the ends of their `feature_names`.
_NEEDS: dict[Callable[[Sequence[Rules]], bool], str] = {
    _any_table(lambda table: table.players > 2): """
        neighbors.1.* leader_* after_next_scarcity previous_score is_previous previous_tallies.*
        moment.is_next turns_away rival_scarcity total_scarcity target.is_next mean_standing
    """,
    _any_table(lambda table: table.has_partners): "partner_* has_partners targets_partner",
    _any_table(lambda table: table.target_score): """
        points points_held *score score_sign lead race.*
    """,
    _any_table(_has_other_wilds): f"""
        *played_with_too_much swap_hands shuffle_hands custom_cards unseen_hand_movers
        {_kinds("played_with_too_much", "swap_hands", "shuffle_hands", "custom")}
    """,
    _any_table(lambda table: table.seven_zero): """
        swaps rotates swapping_sevens rotating_zeros holding.hand_movers
    """,
    _any_table(lambda table: table.seven_zero or _has_other_wilds(table)): f"""
        target.* picks_target {_kinds("target")}
    """,
    lambda tables: len(set(tables)) > 1: """
        has_two_players inverse_players is_match lowest_wins match_shortness bluffs_are_*
        wilds_block_draw_four reverse_skips stacking stacks_any draw_until_playable forced_play
        seven_zero jump_in finish_on_number silence_is_free hands_can_move has_partners score_sign
    """,
}


def varying_columns(record: np.dtype[Any], tables: Sequence[Rules]) -> Array:
    """Return the columns of a record of features that can say anything new at these tables."""
    idle = [end for is_met, ends in _NEEDS.items() if not is_met(tables) for end in ends.split()]
    names = feature_names(record)
    dropped = {name for end in idle for name in fnmatch.filter(names, f"*.{end}")}
    return np.flatnonzero([name not in dropped for name in names])


class Columns:
    """The columns of a `record` of features that a network reads, at first all of them.

    `weights` names the module's parameters whose last axis runs along those columns. Any inputs
    that they have beyond the record's are always read.

    Attributes:
        size: The number of features in the record.
        read: The columns that are read, in rising order.
        pinned: Columns that are read at any table.
    """

    def __init__(self, record: np.dtype[Any], *weights: str):
        self.record, self.weights = record, weights
        self.pinned: Sequence[int] = ()
        self.size = size_of(record)
        self.read: Array = np.arange(self.size)

    def place_of(self, column: int) -> int:
        """Return the place, among the columns that are read, of one of the record's."""
        return int(self.read.searchsorted(column))

    @contextlib.contextmanager
    def writing(self, out: Array) -> Iterator[Array]:
        """Yield rows for a kernel to write whole records in. `out` gets the columns to be read."""
        if len(self.read) == self.size:
            yield out
        else:
            yield (whole := np.empty((len(out), self.size), np.float32))
            take_columns(whole, self.read, out)

    def taken(self, whole: Array) -> Array:
        """Return the columns to be read, of rows that hold whole records."""
        if len(self.read) == self.size:
            return whole
        take_columns(whole, self.read, out := np.empty((len(whole), len(self.read)), np.float32))
        return out


class ReadsColumns(nn.Module):
    """A module with `Columns` among its attributes, whose weights are resized to fit them.

    Its state has a mask for each that does not read everything, and loading follows that mask.
    """

    @property
    def columns(self) -> dict[str, Columns]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Columns)}

    def read_varying_columns(self, tables: Sequence[Rules], is_new: bool) -> None:
        """Read the columns that can vary at these tables and, unless `is_new`, those read now."""
        for each in self.columns.values():
            kept = np.array(each.pinned, np.int64) if is_new else each.read
            self._read(each, np.union1d(varying_columns(each.record, tables), kept))

    def read_all_columns(self) -> None:
        for each in self.columns.values():
            self._read(each, np.arange(each.size))

    @torch.no_grad()
    def _read(self, columns: Columns, wanted: Array) -> None:
        """Read the `wanted` columns from now on. One that is new gets a weight of zero."""
        if np.array_equal(wanted, columns.read):
            return
        parameters, count = dict(self.named_parameters()), len(columns.read)
        if not parameters.keys() >= set(columns.weights):  # a subclass has other layers
            return
        for name in columns.weights:
            weight, layer = parameters[name], self.get_submodule(name.rpartition(".")[0])
            whole = weight.new_zeros(*weight.shape[:-1], columns.size)
            whole[..., columns.read] = weight[..., :count]
            weight.data = torch.cat([whole[..., wanted], weight[..., count:]], -1)
            weight.grad = None
            if isinstance(layer, nn.Linear):
                layer.in_features = weight.shape[1]
        columns.read = wanted

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for key, each in self.columns.items():
            if len(each.read) < each.size:
                is_read = np.isin(np.arange(each.size), each.read)
                destination[prefix + key] = torch.from_numpy(is_read)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *others: Any, **keywords: Any
    ) -> None:
        for key, each in self.columns.items():
            is_read = state_dict.pop(prefix + key, torch.ones(each.size, device="cpu"))
            if is_read.shape != (each.size,):
                raise RuntimeError(f"{prefix}{key} was saved for a different set of features")
            if prefix + each.weights[0] in state_dict:  # a partial state may lack these weights
                self._read(each, np.flatnonzero(is_read.numpy(force=True)))
        super()._load_from_state_dict(state_dict, prefix, *others, **keywords)
