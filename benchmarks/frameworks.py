"""What `--algo maskable-ppo` and the examples reach against `casual`, on one core."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from uno_agents import load, win_rate
from uno_agents.runs.plan import RunPlan

from .harness import Table, Target, target_table, uses_cpu_time
from .learning import cores, new_learner, training

EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = {
    "Stable-Baselines3": ["sb3_maskable.py"],
    "single-file PPO": ["vector_ppo.py"],
    "TorchRL": ["isolated.py", "torchrl"],
    "RLlib": ["isolated.py", "rllib"],
}
SECONDS, GAMES = 300, 100_000


def _maskable(quick: bool) -> tuple[str, float]:
    learner = new_learner(RunPlan(algo="maskable-ppo", opponents=("casual",)))
    *_, (seconds, _) = training(learner, 0.01 if quick else SECONDS)
    return str(win_rate(learner.player(), load("casual"), games=10 if quick else GAMES)), seconds


def _example(script: str, *arguments: str) -> tuple[str, float]:
    def clock() -> float:
        return sum(os.times()[2:4]) if uses_cpu_time() else time.perf_counter()

    with tempfile.TemporaryDirectory() as folder:
        start = clock()
        printed = subprocess.check_output(
            [sys.executable, EXAMPLES / script, *arguments],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            text=True,
        )
        return re.findall(r"against casual: (.+)", printed)[-1], clock() - start


def run(quick: bool) -> Iterator[Table]:
    """A quick run leaves out the examples, which the tests run."""
    with cores(1):
        results = {"`--algo maskable-ppo`": _maskable(quick)}
        if not quick:
            results |= {name: _example(*command) for name, command in COMMANDS.items()}
    yield Table(
        "Against `casual`; classic, 2 players",
        ["", "win rate", "seconds"],
        [[name, result, f"{seconds:.0f}"] for name, (result, seconds) in results.items()],
        "An example's time includes its start, and the first time its install.",
    )
    goals = [65] + [55] * (len(results) - 1)
    targets = [
        Target(f"{name}, percent won", float(result.partition("%")[0]), goal)
        for (name, (result, _)), goal in zip(results.items(), goals, strict=True)
    ]
    yield target_table("Targets", targets)
