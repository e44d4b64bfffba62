"""The time and the memory that `uno dataset` takes, from starting Python to the finished file."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from uno_env import UnoError

from .harness import Table, Target, figure, pinned, target_table, uses_cpu_time

COMMAND = (sys.executable, "-c", "from uno_agents.cli import main; main()", "dataset", "champion-2")
MILLION, TEN_MILLION = ("raw.npz", 10**6, ""), ("raw.npz", 10**7, "")
# Each is a file's name, its decisions, and further flags.
CASES = (
    MILLION,
    ("canonical.npz", 10**6, "--view canonical"),
    ("compact.npz", 10**6, "--view compact"),
    ("prompts.jsonl", 10_000, ""),
    ("values.jsonl", 1000, "--coach champion-2"),
    TEN_MILLION,
)


class Cost(NamedTuple):
    seconds: float
    memory: float  # the most that was resident, in megabytes
    disk: float  # the file's size, in megabytes


def cost_of(name: str, decisions: int, flags: str) -> Cost:
    """Run the command on one core, and delete its file."""
    with tempfile.TemporaryDirectory() as folder, pinned(1):
        out, start, memory, used = Path(folder, name), time.perf_counter(), 0, 0.0
        words = [*COMMAND, "--out", str(out), "--decisions", str(decisions), *flags.split()]
        with psutil.Popen(words, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    memory = max(memory, process.memory_info().rss)
                    used = sum(process.cpu_times()[:2])
                time.sleep(0.02)
        if process.returncode:
            raise UnoError(f"uno dataset failed for {name}. Its message is above.")
        seconds = used if uses_cpu_time() else time.perf_counter() - start
        return Cost(seconds, memory / 1e6, out.stat().st_size / 1e6)


def run(quick: bool) -> Iterator[Table]:
    if not quick:
        cost_of("first.jsonl", 10, "--coach champion-2")  # compiles before the clock starts
    cases = (MILLION, TEN_MILLION) if quick else CASES
    sizes = {case: case[1] // 10**5 if quick else case[1] for case in cases}
    costs = {case: cost_of(case[0], size, case[2]) for case, size in sizes.items()}
    yield Table(
        "Datasets of `champion-2`, on one core",
        ["file", "decisions", "seconds", "memory, MB", "size, MB"],
        [[case[0], f"{sizes[case]:,}", *map(figure, cost)] for case, cost in costs.items()],
    )
    growth = costs[TEN_MILLION].memory / costs[MILLION].memory
    targets = [
        Target("seconds for a million decisions", costs[MILLION].seconds, 60, at_most=True),
        Target("the memory of ten million over that of one", growth, 1.05, at_most=True),
    ]
    yield target_table("Targets", targets)
