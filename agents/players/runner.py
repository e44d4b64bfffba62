"""The one place that asks a player for its moves, checks them, and settles its faults."""

import collections
import contextlib
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uno_env import GameBatch, Policy, ScriptedPlayer, layout
from uno_env.history import Context, Note
from uno_env.policy import act, forget, takes_compact
from uno_env.seating import Rivals, Seating, concede
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from .adapter import Guest
from .faults import (
    FAIL,
    FORFEIT,
    Fault,
    Killed,
    Lost,
    PlayerError,
    Trouble,
    Unusable,
    WrongAnswer,
)
from .journal import Journal, Step, current_step
from .subprocess_player import Apart

# The most rows in one call under a time limit. The limit grows with the rows, so small calls find
# a hang soon.
MOST_TIMED_ROWS = 16
# After so many lost processes in a row, the player is not started again for these games.
MOST_LOSSES_IN_A_ROW = 5


class Ledger:
    """A player's totals of decisions, time and faults, over one or several batches of games."""

    def __init__(self) -> None:
        self.counts = collections.Counter[str]()  # `LAPSES`, decisions and nanoseconds
        self.first_fault: Fault | None = None


class _Answer(NamedTuple):
    actions: Array
    notes: dict[int, Note]
    nanoseconds: int
    rng: tuple[Any, Any] | None  # the generator's state after the call, if it was in a subprocess


class Caller(Seating):
    """Runs a player on a batch of games, checks its moves, and applies its fault policy.

    After `choose`, `notes` holds what was recorded of each row's decision, and `conceded` the
    winner of each game that was forfeited. The caller then steps the games with the actions.
    """

    def __init__(
        self,
        guest: Guest,
        games: GameBatch,
        ledger: Ledger | None = None,
        is_endless: bool = False,
        journal: Path | None = None,
    ):
        """Seat a player at a batch of games.

        `is_endless` says that the games restart for ever, as in training. A player that keeps
        crashing then raises, since it would never play again. A text player keeps its replies in
        the file `journal`, and first uses those that are there.
        """
        super().__init__(guest.facts, games)
        self.guest, self.ledger = guest, ledger or Ledger()
        self.notes: dict[int, Note] = {}
        self.conceded: dict[int, int] = {}  # each row's winner
        self._is_apart, self._is_endless = isinstance(guest.player, Apart), is_endless
        self._endings, self._losses_in_a_row, self._last_loss = guest.endings, 0, Lost()
        self._journal = Journal(journal) if journal else None
        self._step: Step | None = None

    def choose(self, rows: Array, rng: np.random.Generator, rivals: Rivals) -> Array:
        self.notes, self.conceded, troubles = {}, {}, dict[int, Trouble]()
        self.ledger.counts["decisions"] += len(rows)
        self._step = self._journal.next_step() if self._journal else None
        if self._is_apart and self.guest.handling.decision_seconds:
            parts = np.split(rows, range(MOST_TIMED_ROWS, len(rows), MOST_TIMED_ROWS))
            actions = np.concatenate([self._try(part, rng, troubles) for part in parts])
        else:
            actions = self._try(rows, rng, troubles)
        if troubles:
            self._settle(rows, actions, rng, rivals, troubles)
        for note in self.notes.values():
            self.ledger.counts.update(asked_again=note.was_asked_again, random_moves=note.is_random)
        return actions

    def forget(self, keys: Array) -> None:
        if not len(keys) or self.guest.endings != self._endings:  # it has forgotten everything
            return
        try:
            with contextlib.suppress(Killed):
                self.guest.run(forget, keys, decisions=min(len(keys), MOST_TIMED_ROWS))
        except Trouble as trouble:
            self._note(Fault(self.guest.label, str(trouble), "none; it was in forget.", [], []))

    def _try(self, rows: Array, rng: np.random.Generator, troubles: dict[int, Trouble]) -> Array:
        """Return the player's actions, and add each row that got no legal one to `troubles`."""
        try:
            actions = self._ask(rows, rng)
        except Trouble as trouble:
            is_of_all = isinstance(trouble, WrongAnswer | Unusable) or self._is_given_up()
            if is_of_all or len(rows) == 1:
                self._blame(rows, trouble, troubles)
                return np.zeros(len(rows), np.int64)
            # In halves, to find the rows to blame; one by one if each miss costs a new process.
            parts = np.array_split(rows, len(rows) if isinstance(trouble, Lost) else 2)
            found = len(troubles)
            actions = np.concatenate([self._try(part, rng, troubles) for part in parts])
            if len(troubles) == found:  # no part failed alone, so blame the first row
                self._blame(rows[:1], trouble, troubles)
            return actions
        for place in self.illegal(rows, actions):
            names, action = self.games.game(rows[place]).rules.actions, actions[place]
            known = 0 <= action < len(names)
            words = names[action] if known else f"{action}: ids run from 0 to {len(names) - 1}"
            self._blame(rows[[place]], Trouble(f"chose the illegal action {words}."), troubles)
        return actions

    def _blame(self, rows: Array, trouble: Trouble, troubles: dict[int, Trouble]) -> None:
        """Record `trouble` for these rows, and raise if the fault policy does not let it pass."""
        if isinstance(trouble, Unusable) or self.ledger.first_fault is None:
            fault = Fault.at(self.games.game(rows[0]), self.guest.label, trouble)
            self._note(fault, trouble)
        troubles.update(dict.fromkeys(rows.tolist(), trouble))

    def _note(self, fault: Fault, trouble: Trouble | None = None) -> None:
        """Raise `PlayerError` if the fault is fatal, and otherwise keep it if it is the first."""
        if self.guest.handling.on_fault == FAIL or isinstance(trouble, Unusable):
            raise PlayerError(fault) from (trouble and trouble.__cause__)
        self.ledger.first_fault = self.ledger.first_fault or fault

    def _is_given_up(self) -> bool:
        return self._losses_in_a_row >= MOST_LOSSES_IN_A_ROW

    def _ask(self, rows: Array, rng: np.random.Generator) -> Array:
        """Return the player's unchecked actions, asking once more if its process was killed."""
        if self._is_given_up():
            raise self._last_loss.with_traceback(None)
        try:
            try:
                answer = self._call(rows, rng)
            except Killed:  # which may be no fault of its own
                answer = self._call(rows, rng)
        except Trouble as trouble:
            self._losses_in_a_row = (self._losses_in_a_row + 1) * isinstance(trouble, Lost)
            self._last_loss = Lost(str(trouble))
            if self._is_endless and self._is_given_up():
                raise Unusable(
                    f"{trouble} That is {MOST_LOSSES_IN_A_ROW} times in a row."
                ) from None
            self.start_over()  # it may or may not have taken in the events
            raise
        self._losses_in_a_row = 0
        self.ledger.counts["nanoseconds"] += answer.nanoseconds
        self.notes.update((int(rows[place]), note) for place, note in answer.notes.items())
        if answer.rng is not None:
            seeds, rng.bit_generator.state = answer.rng
            own: Any = rng.bit_generator.seed_seq
            own.spawn(seeds.n_children_spawned - own.n_children_spawned)
        return answer.actions

    def _call(self, rows: Array, rng: np.random.Generator) -> _Answer:
        if self.guest.endings != self._endings:
            self.start_over()
            self._endings = self.guest.endings
        # The arrays are new and go to this player alone, so it may keep or overwrite them.
        observed = self.games.observe(rows, compact=self._is_apart or self.takes_compact)
        sent = _rng_state(rng) if self._is_apart else rng
        context = self.context(rows)
        return self.guest.run(_answer, *observed, sent, context, self._step, decisions=len(rows))

    def _settle(
        self,
        rows: Array,
        actions: Array,
        rng: np.random.Generator,
        rivals: Rivals,
        troubles: dict[int, Trouble],
    ) -> None:
        """Give the faulty rows a random action, and forfeit their games if the policy says so."""
        is_faulty = np.isin(rows, list(troubles))
        observed = self.games.observe(rows[is_faulty], compact=True)
        actions[is_faulty] = ScriptedPlayer("random").act(*observed, rng)
        forfeits = self.guest.handling.on_fault == FORFEIT
        for row in troubles:
            note = self.notes.get(row, Note((), False, False))
            self.notes[row] = note._replace(is_random=not forfeits)
            if forfeits:
                self.conceded[row] = self._leader(row, rivals)
                concede(self.games, row, self.conceded[row])
        self.ledger.counts["forfeits"] += len(self.conceded)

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


class Visitor:
    """Wraps a `Guest` for use as an environment's opponent, so that a `Caller` checks its moves."""

    def __init__(self, guest: Guest, ledger: Ledger):
        self.guest, self._ledger, self.wants_context = guest, ledger, guest.facts.wants_context

    def seated_at(self, games: GameBatch) -> Caller:
        return Caller(self.guest, games, self._ledger, is_endless=True)


def _rng_state(rng: np.random.Generator) -> tuple[Any, Any]:
    """Return a generator's seed sequence and state, to send to another process.

    A pickled generator may leave out the seeds that it spawns others from.
    """
    return rng.bit_generator.seed_seq, rng.bit_generator.state


def _answer(
    player: Policy,
    observations: Array,
    masks: Array,
    sent: np.random.Generator | tuple[Any, Any],
    context: Context | None,
    step: Step | None,
) -> _Answer:
    """Call the player's `act`, in the process where the player is."""
    if isinstance(sent, tuple):
        rng = np.random.default_rng(sent[0])
        rng.bit_generator.state = sent[1]
        observations = observations if takes_compact(player) else observations * layout.UNITS
    else:
        rng = sent
    shape, start = masks.shape[:1], time.perf_counter_ns()
    token = current_step.set(step)
    try:
        answer = act(player, observations, masks, rng, context)
    finally:
        current_step.reset(token)
    spent = time.perf_counter_ns() - start
    try:
        actions = np.asarray(answer)
    except Exception:  # ragged lists and tensors on other devices each raise their own kind
        actions = np.asarray(None)
    if actions.shape != shape or actions.dtype.kind not in "iu":
        given = f"{actions.dtype} of shape {actions.shape}" if actions.ndim else quoted(answer)
        raise WrongAnswer(f"returned {given}, and act must return whole numbers of shape {shape}.")
    state = _rng_state(rng) if isinstance(sent, tuple) else None
    return _Answer(actions.astype(np.int64), context.notes if context else {}, spent, state)
