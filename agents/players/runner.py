"""Asking a `Player` for its moves in a batch of games, checking them, and handling its faults.

`choose` calls `_find_actions`, which finds the rows to blame for a fault. That calls `_ask`, which
deals with a lost process, and that calls `timed_act` in the policy's own process.
"""

import collections
import contextlib
import dataclasses
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uno_env import GameBatch, ScriptedPlayer
from uno_env.history import Context, Note
from uno_env.runner import AddHistory, PolicyRunner, Rivals, concede
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from .faults import (
    FAIL,
    FORFEIT,
    FatalFault,
    FaultReport,
    MalformedActions,
    PlayerError,
    PlayerFault,
    ProcessKilled,
    ProcessLost,
)
from .journal import Journal, Step, current_step
from .player import Player

# The most rows in one call under a time limit. The limit grows with the rows, so small calls find
# a hang soon.
MOST_TIMED_ROWS = 16
# After so many lost processes in a row, the player is not started again for these games.
MOST_LOSSES_IN_A_ROW = 5


@dataclass
class PlayerStats:
    """A player's first fault, and its totals of `COUNTED`, `USAGE` and "nanoseconds" in `act`."""

    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    first_fault: FaultReport | None = None


class PlayerRunner(PolicyRunner):
    """Runs a player on a batch of games, checks its moves, and applies its fault policy.

    After `choose`, `notes` holds what was recorded of each row's decision, and `conceded` the
    winner of each game that was forfeited. The caller then steps the games with the actions.

    Args:
        player: The player to ask.
        games: The games in which it holds seats.
        add_history: As for `PolicyRunner`.
        stats: The totals to add to. By default they start at zero.
        is_endless: Whether the games restart for ever, as in training. A player that keeps crashing
            then raises, since it would never play again.
        journal: The file in which a text player keeps its replies. Those there are used first.
    """

    player: Player

    def __init__(
        self,
        player: Player,
        games: GameBatch,
        add_history: AddHistory | None = None,
        *,
        stats: PlayerStats | None = None,
        is_endless: bool = False,
        journal: Path | None = None,
    ):
        super().__init__(player, games, add_history)
        self.stats = stats or PlayerStats()
        self.notes: dict[int, Note] = {}
        self.conceded: dict[int, int] = {}  # each row's winner
        self._faulty: set[int] = set()  # the rows of this `choose` that got no legal action
        self._is_endless, self._restarts = is_endless, player.restarts
        self._losses: list[str] = []  # how the process was lost, each time since it last answered
        self._journal = Journal(journal) if journal else None
        self._step: Step | None = None

    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        """Return a legal action for each of `rows`, or raise `PlayerError` for a fatal fault."""
        self.notes, self.conceded, self._faulty = {}, {}, set()
        self.stats.counts["decisions"] += len(rows)
        self._step = self._journal.next_step() if self._journal else None
        if self.player.time_limit:
            parts = np.split(rows, range(MOST_TIMED_ROWS, len(rows), MOST_TIMED_ROWS))
            actions = np.concatenate([self._find_actions(part, rng) for part in parts])
        else:
            actions = self._find_actions(rows, rng)
        if self._faulty:
            self._fall_back(rows, actions, rng, rivals)
        for note in self.notes.values():
            self.stats.counts.update(asked_again=note.was_asked_again, random_moves=note.is_random)
        return actions

    def forget(self, keys: Array) -> None:
        """Tell the player that these keys are over, unless its process is not the one that knew."""
        if not len(keys) or self.player.restarts != self._restarts:
            return
        decisions = min(len(keys), MOST_TIMED_ROWS)
        try:
            with contextlib.suppress(ProcessKilled):
                self.player.call(Player.forget, keys, decisions=decisions, retry=False)
        except PlayerFault as fault:
            self._report(FaultReport(self.player.label, str(fault), "none; it was in forget."))

    def _find_actions(self, rows: Array, rng: np.random.Generator) -> Array:
        """Return the player's actions, and blame each row that got no legal one."""
        try:
            actions = self._ask(rows, rng)
        except PlayerFault as fault:
            blames_all = isinstance(fault, MalformedActions | FatalFault) or self._is_given_up()
            if blames_all or len(rows) == 1:
                self._blame(rows, fault)
                return np.zeros(len(rows), np.int64)
            # In halves, to find the rows to blame; one by one if each miss costs a new process.
            parts = np.array_split(rows, len(rows) if isinstance(fault, ProcessLost) else 2)
            found = len(self._faulty)
            actions = np.concatenate([self._find_actions(part, rng) for part in parts])
            if len(self._faulty) == found:  # no part failed alone, so blame the first row
                self._blame(rows[:1], fault)
            return actions
        for index in self.illegal(rows, actions):
            names, action = self.games.game(rows[index]).rules.actions, actions[index]
            known = 0 <= action < len(names)
            words = names[action] if known else f"{action}: ids run from 0 to {len(names) - 1}"
            self._blame(rows[[index]], PlayerFault(f"chose the illegal action {words}."))
        return actions

    def _ask(self, rows: Array, rng: np.random.Generator) -> Array:
        """Return the player's unchecked actions, asking once more if its process was killed."""
        if self._is_given_up():
            raise ProcessLost(self._losses[-1])
        try:
            try:
                actions = self._ask_once(rows, rng)
            except ProcessKilled:  # retried here, since the new process needs a new context
                actions = self._ask_once(rows, rng)
        except PlayerFault as fault:
            self._losses = [*self._losses, str(fault)] if isinstance(fault, ProcessLost) else []
            if self._is_endless and self._is_given_up():
                raise FatalFault(f"{fault} That is {len(self._losses)} times in a row.") from None
            self.renew_keys()  # the player may or may not have taken in the events
            raise
        self._losses = []
        return actions

    def _ask_once(self, rows: Array, rng: np.random.Generator) -> Array:
        if self.player.restarts != self._restarts:
            self.renew_keys()
            self._restarts = self.player.restarts
        compact, masks = self.games.observe(rows, compact=True)
        context = self.context(rows)
        actions, counts = self.player.call(
            timed_act, compact, masks, rng, context, self._step, decisions=len(rows), retry=False
        )
        self.stats.counts.update(counts)
        if context is not None:
            self.notes.update((int(rows[index]), note) for index, note in context.notes.items())
        return actions

    def _is_given_up(self) -> bool:
        return len(self._losses) >= MOST_LOSSES_IN_A_ROW

    def _blame(self, rows: Array, fault: PlayerFault) -> None:
        """Mark these rows as faulty, and raise if the fault policy does not let `fault` pass."""
        if isinstance(fault, FatalFault) or self.stats.first_fault is None:
            self._report(FaultReport.at(self.games.game(rows[0]), self.player.label, fault), fault)
        self._faulty.update(rows.tolist())

    def _report(self, report: FaultReport, fault: PlayerFault | None = None) -> None:
        """Raise `PlayerError` if the fault is fatal, and otherwise keep the first report."""
        if self.player.fault_policy.on_fault == FAIL or isinstance(fault, FatalFault):
            raise PlayerError(report) from (fault and fault.__cause__)
        self.stats.first_fault = self.stats.first_fault or report

    def _fall_back(
        self, rows: Array, actions: Array, rng: np.random.Generator, rivals: Rivals
    ) -> None:
        """Give the faulty rows a random action, and forfeit their games if the policy says so."""
        is_faulty = np.isin(rows, list(self._faulty))
        observed = self.games.observe(rows[is_faulty], compact=True)
        actions[is_faulty] = ScriptedPlayer("random").act(*observed, rng)
        forfeits = self.player.fault_policy.on_fault == FORFEIT
        for row in self._faulty:
            note = self.notes.get(row, Note((), False, False))
            self.notes[row] = note._replace(is_random=not forfeits)
            if forfeits:
                self.conceded[row] = self._leader(row, rivals)
                concede(self.games, row, self.conceded[row])
        self.stats.counts["forfeits"] += len(self.conceded)

    def _leader(self, row: int, rivals: Rivals) -> int:
        """Return the seat that wins a forfeited game.

        It is the rival with the best score, then the fewest cards, then the nearest on the left.
        """
        game = self.games.game(row)
        scores, sizes, seats = game.scores, game.hand_sizes, game.rules.players
        sign = 1 if game.rules.scoring == "lowest" else -1
        ranks = {
            int(seat): (sign * scores[seat], sizes[seat], (seat - game.to_move) % seats)
            for seat in (range(seats) if game.rules.has_partners else rivals(row))
            if (seat - game.to_move) % game.rules.teams
        }
        return min(ranks, key=ranks.__getitem__)


def timed_act(
    player: Player,
    compact: Array,
    masks: Array,
    rng: np.random.Generator,
    context: Context | None,
    step: Step | None,
) -> tuple[Array, collections.Counter[str]]:
    """Return the player's actions as int64, and the "nanoseconds" and `USAGE` that they took.

    This runs in the policy's process, so the time leaves out the pipe.
    """
    step = dataclasses.replace(step, used=[]) if step else Step()
    token, start = current_step.set(step), time.perf_counter_ns()
    try:
        answer = player.act(compact, masks, rng, context)
    finally:
        current_step.reset(token)
    counts, shape = collections.Counter(nanoseconds=time.perf_counter_ns() - start), masks.shape[:1]
    for reply in step.used:
        counts.update(reply.usage())
    try:
        actions = np.asarray(answer)
    except Exception:  # ragged lists and tensors on other devices each raise their own kind
        actions = np.asarray(None)
    if actions.shape != shape or actions.dtype.kind not in "iu":
        given = f"{actions.dtype} of shape {actions.shape}" if actions.ndim else quoted(answer)
        raise MalformedActions(
            f"returned {given}, and act must return whole numbers of shape {shape}."
        )
    return actions.astype(np.int64), counts
