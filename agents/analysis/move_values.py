"""Every move of one decision, played out on the same deals of the hidden cards.

The *coach* is the player that plays them out. A *style* is a scripted opponent from its training.
"""

import math
from typing import NamedTuple

import numpy as np

from uno_env import Game, GameBatch, determinize, events
from uno_env.observations import compact_observations
from uno_env.runner import context_for
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.styles import OpponentModel
from .bluffs import GAMES_AT_ONCE, DrawFour
from .pasts import DealtPasts, Past
from .playouts import Playouts, play_on
from .search import SearchPlayer

# One turn is no evidence of a style, and a described position has at most that.
_LEAST_TURNS = 2


class Appraisal(NamedTuple):
    """The chance of winning after each legal move, on each deal of the hidden cards."""

    moves: list[str]
    chances: Array  # [moves, deals]: of winning, if all seats then play as the coach expects
    weights: Array  # [deals]: how often each was drawn
    bluff: float | None  # the chance that the Wild Draw Four to be answered is a bluff

    def mean(self, values: Array) -> tuple[float, float]:
        """Return the weighted mean of `values`, which is `[deals]`, and its standard error."""
        shares, count = self.weights / self.weights.sum(), len(self.weights)
        mean = float(values @ shares)
        scatter = float((values - mean) ** 2 @ shares**2)
        return mean, math.sqrt(scatter * count / max(count - 1, 1))


def coach_of(player: Player) -> Player:
    """Return the player of the playouts: the one under a search, or else `player` itself.

    A search in every seat of every playout would never finish.
    """
    return player.policy.player if isinstance(player.policy, SearchPlayer) else player


def appraise(player: Player, game: Game, rng: np.random.Generator, deals: int) -> Appraisal:
    """Play out each legal move, from nothing but what the seat to move has seen and shown."""
    coach, moves = coach_of(player), game.legal_actions()
    observation, mask = game.observe(game.to_move)
    compact, legal = compact_observations(observation[None]), mask[None]
    draw_four, beliefs, model, bluff = DrawFour.faced_in(game), None, None, None
    if coach.beliefs:
        with context_for(coach, game) as context:
            if context is not None:
                coach.act(compact, legal, rng, context)  # so that the coach reads the events
            again = context and context.again()
            beliefs = coach.beliefs(compact, legal, again)
            model = coach.opponent_model(compact, legal, again) if coach.opponent_model else None
    if draw_four is not None:
        seeds, weights, bluff = draw_four.likely_deals(coach, rng, deals, model)
    else:
        seeds, weights = rng.integers(2**63, size=deals), np.ones(deals)
    pasts = []
    if model:
        model = _as_shown(model, game)
    elif coach.wants_context:
        pasts = [Past(game.history(game.to_move), game.to_move, game.rules, rng)]

    def deal(seeds: Array) -> GameBatch:
        if draw_four is not None:
            return draw_four.deal(seeds, coach.wants_context)
        first = np.zeros(len(seeds), np.int64)
        weighed = None if beliefs is None else beliefs[first]
        return determinize(
            game.rules, compact[first], legal[first], seeds, weighed, events=coach.wants_context
        )

    actions, at_once, parts = np.flatnonzero(mask), GAMES_AT_ONCE // len(moves), []
    for part in np.split(seeds, range(at_once, len(seeds), at_once)):
        games = deal(np.tile(part, len(moves)))
        first = np.zeros(len(games), np.int64)
        each, dealt = model and model.at(first), DealtPasts(pasts, first, games, rng)
        chances = play_on(coach, games, actions.repeat(len(part)), rng, Playouts(), each, dealt)
        parts.append(chances.reshape(len(moves), len(part)))
    return Appraisal(moves, np.hstack(parts), weights, bluff)


def _as_shown(model: OpponentModel, game: Game) -> OpponentModel:
    """Return the coach's opponent model, expecting styles only as far as play has shown them.

    Until then, the opponents are taken to be as strong as the coach.
    """
    kinds, seats = game.events(game.to_move)[:, :2].T
    turns = np.isin(kinds, (events.PLAY, events.DRAW)) & (seats % game.rules.teams > 0)
    if np.count_nonzero(turns) < _LEAST_TURNS:
        return model._replace(habits=np.zeros_like(model.habits))
    return model.without_prior()
