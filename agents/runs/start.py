"""What a run starts from: its model, its settings, and any weights that `--init` names."""

import dataclasses
import hashlib
import json
import os
from typing import Literal, NamedTuple, TypeAlias

from uno_env import UnoError
from uno_env.support.errors import plain

from ..algorithms import Algorithm
from ..models.architecture import TRAINED_BY_DEFAULT, Architecture
from ..models.calls import Calling
from ..models.checkpoint import PlayerSettings
from ..models.instances import architecture_of, has_critic, try_loading
from ..models.model import Model
from ..models.weights import tensors_of
from ..players.loader import as_policy
from ..support.terminal import notify
from ..support.user_code import as_uno_error
from .learner import State
from .plan import RunPlan
from .ranks import Ranks
from .tune import BARE_OPTIONS, option_keys, split_options

# The parts of the first network that are trained already.
Start: TypeAlias = Literal["scratch", "policy", "actor-critic"]


class InitialNetwork(NamedTuple):
    """What `init` names."""

    network: Model
    architecture: Architecture | None  # None if it is not recorded
    settings: PlayerSettings


def first_network(plan: RunPlan, ranks: Ranks, is_resumed: bool) -> tuple[RunPlan, Model, Start]:
    """Return the plan with its `model` and `init_hash` filled in, and a network of that model.

    The network has the weights of `init`, unless the run resumes from a checkpoint.
    """
    architecture, weights = plan.model or Architecture(TRAINED_BY_DEFAULT), None
    start: Start = "scratch"
    if plan.init is not None and not is_resumed:
        initial, weights, init_hash, player = _read_init(plan, ranks)
        plan = dataclasses.replace(plan, init_hash=init_hash)
        architecture = dataclasses.replace(plan.model or initial, options=initial.options)
        start = "actor-critic" if player.has_trained_heads and has_critic(weights) else "policy"
        if (player.temperature == 1) != (plan.algorithm_class.temperature == 1):
            start = "scratch"
            notify(
                f"{plan.algo} reads the model's outputs in another way than the weights of init "
                "were trained for: as a policy or as action values. It must learn to play anew."
            )
    options = split_options(plan.settings)[1]
    architecture = architecture.trusted(plan.trust_code).with_options(options)
    if not is_resumed:
        architecture = architecture.bundled()
    network = architecture.build(plan.seed)
    if weights and not try_loading(network, weights):
        raise UnoError(
            "--init keeps the shape of its weights. Leave out --model, and settings such as "
            "width and depth."
        )
    if not is_resumed:
        with Calling(network, "adapt_to"):
            network.adapt_to(plan.tables, is_new=not weights)
    return dataclasses.replace(plan, model=architecture), network, start


def first_settings(
    plan: RunPlan, network: Model, start: Start
) -> tuple[RunPlan, Algorithm.Settings]:
    """Return the plan with every setting written out, and the algorithm's `Settings`.

    The plan's settings include its model's arguments, so call `first_network` first.
    """
    cls, subject = plan.algorithm_class, f"The algorithm {plan.algorithm_class.__name__}"
    if not (isinstance(cls.Settings, type) and issubclass(cls.Settings, Algorithm.Settings)):
        raise UnoError(f"{subject} has Settings that subclass no others. Subclass its parent's.")
    if taken := [
        key for key in cls.Settings.model_fields if plain(key) in map(plain, BARE_OPTIONS)
    ]:
        raise UnoError(f"{subject} has a setting {taken[0]}, which is the model's key. Rename it.")
    options = option_keys(plan.architecture.name, plan.architecture.options)
    with as_uno_error(subject):
        changes = {**cls.defaults_for(network, start), **split_options(plan.settings)[0]}
        settings = cls.Settings.of_changes(changes, options)
    with as_uno_error(f"A run stores its settings as JSON, but {cls.__name__}.Settings"):
        stored = json.loads(json.dumps(settings.model_dump(mode="json"), allow_nan=False))
    return dataclasses.replace(plan, settings=options | stored), settings


def initial_network(plan: RunPlan) -> InitialNetwork:
    """Return the network of `plan.init`. Of a bare `Model`, only the policy counts as trained."""
    assert plan.init is not None
    untold = PlayerSettings(has_trained_heads=False)
    if isinstance(plan.init, Model):
        return InitialNetwork(plan.init, None, untold)
    player = as_policy(plan.init, plan.tables[0], plan.trust_code)
    network = getattr(player, "network", None)
    if not isinstance(network, Model):
        raise UnoError(
            "--init takes champion, champion-2, a run or a checkpoint of ours, or in Python a "
            f"Model or a player that holds one as `network`, not {plan.init_spec}."
        )
    architecture, settings = (getattr(player, name, None) for name in ("architecture", "settings"))
    return InitialNetwork(
        network,
        architecture if isinstance(architecture, Architecture) else None,
        settings if isinstance(settings, PlayerSettings) else untold,
    )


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


def _read_init(plan: RunPlan, ranks: Ranks) -> tuple[Architecture, State, str, PlayerSettings]:
    """Return the architecture of `plan.init`, its weights, their hash, and how it plays."""
    # An object exists on every rank, but a file may exist only on the leader's machine.
    is_sent = ranks.count > 1 and isinstance(plan.init, str | os.PathLike)

    def read() -> tuple[Architecture, State, str, PlayerSettings]:
        network, architecture, settings = initial_network(plan)
        options, way_out = split_options(plan.settings)[1], 'tune={"model.width": 64}'
        architecture = architecture or architecture_of(network, options, way_out)
        if is_sent:
            architecture = dataclasses.replace(architecture, given=None)
        return architecture, tensors_of(network), checked_hash(network, plan), settings

    return ranks.from_leader(read) if is_sent else read()
