"""Playing one chunk of games."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uno_env import GameBatch, IllegalActionError, Policy, Rules
from uno_env.policy import takes_compact
from uno_env.support.arrays import Array

from ..players.faults import Fault, PlayerError, checked_answer, illegal_action
from .counts import Counts, count_games
from .schedule import Chunk


@dataclass(frozen=True)
class Played:
    counts: Counts
    moves: list[list[int]]  # of each recorded game, without those that were forced


class _Side:
    """A player in one chunk, with its own random numbers and its own clock."""

    def __init__(self, label: str, player: Policy, batch: GameBatch, rng: np.random.Generator):
        self.label, self._player, self._batch, self._rng = label, player, batch, rng
        self._compact = takes_compact(player)
        self.decisions = self.nanoseconds = 0

    def choose(self, rows: Array) -> Array:
        return checked_answer(self._ask, self.label, self._batch, rows)

    def _ask(self, rows: Array) -> object:
        # The arrays are new and go to this player alone, so it may keep or overwrite them.
        observations, masks = self._batch.observe(rows, compact=self._compact)
        start = time.perf_counter_ns()
        answer = self._player.act(observations, masks, self._rng)
        self.nanoseconds += time.perf_counter_ns() - start
        self.decisions += len(rows)
        return answer


class ChunkRunner:
    """Plays chunks among `players`, who are keyed by label."""

    def __init__(self, rules: Rules, players: Mapping[str, Policy]):
        self._rules, self._players = rules, players
        self._batch: GameBatch | None = None

    def play(self, chunk: Chunk) -> Played:
        batch, seating = self._deal(chunk), chunk.seating()
        sides = [
            _Side(label, self._players[label], batch, chunk.generator(number))
            for number, label in enumerate(chunk.lineup.sides)
        ]
        moves: list[list[int]] = [[] for _ in range(chunk.recorded)]
        rows = everything = np.arange(chunk.games)
        while len(rows):
            movers = seating[rows, batch.to_move[rows]]
            actions = np.empty(len(rows), np.int64)
            for number, side in enumerate(sides):
                places = np.flatnonzero(movers == number)
                if len(places):
                    actions[places] = side.choose(rows[places])
            try:
                _, done = batch.step(actions, rows)
            except IllegalActionError:
                labels = [sides[mover].label for mover in movers]
                raise illegal_action(labels, batch, rows, actions) from None
            for row, action in zip(rows[rows < chunk.recorded], actions, strict=False):
                moves[row].append(int(action))
            rows = rows[~done]
        decisions = np.array([side.decisions for side in sides])
        nanoseconds = np.array([side.nanoseconds for side in sides])
        outcomes = batch.outcomes(everything)
        return Played(
            count_games(outcomes, seating, chunk.deals.start, decisions, nanoseconds), moves
        )

    def attempt(self, chunk: Chunk) -> Played | Fault:
        try:
            return self.play(chunk)
        except PlayerError as error:
            return error.fault

    def _deal(self, chunk: Chunk) -> GameBatch:
        """Making a batch costs a good part of playing it, so one is kept from chunk to chunk."""
        if self._batch is None or len(self._batch) < chunk.games:
            self._batch = GameBatch(self._rules, chunk.games, 0, auto_reset=False, skip_forced=True)
        self._batch.reset(chunk.game_seeds(), np.arange(chunk.games))
        return self._batch
