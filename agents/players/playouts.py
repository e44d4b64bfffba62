"""Trying moves out: deal cards that fit the observation, play on, and see who is likely to win."""

from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Policy, Rules, layout
from uno_env.guess import guess_games
from uno_env.policy import takes_compact

from .protocols import Array, CanJudge

# Decisions played out before a critic takes over. Without one, games are played to their end.
DEPTH = 3
# Few enough to bound the memory, and enough to make the calls from Python cheap.
_GAMES_AT_ONCE = 1024


class Trials(NamedTuple):
    """Decisions, as compact observations and masks, with a mask of the moves to try."""

    seen: Array
    legal: Array
    moves: Array

    def at(self, rows: Array | slice) -> "Trials":
        return Trials(*(part[rows] for part in self))


def play_out(
    policy: Policy, rules: Rules, trials: Trials, deals: int, rng: np.random.Generator
) -> Array:
    """`[moves, deals]`: the mover's chance of winning. A decision's moves share their deals."""
    games = deals * int(np.count_nonzero(trials.moves))
    at_once = max(1, _GAMES_AT_ONCE * len(trials.seen) // games)
    parts = [trials.at(slice(row, row + at_once)) for row in range(0, len(trials.seen), at_once)]
    return np.concatenate([_play_out(policy, rules, part, deals, rng) for part in parts])


def ask(policy: Policy, seen: Array, legal: Array, rng: np.random.Generator) -> Array:
    return policy.act(seen if takes_compact(policy) else seen * layout.UNITS, legal.copy(), rng)


def _play_out(
    policy: Policy, rules: Rules, trials: Trials, deals: int, rng: np.random.Generator
) -> Array:
    decisions, moves = np.nonzero(trials.moves)
    seeds = rng.integers(2**63, size=(len(trials.seen), deals))[decisions].ravel()
    origins = decisions.repeat(deals)
    judge = policy if isinstance(policy, CanJudge) else None
    hunches = None if judge is None else judge.hunches(trials.seen)[origins]
    games = guess_games(rules, trials.seen[origins], trials.legal[origins], seeds, hunches)

    chances = np.empty(len(games))
    rows = _step(games, moves.repeat(deals), np.arange(len(games)), chances)
    depth = 0
    while len(rows) and (judge is None or depth < DEPTH):
        rows = _step(games, ask(policy, *games.observe(rows, compact=True), rng), rows, chances)
        depth += 1
    if judge is not None and len(rows):
        chances[rows] = judge.judge(games, rows)[:, 0]
    return chances.reshape(len(moves), deals)


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array) -> Array:
    """Returns the rows still in play, and writes the others' results to `chances`."""
    rewards, ended = games.step(actions, rows)
    chances[rows[ended]] = (rewards[ended, 0] * (games.players - 1) + 1) / games.players
    going_on: Array = rows[~ended]
    return going_on
