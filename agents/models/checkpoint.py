"""Checkpoints: tensors in a safetensors file, with a JSON document in its header.

One file holds both, so that a crash can never pair new weights with old settings.
"""

import dataclasses
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.errors import whole_number
from uno_env.support.files import write_atomically

from ..storage import Formats
from .move_scorer.network import Network, Shape

WIDTHS, DEPTHS = (8, 4096), (1, 8)
_KEY = "uno-env"


class Checkpoint(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]


# A reader gives a file's tensors and facts under today's names.
FORMATS: Formats[Callable[[dict[str, Tensor], Any], Checkpoint]] = Formats({1: Checkpoint})


def write_tensors(path: Path, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {_KEY: json.dumps(FORMATS.stamp() | dict(facts))}
    write_atomically(path, safetensors.torch.save(plain, header))


def read_tensors(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_KEY, "null"))
            # Copied, or the tensors would stay tied to a file that a live run replaces.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except OSError:
        raise UnoError(f"Cannot read the checkpoint {path}. Check the path.") from None
    except (safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise UnoError(
            f"{path} is cut off or is not a checkpoint ({error}). "
            "Name a run folder or its policy.safetensors, or copy the file again."
        ) from None
    if facts is None:
        raise foreign_model(path)
    return FORMATS.reader(facts, path)(tensors, facts)


def foreign_model(path: Path) -> UnoError:
    return UnoError(
        f"{path} is not a checkpoint of uno-env or a MaskablePPO model. To make any other "
        "model a player, write a class that takes the rules, loads the model and has "
        "act(observations, masks, rng), and name it as FILE.py:NAME."
    )


def checked_shape(width: object = Shape.width, depth: object = Shape.depth) -> Shape:
    return Shape(whole_number("width", width, *WIDTHS), whole_number("depth", depth, *DEPTHS))


def save_network(path: Path, network: Network, facts: Mapping[str, Any]) -> None:
    write_tensors(path, network.state_dict(), {**facts, "shape": dataclasses.asdict(network.shape)})


def load_network(path: Path) -> Network:
    tensors, facts = read_tensors(path)
    try:
        network = Network(checked_shape(facts["shape"]["width"], facts["shape"]["depth"]))
        network.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError, UnoError):
        raise UnoError(
            f"{path} does not hold a policy. Name a run folder or its policy.safetensors."
        ) from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise UnoError(f"{path} holds weights that are not numbers. Restore it from a copy.")
    return network
