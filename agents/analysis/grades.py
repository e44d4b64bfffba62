"""Grading recorded games by the chance of winning that each decision lost.

A decision's *loss* is the value of the coach's own move less that of the move made. No maximum over
noisy values is taken, so noise adds no bias, and where the two agree no playouts are needed.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uno_env import Game
from uno_env.support.arrays import Array

from ..players.player import Player
from ..records.record import Record, replayed
from .appraisal import appraise_states, consult
from .info_states import InfoState, states_of_records
from .mean_loss import Losses

LOSS_MEANING = (
    "A decision's loss is the chance of winning after the move that {coach} would make, less that "
    "after the move made, in percentage points. Forced moves are left out."
)
DEALS = 100
# A move that the coach makes less often than this does not count as its own.
_LEAST_SHARE = 0.02
_RECORDS_A_CALL = 32


class MeanLoss(NamedTuple):
    """One player's mean loss over its decisions that were not forced."""

    player: str
    games: int
    decisions: int
    loss: float
    low: float | None  # the ends of a 95% interval, from two rounds on
    high: float | None

    def interval(self) -> str:
        """Return the 95% interval of the loss as text, in percentage points."""
        if self.low is None or self.high is None:
            return "needs two rounds"
        return f"{100 * self.low:.2f} to {100 * self.high:.2f}"


def choices(record: Record, seats: Collection[int] | None = None) -> Iterator[tuple[int, Game]]:
    """Yield the index of each unforced move of `seats` (None is all), and the game before it."""
    for step, (move, game) in enumerate(zip(record.moves, replayed(record), strict=False)):
        if (seats is None or move.seat in seats) and len(game.legal_actions()) > 1:
            yield step, game


def own_moves(state: InfoState) -> dict[str, float]:
    """Return the moves that the coach itself would make, with how often it makes each."""
    actions = np.flatnonzero(state.policy >= min(_LEAST_SHARE, state.policy.max()))
    shares = state.policy[actions] / state.policy[actions].sum()
    return {state.rules.actions[a]: float(share) for a, share in zip(actions, shares, strict=True)}


def loss_of(state: InfoState, taken: str, values: Mapping[str, float]) -> float:
    """Return the loss of the move `taken`, given its value and those of the coach's own moves."""
    return sum(share * (values[own] - values[taken]) for own, share in own_moves(state).items())


def decision_losses(
    coach: Player,
    records: Sequence[Record],
    deals: int | None = None,
    steps: Sequence[Collection[int]] | None = None,
) -> list[Array]:
    """Return the loss of each move of each record, `[moves]`, with NaN for one that is not graded.

    The records share their rules. `steps` has the moves to grade of each; None is all the unforced.
    """
    losses = []
    for start in range(0, len(records), _RECORDS_A_CALL):
        part = slice(start, start + _RECORDS_A_CALL)
        wanted = None if steps is None else [*map(set, steps[part])]
        count = sum(len(record.moves) for record in records[part])
        losses += consult(coach, _losses, records[part], deals or DEALS, wanted, decisions=count)
    return losses


def _losses(
    coach: Player, records: Sequence[Record], deals: int, steps: Sequence[Collection[int]] | None
) -> list[Array]:
    losses = [np.full(len(record.moves), np.nan) for record in records]
    for record, states, own in zip(
        records, states_of_records(coach, records, steps), losses, strict=True
    ):
        own[list(states)] = 0
        compared = {step: {record.moves[step].action, *own_moves(e)} for step, e in states.items()}
        differ = {step: states[step].only(each) for step, each in compared.items() if len(each) > 1}
        appraisals = appraise_states(coach, list(differ.values()), deals, 0)
        for (step, state), appraisal in zip(differ.items(), appraisals, strict=True):
            own[step] = loss_of(state, record.moves[step].action, appraisal.values())
    return losses


def mean_losses(records: Sequence[Record], losses: Sequence[Array]) -> list[MeanLoss]:
    """Return each player's mean loss, the least first. A round counts as one observation."""
    graded: dict[str, list[tuple[int, int, float]]] = {}  # by player: game, round and loss
    for number, (record, own) in enumerate(zip(records, losses, strict=True)):
        for step, game in choices(record):
            if not np.isnan(own[step]):
                player = record.players[game.to_move]
                graded.setdefault(player, []).append((number, game.rounds, own[step]))
    rows = []
    for player, decisions in graded.items():
        games, rounds, values = map(np.array, zip(*decisions, strict=True))
        mean = Losses(games * (rounds.max() + 1) + rounds, values, np.ones(len(values))).mean()
        rows.append(MeanLoss(player, len(set(games)), len(values), *mean[:3]))
    return sorted(rows, key=lambda row: row.loss)
