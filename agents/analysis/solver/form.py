"""A game for two in sequence form: each seat's decisions, and what each pair of plays is worth."""

from typing import NamedTuple

import numpy as np

from uno_env import Rules, tree
from uno_env.support.arrays import Array


class Form(NamedTuple):
    """A two-player game in sequence form, as flat arrays.

    A sequence is one seat's own actions so far, and is numbered by its last information set and
    action. Sequence 0 is the empty one. An information set comes after those that lead to it.
    """

    seats: Array  # [sets]: the seat that decides at each information set
    parents: Array  # [sets]: that seat's sequence that leads to the set
    starts: Array  # [sets + 1]: set i has the sequences from starts[i] up to starts[i + 1]
    endings: Array  # [endings, 2]: each seat's sequence at each terminal history
    worths: Array  # [endings]: the chance of its cards, times (seat 0's share of the win - 0.5)


class SmallGame:
    """The sequence form of a small table, built by walking its whole game tree.

    `keys` identifies each information set of `form`, and `is_first` marks the decision at which the
    walk first meets each set.
    """

    def __init__(self, rules: Rules):
        tree.estimated_histories(rules)
        parts = [
            (each.decisions.copy(), each.endings.copy(), each[2:4]) for each in tree.walk(rules)
        ]
        decisions, endings = (np.concatenate([part[n] for part in parts]) for n in range(2))
        self.rules, (self.histories, self.longest) = rules, parts[-1][2]
        del parts

        _, firsts, sets = np.unique(decisions["key"], return_index=True, return_inverse=True)
        self.is_first = np.zeros(len(decisions), np.bool_)  # by decision, in the walk's order
        self.is_first[firsts] = True
        sets = (self.is_first.cumsum(dtype=np.int32) - 1)[firsts][sets]
        kept = decisions[self.is_first]
        starts = np.concatenate([[1], kept["count"]]).cumsum(dtype=np.int32)
        # The walk numbers each decision's sequences apart. Merge those of one information set.
        counts = decisions["count"]
        shifts = starts[sets] - (counts.cumsum(dtype=np.int32) - counts + 1)
        merged = np.concatenate([np.zeros(1, np.int32), shifts.repeat(counts)])
        merged += np.arange(len(merged), dtype=np.int32)
        self.keys = kept["key"].copy()
        self.form = Form(
            kept["seat"].copy(),
            merged[kept["parent"]],
            starts,
            merged[endings["sequences"]],
            endings["worth"].copy(),
        )

    @property
    def sequences(self) -> int:
        return int(self.form.starts[-1])
