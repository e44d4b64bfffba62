"""A player that is being benchmarked: loading it for each table, and what its card says of it."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted

from ...players.faults import FaultPolicy
from ...players.loader import PlayerLike, load_player
from ...players.player import Player
from ...support.run_files import PLAN_FILE, PLAN_FORMATS, run_of
from ...support.storage import Formats, read_json
from ...support.user_code.dependencies import ABSENT, Dependencies
from ..entrants import Entrant, entrant_of, object_hash
from ..matchups import Entry


class CannotSitError(UnoError):
    """A player that loads at one table does not load at another."""


class Candidate:
    """A player that must stay the same over all tasks.

    It is loaded once for `table` at the start, so that a wrong spec raises before any work.

    Attributes:
        entrant: The player as it was then.
        sha256: The hash of its file or, for an object, of its code and state. None for a script.
        training: What its file says of its training, or None.
    """

    def __init__(
        self,
        label: str,
        given: PlayerLike,
        table: Rules,
        trust_code: bool,
        fault_policy: FaultPolicy,
    ):
        self.label, self.fault_policy = label, fault_policy
        self._given, self._trust_code = given, trust_code
        with contextlib.closing(self._load(table)) as self._first:
            self.entrant = entrant_of(given, self._first)
        self._inputs = self.entrant.inputs
        self.sha256 = self.entrant.sha256 if self._first.spec else object_hash(given)
        self.training = _training_of(self.entrant.weights) if self.entrant.weights else None

    @contextlib.contextmanager
    def at(self, table: Rules) -> Iterator[tuple[Player, Entrant]]:
        """Yield the player and its entrant for this table, or raise `CannotSitError`."""
        if self.entrant.is_object:  # playing changes its state, by which it is known
            yield self._first, self.entrant
            return
        try:
            player = self._load(table)
        except UnoError as error:
            raise CannotSitError(f"cannot sit at this table: {error}") from None
        with contextlib.closing(player):
            entrant = entrant_of(self._given, player)
            if entrant.identity != self.entrant.identity:
                raise self._changed(entrant.source)
            self.add_inputs(entrant.inputs)
            yield player, entrant

    def add_inputs(self, inputs: Dependencies) -> None:
        """Note the files and variables that the player read, or raise if one has changed."""
        if name := self._inputs.conflict_with(inputs):
            raise self._changed(name)
        self._inputs |= inputs

    def describe(self) -> Entry:
        """Return the keys that identify the player on a card."""
        files = sorted((Path(name).name, digest) for name, digest in self._inputs.files)
        return {
            "player": self.label,
            "spec": self.entrant.spec,
            "sha256": self.sha256,
            "files": [{"file": name, "hash": digest} for name, digest in files if digest != ABSENT],
            "training": self.training,
        }

    def _load(self, table: Rules) -> Player:
        return load_player(
            self._given, table, self._trust_code, self.fault_policy, label=self.label, may_fail=True
        )

    def _changed(self, name: object) -> UnoError:
        return UnoError(
            f"{quoted(self.label)} changed after the benchmark began: {name} is not what it was. "
            "Name a copy of a player that is still being trained."
        )


def _run_facts(stored: Any) -> Entry:
    machine = stored.get("machine") or {}
    return {
        "seed": stored["seed"],
        "init": stored["init"],
        "device": machine.get("device"),
        "cores": machine["processes"] * (machine["threads"] or 1) if machine else None,
    }


_RUN_READERS = Formats[Callable[[Any], Entry]](dict.fromkeys(PLAN_FORMATS, _run_facts))


def _training_of(weights: Path) -> Entry | None:
    """Return the cost and the commands that a checkpoint stores, with the facts of its run."""
    from ...integrations.sb3.archive import read_archive
    from ...models.checkpoint import DamagedError, read_tensors

    try:
        stored = read_tensors(weights).metadata
    except DamagedError:  # it has loaded, so it is the other kind of file
        stored = read_archive(weights).metadata
    if "steps" not in stored:
        return None
    facts = dict.fromkeys(("seed", "init", "device", "cores"))
    with contextlib.suppress(UnoError):  # a checkpoint may have left its run
        facts = read_json(run_of(weights) / PLAN_FILE, _RUN_READERS)
    return {key: stored.get(key) for key in ("steps", "seconds", "commands")} | facts
