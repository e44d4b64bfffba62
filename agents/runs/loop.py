"""The training loop: iterate until the budget is used, with reports and checkpoints on the way.

One iteration, `learner.advance`, plays a rollout and learns from it. With several processes, the
leader keeps the clock and the run's folder. It broadcasts to the others what to do next, since
their own clocks and signals would differ: `_SAVE`, `_STOP`, or the progress at which to iterate.
"""

import threading
import time
from pathlib import Path

from . import checkpoints
from .learner import Learner
from .reporter import Reporter, next_mark

# The seconds between checkpoints grow with the run, so that saving never costs much of its time.
# A gap is also at least 15 times what the last report and checkpoint took.
FIRST_CHECKPOINT_GAP, LONGEST_CHECKPOINT_GAP = 2.0, 60.0
_SAVE, _STOP = "save", "stop"


def lead(learner: Learner, folder: Path, is_saved: bool, stop: threading.Event) -> str | None:
    """Train until the budget is used or `stop` is set. Returns the last report's warning, if any.

    `is_saved` says that `folder` has a checkpoint of the learner as it is.
    """
    ranks, by_steps, keep_every = learner.ranks, learner.plan.budget.steps, learner.plan.keep_every
    with Reporter(learner, folder) as reporter:
        began = time.monotonic() - learner.seconds
        next_save, metrics = learner.seconds + FIRST_CHECKPOINT_GAP, {}
        while learner.progress < 1 and not stop.is_set():
            before = learner.steps
            metrics = _iterate(learner, ranks.broadcast(learner.progress))
            learner.seconds, is_saved = time.monotonic() - began, False

            reporter.show_progress()
            if keep_every and learner.steps // keep_every > before // keep_every:
                checkpoints.save_snapshot(learner, folder)
            if learner.progress >= 1:
                break
            # A run of so many steps reports at fixed step counts, so that runs' curves line up.
            is_save_due = learner.seconds >= next_save
            is_report_due = learner.steps >= next_mark(before) if by_steps else is_save_due
            if is_report_due:
                reporter.report(metrics)
                reporter.warn(reporter.warning)
            if is_save_due:  # after the report and the snapshot, so that resuming misses neither
                ranks.broadcast(_SAVE)
                checkpoints.save(learner, folder)
                now, is_saved = time.monotonic() - began, True
                gap = max(FIRST_CHECKPOINT_GAP + learner.seconds / 10, 15 * (now - learner.seconds))
                next_save = now + min(gap, LONGEST_CHECKPOINT_GAP)
                if gap >= LONGEST_CHECKPOINT_GAP:
                    reporter.draw_curve()

        if learner.progress >= 1 or not by_steps:
            reporter.report(metrics)
        # Tournaments know a player by its file's hash, so a run with no new steps writes nothing.
        if not is_saved:
            ranks.broadcast(_SAVE)
            checkpoints.save(learner, folder)
        ranks.broadcast(_STOP)
        checkpoints.update_player(learner, folder)
        reporter.draw_curve()
    return reporter.warning


def follow(learner: Learner) -> None:
    """Train as a rank other than the leader, by its commands."""
    while (command := learner.ranks.broadcast()) != _STOP:
        if command == _SAVE:
            checkpoints.gather_state(learner)
        else:
            _iterate(learner, command)


def _iterate(learner: Learner, progress: float) -> dict[str, float]:
    """Advance the learner, add up its opponents' fallbacks over all ranks, and return metrics."""
    metrics = learner.advance(progress)
    if counts := learner.opponents.take_counts():
        for name, count in zip(counts, learner.ranks.totals([*counts.values()]), strict=True):
            learner.fallbacks[name] = learner.fallbacks.get(name, 0) + count
    return metrics
