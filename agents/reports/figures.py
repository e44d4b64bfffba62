"""Charts as files: PNG for a run's folder, and PDF for a paper."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter, StrMethodFormatter

from uno_env.support.files import write_atomically

from ..tournament.matchups import Entry
from .caveats import caveats
from .curves import Point, curve_remarks
from .wording import marked, one_line

# Okabe and Ito's palette, which suits color-blind readers. Dashes tell the lines apart in print.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777")
_DASHES = ("-", "--", "-.", ":")
STYLE: dict[Any, Any] = {
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # a label's dollar signs are text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_LEAST_EXPLOITABILITY = 1e-6  # a logarithmic scale has no zero
_PAPER_WIDTH = 5.5
_LINE_LENGTH = 65  # in letters, under a figure of that width


def draw_curves(
    path: Path,
    curves: Mapping[str, Sequence[Point]],
    teams: int,
    exploitability: Mapping[float, float] | None = None,
    *,
    against: str | None = None,
) -> None:
    """Save a chart of labelled learning curves, with a line at the fair share of `1 / teams`.

    `exploitability`, by steps, goes into a second chart under the first.
    """
    with matplotlib.rc_context(STYLE):
        axes = new_axes(path, 3.6)
        lines = []
        for place, curve in enumerate(curves.values()):
            steps, rate, low, high = (
                [getattr(point, name) for point in curve]
                for name in ("steps", "win_rate", "low", "high")
            )
            lines.append(draw_band(axes, place, (steps, rate, low, high), alpha=0.2, marker="."))
        lines.append(axes.axhline(1 / teams, color="gray", linewidth=0.6))
        add_legend(axes, lines, [*curves, "fair share"], "lower right")
        games = max((curve[-1].games for curve in curves.values() if curve), default=0)
        remarks = textwrap.wrap(curve_remarks(curves.values()), _LINE_LENGTH)
        title = "\n".join([f"95% intervals; {games:,.0f} games a measurement", *remarks])
        axes.set_title(title, size="small", loc="left")
        axes.set_xlim(left=0)
        axes.set(xlabel="steps", ylabel=f"win rate against {against}" if against else "win rate")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if exploitability:
            _draw_exploitability(axes, exploitability)
        save(axes, path)


def _draw_exploitability(above: Axes, by_steps: Mapping[float, float]) -> None:
    """Draw the exploitability on a logarithmic scale, under a chart over the same steps."""
    axes = above.inset_axes((0, -0.85, 1, 0.7), sharex=above)
    values = [max(value, _LEAST_EXPLOITABILITY) for value in by_steps.values()]
    axes.plot(list(by_steps), values, color=COLORS[2], marker=".")
    axes.set(xlabel="steps", ylabel="exploitability", yscale="log")
    axes.set_ylim(10 ** math.floor(math.log10(0.9 * min(values))), 0.5)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(axis="y", which="both", alpha=0.25)
    axes.set_title("exact, for the policy when sampled", size="small", loc="left")
    above.set_xlabel("")


def draw_ratings(path: Path, results: Entry) -> None:
    """Save a chart of the Elo ratings and their intervals, with the caveats under it."""
    ratings = results["ratings"]
    notes = [line for note in caveats(results) for line in textwrap.wrap(note, _LINE_LENGTH)]
    lines = [f"Elo, with {results['anchor']} at 0", *notes]
    with matplotlib.rc_context(STYLE):
        axes = new_axes(path, 0.2 + 0.29 * len(ratings))
        places, elo = range(len(ratings)), [each["elo"] for each in ratings]
        reaches = [[abs(each[end] - each["elo"]) for each in ratings] for end in ("low", "high")]
        axes.axvline(0, color="gray", linewidth=0.6)
        axes.errorbar(elo, places, xerr=reaches, fmt="o", color=COLORS[0], markersize=4, capsize=2)
        axes.set_yticks(places, [one_line(marked(results, each["player"])) for each in ratings])
        axes.set(xlabel="\n".join(map(one_line, lines)), ylim=(len(ratings) - 0.5, -0.5))
        save(axes, path)


def draw_band(
    axes: Axes, place: int, columns: Sequence[Sequence[float]], alpha: float, marker: str = ""
) -> Line2D:
    """Draw a chart's curve number `place` in its interval. `columns` are x, y, low and high."""
    x, y, low, high = columns
    color, dashes = COLORS[place % len(COLORS)], _DASHES[place % len(_DASHES)]
    axes.fill_between(x, low, high, color=color, alpha=alpha, linewidth=0)
    return axes.plot(x, y, color=color, linestyle=dashes, marker=marker)[0]


def add_legend(axes: Axes, lines: Sequence[Line2D], labels: Sequence[str], corner: Any) -> None:
    """Name the lines in a legend, whatever their labels hold."""
    # The texts are set afterwards, since a legend drops labels that start with an underscore.
    legend = axes.legend(lines, ["."] * len(lines), loc=corner, edgecolor="none")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(one_line(label))


def new_axes(path: Path, height: float) -> Axes:
    """Return the axes of a new figure. Saving fits the picture around them and their labels."""
    scale = 1 if path.suffix == ".pdf" else 1.25
    return Figure((scale * _PAPER_WIDTH, scale * height), dpi=110).subplots()


def save(axes: Axes, path: Path) -> None:
    picture, kind = io.BytesIO(), path.suffix[1:]
    assert isinstance(axes.figure, Figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks shows as a box
        axes.figure.savefig(
            picture,
            format=kind,
            bbox_inches="tight",
            metadata={"CreationDate": None} if kind == "pdf" else None,
        )
    write_atomically(path, picture.getvalue())
