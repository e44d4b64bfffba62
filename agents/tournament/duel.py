"""One win rate, measured in this process as a tournament measures it."""

from collections.abc import Callable
from typing import NamedTuple

from uno_env import Policy, Rules, UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, whole_number

from ..players.faults import lapse_words
from ..players.guest import Guest
from ..terminal import notify
from .counts import Counts
from .play import ChunkRunner
from .schedule import FAST_CHUNK, MAX_GAMES, Chunk, chunk_deals, cut, deals_for, lineups_for


class _Figures(NamedTuple):
    games: int
    wins: int
    truncated: int
    rate: float
    low: float
    high: float


class WinRate(_Figures):
    """`low` and `high` bound a 95% interval. A truncated game is one that nobody won."""

    lapses: tuple[str, ...] = ()  # a sentence for each side that had any

    def __str__(self) -> str:
        text = f"{self.rate:.1%} of {self.games:,} games ({self.low:.1%} to {self.high:.1%})"
        cut_off = f", with {self.truncated:,} truncated" if self.truncated else ""
        return ". ".join([text + cut_off, *self.lapses])


def win_rate(
    player: Policy,
    opponent: Policy,
    rules: RulesLike = "classic",
    games: int = 10_000,
    seed: int = 0,
) -> WinRate:
    """How often `player`, in one seat, beats `opponent` in all the others; or team against team.

    Each deal is played from every seat, so `games` is rounded up to a multiple of the seats.
    """
    guests = []
    for name, given in {"player": player, "opponent": opponent}.items():
        if not isinstance(given, Policy):
            raise UnoError(
                f"{name} must have an act method, and {quoted(given)} has none. "
                "uno_agents.load(spec, rules) makes a player from its name."
            )
        guests.append(Guest(name, given))
    counts = play_duel(guests[0], guests[1], rules, games, seed)
    result = win_rate_of(counts)
    for side, guest in enumerate(guests):
        if lapses := lapse_words(counts.lapses_of(side)):
            result.lapses += (f"The {guest.label} {lapses}",)
            notify(f"{result.lapses[-1]}.")
    return result


def win_rate_of(counts: Counts) -> WinRate:
    wins = int(counts.wins[:, 0].sum())
    return WinRate(counts.games, wins, counts.truncated, *counts.win_rate(0))


def play_duel(
    player: Guest,
    opponent: Guest,
    rules: RulesLike,
    games: int,
    seed: int,
    chunk_games: int = FAST_CHUNK,
    on_progress: Callable[[Counts], None] = lambda _: None,
) -> Counts:
    resolved = Rules.resolve(rules)
    deals = deals_for(whole_number("games", games, 1, MAX_GAMES), resolved)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    guests = {"player": player, "opponent": opponent}
    runner, lineup = ChunkRunner(resolved, guests), lineups_for(list(guests), resolved)[0]
    total = None
    for part in cut(0, deals, chunk_deals(chunk_games, resolved)):
        counts = runner.play(Chunk(lineup, seed, part)).counts
        on_progress(counts)
        total = total + counts if total else counts
    assert total is not None
    return total
