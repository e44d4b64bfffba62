"""A training run's `metrics.csv`, and the learning curve in it."""

import contextlib
import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from uno_env.support.files import open_text, write_atomically
from uno_env.text.words import counted

# The opponents that a run's progress is measured against, and how their columns' names start.
# `greedy` stops telling players apart near 70%, and `champion` tells little about weak ones.
BASELINE = "greedy"
BASELINES = {BASELINE: "", "champion": "champion_"}
CUT_OFF_COLUMNS = {name: f"{prefix or 'yardstick_'}cut_off" for name, prefix in BASELINES.items()}
EXPLOITABILITY = "exploitability"
# The columns that a run fills itself. An algorithm's metrics add others.
RUN_COLUMNS = frozenset(
    ["steps", "seconds", "games", "steps_per_second", EXPLOITABILITY]
    + [prefix + name for prefix in BASELINES.values() for name in ("win_rate", "low", "high")]
    + ["yardstick_games", *CUT_OFF_COLUMNS.values()]
)
_DIGITS = ".12g"


class Metrics(NamedTuple):
    """The contents of a `metrics.csv`: the numeric cells of each row, by column name."""

    rows: list[dict[str, float]]
    is_whole: bool  # false if a cell is no number, as after some spreadsheets have saved the file


class Point(NamedTuple):
    """One point of a learning curve: a win rate and its 95% interval, after so many steps."""

    steps: float
    seconds: float
    games: float  # those that measured the win rate; 0 if the file does not say
    win_rate: float
    low: float
    high: float
    cut_off: float = 0  # how many of those games were truncated, which nobody wins


def read_metrics(path: Path) -> Metrics:
    """Read the numeric cells of a `metrics.csv`. A missing file has no rows.

    The names of the run's own columns are read in any case. An algorithm's keep theirs.
    """
    try:
        with open_text(path) as lines:
            cells = list(csv.DictReader(lines))
    except (OSError, csv.Error):
        return Metrics([], is_whole=not path.exists())
    rows: list[dict[str, float]] = [{} for _ in cells]
    for row, texts in zip(rows, cells, strict=True):
        for name, text in texts.items():
            with contextlib.suppress(ValueError, TypeError):
                number = float(text)
                row[name.lower() if name.lower() in RUN_COLUMNS else name] = number
    filled = sum(bool(text) for texts in cells for text in texts.values())
    return Metrics(rows, is_whole=filled == sum(map(len, rows)))


def write_metrics(path: Path, rows: Sequence[Mapping[str, float]]) -> None:
    """Write rows as CSV, with the last row's columns first and then any others."""
    text = io.StringIO()
    columns = list(dict.fromkeys(name for row in reversed(rows) for name in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: f"{value:{_DIGITS}}" for key, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue())


def as_written(row: Mapping[str, float]) -> dict[str, float]:
    """Return a copy of a row with the digits that `write_metrics` keeps. Counts stay integers."""
    return {
        name: value if isinstance(value, int) else float(f"{value:{_DIGITS}}")
        for name, value in row.items()
    }


def curve_remarks(curves: Iterable[Sequence[Point]]) -> str:
    """Return the sentences that name these curves' late start and truncated games, if any."""
    drawn, remarks = [curve for curve in curves if curve], []
    if start := max((curve[0].steps for curve in drawn), default=0):
        remarks.append(f"The first measurement is as late as step {start:,.0f}.")
    if most := max((point.cut_off for curve in drawn for point in curve), default=0):
        games = counted(math.ceil(most), "game")
        remarks.append(f"Truncated, and won by nobody: up to {games} of a measurement.")
    return " ".join(remarks)


def learning_curve(rows: Iterable[Mapping[str, float]], against: str = BASELINE) -> list[Point]:
    """Return the win rates against one baseline, sorted by steps, skipping incomplete rows."""
    cut_off = CUT_OFF_COLUMNS[against]
    filled = ({"yardstick_games": 0.0, cut_off: 0.0, **row} for row in rows)
    interval = [BASELINES[against] + name for name in ("win_rate", "low", "high")]
    columns = ["steps", "seconds", "yardstick_games", *interval, cut_off]
    points = (Point(*(row.get(name, math.nan) for name in columns)) for row in filled)
    return sorted(
        point
        for point in points
        if all(0 <= value < math.inf for value in point)
        and point.low <= point.win_rate <= point.high <= 1
    )
