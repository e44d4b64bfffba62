"""Each game's own random numbers: SplitMix64, and the Fisher-Yates shuffle."""

from typing import Any

import numpy as np

from ..support.jit import inlined, kernel
from .state import State

GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(value: Any) -> Any:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def seed_round(game: State) -> None:
    """Each round has its own stream, so a seed fixes a match's deals however they are played."""
    game.random_state = scramble(scramble(game.seed + GOLDEN_STEP) + np.uint64(game.rounds))


@kernel
def following_seed(seed: Any) -> Any:
    return scramble(~seed)


@inlined
def random_below(game: State, bound: int) -> int:
    """Scales 40 random bits, which leaves a bias under one in a billion for a deck."""
    game.random_state += GOLDEN_STEP
    return int(np.int64(scramble(game.random_state) >> np.uint64(24))) * bound >> 40


@kernel
def shuffle_pile(game: State, start: int, stop: int) -> None:
    for last in range(stop - 1, start, -1):
        other = start + random_below(game, last - start + 1)
        game.pile[last], game.pile[other] = game.pile[other], game.pile[last]
