"""What each part of the native trainer is worth: equal time on one core, with one part changed."""

import contextlib
import statistics
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

from uno_agents.models.move_scorer import critic, features, network
from uno_agents.training.plan import RunPlan
from uno_env import layout

from .harness import Table
from .learning import SEEDS, against_greedy, new_learner, on_each_core, training

SECONDS, GAMES = 30, 20_000
HISTORY = (
    "draw_streaks",
    "named_colors",
    "played_colors",
    "left_colors",
    "lacks_color",
    "lacks_rank",
    "plays_by_color",
)

Change = Callable[[Any], contextlib.AbstractContextManager[Any]]


def blind_to(*fields: str) -> Change:
    def write_features(observations: Any, *rest: Any) -> None:
        blanked = observations.copy()
        for name in fields:
            layout.FIELDS[name].of(blanked)[:] = 0
        features.write_features(blanked, *rest)

    return lambda learner: mock.patch.object(network, "write_features", write_features)


def blind_critic(learner: Any) -> Any:
    def write_seats(
        observed: Any, rows: Any, movers: Any, hands: Any, known: Any, out: Any
    ) -> None:
        sizes_only = np.zeros_like(hands)
        sizes_only[..., 0] = hands.sum(axis=2)
        features.write_seats(observed, rows, movers, sizes_only, known, out)

    return mock.patch.object(critic, "write_seats", write_seats)


def no_initial_bias(learner: Any) -> Any:
    learner.network.leaning.data.zero_()
    return contextlib.nullcontext()


VARIANTS: dict[str, dict[str, float] | Change] = {
    "the defaults": {},
    "a critic that sees only hand sizes": blind_critic,
    "no history of draws and plays": blind_to(*HISTORY),
    "no memory of shown cards": blind_to("known"),
    "no initial bias against `draw` and `pass`": no_initial_bias,
    "no cost on drawing": {"draw_cost": 0},
    "no beliefs about the next player's hand": {"guess_weight": 0},
    "no log barrier": {"barrier": 0},
    "no weight averaging": {"averaging": 0},
    "an entropy bonus that does not fall": {"final_entropy": 0.07},
    "lambda 0.8 for advantages": {"advantage_lambda": 0.8},
    "a network twice as wide": {"width": 256},
}


def trained_rate(name: str, seed: int, quick: bool) -> float:
    change = VARIANTS[name]
    learner = new_learner(RunPlan(seed=seed, settings=change if isinstance(change, dict) else {}))
    with contextlib.nullcontext() if isinstance(change, dict) else change(learner):
        learner.advance(0)  # compiles before the clock starts
        list(training(learner, 0.01 if quick else SECONDS))
        return against_greedy(learner, 2 if quick else GAMES)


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
        "Against greedy, classic, 2 players", ["trained with", "mean", "by seed"], rows, note
    )
