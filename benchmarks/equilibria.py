"""The exact exploitability of the five algorithms as they train with small decks."""

import functools
from collections.abc import Iterator

from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.analysis.exploitability_meter import ExploitabilityMeter
from uno_agents.players.player import Player
from uno_agents.runs.plan import RunPlan
from uno_env import Rules

from .harness import Table, Target, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, new_learner, train_to

BUDGETS = {"tiny": 2**20, "small": 2**21}  # steps
SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of the budget, at which a run is measured
# These games always end, so drawing needs no cost. MMD gets a stronger magnet, and NFSP
# averages over the whole run.
SETTINGS: dict[str, dict[str, float]] = {algo: {"draw_cost": 0} for algo in BUILT_IN}
SETTINGS["mmd"] |= {"entropy": 0.3, "final_entropy": 0.03, "barrier": 0}
SETTINGS["nfsp"] |= {"least_chance": 0}


@functools.cache
def meter_of(table: str) -> ExploitabilityMeter:
    return ExploitabilityMeter(Rules.resolve(table))


def curve(algo: str, table: str, seed: int, quick: bool) -> list[float]:
    """Train by self-play, and return the sampled policy's exploitability at each of `SHARES`."""
    settings = SETTINGS[algo] | ({"minibatch": 8, "horizon": 1} if quick else {})
    rules, budget = Rules.resolve(table).to_dict(), 8 if quick else BUDGETS[table]
    learner, figures = new_learner(RunPlan(algo, rules, seed=seed, settings=settings)), []
    for share in SHARES:
        train_to(learner, int(share * budget), budget)
        figures.append(meter_of(table).measure(Player(learner.player(), algo), sampled=True))
    return figures


def run(quick: bool) -> Iterator[Table]:
    seeds, targets = SEEDS[:1] if quick else SEEDS, []
    for table in ["tiny"] if quick else BUDGETS:
        jobs = [(algo, table, seed, quick) for algo in BUILT_IN for seed in seeds]
        curves = iter(kept_results(curve, jobs, version_of, quick))
        worst = {
            algo: [*map(max, zip(*(next(curves) for _ in seeds), strict=True))] for algo in BUILT_IN
        }
        yield Table(
            f"Exploitability of the sampled policy on `{table}`, by steps",
            ["algorithm", *(f"{int(share * BUDGETS[table]):,}" for share in SHARES)],
            [[f"`{algo}`", *(f"{each:.4f}" for each in worst[algo])] for algo in worst],
            "Each cell is the worst of the seeds.",
        )
        best = min(figures[-1] for figures in worst.values())
        targets.append(Target(f"the best algorithm on `{table}`", best, 0.005, at_most=True))
    yield target_table("Targets", targets)
