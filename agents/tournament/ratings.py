"""Elo ratings by Luce's choice model, which is Bradley-Terry at two seats.

Each seat wins with a chance in proportion to the strength of the player in it. A *group* is an
independent unit of games: in a tournament, a block of deals. Nothing here knows UNO.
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
# Where the games do not bound a rating, its interval ends at this much of one win for the loser.
_LEAST_WINS = 0.0005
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
    """Return each player's Elo above the anchor's, with a 95% interval by a Bayesian bootstrap.

    Players are numbered from 0 to `players - 1`, and `anchor` is one of them.

    The bootstrap weighs whole groups at random, and the prior's games too, so a player who never
    won still gets an interval of some width. As for a `Share`, each end also weighs one more group,
    in which the player lost or won every game, so that a few groups that agree prove little. The
    prior pulls ratings together, and the end that it pulls away from is moved out by as much.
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

    best, unpulled = (
        fit(np.ones((1, len(games))), np.full((1, *pairs.shape), prior), np.zeros(players))[0]
        for prior in (PRIOR_WINS, _LEAST_WINS)
    )
    drawn = []
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        count = min(_RESAMPLES_AT_ONCE, resamples - done)
        weights = rng.exponential(size=(count, len(games)))
        drawn.append(fit(weights, rng.gamma(PRIOR_WINS, size=(count, *pairs.shape)), best))

    # A fit for each player and draw would be too slow, so the extra group's effect is scaled.
    extra_games, lost, won = _sweeps(model.seats[: len(contests)], anchor)
    prior_games = np.full((players, len(pairs)), 2 * PRIOR_WINS)
    all_games = np.hstack([games.sum(axis=0) + extra_games, prior_games])
    all_wins = wins.sum(axis=0) + PRIOR_WINS * (players - 1)
    extra_weights = rng.exponential(size=(resamples, 1))

    def end(extra_wins: Array, quantile: float) -> Array:
        shifts = np.diag(model.fit(all_wins + extra_wins, all_games, best, anchor)) - best
        return np.asarray(np.quantile(np.vstack(drawn) + extra_weights * shifts, quantile, axis=0))

    lows = end(lost, ERROR_RATE / 2) + np.minimum(unpulled - best, 0)
    highs = end(won, 1 - ERROR_RATE / 2) + np.maximum(unpulled - best, 0)
    rows = (ELO_SCALE * np.vstack([best, lows, highs])).T.tolist()
    return [Interval(elo, min(low, elo), max(high, elo)) for elo, low, high in rows]


def _sweeps(seats: Array, anchor: int) -> tuple[Array, Array, Array]:
    """Return, for each player, the extra group of games that widens its interval.

    `seats` is `[line-ups, players]`, and the group has a game for each seat of the player's
    line-ups. The results are its games `[players, line-ups]`, and everyone's wins `[players,
    players]` if the row's player lost them all, and if it won them all. It loses to the anchor
    where the two meet, which is the worst for its rating.
    """
    games = (seats.T > 0) * seats.sum(axis=1)
    has_anchor = seats[:, anchor] > 0
    lost = (games * ~has_anchor / (seats.sum(axis=1) - seats.T)) @ seats
    np.fill_diagonal(lost, 0)
    lost[:, anchor] += games @ has_anchor
    return games, lost, np.diag(games.sum(axis=1))


def pair_ratings(
    contests: Sequence[Contest], anchor: int, share: Interval, games: int
) -> list[Interval]:
    """Return the ratings of two players, with an interval converted from their head-to-head score.

    `share` is that score: 0.5 + (the other's wins - the anchor's) / (2 * `games`). The rating's
    interval therefore contains 0 exactly when that of `share` contains 0.5.
    """
    model = _Model([*((c.players, c.held) for c in contests), ((0, 1), (1, 1))], 2)
    decided = np.array([contest.wins.sum() for contest in contests], np.float64)
    wins = np.sum([c.wins.sum(axis=0)[np.argsort(c.players)] for c in contests], axis=0)
    best = model.fit(wins[None] + PRIOR_WINS, np.append(decided, 1)[None], np.zeros(2), anchor)

    total = max(decided.sum(), 1)
    leads = np.array([share.low - 0.5, share.high - 0.5]) * games
    won = np.clip(total / 2 + leads, _LEAST_WINS, total - _LEAST_WINS)
    wins = np.stack([won, total - won] if anchor else [total - won, won], axis=1)
    evenly = np.tile([total / len(contests)] * len(contests) + [0], (2, 1))
    low, high = (ELO_SCALE * model.fit(wins, evenly, np.zeros(2), anchor)[:, 1 - anchor]).tolist()
    rating = Interval(min(max(ELO_SCALE * float(best[0, 1 - anchor]), low), high), low, high)
    return [Interval(0.0, 0.0, 0.0) if player == anchor else rating for player in range(2)]


class _Model:
    """Luce's model for line-ups given as `(players, the seats of each)`, fit by Newton's method."""

    def __init__(self, lineups: Sequence[tuple[Sequence[int], Sequence[int]]], players: int):
        self.seats = np.zeros((len(lineups), players))
        for row, (members, held) in zip(self.seats, lineups, strict=True):
            row[list(members)] = held
        each = sparse.csr_array(self.seats)
        first, second = np.divmod(np.arange(players**2), players)
        self._seat_pairs = each[:, first] * each[:, second]

    def fit(self, wins: Array, games: Array, start: Array, anchor: int) -> Array:
        """Return the maximum-likelihood log-strengths, `[fits, players]`.

        `wins` is `[fits, players]` and `games` is `[fits, line-ups]`. The anchor's strength stays
        as it is in `start`.
        """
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
        totals = strengths @ self.seats.T
        slope = wins - strengths * ((games / totals) @ self.seats)
        shared = ((games / totals**2) @ self._seat_pairs).reshape(*logs.shape, -1)
        curvature = -shared * strengths[:, :, None] * strengths[:, None, :]
        # Only differences matter, so each row adds up to zero.
        curvature[:, own, own] = 0
        curvature[:, own, own] = -curvature.sum(axis=2)
        curvature[:, anchor], curvature[:, :, anchor], slope[:, anchor] = 0, 0, 0
        curvature[:, anchor, anchor] = 1
        return np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
