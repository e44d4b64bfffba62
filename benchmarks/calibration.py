"""Whether a champion's chance of winning comes true, in matches against itself."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from uno_agents import load
from uno_agents.players.protocols import HasWinChances
from uno_agents.players.spec import CHAMPION_2, SHIPPED
from uno_env import GameBatch, Rules
from uno_env.history import given
from uno_env.policy import act
from uno_env.seating import Seating
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .learning import on_each_core
from .strength import MATCHES, SEED

SIZES = (2, 4)
BINS, RESAMPLES = 10, 200
_MATCHES_AT_ONCE, _DECISIONS_TO_A_FORECAST = 5000, 16


def forecasts(spec: str, rules: Rules, seeds: Array) -> Array:
    """`[matches, bins, 2]`: the forecasts in each bin, and the sum of their errors."""
    games = GameBatch(rules, len(seeds), seeds, auto_reset=False, skip_forced=True, events=True)
    player, rng = load(spec, rules), np.random.default_rng(seeds[0])
    seating, made = Seating(player, games), np.zeros((len(seeds), rules.players, BINS, 2))
    while len(rows := np.flatnonzero(~games.over)):
        (seen, masks), context = games.observe(rows, compact=True), seating.context(rows)
        actions = act(player, seen, masks, rng, context)
        if len(asked := np.flatnonzero(rng.random(len(rows)) * _DECISIONS_TO_A_FORECAST < 1)):
            again = given(context and context.at(asked, again=True))
            chances = cast(HasWinChances, player).win_chances(seen[asked], masks[asked], *again)
            bins = np.minimum(chances * BINS, BINS - 1).astype(int)
            made[rows[asked], games.to_move[rows[asked]], bins] += np.c_[
                np.ones_like(bins), chances
            ]
        games.step(actions, rows)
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


def run(quick: bool) -> Iterator[Table]:
    jobs = [(spec, size, 1 if quick else MATCHES) for spec in SHIPPED for size in SIZES]
    errors = [measure(*job) for job in jobs] if quick else list(on_each_core(measure, jobs))
    rows, targets = [], []
    for (spec, size, matches), (error, low, high) in zip(jobs, errors, strict=True):
        rows.append(
            [f"`{spec}`", str(size), f"{matches:,}", f"{error:.3f} ({low:.3f} to {high:.3f})"]
        )
        if spec == CHAMPION_2:
            targets.append(Target(f"mean error, {size} players", error, 0.01, at_most=True))
    yield Table("The chance of winning", ["player", "players", "matches", "mean error"], rows)
    yield target_table("Targets", targets)
