"""Counts made into the document that is saved as results.json."""

import contextlib
import dataclasses
import itertools
import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from uno_env import __version__

from ..players.faults import LAPSES, Fault
from ..storage import Formats
from .counts import HABITS, Counts, lapse_columns
from .groups import Blocks, group_results
from .partnerships import partnerships
from .plan import TournamentPlan
from .ratings import Contest, elo_ratings
from .schedule import Lineup
from .statistics import (
    BETTER,
    ERROR_RATE,
    NOT_DISTINGUISHABLE,
    SEQUENTIAL_BOUND,
    Array,
    Interval,
    holm,
    lead_p_value,
    share,
)

FORMATS = Formats({1: dict})  # for other programs; we never read it back

Entry: TypeAlias = dict[str, Any]


class _Place(NamedTuple):
    """One player in one line-up."""

    counts: Counts
    side: int
    held: int  # a team counts as one seat
    team: int = 1

    @property
    def wins(self) -> Array:
        """`[blocks, seats]`"""
        return self.counts.wins[:, self.side]

    @property
    def games(self) -> Array:
        """`[blocks]`: the games in any one seat."""
        return self.counts.deals * self.held

    @property
    def wins_by_seat(self) -> Array:
        """A partner shares a win, which `wins` has at the seat that went out."""
        return np.tile(self.wins.reshape(len(self.wins), self.team, -1).sum(axis=1), self.team)


def compile_results(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    faults: Sequence[Fault],
    excused: Sequence[Fault] = (),
) -> Entry:
    """`counts` holds the line-ups that finished, and `excused` their first faults."""
    everywhere: dict[str, list[_Place]] = defaultdict(list)
    measured: dict[str, list[_Place]] = defaultdict(list)  # all but those where it is "the rest"
    against: dict[tuple[str, str], list[_Place]] = defaultdict(list)
    for lineup, counted in counts.items():
        for side, (label, held) in enumerate(zip(lineup.sides, lineup.held, strict=True)):
            place = _Place(counted, side, *((1, held) if lineup.has_partners else (held, 1)))
            everywhere[label].append(place)
            if _is_measured(lineup, plan.mixed)[side]:
                measured[label].append(place)
                for other in lineup.sides:
                    against[label, other].append(place)
    rated = {lineup: counted for lineup, counted in counts.items() if not lineup.has_strangers}
    played = [label for label in plan.labels if any(label in lineup.sides for lineup in rated)]
    anchor = plan.anchor_among(played) if played else None
    ratings = _ratings(plan, rated, anchor) if anchor else []
    ranking = [rating["player"] for rating in ratings]
    blocks = {pair: _blocks(places) for pair, places in against.items()}
    lapsed = {lineup: counted for lineup, counted in counts.items() if counted.lapses.any()}
    matchups = [
        _matchup(*pair, against[pair]) | _lapses_in(lapsed, plan.mixed, *([each] for each in pair))
        for pair in itertools.permutations(plan.labels, 2)
    ]
    grouped = group_results(plan.groups, ranking, blocks)
    members = {each["group"]: each["players"] for each in grouped["groups"]}
    for entry in grouped["group_matchups"]:
        sides = (members.get(entry[key], [entry[key]]) for key in ("player", "opponent"))
        entry |= _lapses_in(lapsed, plan.mixed, *sides)
    return {
        **FORMATS.stamp(),
        "rules": plan.rules.to_dict(),
        "seed": plan.seed,
        "mixed": plan.mixed,
        "games": max((counted.games for counted in counts.values()), default=0),
        "command": plan.command(),
        "versions": _versions(),
        "players": [{"player": e.label, "spec": e.spec, "sha256": e.sha256} for e in plan.entrants],
        "matchups": matchups,
        "anchor": anchor,
        "ratings": ratings,
        **_comparisons(plan, counts, against, ranking),
        **grouped,
        "partnerships": partnerships(ranking, counts) if len(rated) < len(counts) else [],
        "behavior": [_behavior(label, everywhere[label]) for label in played],
        "seats": [entry for label in played for entry in _by_seat(label, measured[label])],
        "timing": [_timing(label, everywhere[label]) for label in played],
        "faults": [dataclasses.asdict(fault) for fault in faults],
        **vars(plan.handling),
        "lapses": [_lapses(label, everywhere[label], excused) for label in played],
    }


def _is_measured(lineup: Lineup, is_mixed: bool) -> list[bool]:
    """For each side, whether these games are part of its matchups."""
    if lineup.has_partners:
        return [not lineup.has_strangers] * len(lineup.sides)
    return [is_mixed or held == 1 for held in lineup.held]


def _versions() -> dict[str, str]:
    libraries = {}
    for name in ("numpy", "numba", "torch"):
        with contextlib.suppress(metadata.PackageNotFoundError):  # a light install has no torch
            libraries[name] = metadata.version(name)
    return {"uno-env": __version__, "python": platform.python_version(), **libraries}


def _rate(interval: Interval | None) -> Entry:
    return dict(zip(("win_rate", "low", "high"), interval or [None] * 3, strict=True))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _block_wins(places: Sequence[_Place]) -> Array:
    wins: Array = np.sum([place.wins for place in places], axis=(0, 2))
    return wins


def _blocks(places: Sequence[_Place]) -> Blocks:
    games = np.sum([place.games * place.counts.seats for place in places], axis=0)
    return Blocks(_block_wins(places), games)


def _matchup(player: str, opponent: str, places: Sequence[_Place]) -> Entry:
    """A player that holds two seats in a mixed line-up has played two games in one."""
    interval = None
    if len(places) == 1 and places[0].held == 1:
        interval = places[0].counts.win_rate(places[0].side)
    elif places:
        interval = share(*_blocks(places))
    rounds = sum(int(place.counts.rounds) * place.held for place in places)
    points = sum(int(place.counts.points[place.side]) for place in places)
    return {
        "player": player,
        "opponent": opponent,
        "games": sum(place.counts.games * place.held for place in places),
        "wins": sum(int(place.wins.sum()) for place in places),
        "truncated": sum(place.counts.truncated * place.held for place in places),
        **_rate(interval),
        "rounds": rounds,
        "points_per_round": _ratio(points, rounds),
        "failed": not places,
    }


def _lapses_in(
    counts: Mapping[Lineup, Counts], is_mixed: bool, players: Sequence[str], others: Sequence[str]
) -> Entry:
    """Those of both sides, in the games behind the win rate of these players against the others."""
    own, theirs = np.zeros((2, len(LAPSES)), np.int64)
    for lineup, counted in counts.items():
        is_own, is_other = np.isin(lineup.sides, players), np.isin(lineup.sides, others)
        is_own &= _is_measured(lineup, is_mixed)
        if is_own.any() and is_other.any():
            own += counted.lapses[is_own].sum(axis=0)
            theirs += counted.lapses[is_other].sum(axis=0)
    return lapse_columns(own, theirs)


def _lapses(label: str, places: Sequence[_Place], excused: Sequence[Fault]) -> Entry:
    each = [place.counts.lapses_of(place.side) for place in places]
    first = next((dataclasses.asdict(fault) for fault in excused if fault.player == label), None)
    totals = {name: sum(lapses[name] for lapses in each) for name in each[0]}
    return {"player": label, **totals, "first_fault": first}


def _ratings(plan: TournamentPlan, counts: Mapping[Lineup, Counts], anchor: str) -> list[Entry]:
    labels = [label for label in plan.by_label if any(label in lineup.sides for lineup in counts)]
    contests = [
        Contest(
            [labels.index(side) for side in lineup.sides], lineup.held, counted.wins.sum(axis=2)
        )
        for lineup, counted in counts.items()
    ]
    rng = np.random.default_rng(plan.seed)
    ratings = elo_ratings(contests, len(labels), labels.index(anchor), rng)
    # Rounded, since the last digits differ between machines.
    entries: list[Entry] = [
        {"player": label, "elo": round(elo, 3), "low": round(low, 3), "high": round(high, 3)}
        for label, (elo, low, high) in zip(labels, ratings, strict=True)
    ]
    return sorted(entries, key=lambda entry: -entry["elo"])


def _comparisons(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    against: Mapping[tuple[str, str], Sequence[_Place]],
    ranking: Sequence[str],
) -> Entry:
    """A verdict for each pair, with the one that won more as `player`."""
    pairs, p_values = [], []
    for first, second in itertools.combinations(ranking, 2):
        if against[first, second]:
            leads = _block_wins(against[first, second]) - _block_wins(against[second, first])
            pairs.append((first, second) if leads.sum() >= 0 else (second, first))
            p_values.append(lead_p_value(leads))
    verdicts: list[Entry] = [
        {
            "player": player,
            "opponent": opponent,
            "verdict": BETTER if adjusted <= ERROR_RATE else NOT_DISTINGUISHABLE,
            "p_value": p_value,
            "p_holm": float(adjusted),
        }
        for (player, opponent), p_value, adjusted in zip(
            pairs, p_values, holm(p_values), strict=True
        )
    ]
    test = plan.sequential_test(counts.get(plan.lineups[0]))
    if test is None:
        return {"verdicts": verdicts, "sprt": None}
    # A p-value is not valid for games that stopped on their own result.
    verdict = BETTER if test.found_difference else NOT_DISTINGUISHABLE
    verdicts[0] |= {"verdict": verdict, "p_value": None, "p_holm": None}
    sprt = {"margin": plan.margin, "llr": test.log_likelihood_ratio, "bound": SEQUENTIAL_BOUND}
    has_winners = bool(counts[plan.lineups[0]].wins.any())
    return {"verdicts": verdicts, "sprt": sprt | {"decided": test.decided and has_winners}}


def _behavior(label: str, places: Sequence[_Place]) -> Entry:
    totals = np.sum([place.counts.habits[place.side] for place in places], axis=0).tolist()
    habits = {
        name: {"times": times, "chances": chances, "rate": _ratio(times, chances)}
        for name, (times, chances) in zip(HABITS, totals, strict=True)
    }
    return {"player": label, **habits}


def _by_seat(label: str, places: Sequence[_Place]) -> list[Entry]:
    games = np.sum([place.games * place.team for place in places], axis=0)
    return [
        {"player": label, "seat": seat, "games": int(games.sum()), "wins": int(wins.sum())}
        | _rate(share(wins, games))
        for seat, wins in enumerate(np.sum([e.wins_by_seat for e in places], axis=0).T)
    ]


def _timing(label: str, places: Sequence[_Place]) -> Entry:
    decisions = sum(int(place.counts.decisions[place.side]) for place in places)
    nanoseconds = sum(int(place.counts.nanoseconds[place.side]) for place in places)
    seconds = _ratio(nanoseconds, decisions * 10**9)
    return {"player": label, "decisions": decisions, "seconds_per_decision": seconds}
