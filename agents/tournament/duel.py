"""One win rate, measured in this process as a tournament measures it."""

import functools
import operator
from typing import NamedTuple

from uno_env import Policy, Rules, UnoError
from uno_env.rules import RulesLike
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, whole_number

from .counts import Counts
from .play import ChunkRunner
from .schedule import FAST_CHUNK, MAX_GAMES, Chunk, Lineup, chunk_deals, cut, deals_for


class WinRate(NamedTuple):
    """`low` and `high` bound a 95% interval. A truncated game is one that nobody won."""

    games: int
    wins: int
    truncated: int
    rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.rate:.1%} of {self.games:,} games ({self.low:.1%} to {self.high:.1%})"


def win_rate(
    player: Policy,
    opponent: Policy,
    rules: RulesLike = "classic",
    games: int = 10_000,
    seed: int = 0,
) -> WinRate:
    """How often `player`, in one seat, beats `opponent` in all the others.

    Each deal is played from every seat, so `games` is rounded up to a multiple of the seats.
    """
    counts = play_duel(player, opponent, rules, games, seed)
    return WinRate(
        counts.games, int(counts.wins[:, 0].sum()), counts.truncated, *counts.win_rate(0)
    )


def play_duel(player: Policy, opponent: Policy, rules: RulesLike, games: int, seed: int) -> Counts:
    resolved = Rules.resolve(rules)
    deals = deals_for(whole_number("games", games, 1, MAX_GAMES), resolved)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    players = {"player": player, "opponent": opponent}
    for name, given in players.items():
        if not isinstance(given, Policy):
            raise UnoError(
                f"{name} must have an act method, and {quoted(given)} has none. "
                "uno_agents.load(spec, rules) makes a player from its name."
            )
    runner, lineup = (
        ChunkRunner(resolved, players),
        Lineup(tuple(players), (1, resolved.players - 1)),
    )
    parts = cut(0, deals, chunk_deals(FAST_CHUNK, resolved))
    return functools.reduce(
        operator.add, (runner.play(Chunk(lineup, seed, part)).counts for part in parts)
    )
