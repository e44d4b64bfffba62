"""A move scorer's `prepare` and `forward` as two kernels, with no call of torch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor, nn

from uno_env.cards import COLOR_COUNT
from uno_env.support.arrays import Array

from ..kernels.scores import score_moves

if TYPE_CHECKING:
    from .network import MoveScorer

# What decides the logits. The kernels cannot stand in for a subclass that changes any of it.
_POLICY = "view", "prepare", "prepare_with_state", "forward", "with_state", "embed", "logits"


class QuickPolicy:
    """A move scorer's policy on the CPU, which follows any change to the values of its parameters.

    `write_features` is the kernel that the model's `prepare` or `prepare_with_state` runs.
    """

    def __init__(self, model: "MoveScorer", write_features: Callable[..., None]):
        self._model, self._write_features = model, write_features
        linear = [each for each in _layers(model) if isinstance(each, nn.Linear)]
        self._parameters: list[Tensor] = [model.leaning]
        for layer in linear:
            self._parameters += layer.weight, layer.bias
        self._addresses: list[int] = []

    @classmethod
    def of(
        cls, model: "MoveScorer", architecture: type, write_features: Callable[..., None]
    ) -> "QuickPolicy | None":
        """Return the model's policy, or None unless its methods and layers are the architecture's."""
        if any(getattr(type(model), each) != getattr(architecture, each) for each in _POLICY):
            return None
        return cls(model, write_features) if _has_plain_layers(model) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self._model).quick_policy, (self._model,)

    def __call__(self, compact: Array, masks: Array, *states: Array) -> Array:
        """Return the logits, `[n, actions]`, with zeros for the illegal actions."""
        if (addresses := [each.data_ptr() for each in self._parameters]) != self._addresses:
            self._look_up(addresses)
        of_situation, of_move = self._model.situation_columns, self._model.move_columns
        count, move_count = len(compact), np.count_nonzero(masks)
        situations = np.empty((count, of_situation.size), np.float32)
        moves = np.empty((move_count, of_move.size), np.float32)
        rows, actions = np.empty(move_count, np.int64), np.empty(move_count, np.int64)
        orders = np.empty((count, COLOR_COUNT), np.int64)
        self._write_features(compact, masks, *states, situations, orders, moves, rows, actions, 0)
        situations, moves = of_situation.taken(situations), of_move.taken(moves)
        return score_moves(situations, moves, rows, actions, *self._views)

    def _look_up(self, addresses: list[int]) -> None:
        """Take new NumPy views of the parameters, which now lie at `addresses`."""
        views = [each.detach().numpy() for each in self._parameters]
        leaning, *arrays = (np.ascontiguousarray(each, np.float32) for each in views)
        self._views = leaning, tuple(arrays[::2]), tuple(arrays[1::2])
        # Any other kind of array was copied, and so must be again at the next call.
        are_views = all(each.dtype == np.float32 and each.flags.c_contiguous for each in views)
        self._addresses = addresses if are_views else []


def _layers(model: "MoveScorer") -> list[nn.Module]:
    return [*model.trunk, model.context, model.move, *model.head]


def _has_plain_layers(model: "MoveScorer") -> bool:
    """Whether the model's layers are of the kinds that `MoveScorer` builds, in whatever sizes."""
    if type(model.trunk) is not nn.Sequential or type(model.head) is not nn.Sequential:
        return False
    kinds = [nn.Linear, nn.ReLU] * (len(model.trunk) // 2) + [nn.Linear] * 3 + [nn.ReLU, nn.Linear]
    has_biases = all(getattr(each, "bias", 0) is not None for each in _layers(model))
    return has_biases and [type(each) for each in _layers(model)] == kinds
