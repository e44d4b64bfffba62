"""What a run of our PPO starts from: its settings, its architecture and its first weights."""

import dataclasses
import os
from typing import NamedTuple

from uno_env import UnoError

from ..algorithms.settings import (
    BARE_OPTIONS,
    FINE_TUNING,
    MODEL_PREFIX,
    PPOSettings,
    split_options,
)
from ..models.architecture import TRAINED_BY_DEFAULT, Architecture
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from .initial import architecture_of, checked_hash, initial_network, with_critic
from .plan import RunPlan
from .ranks import Ranks
from .state_dict import State


class Start(NamedTuple):
    plan: RunPlan  # with every default filled in
    settings: PPOSettings
    architecture: Architecture
    network: Model


def starting_point(plan: RunPlan, ranks: Ranks, is_resumed: bool) -> Start:
    """Return a plan's settings, architecture and network, with any weights of `init` loaded."""
    architecture, weights = plan.model or Architecture(TRAINED_BY_DEFAULT), None
    changes, options = split_options(plan.settings)
    if plan.init is not None and not is_resumed:
        initial, weights, init_hash = _initial(plan, ranks)
        plan = dataclasses.replace(plan, init_hash=init_hash)
        architecture = dataclasses.replace(plan.model or initial, options=initial.options)
    architecture = architecture.trusted(plan.trust_code).with_options(options)
    if not is_resumed:
        architecture = architecture.bundled()
    unprefixed = (
        BARE_OPTIONS if architecture.name.startswith(("move-scorer-", "note-taker-")) else ()
    )
    model_settings = {
        key if key in unprefixed else MODEL_PREFIX + key: value
        for key, value in architecture.options.items()
    }

    network = architecture.build(plan.seed)
    defaults = PPOSettings(**FINE_TUNING) if weights else PPOSettings()
    if not network.suits_afterstates:
        defaults = defaults.changed({"afterstates": 0})
    settings = defaults.changed(changes, tuple(model_settings))
    if len(plan.tables) > settings.minibatch:
        raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")

    if weights:
        try:
            load_tensors(network, with_critic(weights, network))
        except RuntimeError:
            raise UnoError(
                "--init keeps the shape of its weights. Leave out --model, and settings such as "
                "width and depth."
            ) from None
    filled = dataclasses.replace(plan, settings=model_settings | dict(settings), model=architecture)
    return Start(filled, settings, architecture, network)


def _initial(plan: RunPlan, ranks: Ranks) -> tuple[Architecture, State, str]:
    """Return the architecture of `plan.init`, its weights and their hash."""

    def read() -> tuple[Architecture, State, str]:
        network, architecture = initial_network(plan)
        architecture = architecture or architecture_of(network, split_options(plan.settings)[1])
        return architecture, tensors_of(network), checked_hash(network, plan)

    def read_to_send() -> tuple[Architecture, State, str]:
        architecture, weights, init_hash = read()
        return dataclasses.replace(architecture, given=None), weights, init_hash

    # An object exists on every rank, but a file may exist only on the leader's machine.
    is_sent = ranks.count > 1 and isinstance(plan.init, str | os.PathLike)
    return ranks.from_leader(read_to_send) if is_sent else read()
