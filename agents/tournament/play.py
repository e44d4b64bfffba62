"""Playing one chunk: a seeded batch of games among the same players."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from uno_env import GameBatch, Rules
from uno_env.runner import private_first, seats_to_move
from uno_env.support.arrays import Array

from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..records.record import Transcript
from ..support.user_code.dependencies import Dependencies
from .counts import Counts, count_games
from .schedule import Chunk, Lineup

# The most players' processes that are kept running. Each has its own copy of its libraries.
_MOST_KEPT_RUNNING = 12


class Sample(NamedTuple):
    """Every move of one chunk, on which a later command tests whether a player has changed."""

    lineup: Lineup
    deals: range
    has_memory: bool  # whether any player had a memory, which changes the order of decisions
    games: tuple[Transcript, ...]


class Played(NamedTuple):
    """The results of one chunk."""

    counts: Counts
    transcripts: list[Transcript]  # of the recorded games, without the moves that were forced
    faults: list[FaultReport]  # each player's first fault that `--on-fault` played past
    inputs: dict[str, Dependencies]  # the files and variables that each code player has read so far
    sample: Sample | None  # if the chunk asked for one


# Each chunk in order, with its results or the fault of the player that failed in it.
ChunkResults: TypeAlias = Generator[tuple[Chunk, Played | FaultReport], None, None]
# Plays chunks somewhere: on this machine's cores, or on a cluster.
Workers: TypeAlias = Callable[[Iterator[Chunk]], ChunkResults]
# What a worker does with a chunk, or with another kind of job. It is an importable function, and
# returns neither None nor a string.
Work: TypeAlias = Callable[["ChunkRunner", Any], Any]
# Each job in order, with what `Work` returned.
JobResults: TypeAlias = Generator[tuple[Any, Any], None, None]


class ChunkGames:
    """A chunk's games, dealt in the first rows of `batch`, with a runner for each side's player."""

    def __init__(self, chunk: Chunk, batch: GameBatch, players: Mapping[int, Player]):
        self.rows, self.seating, self._batch = np.arange(chunk.games), chunk.seating(), batch
        batch.reset(chunk.game_seeds(), self.rows)
        self._rngs = {side: chunk.generator(side) for side in players}
        self.runners = {
            side: PlayerRunner(player, batch, journal=chunk.journals.get(side))
            for side, player in players.items()
        }

    def ask(self, side: int, rows: Array) -> Array:
        """Return the actions of the side's player in these games: `[rows]`."""
        return self.runners[side].choose(rows, self._rngs[side], self._rivals)

    def play(self, choose: Callable[[int, Array], Array], has_memory: bool) -> None:
        """Step the games to their end, with the actions that `choose(side, rows)` returns."""
        batch, playing, sides = self._batch, self.rows, range(self.seating.max() + 1)
        is_playing = np.ones(len(playing), np.bool_)
        while len(playing):
            rows = private_first(batch, playing) if has_memory else playing
            movers = self.seating[rows, seats_to_move(batch, rows)]
            actions = np.empty(len(rows), np.int64)
            for side in sides:
                if len(places := (movers == side).nonzero()[0]):
                    actions[places] = choose(side, rows[places])
            _, done = batch.step(actions, rows)
            if len(ended := rows[done]):
                is_playing[ended] = False
                playing = playing[is_playing[playing]]
                for runner in self.runners.values():
                    runner.forget_games(ended)

    def _rivals(self, row: int) -> Array:
        """Return the seats of one game that are not held by the side to move."""
        return np.flatnonzero(self.seating[row] != self.seating[row, self._batch.to_move[row]])


class ChunkRunner:
    """Plays chunks in this process. `players` has the players by label."""

    def __init__(self, rules: Rules, players: dict[str, Player]):
        self._rules, self.players = rules, players
        # With events and without. Making a batch costs a good part of playing it, so they are kept.
        self._batches: dict[bool, GameBatch] = {}

    def play(self, chunk: Chunk) -> Played:
        """Play all the chunk's games to their end. A player that fails raises `PlayerError`."""
        players = use_players(self.players, chunk.lineup.sides)
        has_memory = any(player.wants_context for player in players)
        if len(self._batches.get(has_memory, ())) < chunk.games:
            self._batches[has_memory] = new_batch(self._rules, chunk, has_memory)
        batch = self._batches[has_memory]
        games = ChunkGames(chunk, batch, dict(enumerate(players)))
        transcripts = [
            Transcript() for _ in range(chunk.games if chunk.is_sample else chunk.recorded)
        ]

        def choose(side: int, rows: Array) -> Array:
            is_code = chunk.lineup.sides[side] in chunk.code_players
            with players[side].recording_inputs() if is_code else contextlib.nullcontext():
                actions = games.ask(side, rows)
            for row, action in zip(rows[rows < len(transcripts)], actions, strict=False):
                transcripts[row].add(action, games.runners[side], int(row))
            return actions

        games.play(choose, has_memory)
        stats = [runner.stats for runner in games.runners.values()]
        sample = Sample(chunk.lineup, chunk.deals, has_memory, tuple(transcripts))
        return Played(
            count_games(batch.outcomes(games.rows), games.seating, chunk.deals.start, stats),
            transcripts[: chunk.recorded],
            [each.first_fault for each in stats if each.first_fault],
            {label: inputs_of(self.players[label]) for label in chunk.code_players},
            sample if chunk.is_sample else None,
        )

    def attempt(self, chunk: Chunk) -> Played | FaultReport:
        """Play a chunk, and return its results or the fault of the player that failed."""
        try:
            return self.play(chunk)
        except PlayerError as error:
            return error.fault


def new_batch(rules: Rules, chunk: Chunk, has_memory: bool) -> GameBatch:
    """Return a batch with room for the chunk. It logs events if a player has a memory."""
    return GameBatch(rules, chunk.games, 0, auto_reset=False, skip_forced=True, events=has_memory)


def use_players(players: dict[str, Player], labels: Sequence[str]) -> list[Player]:
    """Return the players of these labels, and end the processes of those that are longest idle.

    `players` is reordered, so that the most recently used come last.
    """
    for label in labels:
        players[label] = players.pop(label)
    for player in list(players.values())[:-_MOST_KEPT_RUNNING]:
        player.close()
    return [players[label] for label in labels]


def inputs_of(player: Player) -> Dependencies:
    """Return the files and environment variables that the player has read so far."""
    try:
        return player.inputs()
    except PlayerFault:  # this is no fault in a game, but the player's inputs stay unknown
        return Dependencies(is_opaque=True)
