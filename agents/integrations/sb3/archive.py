"""Reading what MaskablePPO saved, without running it.

Stable-Baselines3's own `load` unpickles, which runs whatever code the file holds. This reads only
the archive's JSON and its weights-only tensors.
"""

import base64
import contextlib
import io
import json
import pickle
import pickletools
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env import CANONICAL_FIELDS, UnoError, layout

from ...models.checkpoint import FORMATS, foreign_model

METADATA_FILE = "uno-env.json"
MAX_PART_BYTES = 2**29
WAY_OUT = "If you trust the file, load it in a player of your own, and name that as FILE.py:NAME."
# The two views, by the size of their observations.
VIEWS = {fields.size: fields for fields in (layout.FIELDS, CANONICAL_FIELDS)}


class Archive(NamedTuple):
    """The parts of a saved model from which its policy can be rebuilt."""

    policy_module: str  # where its policy's class is defined
    options: Mapping[str, Any]  # `policy_kwargs`, with classes as their `str`
    saw_changed_observations: bool  # in training, as through `VecNormalize`
    metadata: dict[str, Any]  # empty unless our trainer wrote it
    weights: dict[str, Tensor]


def read_archive(path: Path) -> Archive:
    """Read a file that `MaskablePPO.save` wrote. A damaged or unsafe one raises `UnoError`."""
    try:
        with zipfile.ZipFile(path) as parts:
            names = parts.namelist()
            if "data" not in names:
                raise foreign_model(path)
            if any(part.file_size > MAX_PART_BYTES for part in parts.infolist()):
                raise UnoError(f"{path} has a part over {MAX_PART_BYTES >> 20} MB. {WAY_OUT}")
            data = json.loads(parts.read("data"))
            weights = _tensors(parts, "policy.pth")
            metadata: dict[str, Any] = {}
            if METADATA_FILE in names:
                metadata = json.loads(parts.read(METADATA_FILE))
                weights = FORMATS.reader(metadata, path)(weights, metadata).tensors
            moments = {}
            with contextlib.suppress(KeyError, pickle.UnpicklingError):  # it plays without them
                moments = _tensors(parts, "policy.optimizer.pth")["state"]
        return Archive(
            policy_module=str(data["policy_class"]["__module__"]),
            options=dict(data.get("policy_kwargs") or {}),
            saw_changed_observations=_saw_changed_observations(data, moments),
            metadata=metadata,
            weights={str(name): tensor.float() for name, tensor in weights.items()},
        )
    except UnoError:
        raise
    except OSError as error:
        raise UnoError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except pickle.UnpicklingError:  # newer versions of torch raise it for damaged weights too
        raise UnoError(
            f"{path} is not a MaskablePPO model that is safe to read: its weights are damaged, "
            f"or hold more than tensors. {WAY_OUT}"
        ) from None
    except (
        zipfile.BadZipFile, zlib.error, EOFError, LookupError, AttributeError, TypeError,
        ValueError, RuntimeError,
    ):  # fmt: skip
        raise UnoError(
            f"{path} is cut off, or is not a MaskablePPO model. "
            "Name the file that model.save wrote, or copy it again."
        ) from None


def _tensors(parts: zipfile.ZipFile, name: str) -> Any:
    return torch.load(io.BytesIO(parts.read(name)), "cpu", weights_only=True)


def _saw_changed_observations(data: Mapping[str, Any], moments: Mapping[int, Any]) -> bool:
    """Whether the model seems to have been trained on normalized or rescaled observations.

    The last observations saved with it show that. `set_env`, `load` and `exclude` drop them, so
    Adam's state, `moments`, is read too.
    """
    last = data.get("_last_obs")
    if last is not None and _are_changed(last):
        return True
    weights, biases = (moments.get(place, {}).get("exp_avg_sq") for place in (0, 1))
    if weights is None:
        return last is None and data.get("_last_original_obs") is not None
    if weights.ndim != 2 or weights.shape[1] not in VIEWS:
        return False
    # A weight's gradient is its input times its bias's. `players` is at least 1/4 in every
    # observation, so its square is at least 1/16; normalizing a constant leaves nearly nothing.
    players = VIEWS[weights.shape[1]]["players"].start
    return bool(weights[:, players].sum() < biases.sum() / 256)


def _are_changed(last_observations: Mapping[str, str]) -> bool:
    """Whether the observations saved with a model are ones that the environment cannot give."""
    # This only lists the pickle's parts, of which the longest is the array's memory.
    parts = pickletools.genops(base64.b64decode(last_observations[":serialized:"]))
    memory = max((part for _, part, _ in parts if isinstance(part, bytes | bytearray)), key=len)
    with np.errstate(all="ignore"):
        readings = [
            np.frombuffer(memory, dtype).reshape(-1, size) / fields.units
            for dtype in map(np.dtype, ("float32", "float64"))
            for size, fields in VIEWS.items()
            if len(memory) % (size * dtype.itemsize) == 0
        ]
        genuine = [(abs(each - each.round().clip(0)) < 0.01).all() for each in readings]
    return bool(readings) and not any(genuine)
