"""A move scorer's policy in kernels, for a CPU and where no gradient is needed."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from uno_env.cards import COLOR_COUNT
from uno_env.support.arrays import Array

from ..kernels.scores import score_moves
from ..numpy_layers import as_floats, has_hooks, linear_parameters
from .encoding import DecisionFeatures

Scorer: TypeAlias = Any  # a `MoveScorer`, whose module imports this one

# The kernels cannot stand in for a subclass that overrides a method of `_SCORING`. `QuickPolicy`
# also computes the features, so it needs those of `_FEATURES` unchanged too.
_SCORING = "forward", "embed", "logits"
_FEATURES = "view", "prepare", "prepare_with_state", "with_state"


def quick_logits(
    model: Scorer, architecture: type, decisions: DecisionFeatures, *state: Tensor
) -> Tensor | None:
    """Return the logits for prepared features, or None if the model departs from the class."""
    if (parameters := _parameters(model, architecture, _SCORING)) is None:
        return None
    decisions = model.with_state(decisions, *state)
    situations, moves = as_floats(decisions.situations), as_floats(decisions.moves)
    rows, actions = decisions.rows.numpy(), decisions.actions.numpy()
    return torch.from_numpy(score_moves(situations, moves, rows, actions, *_arrays(parameters)))


class QuickPolicy:
    """A move scorer's `prepare` and `forward` with no call of torch, which is slow for few rows.

    It holds views of `parameters`, so it follows updates and resizes, but not a replaced layer.
    `write_features` is the kernel that the model's `prepare` or `prepare_with_state` runs.
    """

    def __init__(
        self, model: Scorer, parameters: list[Tensor], write_features: Callable[..., None]
    ):
        self._model, self._parameters, self._write_features = model, parameters, write_features
        self._addresses: list[int] = []

    @classmethod
    def of(
        cls, model: Scorer, architecture: type, write_features: Callable[..., None]
    ) -> "QuickPolicy | None":
        """Return the model's policy, or None if the model departs from that class."""
        parameters = _parameters(model, architecture, _SCORING + _FEATURES)
        return None if parameters is None else cls(model, parameters, write_features)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy must view the copied model's parameters.
        return type(self._model).quick_policy, (self._model,)

    def __call__(self, compact: Array, masks: Array, *states: Array) -> Array:
        """Return the logits, `[n, actions]`, with zeros for the illegal actions."""
        # `_arrays` costs as much as a decision, so its views are kept until a parameter moves.
        if (addresses := [each.data_ptr() for each in self._parameters]) != self._addresses:
            self._views = _arrays(self._parameters)
            is_viewed = (p.dtype == torch.float32 and p.is_contiguous() for p in self._parameters)
            self._addresses = addresses if all(is_viewed) else []
        of_situation, of_move = self._model.situation_columns, self._model.move_columns
        count, move_count = len(compact), np.count_nonzero(masks)
        situations = np.empty((count, of_situation.size), np.float32)
        moves = np.empty((move_count, of_move.size), np.float32)
        rows, actions = np.empty(move_count, np.int64), np.empty(move_count, np.int64)
        orders = np.empty((count, COLOR_COUNT), np.int64)
        self._write_features(compact, masks, *states, situations, orders, moves, rows, actions, 0)
        situations, moves = of_situation.taken(situations), of_move.taken(moves)
        return score_moves(situations, moves, rows, actions, *self._views)


def _parameters(model: Scorer, architecture: type, methods: Sequence[str]) -> list[Tensor] | None:
    """Return the policy's parameters, or None if the model has its own `methods` or layers."""
    for name in methods:
        if name in vars(model) or getattr(type(model), name) != getattr(architecture, name):
            return None
    trunk, head = model.trunk, model.head
    if type(trunk) is not nn.Sequential or type(head) is not nn.Sequential or len(head) != 3:
        return None
    if any(map(has_hooks, (model, trunk, head))):
        return None
    kinds = [nn.Linear, nn.ReLU] * (len(trunk) // 2) + [nn.Linear] * 3 + [nn.ReLU, nn.Linear]
    linear = linear_parameters([*trunk, model.context, model.move, *head], kinds)
    return None if linear is None else [model.leaning, *linear]


def _arrays(parameters: list[Tensor]) -> tuple[Array, tuple[Array, ...], tuple[Array, ...]]:
    """Return the result of `_parameters` as the last three arguments of `score_moves`."""
    leaning, *arrays = map(as_floats, parameters)
    return leaning, tuple(arrays[::2]), tuple(arrays[1::2])
