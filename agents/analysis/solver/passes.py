"""Compiled passes over a sequence form: best responses, and counterfactual regret minimization.

A *policy* is `[sequences]`: the probability of each sequence's last action.
"""

import numpy as np

from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, kernel

from .form import Form


@kernel
def write_reach(form: Form, policy: Array, seat: int, reach: Array) -> None:
    """Write into `reach` the product of the seat's action probabilities along each sequence."""
    reach[0] = 1
    for each in range(len(form.seats)):
        if form.seats[each] == seat:
            for sequence in range(form.starts[each], form.starts[each + 1]):
                reach[sequence] = reach[form.parents[each]] * policy[sequence]


@kernel
def write_endings(form: Form, seat: int, reach: Array, values: Array) -> None:
    """Write into `values` what each of the seat's sequences earns if the seat never acts again.

    Each ending is weighted by chance and by the opponent's `reach`.
    """
    values[:] = 0
    for ending in range(len(form.worths)):
        worth = (1 - 2 * seat) * form.worths[ending] * reach[form.endings[ending, 1 - seat]]
        values[form.endings[ending, seat]] += worth


@entry_point
def best_response(form: Form, policy: Array, seat: int) -> float:
    """Return the win rate, less 0.5, of the seat's best response to the policy."""
    reach, values = np.empty_like(policy), np.empty_like(policy)
    write_reach(form, policy, 1 - seat, reach)
    write_endings(form, seat, reach, values)
    for each in range(len(form.seats) - 1, -1, -1):
        if form.seats[each] == seat:
            best = -np.inf
            for sequence in range(form.starts[each], form.starts[each + 1]):
                best = max(best, values[sequence])
            values[form.parents[each]] += best
    return float(values[0])


@kernel
def share_out(weights: Array, start: int, stop: int, policy: Array) -> None:
    """Set `policy[start:stop]` in proportion to the positive weights, or evenly if none is."""
    total = 0.0
    for sequence in range(start, stop):
        total += max(weights[sequence], 0.0)
    for sequence in range(start, stop):
        policy[sequence] = max(weights[sequence], 0.0) / total if total > 0 else 1 / (stop - start)


@entry_point
def policy_of(form: Form, weights: Array) -> Array:
    """Return the policy that normalizes the positive `weights` within each information set."""
    policy = np.ones_like(weights)
    for each in range(len(form.seats)):
        share_out(weights, form.starts[each], form.starts[each + 1], policy)
    return policy


@entry_point
def iterate(form: Form, regrets: Array, sums: Array, first: int, stop: int) -> None:
    """Run iterations `first + 1` to `stop` of discounted CFR (Brown and Sandholm, 2019).

    It uses the paper's usual weights, and updates the seats in turn. `regrets` and `sums` (the
    average policy before normalizing) are `[sequences]`, and are changed in place.
    """
    policy, reach, values = np.ones_like(sums), np.empty_like(sums), np.empty_like(sums)
    for each in range(len(form.seats)):
        share_out(regrets, form.starts[each], form.starts[each + 1], policy)
    write_reach(form, policy, 1, reach)
    for number in range(first + 1, stop + 1):
        kept = number**1.5 / (number**1.5 + 1)
        for seat in range(2):
            write_endings(form, seat, reach, values)
            for each in range(len(form.seats) - 1, -1, -1):
                if form.seats[each] != seat:
                    continue
                start, end, value = form.starts[each], form.starts[each + 1], 0.0
                for sequence in range(start, end):
                    value += policy[sequence] * values[sequence]
                values[form.parents[each]] += value
                for sequence in range(start, end):
                    regret = regrets[sequence] + values[sequence] - value
                    regrets[sequence] = regret * (kept if regret > 0 else 0.5)
                share_out(regrets, start, end, policy)
            write_reach(form, policy, seat, reach)
        for sequence in range(len(sums)):
            sums[sequence] += number**2 * reach[sequence]
