"""What each part of the native trainer is worth: equal time on one core, with one part changed."""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from uno_agents import Model
from uno_agents.algorithms.settings import PPOSettings
from uno_agents.models.architecture import Architecture
from uno_agents.models.move_scorer.critic import encode_seats
from uno_agents.models.move_scorer.features import write_seats
from uno_agents.models.move_scorer.network import CorrectedScorer, MoveScorer
from uno_agents.runs.plan import RunPlan
from uno_env import GameBatch, layout
from uno_env.support.arrays import Array

from .harness import Table
from .learning import SEEDS, against, new_learner, on_each_core, training

SECONDS, GAMES = 20, 20_000


class WithoutShownCards(CorrectedScorer):
    def prepare(self, observations: Array, masks: Array, device: torch.device) -> Any:
        blind = observations.copy()
        layout.FIELDS["known"].of(blind)[:] = 0
        return super().prepare(blind, masks, device)


class WithBlindCritic(CorrectedScorer):
    def critic_inputs(
        self, games: GameBatch, rows: Array, compact: Array, device: torch.device
    ) -> Any:
        sizes_only = np.zeros_like(games.hands)
        sizes_only[..., 0] = games.hands.sum(axis=2)

        def write(compact: Array, rows: Array, movers: Array, _: Array, *others: Array) -> None:
            write_seats(True, compact, rows, movers, sizes_only, *others)

        return encode_seats(games, rows, compact, device, write)


VARIANTS: dict[str, dict[str, float] | type[Model]] = {
    "the defaults": {},
    "a critic that sees only hand sizes": WithBlindCritic,
    "no memory of shown cards": WithoutShownCards,
    "no afterstates": {"afterstates": 0},
    "plain Adam": {"soap": 0},
    "`move-scorer-1`": MoveScorer,
    "no beliefs about the next player's hand": {"guess_weight": 0},
    "no log barrier": {"barrier": 0},
    "no weight averaging": {"averaging": 0},
}


def trained_rate(name: str, seed: int, quick: bool) -> float:
    change = VARIANTS[name]
    if isinstance(change, dict):
        learner = new_learner(RunPlan(seed=seed, settings=change))
    else:
        settings = {"afterstates": PPOSettings().afterstates}  # also with other `critic_inputs`
        learner = new_learner(RunPlan(seed=seed, model=Architecture.of(change), settings=settings))
    list(training(learner, 0.01 if quick else SECONDS))
    return against("champion", learner, 2 if quick else GAMES).rate


def run(quick: bool) -> Iterator[Table]:
    seeds, rows = SEEDS[:1] if quick else SEEDS, []
    jobs = [(name, seed, quick) for name in VARIANTS for seed in seeds]
    results = on_each_core(trained_rate, jobs)
    for name in VARIANTS:
        rates = [next(results) for _ in seeds]
        rows.append([name, f"{statistics.mean(rates):.1%}", ", ".join(f"{r:.1%}" for r in rates)])
    note = (
        f"{SECONDS} seconds of training, then {GAMES:,} games (95% interval: 0.7 points each way)."
    )
    yield Table(
        "Against champion, classic, 2 players", ["trained with", "mean", "by seed"], rows, note
    )
