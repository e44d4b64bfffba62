"""Two figures of whichever uno-env runs this file, as JSON. The release has all that it uses."""

import json
import sys
import time
import timeit

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import uno_agents
from uno_agents.runs import plan, session
from uno_agents.runs.ranks import Ranks
from uno_env import GameBatch


def decision_microseconds(rounds: int) -> float:
    """Of `champion`, on real choices from its own games, one at a time."""
    champion, rng = uno_agents.load("champion"), np.random.default_rng(0)
    batch = GameBatch("classic", 200, 0, skip_forced=True)
    for _ in range(30):
        batch.step(champion.act(*batch.observe(), rng))
    alone = [(a[None], b[None]) for a, b in zip(*batch.observe(), strict=True) if b.sum() > 1]
    seconds = timeit.repeat(
        lambda: [champion.act(*each, rng) for each in alone], number=1, repeat=1 + 3 * rounds
    )
    return 1e6 * float(np.median(seconds[1:])) / len(alone)


def share_of_bare_products(rounds: int) -> float:
    """The default trainer's FLOP rate, over that of a first layer's product again and again."""
    defaults = getattr(plan, "RunPlan", None) or vars(plan)["Plan"]
    learner = session.learner_class("ppo")(defaults(), torch.device("cpu"), Ranks(), None)
    inputs, weights, shares = torch.ones(1024, 214), torch.ones(214, 128), []
    for _ in range(3 * rounds - 2):
        learner.advance(0.0)
    with FlopCounterMode(display=False) as counter:
        learner.advance(0.0)
    for _ in range(rounds):
        start = time.perf_counter()
        learner.advance(0.0)
        rate = counter.get_total_flops() / (time.perf_counter() - start)
        bare = 2 * inputs.numel() * 128 * 200 / timeit.timeit(lambda: inputs @ weights, number=200)
        shares.append(rate / bare)
    return float(np.median(shares))


if __name__ == "__main__":
    torch.set_num_threads(1)
    rounds = int(sys.argv[1])
    print(json.dumps([decision_microseconds(rounds), share_of_bare_products(rounds)]))
