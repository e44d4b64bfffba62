"""A training run's `metrics.csv`, and the learning curve in it."""

import contextlib
import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from uno_env.support.files import open_text, write_atomically

# The opponent that a run's progress is measured against.
YARDSTICK = "greedy"


class Metrics(NamedTuple):
    rows: list[dict[str, float]]
    is_whole: bool  # false if a cell is no number, as after some spreadsheets have saved the file


class Point(NamedTuple):
    """The columns of a run's metrics that a curve needs."""

    steps: float
    seconds: float
    yardstick_games: float  # behind the win rate; 0 if the file does not say
    win_rate: float
    low: float
    high: float


def read_metrics(path: Path) -> Metrics:
    """The cells that are numbers, by row. A file that is missing has no rows."""
    try:
        with open_text(path) as lines:
            cells = list(csv.DictReader(map(str.lower, lines)))
    except (OSError, csv.Error):
        return Metrics([], is_whole=not path.exists())
    rows: list[dict[str, float]] = [{} for _ in cells]
    for row, texts in zip(rows, cells, strict=True):
        for name, text in texts.items():
            with contextlib.suppress(ValueError, TypeError):
                row[name] = float(text)
    filled = sum(bool(text) for texts in cells for text in texts.values())
    return Metrics(rows, is_whole=filled == sum(map(len, rows)))


def write_metrics(path: Path, rows: Sequence[Mapping[str, float]]) -> None:
    """With the columns of the last row."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[-1]), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: f"{value:.12g}" for key, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue())


def learning_curve(rows: Iterable[Mapping[str, float]]) -> list[Point]:
    """By steps, and without the rows that hold no whole measurement."""
    filled = ({"yardstick_games": 0.0, **row} for row in rows)
    points = (Point(*(row.get(name, math.nan) for name in Point._fields)) for row in filled)
    return sorted(
        point
        for point in points
        if all(0 <= value < math.inf for value in point)
        and point.low <= point.win_rate <= point.high <= 1
    )


def draw_curve(path: Path, curve: Sequence[Point], players: int) -> None:
    steps, rate, low, high = (
        [getattr(point, name) for point in curve] for name in ("steps", "win_rate", "low", "high")
    )
    games = curve[-1].yardstick_games if curve else 0
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.fill_between(steps, low, high, alpha=0.25, linewidth=0, label="95% interval")
    axes.plot(steps, rate, marker=".", label=f"{games:,.0f} games a point")
    axes.axhline(1 / players, color="gray", linestyle=":", label="fair share")
    axes.set(xlabel="steps", ylabel=f"win rate against {YARDSTICK}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_atomically(path, picture.getvalue())
