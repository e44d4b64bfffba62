"""Playouts: deal cards that fit the observation, try a move, play on, and value the result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Rules, determinize
from uno_env.history import Context
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.kernels.styles import IS_SCRIPTED
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..players.styles import OpponentModel, play_by_habit
from .common_numbers import CommonNumbers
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

    @classmethod
    def joined(cls, parts: Sequence["Roots"]) -> "Roots":
        """Return the rows of all the parts, which come from one player, one after another."""
        observations, masks, moves, beliefs, models, pasts = zip(*parts, strict=True)
        return cls(
            np.vstack(observations),
            np.vstack(masks),
            np.vstack(moves),
            None if beliefs[0] is None else np.vstack(beliefs),
            models[0] and OpponentModel(*map(np.vstack, zip(*models, strict=True))),
            [past for each in pasts for past in each],
        )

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
    stand_in: Player | None = None  # plays on in seat 0, and has no memory; else the player does
    has_common_numbers: bool = False  # whether the players' random choices follow from the deal
    # `watch(games, rows, actions)` sees each step before it is made, and says which rows go on.
    watch: Callable[[GameBatch, Array, Array], Array] | None = None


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
    seats = _Seats(player, games, how, model, pasts)
    chances, depth = np.full(len(games), np.nan), 0
    rows = _step(games, moves, np.arange(len(games)), chances, how)
    while len(rows) and (player.values is None or depth < how.depth):
        rows, depth = _step(games, seats.choose(rows, rng, depth), rows, chances, how), depth + 1
    seats.forget()
    if player.values and len(rows):
        if model and player.values_against:
            values = player.values_against(games, rows, seats.habits[rows])
        else:
            values = player.values(games, rows)
        chances[rows] = values[:, : games.players : games.rules.teams].sum(axis=1)
    return chances


class _Seats:
    """Who plays each seat of some dealt games: the player, unless `how` or its model differs."""

    def __init__(
        self,
        player: Player,
        games: GameBatch,
        how: Playouts,
        model: OpponentModel | None,
        pasts: DealtPasts | None,
    ):
        self._games, self._how, self._seeds = games, how, games.seeds
        history = pasts.history_for(player) if pasts and not model else None
        self._own, self._rival = PolicyRunner(player, games, history), None
        if how.opponent:
            history = pasts.history_for(how.opponent) if pasts else None
            self._rival = PlayerRunner(how.opponent, games, history, is_endless=True)
        self.habits = np.zeros((len(games), 1))  # of each game's opponents, if they are scripted
        if model and player.set_memory and (context := self._own.context(np.arange(len(games)))):
            player.set_memory(context.keys, model.memory)
            sampled = model.sample_habits(self._seeds)
            self.habits = np.zeros_like(sampled) if how.opponent else sampled

    def choose(self, rows: Array, rng: np.random.Generator, depth: int) -> Array:
        """Return the action of the seat to move in each of these games."""
        movers, actions = self._games.to_move[rows], np.empty(len(rows), np.int64)
        is_other = movers % self._games.rules.teams > 0
        is_rival = is_other & bool(self._rival)
        is_scripted = is_other & (self.habits[rows, IS_SCRIPTED] > 0)
        is_stand_in = (movers == 0) & bool(self._how.stand_in)
        if len(own := rows[is_own := ~(is_rival | is_scripted | is_stand_in)]):
            actions[is_own] = self._own.player.act(
                *self._inputs(own, rng, depth), self._own.context(own)
            )
        if self._rival and is_rival.any():
            actions[is_rival] = self._rival.choose(rows[is_rival], rng, lambda _: [0])
        if len(scripted := rows[is_scripted]):
            inputs = self._inputs(scripted, rng, depth)
            actions[is_scripted] = play_by_habit(self.habits[scripted], *inputs)
        if self._how.stand_in and is_stand_in.any():
            inputs = self._inputs(rows[is_stand_in], rng, depth)
            actions[is_stand_in] = self._how.stand_in.act(*inputs)
        return actions

    def forget(self) -> None:
        for runner in filter(None, (self._own, self._rival)):
            runner.forget_all()

    def _inputs(
        self, rows: Array, rng: np.random.Generator, depth: int
    ) -> tuple[Array, Array, np.random.Generator]:
        """Return the compact observations, the masks and the generator for a player's `act`."""
        compact, masks = self._games.observe(rows, compact=True)
        if self._how.has_common_numbers:
            rng = CommonNumbers(rng, self._seeds[rows], depth, masks)
        return compact, masks, rng


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array, how: Playouts) -> Array:
    """Step the games, write the finished ones' results to `chances`, and return the other rows."""
    if how.watch:
        goes_on = how.watch(games, rows, actions)
        rows, actions = rows[goes_on], actions[goes_on]
    rewards, ended = games.step(actions, rows)
    teams = games.tables[0].teams
    chances[rows[ended]] = (rewards[ended, 0] * (teams - 1) + 1) / teams
    going_on: Array = rows[~ended]
    return going_on
