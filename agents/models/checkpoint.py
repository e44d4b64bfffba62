"""Checkpoints: tensors in a safetensors file, with a JSON document in its header.

One file holds both, so that a crash can never pair new weights with old settings.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from uno_env import UnoError
from uno_env.support.files import write_atomically

from ..support.run_files import PLAN_FILE, code_file, run_of
from ..support.storage import Formats
from .architecture import MOVE_SCORER, Architecture
from .model import Model
from .probe import differ, probe
from .weights import is_sound, load_tensors, tensors_of

_KEY, _CHECKSUM, _LOGITS = "uno-env", "checksum", "logits"


class DamagedError(UnoError):
    def __init__(self, path: Path, problem: object):
        super().__init__(path, str(problem))
        self.problem = problem

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is cut off, damaged or not a checkpoint ({self.problem}). "
            "Name a run folder or its policy.safetensors, or copy the file again."
        )


class Checkpoint(NamedTuple):
    tensors: dict[str, Tensor]
    facts: dict[str, Any]


# A reader gives a file's tensors and facts under today's names. In format 2, `code` lists the
# helpers and data that the run keeps.
FORMATS: Formats[Callable[[dict[str, Tensor], Any], Checkpoint]] = Formats(
    {1: Checkpoint, 2: Checkpoint}
)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
    """Write a checkpoint atomically, with the metadata `facts` and a checksum in its header."""
    # Cloned, since safetensors refuses weights that two layers share.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    document = FORMATS.stamp() | dict(facts)
    header = {_KEY: json.dumps(document | {_CHECKSUM: _checksum(plain, document)})}
    write_atomically(path, safetensors.torch.save(plain, header))


def read_tensors(path: Path) -> Checkpoint:
    """Read a checkpoint's tensors and metadata, and verify its format and any checksum."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_KEY, "null"))
            # Copied, or the tensors would stay tied to a file that a live run replaces.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except OSError:
        raise UnoError(f"Cannot read the checkpoint {path}. Check the path.") from None
    except (safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise DamagedError(path, error) from None
    if facts is None:
        raise foreign_model(path)
    read = FORMATS.reader(facts, path)
    if _CHECKSUM in facts and facts.pop(_CHECKSUM) != _checksum(tensors, facts):
        raise DamagedError(path, "its checksum does not match")
    return read(tensors, facts)


def _checksum(tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(facts).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def foreign_model(path: Path) -> UnoError:
    """Return the error for a file that is not a kind of model that we can load."""
    return UnoError(
        f"{path} is not a checkpoint of uno-env or a MaskablePPO model. To make any other "
        "model a player, write a class that takes the rules, loads the model and has "
        "act(observations, masks, rng), and name it as FILE.py:NAME."
    )


def save_model(
    path: Path, model: Model, architecture: Architecture, facts: Mapping[str, Any]
) -> None:
    """Write a model's checkpoint. That of a user's model also holds a few of its logits."""
    tensors, facts = tensors_of(model), {**facts, **architecture.facts()}
    if architecture.code and architecture.code.is_as_kept and (logits := probe(model, tensors)):
        facts = {**facts, _LOGITS: logits}
    write_tensors(path, tensors, facts)


def load_model(
    path: Path, trust_code: bool = False, given: Architecture | None = None
) -> tuple[Model, Architecture]:
    """Return the model in a checkpoint, with its weights loaded, and its architecture.

    `given` is the file's architecture, if the caller already has its class.
    """
    stored = read_tensors(path)
    architecture = given or _architecture_in(stored.facts, path).trusted(trust_code)
    return _model_of(stored, architecture, path), architecture


def check_model(path: Path, given: Architecture) -> None:
    """Raise if the user's class in `given` does not give the logits that a checkpoint stores.

    A missing or damaged checkpoint passes, since the run that resumes writes it anew.
    """
    try:
        stored = read_tensors(path)
    except UnoError:
        return
    if _LOGITS in stored.facts:
        _model_of(stored, dataclasses.replace(given, options=stored.facts["options"]), path)


def _model_of(stored: Checkpoint, architecture: Architecture, path: Path) -> Model:
    """Build the model, load the checkpoint's weights into it, and check the result."""
    tensors, facts = stored
    try:
        model = architecture.build()
        load_tensors(model, tensors)
    except (RuntimeError, UnoError) as error:
        if architecture.code is None:
            raise _no_policy(path) from None
        raise UnoError(
            f"The weights in {path} do not fit {architecture.name}: {' '.join(str(error).split())} "
            f"Undo any edits to {code_file(path)}, and any change to the environment variables or "
            "files that it reads."
        ) from error
    if not is_sound(model):
        raise UnoError(f"{path} holds weights that are not numbers. Restore it from a copy.")
    if _LOGITS in facts and architecture.code and architecture.code.is_as_kept:
        logits = probe(model, tensors)
        if logits and differ(facts[_LOGITS], logits):
            raise UnoError(
                f"The model {architecture.name} gives other outputs than when {path} was saved. "
                "Something that it reads has changed, such as an environment variable, a file, a "
                "global or a library. Put that back as it was in training, or train with another "
                "--out. To accept the change, add the line `pass` to the run's model.py."
            )
    return model


def _architecture_in(facts: Mapping[str, Any], path: Path) -> Architecture:
    """Return the architecture that a checkpoint's metadata describes, without running code."""
    try:
        if "architecture" not in facts:
            return Architecture(MOVE_SCORER, dict(facts["shape"]))
        architecture = Architecture.from_facts(facts, code_file(path))
    except UnoError:
        raise
    except (KeyError, TypeError, ValueError):
        raise _no_policy(path) from None
    # A run's owner may mend its code. Anywhere else, other code is most likely another run's.
    if architecture.code and architecture.code.is_edited and not _is_in_its_run(facts, path):
        raise UnoError(
            f"{path} was trained with other code than {code_file(path)} and what that imports. "
            "Put it in a folder of its own, with the model.py and the code/ of its run."
        )
    return architecture


def _is_in_its_run(facts: Mapping[str, Any], path: Path) -> bool:
    """Whether the checkpoint lies in a run whose `run.json` records the same code."""
    plan = run_of(path) / PLAN_FILE
    return plan.is_file() and facts["code"]["sha256"].encode() in plan.read_bytes()


def _no_policy(path: Path) -> UnoError:
    return UnoError(f"{path} does not hold a policy. Name a run folder or its policy.safetensors.")
