"""Load the network that a run starts from (`--init`), given as a spec, a player or a `Model`."""

import hashlib
import inspect

import numpy as np
import torch

from uno_env import GameBatch, UnoError
from uno_env.support.arrays import Array

from ..models import calls
from ..models.architecture import Architecture
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from ..players.loader import as_policy
from .plan import RunPlan
from .state_dict import State


def initial_network(plan: RunPlan) -> tuple[Model, Architecture | None]:
    """Return the network of `plan.init`, and its architecture, or None if that is not recorded."""
    assert plan.init is not None
    if isinstance(plan.init, Model):
        return plan.init, None
    player = as_policy(plan.init, plan.tables[0], plan.trust_code)
    network = getattr(player, "network", None)
    if not isinstance(network, Model):
        raise UnoError(
            "--init takes champion, champion-2, a run or a checkpoint of ours, or in Python a "
            f"Model or a player that holds one as `network`, not {plan.init_spec}."
        )
    architecture = getattr(player, "architecture", None)
    return network, architecture if isinstance(architecture, Architecture) else None


def checked_hash(network: Model, plan: RunPlan) -> str:
    """Return a hash of the network's weights. Raises if `plan.init_hash` is set and differs."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors_of(network).items()):
        digest.update(name.encode())
        digest.update(tensor.numpy(force=True).tobytes())
    if plan.init_hash not in (None, digest.hexdigest()):
        raise UnoError(
            f"The weights of {plan.init_spec} have changed since the stored run began "
            "from them. Put them back, or name them with --init in a new run."
        )
    return digest.hexdigest()


def architecture_of(network: Model, options: dict[str, object]) -> Architecture:
    """Infer the architecture (class and constructor arguments) of a `Model` instance.

    A module does not record its arguments, so they are read from its attributes of the same names,
    and `options` adds to or overrides them. Raises unless a network rebuilt from them, with the
    same weights, gives the same logits.
    """
    names = [*inspect.signature(type(network)).parameters][2:]  # after inputs and actions
    shown = {name: getattr(network, name, None) for name in names}
    plain = {name: each for name, each in shown.items() if isinstance(each, int | float | str)}
    architecture = Architecture.of(type(network)).with_options(plain | options)
    twin = architecture.build()
    try:
        load_tensors(twin, with_critic(tensors_of(network), twin))
    except RuntimeError:
        is_same = False
    else:
        is_same = np.allclose(_logits(twin), _logits(network), rtol=1e-2, atol=1e-4)
    if not is_same:
        raise UnoError(
            f"The {architecture.name} given as init was made with other arguments than "
            f'{architecture.options}. Give them too, as in tune={{"model.width": 64}}.'
        )
    return architecture


def with_critic(weights: State, built: Model) -> State:
    """Return `weights`, adding the critic's weights from the model `built` if they have none."""
    if any(name.startswith("critic.") for name in weights):
        return weights
    critic = {name: each for name, each in tensors_of(built).items() if name.startswith("critic.")}
    return {**critic, **weights}


@torch.no_grad()
def _logits(network: Model) -> Array:
    """The logits of the legal moves in a few opening positions."""
    compact, masks = GameBatch(games=16, seed=0).observe(compact=True)
    states = np.zeros((len(masks), network.state_size), np.float32) if network.state_size else None
    modes = [(each, each.training) for each in network.modules()]
    try:
        decisions = calls.decisions_for(network, compact, masks, calls.device_of(network), states)
        return calls.logits(network.eval(), decisions)[decisions.masks].cpu().numpy()
    finally:
        for module, mode in modes:
            module.training = mode
