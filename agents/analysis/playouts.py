"""Playouts: deal cards that fit the observation, try a move, play on, and value the result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Rules, determinize
from uno_env.history import Context
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.runner import PlayerRunner
from ..players.styles import OpponentModel, play_by_habit
from .pasts import DealtPasts, Past

# Decisions played out before a critic takes over. Without one, games are played to their end.
DEPTH = 3


class Roots(NamedTuple):
    """The decisions that playouts start from, and what the player infers at each."""

    observations: Array  # compact
    masks: Array
    moves: Array  # a mask of the moves to try
    beliefs: Array | None  # without them, `determinize` judges by the observation
    model: OpponentModel | None
    pasts: Sequence[Past] = ()  # without them or a model, memories begin at the decision

    @classmethod
    def of(cls, player: Player, compact: Array, masks: Array, context: Context | None) -> "Roots":
        """Return roots that try all legal moves. The player must have read the context's events."""
        again = context and context.again()
        beliefs = player.beliefs(compact, masks, again) if player.beliefs else None
        model = player.opponent_model(compact, masks, again) if player.opponent_model else None
        return cls(compact, masks, masks != 0, beliefs, model)

    def at(self, rows: Array) -> "Roots":
        """Return the roots of these rows only."""
        arrays = self.observations[rows], self.masks[rows], self.moves[rows]
        beliefs = None if self.beliefs is None else self.beliefs[rows]
        pasts = [self.pasts[row] for row in rows] if self.pasts else ()
        return Roots(*arrays, beliefs, self.model and self.model.at(rows), pasts)


class Playouts(NamedTuple):
    """How games are dealt, and played on after the move that is tried."""

    depth: float = DEPTH
    opponent: Player | None = None  # plays for the other teams; with None, the player does
    deal: Callable[[Array, bool], GameBatch] | None = None  # (seeds, events); else `determinize`


def play_out(
    player: Player,
    rules: Rules,
    roots: Roots,
    seeds: Array,
    rng: np.random.Generator,
    how: Playouts,
) -> Array:
    """Return the mover's chance of winning after each move on each deal, `[moves, deals]`.

    The moves are those of `roots.moves`, row by row. `seeds` is `[decisions, deals]`, so the moves
    of one decision share their deals.
    """
    (decisions, moves), deals = np.nonzero(roots.moves), seeds.shape[1]
    origins, seeds = decisions.repeat(deals), seeds[decisions].ravel()
    each, events = roots.at(origins), player.wants_context or bool(roots.pasts)
    if how.deal:
        games = how.deal(seeds, events)
    else:
        games = determinize(rules, *each[:2], seeds, each.beliefs, events=events)
    pasts = DealtPasts(roots.pasts, origins, games, rng)
    chances = play_on(player, games, moves.repeat(deals), rng, how, each.model, pasts)
    return chances.reshape(len(moves), deals)


def play_on(
    player: Player,
    games: GameBatch,
    moves: Array,
    rng: np.random.Generator,
    how: Playouts,
    model: OpponentModel | None,
    pasts: DealtPasts | None = None,
) -> Array:
    """Make seat 0's move in each game, play on, and return its team's chance of winning.

    Players with a memory are told the `pasts`. If an opponent `model` is given, the player's memory
    starts from that instead.
    """
    own = PolicyRunner(player, games, pasts.history_for(player) if pasts and not model else None)
    rival = None
    if how.opponent:
        history = pasts.history_for(how.opponent) if pasts else None
        rival = PlayerRunner(how.opponent, games, history, is_endless=True)
    chances, everywhere = np.empty(len(games)), np.arange(len(games))
    rules, habits = games.rules, np.zeros((len(games), 1))
    if model and player.set_memory and (context := own.context(everywhere)):
        player.set_memory(context.keys, model.memory)
        habits = np.zeros_like(model.habits) if rival else model.sample_habits(games.seeds)
    rows, depth = _step(games, moves, everywhere, chances), 0
    while len(rows) and (player.values is None or depth < how.depth):
        actions = np.empty(len(rows), np.int64)
        is_other = games.to_move[rows] % rules.teams > 0
        is_rival, is_scripted = is_other & bool(rival), is_other & (habits[rows, 0] > 0)
        for runner, chosen in ((own, ~(is_rival | is_scripted)), (rival, is_rival)):
            if runner and chosen.any():
                actions[chosen] = runner.choose(rows[chosen], rng, lambda _: [0])
        if len(scripted := rows[is_scripted]):
            seen = games.observe(scripted, compact=True)
            actions[is_scripted] = play_by_habit(habits[scripted], *seen, rng)
        rows, depth = _step(games, actions, rows, chances), depth + 1
    for runner in filter(None, (own, rival)):
        runner.forget_all()
    if player.values and len(rows):
        if model and player.values_against:
            values = player.values_against(games, rows, habits[rows])
        else:
            values = player.values(games, rows)
        chances[rows] = values[:, : rules.players : rules.teams].sum(axis=1)
    return chances


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array) -> Array:
    """Step the games, write the finished ones' results to `chances`, and return the other rows."""
    rewards, ended = games.step(actions, rows)
    teams = games.tables[0].teams
    chances[rows[ended]] = (rewards[ended, 0] * (teams - 1) + 1) / teams
    going_on: Array = rows[~ended]
    return going_on
