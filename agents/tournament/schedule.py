"""Who sits with whom, and the seeded chunks that the games are cut into."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from uno_env import Rules, UnoError
from uno_env.support.arrays import Array

MAX_GAMES = 10**12
MAX_MIXED_LINEUPS = 1000
# Games in a chunk. Large ones spread the cost of Python's calls, and small ones keep progress,
# resuming and a sequential test's stopping fine-grained. Changing one changes the results.
FAST_CHUNK, CUSTOM_CHUNK, SEQUENTIAL_CHUNK, SEARCH_CHUNK = 4096, 1024, 256, 64
_DEALS, _SEATING, _CHOICES = range(3)
# A seat's score grows by about this much a round.
_POINTS_A_ROUND = 30
_MOST_SHRINKING = 8


@dataclass(frozen=True)
class Lineup:
    """Who plays together: players by label, and how many seats each one holds."""

    sides: tuple[str, ...]
    held: tuple[int, ...]

    @property
    def seats(self) -> int:
        return sum(self.held)

    def __str__(self) -> str:
        pairs = zip(self.sides, self.held, strict=True)
        return " v ".join(label if seats == 1 else f"{seats} x {label}" for label, seats in pairs)


@dataclass(frozen=True)
class Chunk:
    """Some deals of one line-up, each played once for every rotation of the seats.

    These fields fix every random number, so it does not matter where or when a chunk is played.
    """

    lineup: Lineup
    seed: int
    deals: range
    recorded: int = 0  # the moves of this many of its first games are kept

    @property
    def games(self) -> int:
        return len(self.deals) * self.lineup.seats

    def game_seeds(self) -> Array:
        """All line-ups get the same deals, and they are not those of a batch with this seed."""
        first = np.random.SeedSequence(self.seed, spawn_key=[_DEALS]).generate_state(1, np.uint64)
        numbers = np.arange(self.deals.start, self.deals.stop, dtype=np.uint64)
        return np.repeat(first + numbers, self.lineup.seats)

    def seating(self) -> Array:
        """`[games, seats]`: the side in each seat."""
        held, seats = self.lineup.held, np.arange(self.lineup.seats)
        orders = np.tile(np.repeat(np.arange(len(held)), held), (len(self.deals), 1))
        if max(held) < len(seats) - 1:  # rotating alone would never change who sits next to whom
            orders = self._generator(_SEATING).permuted(orders, axis=1)
        return orders[:, (seats - seats[:, None]) % len(seats)].reshape(-1, len(seats))

    def generator(self, side: int) -> np.random.Generator:
        return self._generator(_CHOICES, side)

    def _generator(self, *purpose: int) -> np.random.Generator:
        key = [*purpose, self.deals.start]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def one_against_the_rest(labels: Sequence[str], seats: int) -> list[Lineup]:
    """With two seats, one line-up serves both orders of a pair."""
    pairs = itertools.combinations if seats == 2 else itertools.permutations
    return [Lineup(pair, (1, seats - 1)) for pair in pairs(labels, 2)]


def mixed_lineups(labels: Sequence[str], seats: int) -> list[Lineup]:
    """Every way to share out the seats as evenly as they go."""
    each, spare = divmod(seats, len(labels))
    if (count := math.comb(len(labels), spare)) > MAX_MIXED_LINEUPS:
        raise UnoError(
            f"{len(labels)} players at {seats} seats make {count:,} mixed line-ups, and the limit "
            f"is {MAX_MIXED_LINEUPS:,}. Enter fewer players, or leave out --mixed."
        )
    lineups = []
    for favored in itertools.combinations(labels, spare):
        sides = tuple(labels) if each else favored
        lineups.append(Lineup(sides, tuple(each + (label in favored) for label in sides)))
    return lineups


def deals_for(games: int, rules: Rules) -> int:
    """Rounded up, so that every player has each seat equally often."""
    return -(-games // rules.players)


def chunk_deals(games: int, rules: Rules) -> int:
    """The deals in a chunk that is about as much work as `games` single rounds."""
    rounds = min(math.ceil((rules.target_score or 1) / _POINTS_A_ROUND), _MOST_SHRINKING)
    return max(1, games // (rounds * rules.players))


def cut(start: int, stop: int, size: int) -> Iterator[range]:
    return (range(first, min(first + size, stop)) for first in range(start, stop, size))
