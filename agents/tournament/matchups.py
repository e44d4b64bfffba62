"""Players' results over several line-ups: win rates, verdicts between pairs, and partnerships.

A line-up says which players hold how many seats. All line-ups play the same deals, once for each
rotation of the seats. Results are summed in blocks of deals, the same blocks in every line-up.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .counts import Counts, fallback_columns
from .schedule import Lineup
from .statistics import BETTER, NOT_DISTINGUISHABLE, Array, Interval, SequentialTest, Share, judge

Entry: TypeAlias = dict[str, Any]  # `results.json`, or an item in one of its lists


class Side(NamedTuple):
    """One player's results in one line-up."""

    counts: Counts
    number: int  # the player's index in the line-up
    held: int  # the number of seats that it holds, where a team counts as one
    team: int = 1  # the number of seats in a team

    @property
    def wins(self) -> Array:
        """The games in which the player went out, by block and seat: `[blocks, seats]`."""
        return self.counts.wins[:, self.number]

    @property
    def wins_by_seat(self) -> Array:
        """The player's wins, with a team's win credited to each of its seats: `[blocks, seats]`."""
        return np.tile(self.wins.reshape(len(self.wins), self.team, -1).sum(axis=1), self.team)


# By (player, opponent): the player's results in each line-up where it faces that opponent.
Matchups: TypeAlias = Mapping[tuple[str, str], Sequence[Side]]


class Blocks(NamedTuple):
    """Wins and games, each `[blocks]`: summed within each block of deals."""

    wins: Array
    games: Array
    deals: int  # in all blocks together

    @classmethod
    def of(cls, sides: Sequence[Side], per_seat: bool = False) -> "Blocks":
        """Sum a player's line-ups. With `per_seat`, a game counts once for each seat it holds."""
        wins = np.sum([side.wins for side in sides], axis=(0, 2))
        games = [e.counts.deals * e.counts.seats * (e.held if per_seat else 1) for e in sides]
        return cls(wins, np.sum(games, axis=0), sides[0].counts.total_deals)

    @property
    def rates(self) -> Array:
        """The blocks' win rates, made to average to the overall one though sizes differ."""
        rate, played = self.wins.sum() / self.games.sum(), self.games > 0
        rates: Array = rate + (self.wins - rate * self.games)[played] / self.games[played].mean()
        return rates

    def columns(self) -> Entry:
        """Return the total `games` and `wins`, and the `win_rate` with its interval."""
        totals = {"games": int(self.games.sum()), "wins": int(self.wins.sum())}
        return totals | Share.of_blocks(*self).interval().named("win_rate")


def total(sides: Sequence[Side], field: str) -> Any:
    """Return a player's sum over line-ups of a field of `Counts` whose first axis is the side."""
    return np.sum([getattr(side.counts, field)[side.number] for side in sides], axis=0).tolist()


def win_rate_per_seat(sides: Sequence[Side], test: SequentialTest | None) -> Interval:
    """Return how often one seat of the player wins. `test` is the one that stopped the games."""
    if len(sides) == 1:
        share = Share.of_groups(sides[0].counts.deals_by_wins[sides[0].number])
    else:
        share = Share.of_blocks(*Blocks.of(sides))
    if test:  # with games cut off, the test does not compare this win rate with 0.5
        return test.interval(share, is_tested=not sides[0].counts.truncated)
    return Interval(*(each / _mean_seats(sides) for each in share.interval()))


def head_to_head(
    matchups: Matchups, player: str, opponent: str, test: SequentialTest | None
) -> Interval:
    """Return the 95% interval of the player's `_score` against the opponent, where 0.5 is even.

    In a tournament of two players, the interval contains 0.5 unless the verdict is "better".
    """
    share = _score(matchups, player, opponent)
    return test.interval(share) if test else share.interval()


def _score(matchups: Matchups, player: str, opponent: str) -> Share:
    """Return 0.5 + (the player's wins - the opponent's) / (2 * games), over their shared games.

    Where one of the two wins every game, this is the player's win rate.
    """
    own, theirs = matchups[player, opponent], matchups[opponent, player]
    counts = own[0].counts
    if len(own) == 1 and counts is theirs[0].counts and len(counts.deals_by_wins) == 2:
        return Share.of_groups(counts.deals_by_lead[:: -1 if own[0].number else 1])
    wins, games, deals = Blocks.of(own)
    return Share.of_blocks(games + wins - Blocks.of(theirs).wins, 2 * games, deals)


def _mean_seats(sides: Sequence[Side]) -> float:
    return sum(side.held for side in sides) / len(sides)


def verdicts(
    matchups: Matchups, ranking: Sequence[str], test: SequentialTest | None
) -> list[Entry]:
    """Return an entry of `results.json`'s `verdicts` for each pair that met, in `ranking`'s order.

    `player` is the one that won more. `edge`, from `low` to `high`, is its head-to-head score less
    0.5, for each seat that it holds. A sequential `test`, if there is one, gives the verdict.
    """
    entries = []
    for first, second in itertools.combinations(ranking, 2):
        if matchups[first, second]:
            share = _score(matchups, first, second)
            ahead, behind = (first, second) if share.rate >= 0.5 else (second, first)
            seats = _mean_seats(matchups[ahead, behind])
            edge = Interval(
                *((e - 0.5) / seats for e in head_to_head(matchups, ahead, behind, test))
            )
            pair: Entry = {"player": ahead, "opponent": behind}
            entries.append(pair | edge.named("edge") | {"p_value": share.p_value(0.5)})
    judge(entries)
    if test:  # a p-value is not valid for games that stopped on their own result
        verdict = BETTER if test.found_difference else NOT_DISTINGUISHABLE
        entries[0] |= {"verdict": verdict, "p_value": None, "p_holm": None}
    return entries


def partnerships(labels: Sequence[str], counts: Mapping[Lineup, Counts]) -> list[Entry]:
    """Return each player's win rate beside each partner, against the teams of every entrant."""
    teams = defaultdict(list)  # for each line-up: its counts, the team's sides, and the other side
    for lineup, counted in counts.items():
        if lineup.has_mixed_team:
            pair = lineup.sides[:2]
            # Two partners are the same team whichever is named first.
            for team in {pair, pair[::-1]} if lineup.seats == 4 else [pair]:
                teams[team].append((counted, [0, 1], 2))
        else:
            for side, label in enumerate(lineup.sides):
                teams[label, label].append((counted, [side], 1 - side))

    entries = []
    for player, partner in itertools.product(labels, repeat=2):
        met = teams[player, partner]
        wins = np.sum([each.wins[:, own].sum(axis=(1, 2)) for each, own, _ in met], axis=0)
        games = np.sum([each.deals * each.seats for each, _, _ in met], axis=0)
        entries.append(
            {"player": player, "partner": partner}
            | Blocks(wins, games, met[0][0].total_deals).columns()
            | fallback_columns([(each, own, [other]) for each, own, other in met])
        )
    return entries
