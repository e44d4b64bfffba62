"""`uno replay`: write a record file's replay page, and review its decisions with a coach."""

import collections
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.progress import track

from uno_env import Rules, UnoError
from uno_env.support.errors import whole_number
from uno_env.support.files import user_path
from uno_env.text.words import counted

from ..analysis.documents import review_document
from ..analysis.grades import MeanLoss, choices, mean_losses
from ..analysis.review import Review, verdicts, with_coach_outputs
from ..analysis.search import MAX_DEALS
from ..players.faults import FaultPolicy, PlayerError
from ..players.loader import load_player
from ..players.player import Player, closing
from ..players.spec import CHAMPION_2
from ..records.file import GAMES_ON_A_PAGE, claim_file, read_records
from ..records.record import Record, has_policy_outputs
from ..support.terminal import console, notify, say
from ..ui.descriptions import seat_names
from ..ui.replay_page import Coaching, is_replay_page, write_replay_page
from ..ui.terminal_view import losses_view, marks_view
from . import options

_DECISIONS_WORTH_A_NOTICE = 200
_MARKS_PRINTED = 5


def command(
    record: Annotated[
        Path, typer.Argument(metavar="RECORD", help="A .jsonl file that --record wrote.")
    ],
    game: Annotated[
        int | None, options.whole_option("Only this game, from 1.  [default: the first 100]")
    ] = None,
    coach: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC", help="Review: the mistakes and their reasons, by this player."
        ),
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
    as_json: Annotated[
        bool,
        typer.Option(
            "--json",
            help=f"Print a review of every game as JSON, by --coach or else {CHAMPION_2}. "
            "A page is written only with --out.",
        ),
    ] = False,
    trust_code: options.TrustOption = False,
    decision_seconds: options.SecondsOption = None,
    player_memory: options.MemoryOption = None,
) -> None:
    """Write a page that steps through recorded games. It opens in any browser, offline."""
    fault_policy = FaultPolicy.of(decision_seconds=decision_seconds, player_memory=player_memory)
    if as_json and coach is None:
        coach = CHAMPION_2
    if deals is not None and coach is None:
        raise UnoError(f"--deals is for a review. Add --coach {CHAMPION_2}.")
    source = user_path(record)
    records = read_records(source)
    first = 1 if game is None else whole_number("--game", game, 1, len(records))
    most = len(records) if as_json else GAMES_ON_A_PAGE
    shown = records[:most] if game is None else records[first - 1 : first]
    # The plain name is left to the page of all games, to which a tournament's report links.
    variant = ("" if game is None else f"-game-{game}") + ("" if coach is None else "-coached")
    usual = None if as_json else source.with_name(f"{source.stem}{variant}.html")
    page = user_path(out) if out else usual
    if page and not (page.is_file() and is_replay_page(page)):
        claim_file(page)

    coaching, is_whole = None, True
    if coach is not None:
        coaches, coaching = dict[Rules, Player](), Coaching(coach, [Review() for _ in shown])
        with closing(coaches.values()):
            for rules in dict.fromkeys(each.rules for each in shown):
                coaches[rules] = load_player(coach, rules, trust_code, fault_policy)
            if page:
                shown = [with_coach_outputs(each, coaches[each.rules]) for each in shown]
            # Some coaches, such as a solved equilibrium, have probabilities but cannot play a
            # position out. Their page is still worth writing.
            may_fail = not as_json and all(map(has_policy_outputs, coaches.values()))
            is_whole = _review(shown, coaching.reviews, coaches, deals, may_fail)
    if page:
        write_replay_page(page, shown, first, coaching, len(records))
        count = min(len(shown), GAMES_ON_A_PAGE)
        rest = " See a later one with --game." if game is None and count < len(records) else ""
        say(f"Wrote {page} with {count} of {counted(len(records), 'game')}.{rest}", stderr=as_json)
    if coaching and as_json:
        is_complete = sum(map(len, coaching.reviews)) == _count_decisions(shown)
        settings = {"coach": coach, "deals": deals, "complete": is_complete}
        losses = _mean_losses(shown, coaching.reviews)
        print(
            json.dumps(review_document(shown, coaching.reviews, first, losses, settings), indent=2)
        )
    elif coaching and any(coaching.reviews):
        _print_review(shown, coaching, first)
    if not is_whole:
        raise KeyboardInterrupt


def _review(
    records: Sequence[Record],
    reviews: Sequence[Review],
    coaches: Mapping[Rules, Player],
    deals: int | None,
    may_fail: bool,
) -> bool:
    """Fill `reviews` with the coach's verdicts. Return False if Ctrl-C stopped it.

    A fault at the first decision is raised, unless the coach `may_fail`.
    """
    total, screen = _count_decisions(records), console(stderr=True)
    if total >= _DECISIONS_WORTH_A_NOTICE:
        notify(f"Judging {total:,} decisions. Ctrl-C keeps those that are done.")
    judged = (
        (review, *each)
        for record, review in zip(records, reviews, strict=True)
        for each in verdicts(record, coaches[record.rules], deals, names=seat_names(record.players))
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
        if not (any(reviews) or may_fail):
            raise
        notify(
            f"Warning: {error}\nOnly {sum(map(len, reviews)):,} of {total:,} decisions have a cost."
        )
    return True


def _count_decisions(records: Sequence[Record]) -> int:
    return sum(1 for record in records for _ in choices(record))


def _mean_losses(records: Sequence[Record], reviews: Sequence[Review]) -> list[MeanLoss]:
    losses = [np.full(len(record.moves), np.nan) for record in records]
    for own, review in zip(losses, reviews, strict=True):
        own[list(review)] = [verdict.loss for verdict in review.values()]
    return mean_losses(records, losses)


def _print_review(records: Sequence[Record], coaching: Coaching, first: int) -> None:
    """Print the costliest mistakes and each player's mean loss. Games are numbered from `first`."""
    screen, marks, mistakes = console(), [], collections.Counter[str]()
    for number, (record, review) in enumerate(zip(records, coaching.reviews, strict=True), first):
        names = seat_names(record.players)
        for step, verdict in review.items():
            if verdict.mark:
                seat = record.moves[step].seat
                marks.append((f"Game {number}, move {step + 1}: {names[seat]}", verdict.mark))
                mistakes[record.players[seat]] += 1
    if costliest := sorted(marks, key=lambda each: -each[1].cost)[:_MARKS_PRINTED]:
        screen.print("", marks_view(costliest))
    screen.print("", losses_view(_mean_losses(records, coaching.reviews), mistakes, coaching.coach))
