"""Playing one chunk of games."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.seating import private_first
from uno_env.support.arrays import Array

from ..players.caller import Caller
from ..players.faults import Fault, PlayerError
from ..players.guest import Guest
from ..records.record import Transcript
from .counts import Counts, count_games
from .schedule import Chunk

# Players' processes that are kept for later chunks. Each has its own copy of its libraries.
MOST_KEPT_RUNNING = 12


@dataclass(frozen=True)
class Played:
    counts: Counts
    transcripts: list[Transcript]  # of the recorded games, without the moves that were forced
    faults: list[Fault]  # each player's first, if they were let off


class ChunkRunner:
    """Plays chunks among `guests`, who are keyed by label."""

    def __init__(self, rules: Rules, guests: Mapping[str, Guest]):
        self._rules, self._guests = rules, dict(guests)
        self._batches: dict[bool, GameBatch] = {}  # with events, and without

    def play(self, chunk: Chunk) -> Played:
        guests = self._call_up(chunk)
        has_memory = any(guest.facts.wants_context for guest in guests)
        batch, seating = self._deal(chunk, has_memory), chunk.seating()
        sides = [(Caller(guest, batch), chunk.generator(n)) for n, guest in enumerate(guests)]
        transcripts = [Transcript() for _ in range(chunk.recorded)]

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
                    actions[places] = caller.choose(rows[places], rng, rivals)
            _, done = batch.step(actions, rows)
            for row, action, mover in zip(
                rows[rows < chunk.recorded], actions, movers, strict=False
            ):
                transcripts[row].add(action, sides[mover][0], int(row))
            playing = rows[~done] if rows is playing else np.setdiff1d(playing, rows[done], True)
            for caller, _ in sides if has_memory and done.any() else ():
                caller.forget_finished()
        ledgers = [caller.ledger for caller, _ in sides]
        counts = count_games(batch.outcomes(everything), seating, chunk.deals.start, ledgers)
        return Played(
            counts, transcripts, [each.first_fault for each in ledgers if each.first_fault]
        )

    def attempt(self, chunk: Chunk) -> Played | Fault:
        try:
            return self.play(chunk)
        except PlayerError as error:
            return error.fault

    def _call_up(self, chunk: Chunk) -> list[Guest]:
        for label in chunk.lineup.sides:
            self._guests[label] = self._guests.pop(label)  # so the idlest come first
        for guest in list(self._guests.values())[:-MOST_KEPT_RUNNING]:
            guest.close()
        return [self._guests[label] for label in chunk.lineup.sides]

    def _deal(self, chunk: Chunk, events: bool) -> GameBatch:
        """Making a batch costs a good part of playing it, so one is kept from chunk to chunk."""
        if len(self._batches.get(events, ())) < chunk.games:
            self._batches[events] = GameBatch(
                self._rules, chunk.games, 0, auto_reset=False, skip_forced=True, events=events
            )
        self._batches[events].reset(chunk.game_seeds(), np.arange(chunk.games))
        return self._batches[events]
