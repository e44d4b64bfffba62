"""`uno replay`: write a record file's replay page, and review its decisions with a coach."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track
from rich.table import Table

from uno_env import Rules, UnoError
from uno_env.support.errors import whole_number
from uno_env.support.files import user_path
from uno_env.text.words import counted

from ..analysis.review import MeanLoss, Review, choices, mean_losses, verdicts, with_coach_outputs
from ..analysis.search import MAX_DEALS
from ..players.faults import FaultPolicy, PlayerError
from ..players.loader import load_player
from ..players.player import Player, closing
from ..records.file import GAMES_ON_A_PAGE, claim_file, read_records
from ..records.record import Record, has_policy_outputs
from ..support.terminal import console, notify, printable, say
from ..ui.replay_page import Coaching, is_replay_page, write_replay_page
from . import options

_DECISIONS_WORTH_A_NOTICE = 200


def command(
    record: Annotated[
        Path, typer.Argument(metavar="RECORD", help="A .jsonl file that --record wrote.")
    ],
    game: Annotated[
        int | None, options.whole_option("Only this game, from 1.  [default: the first 100]")
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Review: what each move cost, as this player judges."),
    ] = None,
    deals: Annotated[
        int | None,
        options.whole_option(
            "The coach's deals for a decision.  [default: 200, or 1000 for a scripted one]",
            2,
            MAX_DEALS,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page to write.  [default: beside the record]"),
    ] = None,
    trust_code: options.TrustOption = False,
    decision_seconds: options.SecondsOption = None,
    player_memory: options.MemoryOption = None,
) -> None:
    """Write a page that steps through recorded games. It opens in any browser, offline."""
    fault_policy = FaultPolicy.of(decision_seconds=decision_seconds, player_memory=player_memory)
    if deals is not None and coach is None:
        raise UnoError("--deals is for a review. Add --coach champion-2.")
    source = user_path(record)
    records = read_records(source)
    first = 1 if game is None else whole_number("--game", game, 1, len(records))
    shown = records[:GAMES_ON_A_PAGE] if game is None else records[first - 1 : first]
    # The plain name is left to the page of all games, to which a tournament's report links.
    variant = ("" if game is None else f"-game-{game}") + ("" if coach is None else "-coached")
    page = user_path(out) if out else source.with_name(f"{source.stem}{variant}.html")
    if not (page.is_file() and is_replay_page(page)):
        claim_file(page)

    coaching, is_whole = None, True
    if coach is not None:
        coaches, coaching = dict[Rules, Player](), Coaching(coach, [Review() for _ in shown])
        with closing(coaches.values()):
            for rules in dict.fromkeys(each.rules for each in shown):
                coaches[rules] = load_player(coach, rules, trust_code, fault_policy)
            shown = [with_coach_outputs(each, coaches[each.rules]) for each in shown]
            is_whole = _review(shown, coaching.reviews, coaches, deals)
    write_replay_page(page, shown, first, coaching, len(records))
    rest = " See a later one with --game." if game is None and len(shown) < len(records) else ""
    say(f"Wrote {page} with {len(shown)} of {counted(len(records), 'game')}.{rest}")
    if coaching and any(coaching.reviews):
        _print_losses(mean_losses(list(zip(shown, coaching.reviews, strict=True))), coaching.coach)
    if not is_whole:
        raise KeyboardInterrupt


def _review(
    records: Sequence[Record],
    reviews: Sequence[Review],
    coaches: Mapping[Rules, Player],
    deals: int | None,
) -> bool:
    """Fill `reviews` with the coach's verdicts. Return False if Ctrl-C stopped it."""
    total, screen = sum(1 for each in records for _ in choices(each)), console(stderr=True)
    if total >= _DECISIONS_WORTH_A_NOTICE:
        notify(f"Judging {total:,} decisions. Ctrl-C keeps those that are done.")
    judged = (
        (review, *each)
        for record, review in zip(records, reviews, strict=True)
        for each in verdicts(record, coaches[record.rules], deals)
    )
    is_log = not screen.is_interactive
    try:
        for review, step, verdict in track(
            judged, "Judging", total, console=screen, transient=True, disable=is_log
        ):
            review[step] = verdict
    except KeyboardInterrupt:
        notify(f"Stopped after {sum(map(len, reviews)):,} of {total:,} decisions.")
        return False
    except PlayerError as error:
        # Some coaches, such as a solved equilibrium, have probabilities but cannot play a position
        # out. Their page is still worth writing.
        if not any(reviews) and not all(map(has_policy_outputs, coaches.values())):
            raise
        notify(
            f"Warning: {error}\nOnly {sum(map(len, reviews)):,} of {total:,} decisions have a cost."
        )
    return True


def _print_losses(losses: Sequence[MeanLoss], coach: str) -> None:
    table = Table("player", box=None, pad_edge=False)
    for heading in ("games", "decisions", "clear mistakes", "mean loss", "95% interval"):
        table.add_column(heading, justify="right")
    for each in losses:
        counts = (f"{count:,}" for count in (each.games, each.decisions, each.mistakes))
        table.add_row(printable(each.player), *counts, f"{100 * each.loss:.2f}", each.interval())
    say(f"\nPoints of winning chance lost in a decision, beside the best move by {coach}:")
    console().print(table)
