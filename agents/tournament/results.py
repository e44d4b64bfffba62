"""Counts made into the document that is saved as results.json."""

import contextlib
import dataclasses
import functools
import itertools
import platform
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib import metadata
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from uno_env import __version__

from ..players.faults import FALLBACKS, FaultReport
from ..support.storage import Formats
from .counts import HABITS, Counts, lapse_columns
from .groups import Blocks, group_results
from .partnerships import partnerships
from .places import Place, block_wins, deals_of, seats_held, share_won
from .plan import TournamentPlan
from .ratings import Contest, elo_ratings, pair_ratings
from .schedule import Lineup
from .statistics import SEQUENTIAL_BOUND, Interval, SequentialTest, Share
from .verdicts import Pairs, pair_interval, verdicts

FORMATS = Formats({1: dict})  # for other programs; we never read it back

Entry: TypeAlias = dict[str, Any]


def compile_results(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    faults: Sequence[FaultReport],
    excused: Sequence[FaultReport] = (),
    reused: Mapping[str, int] = MappingProxyType({}),
    vouched_for: Collection[str] = (),
) -> Entry:
    """Return the document of `results.json`, whose keys `docs/tournaments.md` lists.

    Args:
        plan: The tournament.
        counts: The counts of each line-up that finished.
        faults: The faults of the players that failed.
        excused: The first faults in those line-ups that `--on-fault` played past.
        reused: The number of stored games that count, for each player that runs a user's code.
        vouched_for: The labels whose stored games `--reuse` kept without a check.
    """
    everywhere: dict[str, list[Place]] = defaultdict(list)
    measured: dict[str, list[Place]] = defaultdict(list)  # all but those where it is "the rest"
    against: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for lineup, counted in counts.items():
        for side, (label, held) in enumerate(zip(lineup.sides, lineup.held, strict=True)):
            place = Place(counted, side, *((1, held) if lineup.has_partners else (held, 1)))
            everywhere[label].append(place)
            if _is_measured(lineup, plan.mixed)[side]:
                measured[label].append(place)
                for other in lineup.sides:
                    against[label, other].append(place)
    rated = {lineup: counted for lineup, counted in counts.items() if not lineup.has_strangers}
    played = [label for label in plan.labels if any(label in lineup.sides for lineup in rated)]
    anchor = plan.anchor_among(played) if played else None
    test = plan.sequential_test(counts.get(plan.lineups[0]))
    ratings = _ratings(plan, rated, anchor, against, test) if anchor else []
    ranking = [rating["player"] for rating in ratings]
    blocks = {pair: _blocks(places) for pair, places in against.items() if places}
    lapsed = {lineup: counted for lineup, counted in counts.items() if counted.lapses.any()}
    matchups = [
        _matchup(*pair, against[pair], test)
        | _lapses_in(lapsed, plan.mixed, *([each] for each in pair))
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
        "versions": dict(_versions()),
        "players": [{"player": e.label, "spec": e.spec, "sha256": e.sha256} for e in plan.entrants],
        "matchups": matchups,
        "anchor": anchor,
        "ratings": ratings,
        "verdicts": verdicts(against, ranking, test),
        "sprt": test and _sequential(plan, test, counts[plan.lineups[0]]),
        **grouped,
        "partnerships": partnerships(ranking, counts) if len(rated) < len(counts) else [],
        "behavior": [_behavior(label, everywhere[label]) for label in played],
        "seats": [entry for label in played for entry in _by_seat(label, measured[label])],
        "timing": [
            _timing(label, everywhere[label]) | {"reused_games": reused.get(label)}
            for label in played
        ],
        "unchecked": [label for label in played if label in vouched_for],
        "faults": [dataclasses.asdict(fault) for fault in faults],
        **vars(plan.fault_policy),
        "lapses": [_lapses(label, everywhere[label], excused) for label in played],
    }


def _is_measured(lineup: Lineup, is_mixed: bool) -> list[bool]:
    """Return, for each side, whether this line-up counts toward its win rates."""
    if lineup.has_partners:
        return [not lineup.has_strangers] * len(lineup.sides)
    return [is_mixed or held == 1 for held in lineup.held]


@functools.cache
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


def _blocks(places: Sequence[Place]) -> Blocks:
    games = np.sum([place.games * place.counts.seats for place in places], axis=0)
    return Blocks(block_wins(places), games, deals_of(places))


def _win_rate(places: Sequence[Place], test: SequentialTest | None) -> Interval:
    share = share_won(places)
    if test:  # with games cut off, the test does not compare this win rate with 0.5
        return test.interval(share, is_tested=not places[0].counts.truncated)
    return Interval(*(each / seats_held(places) for each in share.interval()))


def _matchup(
    player: str, opponent: str, places: Sequence[Place], test: SequentialTest | None
) -> Entry:
    """Return an entry of `matchups`. A game counts once for each seat that the player holds."""
    rounds = sum(int(place.counts.rounds) * place.held for place in places)
    points = sum(int(place.counts.points[place.side]) for place in places)
    return {
        "player": player,
        "opponent": opponent,
        "games": sum(place.counts.games * place.held for place in places),
        "wins": sum(int(place.wins.sum()) for place in places),
        "truncated": sum(place.counts.truncated * place.held for place in places),
        **_rate(_win_rate(places, test) if places else None),
        "rounds": rounds,
        "points_per_round": _ratio(points, rounds),
        "failed": not places,
    }


def _lapses_in(
    counts: Mapping[Lineup, Counts], is_mixed: bool, players: Sequence[str], others: Sequence[str]
) -> Entry:
    """Return both sides' lapse counts in the games behind `players`' win rate against `others`."""
    own, theirs = np.zeros((2, len(FALLBACKS)), np.int64)
    for lineup, counted in counts.items():
        is_own, is_other = np.isin(lineup.sides, players), np.isin(lineup.sides, others)
        is_own &= _is_measured(lineup, is_mixed)
        if is_own.any() and is_other.any():
            own += counted.lapses[is_own].sum(axis=0)
            theirs += counted.lapses[is_other].sum(axis=0)
    return lapse_columns(own, theirs)


def _lapses(label: str, places: Sequence[Place], excused: Sequence[FaultReport]) -> Entry:
    """Return an entry of `lapses`: the player's totals over all line-ups, and its first fault."""
    each = [place.counts.lapses_of(place.side) for place in places]
    first = next((dataclasses.asdict(fault) for fault in excused if fault.player == label), None)
    totals = {name: sum(lapses[name] for lapses in each) for name in each[0]}
    return {"player": label, **totals, "first_fault": first}


def _ratings(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    anchor: str,
    against: Pairs,
    test: SequentialTest | None,
) -> list[Entry]:
    labels = [label for label in plan.by_label if any(label in lineup.sides for lineup in counts)]
    contests = [
        Contest(
            [labels.index(side) for side in lineup.sides], lineup.held, counted.wins.sum(axis=2)
        )
        for lineup, counted in counts.items()
    ]
    if len(labels) == 2:
        share = pair_interval(against, labels[labels[0] == anchor], anchor, test)
        games = sum(counted.games for counted in counts.values())
        ratings = pair_ratings(contests, labels.index(anchor), share, games)
    else:
        rng = np.random.default_rng(plan.seed)
        ratings = elo_ratings(contests, len(labels), labels.index(anchor), rng)
    # Rounded, since the last digits differ between machines.
    entries: list[Entry] = [
        {"player": label, "elo": round(elo, 3), "low": round(low, 3), "high": round(high, 3)}
        for label, (elo, low, high) in zip(labels, ratings, strict=True)
    ]
    return sorted(entries, key=lambda entry: -entry["elo"])


def _sequential(plan: TournamentPlan, test: SequentialTest, counts: Counts) -> Entry:
    sprt = {"margin": plan.margin, "llr": test.log_likelihood_ratio, "bound": SEQUENTIAL_BOUND}
    return sprt | {"decided": test.decided and bool(counts.wins.any())}


def _behavior(label: str, places: Sequence[Place]) -> Entry:
    totals = np.sum([place.counts.habits[place.side] for place in places], axis=0).tolist()
    habits = {
        name: {"times": times, "chances": chances, "rate": _ratio(times, chances)}
        for name, (times, chances) in zip(HABITS, totals, strict=True)
    }
    return {"player": label, **habits}


def _by_seat(label: str, places: Sequence[Place]) -> list[Entry]:
    games = np.sum([place.games * place.team for place in places], axis=0)
    return [
        {"player": label, "seat": seat, "games": int(games.sum()), "wins": int(wins.sum())}
        | _rate(Share.of_blocks(wins, games, deals_of(places)).interval())
        for seat, wins in enumerate(np.sum([e.wins_by_seat for e in places], axis=0).T)
    ]


def _timing(label: str, places: Sequence[Place]) -> Entry:
    decisions = sum(int(place.counts.decisions[place.side]) for place in places)
    nanoseconds = sum(int(place.counts.nanoseconds[place.side]) for place in places)
    seconds = _ratio(nanoseconds, decisions * 10**9)
    return {"player": label, "decisions": decisions, "seconds_per_decision": seconds}
