"""Ratings by Luce's choice model, which is Bradley-Terry at two seats. It knows no game either.

Each seat wins with a chance in proportion to the strength of the player in it.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .statistics import ERROR_RATE, Array, Interval

ELO_SCALE = 400 / math.log(10)
# Each player is taken to have won this much of one game against each other player. That keeps
# every rating finite, and is Jeffreys' prior when there are two.
PRIOR_WINS = 0.5
RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 500
_MOST_STEPS = 100
_CLOSE_ENOUGH = 1e-4  # the error left after a step of this size is about its square


class Contest(NamedTuple):
    """The results of one line-up. Row `g` of every contest's `wins` is the same group."""

    players: Sequence[int]
    held: Sequence[int]  # the number of seats of each
    wins: Array  # [groups, len(players)]


def elo_ratings(
    contests: Sequence[Contest],
    players: int,
    anchor: int,
    rng: np.random.Generator,
    resamples: int = RESAMPLES,
) -> list[Interval]:
    """Each player's rating above the anchor's, with an interval by a Bayesian bootstrap.

    The bootstrap weighs whole groups at random, and the prior's games too, so a player who never
    won still gets an interval of some width.
    """
    pairs = np.array(list(itertools.combinations(range(players), 2)))
    model = _Model(
        [*((c.players, c.held) for c in contests), *((p, (1, 1)) for p in pairs)], players
    )
    games = np.stack([contest.wins.sum(axis=1) for contest in contests], axis=1).astype(np.float64)
    wins = np.zeros((len(games), players))
    for contest in contests:
        wins[:, contest.players] += contest.wins
    credit = np.eye(players)[pairs.ravel()]

    def fit(weights: Array, prior: Array, start: Array) -> Array:
        all_wins = weights @ wins + prior.reshape(len(prior), -1) @ credit
        return model.fit(all_wins, np.hstack([weights @ games, prior.sum(axis=2)]), start, anchor)

    best = fit(np.ones((1, len(games))), np.full((1, *pairs.shape), PRIOR_WINS), np.zeros(players))
    drawn = []
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        count = min(_RESAMPLES_AT_ONCE, resamples - done)
        weights = rng.exponential(size=(count, len(games)))
        drawn.append(fit(weights, rng.gamma(PRIOR_WINS, size=(count, *pairs.shape)), best))
    ends = np.quantile(np.vstack(drawn), [ERROR_RATE / 2, 1 - ERROR_RATE / 2], axis=0)
    rows = (ELO_SCALE * np.vstack([best, ends])).T.tolist()
    return [Interval(elo, min(low, elo), max(high, elo)) for elo, low, high in rows]


class _Model:
    def __init__(self, lineups: Sequence[tuple[Sequence[int], Sequence[int]]], players: int):
        self._seats = np.zeros((len(lineups), players))
        for row, (members, held) in zip(self._seats, lineups, strict=True):
            row[list(members)] = held
        each = sparse.csr_array(self._seats)
        first, second = np.divmod(np.arange(players**2), players)
        self._seat_pairs = each[:, first] * each[:, second]

    def fit(self, wins: Array, games: Array, start: Array, anchor: int) -> Array:
        """The likeliest log-strengths for each row of wins by player and games by line-up."""
        fitted = np.broadcast_to(start, wins.shape).copy()
        moving = np.arange(len(wins))
        for _ in range(_MOST_STEPS):
            step = self._newton_step(fitted[moving], wins[moving], games[moving], anchor)
            size = np.abs(step).max(axis=1)
            # Far from the top the likelihood is nearly flat, and a whole step would overshoot.
            fitted[moving] += step / np.maximum(size, 1)[:, None]
            moving = moving[size > _CLOSE_ENOUGH]
            if not len(moving):
                break
        return fitted

    def _newton_step(self, logs: Array, wins: Array, games: Array, anchor: int) -> Array:
        strengths, own = np.exp(logs), np.arange(logs.shape[1])
        totals = strengths @ self._seats.T
        slope = wins - strengths * ((games / totals) @ self._seats)
        shared = ((games / totals**2) @ self._seat_pairs).reshape(*logs.shape, -1)
        curvature = -shared * strengths[:, :, None] * strengths[:, None, :]
        # Only differences matter, so each row adds up to zero.
        curvature[:, own, own] = 0
        curvature[:, own, own] = -curvature.sum(axis=2)
        curvature[:, anchor], curvature[:, :, anchor], slope[:, anchor] = 0, 0, 0
        curvature[:, anchor, anchor] = 1
        return np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
