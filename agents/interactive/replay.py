"""From a record file to its replay page."""

import functools
from pathlib import Path

from uno_env import Policy, Rules, UnoError
from uno_env.support.errors import whole_number

from ..players.loader import load
from ..players.protocols import HasProbabilities, HasWinChances
from ..records.file import claim_file, read_records
from ..records.record import with_thoughts
from .replay_page import MAX_GAMES, is_replay_page, write_replay_page
from .words import counted


def write_replay(
    source: Path, game: int | None, coach: str | None, out: Path | None, trust_code: bool = False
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
        coach_for = functools.cache(functools.partial(_load_coach, coach, trust_code))
        shown = [
            with_thoughts(each, [coach_for(each.rules)] * each.rules.players) for each in shown
        ]
    write_replay_page(page, shown, first, coach)
    rest = " See a later one with --game." if game is None and len(records) > MAX_GAMES else ""
    return f"Wrote {page} with {len(shown)} of {counted(len(records), 'game')}.{rest}"


def _load_coach(spec: str, trust_code: bool, rules: Rules) -> Policy:
    policy = load(spec, rules, trust_code=trust_code)
    if not isinstance(policy, HasProbabilities | HasWinChances):
        raise UnoError(f"{spec} gives no probabilities or win chances. Try --coach champion.")
    return policy
