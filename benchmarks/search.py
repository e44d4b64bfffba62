"""What search adds to `champion`, and what a decision costs."""

import time
from collections.abc import Iterator

import numpy as np

from uno_agents import load, win_rate
from uno_agents.players.search import DEFAULT_DEALS
from uno_env import Game

from .harness import Table, pinned
from .strength import SEED

GAMES = 20_000


def milliseconds(spec: str, games: int) -> list[float]:
    """One decision at a time, as at a person's table; forced ones do not count."""
    player, rng, spent = load(spec), np.random.default_rng(SEED), []
    for seed in range(games + 1):
        game = Game(seed=seed)
        while game.phase != "over":
            observation, mask = game.observe(game.to_move)
            start = time.perf_counter()
            game.step(player.act(observation[None], mask[None], rng)[0])
            if seed and mask.sum() > 1:  # the first game compiles
                spent.append(1000 * (time.perf_counter() - start))
    return spent


def run(quick: bool) -> Iterator[Table]:
    spec = f"search@{2 if quick else DEFAULT_DEALS}:champion"
    with pinned(1):
        spent = milliseconds(spec, 1 if quick else 30)
    result = win_rate(load(spec), load("champion"), games=4 if quick else GAMES, seed=SEED)
    row = [spec, str(result), f"{np.mean(spent):.1f}", f"{max(spent):.1f}"]
    yield Table("Search", ["player", "against champion", "mean ms", "longest ms"], [row])
