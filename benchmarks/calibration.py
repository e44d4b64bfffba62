"""Whether the chances that a champion gives come true: of winning, and of a bluff."""

import itertools
from collections.abc import Iterator

import numpy as np

from uno_agents import load
from uno_agents.analysis.move_values import appraise
from uno_agents.players.kernels.styles import BLUFFS
from uno_agents.players.player import Player
from uno_agents.players.spec import CHAMPION_2, SHIPPED
from uno_agents.players.styles import STYLE_COUNT, Styles, play_by_habit
from uno_agents.tournament.statistics import share
from uno_env import Game, GameBatch, Rules, actions, determinize
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .learning import on_each_core
from .strength import MATCHES, SEED

SIZES = (2, 4)
BINS, RESAMPLES = 10, 200
_MATCHES_AT_ONCE, _DECISIONS_TO_A_FORECAST = 5000, 16
OPENINGS, GAMES_AN_OPENING, OPENING_DEALS = 300, 100, 200
BLUFF_GAMES, BLUFF_DEALS = 2000, 50
BLUFF_BINS = (0, 0.02, 0.2, 1)
_TRACE_OF_A_HABIT = 0.01


def forecasts(spec: str, rules: Rules, seeds: Array) -> Array:
    """`[matches, bins, 2]`: the forecasts in each bin, and the sum of their errors."""
    games = GameBatch(rules, len(seeds), seeds, auto_reset=False, skip_forced=True, events=True)
    player, rng = Player(load(spec, rules)), np.random.default_rng(seeds[0])
    assert player.win_chances is not None
    runner, made = PolicyRunner(player, games), np.zeros((len(seeds), rules.players, BINS, 2))
    while len(rows := np.flatnonzero(~games.over)):
        (seen, masks), context = games.observe(rows, compact=True), runner.context(rows)
        moves = player.act(seen, masks, rng, context)
        if len(asked := np.flatnonzero(rng.random(len(rows)) * _DECISIONS_TO_A_FORECAST < 1)):
            again = context and context.at(asked, again=True)
            chances = player.win_chances(seen[asked], masks[asked], again)
            bins = np.minimum(chances * BINS, BINS - 1).astype(int)
            made[rows[asked], games.to_move[rows[asked]], bins] += np.c_[
                np.ones_like(bins), chances
            ]
        games.step(moves, rows)
    has_won = games.outcomes().winner[:, None] == np.arange(rules.players)
    made[..., 1] -= made[..., 0] * has_won[..., None]
    summed: Array = made.sum(axis=1)
    return summed


def mean_error(made: Array) -> float:
    """The gap between a bin's mean forecast and its share of wins, over all forecasts."""
    counts, errors = made.sum(axis=0).T
    return float(abs(errors).sum() / counts.sum())


def measure(spec: str, players: int, matches: int) -> tuple[float, float, float]:
    """With a 95% interval, from resampling the matches."""
    rules, seeds = Rules(players=players, target_score=500), SEED + np.arange(matches)
    parts = np.split(seeds, range(_MATCHES_AT_ONCE, matches, _MATCHES_AT_ONCE))
    made, rng = np.concatenate([forecasts(spec, rules, p) for p in parts]), np.random.default_rng(0)
    again = [mean_error(made[rng.integers(matches, size=matches)]) for _ in range(RESAMPLES)]
    low, high = np.quantile(again, [0.025, 0.975])
    return mean_error(made), low, high


def openings(rules: Rules, count: int, games_each: int, deals: int) -> Array:
    """`[2, openings]`: the advice's chance for its best move, and the mover's share of wins.

    That share is of the coach's games against itself, with the hidden cards dealt anew for each.
    """
    coach, rng, found = Player(load(CHAMPION_2, rules)), np.random.default_rng(SEED), []
    starts = [Game(rules, SEED + number) for number in range(count)]
    advised = [each.means.max() for each in appraise(coach, starts, deals, SEED)]
    for part in np.array_split(np.arange(count), 1 + count * games_each // _MATCHES_AT_ONCE):
        seen = zip(*(starts[n].observe(starts[n].to_move) for n in part), strict=True)
        observations, masks = (np.repeat(each, games_each, axis=0) for each in seen)
        games = determinize(rules, observations, masks, rng.integers(2**63), events=True)
        runner = PolicyRunner(coach, games)
        while len(rows := np.flatnonzero(~games.over)):
            games.step(runner.choose(rows, rng, lambda _: [0]), rows)
        runner.forget_all()
        winners = games.outcomes().winner.reshape(len(part), games_each)
        found.append(((winners >= 0) & (winners % rules.teams == 0)).mean(axis=1))
    return np.array([advised, np.concatenate(found)])


def opening_tables(quick: bool) -> Iterator[Table]:
    count, games_each, deals = (2, 1, 2) if quick else (OPENINGS, GAMES_AN_OPENING, OPENING_DEALS)
    advised, won = 100 * openings(Rules(), count, games_each, deals)
    gap, margin = np.mean(advised - won), 1.96 * np.std(advised - won, ddof=1) / np.sqrt(count)
    row = [f"{count:,}", f"{advised.mean():.1f}%", f"{won.mean():.1f}% of {count * games_each:,}"]
    row.append(f"{gap:.1f} ({gap - margin:.1f} to {gap + margin:.1f})")
    yield Table("Advice on an opening", ["openings", "advised", "won", "gap, in points"], [row])
    yield target_table("Targets", [Target("that gap", abs(gap), 1.5, at_most=True)])


def bluffs(against_styles: bool, count: int, deals: int, seed: int = SEED) -> Array:
    """`[3, Wild Draw Fours]`: the game, the coach's chance of a bluff, and whether it was one.

    The coach has seat 0, and faces itself or a style that has the habit of bluffing.
    """
    coach, rng, found = Player(load(CHAMPION_2)), np.random.default_rng(seed), []
    games = GameBatch("classic", count, seed, auto_reset=False, skip_forced=True, events=True)
    family, runner = Styles().habits(np.arange(STYLE_COUNT)), PolicyRunner(coach, games)
    habits = rng.choice(family[family[:, BLUFFS] > _TRACE_OF_A_HABIT], count)
    while len(rows := np.flatnonzero(~games.over)):
        compact, masks = games.observe(rows, compact=True)
        is_own = games.to_move[rows] == 0
        for row in rows[is_own & (masks[:, actions.CHALLENGE] != 0)]:
            chance = appraise(coach, [game := games.game(row)], deals, seed)[0].bluff
            game.step("challenge")
            verdict = [e.kind for e in game.public_history() if e.kind in ("bluff", "honest")][-1]
            found.append((row, chance, verdict == "bluff"))
        moves = play_by_habit(habits[rows], compact, masks, rng)
        if (by_coach := is_own | (not against_styles)).any():
            moves[by_coach] = runner.choose(rows[by_coach], rng, lambda _: [0])
        games.step(moves, rows)
    return np.array(found, np.float64).reshape(-1, 3).T


def bluff_table(quick: bool) -> Table:
    count, deals = (8, 2) if quick else (BLUFF_GAMES, BLUFF_DEALS)
    found = {
        "itself": bluffs(False, count, deals),
        "styles that bluff": bluffs(True, count, deals, SEED + 1),
    }
    rows = []
    for opponent, (games, chances, truths) in found.items():
        bins = np.digitize(chances, BLUFF_BINS[1:-1])
        for place, (least, most) in enumerate(itertools.pairwise(BLUFF_BINS)):
            if (chosen := bins == place).any():
                owners, mean = games[chosen].astype(int), chances[chosen].mean()
                hits = np.bincount(owners, truths[chosen]).astype(int)
                _, low, high = share(hits, np.bincount(owners))
                rows.append([
                    opponent, f"{least:.0%} to {most:.0%}", f"{mean:.1%}",
                    f"{hits.sum():,} of {chosen.sum():,} ({low:.1%} to {high:.1%})",
                    "yes" if low <= mean <= high else "no",
                ])  # fmt: skip
    columns = ["against", "chance given", "its mean", "bluffs", "mean in the interval"]
    return Table("The chance of a bluff", columns, rows)


def run(quick: bool) -> Iterator[Table]:
    yield from opening_tables(quick)
    yield bluff_table(quick)
    jobs = [(spec, size, 1 if quick else MATCHES) for spec in SHIPPED for size in SIZES]
    errors = on_each_core(measure, jobs)
    rows, targets = [], []
    for (spec, size, matches), (error, low, high) in zip(jobs, errors, strict=True):
        rows.append(
            [f"`{spec}`", str(size), f"{matches:,}", f"{error:.3f} ({low:.3f} to {high:.3f})"]
        )
        if spec == CHAMPION_2:
            targets.append(Target(f"mean error, {size} players", error, 0.01, at_most=True))
    yield Table("The chance of winning", ["player", "players", "matches", "mean error"], rows)
    yield target_table("Targets", targets)
