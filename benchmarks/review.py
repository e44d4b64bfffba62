"""Whether a review spares the coach's own moves, ranks players from few games, and is quick."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from uno_agents.analysis.grades import choices, decision_losses, mean_losses
from uno_agents.analysis.review import verdicts, with_coach_outputs
from uno_agents.players.loader import load_player
from uno_agents.players.player import Player
from uno_agents.players.spec import CHAMPION_2
from uno_agents.records.record import Record, Transcript, record_game, replayed
from uno_agents.tournament.statistics import share
from uno_agents.ui.replay_page import Coaching, replay_page
from uno_env import GameBatch, Rules
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from .harness import Table, Target, clock, target_table

SEED = 15_485_863
PLAYERS = ("champion", "greedy", "casual")  # the strongest first
TOURNAMENTS, DEALS = 100, 5
HOUSE_RULES = Rules(
    players=3, target_score=200, stacking="any", seven_zero=True, jump_in=True,
    draw_until_playable=True,
)  # fmt: skip
OWN_GAMES = {"single rounds": (Rules(), 30), "matches with house rules": (HOUSE_RULES, 6)}
TIMED_GAMES, LONG_MATCH, TIMED_DECISIONS = 15, Rules(target_score=5000), 300
QUICK_RULES = Rules(hand_size=2, max_turns=4)


class Entry(NamedTuple):
    """A game in which one seat is graded."""

    record: Record
    seat: int


def played(rules: Rules, labels: Sequence[str], seeds: Sequence[int]) -> list[Record]:
    """A game on each seed, with these players in the seats."""
    games = GameBatch(rules, len(seeds), list(seeds), auto_reset=False, events=True)
    runners = [PolicyRunner(load_player(label, rules), games) for label in labels]
    rng, transcripts = np.random.default_rng(seeds[0]), [Transcript() for _ in seeds]
    while len(rows := np.flatnonzero(~games.over)):
        actions, movers = np.empty(len(rows), np.int64), games.to_move[rows]
        for seat in np.unique(movers):
            actions[movers == seat] = runners[seat].choose(rows[movers == seat], rng, lambda _: [0])
        for row, action in zip(rows, actions.tolist(), strict=True):
            transcripts[row].add(action)
        games.step(actions, rows)
    return [record_game(rules, s, labels, e) for s, e in zip(seeds, transcripts, strict=True)]


def of_all(hits: Sequence[bool]) -> str:
    _, low, high = share(hits, 1)
    return f"{sum(hits):,} of {len(hits):,} ({low:.1%} to {high:.1%})"


def tournaments(rules: Rules, count: int) -> list[list[Entry]]:
    """Each tournament's games, as `uno evaluate casual greedy champion` picks ten to grade.

    Every player has both seats on the same five deals, and meets the other two in turn.
    """
    seeds = range(SEED, SEED + count * DEALS)
    games = {pair: played(rules, pair, seeds) for pair in itertools.permutations(PLAYERS, 2)}
    found: list[list[Entry]] = [[] for _ in range(count)]
    for number, player in itertools.product(range(len(seeds)), PLAYERS):
        opponent = [each for each in reversed(PLAYERS) if each != player][number % DEALS % 2]
        for seat, pair in enumerate([(player, opponent), (opponent, player)]):
            found[number // DEALS].append(Entry(games[pair][number], seat))
    return found


def graded(coach: Player, entries: Sequence[Entry], deals: int | None) -> list[Array]:
    steps = [[step for step, _ in choices(record, [seat])] for record, seat in entries]
    return decision_losses(coach, [each.record for each in entries], deals, steps)


def losses_rank_them(entries: Sequence[Entry], losses: Sequence[Array]) -> bool:
    means = mean_losses([each.record for each in entries], losses)
    return tuple(each.player for each in means) == PLAYERS


def wins_rank_them(entries: Sequence[Entry]) -> bool:
    winners = [e.players[seat] for e, seat in entries if seat in [*replayed(e)][-1].winners]
    return all(a > b for a, b in itertools.pairwise(map(winners.count, PLAYERS)))


def ranking_tables(coach: Player, quick: bool) -> Iterator[Table]:
    games = tournaments(QUICK_RULES, 1) if quick else tournaments(Rules(), TOURNAMENTS)
    losses = [graded(coach, each, 2 if quick else None) for each in games]
    records = [each.record for each in itertools.chain(*games)]
    rows = [
        [e.player, f"{e.games:,}", f"{e.decisions:,}", f"{100 * e.loss:.2f} ({e.interval()})"]
        for e in mean_losses(records, [*itertools.chain(*losses)])
    ]
    columns = ["player", "games", "decisions", "mean loss, in points"]
    yield Table(f"Mean loss a decision, by {CHAMPION_2}", columns, rows)
    by_loss = [*map(losses_rank_them, games, losses)]
    rows = [["mean loss", of_all(by_loss)], ["wins", of_all([*map(wins_rank_them, games)])]]
    yield Table("Ten games a player", ["ranked by", "tournaments in the right order"], rows)
    yield target_table("Targets", [Target("right order, in %", 100 * np.mean(by_loss), 95)])


def own_play_tables(coach: Player, quick: bool) -> Iterator[Table]:
    rows, targets = [], []
    for name, (rules, count) in OWN_GAMES.items():
        table, seeds = (QUICK_RULES, [SEED]) if quick else (rules, range(SEED, SEED + count))
        records = played(table, [CHAMPION_2] * table.players, seeds)
        reviews = (verdicts(each, coach, 2 if quick else None) for each in records)
        marked = [verdict.mark is not None for _, verdict in itertools.chain(*reviews)]
        rows.append([name, f"{len(records):,}", of_all(marked)])
        targets.append(Target(f"marked in {name}, in %", 100 * np.mean(marked), 1, at_most=True))
    yield Table("Marks on the coach's own play", ["table", "games", "decisions marked"], rows)
    yield target_table("Targets", targets)


def review_seconds(coach: Player, record: Record, deals: int | None) -> float:
    """The time to review both seats and make the page, with the coach loaded."""
    start = clock()
    review = dict(verdicts(record, coach, deals))
    replay_page([with_coach_outputs(record, coach)], 1, Coaching(CHAMPION_2, [review]), 1, None)
    return clock() - start


def decision_seconds(coach: Player, record: Record, deals: int | None) -> list[float]:
    """The time of each verdict on seat 0 but the first, which includes reading the record."""
    ends = [clock() for _ in verdicts(record, coach, deals, [0])]
    return [end - start for start, end in itertools.pairwise(ends)]


def time_tables(coach: Player, quick: bool) -> Iterator[Table]:
    rules, count, deals = (QUICK_RULES, 1, 2) if quick else (Rules(), TIMED_GAMES, None)
    first, *records = played(rules, ("casual", CHAMPION_2), range(SEED, SEED + 1 + count))
    review_seconds(coach, first, deals)  # loads the kernels
    seconds = [review_seconds(coach, each, deals) for each in records]
    (match,) = played(Rules(hand_size=3) if quick else LONG_MATCH, [CHAMPION_2] * 2, [SEED])
    times = decision_seconds(coach, match, deals)
    early, late = (
        1000 * statistics.median(e) for e in (times[:TIMED_DECISIONS], times[-TIMED_DECISIONS:])
    )
    rows = [
        [f"seconds for a game of two, the median of {count}", f"{statistics.median(seconds):.2f}"],
        ["the same, the longest", f"{max(seconds):.2f}"],
        [
            f"milliseconds a decision, early in a match of {len(match.moves):,} moves",
            f"{early:.1f}",
        ],
        ["the same, at its end", f"{late:.1f}"],
    ]
    yield Table("The time of a review, on one core", ["measure", "time"], rows)
    target = Target("seconds for a usual game", statistics.median(seconds), 5, at_most=True)
    yield target_table("Targets", [target])


def run(quick: bool) -> Iterator[Table]:
    coach = load_player(CHAMPION_2, Rules())
    torch.set_num_threads(1)
    for tables in (ranking_tables, own_play_tables, time_tables):
        yield from tables(coach, quick)
