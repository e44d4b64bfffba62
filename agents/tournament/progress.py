"""Showing how far a tournament is, on standard error."""

import time
from typing import Self

from rich import progress

from ..support.terminal import console, notify

_SECONDS_BETWEEN_LINES = 10


class ProgressBar:
    """A live bar in a terminal, and a line now and then in a log."""

    def __init__(self, done: int, total: int, unit: str = "games"):
        screen = console(stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,} of {task.total:,} {task.description}"),
            progress.TimeRemainingColumn(),
            console=screen,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not screen.is_interactive,
        )
        self._task = self._bar.add_task(unit, completed=done, total=total)
        self._last_line = time.monotonic()
        self._unit, self._cut_off = unit, 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, games: int, cut_off: int = 0) -> None:
        """Count `games` more as played, and `cut_off` more as truncated."""
        self._cut_off += cut_off
        stalled = f", {self._cut_off:,} cut off at max_turns" if self._cut_off else ""
        self._bar.update(self._task, advance=games, description=self._unit + stalled)
        if self._bar.disable and time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._last_line, task = time.monotonic(), self._bar.tasks[0]
            notify(f"{task.completed:,} of {task.total:,} {task.description}")

    def give_up(self, games: int) -> None:
        """Take games that will not be played after all off the total."""
        self._bar.update(self._task, total=(self._bar.tasks[0].total or 0) - games)
