"""What each decision of a recorded game cost, compared with the best move that a coach finds.

The coach is a player that plays every move out. A *cost* is a loss in the chance of winning.
"""

import collections
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from uno_env import Game, ScriptedPlayer
from uno_env.cards import CARD_COUNT

from ..players.player import Player
from ..records.record import Record, replayed, with_policy_outputs
from .advice import ERRORS_PER_MARGIN, consult
from .move_values import Appraisal, appraise, coach_of
from .search import PRIOR_DIFFERENCE

# A script has no critic, so each of its deals ends in a win or a loss. But it is fast.
DEALS, SCRIPTED_DEALS = 200, 1000
# The standard errors by which the best move must lead for a cost to be shown. It is strict, since
# the best of several noisy moves looks better than it is.
CLEAR_LEAD = 3.0
LEAST_COST = 0.002


class Verdict(NamedTuple):
    """The coach's judgment of one decision."""

    chances: dict[str, float]  # of winning, after each legal move
    best: str
    cost: float | None  # None where the best move's lead may be noise
    margin: float  # half of the cost's 95% interval
    loss: float  # the cost without the bias of choosing the best, so it is noisy but adds up


Review: TypeAlias = dict[int, Verdict]  # by place in the record's moves


class MeanLoss(NamedTuple):
    """One player's mean `Verdict.loss` over its decisions that were not forced."""

    player: str
    games: int
    decisions: int
    mistakes: int  # those with a clear cost
    loss: float
    margin: float | None  # half of a 95% interval, from two rounds on

    def interval(self) -> str:
        """Return the 95% interval of the loss as text, in percentage points."""
        if self.margin is None:
            return "needs two rounds"
        return f"{100 * (self.loss - self.margin):.2f} to {100 * (self.loss + self.margin):.2f}"


def with_coach_outputs(record: Record, coach: Player) -> Record:
    """Return the record with the coach's probabilities and win chances on every move.

    The players' own are removed first, since they would pass for the coach's if it had none.
    """
    moves = [replace(move, probabilities=None, win_chance=None) for move in record.moves]
    return with_policy_outputs(replace(record, moves=tuple(moves)), [coach] * record.rules.players)


def choices(record: Record, seats: Collection[int] | None = None) -> Iterator[tuple[int, Game]]:
    """Yield the index of each unforced move of `seats` (None is all), and the game before it."""
    for step, (move, game) in enumerate(zip(record.moves, replayed(record), strict=False)):
        if (seats is None or move.seat in seats) and len(game.legal_actions()) > 1:
            yield step, game


def verdicts(
    record: Record, coach: Player, deals: int | None = None, seats: Collection[int] | None = None
) -> Iterator[tuple[int, Verdict]]:
    """Yield the index of each unforced move of `seats` (None is all), and the coach's verdict."""
    for step, game in choices(record, seats):
        rng = np.random.default_rng([record.seed, step])
        yield step, consult(coach, judge, game, record.moves[step].action, rng, deals)


def judge(
    coach: Player, game: Game, taken: str, rng: np.random.Generator, deals: int | None
) -> Verdict:
    """Compare the action `taken` with the best one, by playing each out on `deals` deals."""
    usual = SCRIPTED_DEALS if isinstance(coach_of(coach).policy, ScriptedPlayer) else DEALS
    appraisal = appraise(coach, game, rng, deals or usual)
    place = appraisal.moves.index(taken)
    if wins_on_the_spot(game, taken):  # playouts may miss this: a seat observes rounded scores
        appraisal.chances[place] = 1
    means = [appraisal.mean(row)[0] for row in appraisal.chances]
    best = max(range(len(means)), key=lambda each: (means[each], each == place))
    lead, error = appraisal.mean(appraisal.chances[best] - appraisal.chances[place])
    error = math.hypot(error, PRIOR_DIFFERENCE / len(appraisal.weights))
    return Verdict(
        dict(zip(appraisal.moves, means, strict=True)),
        appraisal.moves[best],
        lead if lead >= max(CLEAR_LEAD * error, LEAST_COST) else None,
        ERRORS_PER_MARGIN * error,
        _crossed_loss(appraisal, place),
    )


def wins_on_the_spot(game: Game, action: str) -> bool:
    """Return whether the action plays the seat's last card and thereby wins the game."""
    if game.rules.action_id(action) >= CARD_COUNT or game.hand_sizes[game.to_move] > 1:
        return False
    ahead = game.copy()
    ahead.step(action)
    return game.to_move in ahead.winners


def _crossed_loss(appraisal: Appraisal, taken: int) -> float:
    """Estimate what the move at index `taken` loses, without the bias of choosing the best.

    Each half of the deals measures the move that the other half finds best.
    """
    gains = (appraisal.chances - appraisal.chances[taken]) * appraisal.weights
    halves = gains[:, ::2].sum(axis=1), gains[:, 1::2].sum(axis=1)
    crossed = sum(
        one[other.argmax()] * (other.max() > 0) for one, other in (halves, reversed(halves))
    )
    return float(crossed / appraisal.weights.sum())


def mean_losses(reviewed: Sequence[tuple[Record, Mapping[int, Verdict]]]) -> list[MeanLoss]:
    """Return each player's mean loss, the least first. A round counts as one observation."""
    rounds = collections.defaultdict[str, dict[tuple[int, int], list[Verdict]]](dict)
    for number, (record, review) in enumerate(reviewed):
        for step, game in choices(record):
            if step in review:
                own = rounds[record.players[game.to_move]]
                own.setdefault((number, game.rounds), []).append(review[step])
    rows = [_mean_loss(player, own) for player, own in rounds.items()]
    return sorted(rows, key=lambda row: row.loss)


def _mean_loss(player: str, rounds: Mapping[tuple[int, int], list[Verdict]]) -> MeanLoss:
    """Return the mean loss, with a t interval for a ratio of the sums over rounds."""
    sizes = np.array([len(each) for each in rounds.values()])
    sums = np.array([sum(verdict.loss for verdict in each) for each in rounds.values()])
    mean, margin = float(sums.sum() / sizes.sum()), None
    if (count := len(sizes)) > 1:
        variance = ((sums - mean * sizes) ** 2).sum() * count / (count - 1) / sizes.sum() ** 2
        margin = float(special.stdtrit(count - 1, 0.975) * math.sqrt(variance))
    mistakes = sum(verdict.cost is not None for each in rounds.values() for verdict in each)
    games = len({game for game, _ in rounds})
    return MeanLoss(player, games, int(sizes.sum()), mistakes, mean, margin)
