"""A tournament's results as one offline page."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import jinja2
from matplotlib.ticker import MaxNLocator

from uno_env.render import theme
from uno_env.support.files import write_atomically
from uno_env.text.words import counted

from ..records.file import GAMES_ON_A_PAGE
from ..tournament.matchups import Entry
from ..tournament.plan import TournamentPlan
from ..tournament.statistics import BETTER
from . import wording
from .caveats import all_notes
from .curves import BASELINES, Point, curve_remarks
from .figures import COLORS
from .results_text import sections, win_rate_verdicts
from .run_curves import curve_of, curves_by_baseline

# The most intervals between an axis's ticks. Rounding its ends outward may add one more.
_STEPS = 5
# The colors of a heat map never run over less than this, so that noise stays pale.
_LEAST_HEAT_RANGE = 0.1
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    finalize=lambda value: wording.one_line(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Axis(NamedTuple):
    """A scale from one round number to another."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], least_step: float) -> "Axis":
        """Return an axis that covers the values, with ticks at multiples of `least_step`."""
        steps = [value / least_step for value in values]
        low = math.floor(min(steps))
        locator = MaxNLocator(_STEPS, steps=[1, 2, 5, 10], integer=True)
        ticks = locator.tick_values(low, max(*steps, low + 1))
        return cls([least_step * round(tick) for tick in ticks])

    def at(self, value: float) -> float:
        """Return the place of `value`, in percent of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def write_report(path: Path, results: Entry, plan: TournamentPlan) -> None:
    """Write `report.html`. `plan` says where the entrants' learning curves are."""
    fair, ratings = 1 / plan.rules.teams, results["ratings"]
    played = [entry for entry in results["matchups"] if not entry["failed"]]
    leads = [abs(entry["win_rate"] - wording.par(results, entry)) for entry in played]
    by_run = {
        each.label: {f"against {name}": c for name in BASELINES if (c := curve_of(each, name))}
        for each in plan.entrants
    }
    curves = {label: chart for label, chart in by_run.items() if chart}
    pooled = curves_by_baseline(plan) if plan.groups else {}
    page = TEMPLATES.get_template("report.html").render(
        results=results,
        words=wording,
        counted=counted,
        notes=all_notes(results),
        theme=theme,
        rules=str(plan.rules),
        headline=_headline(results),
        labels=wording.ranking(results),
        matchups=wording.matchups_by_pair(results),
        verdicts=win_rate_verdicts(results),
        elo_axis=Axis.over([0, *(each[end] for each in ratings for end in ("low", "high"))], 1),
        heat_range=max([_LEAST_HEAT_RANGE * 2 * fair, *leads]),
        sections=sections(results),
        curve_remarks=curve_remarks,
        games_on_a_page=GAMES_ON_A_PAGE,
        curves=curves,
        curve_axis=_axis_of(curves, fair),
        pooled={name: (chart, _axis_of({name: chart}, fair)) for name, chart in pooled.items()},
        colors=COLORS,
    )
    write_atomically(path, page)


def _axis_of(charts: Mapping[str, Mapping[str, list[Point]]], fair: float) -> Axis:
    """Return one win-rate axis that covers the intervals of every curve in the charts."""
    curves = [curve for chart in charts.values() for curve in chart.values()]
    return Axis.over([end for c in curves for p in c for end in (p.low, p.high)] or [fair], 0.01)


def _headline(results: Entry) -> str:
    """Return the page's title, which names a winner only if its verdicts beat every rival."""
    if not results["ratings"]:
        return "No matchup finished"
    names, verdicts = [each["player"] for each in results["ratings"]], results["verdicts"]
    if results["group_verdicts"]:
        verdicts, names = results["group_verdicts"], [each["group"] for each in results["groups"]]
        if len(names) == 1:  # a lone group's rivals are the single players
            names += [each["opponent"] for each in results["group_matchups"]]
    wins = {(each["player"], each["opponent"]) for each in verdicts if each["verdict"] == BETTER}
    for best in names:
        beaten = [other for other in names if (best, other) in wins]
        if len(beaten) == len(names) - 1 > 0:
            return f"{best} beats {beaten[0] if len(beaten) == 1 else f'all {len(beaten)} rivals'}"
    return "No clear winner"
