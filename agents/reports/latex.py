"""A tournament's results for a paper: tables in LaTeX, and figures as PDF."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from uno_env.support.files import write_atomically

from ..tournament.matchups import Entry
from ..tournament.plan import TournamentPlan
from . import figures, wording
from .caveats import caveats, coach_note
from .curves import BASELINES
from .results_text import sections
from .run_curves import curves_by_baseline
from .sections import Figure, Section

# Past this many players, a cross table is wider than a page.
_MOST_COLUMNS = 4
_ROWS_ON_A_PAGE = 40
_FILES = {
    *(f"{name}.tex" for name in ("partners", "ratings", "groups", "group_verdicts")),
    *(f"{name}.tex" for name in ("coach", "coach_verdicts", "nash", "usage")),
    *(f"{name}.pdf" for name in ("ratings", *(f"curves_{each}" for each in BASELINES))),
}
PREAMBLE = r"""% Shows every table and figure in this folder. In a paper, the tables need booktabs.
\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{lmodern,amssymb,booktabs,graphicx}
\setlength{\parindent}{0pt}
\raggedright
\begin{document}
"""


def escaped(label: str) -> str:
    """Return a label as LaTeX that pdflatex prints literally.

    A letter that its fonts lack is shown as its code point.
    """
    return "{" + "".join(map(_escaped_character, wording.one_line(label))) + "}"


def _escaped_character(character: str) -> str:
    name = unicodedata.name(character, "")
    is_greek = name.startswith("GREEK") and "WITH" not in name
    if character.isascii() or character <= "\xff" or name.startswith("LATIN") or is_greek:
        code = unicode_to_latex(character, unknown_char_policy="unihex", unknown_char_warning=False)
        # TeX would join these with the next character into another.
        return f"{code}{{}}" if character in "-,'`!?" else str(code)
    return f"[U+{ord(character):04X}]"


def write_latex(folder: Path, results: Entry, plan: TournamentPlan) -> None:
    """Write the results' tables and figures into `folder`, with an `all.tex` that shows them all.

    Each table is a bare `tabular`, so that the paper gives it its own float and caption.
    """
    seats = wording.table_format(results)
    tables = {
        "win_rates": (
            f"{seats} In percent with 95% intervals; {wording.games_played(results)}.",
            _win_rates(results, wording.matchups_by_pair(results), plan.rules.teams == 2),
        )
    }
    if beside := wording.partnerships_by_pair(results):
        tables["partners"] = (wording.PARTNERS_NOTE, _win_rates(results, beside, False))
    if results["ratings"]:
        tables["ratings"] = (f"Elo, with {results['anchor']} at 0.", _ratings(results))
    if results["group_matchups"]:
        note = "Mean win rates of the groups in percent, with 95% intervals over training seeds."
        tables = {
            "groups": (note, _groups(results)),
            "group_verdicts": (wording.EDGE_NOTE, _verdicts(results["group_verdicts"], "edge")),
        } | tables
    for section in sections(results):
        tables[section.name] = (section.caption, section_table(section))
    if verdicts := results["coach_verdicts"]:
        note = "The gap between two players' mean losses, in points, with its 95% interval."
        tables["coach_verdicts"] = (
            note,
            _verdicts(verdicts, "gap") + footnotes([coach_note(results)]),
        )
    folder.mkdir(exist_ok=True)
    parts = []
    # The caveats go into each table's own file, so that no paper shows a result without them.
    notes = footnotes(caveats(results))
    for name, (note, table) in tables.items():
        write_atomically(folder / f"{name}.tex", f"% {wording.one_line(note)}\n{table}{notes}")
        parts.append(f"{escaped(note)}\\par\\nopagebreak\\medskip\\input{{{name}}}")

    pictures = []
    if results["ratings"]:
        figures.draw_ratings(folder / "ratings.pdf", results)
        pictures.append("ratings")
    for against, curves in curves_by_baseline(plan).items():
        path = folder / f"curves_{against}.pdf"
        figures.draw_curves(path, curves, plan.rules.teams, against=against)
        pictures.append(f"curves_{against}")
    parts += [f"\\includegraphics{{{name}}}" for name in pictures]
    written = {*(f"{name}.tex" for name in tables), *(f"{name}.pdf" for name in pictures)}
    for name in _FILES - written:  # left over from earlier results
        (folder / name).unlink(missing_ok=True)
    body = "\\par\\bigskip\n".join(parts)
    write_atomically(folder / "all.tex", f"{PREAMBLE}{body}\n\\end{{document}}\n")


def section_table(section: Section) -> str:
    """Return a section's table and its notes."""
    labels = section.labels
    rows = [
        [*(escaped(str(name)) for name in row[:labels]), *map(_cell, row[labels:])]
        for row in section.rows
    ]
    columns = ("l" * labels).ljust(len(section.headings), "r")
    return _paged(columns, [*map(escaped, section.headings)], rows) + footnotes(section.notes)


def _cell(cell: str | Figure) -> str:
    if isinstance(cell, str):
        return _figure(cell)
    if cell.value == wording.MISSING:
        return "--"
    span = "" if cell.low is None else f" {{\\footnotesize(${cell.low}$ to ${cell.high}$)}}"
    return f"${cell.value}${span}"


def footnotes(notes: Iterable[str]) -> str:
    """Return the notes as small paragraphs, to go under a table."""
    return "".join(f"\\par{{\\footnotesize {escaped(note)}}}\n" for note in notes)


def _figure(text: str) -> str:
    """Return a figure of ours as LaTeX, with true minus signs."""
    return re.sub(r"-(?=\d)", "$-$", text.replace("%", r"\%"))


def _win_rates(results: Entry, matchups: wording.Pairs, is_one_order_enough: bool) -> str:
    """Return a cross table of win rates or, for many players, a list of the pairs."""
    labels = wording.ranking(results)
    if len(labels) <= _MOST_COLUMNS:
        rows = [[escaped(a), *(_rate(matchups.get((a, b))) for b in labels)] for a in labels]
        return _tabular("l" + "r" * len(labels), ["", *map(escaped, labels)], rows)
    pairs = [
        (a, b)
        for place, a in enumerate(labels)
        for b in labels[place + 1 if is_one_order_enough else 0 :]
        if (a, b) in matchups
    ]
    rows = [[escaped(a), escaped(b), _rate(matchups[a, b])] for a, b in pairs]
    return _paged("llr", ["row", "column", "win rate"], rows)


def _ratings(results: Entry) -> str:
    rows = [
        [
            escaped(wording.marked(results, each["player"])),
            f"${wording.elo(each['elo'])}$",
            f"${wording.elo(each['low'])}$ to ${wording.elo(each['high'])}$",
        ]
        for each in results["ratings"]
    ]
    return _tabular("lrr", ["player", "Elo", r"95\% interval"], rows)


def _groups(results: Entry) -> str:
    rows = [
        [
            escaped(e["player"]),
            str(e["seeds"]),
            escaped(e["opponent"]),
            wording.games_of(e),
            _rate(e),
        ]
        for e in results["group_matchups"]
    ]
    return _tabular("lrlrr", ["method", "seeds", "opponent", "games", "win rate"], rows)


def _verdicts(entries: Sequence[Entry], size: str) -> str:
    """Return verdicts as a table. `size` is "edge" between win rates, or "gap" between losses."""

    def lead(entry: Entry) -> str:
        if size == "gap":
            return _figure(f"{wording.loss(entry['gap'])} ({wording.loss_span(entry)})")
        return "${}$ (${}$ to ${}$)".format(*wording.edge_points(entry))

    rows = [
        [
            escaped(e["player"]),
            escaped(e["opponent"]),
            lead(e),
            f"${wording.p_value(e)}$",
            e["verdict"],
        ]
        for e in entries
    ]
    return _paged("llrrl", ["ahead", "behind", size, "Holm", "verdict"], rows)


def _rate(entry: Entry | None) -> str:
    if entry is None or entry["win_rate"] is None:
        return "" if entry is None else "failed"
    rate = f"{100 * entry['win_rate']:.1f}{wording.mark(entry)}"
    return f"{rate} {{\\footnotesize({wording.span(entry, '--')})}}"


def _paged(columns: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return the rows as a `tabular` for each page that they fill."""
    parts = (rows[at : at + _ROWS_ON_A_PAGE] for at in range(0, len(rows), _ROWS_ON_A_PAGE))
    return "\n".join(_tabular(columns, headings, part) for part in parts)


def _tabular(columns: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (" & ".join(cells) + r" \\" for cells in (headings, *rows))
    lines = [r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, "\\end{tabular}\n"])
