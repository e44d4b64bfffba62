"""Records as arrays for offline RL."""

import os
from collections.abc import Iterable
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
    lengths = np.array([len(game.moves) for game in games])
    starts = np.cumsum(lengths) - lengths
    owners = np.repeat(np.arange(len(games)), lengths)
    seats = np.array([move.seat for game in games for move in game.moves], np.int64)
    labels = np.array([game.players[move.seat] for game in games for move in game.moves])
    actions = np.array([game.rules.action_id(move.action) for game in games for move in game.moves])
    order = np.lexsort((seats, owners))  # stable, so each episode stays in the order of play
    places = np.argsort(order)

    tables, seeds = [game.rules for game in games], [game.seed for game in games]
    batch = GameBatch(tables, len(games), seeds, reward=reward, auto_reset=False)
    observations, masks = (
        np.empty((len(order), first.shape[1]), first.dtype) for first in batch.observe([0])
    )
    rewards = np.zeros(len(order), np.float32)
    # Each seat's latest row. What it is paid before it has moved goes to its first.
    latest = np.full((len(games), batch.players), len(order))
    np.minimum.at(latest, (owners, seats), places)
    moved = latest < len(order)
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        now = starts[rows] + step
        observations[places[now]], masks[places[now]] = batch.observe(rows)
        latest[rows, seats[now]] = places[now]
        paid, _ = batch.step(actions[now], rows)
        rewards[latest[rows][moved[rows]]] += paid[moved[rows]]
    for row, game in enumerate(games):
        if game.forfeited_to is not None:
            concede(batch, row, game.forfeited_to)
            paid, _ = batch.step(batch.observe([row])[1].argmax(axis=1), [row])
            rewards[latest[row, moved[row]]] += paid[0, moved[row]]

    last = np.zeros(len(order), np.bool_)
    last[latest[moved]] = True
    cut_off = (batch.outcomes().winner < 0)[owners[order]]
    return Transitions(
        observations=observations,
        masks=masks,
        actions=actions[order],
        rewards=rewards,
        terminated=last & ~cut_off,
        truncated=last & cut_off,
        games=owners[order],
        seats=seats[order],
        players=labels[order],
    )
