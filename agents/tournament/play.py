"""Playing one chunk: a seeded batch of games among the same players."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.seating import private_first
from uno_env.support.arrays import Array

from ..players.adapter import Guest
from ..players.faults import Fault, PlayerError, Trouble
from ..players.inputs import Inputs, Watch, report_process
from ..players.runner import Caller
from ..players.subprocess_player import Apart
from ..records.record import Transcript
from .counts import Counts, count_games
from .evidence import Sample
from .schedule import Chunk

# The most players' processes that are kept between chunks. Each has its own copy of its libraries.
MOST_KEPT_RUNNING = 12
UNTIMED = 10**6  # a call that counts as this many decisions has no time limit in effect


@dataclass(frozen=True)
class Played:
    """The results of one chunk."""

    counts: Counts
    transcripts: list[Transcript]  # of the recorded games, without the moves that were forced
    faults: list[Fault]  # each player's first fault that `--on-fault` played past
    inputs: dict[str, Inputs]  # the files and variables that each code player has read so far
    sample: Sample | None  # the moves of all games, if the chunk asked for them


class ChunkRunner:
    """Plays chunks in this process. `guests` has the loaded players by label."""

    def __init__(self, rules: Rules, guests: Mapping[str, Guest]):
        self._rules, self._guests = rules, dict(guests)
        self._batches: dict[bool, GameBatch] = {}  # with events, and without
        self._watches = defaultdict[str, Watch](Watch)  # of the players in this process

    def play(self, chunk: Chunk) -> Played:
        """Play all the chunk's games to their end. A player that fails raises `PlayerError`."""
        guests = self._call_up(chunk)
        has_memory = any(guest.facts.wants_context for guest in guests)
        batch, seating = self._deal(chunk, has_memory), chunk.seating()
        sides = [
            (Caller(guest, batch, journal=journal), chunk.generator(side))
            for side, (guest, journal) in enumerate(itertools.zip_longest(guests, chunk.journals))
        ]
        watches = [
            self.watching(label) if label in chunk.watched else contextlib.nullcontext()
            for label in chunk.lineup.sides
        ]
        kept = chunk.games if chunk.is_sample else chunk.recorded
        transcripts = [Transcript() for _ in range(kept)]

        def rivals(row: int) -> Array:
            return np.flatnonzero(seating[row] != seating[row, batch.to_move[row]])

        playing = everything = np.arange(chunk.games)
        while len(playing):
            rows = private_first(batch, playing) if has_memory else playing
            movers = seating[rows, batch.to_move[rows]]
            actions = np.empty(len(rows), np.int64)
            for number, (caller, rng) in enumerate(sides):
                places = np.flatnonzero(movers == number)
                if len(places):
                    with watches[number]:
                        actions[places] = caller.choose(rows[places], rng, rivals)
            _, done = batch.step(actions, rows)
            for row, action, mover in zip(rows[rows < kept], actions, movers, strict=False):
                transcripts[row].add(action, sides[mover][0], int(row))
            playing = rows[~done] if rows is playing else np.setdiff1d(playing, rows[done], True)
            for caller, _ in sides if has_memory and done.any() else ():
                caller.forget_finished()
        ledgers = [caller.ledger for caller, _ in sides]
        counts = count_games(batch.outcomes(everything), seating, chunk.deals.start, ledgers)
        sample = Sample(chunk.lineup, chunk.deals, has_memory, tuple(transcripts))
        return Played(
            counts,
            transcripts[: chunk.recorded],
            [each.first_fault for each in ledgers if each.first_fault],
            {label: self.inputs_of(label) for label in chunk.watched},
            sample if chunk.is_sample else None,
        )

    def watching(self, label: str) -> contextlib.AbstractContextManager[None]:
        """Return a context that notes the files and variables that the player reads.

        A player in its own process is always watched, so its context does nothing.
        """
        is_apart = isinstance(self._guests[label].player, Apart)
        return contextlib.nullcontext() if is_apart else self._watches[label]

    def inputs_of(self, label: str) -> Inputs:
        """Return the files and environment variables that the player has read so far."""
        guest = self._guests[label]
        report = report_process if isinstance(guest.player, Apart) else self._watches[label].report
        try:
            return guest.run_again_if_killed(report, decisions=UNTIMED)
        except Trouble:  # this is no fault in a game, but the player's inputs stay unknown
            return Inputs(is_opaque=True)

    def attempt(self, chunk: Chunk) -> Played | Fault:
        """Play a chunk, and return its results or the fault of the player that failed."""
        try:
            return self.play(chunk)
        except PlayerError as error:
            return error.fault

    def _call_up(self, chunk: Chunk) -> list[Guest]:
        """Return the chunk's players, and close all but the most recently used players."""
        for label in chunk.lineup.sides:
            self._guests[label] = self._guests.pop(label)  # so the idlest come first
        for guest in list(self._guests.values())[:-MOST_KEPT_RUNNING]:
            guest.close()
        return [self._guests[label] for label in chunk.lineup.sides]

    def _deal(self, chunk: Chunk, events: bool) -> GameBatch:
        """Return a batch with the chunk's games dealt in its first rows.

        Making a batch costs a good part of playing it, so one is kept from chunk to chunk.
        """
        if len(self._batches.get(events, ())) < chunk.games:
            self._batches[events] = GameBatch(
                self._rules, chunk.games, 0, auto_reset=False, skip_forced=True, events=events
            )
        self._batches[events].reset(chunk.game_seeds(), np.arange(chunk.games))
        return self._batches[events]
