"""Records as arrays for offline RL."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, UnoError
from uno_env.runner import concede
from uno_env.support.arrays import Array

from .file import read_records
from .record import Record


class Transitions(NamedTuple):
    """Arrays with a row for each decision. `record_arrays` gives their shapes and meanings.

    An episode is one seat in one game. Its rows are adjacent, and in the order of play.
    """

    observations: Array
    masks: Array
    actions: Array
    rewards: Array  # what the seat was paid from this decision until its next
    terminated: Array  # the episode's last row, in a game that has a winner
    truncated: Array  # the episode's last row, in a game cut off at `max_turns`
    games: Array  # the record's place among those given
    seats: Array
    players: Array  # the seat's label


class Moves(NamedTuple):
    """The moves of some games, one game after another, and each game's in the order of play."""

    games: Array
    seats: Array
    actions: Array
    players: Array  # the seat's label
    is_kept: Array  # whether the move is to have a row


def record_arrays(
    records: str | os.PathLike[str] | Iterable[Record], reward: str = "win"
) -> Transitions:
    """Replay recorded games into arrays for offline RL, with a row for each decision.

    An episode is one seat in one game. Its rows are adjacent and in order, so a row's next
    observation is in the next row, unless it is `terminated` or `truncated`. Forced decisions have
    rows too.

    Args:
        records: The path of a record file, or games from `read_records`.
        reward: "win", "points" or "shaped", as in the environments.

    Returns:
        A named tuple of arrays, for `n` decisions in all:
        - `observations`: float32 `[n, features]`, as the seat saw them.
        - `masks`: int8 `[n, actions]`, 1 for each legal action.
        - `actions`: `[n]`, the id of the action taken.
        - `rewards`: float32 `[n]`, what the seat was paid from this decision until its next. An
        episode's first row also gets what was paid before it.
        - `terminated`: bool `[n]`, true on an episode's last row if the game has a winner.
        - `truncated`: bool `[n]`, true on an episode's last row if `max_turns` cut the game off.
        - `games`, `seats`, `players`: each `[n]`, the game's index in `records`, the seat, and its
        player's label.

    Raises:
        UnoError: If the file cannot be read, there are no games, or `reward` is unknown.
    """
    if isinstance(records, str | os.PathLike):
        records = read_records(records)
    games = list(records) if isinstance(records, Iterable) else []
    if not games or not all(isinstance(game, Record) for game in games):
        raise UnoError("record_arrays takes a record file, or one or more of read_records' games.")
    moves = Moves(
        games=np.repeat(np.arange(len(games)), [len(game.moves) for game in games]),
        seats=np.array([move.seat for game in games for move in game.moves], np.int64),
        actions=np.array([game.rules.action_id(e.action) for game in games for e in game.moves]),
        players=np.array([game.players[move.seat] for game in games for move in game.moves]),
        is_kept=np.ones(sum(len(game.moves) for game in games), np.bool_),
    )
    tables, seeds = [game.rules for game in games], [game.seed for game in games]
    batch = GameBatch(tables, len(games), seeds, reward=reward, auto_reset=False)
    forfeits = {row: e.forfeited_to for row, e in enumerate(games) if e.forfeited_to is not None}
    return replay_arrays(batch, moves, forfeits)


def replay_arrays(
    batch: GameBatch, moves: Moves, forfeits: Mapping[int, int], compact: bool = False
) -> Transitions:
    """Play `moves` in a freshly dealt batch, and return the transitions of those that are kept.

    `forfeits` has the winner of each game that was forfeited after its last move.
    """
    lengths = np.bincount(moves.games, minlength=len(batch))
    starts, kept = np.cumsum(lengths) - lengths, np.flatnonzero(moves.is_kept)
    # The sort is stable, so each episode stays in the order of play.
    order = kept[np.lexsort((moves.seats[kept], moves.games[kept]))]
    games, seats, places = moves.games[order], moves.seats[order], np.empty_like(moves.games)
    places[order] = np.arange(len(order))

    observations, masks = (
        np.empty((len(order), first.shape[1]), first.dtype)
        for first in batch.observe([0], compact=compact)
    )
    rewards = np.zeros(len(order), np.float32)
    # Each seat's latest row. What it is paid before it has moved goes to its first.
    latest = np.full((len(batch), batch.players), len(order))
    np.minimum.at(latest, (games, seats), places[order])
    moved = latest < len(order)
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        now = starts[rows] + step
        shown = now[moves.is_kept[now]]
        seen = batch.observe(moves.games[shown], compact=compact)
        observations[places[shown]], masks[places[shown]] = seen
        latest[moves.games[shown], moves.seats[shown]] = places[shown]
        paid, _ = batch.step(moves.actions[now], rows)
        rewards[latest[rows][moved[rows]]] += paid[moved[rows]]
    for row, winner in forfeits.items():
        concede(batch, row, winner)
        paid, _ = batch.step(batch.observe([row])[1].argmax(axis=1), [row])
        rewards[latest[row, moved[row]]] += paid[0, moved[row]]

    last = np.zeros(len(order), np.bool_)
    last[latest[moved]] = True
    cut_off = (batch.outcomes().winner < 0)[games]
    return Transitions(
        observations=observations,
        masks=masks,
        actions=moves.actions[order],
        rewards=rewards,
        terminated=last & ~cut_off,
        truncated=last & cut_off,
        games=games,
        seats=seats,
        players=moves.players[order],
    )
