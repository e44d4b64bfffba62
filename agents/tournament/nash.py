"""Nash averaging (Balduzzi and others, 2018), and cycles among players. Nothing here knows UNO.

`payoffs[i, j]` is the edge of player `i` over player `j`, so `payoffs` is antisymmetric.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, optimize, special
from scipy.sparse import csgraph

from .statistics import BETTER, Array

_DIGITS = 6  # of the results, since the solvers' last digits differ between machines
_TOLERANCE = 1e-10


def nash_averages(labels: Sequence[str], verdicts: Sequence[Any]) -> list[dict[str, Any]]:
    """Return each player's `weight` in the equilibrium and its `nash_average`, the best first.

    A Nash average is the player's edge over that mixture: 0 if it has weight, and never more.
    `verdicts` has the `edge` of `player` over `opponent` for each pair that met. Unless all pairs
    did, the game is unknown and the result is empty.
    """
    if not verdicts or len(verdicts) < len(labels) * (len(labels) - 1) // 2:
        return []
    leads = _leads(labels, verdicts)
    payoffs = leads - leads.T
    weights = max_entropy_nash(payoffs)
    figures = np.round([weights, payoffs @ weights], _DIGITS) + 0.0  # no negative zero
    rows: list[dict[str, Any]] = [
        {"player": label, "weight": weight, "nash_average": average}
        for label, weight, average in zip(labels, *figures.tolist(), strict=True)
    ]
    return sorted(rows, key=lambda row: (-row["nash_average"], -row["weight"]))


def max_entropy_nash(payoffs: Array) -> Array:
    """Return the mixture of greatest entropy that no player beats, `[players]`. It is unique."""
    payoffs = payoffs / (np.abs(payoffs).max() or 1)
    start = _inner_equilibrium(payoffs)
    is_used = start > -payoffs @ start
    inside, outside = (payoffs[np.ix_(rows, is_used)] for rows in (is_used, ~is_used))
    # Every equilibrium ties with each used player, which leaves these directions to move in.
    free = linalg.null_space(np.vstack([inside, np.ones(len(inside))]), _TOLERANCE)
    used = start[is_used]
    if free.size:
        limits = np.vstack([np.eye(len(used)), -outside])  # no negative weight, and nobody gains
        step = optimize.minimize(
            lambda step: -special.entr((used + free @ step).clip(0)).sum(),
            np.zeros(free.shape[1]),
            method="SLSQP",
            jac=lambda step: np.log((used + free @ step).clip(_TOLERANCE)) @ free,
            constraints=optimize.LinearConstraint(limits @ free, -limits @ used),
            options={"ftol": 1e-15, "maxiter": 1000},
        ).x
        used = (used + free @ step).clip(0)
    weights = np.zeros(len(payoffs))
    weights[is_used] = used / used.sum()
    return weights


def _inner_equilibrium(payoffs: Array) -> Array:
    """Return an equilibrium in which each player either has weight or loses to the mixture.

    One exists by Tucker's theorem, and it gives weight to every player that any equilibrium does.
    The linear program maximizes the least sum of a player's weight and loss.
    """
    count = len(payoffs)
    zeros, ones = np.zeros((count, 1)), np.ones((count, 1))
    solved = optimize.linprog(
        np.append(zeros, -1),
        A_ub=np.block([[payoffs, zeros], [payoffs - np.eye(count), ones]]),
        b_ub=np.zeros(2 * count),
        A_eq=[np.append(ones, 0)],
        b_eq=[1],
        options={f"{kind}_feasibility_tolerance": _TOLERANCE for kind in ("primal", "dual")},
    )
    return np.asarray(solved.x[:count])


def clear_cycles(labels: Sequence[str], verdicts: Sequence[Any]) -> list[dict[str, Any]]:
    """Return cycles in which each of the `players` is better than the next, by its `edges`.

    Only verdicts of "better" make links. They are corrected over all pairs, so the chance of naming
    any false cycle is at most theirs, however many cycles could be formed. A player may be in very
    many, so each gets only its shortest, and of those the one with the largest edges.
    """
    leads = _leads(labels, [each for each in verdicts if each["verdict"] == BETTER])
    lengths = np.where(leads > 0, 1 - leads / len(labels), np.inf)
    distances, previous = csgraph.shortest_path(lengths, return_predecessors=True)
    cycles = set()
    for first, round_trips in enumerate(distances + lengths.T):
        if np.isfinite(round_trips.min()):
            path = [int(round_trips.argmin())]
            while path[0] != first:
                path.insert(0, int(previous[first, path[0]]))
            cycles.add(tuple(np.roll(path, -np.argmin(path))))
    return [
        {
            "players": [labels[each] for each in cycle],
            "edges": leads[cycle, np.roll(cycle, -1)].tolist(),
        }
        for cycle in sorted(cycles)
    ]


def _leads(labels: Sequence[str], verdicts: Sequence[Any]) -> Array:
    """Return `[player, opponent]`, which is the verdict's edge, or 0 where there is none."""
    leads = np.zeros((len(labels), len(labels)))
    for each in verdicts:
        leads[labels.index(each["player"]), labels.index(each["opponent"])] = each["edge"]
    return leads
