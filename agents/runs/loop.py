"""The training loop: iterate until the budget is used, with reports and checkpoints on the way.

One iteration, `learner.advance`, plays a rollout and learns from it. With several processes, the
leader keeps the clock and the run's folder. It broadcasts to the others what to do next, since
their own clocks and signals would differ: `_SAVE`, `_STOP`, or the progress at which to iterate.
"""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from . import checkpoints
from .clock import Clock
from .learner import Learner
from .reporter import Reporter, next_mark

Callback: TypeAlias = Callable[[dict[str, float]], object]

# The seconds between checkpoints grow with the run, so that saving never costs much of its time.
FIRST_CHECKPOINT_GAP, LONGEST_CHECKPOINT_GAP = 2.0, 60.0
_SAVE, _STOP = "save", "stop"


def lead(
    learner: Learner,
    folder: Path,
    is_saved: bool,
    stop: threading.Event,
    callback: Callback | None = None,
) -> str | None:
    """Train until the budget is used, `stop` is set, or `callback` returns False for a row.

    In each case the run is saved, and the other ranks are told to stop. `is_saved` says that
    `folder` has a checkpoint of the learner as it is. Returns the last report's warning, if any.
    """
    ranks, by_steps, keep_every = learner.ranks, learner.plan.budget.steps, learner.plan.keep_every
    with Reporter(learner, folder) as reporter:
        clock = Clock(learner.seconds)
        next_save, metrics = learner.seconds + FIRST_CHECKPOINT_GAP, {}
        while learner.progress < 1 and not stop.is_set():
            before = learner.steps
            metrics = _iterate(learner, ranks.broadcast(learner.progress))
            learner.seconds, is_saved = clock.seconds, False

            reporter.show_progress()
            if keep_every and learner.steps // keep_every > before // keep_every:
                checkpoints.save_snapshot(learner, folder)
            if learner.progress >= 1:
                break
            # A run of so many steps reports at fixed step counts, so that runs' curves line up.
            is_save_due = learner.seconds >= next_save
            is_report_due = learner.steps >= next_mark(before) if by_steps else is_save_due
            if is_report_due:
                if _ends_run(callback, reporter.report(metrics, clock), clock):
                    break
                reporter.warn(reporter.warning)
            if is_save_due:  # after the report and the snapshot, so that resuming misses neither
                ranks.broadcast(_SAVE)
                checkpoints.save(learner, folder)
                now, is_saved = clock.seconds, True
                gap = _gap(learner.seconds, now - learner.seconds, reporter.solving_seconds)
                next_save = now + gap
                if gap == LONGEST_CHECKPOINT_GAP:
                    reporter.draw_curve()

        if learner.progress >= 1 or not by_steps:
            _ends_run(callback, reporter.report(metrics, clock), clock)  # it ends in any case
        # Tournaments know a player by its file's hash, so a run with no new steps writes nothing.
        if not is_saved:
            ranks.broadcast(_SAVE)
            checkpoints.save(learner, folder)
        ranks.broadcast(_STOP)
        ranks.broadcast((learner.seconds, stop.is_set()))
        checkpoints.update_player(learner, folder)
        reporter.draw_curve()
    return reporter.warning


def follow(learner: Learner) -> bool:
    """Train as a rank other than the leader, and return whether the leader's `stop` was set."""
    while (command := learner.ranks.broadcast()) != _STOP:
        if command == _SAVE:
            checkpoints.gather_state(learner)
        else:
            _iterate(learner, command)
    learner.seconds, was_stopped = learner.ranks.broadcast()
    return bool(was_stopped)


def _ends_run(callback: Callback | None, row: dict[str, float] | None, clock: Clock) -> bool:
    """Give the callback a report's row, off the clock, and return whether it answers False."""
    if callback is None or row is None:
        return False
    with clock.paused():
        answer = callback(row)
    return answer is False or answer is np.False_


def _gap(trained: float, saving: float, solving: float) -> float:
    """Return the seconds until the next checkpoint, which is also a timed run's next report.

    Args:
        trained: The run's seconds so far.
        saving: What the last report and checkpoint took of the budget.
        solving: What measuring the exploitability took. The budget leaves it out, but users wait.
    """
    gap = max(FIRST_CHECKPOINT_GAP + trained / 10, 15 * saving, 3 * solving)
    return min(gap, LONGEST_CHECKPOINT_GAP)


def _iterate(learner: Learner, progress: float) -> dict[str, float]:
    """Advance the learner, add up its opponents' fallbacks over all ranks, and return metrics."""
    metrics = learner.advance(progress)
    if counts := learner.opponents.take_counts():
        for name, count in zip(counts, learner.ranks.totals([*counts.values()]), strict=True):
            learner.fallbacks[name] = learner.fallbacks.get(name, 0) + count
    return metrics
