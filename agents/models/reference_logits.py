"""Reference logits, which a checkpoint stores so that loading can detect a changed model.

A user's model may depend on things that its run cannot keep, such as an environment variable or a
file that a C extension opens.
"""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uno_env import GameBatch, Rules, UnoError

from . import calls
from .layers import seeded, without_autocast
from .memory import Memory
from .model import Model
from .weights import load_tensors

_GAMES = 8
_RELATIVE_TOLERANCE = 0.03  # of the largest logit; several times the rounding of bfloat16
_ABSOLUTE_TOLERANCE = 1e-3

Logits = list[list[float]]


def reference_logits(model: Model, tensors: Mapping[str, Tensor]) -> Logits | None:
    """Return the model's logits for the legal moves of a few fixed opening deals.

    Returns None if the model adds noise or fails on these deals. `tensors` is its state, which is
    put back afterwards, since a call may change its buffers.
    """
    try:
        first, second = _logits(model), _logits(model)
    except UnoError:
        return None
    finally:
        load_tensors(model, tensors)
    return first if first == second else None


def logits_differ(stored: Logits, found: Logits) -> bool:
    """Whether two `reference_logits` differ by more than rounding in at least half the deals.

    Rounding alone may change a single deal, in a model that makes discrete choices.
    """
    largest = max(abs(each) for row in stored for each in row)
    gaps = [np.abs(np.subtract(*rows)).max() for rows in zip(stored, found, strict=True)]
    tolerance = _RELATIVE_TOLERANCE * largest + _ABSOLUTE_TOLERANCE
    return bool(np.mean(np.greater(gaps, tolerance)) >= 0.5)


@torch.no_grad()
def _logits(model: Model) -> Logits | None:
    """Run the model once, and restore the global random generators. Returns None if it used one."""
    device = calls.device_of(model)
    games = GameBatch([Rules()], _GAMES, 0, events=bool(model.state_size))
    compact, masks = games.observe(compact=True)
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with seeded(0, device), without_autocast(device):
            before, states = _random_states(device), None
            if model.state_size:
                states = Memory(model.state_size).advance(model, games.context(np.arange(_GAMES)))
            decisions = calls.decisions_for(model, compact, masks, device, states)
            logits = calls.logits(model, decisions).cpu().numpy()
            is_noisy = _random_states(device) != before
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
    is_legal = decisions.legal != 0
    if is_noisy or not np.isfinite(logits[is_legal]).all():
        return None
    return [row[legal].tolist() for row, legal in zip(logits, is_legal, strict=True)]


def _random_states(device: torch.device) -> list[Any]:
    """Return the states of Python's, NumPy's and torch's global generators, as plain values."""
    gpus = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    parts = [*np.random.get_state(), torch.get_rng_state(), *gpus]  # noqa: NPY002
    return [random.getstate(), *(np.asarray(each).tobytes() for each in parts)]
