"""The training loop: iterate until the budget is used, with reports and checkpoints on the way.

One iteration, `learner.advance`, plays a rollout and learns from it. With several processes, the
leader keeps the clock and the run's folder, and tells the others what to do next.
"""

import threading
import time
from typing import Literal, NamedTuple

from ..players.faults import COUNTED
from .checkpoints import Checkpoints, gather_state
from .learner import Learner
from .plan import Budget
from .ranks import Ranks
from .reporter import Reporter, next_mark
from .totals import Totals

# The seconds between checkpoints grow with the run, so that saving never costs much of its time.
# A gap is also at least 15 times what the last report and checkpoint took.
FIRST_CHECKPOINT_GAP, LONGEST_CHECKPOINT_GAP = 2.0, 60.0


class Command(NamedTuple):
    """What the leader tells the other ranks, whose own clocks and signals would differ."""

    name: Literal["iterate", "save", "stop"]
    progress: float = 0.0  # the share of the budget that is used, for the learner's schedules


def lead(
    learner: Learner,
    ranks: Ranks,
    budget: Budget,
    totals: Totals,
    reporter: Reporter,
    checkpoints: Checkpoints,
    stop: threading.Event,
) -> Totals:
    """Train from `totals` until the budget is used or `stop` is set, and return the new totals."""

    def save() -> None:
        # Tournaments know a player by its file's hash, so a run with no new steps writes nothing.
        if totals.steps != checkpoints.steps:
            ranks.broadcast(Command("save"))
            checkpoints.save(gather_state(learner, ranks), totals)

    began, next_save = time.monotonic() - totals.seconds, totals.seconds + FIRST_CHECKPOINT_GAP
    progress = budget.share_used(totals.steps, totals.seconds)
    metrics: dict[str, float] = {}
    while progress < 1 and not stop.is_set():
        ranks.broadcast(Command("iterate", progress))
        metrics = learner.advance(progress)
        before = totals
        totals = before.after(learner, time.monotonic() - began, _count_fallbacks(learner, ranks))
        progress = budget.share_used(totals.steps, totals.seconds)

        reporter.show(progress, totals)
        checkpoints.snapshot_if_due(before.steps, totals)
        if progress >= 1:
            break
        # A run of so many steps reports at fixed step counts, so that runs' curves line up.
        is_save_due = totals.seconds >= next_save
        is_report_due = totals.steps >= next_mark(before.steps) if budget.steps else is_save_due
        if is_report_due:
            reporter.report(totals, metrics)
        if is_save_due:  # after the report and the snapshot, so that resuming misses neither
            save()
            now = time.monotonic() - began
            gap = max(FIRST_CHECKPOINT_GAP + totals.seconds / 10, 15 * (now - totals.seconds))
            next_save = now + min(gap, LONGEST_CHECKPOINT_GAP)
            if gap >= LONGEST_CHECKPOINT_GAP:
                reporter.draw_curve()

    if progress >= 1 or not budget.steps:
        reporter.report_last(totals, metrics, is_finished=progress >= 1)
    save()
    ranks.broadcast(Command("stop"))
    checkpoints.update_player(totals)
    reporter.draw_curve()
    return totals


def follow(learner: Learner, ranks: Ranks) -> None:
    """Train as a rank other than the leader, by its commands."""
    while (command := ranks.broadcast()).name != "stop":
        if command.name == "save":
            gather_state(learner, ranks)
        else:
            learner.advance(command.progress)
            _count_fallbacks(learner, ranks)


def _count_fallbacks(learner: Learner, ranks: Ranks) -> dict[str, int]:
    """Return the decisions and fallbacks of users' opponents in one iteration, over all ranks."""
    if not learner.opponents.checked:
        return {}
    return dict(zip(COUNTED, ranks.totals(learner.opponents.take_counts()), strict=True))
