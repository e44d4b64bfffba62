"""How soon each trainer reaches a win rate, and where the native one's time goes."""

import math
from collections.abc import Iterator
from typing import Any

from uno_agents.training.plan import RunPlan

from .harness import Rate, Table, Target, target_table
from .learning import SEEDS, against_greedy, cores, new_learner, training

# The schedules span this long, as with `--minutes 2`; a run stops once it reaches the rate.
BUDGET = 120.0
SCREENING_GAMES, CONFIRMING_GAMES = 1000, 10_000


def seconds_to_reach(rate: float, plan: RunPlan, quick: bool) -> float:
    learner, next_look = new_learner(plan), 0.0
    for spent, _ in training(learner, 0.01 if quick else BUDGET):
        if spent >= next_look and not quick:
            next_look = spent * 1.05
            is_close = against_greedy(learner, SCREENING_GAMES) >= rate - 0.02
            if is_close and against_greedy(learner, CONFIRMING_GAMES) >= rate:
                return spent
    return math.inf


def over_seeds(rate: float, quick: bool, **plan: Any) -> Rate:
    seeds = SEEDS[:1] if quick else SEEDS
    return Rate(tuple(seconds_to_reach(rate, RunPlan(seed=seed, **plan), quick) for seed in seeds))


def run(quick: bool) -> Iterator[Table]:
    with cores(1):
        learner = new_learner(RunPlan())
        *_, (spent, numbers) = training(learner, 0.01 if quick else 10)
        parts = {key.removesuffix("_seconds"): numbers[key] for key in numbers if "_seconds" in key}
        row = [
            f"{learner.steps / spent:,.0f}",
            *(f"{p / sum(parts.values()):.0%}" for p in parts.values()),
        ]
        yield Table("The native trainer on one core", ["steps a second", *parts], [row])

        native = over_seeds(0.55, quick)
        maskable = over_seeds(0.55, quick, algo="maskable-ppo", opponents=("greedy",))
    with cores(2):
        two_cores = over_seeds(0.63, quick)
    rows = [["native, by self-play", str(native)], ["MaskablePPO, against greedy", str(maskable)]]
    yield Table("Seconds to 55% against greedy, one core", ["trainer", "seconds"], rows)
    targets = [
        Target("native time to 55%, as a share of MaskablePPO's", native / maskable, 0.1, True),
        Target("native seconds to 63% against greedy, two cores", two_cores, 30, True),
    ]
    yield target_table("Training", targets)
