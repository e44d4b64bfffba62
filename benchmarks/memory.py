"""Whether memory pays: `recurrent` beside itself with a memory that is wiped at each decision."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uno_agents import load
from uno_agents.models.architecture import Architecture
from uno_agents.models.recurrent import Recurrent
from uno_agents.players.player import Player
from uno_agents.runs.plan import RunPlan
from uno_agents.tournament.duel import WinRate, play_duel, win_rate_of
from uno_env import Rules, actions, events, layout
from uno_env.cards import COLOR_COUNT
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .learning import SEEDS, new_learner, on_each_core
from .tables import DEALS_SEED

RULES = Rules(target_score=500)
STEPS, MATCHES = 3_000_000, 500
# Naming that color pays over the rest of the round, and the critic cannot see that it was named.
SETTINGS = {"advantage_lambda": 0.95}


class Superstitious:
    """`champion`, until you name its unlucky color. Until you name another or the round ends, it
    then plays as `casual` does, and draws rather than play on that color."""

    takes_compact = True

    def __init__(self, color: int):
        self._champion, self._casual, self._color = load("champion"), load("casual"), color

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        is_rattled = observations[:, layout.NAMED_COLORS + 1] == self._color + 1
        balks = (observations[:, layout.COLOR + self._color] & masks[:, actions.DRAW]) == 1
        rattled = np.where(balks, actions.DRAW, self._casual.act(observations, masks, rng))
        return np.where(is_rattled, rattled, self._champion.act(observations, masks, rng))


class Wiped(Recurrent):
    """It knows only the events since its last move."""

    def gates(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        keeps, adds = super().gates(seen)
        kind, seat = seen[..., :1], seen[..., 1:2]
        is_own_move = (seat == 0) & (kind >= events.PLAY) & (kind <= events.CHALLENGE)
        return torch.where(is_own_move, 0, keeps), adds


def trained(
    model: type[Recurrent], rules: Rules, settings: dict[str, Any], steps: int, matches: int
) -> WinRate:
    """Against each of the pool in turn, on deals that training never saw."""
    pool = [Superstitious(color) for color in range(COLOR_COUNT)]
    plan = RunPlan(
        rules=rules.to_dict(),
        opponents=tuple(pool),
        seed=SEEDS[0],
        settings=settings,
        model=Architecture.of(model),
    )
    learner = new_learner(plan)
    while learner.steps < steps:
        learner.advance(learner.steps / steps)
    player = Player(learner.player())
    counts = [
        play_duel(player, Player(each), rules, matches, DEALS_SEED + color)
        for color, each in enumerate(pool)
    ]
    return win_rate_of(functools.reduce(operator.add, counts))


def run(quick: bool) -> Iterator[Table]:
    job = (
        (Rules(max_turns=9), {"minibatch": 8}, 1, 2) if quick else (RULES, SETTINGS, STEPS, MATCHES)
    )
    jobs = [(model, *job) for model in (Recurrent, Wiped)]
    kept, wiped = on_each_core(trained, jobs)
    rows = [["`recurrent`", str(kept)], ["the same, wiped at each decision", str(wiped)]]
    yield Table("Against the pool", ["model", "matches won"], rows, f"{RULES}; {STEPS:,} steps.")
    gap = Target("points between the two intervals", 100 * (kept.low - wiped.high), 0)
    yield target_table("Targets", [gap])
