"""Playouts: deal cards that fit the observation, try a move, play on, and value the result."""

from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Policy, Rules, determinize, layout
from uno_env.history import Context, given
from uno_env.policy import act, takes_compact, wants_context
from uno_env.seating import Seating
from uno_env.support.arrays import Array

from .protocols import GuidesSearch

# Decisions played out before a critic takes over. Without one, games are played to their end.
DEPTH = 3
# Few enough to bound the memory, and enough to make the calls from Python cheap.
_GAMES_AT_ONCE = 1024


class Roots(NamedTuple):
    """The decisions that a search starts from, with a mask of the moves to try at each."""

    observations: Array  # compact
    masks: Array
    moves: Array
    context: Context | None = None  # whose events the policy has already been given

    def at(self, rows: Array) -> "Roots":
        context = self.context and self.context.at(rows, again=True)
        return Roots(self.observations[rows], self.masks[rows], self.moves[rows], context)


def play_out(
    policy: Policy, rules: Rules, roots: Roots, deals: int, rng: np.random.Generator
) -> Array:
    """`[moves, deals]`: the mover's chance of winning. A decision's moves share their deals."""
    count, games = len(roots.moves), deals * int(np.count_nonzero(roots.moves))
    at_once = max(1, _GAMES_AT_ONCE * count // games)
    parts = [roots.at(np.arange(count)[row : row + at_once]) for row in range(0, count, at_once)]
    return np.concatenate([_play_out(policy, rules, part, deals, rng) for part in parts])


def ask(
    policy: Policy, compact: Array, masks: Array, rng: np.random.Generator, context: Context | None
) -> Array:
    observations = compact if takes_compact(policy) else compact * layout.UNITS
    return act(policy, observations, masks.copy(), rng, context)


def _play_out(
    policy: Policy, rules: Rules, roots: Roots, deals: int, rng: np.random.Generator
) -> Array:
    decisions, moves = np.nonzero(roots.moves)
    seeds = rng.integers(2**63, size=(len(roots.moves), deals))[decisions].ravel()
    origins = decisions.repeat(deals)
    guide = policy if isinstance(policy, GuidesSearch) else None
    beliefs = (
        None
        if guide is None
        else guide.beliefs(roots.observations, roots.masks, *given(roots.context))
    )
    beliefs = None if beliefs is None else beliefs[origins]
    # Made-up games have no past, so a memory starts afresh in each.
    seen = roots.observations[origins], roots.masks[origins]
    games = determinize(rules, *seen, seeds, beliefs, events=wants_context(policy))
    seating = Seating(policy, games)

    chances = np.empty(len(games))
    rows = _step(games, moves.repeat(deals), np.arange(len(games)), chances)
    depth = 0
    while len(rows) and (guide is None or depth < DEPTH):
        rows = _step(
            games,
            ask(policy, *games.observe(rows, compact=True), rng, seating.context(rows)),
            rows,
            chances,
        )
        depth += 1
    seating.forget_all()
    if guide is not None and len(rows):
        chances[rows] = guide.values(games, rows)[:, 0]
    return chances.reshape(len(moves), deals)


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array) -> Array:
    """Returns the rows still in play, and writes the others' results to `chances`."""
    rewards, ended = games.step(actions, rows)
    chances[rows[ended]] = (rewards[ended, 0] * (games.players - 1) + 1) / games.players
    going_on: Array = rows[~ended]
    return going_on
