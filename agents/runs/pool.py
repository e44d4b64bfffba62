"""Whom a learner meets: the entries of `--opponent` as players, its own past selves among them."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np

from uno_env import Policy, ScriptedPlayer

from ..algorithms.games import Entry
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from ..players.adapter import Guest, invite, source_of
from ..players.faults import COUNTED
from ..players.loader import spec_or_note
from ..players.neural import NetworkPlayer, Snapshot
from ..players.runner import Ledger, Visitor
from ..players.spec import PAST, STYLES
from ..players.styles import Styles
from ..support.storage import hash_if_any
from .plan import RunPlan

# The default, which `--keep-every` overrides.
STEPS_BETWEEN_SNAPSHOTS = 500_000


class PastSelves:
    """The latest snapshot, and others drawn evenly from all so far, by reservoir sampling.

    Each player in a pool costs a call of its network, so only a few are met at a time.
    """

    def __init__(self, plan: RunPlan, copy_network: Callable[[], Model], size: int):
        self._seed, self._gap = plan.seed, plan.keep_every or STEPS_BETWEEN_SNAPSHOTS
        count = size if PAST in plan.opponents else 0
        self.players = [Snapshot(copy_network()) for _ in range(count)]

    def note(self, network: Model, before: int, steps: int) -> None:
        """Update the snapshots with `network`, after the rollout from step `before` to `steps`.

        Until the first snapshot is due, all of them follow the latest weights.
        """
        number = steps // self._gap
        if number == 0 or number > before // self._gap:
            draws = np.random.default_rng([self._seed, number]).random(len(self.players))
            taken = min(number, steps // (steps - before))  # a rollout takes at most one
            for place, player in enumerate(self.players):
                if place == 0 or draws[place] * taken < 1:
                    load_tensors(player.network, tensors_of(network))


class Opponents:
    """The players of a plan's opponents, as `entries`, with the `hashes` of their files.

    `own` gives the players that `self` and `past` stand for. A repeated entry is loaded once.
    """

    def __init__(self, plan: RunPlan, own: dict[str, Entry]):
        self.ledger, self.visitors = Ledger(), list[Visitor]()  # one ledger for all visitors
        loaded: dict[object, tuple[Entry, Path | None]] = {key: (own[key], None) for key in own}
        if STYLES in plan.opponents:
            loaded[STYLES] = [cast(Policy, Styles())], None
        keys = [each if isinstance(each, str) else id(each) for each in plan.opponents]
        for key, each in zip(keys, plan.opponents, strict=True):
            if key not in loaded:
                guest = invite(
                    spec_or_note(each), each, plan.tables[0], plan.trust_code, plan.handling
                )
                loaded[key] = [self._member(guest)], source_of(each, guest.facts)
        self.entries = [loaded[key][0] for key in keys]
        self.hashes = [hash_if_any(loaded[key][1]) for key in keys]

    def take_lapses(self) -> list[int]:
        """Return and reset the counts of decisions and faults, in the order of `COUNTED`."""
        return [self.ledger.counts.pop(name, 0) for name in COUNTED]

    def _member(self, guest: Guest) -> Policy:
        """Return a scripted or network player as it is, and any other in a checking `Visitor`."""
        if type(guest.player) not in (ScriptedPlayer, NetworkPlayer):
            self.visitors.append(Visitor(guest, self.ledger))
            return cast(Policy, self.visitors[-1])
        return cast(Policy, guest.player)
