"""Simulations of the intervals and verdicts between groups of runs, whose truth is known."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uno_agents.tournament.counts import BLOCKS
from uno_agents.tournament.groups import Group, group_results
from uno_agents.tournament.matchups import Blocks
from uno_agents.tournament.statistics import BETTER

from .harness import Table

GAMES_IN_A_BLOCK = 40
DEALS = BLOCKS * GAMES_IN_A_BLOCK // 2
# How far a block's deals favor one method, in all its matchups alike.
DEAL_SPREAD = 0.02


class Found(NamedTuple):
    """Shares of the trials."""

    covers_rate: float  # against a fixed opponent
    covers_edge: float
    better: float


def simulate(
    seeds: int,
    spread: float,
    edge: float,
    trials: int,
    rng: np.random.Generator,
    skewed: bool = False,
) -> Found:
    """A run's strength is its method's plus noise of that spread; if skewed, some are far off."""
    groups = [Group(name, (), tuple(f"{name}{seed}" for seed in range(seeds))) for name in "ab"]
    labels = [*groups[0].labels, *groups[1].labels, "fixed"]
    games, found = np.full(BLOCKS, GAMES_IN_A_BLOCK), []
    for _ in range(trials):
        noise = 1 - rng.exponential(size=2 * seeds) if skewed else rng.normal(size=2 * seeds)
        strengths = np.append(spread * noise, 0)[:, None] + np.zeros(BLOCKS)
        strengths[:seeds] += edge + DEAL_SPREAD * rng.normal(size=BLOCKS)
        wins = rng.binomial(GAMES_IN_A_BLOCK, np.clip(0.5 + strengths[:, None] - strengths, 0, 1))
        blocks = {
            (first, second): Blocks(wins[a, b] if a < b else games - wins[b, a], games, DEALS)
            for a, first in enumerate(labels)
            for b, second in enumerate(labels)
        }
        rate = group_results(groups[:1], [*groups[0].labels, "fixed"], blocks)["group_matchups"][0]
        (verdict,) = group_results(groups, labels[:-1], blocks)["group_verdicts"]
        truth = edge if verdict["player"] == "a" else -edge
        found.append(
            (
                rate["low"] <= 0.5 + edge <= rate["high"],
                verdict["low"] <= truth <= verdict["high"],
                verdict["verdict"] == BETTER,
            )
        )
    return Found(*np.mean(found, axis=0).tolist())


def run(quick: bool) -> Iterator[Table]:
    rng, trials, rows = np.random.default_rng(0), 2 if quick else 500, []
    cases = [(seeds, spread, False) for seeds in (3, 5, 10) for spread in (0, 0.005, 0.02)]
    for seeds, spread, skewed in [*cases, (2, 0.02, False), (3, 0.02, True), (10, 0.02, True)]:
        even, apart = (simulate(seeds, spread, edge, trials, rng, skewed) for edge in (0, 0.02))
        shares = (f"{share:.1%}" for share in (*even, apart.better))
        rows.append([str(seeds), f"{100 * spread:g}{', skewed' if skewed else ''}", *shares])
    columns = ["seeds a side", "their spread, points", "covers a win rate", "covers the edge"]
    columns += ["false verdicts", "finds 2 points"]
    note = f"{trials:,} trials each, of {BLOCKS * GAMES_IN_A_BLOCK:,} games a matchup."
    yield Table("Groups of runs", columns, rows, note)
