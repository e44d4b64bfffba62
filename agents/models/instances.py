"""Finding the architecture of a `Model` instance that was made outside the trainer."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from uno_env import GameBatch, UnoError
from uno_env.support.arrays import Array

from . import calls
from .architecture import Architecture
from .layers import seeded, without_autocast
from .model import Model
from .weights import has_tensors, load_tensors, tensors_of


def architecture_of(model: Model, options: Mapping[str, object], way_out: str) -> Architecture:
    """Return the class and the constructor's arguments from which `model` can be rebuilt.

    `options` adds to or overrides the arguments that the model has recorded. Raises `UnoError`
    unless a rebuilt model, with the same weights, gives the same logits. `way_out` shows in that
    message how the user gives `options`.
    """
    architecture = Architecture.of(type(model)).with_options({**model.made_with, **options})
    twin = architecture.build()
    if not (try_loading(twin, tensors_of(model)) and _are_close(_logits(twin), _logits(model))):
        raise UnoError(
            f"This {architecture.name} differs from one that is made with the arguments "
            f"{architecture.options}. Give the right ones, as in {way_out}. Only numbers, words "
            "and lists of them can be stored, so set anything else in __init__, or a subclass's."
        )
    return architecture


def try_loading(model: Model, weights: Mapping[str, Tensor]) -> bool:
    """Load the weights, and return whether they fit. If they lack a critic, the model's stays."""
    if not has_critic(weights):
        own = tensors_of(model)
        weights = {**{name: own[name] for name in own if name.startswith("critic.")}, **weights}
    try:
        load_tensors(model, weights)
    except RuntimeError:
        return False
    return True


def has_critic(weights: Mapping[str, Tensor]) -> bool:
    return any(name.startswith("critic.") for name in weights)


def _are_close(logits: Array, others: Array) -> bool:
    """Whether two sets of logits differ by no more than another device's rounding explains."""
    return np.allclose(logits, others, rtol=1e-2, atol=1e-4 + 2e-3 * np.ptp(others))


@torch.no_grad()
def _logits(model: Model) -> Array:
    """Return the model's logits of the legal moves in a few openings, and leave it as it was."""
    compact, masks = GameBatch(games=16, seed=0).observe(compact=True)
    states = np.zeros((len(masks), model.state_size), np.float32) if model.state_size else None
    device, modes = calls.device_of(model), [(each, each.training) for each in model.modules()]
    tensors = {name: each.cpu() for name, each in tensors_of(model).items()}
    try:
        with seeded(0, device), without_autocast(device):
            decisions = calls.decisions_for(model.eval(), compact, masks, device, states)
            return calls.logits(model, decisions)[decisions.masks].cpu().numpy()
    finally:
        for module, mode in modes:
            module.training = mode
        if not has_tensors(model, tensors):  # a call may update buffers, even in eval mode
            load_tensors(model, tensors)
