"""Whom a learner meets: the entries of `--opponent` as players, its own past selves among them."""

import copy
from collections.abc import Sequence

import numpy as np

from ..models.model import Model
from ..players.loader import as_player
from ..players.neural import Snapshot
from .games import Entry
from .plan import PAST, RunPlan

# Unless `--keep-every` says.
STEPS_BETWEEN_SNAPSHOTS = 500_000


class PastSelves:
    """The latest snapshot, and others drawn evenly from all so far, by reservoir sampling.

    Each player in a pool costs a call of its network, so only a few are met at a time.
    """

    def __init__(self, plan: RunPlan, network: Model, size: int):
        self._seed, self._gap = plan.seed, plan.keep_every or STEPS_BETWEEN_SNAPSHOTS
        count = size if PAST in plan.opponents else 0
        self.players = [Snapshot(copy.deepcopy(network)) for _ in range(count)]

    def note(self, network: Model, before: int, steps: int) -> None:
        """After the rollout from `before` to `steps`. Until the first snapshot, all keep up."""
        number = steps // self._gap
        if number == 0 or number > before // self._gap:
            draws = np.random.default_rng([self._seed, number]).random(len(self.players))
            taken = min(number, steps // (steps - before))  # a rollout takes at most one
            for place, player in enumerate(self.players):
                if place == 0 or draws[place] * taken < 1:
                    player.network.load_state_dict(network.state_dict())


def entries_of(plan: RunPlan, own: dict[str, Entry]) -> Sequence[Entry]:
    """`own` says what `self` and `past` stand for. A repeated entry is loaded once."""
    entries: dict[object, Entry] = dict(own.items())
    keys = [each if isinstance(each, str) else id(each) for each in plan.opponents]
    for key, each in zip(keys, plan.opponents, strict=True):
        if key not in entries:
            entries[key] = [as_player(each, plan.tables[0], plan.trust_code)]
    return [entries[key] for key in keys]
