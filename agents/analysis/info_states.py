"""Information states: all that a seat knows at a decision, and what a coach makes of it.

The *coach* is the player that values moves. Values are computed from these alone, so none can
depend on a hidden card. Their size does not grow with the length of a match.
"""

import collections
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from uno_env import Event, Game, GameBatch, Rules, events, layout
from uno_env.actions import ACTION_COUNT
from uno_env.history import Context, named_events
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.styles import OpponentModel
from ..records.record import Record
from .chances import stated_chances
from .playouts import Roots

# Of a match's events, those of the latest rounds are kept. The coach has read the earlier ones.
_ROUNDS_KEPT = 3
# One turn is no evidence of a style, and a described position has at most that.
_LEAST_TURNS = 2


class InfoState(NamedTuple):
    """One decision as the mover knows it. Seats count clockwise from the mover, which is 0."""

    rules: Rules
    seat: int  # the mover's seat in the real game
    roots: Roots  # one row: the observation, the moves to value, and the coach's inferences
    policy: Array  # [actions]: how often the coach itself takes each
    rounds: tuple[Array, ...]  # the events of each of the latest rounds
    # These two are about the seat that played the top card.
    challenges: tuple[int, int]  # how often a challenge has found it bluffing, and honest
    shown: Array  # [cards]: the mover's cards that it has seen

    @property
    def observation(self) -> Array:
        """The mover's compact observation."""
        observation: Array = self.roots.observations[0]
        return observation

    @property
    def moves(self) -> list[str]:
        """The names of the moves to value: all legal ones, unless `only` has narrowed them."""
        return [self.rules.actions[action] for action in np.flatnonzero(self.roots.moves)]

    def only(self, moves: Collection[str]) -> "InfoState":
        """Return this state with only these moves to value."""
        is_chosen = np.isin(np.arange(ACTION_COUNT), [*map(self.rules.action_id, moves)])
        return self._replace(roots=self.roots._replace(moves=is_chosen[None]))

    def history(self) -> list[Event]:
        """Return the events of the latest rounds by name."""
        return named_events(np.vstack(self.rounds), 0, self.rules)


def states_of_games(coach: Player, games: Sequence[Game]) -> list[InfoState]:
    """Return the state of the seat to move in each of the games, which share their rules."""
    reader = _Reader(coach, GameBatch.from_games(games, auto_reset=False, events=True))
    states = reader.read(np.arange(len(games)))
    reader.runner.forget_all()
    return states


def states_of_records(
    coach: Player, records: Sequence[Record], steps: Sequence[Collection[int]] | None = None
) -> list[dict[int, InfoState]]:
    """Return each record's states by their place in its moves. Forced moves are left out.

    The records share their rules. `steps` has the places that are wanted of each; None is all.
    """
    rules, lengths = records[0].rules, np.array([len(record.moves) for record in records])
    seeds = [record.seed for record in records]
    games = GameBatch(rules, len(records), seeds, auto_reset=False, events=True)
    reader, states = _Reader(coach, games), [dict[int, InfoState]() for _ in records]
    for step in range(lengths.max()):
        rows = np.flatnonzero(lengths > step)
        has_choice = games.observe(rows, compact=True)[1].sum(axis=1) > 1
        if asked := [
            row for row in rows[has_choice].tolist() if steps is None or step in steps[row]
        ]:
            for row, state in zip(asked, reader.read(np.array(asked)), strict=True):
                states[row][step] = state
        games.step(
            [rules.action_id(records[row].moves[step].action) for row in rows.tolist()], rows
        )
    reader.runner.forget_all()
    return states


class _History:
    """One seat's events: the latest rounds in full, and a count of the verdicts on challenges."""

    def __init__(self) -> None:
        self.rounds: tuple[Array, ...] = (np.empty((0, len(events.COLUMNS)), np.int32),)
        self.verdicts = collections.Counter[tuple[int, int]]()  # by kind and seat

    def add(self, news: Array) -> None:
        """Append new events, `[events, columns]`, which may end in padding."""
        news = news[news[:, 0] != events.PADDING]
        is_verdict = (news[:, 0] == events.BLUFF) | (news[:, 0] == events.HONEST)
        self.verdicts.update(map(tuple, news[is_verdict, :2].tolist()))
        rest, *later = np.split(news, np.flatnonzero(news[:, 0] == events.ROUND))
        rounds = *self.rounds[:-1], np.vstack([self.rounds[-1], rest]), *later
        self.rounds = rounds[-_ROUNDS_KEPT:]

    def has_shown_opponents(self, teams: int) -> bool:
        """Whether the opponents have had enough turns to show how they play."""
        kinds, seats = np.vstack(self.rounds)[:, :2].T
        is_turn = ((kinds == events.PLAY) | (kinds == events.DRAW)) & (seats % teams > 0)
        return bool(is_turn.sum() >= _LEAST_TURNS)


class _Reader:
    """Makes the states of a batch's games. It reads each event once, however often it is asked."""

    def __init__(self, coach: Player, games: GameBatch):
        self.runner, self._coach, self._games = PolicyRunner(coach, games), coach, games
        self._histories = collections.defaultdict[tuple[int, int], _History](_History)

    def read(self, rows: Array) -> list[InfoState]:
        """Return the state of the seat to move in each of these games."""
        games, rules, states = self._games, self._games.rules, []
        (compact, masks), context = games.observe(rows, compact=True), self.runner.context(rows)
        policy = _policy(self._coach, compact, masks, context)
        roots = Roots.of(self._coach, compact, masks, context)
        seats, news = games.to_move[rows].tolist(), games.new_events(rows)
        for place, (row, seat) in enumerate(zip(rows.tolist(), seats, strict=True)):
            history, own = self._histories[row, seat], roots.at(np.array([place]))
            history.add(news[place])
            if own.model:
                own = own._replace(model=_as_shown(own.model, history, rules))
            last = int(compact[place, layout.LAST_PLAYER]) - 1
            challenges = history.verdicts[events.BLUFF, last], history.verdicts[events.HONEST, last]
            shown = games.known[row, seat, (seat + last) % rules.players].copy()
            states.append(
                InfoState(rules, seat, own, policy[place], history.rounds, challenges, shown)
            )
        return states


def _policy(coach: Player, compact: Array, masks: Array, context: Context | None) -> Array:
    """Return how often the coach takes each action, `[n, actions]`. It also reads the new events.

    A coach that cannot state its chances is asked for one move.
    """
    if coach.action_chances:
        return stated_chances(coach, compact, masks, context)
    actions = coach.act(compact, masks, np.random.default_rng(0), context)
    return np.asarray(np.reshape(actions, (len(masks), 1)) == np.arange(ACTION_COUNT), np.float64)


def _as_shown(model: OpponentModel, history: _History, rules: Rules) -> OpponentModel:
    """Return the coach's opponent model, expecting scripted styles only as far as play shows them.

    Until then, the opponents are taken to be as strong as the coach.
    """
    if history.has_shown_opponents(rules.teams):
        return model.without_prior()
    return model._replace(habits=np.zeros_like(model.habits))
