"""Whether memory stays flat in a run ten times as long as the default."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from uno_agents import load, win_rate
from uno_agents.reports.curves import read_metrics
from uno_agents.support.run_files import METRICS_FILE
from uno_env import UnoError

from .harness import Table, Target, target_table
from .training import GAMES, QUICK_FLAGS, train_command

SECONDS, PARTS = 1200, 10


def megabytes_over_time(process: "subprocess.Popen[bytes]", gap: float) -> list[float]:
    """Resident, of all its processes."""
    samples, leader = [], psutil.Process(process.pid)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [leader, *leader.children()]
            samples.append(sum(each.memory_info().rss for each in family) / 1e6)
        time.sleep(gap)
    return samples


def run(quick: bool) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder:
        seconds, flags = (0.01, QUICK_FLAGS) if quick else (SECONDS, ())
        command = train_command(sys.executable, Path(folder), seconds, *flags)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            samples = megabytes_over_time(process, 0.05 if quick else 1)
        if process.returncode:
            raise UnoError("The run failed; its message is above.")
        steps = read_metrics(Path(folder, METRICS_FILE)).rows[-1]["steps"]
        rate = win_rate(load(folder), load("champion"), games=2 if quick else GAMES)
    sizes = [statistics.median(part) for part in np.array_split(samples, PARTS)]
    yield Table(
        "Megabytes in each tenth of the run",
        [str(part + 1) for part in range(PARTS)],
        [[f"{size:.0f}" for size in sizes]],
        f"After {steps:,.0f} steps it wins {rate} against `champion`.",
    )
    yield target_table(
        "Targets", [Target("the last over the second", sizes[-1] / sizes[1], 1.02, True)]
    )
