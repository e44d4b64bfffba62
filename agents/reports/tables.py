"""A tournament's results as tables: in the terminal, and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from uno_env.support.files import write_atomically
from uno_env.text.words import counted

from ..support.terminal import console
from ..tournament.matchups import Entry
from . import wording
from .caveats import all_notes, caveats_of
from .results_text import sections, win_rate_verdicts
from .sections import Section, Verdict
from .wording import Pairs, one_line

_MOST_VERDICTS_LISTED = 10
UNLIMITED = 10_000
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, results: Entry, key: str) -> None:
    """Write one list of the results. Each row has its own caveats in the column `notes`."""
    if not results[key]:
        path.unlink(missing_ok=True)
        return
    text = io.StringIO()
    writer = csv.DictWriter(text, [*results[key][0], "notes"])
    writer.writeheader()
    for entry in results[key]:
        row = entry | {"notes": " ".join(caveats_of(results, key, entry))}
        texts = row.keys() & {"player", "opponent", "partner", "notes"}
        writer.writerow(row | {name: _as_text(row[name]) for name in texts})
    write_atomically(path, text.getvalue())


def _as_text(label: str) -> str:
    """Return a CSV cell, with a leading `'` if a spreadsheet would run it as a formula."""
    line = one_line(label)
    return f"'{line}" if line.lstrip().startswith(_FORMULA_STARTS) else line


def summary(results: Entry) -> str:
    """Return the text that `print_summary` prints."""
    screen = console()
    screen.file = text = io.StringIO()
    print_summary(results, screen)
    return text.getvalue().strip("\n")


def print_summary(results: Entry, screen: Console) -> None:
    """Print the win rates, ratings, verdicts, `sections` and notes of a tournament.

    With groups, their win rates and verdicts replace those between single runs.
    """
    if not screen.is_terminal:  # a log has no width to keep to
        screen.width = UNLIMITED
    if not results["group_matchups"]:
        print_heading(screen, f"Win rates, {wording.games_played(results)}")
        screen.print(f"{wording.table_format(results)} 95% intervals are in brackets.")
        _print_rates(results, wording.matchups_by_pair(results), screen)
    if results["partnerships"]:
        print_heading(screen, "Beside each partner")
        screen.print(wording.PARTNERS_NOTE)
        _print_rates(results, wording.partnerships_by_pair(results), screen)
    if results["ratings"]:
        print_heading(screen, f"Elo ratings, with {one_line(results['anchor'])} at 0")
        screen.print(_rating_table(results))
        if overlap := wording.overlap_note(results):
            screen.print(one_line(overlap))
    if results["group_matchups"]:
        _print_groups(results, screen)
    elif results["ratings"]:
        print_heading(screen, "Verdicts" if results["sprt"] else "Verdicts, with Holm's correction")
        for line in _verdict_lines(results):
            screen.print(one_line(line))
    for section in sections(results):
        print_section(section, screen)
    notes = all_notes(results)
    if reused := results.get("reused"):
        notes.append(f"In all, {counted(reused, 'game')} were reused from {results['folder']}.")
    if notes:
        print_heading(screen, "Notes")
        for note in notes:
            screen.print(one_line(note))


def _print_rates(results: Entry, matchups: Pairs, screen: Console) -> None:
    """Print win rates in the first layout that fits: one line a cell, two lines, or a list."""
    layouts = (_cross_table(results, matchups, gap) for gap in " \n")
    screen.print(next((e for e in layouts if _fits(screen, e)), _matchup_list(results, matchups)))


def print_section(section: Section, screen: Console) -> None:
    print_heading(screen, section.title)
    if section.caption:
        screen.print(section.caption)
    rows = [[*map(str, row)] for row in section.rows]
    screen.print(new_table(section.headings, rows, section.labels))
    for line in [*_listed(section.verdicts), *section.notes]:
        screen.print(one_line(line))


def _print_groups(results: Entry, screen: Console) -> None:
    rows = [
        (e["player"], e["opponent"], str(e["seeds"]), wording.games_of(e), _cell(e, results))
        for e in results["group_matchups"]
    ]
    print_heading(screen, "Mean win rates of the groups, with 95% intervals over training seeds")
    screen.print(new_table(["group", "against", "seeds", "games", "win rate"], rows, labels=2))
    print_heading(screen, "Verdicts over training seeds, with Holm's correction")
    for entry in results["group_verdicts"]:
        verdict = f"{wording.verdict(entry)} ({wording.p_value(entry)})."
        screen.print(one_line(f"{verdict} {wording.edge(entry)}"))


def _fits(screen: Console, table: Table) -> bool:
    unlimited = screen.options.update_width(UNLIMITED)
    return Measurement.get(screen, unlimited, table).maximum <= screen.width


def print_heading(screen: Console, text: str) -> None:
    screen.print()
    screen.print(Text(text, "bold"))


def new_table(
    headings: Sequence[str], rows: Iterable[Sequence[str | Text]], labels: int = 1
) -> Table:
    """Return a table whose first `labels` columns are aligned left, and the others right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(
            Text(one_line(heading)), justify="left" if place < labels else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(one_line(cell)) if isinstance(cell, str) else cell for cell in row))
    return table


def _cell(entry: Entry | None, results: Entry, gap: str = " ") -> Text:
    """Return a win rate with its interval, in green or red if it clearly leads or trails."""
    if entry is None:
        return Text()
    if entry["win_rate"] is None:
        return Text("failed", "bold red")
    par = wording.par(results, entry)
    style = "green" if entry["low"] > par else "red" if entry["high"] < par else ""
    rate = wording.percent(entry["win_rate"]) + wording.mark(entry)
    return Text.assemble((rate, style), (f"{gap}({wording.span(entry)})", "dim"))


def _cross_table(results: Entry, matchups: Pairs, gap: str) -> Table:
    """Return the win rate of each row against each column, with `gap` before each interval."""
    labels = wording.ranking(results)
    rows: list[list[str | Text]] = [
        [row, *(_cell(matchups.get((row, column)), results, gap) for column in labels)]
        for row in labels
    ]
    return new_table(["", *labels], rows)


def _matchup_list(results: Entry, matchups: Pairs) -> Table:
    """Return the win rates with a row for each pair, for when a cross table is too wide."""
    labels = wording.ranking(results)
    pairs = sorted(matchups, key=lambda pair: labels.index(pair[0]))
    rows = [(a, b, _cell(matchups[a, b], results)) for a, b in pairs]
    table = new_table(["row", "column", "win rate"], rows, labels=2)
    table.columns[-1].no_wrap = True
    return table


def _rating_table(results: Entry) -> Table:
    seconds = {entry["player"]: entry["seconds_per_decision"] for entry in results["timing"]}
    rows = [
        (
            wording.marked(results, rating["player"]),
            wording.elo(rating["elo"]),
            f"{wording.elo(rating['low'])} to {wording.elo(rating['high'])}",
            wording.points(wording.points_per_round(results, rating["player"])),
            wording.duration(seconds[rating["player"]]).replace("µ", "u"),
        )
        for rating in results["ratings"]
    ]
    return new_table(["player", "Elo", "95% interval", "points a round", "a decision"], rows)


def _verdict_lines(results: Entry) -> list[str]:
    if results["sprt"]:
        return [f"{wording.verdict(results['verdicts'][0])}.", wording.sequential_test(results)]
    return _listed(win_rate_verdicts(results))


def _listed(verdicts: Sequence[Verdict]) -> list[str]:
    """Return a line for each verdict or, if there are many, for each that is not clear."""
    shown, closing = verdicts, []
    if len(verdicts) > _MOST_VERDICTS_LISTED:
        shown = [each for each in verdicts if not each.is_clear]
        clear = len(verdicts) - len(shown)
        closing = [f"In {clear} of {len(verdicts)} pairs, one player is better."]
    return [f"{each.claim} ({each.grounds})." for each in shown] + closing
