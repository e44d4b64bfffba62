"""One static page that steps through recorded games."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Game
from uno_env.support.files import write_atomically

from ..analysis.review import Review, Verdict
from ..analysis.wording import legend
from ..records.file import GAMES_ON_A_PAGE
from ..records.record import Move, Record, replayed
from ..tournament.folder import PLAN_FILE
from .descriptions import seat_names
from .frames import Frame, FrameBuilder, game_constants, options
from .pages import render
from .setup_words import player_words

_MARK = '<meta name="generator" content="uno replay">'
_DIGITS = 4


class Coaching(NamedTuple):
    """A coach's reviews of the games on a page."""

    coach: str  # the label of the player whose probabilities the records hold
    reviews: Sequence[Review]  # one for each game


def write_replay_page(
    path: Path,
    records: Sequence[Record],
    first_number: int = 1,
    coaching: Coaching | None = None,
    total: int | None = None,
) -> None:
    """Write a page with the first `GAMES_ON_A_PAGE` records, numbered from `first_number`.

    `total` is the number of games in their file, if these are only some of them.
    """
    in_tournament = (path.absolute().parent.parent / PLAN_FILE).is_file()
    back = ("The tournament's report", "../report.html") if in_tournament else None
    shown = records[:GAMES_ON_A_PAGE]
    write_atomically(path, replay_page(shown, first_number, coaching, total or len(records), back))


def replay_page(
    records: Sequence[Record],
    first_number: int,
    coaching: Coaching | None,
    total: int,
    back: tuple[str, str] | None,
) -> str:
    """Return the page's HTML. `back` is the text and the address of a link back, if any."""
    coach, reviews = coaching or (None, [{}] * len(records))
    numbered = enumerate(zip(records, reviews, strict=True), first_number)
    games = [_game(record, review, number) for number, (record, review) in numbered]
    coach = coach and player_words(coach)
    data = {"games": games, "coach": coach, "legend": coach and legend(coach), "total": total}
    return render("replay.html", mark=_MARK, coach=coach, back=back, data=data)


def is_replay_page(path: Path) -> bool:
    """Return whether the file is a replay page that this module wrote, and so may be replaced."""
    with path.open("rb") as stream:
        return _MARK.encode() in stream.read(1024)


def _game(record: Record, review: Review, number: int) -> dict[str, Any]:
    """Return the page's data for one game, with all its frames."""
    names, frames = seat_names(record.players), list[Frame]()
    builder = FrameBuilder(record.rules, names, None)
    for step, (game, move) in enumerate(itertools.zip_longest(replayed(record), record.moves)):
        frames += builder.frames(game)
        if move:
            frames[-1] |= _decision(game, move, review.get(step), names)
    return game_constants(record.rules, record.players) | {
        "number": number,
        "seed": str(record.seed),  # too long for a JavaScript number
        "sheet": builder.score_sheet,
        "frames": frames,
    }


def _decision(game: Game, move: Move, verdict: Verdict | None, names: Sequence[str]) -> Frame:
    """Return a frame's data on a decision: the options, the move taken and any verdict.

    Its `chance` of winning is that after the move where a verdict gives one, and else that before.
    """
    listed, chance = options(game, names), move.win_chance
    frame: Frame = {"options": listed, "taken": move.action}
    for option in listed:
        if move.probabilities:
            option["share"] = move.probabilities[option["name"]]
        if verdict:
            option["chance"] = round(verdict.chances[option["name"]], _DIGITS)
    if verdict:
        chance = verdict.chances[move.action]
        frame["verdict"] = _verdict(verdict)
    if chance is not None:
        frame["chance"] = round(chance, _DIGITS)
    notes = {"replies": move.replies, "random": move.is_random}
    return frame | {key: value for key, value in notes.items() if value}


def _verdict(verdict: Verdict) -> dict[str, Any]:
    """Return what the page shows of a verdict, beside each move's chance."""
    belief, mark = verdict.belief._asdict(), verdict.mark
    for key in ("chances", "cards"):
        belief[key] = [round(each, _DIGITS) for each in belief[key]]
    return {"mark": mark and mark._asdict(), "note": verdict.note, "belief": belief}
