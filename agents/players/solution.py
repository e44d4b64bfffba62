"""The tabular policy that `uno solve` finds, as a file and as a player."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uno_env import Rules, UnoError
from uno_env.engine.keys import fold_events
from uno_env.history import Context
from uno_env.policy import checked_inputs
from uno_env.support.arrays import Array, sample_places

from ..models.checkpoint import Checkpoint, write_tensors

SOLUTION = "solution-1"


def save_solution(
    path: Path, keys: Array, starts: Array, policy: Array, metadata: Mapping[str, Any]
) -> None:
    """Write a solved policy as a checkpoint.

    `keys` holds the hash of each information state. `starts` holds the index in `policy` of each
    state's first probability, and its legal actions follow in order.
    """
    order = keys.view(np.int64).argsort()
    arrays = {
        "keys": keys.view(np.int64)[order],
        "starts": starts[order],
        "chances": policy.astype(np.float32),
    }
    tensors = {name: torch.from_numpy(each) for name, each in arrays.items()}
    write_tensors(path, tensors, {**metadata, "architecture": SOLUTION})


class SolutionPlayer:
    """A player that looks its move's probabilities up by the hash of the game's events."""

    wants_context = takes_compact = True

    def __init__(self, stored: Checkpoint):
        self.rules = Rules.resolve(stored.metadata["rules"])
        self._keys, self._starts, self._chances = (
            stored.tensors[name].numpy() for name in ("keys", "starts", "chances")
        )
        self._states: dict[int, int] = {}  # the hash of each game's events so far

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        return sample_places(self.action_chances(observations, masks, context), rng)

    def action_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        legal = checked_inputs(observations, masks)[1] != 0
        if context is None:
            raise UnoError(
                "A solution needs the history. Pass game.context() as the last argument."
            )
        games = context.keys.tolist()
        keys = np.array([self._states.get(each, 0) for each in games], np.uint64)
        fold_events(keys, np.ascontiguousarray(context.new_events))
        self._states.update(zip(games, keys.tolist(), strict=True))
        chances, rows = legal.astype(np.float64), np.flatnonzero(legal.sum(axis=1) > 1)
        asked = keys.view(np.int64)[rows]
        found = np.searchsorted(self._keys, asked).clip(max=len(self._keys) - 1)
        if context.tables[0] != self.rules or (self._keys[found] != asked).any():
            raise UnoError(f"This solution plays only whole games under its rules: {self.rules}")
        sequences = self._starts[found, None] + legal[rows].cumsum(axis=1) - 1
        chances[rows] *= self._chances[sequences]
        exact: Array = chances / chances.sum(axis=1, keepdims=True)
        return exact

    probabilities = action_chances

    def forget(self, keys: Array) -> None:
        for key in keys.tolist():
            self._states.pop(key, None)
