"""One win rate, measured in this process as a tournament measures it."""

from collections.abc import Callable
from typing import NamedTuple

from uno_env import Policy, Rules, UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, whole_number

from ..players.faults import describe_fallbacks
from ..players.player import Player
from ..support.terminal import notify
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
    """A win rate with its 95% interval, which prints as one line.

    Attributes:
        games: The number of games played.
        wins: The number that the player won.
        truncated: The number that were cut off at `max_turns`, and that nobody won.
        rate: `wins / games`.
        low: The lower end of the interval.
        high: The upper end of the interval.
        lapses: A sentence for each side that was asked again, moved at random or forfeited.
    """

    lapses: tuple[str, ...] = ()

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
    """Measure how often `player`, in one seat, wins against `opponent` in all the others.

    With partners, a team of one plays a team of the other. The games run in this process, with the
    deals and intervals of a tournament.

    Args:
        player: An object with `act`. `load` makes one from a spec.
        opponent: An object with `act`, which plays the other seats.
        rules: A preset's name, a rule file, a mapping of options, or a `Rules`.
        games: How many games to play. Each deal is played from every seat, so this is rounded up to
            a multiple of the seats.
        seed: Fixes the deals and the random numbers that the players are given.

    Returns:
        A `WinRate`, with the `rate`, the ends `low` and `high` of its 95% interval, and the numbers
        of `games`, `wins` and `truncated` games.

    Raises:
        UnoError: If an argument is invalid, or a player fails or takes an illegal action.
    """
    players = []
    for name, given in {"player": player, "opponent": opponent}.items():
        if not isinstance(given, Policy):
            raise UnoError(
                f"{name} must have an act method, and {quoted(given)} has none. "
                "uno_agents.load(spec, rules) makes a player from its name."
            )
        players.append(Player(given, name))
    counts = play_duel(players[0], players[1], rules, games, seed)
    result = win_rate_of(counts)
    for side, each in enumerate(players):
        if fallbacks := describe_fallbacks(counts.fallbacks_of(side)):
            result.lapses += (f"The {each.label} {fallbacks}",)
            notify(f"{result.lapses[-1]}.")
    return result


def win_rate_of(counts: Counts) -> WinRate:
    """Return the win rate of side 0 in these counts."""
    wins = int(counts.wins[:, 0].sum())
    return WinRate(counts.games, wins, counts.truncated, *counts.win_rate(0))


def play_duel(
    player: Player,
    opponent: Player,
    rules: RulesLike,
    games: int,
    seed: int,
    chunk_games: int = FAST_CHUNK,
    on_progress: Callable[[Counts], None] = lambda _: None,
) -> Counts:
    """Play `win_rate`'s games and return their counts, in which `player` is side 0.

    `on_progress` is called with the counts of each chunk of about `chunk_games` games.
    """
    resolved = Rules.resolve(rules)
    deals = deals_for(whole_number("games", games, 1, MAX_GAMES), resolved)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    players = {"player": player, "opponent": opponent}
    runner, lineup = ChunkRunner(resolved, players), lineups_for(list(players), resolved)[0]
    total = None
    for part in cut(0, deals, chunk_deals(chunk_games, resolved)):
        counts = runner.play(Chunk(lineup, seed, part)).counts
        on_progress(counts)
        total = total + counts if total else counts
    assert total is not None
    return total
