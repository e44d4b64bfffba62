"""From a record file to its replay page."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from uno_env import UnoError
from uno_env.support.errors import whole_number
from uno_env.text.words import counted

from ..players.faults import STRICT, Handling
from ..players.guest import invite
from ..records.file import claim_file, read_records
from ..records.record import Record, with_thoughts
from .replay_page import MAX_GAMES, is_replay_page, write_replay_page


def write_replay(
    source: Path,
    game: int | None,
    coach: str | None,
    out: Path | None,
    trust_code: bool = False,
    handling: Handling = STRICT,
) -> str:
    """Write the page, and return a line that tells of it."""
    records = read_records(source)
    first = 1 if game is None else whole_number("--game", game, 1, len(records))
    shown = records[:MAX_GAMES] if game is None else records[first - 1 : first]
    # The plain name is left to the page of all games, to which a tournament's report links.
    variant = ("" if game is None else f"-game-{game}") + ("" if coach is None else "-coached")
    page = out or source.with_name(f"{source.stem}{variant}.html")
    if not (page.is_file() and is_replay_page(page)):
        claim_file(page)
    if coach is not None:
        shown = list(_coached(shown, coach, trust_code, handling))
    write_replay_page(page, shown, first, coach)
    rest = " See a later one with --game." if game is None and len(records) > MAX_GAMES else ""
    return f"Wrote {page} with {len(shown)} of {counted(len(records), 'game')}.{rest}"


def _coached(
    records: Sequence[Record], spec: str, trust_code: bool, handling: Handling
) -> Iterator[Record]:
    for rules, alike in itertools.groupby(records, lambda record: record.rules):
        with contextlib.closing(invite(spec, spec, rules, trust_code, handling)) as coach:
            if not coach.facts.has_thoughts:
                raise UnoError(
                    f"{spec} gives no probabilities or win chances. Try --coach champion."
                )
            yield from (with_thoughts(each, [coach] * rules.players) for each in alike)
