"""What the example's two-layer MLP learns in two minutes of self-play, on one core."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from uno_agents import load, train
from uno_agents.tournament.duel import WinRate
from uno_env import Rules

from .harness import Table, Target, target_table
from .learning import SEEDS, on_each_core
from .tables import measure

MODEL = f"{Path(__file__).parents[1] / 'examples/own_model.py'}:Mlp"
OPPONENTS = ("champion", "greedy", "casual")


def trained(rules: Rules, seed: int, minutes: float, games: int) -> list[WinRate]:
    with tempfile.TemporaryDirectory() as out:
        run = train(model=MODEL, rules=rules, minutes=minutes, seed=seed, out=out, device="cpu")
        return [measure(run.player, load(name), rules, games) for name in OPPONENTS]


def run(quick: bool) -> Iterator[Table]:
    jobs = [(Rules(), seed, 2.0, 20_000) for seed in SEEDS]
    jobs.append((Rules.preset("barbie", players=4), SEEDS[0], 2.0, 20_000))
    if quick:
        jobs = [(Rules(max_turns=9), SEEDS[0], 0.001, 2)]
    results = list(zip(jobs, on_each_core(trained, jobs), strict=True))
    rows = [[str(rules), str(seed), *map(str, rates)] for (rules, seed, *_), rates in results]
    yield Table("Two minutes of examples/own_model.py", ["table", "seed", *OPPONENTS], rows)
    worst = min(rates[1].rate for (rules, *_), rates in results if rules.players == 2)
    yield target_table("Targets", [Target("percent won against greedy", 100 * worst, 60)])
