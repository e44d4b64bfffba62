"""Tournaments of scripted players: games a second, the gain from a second core, and memory."""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import NamedTuple

from uno_agents import evaluate
from uno_agents.support.cores import usable_cores

from .harness import Rate, Table, Target, figure, interleaved, pinned, target_table
from .peers import rlcard_games

PLAYERS = ("greedy", "casual")
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024
_EVALUATE = "from uno_agents.cli import main; main('evaluate')"
# A process inherits the peak of the one that starts it, so a small one must stand in between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(quick: bool) -> Iterator[Table]:
    scale = 1000 if quick else 1
    with pinned(1):
        contenders = {"ours": lambda: _in_process(100_000 // scale), "RLCard": rlcard_games()}
        speeds = interleaved(contenders, quick, rounds=5, seconds=1)
    rows = [
        ["games a second, one core, with ratings and report", str(speeds["ours"])],
        ["RLCard's games a second, random legal actions", str(speeds["RLCard"])],
    ]
    targets = [Target("games a second, times RLCard's", speeds["ours"] / speeds["RLCard"], 40)]

    cores = min(2, usable_cores())
    few, some, many = (games // scale for games in (1_000_000, 2_000_000, 10_000_000))
    if cores == 2:
        turns = [[_command(some, n).seconds for n in (1, 2)] for _ in range(1 if quick else 3)]
        one, two = map(Rate, zip(*turns, strict=True))
        rows.append([f"seconds for {some:,} games, one core", str(one)])
        rows.append([f"seconds for {some:,} games, two cores", str(two)])
        targets.append(Target("two cores, times one", one / two, 1.7))
    peaks = {games: _command(games, cores).megabytes for games in (few, many)}
    rows += [[f"peak MB of a process, {games:,} games", figure(mb)] for games, mb in peaks.items()]
    growth = peaks[many] / peaks[few]
    targets.append(Target("memory for ten times the games", growth, 1.2, at_most=True))

    note = "Seconds and memory are those of the whole `uno evaluate` command."
    if cores < 2:
        note += " Only one core is usable, so two were not measured."
    yield Table(
        "Tournament of greedy and casual, classic, 2 players", ["measure", "value"], rows, note
    )
    yield target_table("Tournament targets", targets)


def _in_process(games: int) -> int:
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
        results = evaluate(PLAYERS, games=games, threads=1, out=out)
    return int(results.matchups[0]["games"])


def _command(games: int, cores: int) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        options = ["--games", str(games), "--threads", str(cores), "--out", out]
        command = [sys.executable, "-c", _EVALUATE, *PLAYERS, *options]
        start = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", _MEASURE, *command]))
        return Cost(time.perf_counter() - start, peak * _PEAK_UNIT / 1e6)
