"""A MaskablePPO `.zip` as a player.

Stable-Baselines3's own `load` unpickles, which runs whatever code the file holds. This reads only
the archive's JSON and its weights-only tensors, and rebuilds the actor from those.
"""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import Policy, UnoError, layout
from uno_env.actions import ACTION_COUNT
from uno_env.errors import quoted, whole_number
from uno_env.policy import checked_inputs, no_legal_action

from ..storage import check_stamp
from .checkpoint import DEPTHS, FORMAT, WIDTHS
from .learned import NetworkPlayer
from .network import Network, Shape
from .protocols import Array

FACTS_FILE = "uno-env.json"
MAX_PART_BYTES = 2**29
_STOCK_MODULE = "sb3_contrib.common.maskable.policies"
_OWN_MODULE = "uno_agents.players.sb3_policy"
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_ACTIVATION = re.compile(r"<class 'torch\.nn\.modules\.(?:activation|linear)\.(\w+)'>")
_HIDDEN = "mlp_extractor.policy_net."
_WAY_OUT = "If you trust the file, load it in a player of your own, and name that as FILE.py:NAME."


class Archive(NamedTuple):
    policy_module: str
    options: Mapping[str, Any]  # `policy_kwargs`, with classes as their `str`
    saw_changed_observations: bool
    weights: dict[str, Tensor]


class MlpPlayer:
    """The stock `MlpPolicy`. It takes its most likely move, like `predict(deterministic=True)`."""

    def __init__(self, actor: nn.Module):
        self._actor = actor.eval()

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        actions: Array = self.probabilities(observations, masks).argmax(axis=1)
        return actions

    @torch.inference_mode()
    def probabilities(self, observations: Array, masks: Array) -> Array:
        rows, legal = checked_inputs(observations, masks)
        if not legal.any(axis=1).all():
            raise no_legal_action(int(legal.any(axis=1).argmin()))
        scaled = rows * layout.UNITS if rows.dtype == np.int8 else rows
        logits: Tensor = self._actor(torch.from_numpy(scaled))
        return logits.masked_fill(torch.from_numpy(legal == 0), -torch.inf).softmax(1).numpy()


class MoveScoringPlayer:
    """What `--algo maskable-ppo` trains: a `NetworkPlayer` with no critic of open hands."""

    takes_compact = True

    def __init__(self, network: Network):
        self.network = network
        self._player = NetworkPlayer(network)

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        return self._player.act(observations, masks, rng)

    def probabilities(self, observations: Array, masks: Array) -> Array:
        return self._player.probabilities(observations, masks)

    def win_chances(self, observations: Array, masks: Array) -> Array:
        return self._player.win_chances(observations, masks)


def without_critic(network: Network) -> Network:
    """That critic reads the hidden hands, which a Gymnasium environment does not show."""
    del network.critic
    return network


def load_sb3_player(path: Path) -> Policy:
    archive = _read_archive(path)
    if not all(tensor.isfinite().all() for tensor in archive.weights.values()):
        raise UnoError(f"{path} holds weights that are not numbers. Its training diverged.")
    if archive.policy_module.startswith("stable_baselines3."):
        raise UnoError(f"{path} was trained without action masks. Use sb3-contrib's MaskablePPO.")
    try:
        if archive.saw_changed_observations:
            raise UnoError("VecNormalize or another wrapper changed its observations")
        if archive.policy_module == _OWN_MODULE:
            return MoveScoringPlayer(_own_network(archive))
        if archive.policy_module == _STOCK_MODULE:
            return MlpPlayer(_stock_actor(archive))
        raise UnoError(f"its policy class is code from {quoted(archive.policy_module)}")
    except UnoError as cause:
        raise UnoError(f"Cannot rebuild {path} safely: {cause}. {_WAY_OUT}") from None
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError):
        raise UnoError(f"The weights in {path} do not fit its policy. {_WAY_OUT}") from None


def _read_archive(path: Path) -> Archive:
    try:
        with zipfile.ZipFile(path) as parts:
            if any(part.file_size > MAX_PART_BYTES for part in parts.infolist()):
                raise UnoError(f"{path} has a part over {MAX_PART_BYTES >> 20} MB. {_WAY_OUT}")
            if FACTS_FILE in parts.namelist():
                check_stamp(json.loads(parts.read(FACTS_FILE)), FORMAT, path)
            data = json.loads(parts.read("data"))
            stored = torch.load(io.BytesIO(parts.read("policy.pth")), "cpu", weights_only=True)
        return Archive(
            policy_module=str(data["policy_class"]["__module__"]),
            options=dict(data.get("policy_kwargs") or {}),
            saw_changed_observations=_are_changed(data.get("_last_obs")),
            weights={str(name): tensor.float() for name, tensor in stored.items()},
        )
    except UnoError:
        raise
    except OSError as error:
        raise UnoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except pickle.UnpicklingError:
        raise UnoError(f"{path} holds more than tensors as its weights. {_WAY_OUT}") from None
    except (
        zipfile.BadZipFile, zlib.error, EOFError, LookupError, AttributeError, TypeError,
        ValueError, RuntimeError,
    ):  # fmt: skip
        raise UnoError(
            f"{path} is cut off, or is not a MaskablePPO model. "
            "Name the file that model.save wrote, or copy it again."
        ) from None


def _are_changed(last_observations: Mapping[str, str] | None) -> bool:
    """Whether the observations saved with a model are ones that the environment cannot give."""
    if last_observations is None:
        return False
    # This only lists the pickle's parts, of which the longest is the array's memory.
    parts = pickletools.genops(base64.b64decode(last_observations[":serialized:"]))
    memory = max((part for _, part, _ in parts if isinstance(part, bytes | bytearray)), key=len)
    readings = [
        np.frombuffer(memory, dtype).reshape(-1, layout.OBSERVATION_SIZE)
        for dtype in map(np.dtype, ("float32", "float64"))
        if len(memory) % (layout.OBSERVATION_SIZE * dtype.itemsize) == 0
    ]
    with np.errstate(all="ignore"):
        counts = [rows / layout.UNITS for rows in readings]
        genuine = [(abs(each - each.round().clip(0)) < 0.01).all() for each in counts]
    return bool(readings) and not any(genuine)


def _own_network(archive: Archive) -> Network:
    width = whole_number("width", archive.options["width"], *WIDTHS)
    depth = whole_number("depth", archive.options["depth"], *DEPTHS)
    network = without_critic(Network(Shape(width, depth)))
    network.load_state_dict(_under("network.", archive.weights))
    return network


def _stock_actor(archive: Archive) -> nn.Sequential:
    extractor = archive.options.get("features_extractor_class", _FLATTEN)
    if extractor != _FLATTEN:
        raise UnoError(f"it has its own features extractor, {quoted(extractor)}")
    activation = _activation(archive.options.get("activation_fn"))
    weights = _under(_HIDDEN, archive.weights)
    actor = nn.Sequential()
    while f"{len(actor)}.weight" in weights:
        actor.extend([_linear_for(weights[f"{len(actor)}.weight"]), activation()])
    weights |= {f"{len(actor)}.{k}": v for k, v in _under("action_net.", archive.weights).items()}
    actor.append(_linear_for(archive.weights["action_net.weight"]))
    inputs, outputs = weights["0.weight"].shape[1], len(archive.weights["action_net.weight"])
    if (inputs, outputs) != (layout.OBSERVATION_SIZE, ACTION_COUNT):
        raise UnoError(
            f"it maps {inputs} numbers to {outputs} actions, where this environment has "
            f"{layout.OBSERVATION_SIZE} and {ACTION_COUNT}, so it was trained on another or "
            "through a wrapper"
        )
    actor.load_state_dict(weights, assign=True)
    actor.eval()(torch.zeros(1, inputs))  # raises if neighboring layers do not fit
    return actor


def _activation(described: object) -> type[nn.Module]:
    if described is None:
        return nn.Tanh
    named = _ACTIVATION.fullmatch(str(described))
    found: type[nn.Module] | None = getattr(nn, named[1], None) if named else None
    if found is None:
        raise UnoError(f"its activation {quoted(described)} is not a class of torch.nn")
    return found


def _linear_for(weight: Tensor) -> nn.Linear:
    # Without values, since the stock start draws on the global generator.
    return nn.Linear(weight.shape[1], weight.shape[0], device="meta")


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name[len(prefix) :]: each for name, each in weights.items() if name.startswith(prefix)}
