"""Who sits with whom, and the seeded chunks that the games are cut into."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uno_env import Rules, UnoError
from uno_env.support.arrays import MAX_SEED, Array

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
    # With partners, the last side is one team and the other sides form the other team. If there
    # are two of those, the first has one seat.
    has_partners: bool = False

    @property
    def has_mixed_team(self) -> bool:
        """Whether one team is made of two sides, as in the line-ups that compare partners."""
        return self.has_partners and len(self.sides) > 2

    @property
    def seats(self) -> int:
        return sum(self.held)

    def __str__(self) -> str:
        pairs = zip(self.sides, self.held, strict=True)
        text = " v ".join(label if seats == 1 else f"{seats} x {label}" for label, seats in pairs)
        if self.has_mixed_team:
            return f"{self.sides[0]} with{text.removeprefix(f'{self.sides[0]} v')}"
        return text

    def table(self) -> dict[str, int]:
        """Return the number of seats that each label holds."""
        return dict(Counter(np.repeat(np.array(self.sides, object), self.held)))


@dataclass(frozen=True)
class Chunk:
    """Some deals of one line-up, each played once for every rotation of the seats.

    These fields fix every random number, so it does not matter where or when a chunk is played.
    """

    lineup: Lineup
    seed: int
    deals: range
    recorded: int = 0  # the moves of this many of its first games are kept
    is_sample: bool = False  # whether all moves are kept, to check later that a player is the same
    code_players: tuple[str, ...] = ()  # the labels of the players whose inputs are noted
    journals: dict[int, Path] = field(default_factory=dict)  # by side: where text replies are kept

    @property
    def games(self) -> int:
        return len(self.deals) * self.lineup.seats

    def game_seeds(self) -> Array:
        """Return each game's seed, `[games]`. The games of one deal share theirs.

        All line-ups get the same deals, which are not those of a `GameBatch` with this seed.
        """
        first = np.random.SeedSequence(self.seed, spawn_key=[_DEALS]).generate_state(1, np.uint64)
        numbers = np.arange(self.deals.start, self.deals.stop, dtype=np.uint64)
        return np.repeat(first + numbers, self.lineup.seats)

    def seating(self) -> Array:
        """Return the side in each seat of each game: `[games, seats]`."""
        held, seats = self.lineup.held, np.arange(self.lineup.seats)
        orders = np.tile(np.repeat(np.arange(len(held)), held), (len(self.deals), 1))
        if self.lineup.has_partners:
            orders = orders[:, seats.reshape(2, -1).T.ravel()]
        elif max(held) < len(seats) - 1:  # rotating alone would never change who sits next to whom
            orders = self._generator(_SEATING).permuted(orders, axis=1)
        return orders[:, (seats - seats[:, None]) % len(seats)].reshape(-1, len(seats))

    def generator(self, side: int) -> np.random.Generator:
        """Return the random generator that a side's player is given in this chunk."""
        return self._generator(_CHOICES, side)

    def _generator(self, *purpose: int) -> np.random.Generator:
        key = [*purpose, self.deals.start]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def reserved_seed(stream: int) -> int:
    """Return a chunk's seed that is kept for the benchmark, since no `--seed` may be so large."""
    return MAX_SEED + 1 + stream


def one_against_the_rest(labels: Sequence[str], seats: int) -> list[Lineup]:
    """Return a line-up for each ordered pair: the first in one seat, the second in all others.

    With two seats, one line-up serves both orders of a pair.
    """
    pairs = itertools.combinations if seats == 2 else itertools.permutations
    return [Lineup(pair, (1, seats - 1)) for pair in pairs(labels, 2)]


def team_lineups(labels: Sequence[str], seats: int, mixed: bool = False) -> list[Lineup]:
    """Return a line-up for each pair of players, each of which fills a team.

    If `mixed`, each player is also teamed with each partner. Those teams all meet the same
    opponents, so that their win rates can be compared.
    """
    team = seats // 2
    pairs = itertools.combinations if team == 2 else itertools.permutations
    lineups = [Lineup(pair, (team, team), True) for pair in itertools.combinations(labels, 2)]
    if mixed:
        trios = [(*pair, other) for pair in pairs(labels, 2) for other in labels]
        trios += [(label,) * 3 for label in labels]
        lineups += [Lineup(trio, (1, team - 1, team), True) for trio in trios]
        _check_count(len(lineups), len(labels), seats)
    return lineups


def _check_count(count: int, players: int, seats: int) -> None:
    if count > MAX_MIXED_LINEUPS:
        raise UnoError(
            f"{players} players at {seats} seats make {count:,} mixed line-ups, and the limit "
            f"is {MAX_MIXED_LINEUPS:,}. Enter fewer players, or leave out --mixed."
        )


def lineups_for(labels: Sequence[str], rules: Rules, mixed: bool = False) -> list[Lineup]:
    """Return all line-ups of a tournament among these players."""
    if rules.has_partners:
        return team_lineups(labels, rules.players, mixed)
    return (mixed_lineups if mixed else one_against_the_rest)(labels, rules.players)


def mixed_lineups(labels: Sequence[str], seats: int) -> list[Lineup]:
    """Return a line-up for every way to share out the seats as evenly as possible."""
    each, spare = divmod(seats, len(labels))
    _check_count(math.comb(len(labels), spare), len(labels), seats)
    lineups = []
    for favored in itertools.combinations(labels, spare):
        sides = tuple(labels) if each else favored
        lineups.append(Lineup(sides, tuple(each + (label in favored) for label in sides)))
    return lineups


def deals_for(games: int, rules: Rules) -> int:
    """Return the deals that make `games` games, rounded up so that seats are shared equally."""
    return -(-games // rules.players)


def chunk_deals(games: int, rules: Rules) -> int:
    """Return the deals in a chunk that is about as much work as `games` single rounds."""
    rounds = min(math.ceil((rules.target_score or 1) / _POINTS_A_ROUND), _MOST_SHRINKING)
    return max(1, games // (rounds * rules.players))


def cut(start: int, stop: int, size: int) -> Iterator[range]:
    """Split `range(start, stop)` into ranges of `size`. The last may be shorter."""
    return (range(first, min(first + size, stop)) for first in range(start, stop, size))
