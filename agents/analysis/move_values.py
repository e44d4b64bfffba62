"""Every move of one decision, played out on the same deals of the hidden cards.

The *coach* is the player that plays them out. A *style* is a scripted opponent from its training.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from uno_env import Game, events
from uno_env.observations import compact_observations
from uno_env.runner import context_for
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.styles import OpponentModel
from .bluffs import GAMES_AT_ONCE, DrawFour
from .pasts import Past
from .playouts import Playouts, Roots, play_out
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
    with context_for(coach, game) if coach.beliefs else contextlib.nullcontext() as context:
        if context:
            coach.act(compact, legal, rng, context)  # so that the coach reads the events
        roots = Roots.of(coach, compact, legal, context)
    if draw_four := DrawFour.faced_in(game):
        seeds, weights, bluff = draw_four.likely_deals(coach, rng, deals, roots.model)
    else:
        seeds, weights, bluff = rng.integers(2**63, size=deals), np.ones(deals), None
    if roots.model:
        roots = roots._replace(model=_as_shown(roots.model, game))
    elif coach.wants_context:
        past = Past(game.history(game.to_move), game.to_move, game.rules, rng)
        roots = roots._replace(pasts=[past])
    how, at_once = Playouts(deal=draw_four.deal if draw_four else None), GAMES_AT_ONCE // len(moves)
    parts = np.split(seeds, range(at_once, len(seeds), at_once))
    chances = [play_out(coach, game.rules, roots, part[None], rng, how) for part in parts]
    return Appraisal(moves, np.hstack(chances), weights, bluff)


def _as_shown(model: OpponentModel, game: Game) -> OpponentModel:
    """Return the coach's opponent model, expecting styles only as far as play has shown them.

    Until then, the opponents are taken to be as strong as the coach.
    """
    kinds, seats = game.events(game.to_move)[:, :2].T
    turns = np.isin(kinds, (events.PLAY, events.DRAW)) & (seats % game.rules.teams > 0)
    if np.count_nonzero(turns) < _LEAST_TURNS:
        return model._replace(habits=np.zeros_like(model.habits))
    return model.without_prior()
