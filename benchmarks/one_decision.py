"""Prints the microseconds of one decision of `champion`. Any release can run this file."""

import sys
import timeit

import numpy as np
import torch

import uno_agents
from uno_env import GameBatch


def decision_microseconds(rounds: int) -> float:
    """Time `champion` on real choices from its own games, one at a time."""
    champion, rng = uno_agents.load("champion"), np.random.default_rng(0)
    batch = GameBatch("classic", 200, 0, skip_forced=True)
    for _ in range(30):
        batch.step(champion.act(*batch.observe(), rng))
    alone = [(a[None], b[None]) for a, b in zip(*batch.observe(), strict=True) if b.sum() > 1]
    seconds = timeit.repeat(
        lambda: [champion.act(*each, rng) for each in alone], number=1, repeat=1 + 3 * rounds
    )
    return 1e6 * float(np.median(seconds[1:])) / len(alone)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(decision_microseconds(int(sys.argv[1])))
