"""The trainer and the champions' speed, beside the release's in an environment of its own."""

import itertools
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from uno_agents import load, win_rate
from uno_agents.reports.curves import read_metrics
from uno_agents.support.run_files import METRICS_FILE
from uno_env import Rules, UnoError

from .harness import (
    OURS,
    RELEASE,
    RELEASE_PYTHON,
    Rate,
    Table,
    Target,
    figure,
    pinned,
    target_table,
    versions,
)
from .learning import SEEDS, on_each_core
from .own_model import MODEL

# Whole runs, since the schedules span a run's budget.
BUDGETS = {OURS: (15, 30, 120), RELEASE: (15, 30, 60, 120)}
GOAL, GAMES = 0.475, 60_000
SPEED_SECONDS, SPEED_ROUNDS = 10, 3
ONE_CORE, TWO_CORES, TWO_RANKS = "one core", "two cores", "two ranks"
MLP, NOTE_TAKER = "the example's MLP, one core", "`note-taker`, one core"
# The flags and the cores of each run whose steps a second are measured.
SPEED_RUNS: dict[str, tuple[tuple[str, ...], int]] = {
    ONE_CORE: ((), 1),
    TWO_CORES: ((), 2),
    TWO_RANKS: ((), 2),
    MLP: (("--model", MODEL), 1),
    NOTE_TAKER: (("--model", "note-taker"), 1),
}
# The keys of `one_decision.py`.
PLAYER_SPEEDS = {
    "champion_microseconds": "one decision of `champion`, microseconds",
    "champion_2_microseconds": "one decision of `champion-2`, microseconds",
    "champion_2_decisions_a_second": "decisions a second of `champion-2` in a tournament",
}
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


def steps_a_second(python: str, parent: Path, name: str) -> float:
    """Time one of the `SPEED_RUNS`, with its reports and checkpoints."""
    folder, (flags, core_count) = Path(tempfile.mkdtemp(dir=parent)), SPEED_RUNS[name]
    command = train_command(python, folder, SPEED_SECONDS, *flags, ranks=name == TWO_RANKS)
    output_of(command, core_count)
    last = read_metrics(folder / METRICS_FILE).rows[-1]
    return last["steps"] / last["seconds"]


def speeds(pythons: dict[str, str], parent: Path, quick: bool) -> dict[str, dict[str, Rate]]:
    """Return each measure's rates by version. The versions take turns."""
    probe = "-I", str(Path(__file__).with_name("one_decision.py")), "1" if quick else "3"
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(1 if quick else SPEED_ROUNDS):
        for version, python in pythons.items():
            for key, value in json.loads(output_of([python, *probe], 1)).items():
                samples[key][version].append(value)
        for name, version in itertools.product([] if quick else SPEED_RUNS, pythons):
            if version == OURS or SPEED_RUNS[name][1] == 1:
                samples[name][version].append(steps_a_second(pythons[version], parent, name))
    return {
        name: {version: Rate(tuple(each)) for version, each in by_version.items()}
        for name, by_version in samples.items()
    }


def run(quick: bool) -> Iterator[Table]:
    pythons = versions(quick)
    with tempfile.TemporaryDirectory() as parent:
        speed = speeds(pythons, Path(parent), quick)
        rows = [
            [PLAYER_SPEEDS.get(name, f"steps a second, {name}")]
            + [str(by_version.get(each, "")) for each in pythons]
            for name, by_version in speed.items()
        ]
        yield Table("Speed", ["", *pythons], rows)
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

    won = means[OURS, max(seconds for name, seconds in means if name == OURS)]
    targets = [Target("percent won after two minutes", 100 * won, 49.5)]
    if not quick:
        targets += [
            Target(f"{name} over one", speed[name][OURS] / speed[ONE_CORE][OURS], 1.7)
            for name in (TWO_CORES, TWO_RANKS)
        ]
    if RELEASE in pythons:
        gains = {
            name: each[OURS] / each[RELEASE] for name, each in speed.items() if RELEASE in each
        }
        # A release that never gets there took longer than its longest run.
        share = times[OURS] / min(times[RELEASE], max(BUDGETS[RELEASE]))
        targets += [
            Target(f"time to {GOAL:.1%}, over the release's", share, 1 / 2, True),
            *(Target(f"{name}, over the release", gains[name], 1.3) for name in (MLP, NOTE_TAKER)),
            Target(
                "`champion-2` in a tournament, over the release",
                gains["champion_2_decisions_a_second"],
                2,
            ),
            Target(
                "one decision of `champion-2`, over the release's time",
                gains["champion_2_microseconds"],
                1 / 3,
                True,
            ),
        ]
    note = "" if RELEASE in pythons else f"Set {RELEASE_PYTHON} to compare with the release."
    yield target_table("Targets", targets, note)
