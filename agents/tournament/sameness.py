"""Checking that a code player is still the one that played the games stored in a folder.

Code can depend on anything, so an unchanged source file proves nothing. The files and environment
variables that it reads, and the hash of its state, must be as they were, and it must repeat a
sample of its moves. Where that leaves a doubt, its games are played again and must give the same
counts. A language model is instead asked some of the prompts in its journals (its stored replies).

A player is *opaque* if it depends on something that no hash shows, such as a server.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from uno_env.support.arrays import Array

from ..players import journal
from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from ..support.terminal import command_line, notify
from ..support.user_code.dependencies import ABSENT, Dependencies, Hashes, current_hashes
from ..support.user_code.state_hash import state_hash
from .evidence import Evidence, Sample
from .folder import Folder
from .play import MOST_KEPT_RUNNING
from .replays import repeats_replies, replay
from .runner import Workers, plays_the_same

Result = TypeVar("Result")

REPLIES_ASKED_AGAIN = 64
# The largest z-score that passes, for how much more a stochastic player's replay differs from its
# stored moves than from a second replay.
_MOST_EXCESS = 3


class Doubt(NamedTuple):
    """The reason why a player's stored games may not be its own."""

    reason: str
    is_change: bool = True  # True if it has surely changed; False if proof is only lacking


class Examiner:
    """Compares the `players`, by label, with the evidence that a folder stores."""

    def __init__(self, players: Mapping[str, Player], workers: Workers):
        self._runner, self._players, self._workers = workers.runner, players, workers
        self._present: dict[str, Evidence] = {}

    def present(self, folder: Folder, label: str) -> Evidence:
        """Return the player's evidence as of loading, before a check or a game could change it."""
        if label not in self._present:
            is_opaque, self._present[label] = folder.plan.by_label[label].is_opaque, Evidence()
            with contextlib.suppress(PlayerError):  # it will fail at its first decision too
                inputs = self._runner.inputs_of(label) | Dependencies(is_opaque=is_opaque)
                self._present[label] = Evidence(inputs=inputs, state=self._run(label, state_hash))
        return self._present[label]

    def doubts(
        self, folder: Folder, vouched_for: Collection[str], expendable: Collection[str]
    ) -> dict[str, Doubt]:
        """Check each code player, and return a `Doubt` by label for each one that does not pass.

        The evidence of the others is updated in `folder`, but not saved. Players in `vouched_for`
        (`--reuse`) pass unchecked. A player that fails during its check raises `PlayerError`,
        unless it is in `expendable`, the players whose games may be discarded.
        """
        doubts, unproven = {}, {}
        for label in folder.plan.watched:
            present = self.present(folder, label)
            try:
                if not folder.has_work_of(label):
                    folder.renew(label, present)
                elif label in vouched_for:
                    self._adopt(folder, label, is_vouched_for=True)
                elif (doubt := self._check(folder, label)) is None:
                    self._adopt(folder, label)
                elif doubt.is_change or folder.journals_of(label):
                    doubts[label] = doubt
                else:
                    self._adopt(folder, label)
                    unproven[label] = doubt
            except PlayerError as error:
                if label not in expendable:
                    error.add_note(f"It was being checked, and {folder.path} is left as it is.")
                    raise
                doubts[label] = Doubt(f"it {error.fault.problem.rstrip('.')}")
            if len(self._players) > MOST_KEPT_RUNNING:
                self._players[label].close()
        return doubts | self._replay_all(folder, unproven, doubts)

    def changed_in_play(self, folder: Folder) -> list[FaultReport]:
        """Return a fault for each player that no longer repeats its sample after the last game.

        Only opaque players are tested, since hashes show a change in any other. Players that had
        faults, and language models, are skipped.
        """
        found, tallies = [], folder.tallies.items()
        faulty = {*folder.failed, *(fault.player for _, each in tallies for fault in each.faults)}
        for label, known in folder.evidence.items():
            if label in faulty or folder.journals_of(label) or not known.inputs.is_opaque:
                continue
            deals = sum(tally.deals for lineup, tally in tallies if label in lineup.sides)
            if known.sample is None or deals == len(known.sample.deals):
                continue
            try:
                if not self._repeats(folder, label, known.sample):
                    problem = "changed while it played: it no longer makes its first moves."
                    found.append(FaultReport(label, problem, "none.", [], []))
            except PlayerError as error:
                found.append(error.fault)
        return found

    def _check(self, folder: Folder, label: str) -> Doubt | None:
        """Compare a player with its evidence, short of playing all its games. None is a pass."""
        stored = folder.evidence[label]
        if stored.state is None:
            return Doubt("nothing is stored of what it read", False)
        now = self._inputs_now(stored.inputs, label)
        if name := _first_changed(stored.inputs.files, now.files, is_absence_a_change=False):
            return Doubt(f"{name} is not what it was")
        if journals := folder.journals_of(label):
            return self._check_replies(folder, label, journal.read(journals[0]), now)
        if stored.sample is None:
            return Doubt("none of its moves are stored", False)
        notify(f"Checking that {label} is the same, on {len(stored.sample.games):,} stored games.")
        if not self._repeats(folder, label, stored.sample):
            return Doubt("it makes other moves")
        now = self._inputs_now(stored.inputs, label)  # with what it has read only just now
        if now.is_opaque:
            return Doubt("it may depend on a server, a library or a file that it writes", False)
        if now.variables != stored.inputs.variables:
            return Doubt("it reads other environment variables", False)
        return self._check_settings(folder, label, now)

    def _check_replies(
        self, folder: Folder, label: str, said: Sequence[tuple[str, str]], now: Dependencies
    ) -> Doubt | None:
        """Check a language model, whose stored `(prompt, reply)` pairs are `said`."""
        # How long a call may take changes no reply.
        variables = frozenset(
            e for e in folder.evidence[label].inputs.variables if "TIMEOUT" not in e[0]
        )
        if name := _first_changed(variables, now.variables, is_absence_a_change=True):
            return Doubt(f"{name} is not what it was")
        if doubt := self._check_settings(folder, label, now):
            return doubt
        if not said:
            return Doubt("all its stored replies were cut off", False)
        said = said[:: math.ceil(len(said) / REPLIES_ASKED_AGAIN)]
        notify(f"Checking that {label} is the same, on up to {len(said)} stored prompts.")
        if not self._run(label, repeats_replies, said):
            return Doubt("it gives other replies, as a model that samples does too", False)
        return None

    def _check_settings(self, folder: Folder, label: str, now: Dependencies) -> Doubt | None:
        """Check that the player's state and file contents are the same, and no limit is tighter."""
        stored, state = folder.evidence[label], self._present[label].state
        if state != stored.state or _hashes(now.files) != _hashes(stored.inputs.files):
            return Doubt("it was made with other settings or files", False)
        # Games without a fault say nothing of how they would go under a tighter limit.
        for name in ("decision_seconds", "player_memory"):
            earlier, limit = (
                getattr(e, name) or math.inf
                for e in (folder.fault_policy, folder.plan.fault_policy)
            )
            if limit < earlier:
                return Doubt(f"it played under a looser --{name.replace('_', '-')}", False)
        return None

    def _repeats(self, folder: Folder, label: str, sample: Sample) -> bool:
        """Return whether the player repeats the sample's moves.

        A player with randomness of its own cannot. It passes if it differs from the stored moves
        not significantly more often than two replays differ from each other.
        """

        def moves() -> tuple[Array, Array]:
            with self._players[label].recording_inputs():
                return replay(self._players[label], sample, folder.plan.rules, folder.plan.seed)

        then, now = moves()
        if not (from_stored := int((then != now).sum())):
            return True
        from_itself = int((now != moves()[1]).sum())
        excess = (from_stored - from_itself) / math.sqrt(from_stored + from_itself)
        return from_itself > 0 and excess <= _MOST_EXCESS

    def _inputs_now(self, stored: Dependencies, label: str) -> Dependencies:
        """Return what the player has read so far, with the present hashes of its stored inputs.

        A stored file is left out if it has moved: the player read its contents under a new name.
        """
        seen = self._present[label].inputs | self._runner.inputs_of(label)
        names = {name for name, _ in stored.files}
        moved = _hashes(frozenset(each for each in seen.files if each[0] not in names))
        files = [name for name, mark in stored.files if mark not in moved]
        rest = self._run(label, current_hashes, files, [name for name, _ in stored.variables])
        return seen | rest | Dependencies(written=stored.written, is_opaque=stored.is_opaque)

    def _adopt(self, folder: Folder, label: str, is_vouched_for: bool = False) -> None:
        """Accept the stored games as the present player's, and update its evidence to match."""
        stored = folder.evidence[label]
        folder.evidence[label] = dataclasses.replace(
            stored,
            inputs=self._inputs_now(stored.inputs, label),
            state=self._present[label].state,
            is_vouched_for=stored.is_vouched_for or is_vouched_for,
        )

    def _replay_all(
        self, folder: Folder, unproven: Mapping[str, Doubt], changed: Collection[str]
    ) -> dict[str, Doubt]:
        """Play all games of the unproven players again, and return those whose counts differ."""
        doubts: dict[str, Doubt] = {}
        for label, doubt in unproven.items():
            notify(
                f"Checking all games of {label} in {folder.path}, since {doubt.reason}. "
                f"--reuse {command_line([label])} skips this."
            )

        paid = {label for label in folder.plan.watched if folder.journals_of(label)}
        for lineup in folder.plan.lineups:
            labels = unproven.keys() & lineup.sides
            if not labels or not {*changed, *doubts}.isdisjoint(lineup.sides):
                continue
            if not paid.isdisjoint(lineup.sides):
                problem = "its games with a text player are not played again unasked"
            elif not plays_the_same(folder, lineup, self._workers):
                problem = "its games now go otherwise"
            else:
                continue
            doubts |= {e: Doubt(f"{unproven[e].reason}, and {problem}", False) for e in labels}
        return doubts

    def _run(self, label: str, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(policy, *arguments)` in the player's process, or raise `PlayerError`."""
        try:
            return self._players[label].inspect(function, *arguments)
        except PlayerFault as fault:
            raise PlayerError(FaultReport(label, str(fault), "none.", [], [])) from None


def _hashes(files: Hashes) -> set[str]:
    """Return the hashes of the files that exist, without their names, so that files may move."""
    return {mark for _, mark in files} - {ABSENT}


def _first_changed(then: Hashes, now: Hashes, is_absence_a_change: bool) -> str | None:
    """Return the first name, in sorted order, whose hash differs between `then` and `now`."""
    names = dict(then)
    others = (name for name, mark in now - then if name in names and (mark or is_absence_a_change))
    return min(others, default=None)
