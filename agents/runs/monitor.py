"""Showing and logging a run's progress: the live display, the CSV, TensorBoard and the curve."""

import gc
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from torch.utils.tensorboard import SummaryWriter

from ..players.faults import COUNTED, describe_fallbacks
from ..reports.curves import BASELINES, learning_curve, read_metrics, write_metrics
from ..reports.figures import draw_curves
from ..support.run_files import METRICS_FILE
from ..support.storage import unless_in_use
from ..support.terminal import console, printable

CURVE_FILE = "curve.png"
# Holds all the rows while a spreadsheet has locked metrics.csv.
PENDING_FILE = "metrics-pending.csv"


def newest_metrics(folder: Path) -> Path:
    """Return the file that holds all the rows of the run's metrics."""
    return folder / (PENDING_FILE if (folder / PENDING_FILE).exists() else METRICS_FILE)


class Monitor:
    """A context manager that owns a run's logs, and its progress bar in the terminal."""

    def __init__(self, folder: Path, steps: int, teams: int):
        """Open the logs of a run that is at `steps`.

        Rows logged after that checkpoint are dropped, since their work is done again.
        """
        self._folder, self._teams = folder, teams
        self._rows = [row for row in _read_rows(folder) if row["steps"] <= steps]
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1)
        self._display = Progress(
            BarColumn(bar_width=None),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=console(stderr=True),
            refresh_per_second=4,
            transient=True,
        )
        self._task = self._display.add_task("starting", total=1)

    def __enter__(self) -> Self:
        if self._display.console.is_terminal:
            self._display.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._display.console.is_terminal:
            self._display.stop()
        self._board.close()
        if (self._folder / PENDING_FILE).exists():
            self._write_rows()

    def show(self, progress: float, steps: int, seconds: float) -> None:
        """Move the progress bar to `progress`, the share of the budget that is used."""
        minutes, rest = divmod(int(seconds), 60)
        speed = steps / max(seconds, 1e-9)
        status = f"{minutes}:{rest:02}  {steps:,} steps  {speed:,.0f} a second"
        self._display.update(self._task, completed=progress, description=status)

    def log(self, row: Mapping[str, float]) -> None:
        """Add a row to metrics.csv and to TensorBoard, and print its summary."""
        self._rows.append(dict(row))
        self._write_rows()
        for name, value in row.items():
            self._board.add_scalar(name, value, int(row["steps"]))
        self._board.flush()
        self._display.console.print(_summary(row), soft_wrap=True)

    def _write_rows(self) -> None:
        path, pending = self._folder / METRICS_FILE, self._folder / PENDING_FILE
        try:
            write_metrics(path, self._rows)
        except PermissionError:
            write_metrics(pending, self._rows)
            self.warn(
                f"Warning: {path} could not be written, so its rows are in {pending}. Close it if "
                "it is open, and the next report or --resume brings it up to date."
            )
        else:
            pending.unlink(missing_ok=True)

    def warn(self, warning: str | None) -> None:
        if warning is not None:
            self._display.console.print(printable(warning), style="yellow", soft_wrap=True)

    def draw_curve(self) -> None:
        """Draw curve.png: the win rate against each baseline, over the rows so far."""
        curves = {f"against {name}": learning_curve(self._rows, name) for name in BASELINES}
        with unless_in_use(self._folder / CURVE_FILE, self.warn) as path:
            draw_curves(path, curves, self._teams)
        gc.collect()  # a figure is megabytes in cycles, which a run seldom has cause to collect


def _summary(row: Mapping[str, float]) -> str:
    """Return the line that the terminal shows for a row of metrics."""
    parts = {name.removesuffix("_seconds"): row[name] for name in row if name.endswith("_seconds")}
    shares = " ".join(f"{name} {spent / sum(parts.values()):.0%}" for name, spent in parts.items())
    rates = []
    for name, prefix in BASELINES.items():
        rate, low, high = (row[prefix + column] for column in ("win_rate", "low", "high"))
        games, cut_off = row["yardstick_games"], row[f"{prefix or 'yardstick_'}cut_off"]
        lost = f", {cut_off:,.0f} cut off" if cut_off else ""
        rates.append(f"v {name} {rate:.1%} ({low:.1%} to {high:.1%}, {games:,.0f} games{lost})")
    fallbacks = {name: int(row.get(f"opponent_{name}", 0)) for name in COUNTED}
    if words := describe_fallbacks(fallbacks):
        shares += f"  So far the opponents {words}."
    return (
        f"{row['seconds']:5.0f} s {row['steps']:>13,.0f} steps {row['steps_per_second']:>8,.0f}/s  "
        f"{'  '.join(rates)}  {shares}"
    ).rstrip()


def _read_rows(folder: Path) -> list[dict[str, float]]:
    """Return the rows logged so far, or rename the file and return none if it is unreadable.

    A spreadsheet may have saved the file in another form.
    """
    path = newest_metrics(folder)
    rows, is_whole = read_metrics(path)
    if is_whole and all({"steps", "win_rate", "low", "high"} <= set(row) for row in rows):
        return rows
    path.replace(path.with_name(f"metrics-{path.stat().st_mtime_ns}.csv"))
    return []
