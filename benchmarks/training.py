"""The trainer and a lone decision, beside those of the release in an environment of its own."""

import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from uno_agents import load, win_rate
from uno_agents.reports.curves import read_metrics
from uno_agents.runs.plan import RunPlan
from uno_agents.support.run_files import METRICS_FILE
from uno_env import Rules, UnoError

from .harness import Rate, Table, Target, figure, pinned, target_table
from .learning import SEEDS, cores, new_learner, on_each_core

OURS, RELEASE = "this version", "the release"
RELEASE_PYTHON = "UNO_RELEASE_PYTHON"
# Whole runs, since the schedules span a run's budget.
BUDGETS = {OURS: (30, 120), RELEASE: (60, 120)}
GOAL, GAMES = 0.475, 60_000
SCALING_SECONDS, SCALING_ROUNDS = 10, 2
# An untrained player draws for hundreds of turns in each game that its run is measured on.
QUICK_FLAGS = ("--set", "max_turns=9")
_UNO = "from uno_agents.cli import main; main()"
_TORCHRUN = ("-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2")


def train_command(
    python: str, folder: Path, seconds: float, *flags: str, ranks: bool = False
) -> list[str]:
    launcher = [python, *_TORCHRUN, "--no-python"] if ranks else []
    budget = ["--minutes", str(seconds / 60), "--out", str(folder), "--device", "cpu"]
    return [*launcher, python, "-I", "-c", _UNO, "train", *budget, *flags]


def output_of(command: Sequence[str], core_count: int) -> str:
    with pinned(core_count):
        ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode:
        raise UnoError(f"{' '.join(command)} failed: {ended.stderr[-2000:]}")
    return ended.stdout


def share_of_bare_products(rounds: int) -> float:
    """Return the default trainer's FLOP rate, over that of a first layer's product, repeated."""
    learner = new_learner(RunPlan())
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
    return float(statistics.median(shares))


def against_champion(folder: Path, seed: int, games: int) -> float:
    return win_rate(load(folder), load("champion"), Rules(), games, 3000 + seed).rate


def seconds_to_reach(goal: float, rates: dict[float, float]) -> float:
    """Between two budgets, the rate is taken to follow the logarithm of the time.

    It is the shortest budget if that is enough, and infinite if none is.
    """
    if rates[min(rates)] >= goal:
        return min(rates)
    for (short, low), (long, high) in itertools.pairwise(sorted(rates.items())):
        if high >= goal:
            return float(short * (long / short) ** ((goal - low) / (high - low)))
    return math.inf


def strength(pythons: dict[str, str], parent: Path, quick: bool) -> dict[tuple[str, float], Rate]:
    """The versions take turns, seed by seed."""
    runs = [(n, each, seed) for seed in SEEDS for n in pythons for each in BUDGETS[n]]
    chosen: Sequence[tuple[str, float, int]] = [(OURS, 0.01, 0)] if quick else runs
    jobs = []
    for number, (name, seconds, seed) in enumerate(chosen):
        print(f"Training {name} for {seconds} seconds, seed {seed}.", file=sys.stderr)
        folder = parent / f"strength-{number}"
        flags = QUICK_FLAGS if quick else ("--seed", str(seed))
        output_of(train_command(pythons[name], folder, seconds, *flags), 2)
        jobs.append((folder, seed, 2 if quick else GAMES))
    rates: dict[tuple[str, float], list[float]] = {}
    for (name, seconds, _), rate in zip(chosen, on_each_core(against_champion, jobs), strict=True):
        rates.setdefault((name, seconds), []).append(rate)
    return {key: Rate(tuple(each)) for key, each in rates.items()}


def speeds(python: str, parent: Path) -> list[Rate]:
    """Steps a second on one core, on two, and in two ranks."""
    samples = []
    for _, (core_count, ranks) in itertools.product(
        range(SCALING_ROUNDS), [(1, False), (2, False), (2, True)]
    ):
        folder = Path(tempfile.mkdtemp(dir=parent))
        output_of(train_command(python, folder, SCALING_SECONDS, ranks=ranks), core_count)
        last = read_metrics(folder / METRICS_FILE).rows[-1]
        samples.append(last["steps"] / last["seconds"])
    return [Rate(tuple(samples[first::3])) for first in range(3)]


def run(quick: bool) -> Iterator[Table]:
    pythons = {OURS: sys.executable}
    if RELEASE_PYTHON in os.environ and not quick:
        pythons[RELEASE] = os.environ[RELEASE_PYTHON]
    rounds = 1 if quick else 7
    probe = ["-I", str(Path(__file__).with_name("one_decision.py")), str(rounds)]
    decision = {n: float(output_of([each, *probe], 1)) for n, each in pythons.items()}
    with cores(1):
        flop_share = share_of_bare_products(rounds)
    with tempfile.TemporaryDirectory() as parent:
        scaling = {} if quick else {n: speeds(each, Path(parent)) for n, each in pythons.items()}
        rows = {"one decision of `champion`, microseconds": [*map(figure, decision.values())]}
        if scaling:
            rows["steps a second, one core"] = [str(one) for one, _, _ in scaling.values()]
            rows["two cores over one"] = [str(two / one) for one, two, _ in scaling.values()]
            rows["two ranks over one"] = [str(two / one) for one, _, two in scaling.values()]
        yield Table("Speed", ["", *pythons], [[name, *row] for name, row in rows.items()])
        rates = strength(pythons, Path(parent), quick)

    means = {key: statistics.mean(rate.samples) for key, rate in rates.items()}
    times = {
        name: seconds_to_reach(GOAL, {s: mean for (n, s), mean in means.items() if n == name})
        for name in pythons
    }
    yield Table(
        f"Against `champion` after training on two cores, {GAMES:,} games for each seed",
        ["", "seconds", "mean", "by seed"],
        [
            [name, f"{seconds:g}", f"{means[name, seconds]:.1%}",
             ", ".join(f"{each:.1%}" for each in rate.samples)]
            for (name, seconds), rate in rates.items()
        ],
        f"Seconds to {GOAL:.1%}: {', '.join(f'{n} {figure(t)}' for n, t in times.items())}.",
    )  # fmt: skip

    targets = [Target("FLOP rate over that of bare products", flop_share, 0.5)]
    if not quick:
        one, two, ranks = scaling[OURS]
        targets += [
            Target("percent won after two minutes", 100 * means[OURS, 120], 49.5),
            Target("two cores over one", two / one, 1.7),
            Target("two ranks over one", ranks / one, 1.7),
        ]
    if RELEASE in pythons:
        # A release that never gets there took longer than its longest run.
        share = times[OURS] / min(times[RELEASE], max(BUDGETS[RELEASE]))
        targets += [
            Target(f"time to {GOAL:.1%}, over the release's", share, 1 / 4, True),
            Target("a decision, over the release's", decision[OURS] / decision[RELEASE], 0.2, True),
        ]
    note = "" if RELEASE in pythons else f"Set {RELEASE_PYTHON} to compare with the release."
    yield target_table("Targets", targets, note)
