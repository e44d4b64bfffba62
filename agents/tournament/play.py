"""Playing one chunk: a seeded batch of games among the same players."""

import contextlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.runner import private_first
from uno_env.support.arrays import Array

from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..records.record import Transcript
from ..support.user_code.dependencies import Dependencies
from .counts import Counts, count_games
from .evidence import Sample
from .schedule import Chunk

# The most players' processes that are kept between chunks. Each has its own copy of its libraries.
MOST_KEPT_RUNNING = 12


@dataclass(frozen=True)
class Played:
    """The results of one chunk."""

    counts: Counts
    transcripts: list[Transcript]  # of the recorded games, without the moves that were forced
    faults: list[FaultReport]  # each player's first fault that `--on-fault` played past
    inputs: dict[str, Dependencies]  # the files and variables that each code player has read so far
    sample: Sample | None  # the moves of all games, if the chunk asked for them


class ChunkRunner:
    """Plays chunks in this process. `players` has the players by label."""

    def __init__(self, rules: Rules, players: Mapping[str, Player]):
        self._rules, self._players = rules, dict(players)
        self._batches: dict[bool, GameBatch] = {}  # with events, and without

    def play(self, chunk: Chunk) -> Played:
        """Play all the chunk's games to their end. A player that fails raises `PlayerError`."""
        players = self._players_of(chunk)
        has_memory = any(player.wants_context for player in players)
        batch, seating = self._deal(chunk, has_memory), chunk.seating()
        sides = [
            (PlayerRunner(player, batch, journal=journal), chunk.generator(side))
            for side, (player, journal) in enumerate(itertools.zip_longest(players, chunk.journals))
        ]
        recorders = [
            player.recording_inputs() if label in chunk.watched else contextlib.nullcontext()
            for label, player in zip(chunk.lineup.sides, players, strict=True)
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
            for number, (runner, rng) in enumerate(sides):
                places = np.flatnonzero(movers == number)
                if len(places):
                    with recorders[number]:
                        actions[places] = runner.choose(rows[places], rng, rivals)
            _, done = batch.step(actions, rows)
            for row, action, mover in zip(rows[rows < kept], actions, movers, strict=False):
                transcripts[row].add(action, sides[mover][0], int(row))
            playing = rows[~done] if rows is playing else np.setdiff1d(playing, rows[done], True)
            for runner, _ in sides if has_memory and done.any() else ():
                runner.forget_finished()
        stats = [runner.stats for runner, _ in sides]
        counts = count_games(batch.outcomes(everything), seating, chunk.deals.start, stats)
        sample = Sample(chunk.lineup, chunk.deals, has_memory, tuple(transcripts))
        return Played(
            counts,
            transcripts[: chunk.recorded],
            [each.first_fault for each in stats if each.first_fault],
            {label: self.inputs_of(label) for label in chunk.watched},
            sample if chunk.is_sample else None,
        )

    def inputs_of(self, label: str) -> Dependencies:
        """Return the files and environment variables that the player has read so far."""
        try:
            return self._players[label].inputs()
        except PlayerFault:  # this is no fault in a game, but the player's inputs stay unknown
            return Dependencies(is_opaque=True)

    def attempt(self, chunk: Chunk) -> Played | FaultReport:
        """Play a chunk, and return its results or the fault of the player that failed."""
        try:
            return self.play(chunk)
        except PlayerError as error:
            return error.fault

    def _players_of(self, chunk: Chunk) -> list[Player]:
        """Return the chunk's players, and close all but the most recently used players."""
        for label in chunk.lineup.sides:
            self._players[label] = self._players.pop(label)  # so the idlest come first
        for player in list(self._players.values())[:-MOST_KEPT_RUNNING]:
            player.close()
        return [self._players[label] for label in chunk.lineup.sides]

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
