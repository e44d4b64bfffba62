"""Prints the speed of the shipped players, as JSON. Any release can run this file.

The keys are `champion_microseconds` and `champion_2_microseconds`, for one decision alone, and
`champion_2_decisions_a_second`, in a tournament against `greedy`. The argument is the rounds.
"""

import contextlib
import io
import json
import statistics
import sys
import tempfile
import time
import timeit
from typing import Any

import numpy as np
import torch

import uno_agents
from uno_env import Game

GAMES_ALONE, TOURNAMENT_GAMES = 10, 4096


def decision_microseconds(name: str, rounds: int) -> float:
    """Time a player's `act` on the real choices of its own games, in order and one at a time."""
    player: Any = uno_agents.load(name)
    rng = np.random.default_rng(0)
    has_memory = getattr(player, "wants_context", False)
    choices, keys = [], []
    for seed in range(GAMES_ALONE):
        game = Game("classic", seed)
        while game.phase != "over":
            observation, mask = game.observe(game.to_move)
            if mask.sum() == 1:
                game.step(int(mask.argmax()))
                continue
            context = [game.context()] if has_memory else []
            choices.append((observation[None], mask[None], rng, *context))
            keys += [each.keys[0] for each in context]
            game.step(int(player.act(*choices[-1])[0]))
    seconds = timeit.repeat(
        lambda: [player.act(*each) for each in choices],
        setup=lambda: player.forget(np.unique(keys)) if has_memory else None,
        number=1,
        repeat=3 * rounds,
    )
    return 1e6 * statistics.median(seconds) / len(choices)


def decisions_a_second(name: str, rounds: int) -> float:
    """Return the player's decisions over the whole time of a tournament, on one core."""
    rates = []
    for games in [2, *[TOURNAMENT_GAMES] * rounds]:
        with tempfile.TemporaryDirectory() as out, contextlib.redirect_stderr(io.StringIO()):
            start = time.perf_counter()
            results = uno_agents.evaluate([name, "greedy"], games=games, threads=1, out=out)
            seconds = time.perf_counter() - start
        (timing,) = (each for each in results.timing if each["player"] == name)
        rates.append(timing["decisions"] / seconds)
    return float(statistics.median(rates[1:]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    rounds = int(sys.argv[1])
    figures = {
        "champion_microseconds": decision_microseconds("champion", rounds),
        "champion_2_microseconds": decision_microseconds("champion-2", rounds),
        "champion_2_decisions_a_second": decisions_a_second("champion-2", rounds),
    }
    print(json.dumps(figures))
