"""The constants that scale the benchmark's score: its two anchors' wins in each task.

They are measured on other deals than the protocol's. Another processor may round a network's
outputs differently, and so give counts that differ within their noise.
"""

import math
from collections.abc import Iterator

from uno_agents import load, win_rate
from uno_agents.tournament.benchmark.protocol import PROTOCOL, Task
from uno_env import Rules

from .harness import Table
from .jobs import kept_results


def anchor_wins(task: Task, anchor: str, quick: bool) -> int:
    rules, games = task.rules, task.anchor_games
    if quick:
        rules, games = Rules.resolve(rules, max_turns=20), 4
    # A seed for each task, so that their errors are independent.
    seed = PROTOCOL.anchor_seed + [each.name for each in PROTOCOL.tasks].index(task.name)
    return win_rate(load(anchor), load(task.opponent), rules, games, seed).wins


def anchor_error(score: float) -> float:
    """Return the standard error that the anchors' own noise gives to this score in every task."""
    variances = []
    for task in PROTOCOL.tasks:
        zero, hundred = task.anchors
        spread = (100 - score) ** 2 * zero * (1 - zero) + score**2 * hundred * (1 - hundred)
        variances.append(spread / (task.anchor_games * (hundred - zero) ** 2))
    return math.sqrt(sum(variances)) / len(variances)


def run(quick: bool) -> Iterator[Table]:
    jobs = [(task, anchor, quick) for task in PROTOCOL.tasks for anchor in PROTOCOL.anchors]
    wins = iter(kept_results(anchor_wins, jobs, PROTOCOL.sha256, quick))
    rows = [
        [task.name, f"{task.anchor_games:,}"]
        + [f"{count:,}" for stated in task.anchor_wins for count in (next(wins), stated)]
        for task in PROTOCOL.tasks
    ]
    columns = [f"{name}, {how}" for name in PROTOCOL.anchors for how in ("measured", "stated")]
    note = (
        f"The anchors' noise has a standard error of {anchor_error(0):.2f} points at a score of 0, "
        f"and of {anchor_error(100):.2f} at 100. It is the same error for every player."
    )
    yield Table("Wins of the benchmark's anchors", ["task", "games", *columns], rows, note)
