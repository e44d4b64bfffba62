"""From a record file to its replay page, and to each player's mean loss."""

import contextlib
import itertools
from collections.abc import Generator, Sequence
from pathlib import Path

from rich.progress import track
from rich.table import Table

from uno_env.support.errors import whole_number
from uno_env.text.words import counted

from ..players.faults import STRICT, Handling
from ..players.guest import invite
from ..records.file import GAMES_ON_A_PAGE, claim_file, read_records
from ..records.record import Record
from ..terminal import console, notify, printable, say
from .replay_page import Coaching, is_replay_page, write_replay_page
from .review import MeanLoss, Review, Verdict, choices, mean_losses, verdicts, with_coachs_thoughts

_DECISIONS_WORTH_A_NOTICE = 200


def write_replay(
    source: Path,
    game: int | None,
    coach: str | None,
    out: Path | None,
    deals: int | None = None,
    trust_code: bool = False,
    handling: Handling = STRICT,
) -> None:
    """After Ctrl-C, the page is written with what the coach has judged by then."""
    records = read_records(source)
    first = 1 if game is None else whole_number("--game", game, 1, len(records))
    shown = records[:GAMES_ON_A_PAGE] if game is None else records[first - 1 : first]
    # The plain name is left to the page of all games, to which a tournament's report links.
    variant = ("" if game is None else f"-game-{game}") + ("" if coach is None else "-coached")
    page = out or source.with_name(f"{source.stem}{variant}.html")
    if not (page.is_file() and is_replay_page(page)):
        claim_file(page)

    def write(games: Sequence[Record], coaching: Coaching | None) -> None:
        write_replay_page(page, games, first, coaching, len(records))
        rest = " See a later one with --game." * (game is None and len(games) < len(records))
        say(f"Wrote {page} with {len(games)} of {counted(len(records), 'game')}.{rest}")

    if coach is None:
        return write(shown, None)
    reviewed, interruption = dict[int, tuple[Record, Review]](), None
    total, screen = sum(1 for each in shown for _ in choices(each)), console(stderr=True)
    if total >= _DECISIONS_WORTH_A_NOTICE:
        notify(f"Judging {total:,} decisions. Ctrl-C keeps those that are done.")
    try:
        with contextlib.closing(_judged(shown, coach, deals, trust_code, handling)) as judged:
            for place, record, step, verdict in track(
                judged, "Judging", total, console=screen, transient=True,
                disable=not screen.is_interactive,
            ):  # fmt: skip
                reviewed.setdefault(place, (record, {}))[1][step] = verdict
    except KeyboardInterrupt as error:
        if not reviewed:
            raise
        shown, interruption = shown[: max(reviewed) + 1], error
        notify(f"Stopped after {sum(len(each) for _, each in reviewed.values()):,} decisions.")
    games, reviews = zip(
        *(reviewed.get(n, (each, {})) for n, each in enumerate(shown)), strict=True
    )
    write(games, Coaching(coach, reviews))
    _print_losses(mean_losses(list(reviewed.values())), coach)
    if interruption:
        raise interruption
    return None


def _judged(
    records: Sequence[Record], spec: str, deals: int | None, trust_code: bool, handling: Handling
) -> Generator[tuple[int, Record, int, Verdict], None, None]:
    """Each verdict, after its game's place, the game with the coach's thoughts, and its step."""
    for rules, alike in itertools.groupby(enumerate(records), lambda each: each[1].rules):
        with contextlib.closing(invite(spec, spec, rules, trust_code, handling)) as coach:
            for place, record in alike:
                coached = with_coachs_thoughts(record, coach)
                yield from ((place, coached, *each) for each in verdicts(record, coach, deals))


def _print_losses(losses: Sequence[MeanLoss], coach: str) -> None:
    table = Table("player", box=None, pad_edge=False)
    for heading in ("games", "decisions", "clear mistakes", "mean loss", "95% interval"):
        table.add_column(heading, justify="right")
    for each in losses:
        counts = (f"{count:,}" for count in (each.games, each.decisions, each.mistakes))
        table.add_row(printable(each.player), *counts, f"{100 * each.loss:.2f}", each.interval())
    say(f"\nPoints of winning chance lost in a decision, beside the best move by {coach}:")
    console().print(table)
