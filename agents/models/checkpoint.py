"""Checkpoints: tensors in a safetensors file, with a JSON document in its header.

One file holds both, so that a crash can never pair new weights with old settings. The tensors are
those of `weights.tensors_of`. A tensor named `critic.corrected` marks a critic that has the
features of `move-scorer-3`. A file that belongs to no run also holds a user's code as a tensor: see
`packed_code`. These keys of a model's document are used here:

- `architecture`, `options`: the model's name and its constructor's arguments. A file of format 1
  may have neither. It is then a `move-scorer-1`, whose `width` and `depth` are under `shape`.
- `code`: for a user's model, `origin` and `folder` of `stored_code.StoredCode` and, from format 2
  on, the fields of `stored_code.Bundle`.
- `logits`: for a user's model, its logits on eight fixed deals. Loading fails if half of the deals
  differ by more than 3% of the largest logit. See `reference_logits`.
- `player`: the fields of `PlayerSettings`. A file without the key has the defaults.
- `checksum`: the SHA-256 of the other keys and the tensors. A file without one is read unchecked.
"""

import dataclasses
import hashlib
import json
import math
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.errors import choose, quoted
from uno_env.support.files import open_text, write_atomically

from ..support.run_files import PLAN_FILE, code_file, run_of
from ..support.storage import Formats
from .architecture import MOVE_SCORER, Architecture
from .model import Model
from .packed_code import CODE_TENSOR, pack_code, unpacked_code
from .reference_logits import logits_differ, reference_logits
from .weights import has_valid_weights, load_tensors, tensors_of

_KEY, _CHECKSUM, _LOGITS, _PLAYER = "uno-env", "checksum", "logits", "player"

Acts: TypeAlias = Literal["mostly-argmax", "sample", "argmax"]


@dataclasses.dataclass(frozen=True)
class PlayerSettings:
    """How a network's outputs are turned into play. Its checkpoint stores these.

    Attributes:
        acts: "sample" draws each move from the player's probabilities, and "argmax" takes the
            likeliest. "mostly-argmax" draws only whether to challenge and whether to play a Wild
            Draw Four, and catches a missed UNO call as `Model.learns_to_catch` describes.
        temperature: The probabilities are `softmax(outputs / temperature)`. It is 1 for logits,
            and far less for action values.
        has_trained_heads: Whether the critic, `win_chances` and `beliefs` were trained. If not, the
            player offers none of them.
    """

    acts: Acts = "mostly-argmax"
    temperature: float = 1.0
    has_trained_heads: bool = True

    def __post_init__(self) -> None:
        temperature: object = self.temperature
        if not (isinstance(temperature, numbers.Real) and 0 < float(temperature) < math.inf):
            raise UnoError(f"temperature must be a number above 0, not {quoted(temperature)}.")
        if not isinstance(self.has_trained_heads, bool):
            raise UnoError(
                f"has_trained_heads must be True or False, not {quoted(self.has_trained_heads)}."
            )
        object.__setattr__(self, "acts", choose("way to act", self.acts, get_args(Acts)))
        object.__setattr__(self, "temperature", float(temperature))

    @property
    def is_actor_critic(self) -> bool:
        """Whether the outputs are a policy's logits, and the critic is trained."""
        return self.temperature == 1 and self.has_trained_heads


DEFAULT_PLAYER = PlayerSettings()


class DamagedError(UnoError):
    """A file is not a whole checkpoint. `problem` says what is wrong with it."""

    def __init__(self, path: Path, problem: object):
        super().__init__(path, str(problem))
        self.problem = problem

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is cut off, damaged or not a checkpoint ({self.problem}). "
            "Name a run folder or its policy.safetensors, or copy the file again."
        )


class Checkpoint(NamedTuple):
    """The contents of a checkpoint file: its tensors by name, and the JSON in its header."""

    tensors: dict[str, Tensor]
    metadata: dict[str, Any]


FORMATS: Formats[Callable[[dict[str, Tensor], Any], Checkpoint]] = Formats(
    {1: Checkpoint, 2: Checkpoint}
)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: Mapping[str, Any]) -> None:
    """Write a checkpoint atomically, with `metadata` and a checksum in its header."""
    # Cloned, since safetensors refuses weights that two layers share.
    copies = {name: each.detach().cpu().contiguous().clone() for name, each in tensors.items()}
    document = FORMATS.stamp() | dict(metadata)
    header = {_KEY: json.dumps(document | {_CHECKSUM: _checksum(copies, document)})}
    write_atomically(path, safetensors.torch.save(copies, header))


def read_tensors(path: Path) -> Checkpoint:
    """Read a checkpoint's tensors and metadata, and verify its format and any checksum."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads((file.metadata() or {}).get(_KEY, "null"))
            # Copied, or the tensors would stay tied to a file that a live run replaces.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except OSError:
        raise UnoError(f"Cannot read the checkpoint {path}. Check the path.") from None
    except (safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise DamagedError(path, error) from None
    if metadata is None:
        raise foreign_model(path)
    read = FORMATS.reader(metadata, path)
    if _CHECKSUM in metadata and metadata.pop(_CHECKSUM) != _checksum(tensors, metadata):
        raise DamagedError(path, "its checksum does not match")
    tensors.pop(CODE_TENSOR, None)  # `unpacked_code` reads it
    return read(tensors, metadata)


def _checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(metadata).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def foreign_model(path: Path) -> UnoError:
    """Return the error for a file that is not a kind of model that we can load."""
    return UnoError(
        f"{path} is not a checkpoint of uno-env or a MaskablePPO model. To make any other "
        "model a player, write a class that takes the rules, loads the model and has "
        "act(observations, masks, rng), and name it as FILE.py:NAME. For a uno_agents.Model, "
        "uno_agents.save writes a checkpoint."
    )


def save_model(
    path: Path,
    model: Model,
    architecture: Architecture,
    metadata: Mapping[str, Any],
    player: PlayerSettings = DEFAULT_PLAYER,
    *,
    holds_code: bool = False,
) -> None:
    """Write a model's checkpoint, with reference logits if the model is a user's.

    With `holds_code`, a user's code goes into the file. Otherwise its run must keep that.
    """
    tensors, metadata = tensors_of(model), {**metadata, **architecture.metadata()}
    if player != DEFAULT_PLAYER:
        metadata[_PLAYER] = dataclasses.asdict(player)
    code = architecture.code
    if code and code.is_original and (logits := reference_logits(model, tensors)):
        metadata[_LOGITS] = logits
    if code and holds_code:
        tensors[CODE_TENSOR] = torch.frombuffer(bytearray(pack_code(code)), dtype=torch.uint8)
    write_tensors(path, tensors, metadata)


def load_model(
    path: Path, trust_code: bool = False, given: Architecture | None = None
) -> tuple[Model, Architecture, PlayerSettings]:
    """Return the model in a checkpoint, with its weights loaded, its architecture and settings.

    A user's model needs `trust_code`, unless the caller has its class already and passes the
    architecture as `given`.
    """
    stored = read_tensors(path)
    settings = settings_in(stored.metadata, path)
    architecture = given or _architecture_in(stored.metadata, path).trusted(trust_code)
    return _build_and_load(stored, architecture, path), architecture, settings


def settings_in(metadata: Mapping[str, Any], path: Path) -> PlayerSettings:
    """Return the player's settings in the metadata of the checkpoint at `path`."""
    try:
        return PlayerSettings(**metadata.get(_PLAYER, {}))
    except (TypeError, UnoError):
        raise UnoError(
            f"{path} describes its player as {quoted(metadata[_PLAYER])}, which this uno-env "
            "cannot read. Upgrade uno-env."
        ) from None


def check_model(path: Path, given: Architecture) -> None:
    """Raise if the user's class in `given` does not give the logits that a checkpoint stores.

    A missing or damaged checkpoint passes, since the run that resumes writes it anew.
    """
    try:
        stored = read_tensors(path)
    except UnoError:
        return
    if _LOGITS in stored.metadata:
        _build_and_load(
            stored, dataclasses.replace(given, options=stored.metadata["options"]), path
        )


def _build_and_load(stored: Checkpoint, architecture: Architecture, path: Path) -> Model:
    """Build the model, load the checkpoint's weights into it, and check the result."""
    tensors, metadata = stored
    try:
        model = architecture.build()
        load_tensors(model, tensors)
    except (RuntimeError, UnoError) as error:
        if architecture.code is None:
            raise _no_policy(path) from None
        raise UnoError(
            f"The weights in {path} do not fit {architecture.name}: {' '.join(str(error).split())} "
            f"Undo any edits to {unpacked_code(path) or code_file(path)}, and any change to the "
            "environment variables or files that it reads."
        ) from error
    if not has_valid_weights(model):
        raise UnoError(f"{path} holds weights that are not numbers. Restore it from a copy.")
    if _LOGITS in metadata and architecture.code and architecture.code.is_original:
        logits = reference_logits(model, tensors)
        if logits and logits_differ(metadata[_LOGITS], logits):
            way_out = (
                "when it was saved."
                if unpacked_code(path)
                else "in training, or train with another --out. To accept the change, add the line "
                "`pass` to the run's model.py."
            )
            raise UnoError(
                f"The model {architecture.name} gives other outputs than when {path} was saved. "
                "Something that it reads has changed, such as an environment variable, a file, a "
                f"global or a library. Put that back as it was {way_out}"
            )
    return model


def _architecture_in(metadata: Mapping[str, Any], path: Path) -> Architecture:
    """Return the architecture that a checkpoint's metadata describes, without running code."""
    unpacked = unpacked_code(path)
    try:
        if "architecture" not in metadata:
            return Architecture(MOVE_SCORER, dict(metadata["shape"]))
        architecture = Architecture.from_metadata(metadata, unpacked or code_file(path))
    except UnoError:
        raise
    except (KeyError, TypeError, ValueError):
        raise _no_policy(path) from None
    if unpacked and architecture.code and architecture.code.is_edited:
        raise UnoError(
            f"{unpacked.parent} is a copy of the code in {path}, and has been edited. Delete that "
            "folder, and it is unpacked again."
        )
    # Users may edit the code in their run. Elsewhere, different code is most likely another run's.
    if architecture.code and architecture.code.is_edited and not _is_in_its_run(metadata, path):
        raise UnoError(
            f"{path} was trained with other code than {code_file(path)} and what that imports. "
            "Put it in a folder of its own, with the model.py and the code/ of its run."
        )
    return architecture


def _is_in_its_run(metadata: Mapping[str, Any], path: Path) -> bool:
    """Whether the checkpoint lies in a run whose `run.json` records the same code."""
    plan = run_of(path) / PLAN_FILE
    if not plan.is_file():
        return False
    with open_text(plan) as stream:
        return metadata["code"]["sha256"] in stream.read()


def _no_policy(path: Path) -> UnoError:
    return UnoError(f"{path} does not hold a policy. Name a run folder or its policy.safetensors.")
