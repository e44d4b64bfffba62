"""Simulations of a tournament's statistics, in populations whose truth is known exactly.

For the intervals, a population is a pool of real deals played at every table. A simulated
tournament draws deals from the pool, so its games depend on each other just as real ones do.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from uno_agents.players.loader import load_player
from uno_agents.tournament import schedule
from uno_agents.tournament.counts import BLOCKS, Counts
from uno_agents.tournament.entrants import entrant_of
from uno_agents.tournament.plan import DEFAULT_MARGIN, TournamentPlan
from uno_agents.tournament.play import ChunkRunner
from uno_agents.tournament.results import compile_results
from uno_agents.tournament.statistics import ERROR_RATE, Array, SequentialTest, Share, holm
from uno_env import Rules

from .harness import Table

DEALS = (1, 2, 5, 20, 100, 2000)
PAIR, TRIO = ("greedy", "casual"), ("greedy", "saver", "casual")
# Each table's players, rules and whether it is mixed.
TABLES: dict[str, tuple[Sequence[str], dict[str, Any], bool]] = {
    "2 players, 2 seats": (PAIR, {}, False),
    "2 players, 10 seats": (PAIR, {"players": 10}, False),
    "2 players, 2 seats, `max_turns=40`": (PAIR, {"max_turns": 40}, False),
    "3 players and `random`, 2 seats": ((*TRIO, "random"), {}, False),
    "3 players, 10 seats": (TRIO, {"players": 10}, False),
    "3 players and `random`, 4 seats, mixed": ((*TRIO, "random"), {"players": 4}, True),
    "2 players, partners, mixed": (PAIR, {"players": 4, "scoring": "partners"}, True),
}
# The lists in results.json that have intervals, and the figure that each one bounds.
FIGURES = {
    "matchups": "win_rate",
    "seats": "win_rate",
    "partnerships": "win_rate",
    "verdicts": "edge",
    "ratings": "elo",
}
# Between equals, about this share of deals is won once by each.
SPLIT_DEALS = 0.55


class Pool(NamedTuple):
    plan: TournamentPlan
    blank: dict[schedule.Lineup, Counts]  # for the counts that no interval reads
    wins: dict[schedule.Lineup, Array]  # [deals, sides, seats]

    @property
    def deals(self) -> int:
        return len(next(iter(self.wins.values())))

    def results(self, deals: Array, times: int = 1) -> dict[str, Any]:
        """The results of a tournament on these deals of the pool, each counted so many times."""
        counts, blocks = {}, np.arange(len(deals)) % BLOCKS
        for lineup, pooled in self.wins.items():
            seats, totals = lineup.seats, pooled[deals].sum(axis=2).T
            wins = np.zeros((BLOCKS, *pooled.shape[1:]), np.int64)
            np.add.at(wins, blocks, pooled[deals])
            fields = {
                "deals": np.bincount(blocks, minlength=BLOCKS),
                "wins": wins,
                "deals_by_wins": np.array([np.bincount(e, minlength=seats + 1) for e in totals]),
                "deals_by_lead": np.bincount(seats + totals[0] - totals[1], None, 2 * seats + 1),
            }
            scaled = {name: times * each for name, each in fields.items()}
            counts[lineup] = dataclasses.replace(self.blank[lineup], **scaled)
        return compile_results(self.plan, counts, [])


def play_pool(players: Sequence[str], rules: Rules, deals: int, mixed: bool = False) -> Pool:
    """With as many deals in a chunk as there are blocks, each block is one deal."""
    loaded = {spec: load_player(spec, rules) for spec in players}
    entrants = tuple(entrant_of(spec, player) for spec, player in loaded.items())
    plan, runner = TournamentPlan(rules, entrants, mixed=mixed), ChunkRunner(rules, loaded)
    blank, wins = {}, {}
    for lineup in plan.lineups:
        parts = schedule.cut(0, deals, BLOCKS)
        counts = [runner.play(schedule.Chunk(lineup, 0, part)).counts for part in parts]
        blank[lineup], wins[lineup] = counts[0], np.concatenate([each.wins for each in counts])
    return Pool(plan, blank, wins)


def coverage(pool: Pool, deals: int, trials: int, rng: np.random.Generator) -> dict[str, float]:
    """For each kind of figure, the share of its intervals that hold the truth."""
    truth = _figures(pool.results(np.arange(pool.deals), times=1000))  # so no prior counts
    covered: dict[str, list[bool]] = {}
    for _ in range(trials):
        found = _figures(pool.results(rng.integers(pool.deals, size=deals)))
        for key, (_, low, high) in found.items():
            covered.setdefault(key[0], []).append(low <= truth[key][0] <= high)
    return {kind: float(np.mean(each)) for kind, each in covered.items()}


def _figures(results: dict[str, Any]) -> dict[tuple[Any, ...], tuple[float, ...]]:
    """Every figure with the ends of its interval, by its kind and whose it is."""
    figures: dict[tuple[Any, ...], tuple[float, ...]] = {}
    for kind, name in FIGURES.items():
        for entry in results[kind]:
            who = [entry[key] for key in ("player", "opponent", "partner", "seat") if key in entry]
            value, low, high = (entry[key] for key in (name, "low", "high"))
            if kind == "verdicts" and who != sorted(who):
                who, value, low, high = sorted(who), -value, -high, -low
            if who != [results["anchor"]]:
                figures[kind, *who] = value, low, high
    return figures


def win_rate_coverage(chances: Array, deals: int, trials: int, rng: np.random.Generator) -> float:
    """`chances[k]` is the chance that a deal gives `k` wins."""
    truth = chances @ np.linspace(0, 1, len(chances))
    intervals = (Share.of_groups(e).interval() for e in rng.multinomial(deals, chances, trials))
    return sum(bool(each.low <= truth <= each.high) for each in intervals) / trials


def real_coverage(seats: int, sizes: Sequence[int], pool_deals: int, trials: int) -> list[float]:
    """The coverage of `greedy`'s win rate against `casual`, for each number of deals."""
    pool, rng = play_pool(PAIR, Rules.preset(players=seats), pool_deals), np.random.default_rng(0)
    lineup = next(e for e in pool.wins if e.held[e.sides.index("greedy")] == 1)
    wins = pool.wins[lineup][:, lineup.sides.index("greedy")].sum(axis=1)
    chances = np.bincount(wins, minlength=seats + 1) / len(wins)
    return [win_rate_coverage(chances, deals, trials, rng) for deals in sizes]


def least_coverage(seats: int, deals: int) -> float:
    """The least exact coverage of a win rate, if each deal gives one of any two numbers of wins.

    Those are the hardest cases: they hold deals whose games all go alike, and rare sweeps.
    """
    rare = np.linspace(0, min(1, 12 / deals), 101)
    chances, times = np.concatenate([np.linspace(0, 1, 201), rare, 1 - rare]), np.arange(deals + 1)
    weights, least = stats.binom.pmf(times, deals, chances[:, None]), 1.0
    for few, many in itertools.combinations(range(seats + 1), 2):
        counts = np.zeros((deals + 1, seats + 1))
        counts[:, few], counts[:, many] = deals - times, times
        _, low, high = np.transpose([Share.of_groups(each).interval() for each in counts])
        truth = (few + (many - few) * chances[:, None]) / seats
        least = min(least, (weights * ((low <= truth) & (truth <= high))).sum(axis=1).min())
    return least


def deal_chances(win_rate: float) -> Array:
    """The chances of winning none, one and both of a deal's games."""
    return np.array([1 - win_rate - SPLIT_DEALS / 2, SPLIT_DEALS, win_rate - SPLIT_DEALS / 2])


def false_verdicts(players: int, deals: int, trials: int, rng: np.random.Generator) -> float:
    """How often a tournament among equals calls any player better."""
    drawn = rng.multinomial(deals, deal_chances(0.5), (trials, math.comb(players, 2)))
    p_values = ([Share.of_groups(pair).p_value(0.5) for pair in pairs] for pairs in drawn)
    return sum(bool(holm(each).min() < ERROR_RATE) for each in p_values) / trials


class Stops(NamedTuple):
    better: float
    worse: float
    covers: float
    mean_games: float


def sequential_stops(
    win_rate: float, margin: float, trials: int, rng: np.random.Generator
) -> Stops:
    """How a test that looks after every chunk ends."""
    chances, found, covered, games = deal_chances(win_rate), [], 0, 0
    for _ in range(trials):
        by_lead, test = np.zeros(5), None
        while test is None or not test.decided:
            by_lead[::2] += rng.multinomial(schedule.SEQUENTIAL_CHUNK // 2, chances)
            test = SequentialTest.of(by_lead, margin)
            games += schedule.SEQUENTIAL_CHUNK
        found.append(np.sign(test.lead) * test.found_difference)
        _, low, high = test.interval(Share.of_groups(by_lead))
        covered += low <= win_rate <= high
    return Stops(*(each / trials for each in (found.count(1), found.count(-1), covered, games)))


def run(quick: bool) -> Iterator[Table]:
    rng, percent = np.random.default_rng(0), functools.partial(map, "{:.1%}".format)
    sizes, pool_deals = (DEALS[:2], BLOCKS) if quick else (DEALS, 8 * BLOCKS)
    columns = [f"{deals:,}" for deals in sizes]

    rows = [[str(n), *percent(least_coverage(n, deals) for deals in sizes)] for n in (2, 10)]
    yield Table("The least coverage of a win rate, by deals", ["seats", *columns], rows)

    trials = 10 if quick else 20_000
    rows = [[str(n), *percent(real_coverage(n, sizes, pool_deals, trials))] for n in (2, 10)]
    note = f"{trials:,} tournaments each, from {pool_deals:,} real deals."
    yield Table("Coverage of greedy against casual, by deals", ["seats", *columns], rows, note)

    rows, trials = [], 2 if quick else 500
    for name, (players, options, mixed) in TABLES.items():
        pool = play_pool(players, Rules.preset(**options), pool_deals, mixed)
        found = [coverage(pool, deals, trials, rng) for deals in sizes]
        rows += [[name, kind, *percent(each[kind] for each in found)] for kind in found[0]]
    note = f"{trials:,} tournaments each, from {pool_deals:,} real deals."
    yield Table("Coverage of 95% intervals, by deals", ["table", "figures", *columns], rows, note)

    trials = 10 if quick else 4000
    rows = [[str(n), f"{false_verdicts(n, 5120, trials, rng):.1%}"] for n in (2, 6)]
    note = f"{trials:,} tournaments each, of 10,240 games a matchup."
    yield Table("False verdicts", ["equal players", "any called better"], rows, note)

    rows = []
    for win_rate in (0.5, 0.5 + DEFAULT_MARGIN, 0.5 + 2 * DEFAULT_MARGIN, 0.6):
        better, worse, covers, games = sequential_stops(win_rate, DEFAULT_MARGIN, trials, rng)
        shares = percent([better, 1 - better - worse, worse, covers])
        rows.append([f"{win_rate:.0%}", *shares, f"{games:,.0f}"])
    columns = ["true win rate", "better", "not distinguishable", "worse", "covered", "mean games"]
    yield Table(
        "The sequential test", columns, rows, f"{trials:,} tests each, margin {DEFAULT_MARGIN}."
    )
