"""What a run starts from: its model, its settings, and any weights that `--init` names."""

import dataclasses
import hashlib
import inspect
import os
from typing import TypeVar

import numpy as np
import torch

from uno_env import GameBatch, UnoError
from uno_env.support.arrays import Array

from ..algorithms.settings import option_keys, split_options
from ..models import calls
from ..models.architecture import TRAINED_BY_DEFAULT, Architecture
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from ..players.loader import as_policy
from ..support.settings import Settings
from .learner import State
from .plan import RunPlan
from .ranks import Ranks

S = TypeVar("S", bound=Settings)


def first_network(plan: RunPlan, ranks: Ranks, is_resumed: bool) -> tuple[RunPlan, Model]:
    """Return the plan with its `model` and `init_hash` filled in, and a network of that model.

    The network has the weights of `init`, unless the run resumes from a checkpoint.
    """
    architecture, weights = plan.model or Architecture(TRAINED_BY_DEFAULT), None
    if plan.init is not None and not is_resumed:
        initial, weights, init_hash = _read_init(plan, ranks)
        plan = dataclasses.replace(plan, init_hash=init_hash)
        architecture = dataclasses.replace(plan.model or initial, options=initial.options)
    options = split_options(plan.settings)[1]
    architecture = architecture.trusted(plan.trust_code).with_options(options)
    if not is_resumed:
        architecture = architecture.bundled()
    network = architecture.build(plan.seed)
    if weights and not _try_loading(network, weights):
        raise UnoError(
            "--init keeps the shape of its weights. Leave out --model, and settings such as "
            "width and depth."
        )
    return dataclasses.replace(plan, model=architecture), network


def apply_settings(plan: RunPlan, defaults: S) -> tuple[RunPlan, S]:
    """Return the plan with every setting written out, and `defaults` with the plan's changes.

    The plan's settings include its model's arguments, so call `first_network` first.
    """
    options = option_keys(plan.architecture.name, plan.architecture.options)
    settings = defaults.changed(split_options(plan.settings)[0], options)
    return dataclasses.replace(plan, settings=options | dict(settings)), settings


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


def _read_init(plan: RunPlan, ranks: Ranks) -> tuple[Architecture, State, str]:
    """Return the architecture of `plan.init`, its weights and their hash."""
    # An object exists on every rank, but a file may exist only on the leader's machine.
    is_sent = ranks.count > 1 and isinstance(plan.init, str | os.PathLike)

    def read() -> tuple[Architecture, State, str]:
        network, architecture = initial_network(plan)
        architecture = architecture or _architecture_of(network, split_options(plan.settings)[1])
        if is_sent:
            architecture = dataclasses.replace(architecture, given=None)
        return architecture, tensors_of(network), checked_hash(network, plan)

    return ranks.from_leader(read) if is_sent else read()


def _architecture_of(network: Model, options: dict[str, object]) -> Architecture:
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
    fits = _try_loading(twin, tensors_of(network))
    if not (fits and np.allclose(_logits(twin), _logits(network), rtol=1e-2, atol=1e-4)):
        raise UnoError(
            f"The {architecture.name} given as init was made with other arguments than "
            f'{architecture.options}. Give them too, as in tune={{"model.width": 64}}.'
        )
    return architecture


def _try_loading(network: Model, weights: State) -> bool:
    """Load the weights, and return whether they fit. If they lack a critic, the network's stays."""
    if not any(name.startswith("critic.") for name in weights):
        own = tensors_of(network)
        weights = {**{name: own[name] for name in own if name.startswith("critic.")}, **weights}
    try:
        load_tensors(network, weights)
    except RuntimeError:
        return False
    return True


@torch.no_grad()
def _logits(network: Model) -> Array:
    """Return the network's logits of the legal moves in a few opening positions."""
    compact, masks = GameBatch(games=16, seed=0).observe(compact=True)
    states = np.zeros((len(masks), network.state_size), np.float32) if network.state_size else None
    modes = [(each, each.training) for each in network.modules()]
    try:
        decisions = calls.decisions_for(network, compact, masks, calls.device_of(network), states)
        return calls.logits(network.eval(), decisions)[decisions.masks].cpu().numpy()
    finally:
        for module, mode in modes:
            module.training = mode
