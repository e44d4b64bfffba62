"""Turning the line-ups' counts into the document that is saved as `results.json`."""

import contextlib
import dataclasses
import functools
import itertools
import platform
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib import metadata
from types import MappingProxyType

import numpy as np

from uno_env import __version__

from ..players.faults import FALLBACKS, FaultReport
from ..players.journal import USAGE
from ..support.storage import Formats
from .counts import HABITS, Counts, fallback_columns
from .groups import group_results
from .matchups import (
    Blocks,
    Entry,
    Matchups,
    Side,
    head_to_head,
    partnerships,
    total,
    verdicts,
    win_rate_per_seat,
)
from .nash import clear_cycles, nash_averages
from .plan import TournamentPlan
from .ratings import Contest, elo_ratings, pair_ratings
from .schedule import Lineup
from .statistics import SEQUENTIAL_BOUND, SequentialTest

FORMATS = Formats({1: dict})  # for other programs; we never read it back


def compile_results(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    faults: Sequence[FaultReport],
    tolerated: Sequence[FaultReport] = (),
    reused: Mapping[str, int] = MappingProxyType({}),
    unchecked: Collection[str] = (),
) -> Entry:
    """Return the document of `results.json`, whose keys `docs/tournaments.md` lists.

    The coach's lists are empty here, and `grade_players` gives them.

    Args:
        plan: The tournament.
        counts: The counts of each line-up that finished.
        faults: The faults of the players that failed.
        tolerated: The first faults in those line-ups that `--on-fault` played past.
        reused: The number of stored games that count, for each player that runs a user's code.
        unchecked: The labels whose stored games `--reuse` kept without a check.
    """
    # Each player's results: in all its line-ups, in those that count toward its win rates, and in
    # those of the latter that hold a given opponent.
    everywhere: dict[str, list[Side]] = defaultdict(list)
    measured: dict[str, list[Side]] = defaultdict(list)
    against: dict[tuple[str, str], list[Side]] = defaultdict(list)
    for lineup, counted in counts.items():
        for number, (label, held) in enumerate(zip(lineup.sides, lineup.held, strict=True)):
            side = Side(counted, number, *((1, held) if lineup.has_partners else (held, 1)))
            everywhere[label].append(side)
            if plan.measures(lineup, label):
                measured[label].append(side)
                for other in lineup.sides:
                    against[label, other].append(side)
    rated = {lineup: counted for lineup, counted in counts.items() if not lineup.has_mixed_team}
    played = [label for label in plan.labels if any(label in lineup.sides for lineup in rated)]
    anchor = plan.anchor_among(played) if played else None
    test = plan.sequential_test(counts.get(plan.lineups[0]))
    ratings = _ratings(plan, rated, anchor, against, test) if anchor else []
    ranking = [rating["player"] for rating in ratings]
    blocks = {pair: Blocks.of(sides, per_seat=True) for pair, sides in against.items() if sides}
    grouped = group_results(plan.groups, ranking, blocks)
    members = {each["group"]: each["players"] for each in grouped["groups"]}
    with_fallbacks = {lineup: counted for lineup, counted in counts.items() if counted.lapses.any()}

    def parties(entry: Entry) -> list[list[str]]:
        """Return the labels behind an entry's `player` and `opponent`, which may be groups."""
        return [members.get(entry[key], [entry[key]]) for key in ("player", "opponent")]

    def fallbacks(entry: Entry) -> Entry:
        """Return the fallbacks in the games behind the win rate of a player or a group."""
        own, theirs = parties(entry)
        found = []
        for lineup, counted in with_fallbacks.items():
            is_own = np.array([e in own and plan.measures(lineup, e) for e in lineup.sides])
            is_theirs = np.isin(lineup.sides, theirs)
            if is_own.any() and is_theirs.any():
                found.append((counted, is_own, is_theirs))
        return fallback_columns(found)

    pairs = itertools.permutations(plan.labels, 2)
    matchups = [_matchup(*pair, against[pair], test) for pair in pairs]
    cut_off = {(entry["player"], entry["opponent"]): entry["truncated"] for entry in matchups}
    for entry in grouped["group_matchups"]:
        entry["truncated"] = sum(cut_off[a, b] for a, b in itertools.product(*parties(entry)))
    for entry in [*matchups, *grouped["group_matchups"]]:
        entry |= fallbacks(entry)
    judged = verdicts(against, ranking, test)
    duels = judged if plan.rules.teams == 2 else []
    return {
        **FORMATS.stamp(),
        "rules": plan.rules.to_dict(),
        "seed": plan.seed,
        "mixed": plan.mixed,
        "games": max((counted.games for counted in counts.values()), default=0),
        "command": plan.command(),
        "versions": dict(versions()),
        "players": [{"player": e.label, "spec": e.spec, "sha256": e.sha256} for e in plan.entrants],
        "matchups": matchups,
        "anchor": anchor,
        "ratings": ratings,
        "verdicts": judged,
        "nash": nash_averages(ranking, duels),
        "cycles": clear_cycles(ranking, duels) if duels else [],
        "sprt": test and _sequential(plan, test, counts[plan.lineups[0]]),
        **grouped,
        "coach": plan.coach and {"spec": plan.coach.spec, "sha256": plan.coach.sha256},
        "coach_losses": [],
        "coach_verdicts": [],
        "partnerships": partnerships(ranking, counts) if len(rated) < len(counts) else [],
        "behavior": [_behavior(label, everywhere[label]) for label in played],
        "seats": [entry for label in played for entry in _by_seat(label, measured[label])],
        "timing": [_timing(label, everywhere[label], reused.get(label)) for label in played],
        "usage": [row for label in played if (row := _usage(label, everywhere[label]))["calls"]],
        "unchecked": [label for label in played if label in unchecked],
        "faults": [dataclasses.asdict(fault) for fault in faults],
        **vars(plan.fault_policy),
        "lapses": [_fallbacks(label, everywhere[label], tolerated) for label in played],
    }


@functools.cache
def versions() -> dict[str, str]:
    """Return the versions of this package, of Python and of the libraries that results rest on."""
    libraries = {}
    for name in ("numpy", "numba", "torch"):
        with contextlib.suppress(metadata.PackageNotFoundError):  # a light install has no torch
            libraries[name] = metadata.version(name)
    return {"uno-env": __version__, "python": platform.python_version(), **libraries}


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _matchup(
    player: str, opponent: str, sides: Sequence[Side], test: SequentialTest | None
) -> Entry:
    """Return an entry of `matchups`. A game counts once for each seat that the player holds."""
    rounds = sum(int(side.counts.rounds) * side.held for side in sides)
    no_rate = dict.fromkeys(("win_rate", "low", "high"))
    return {
        "player": player,
        "opponent": opponent,
        "games": sum(side.counts.games * side.held for side in sides),
        "wins": sum(int(side.wins.sum()) for side in sides),
        "truncated": sum(side.counts.truncated * side.held for side in sides),
        **(win_rate_per_seat(sides, test).named("win_rate") if sides else no_rate),
        "rounds": rounds,
        "points_per_round": _ratio(total(sides, "points"), rounds),
        "failed": not sides,
    }


def _ratings(
    plan: TournamentPlan,
    counts: Mapping[Lineup, Counts],
    anchor: str,
    against: Matchups,
    test: SequentialTest | None,
) -> list[Entry]:
    """Return the entries of `ratings`, the best first."""
    labels = [label for label in plan.by_label if any(label in lineup.sides for lineup in counts)]
    contests = [
        Contest(
            [labels.index(side) for side in lineup.sides], lineup.held, counted.wins.sum(axis=2)
        )
        for lineup, counted in counts.items()
    ]
    if len(labels) == 2:
        share = head_to_head(against, labels[labels[0] == anchor], anchor, test)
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


def _behavior(label: str, sides: Sequence[Side]) -> Entry:
    habits = {
        name: {"times": times, "chances": chances, "rate": _ratio(times, chances)}
        for name, (times, chances) in zip(HABITS, total(sides, "habits"), strict=True)
    }
    return {"player": label, **habits}


def _by_seat(label: str, sides: Sequence[Side]) -> list[Entry]:
    games = np.sum([side.counts.deals * side.held * side.team for side in sides], axis=0)
    return [
        {"player": label, "seat": seat} | Blocks(wins, games, sides[0].counts.total_deals).columns()
        for seat, wins in enumerate(np.sum([side.wins_by_seat for side in sides], axis=0).T)
    ]


def _timing(label: str, sides: Sequence[Side], reused: int | None) -> Entry:
    decisions = total(sides, "decisions")
    seconds = _ratio(total(sides, "nanoseconds"), decisions * 10**9)
    timing = {"decisions": decisions, "seconds_per_decision": seconds, "reused_games": reused}
    return {"player": label, **timing}


def _usage(label: str, sides: Sequence[Side]) -> Entry:
    return {"player": label, **dict(zip(USAGE, total(sides, "usage"), strict=True))}


def _fallbacks(label: str, sides: Sequence[Side], tolerated: Sequence[FaultReport]) -> Entry:
    """Return an entry of `lapses`: the player's fallbacks in all line-ups, and its first fault."""
    totals = dict(zip(FALLBACKS, total(sides, "lapses"), strict=True))
    first = next((dataclasses.asdict(fault) for fault in tolerated if fault.player == label), None)
    return {"player": label, "decisions": total(sides, "decisions"), **totals, "first_fault": first}
