"""Each game's own random number generator: SplitMix64, and the Fisher-Yates shuffle."""

from typing import Any

import numpy as np
from numba import types

from ..support.jit import inlined, kernel
from .intrinsics import scratch
from .state import PILE_CAPACITY, State

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_new_indices = scratch(types.uint64, PILE_CAPACITY)


@inlined
def mix64(value: Any) -> Any:
    """Hash a uint64 with SplitMix64's output function."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def seed_round(game: State) -> None:
    """Seed the round's random numbers from the game's seed and the round's number.

    Each round has its own stream, so a seed fixes a match's deals however they are played.
    """
    game.random_state = mix64(mix64(game.seed + GOLDEN_GAMMA) + np.uint64(game.rounds))


@kernel
def following_seed(seed: Any) -> Any:
    """Return the seed of the game that is dealt after the one with `seed`."""
    return mix64(~seed)


@inlined
def scaled_below(bound: int, state: Any) -> int:
    """Map a random state to an integer in `range(bound)`.

    It scales 40 random bits, which leaves a bias under one in a billion for a deck.
    """
    return int(np.int64((mix64(state) >> np.uint64(24)) * np.uint32(bound) >> np.uint64(40)))


@inlined
def random_below(game: State, bound: int) -> int:
    """Advance the game's generator, and return a uniform integer in `range(bound)`."""
    game.random_state += GOLDEN_GAMMA
    return scaled_below(bound, game.random_state)


@kernel
def shuffle_pile(game: State, start: int, stop: int) -> None:
    """Shuffle `pile[start:stop]`.

    All random indices are drawn before any swap, so the processor computes several at a time.
    """
    others, state, swaps = _new_indices(), game.random_state, max(stop - start - 1, 0)
    for swap in range(swaps):
        state += GOLDEN_GAMMA
        others[swap] = start + scaled_below(stop - start - swap, state)
    game.random_state = state
    for swap in range(swaps):
        last, other = np.uint64(stop - 1 - swap), others[swap]
        game.pile[last], game.pile[other] = game.pile[other], game.pile[last]
