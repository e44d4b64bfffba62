"""Simulations of a tournament's statistics, in populations whose truth is known exactly.

For the intervals, a population is a pool of real deals played at every table. A simulated
tournament draws deals from the pool, so its games depend on each other just as real ones do.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uno_agents.players.guest import Guest
from uno_agents.tournament import schedule
from uno_agents.tournament.counts import BLOCKS
from uno_agents.tournament.plan import DEFAULT_MARGIN
from uno_agents.tournament.play import ChunkRunner
from uno_agents.tournament.ratings import Contest, elo_ratings
from uno_agents.tournament.statistics import (
    ERROR_RATE,
    Array,
    Interval,
    SequentialTest,
    holm,
    lead_p_value,
    share,
)
from uno_env import Rules, ScriptedPlayer

from .harness import Table

PLAYERS = ("casual", "saver", "greedy")
# Between equals, about this share of deals is won once by each.
SPLIT_DEALS = 0.55


class Pool(NamedTuple):
    lineups: list[schedule.Lineup]
    wins: Array  # [deals, tables, sides]

    def draw(self, deals: int, rng: np.random.Generator) -> Array:
        """The wins of so many deals, added up in blocks as a tournament keeps them."""
        drawn = self.wins[rng.integers(len(self.wins), size=deals)]
        return np.add.reduceat(drawn, np.linspace(0, deals, min(deals, BLOCKS), False, dtype=int))

    def ratings(self, wins: Array, rng: np.random.Generator) -> list[Interval]:
        contests = [
            Contest([PLAYERS.index(side) for side in lineup.sides], lineup.held, wins[:, number])
            for number, lineup in enumerate(self.lineups)
        ]
        return list(elo_ratings(contests, len(PLAYERS), 0, rng))


def play_pool(seats: int, lineups: Sequence[schedule.Lineup], deals: int) -> Pool:
    """With as many deals in a chunk as there are blocks, each block is one deal."""
    labels = {label for lineup in lineups for label in lineup.sides}
    runner = ChunkRunner(
        Rules.preset(players=seats),
        {label: Guest(label, ScriptedPlayer(label)) for label in labels},
    )
    wins = [
        [runner.play(schedule.Chunk(lineup, 0, part)).counts.wins.sum(axis=2) for lineup in lineups]
        for part in schedule.cut(0, deals, BLOCKS)
    ]
    return Pool(list(lineups), np.concatenate(wins, axis=1).swapaxes(0, 1))


def win_rate_coverage(chances: Array, deals: int, trials: int, rng: np.random.Generator) -> float:
    """`chances[k]` is the chance that a deal gives `k` wins."""
    wins, seats = np.arange(len(chances)), len(chances) - 1
    truth = chances @ wins / seats
    intervals = (share(wins, seats, drawn) for drawn in rng.multinomial(deals, chances, trials))
    return sum(bool(each.low <= truth <= each.high) for each in intervals) / trials


def rating_coverage(pool: Pool, deals: int, trials: int, rng: np.random.Generator) -> float:
    """Over all players but the anchor. The factor makes the prior count for nothing."""
    truth = pool.ratings(1000 * pool.wins.sum(axis=0, keepdims=True), rng)
    covered = [
        rating.low <= true.value <= rating.high
        for _ in range(trials)
        for rating, true in zip(
            pool.ratings(pool.draw(deals, rng), rng)[1:], truth[1:], strict=True
        )
    ]
    return float(np.mean(covered))


def deal_chances(win_rate: float) -> Array:
    """Of winning none, one and both of a deal's games."""
    return np.array([1 - win_rate - SPLIT_DEALS / 2, SPLIT_DEALS, win_rate - SPLIT_DEALS / 2])


def false_verdicts(players: int, deals: int, trials: int, rng: np.random.Generator) -> float:
    """How often a tournament among equals calls any player better."""
    shape = (math.comb(players, 2), BLOCKS)
    wrong = 0
    for _ in range(trials):
        leads = rng.multinomial(deals // BLOCKS, deal_chances(0.5), shape) @ [-2, 0, 2]
        wrong += bool(holm([lead_p_value(each) for each in leads]).min() <= ERROR_RATE)
    return wrong / trials


class Stops(NamedTuple):
    better: float
    worse: float
    mean_games: float


def sequential_stops(
    win_rate: float, margin: float, trials: int, rng: np.random.Generator
) -> Stops:
    """How a test that looks after every chunk ends."""
    chances, found, games = deal_chances(win_rate), [], 0
    for _ in range(trials):
        by_lead, test = np.zeros(5), None
        while test is None or not test.decided:
            by_lead[::2] += rng.multinomial(schedule.SEQUENTIAL_CHUNK // 2, chances)
            test = SequentialTest.of(by_lead, margin)
            games += schedule.SEQUENTIAL_CHUNK
        found.append(np.sign(test.lead) * test.found_difference)
    return Stops(found.count(1) / trials, found.count(-1) / trials, games / trials)


def run(quick: bool) -> Iterator[Table]:
    rng = np.random.default_rng(0)
    trials, pool_deals = (10, BLOCKS) if quick else (4000, 32 * BLOCKS)
    pools = {n: play_pool(n, schedule.one_against_the_rest(PLAYERS, n), pool_deals) for n in (2, 4)}

    rows = []
    for opponent, seats in (("casual", 2), ("random", 2), ("casual", 4), ("casual", 10)):
        lineup = schedule.Lineup(("greedy", opponent), (1, seats - 1))
        wins = play_pool(seats, [lineup], pool_deals).wins[:, 0, 0]
        chances = np.bincount(wins, minlength=seats + 1) / len(wins)
        shares = [win_rate_coverage(chances, n // seats, 5 * trials, rng) for n in (1000, 20_000)]
        rows.append([f"win rate, {lineup}", f"{5 * trials:,}", *(f"{s:.1%}" for s in shares)])
    for seats, pool in pools.items():
        shares = [rating_coverage(pool, n // seats, trials, rng) for n in (1000, 20_000)]
        rows.append(
            [f"Elo, 3 players, {seats} seats", f"{trials:,}", *(f"{s:.1%}" for s in shares)]
        )
    yield Table(
        "Coverage of 95% intervals", ["interval", "trials", "1,000 games", "20,000 games"], rows
    )

    rows = [[str(n), f"{false_verdicts(n, 5120, trials, rng):.1%}"] for n in (2, 6)]
    note = f"{trials:,} tournaments each, of 10,240 games a matchup."
    yield Table("False verdicts", ["equal players", "any called better"], rows, note)

    rows = []
    for win_rate in (0.5, 0.5 + DEFAULT_MARGIN, 0.5 + 2 * DEFAULT_MARGIN, 0.6):
        better, worse, games = sequential_stops(win_rate, DEFAULT_MARGIN, trials, rng)
        shares = [better, 1 - better - worse, worse]
        rows.append([f"{win_rate:.0%}", *(f"{s:.1%}" for s in shares), f"{games:,.0f}"])
    columns = ["true win rate", "better", "not distinguishable", "worse", "mean games"]
    yield Table(
        "The sequential test", columns, rows, f"{trials:,} tests each, margin {DEFAULT_MARGIN}."
    )
