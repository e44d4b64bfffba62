"""The score of the `positions` track, which is a mean loss, and paired comparisons by it."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uno_env.actions import PHASES
from uno_env.support.arrays import Array

from ..statistics import Interval, Share, judge
from .position_answers import Answers
from .positions import Position


def score_positions(positions: Sequence[Position], answers: Answers) -> dict[str, Any]:
    """Return a player's mean loss over all positions, in each phase and at each table.

    Args:
        positions: The positions that the player was asked about.
        answers: Its answers, in the same order.

    Returns:
        JSON values. `loss`, `low` and `high` are the mean loss and its 95% interval, in percentage
        points of the chance of winning. `best_moves` and `no_legal_move` are shares of the
        `positions`. The rows of `phases` and `tables` have those keys too. `losses` has each
        position's loss, and the remaining keys are the answers' `counts`.
    """
    pairs = list(zip(positions, answers.moves, strict=True))
    phases = {name: [pair for pair in pairs if pair[0].phase == name] for name in PHASES}
    names = sorted({each.table for each in positions})
    tables = {name: [pair for pair in pairs if pair[0].table == name] for name in names}
    return {
        **_summary(pairs),
        **answers.counts,
        "phases": [{"phase": name} | _summary(own) for name, own in phases.items() if own],
        "tables": [{"table": name} | _summary(own) for name, own in tables.items()],
        "losses": [position.loss(move) for position, move in pairs],
    }


def compare_positions(
    positions: Sequence[Position], losses: Mapping[str, Sequence[float]]
) -> list[dict[str, Any]]:
    """Compare each pair of players position by position, with Holm's correction over the pairs.

    Args:
        positions: The positions that all the players were asked about.
        losses: By a player's label, its loss at each position.

    Returns:
        A row for each pair, with the `player` that loses less and the `other`. `difference`, `low`
        and `high` say how much less, and `p_value`, `p_holm` and `verdict` whether that is clear.
    """
    ranked, most = sorted(losses, key=lambda label: sum(losses[label])), _largest_loss(positions)
    rows = []
    for player, other in itertools.combinations(ranked, 2):
        share, interval = _bounded_mean(np.subtract(losses[other], losses[player]), -most, most)
        pair = {"player": player, "other": other}
        rows.append(pair | interval.named("difference") | {"p_value": share.p_value(0.5)})
    judge(rows)
    return rows


def _summary(pairs: Sequence[tuple[Position, str | None]]) -> dict[str, Any]:
    positions, moves = zip(*pairs, strict=True)
    losses = np.array([position.loss(move) for position, move in pairs])
    _, interval = _bounded_mean(losses, 0, _largest_loss(positions))
    return {
        "positions": len(pairs),
        **interval.named("loss"),
        "best_moves": sum(move == position.best for position, move in pairs) / len(pairs),
        "no_legal_move": moves.count(None) / len(pairs),
    }


def _largest_loss(positions: Sequence[Position]) -> float:
    return max(each.loss(None) for each in positions)


def _bounded_mean(values: Array, least: float, most: float) -> tuple[Share, Interval]:
    """Return the mean of `values` as a share of their possible range, and with its 95% interval.

    Most losses are zero and a few are large, so Student's interval would be too narrow for few.
    """
    share = Share.of_blocks((values - least) / (most - least), np.ones(len(values)), len(values))
    _, low, high = (least + each * (most - least) for each in share.interval())
    return share, Interval(float(values.mean()), low, high)
