"""What search adds to `champion-2`, and what a decision costs."""

import time
from collections.abc import Iterator

import numpy as np

from uno_agents import load, win_rate
from uno_agents.analysis.search import DEFAULT_DEALS
from uno_agents.players.player import Player
from uno_agents.players.spec import CHAMPION_2
from uno_agents.tournament.duel import WinRate
from uno_env import Game
from uno_env.observations import compact_observations

from .harness import Table, pinned
from .learning import on_each_core
from .strength import SEED

GAMES = 20_000
OPPONENTS = (CHAMPION_2, "greedy")


def milliseconds(spec: str, games: int) -> list[float]:
    """One decision at a time, as at a person's table; forced ones do not count."""
    player, rng, spent = Player(load(spec)), np.random.default_rng(SEED), []
    for seed in range(games + 1):
        game = Game(seed=seed)
        while game.phase != "over":
            observation, mask = game.observe(game.to_move)
            context, start = game.context(), time.perf_counter()
            compact = compact_observations(observation[None])
            game.step(player.act(compact, mask[None], rng, context)[0])
            if seed and mask.sum() > 1:  # the first game compiles
                spent.append(1000 * (time.perf_counter() - start))
    return spent


def measure(spec: str, opponent: str, games: int) -> WinRate:
    return win_rate(load(spec), load(opponent), games=games, seed=SEED)


def run(quick: bool) -> Iterator[Table]:
    spec = f"search@{2 if quick else DEFAULT_DEALS}:{CHAMPION_2}"
    with pinned(1):
        spent = milliseconds(spec, 1 if quick else 30)
    jobs = [(spec, opponent, 4 if quick else GAMES) for opponent in OPPONENTS]
    rates = on_each_core(measure, jobs)
    row = [spec, *map(str, rates), f"{np.mean(spent):.1f}", f"{max(spent):.1f}"]
    yield Table("Search", ["player", *OPPONENTS, "mean ms", "longest ms"], [row])
