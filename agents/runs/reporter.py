"""Reporting a run's progress: in the terminal, `metrics.csv`, TensorBoard and `curve.png`.

A report plays the current policy against fixed baselines. Nothing learns from those games, and no
checkpoint is chosen by them. At a table that can be solved, it also gives the exact exploitability.
"""

import gc
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from torch.utils.tensorboard import SummaryWriter

from uno_env import Rules, UnoError

from ..analysis.exploitability_meter import ExploitabilityMeter, can_be_solved
from ..players.faults import FaultReport, describe_fallbacks
from ..players.loader import load
from ..players.player import Player
from ..reports.curves import (
    BASELINE,
    BASELINES,
    CUT_OFF_COLUMNS,
    EXPLOITABILITY,
    RUN_COLUMNS,
    as_written,
    learning_curve,
    read_metrics,
    write_metrics,
)
from ..reports.figures import draw_curves
from ..support.run_files import METRICS_FILE, START_FILE
from ..support.storage import unless_in_use
from ..support.terminal import console, printable
from ..tournament.counts import Counts
from ..tournament.duel import play_duel
from .clock import Clock
from .health import Health
from .learner import Learner

CURVE_FILE = "curve.png"
# Holds all the rows while a spreadsheet has locked metrics.csv.
PENDING_FILE = "metrics-pending.csv"
# A run of so many steps reports at marks that depend on nothing else. They are multiples of any
# usual rollout, and the gaps between them grow.
MARK, LONGEST_MARK_GAP = 2**17, 2**23
# Rounds against each baseline in a report. One round of two players scores about this many points.
BASELINE_GAMES, POINTS_PER_ROUND = 2000, 50
# An untrained player may draw for thousands of turns, and measuring that would eat the budget.
BASELINE_TURNS = 500
START_SHARE = 0.1  # of those games, at step 0, where most may last that long
_LABEL = "The policy in training"
_NO_ROOM = "Warning: too little memory is free, so the metrics leave out the exploitability."


class Reporter:
    """A context manager that owns a run's logs, and its progress bar in the terminal.

    Attributes:
        warning: What `Health` found at the latest report, or None.
        solving_seconds: What the exploitability took at the latest report, or 0 if there is none.
    """

    def __init__(self, learner: Learner, folder: Path):
        self._learner, self._folder = learner, folder
        rules = Rules.resolve(learner.plan.rules)
        self._rules = Rules.resolve(rules, max_turns=min(rules.max_turns, BASELINE_TURNS))
        self._baselines = {name: Player(load(name), name) for name in BASELINES}
        self._play_baselines(Rules(max_turns=9), rounds=1)  # compiles before the clock starts
        self._health = Health(learner.plan, learner.settings)
        self._health.record(learner.steps, learner.games, learner.cut_off)
        self._reported_steps, self._reported_seconds = learner.steps, learner.seconds
        self._first_fault: FaultReport | None = None
        self.warning: str | None = None

        # Rows logged after the checkpoint are dropped, since their work is done again.
        self._rows = [row for row in _read_rows(folder) if row["steps"] <= learner.steps]
        self._board = SummaryWriter(str(folder / "tensorboard"), purge_step=learner.steps + 1)
        columns = BarColumn(None), TaskProgressColumn(), TextColumn("{task.description}")
        self._bar = Progress(
            *columns, console=console(stderr=True), refresh_per_second=4, transient=True
        )
        self._task = self._bar.add_task("starting", total=1)
        self._meter = self._new_meter(rules) if learner.progress < 1 else None
        self.solving_seconds = 0.0
        if not learner.steps:
            self._measure_start()

    def __enter__(self) -> Self:
        if self._bar.console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar.console.is_terminal:
            self._bar.stop()
        self._board.close()
        if (self._folder / PENDING_FILE).exists():
            self._write_rows()

    def show_progress(self) -> None:
        """Move the progress bar after an iteration, and warn of the opponents' first fault."""
        learner = self._learner
        self._health.record(learner.steps, learner.games, learner.cut_off)
        if (fault := learner.opponents.stats.first_fault) is not self._first_fault:
            self._first_fault = fault
            self.warn(f"Warning: {fault}\nPlay goes on, and such faults are counted.")
        minutes, rest = divmod(int(learner.seconds), 60)
        speed = learner.steps / max(learner.seconds, 1e-9)
        status = f"{minutes}:{rest:02}  {learner.steps:,} steps  {speed:,.0f} a second"
        self._bar.update(self._task, completed=learner.progress, description=status)

    def report(self, metrics: Mapping[str, float], clock: Clock) -> dict[str, float] | None:
        """Measure the policy, log a row with the learner's `metrics`, and return a copy of it.

        Returns None if there are no new steps. `clock` is paused for the exploitability, whose cost
        depends on the model and the free memory, so that equal budgets train for equally long.
        """
        learner, steps, seconds = self._learner, self._learner.steps, self._learner.seconds
        if steps == self._reported_steps:
            return None
        results = self._play_baselines(self._rules, BASELINE_GAMES)
        speed = (steps - self._reported_steps) / (seconds - self._reported_seconds)
        self._reported_steps, self._reported_seconds = steps, seconds

        row = self._row_of(results) | {"steps_per_second": speed}
        with clock.paused():
            row |= self._measure_exploitability()
        _add_metrics(row, metrics)
        self._rows.append(row)
        self._write_rows()
        for name, value in row.items():
            self._board.add_scalar(name, value, steps)
        self._board.flush()

        parts = [f"{seconds:5.0f} s {steps:>13,} steps {speed:>8,.0f}/s"]
        parts += map(_describe_result, results, results.values())
        if EXPLOITABILITY in row:
            parts.append(f"exploitability {row[EXPLOITABILITY]:.4f}")
        parts.append(_describe_timings(metrics))
        if learner.fallbacks and (words := describe_fallbacks(learner.fallbacks)):
            parts.append(f"So far the opponents {words}.")
        self._bar.console.print(printable("  ".join(filter(None, parts))), soft_wrap=True)
        self.warning = self._health.warning(results[BASELINE], is_at_end=learner.progress >= 1)
        return as_written(row)

    def warn(self, warning: str | None) -> None:
        """Print the warning, if there is one, above the progress bar."""
        if warning is not None:
            self._bar.console.print(printable(warning), style="yellow", soft_wrap=True)

    def draw_curve(self) -> None:
        """Draw curve.png: the win rate against each baseline, and any exploitability, so far."""
        rows = [*read_metrics(self._folder / START_FILE).rows, *self._rows]
        curves = {f"against {name}": learning_curve(rows, name) for name in BASELINES}
        exact = {row["steps"]: row[EXPLOITABILITY] for row in self._rows if EXPLOITABILITY in row}
        with unless_in_use(self._folder / CURVE_FILE, self.warn) as path:
            draw_curves(path, curves, self._rules.teams, exact)
        gc.collect()  # a figure is megabytes in cycles, which a run seldom has cause to collect

    def _measure_start(self) -> None:
        """Measure the policy before it trains, so that its curves begin at step 0."""
        row = self._row_of(self._play_baselines(self._rules, int(BASELINE_GAMES * START_SHARE)))
        write_metrics(self._folder / START_FILE, [row])
        for name, value in row.items():
            self._board.add_scalar(name, value, 0)

    def _row_of(self, results: Mapping[str, Counts]) -> dict[str, float]:
        """Return the columns that say how far the run is, and how it did against the baselines."""
        learner = self._learner
        row = {"steps": learner.steps, "seconds": learner.seconds, "games": learner.games}
        for name, prefix in BASELINES.items():
            columns = (f"{prefix}{column}" for column in ("win_rate", "low", "high"))
            row |= zip(columns, results[name].win_rate(0), strict=True)
            row[CUT_OFF_COLUMNS[name]] = results[name].truncated
        row |= {f"opponent_{name}": count for name, count in learner.fallbacks.items()}
        return row | {"yardstick_games": results[BASELINE].games}

    def _new_meter(self, rules: Rules) -> ExploitabilityMeter | None:
        """Return the meter of the run's table, or None if the table cannot be solved here."""
        try:
            return ExploitabilityMeter(rules) if can_be_solved(rules) else None
        except UnoError:  # the table has more histories than were estimated
            return None
        except MemoryError as error:
            self.warn(f"{_NO_ROOM} {error}")
            return None

    def _measure_exploitability(self) -> dict[str, float]:
        """Return the column of the sampled policy's exploitability, if it can be measured."""
        if self._meter is None:
            return {}
        began, player = time.monotonic(), Player(self._learner.player(), _LABEL)
        try:
            exploitability = self._meter.measure(player, sampled=True)
        except MemoryError as error:
            self._meter, self.solving_seconds = None, 0.0
            self.warn(f"{_NO_ROOM} {error}")
            return {}
        self.solving_seconds = time.monotonic() - began
        return {EXPLOITABILITY: exploitability}

    def _play_baselines(self, rules: Rules, rounds: int) -> dict[str, Counts]:
        """Play about so many rounds against each baseline, and return the results by its name."""
        learner = self._learner
        games = max(1, rounds // (1 + (rules.target_score or 0) // POINTS_PER_ROUND))
        player = Player(learner.player(), _LABEL)
        # Each seed of a sweep gets deals of its own, so that their spread shows all the noise.
        seed = int(np.random.default_rng([learner.plan.seed, learner.steps]).integers(2**62))
        return {
            name: play_duel(player, baseline, rules, games, seed)
            for name, baseline in self._baselines.items()
        }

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


def next_mark(steps: int) -> int:
    """Return the first step count after `steps` at which a run with `--steps` reports."""
    mark = 0
    while mark <= steps and (gap := MARK * (1 + mark // (4 * MARK))) < LONGEST_MARK_GAP:
        mark += gap
    return mark if mark > steps else steps + LONGEST_MARK_GAP - (steps - mark) % LONGEST_MARK_GAP


def newest_metrics(folder: Path) -> Path:
    """Return the file that holds all the rows of the run's metrics."""
    return folder / (PENDING_FILE if (folder / PENDING_FILE).exists() else METRICS_FILE)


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


def _add_metrics(row: dict[str, float], metrics: Mapping[str, float]) -> None:
    """Add an algorithm's metrics to a row, with `algorithm_` before a name that the run uses."""
    for name, value in metrics.items():
        column = name
        while column in row or column.lower() in RUN_COLUMNS:
            column = f"algorithm_{column}"
        row[column] = float(value)


def _describe_result(baseline: str, counts: Counts) -> str:
    rate, low, high = counts.win_rate(0)
    cut_off = f", {counts.truncated:,} cut off" if counts.truncated else ""
    return f"v {baseline} {rate:.1%} ({low:.1%} to {high:.1%}, {counts.games:,} games{cut_off})"


def _describe_timings(metrics: Mapping[str, float]) -> str:
    """Return each part's share of an iteration's time, as in "rollout 40% update 60%"."""
    keys = [key for key in metrics if key.endswith("_seconds") and 0 < metrics[key] < math.inf]
    total = sum(metrics[key] for key in keys)
    return " ".join(f"{key.removesuffix('_seconds')} {metrics[key] / total:.0%}" for key in keys)
