"""`Decisions`: what some seats see when they are to move, in the view of the model in training."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..models import calls
from ..models.architecture import BUILT_IN
from ..models.columns import ReadsColumns
from ..models.model import Model
from ..models.transfer import to_device
from ..models.views import Viewed, in_view
from .distribution import ILLEGAL
from .rows import Rows, map_columns


@dataclass(eq=False)
class Decisions(Rows):
    """`n` decisions, each of a seat that has more than one legal action.

    `decisions[rows]` selects some of them, by a mask or indices.

    Attributes:
        games: `[n]`, an array with the index of each decision's game, from 0 to `minibatch - 1`.
        seats: `[n]`, an array with the seat that is to move.
        is_first: `[n]`, an array that is true at a seat's first decision of an episode.
    """

    games: Array
    seats: Array
    is_first: Array
    # They are kept as the engine gave them, which takes a quarter of the memory of floats.
    compact: Array
    raw_masks: Array
    states: Array | None  # the memory of the model in training, if it has one
    model_name: str  # that model's class
    view: str
    device: torch.device

    @functools.cached_property
    def viewed(self) -> Viewed:
        """The observations and masks in the model's view, as arrays."""
        return in_view(self.view, self.compact, self.raw_masks)

    @functools.cached_property
    def observations(self) -> Tensor:
        """What each seat sees, float `[n, inputs]`, in the model's view."""
        return to_device(self.viewed.observations.astype(np.float32), self.device)

    @functools.cached_property
    def masks(self) -> Tensor:
        """The legal actions, boolean `[n, actions]`, as the model's view numbers them."""
        return to_device(self.viewed.masks != 0, self.device)

    def logits_of(self, model: Model) -> Tensor:
        """Return a model's outputs, `[n, actions]`, with -1e9 for the illegal actions.

        They are logits or action values, as the algorithm reads them, and they have gradients. The
        model may have another view or device, and may be a loaded player such as `champion`.
        """
        network = self._checked(model)
        inputs = self._inputs_of(network)
        logits = torch.where(inputs.masks, calls.logits(network, inputs), ILLEGAL).to(self.device)
        if network.view == self.view:
            return logits
        if inputs.action_ids is not None:  # from its view's ids to raw ones
            logits = logits.gather(1, to_device(inputs.action_ids.argsort(1), self.device))
        if (ids := self.viewed.action_ids) is not None:  # and from those to ours
            logits = logits.gather(1, to_device(ids.astype(np.int64), self.device))
        return logits

    @functools.cached_property
    def _prepared(self) -> dict[object, calls.PolicyInputs]:
        return {}

    def _inputs_of(self, network: Model) -> calls.PolicyInputs:
        """Return a network's input. It is kept if it depends only on the class and its columns."""
        cls, device = type(network), calls.device_of(network)
        is_ours = cls in BUILT_IN.values()
        columns = network.columns.values() if isinstance(network, ReadsColumns) else ()
        key = cls, *(each.read.tobytes() for each in columns)
        inputs = self._prepared.get(key)
        if inputs is None or inputs.masks.device != device:
            # Copies, here and below, since a model may write in what it is given.
            states = self.states.copy() if network.state_size and self.states is not None else None
            seen = self.compact.copy(), self.raw_masks.copy()
            inputs = calls.decisions_for(network, *seen, device, states)
            if not (is_ours or (cls.prepare is Model.prepare and states is None)):
                return inputs
            self._prepared[key] = inputs
        return inputs if is_ours else map_columns(_copy_if_tensor, inputs)

    def _checked(self, model: Any) -> Model:
        """Return the model or a player's network, or raise if it cannot read these decisions."""
        network = model if isinstance(model, Model) else getattr(model, "network", None)
        if not isinstance(network, Model):
            raise TypeError(
                f"{quoted(model)} is not a Model or a player that has one. Call any other network "
                "on the observations"
            )
        name = type(network).__name__
        if hasattr(network, "remember") or (network.state_size and name != self.model_name):
            raise UnoError(
                f"The model {name} cannot be run on another network's decisions, since they lack "
                "its memory of the game. Use a model without a memory, such as champion."
            )
        return network


def _copy_if_tensor(column: Tensor | Array) -> Tensor | Array:
    return column.clone() if isinstance(column, Tensor) else column
