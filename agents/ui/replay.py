"""From a record file to its replay page, and to each player's mean loss."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.progress import track
from rich.table import Table

from uno_env import Rules
from uno_env.support.errors import whole_number
from uno_env.text.words import counted

from ..analysis.review import MeanLoss, Review, choices, mean_losses, verdicts, with_coach_outputs
from ..players.faults import STRICT, FaultPolicy, PlayerError
from ..players.loader import load_player
from ..players.player import Player, closing
from ..records.file import GAMES_ON_A_PAGE, claim_file, read_records
from ..records.record import Record, has_policy_outputs
from ..support.terminal import console, notify, printable, say
from .replay_page import Coaching, is_replay_page, write_replay_page

_DECISIONS_WORTH_A_NOTICE = 200


def write_replay(
    source: Path,
    game: int | None,
    coach: str | None,
    out: Path | None,
    deals: int | None = None,
    trust_code: bool = False,
    fault_policy: FaultPolicy = STRICT,
) -> None:
    """Write the replay page of a record file, or of its game number `game`, as `uno replay` does.

    With a `coach`, every decision is reviewed on `deals` deals, and the mean losses are printed.
    After Ctrl-C, the page is written with what the coach has judged by then.
    """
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
        write(shown, None)
        return
    coaches, reviews = dict[Rules, Player](), [Review() for _ in shown]
    with closing(coaches.values()):
        for rules in dict.fromkeys(each.rules for each in shown):
            coaches[rules] = load_player(coach, rules, trust_code, fault_policy)
        shown = [with_coach_outputs(each, coaches[each.rules]) for each in shown]
        is_whole = _review(shown, reviews, coaches, deals)
    write(shown, Coaching(coach, reviews))
    if any(reviews):
        _print_losses(mean_losses(list(zip(shown, reviews, strict=True))), coach)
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
