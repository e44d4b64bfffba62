"""Everything that decides a tournament's results."""

import functools
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uno_env import Rules, UnoError
from uno_env.rules import changed_options
from uno_env.support.errors import unknown_name, whole_number

from ..players.faults import STRICT, FaultPolicy
from ..support.terminal import command_line
from .counts import Counts
from .entrants import Entrant
from .groups import Group
from .schedule import (
    FAST_CHUNK,
    MAX_GAMES,
    SEQUENTIAL_CHUNK,
    Lineup,
    chunk_deals,
    deals_for,
    lineups_for,
)
from .statistics import SequentialTest, games_for_precision

DEFAULT_GAMES = 10_000
DEFAULT_SEQUENTIAL_GAMES = 1_000_000
DEFAULT_MARGIN = 0.01
MAX_RECORDED = 10_000
# The games that a coach grades by default: of each player, and of all players together.
COACH_GAMES, COACH_GAMES_IN_ALL = 200, 2000
_ANCHORS = ("casual", "greedy", "saver")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class TournamentPlan:
    """A tournament's settings and players. Most fields are `evaluate`'s arguments, checked."""

    rules: Rules
    entrants: tuple[Entrant, ...]
    games: int = DEFAULT_GAMES  # of each line-up; the most, for a sequential test
    seed: int = 0
    mixed: bool = False
    margin: float | None = None  # of the sequential test, if there is one
    record: int = 0
    anchor: str | None = None
    groups: tuple[Group, ...] = ()
    fault_policy: FaultPolicy = STRICT
    coach: Entrant | None = None
    coach_games: int | None = None

    def __post_init__(self) -> None:
        if self.anchor is not None and self.anchor not in self.labels:
            raise unknown_name("player for --anchor:", self.anchor, self.labels)
        is_duel = (len(self.entrants), self.rules.teams) == (2, 2) and not self.groups
        is_duel &= not (self.mixed and self.rules.has_partners)
        if self.margin is not None and not is_duel:
            raise UnoError(
                "--sprt compares two players at a table of two, or two teams. For more, use "
                "--precision."
            )
        _ = self.lineups  # refuses too many, before a folder is made

    @property
    def labels(self) -> list[str]:
        return [entrant.label for entrant in self.entrants]

    @functools.cached_property
    def code_players(self) -> list[str]:
        """The labels of the players that run a user's code."""
        return [entrant.label for entrant in self.entrants if entrant.runs_user_code]

    @property
    def deals(self) -> int:
        return deals_for(self.games, self.rules)

    @property
    def coach_deals(self) -> int:
        """The most deals on which a coach grades each player, each from every seat."""
        default = min(COACH_GAMES, COACH_GAMES_IN_ALL // len(self.entrants))
        return deals_for(self.coach_games or default, self.rules)

    def games_with_moves(self, lineup: Lineup) -> tuple[int, int]:
        """Return of how many of a line-up's first games the moves are needed, and are kept.

        Those of a player that may be slow are always kept, so that a coach can be added later.
        """
        for_coach = self.coach_deals * lineup.seats
        needed = max(self.record, for_coach if self.coach else 0)
        players = [self.by_label[label] for label in lineup.sides]
        is_slow = any(each.runs_user_code or each.chunk_games < FAST_CHUNK for each in players)
        return needed, max(needed, for_coach if is_slow else 0)

    def measures(self, lineup: Lineup, label: str) -> bool:
        """Return whether the line-up counts toward this player's win rates and mean loss."""
        if label not in lineup.sides or lineup.has_mixed_team:
            return False
        return lineup.has_partners or self.mixed or lineup.held[lineup.sides.index(label)] == 1

    @functools.cached_property
    def by_label(self) -> dict[str, Entrant]:
        """The entrants by label, sorted by identity so that labels and order do not matter."""
        ordered = sorted(self.entrants, key=lambda entrant: (entrant.identity, entrant.label))
        return {entrant.label: entrant for entrant in ordered}

    @functools.cached_property
    def lineups(self) -> list[Lineup]:
        return lineups_for(list(self.by_label), self.rules, self.mixed)

    def chunk_size(self, lineup: Lineup) -> int:
        """Return the number of deals in one of the line-up's chunks.

        It depends on this line-up's players, never on the other players or on the cores.
        """
        sizes = [self.by_label[label].chunk_games for label in lineup.sides]
        return chunk_deals(min(*sizes, SEQUENTIAL_CHUNK) if self.margin else min(sizes), self.rules)

    def sequential_test(self, counts: Counts | None) -> SequentialTest | None:
        """Return the state of `--sprt` after these counts, or None without it."""
        if self.margin is None or counts is None:
            return None
        return SequentialTest.of(counts.deals_by_lead, self.margin)

    def anchor_among(self, labels: Sequence[str]) -> str:
        """Return the label to rate 0: `anchor`, else a scripted baseline, else the last."""
        scripted = {self.by_label[label].identity: label for label in reversed(labels)}
        choices = [self.anchor, *map(scripted.get, _ANCHORS), labels[-1]]
        return next(label for label in choices if label is not None and label in labels)

    def fixed_settings(self) -> dict[str, Any]:
        """Return the settings that must stay the same for counts to be added to earlier ones."""
        return {
            "rules": self.rules.to_dict(),
            "seed": self.seed,
            "mixed": self.mixed,
            "sprt_margin": self.margin,
        }

    def default_folder(self) -> Path:
        """Return the folder for a command without `--out`, named by its players and settings."""
        players = sorted((each.label, each.identity) for each in self.entrants)
        key = short_hash([self.fixed_settings(), self.deals, players])
        return Path("results", f"{file_name('-'.join(sorted(self.labels)))}-{key}")

    def command(self) -> str:
        """Return a command that gives the same results, and needs no rules file."""
        words = [*rule_flags(self.rules), "--games", str(self.games), "--seed", str(self.seed)]
        words += ["--mixed"] if self.mixed else []
        words += ["--sprt", "--margin", str(self.margin)] if self.margin else []
        words += ["--record", str(self.record)] if self.record else []
        words += ["--anchor", self.anchor] if self.anchor is not None else []
        words += [f"--coach={self.coach.spec}"] if self.coach else []
        words += ["--coach-games", str(self.coach_games)] if self.coach_games else []
        loaded = filter(None, [*self.entrants, self.coach])
        words += ["--trust-code"] if any(each.model_code for each in loaded) else []
        words += self.fault_policy.flags()
        for group in self.groups:
            words += [f"--group={group.name}={pattern}" for pattern in group.patterns]
        alone = [e for e in self.entrants if not any(e.label in g.labels for g in self.groups)]
        players = [e.spec if e.label == e.spec else f"{e.label}={e.spec}" for e in alone]
        if any(player.startswith("-") for player in players):
            return command_line(["uno", "evaluate", *words, "--", *players])
        return command_line(["uno", "evaluate", *players, *words])


def rule_flags(rules: Rules) -> list[str]:
    """Return the command line's words for these rules."""
    words = ["--rules", rules.preset_name, "--players", str(rules.players)]
    for key, value in changed_options(rules).items():
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return words


def games_and_margin(
    games: int | None, precision: float | None, sprt: bool, margin: float | None
) -> tuple[int, float | None]:
    """Return the games of each line-up, and the sequential test's margin (None without `sprt`)."""
    if precision is not None and (games is not None or sprt):
        other = "--sprt" if sprt else "--games"
        raise UnoError(f"--precision and {other} both say how long to play. Give only one.")
    if margin is not None and not sprt:
        raise UnoError("--margin is the smallest edge that --sprt looks for. Add --sprt.")
    if precision is not None:
        return games_for_precision(_small_share("--precision", precision)), None
    if games is None:
        games = DEFAULT_SEQUENTIAL_GAMES if sprt else DEFAULT_GAMES
    margin = _small_share("--margin", DEFAULT_MARGIN if margin is None else margin)
    return whole_number("--games", games, 1, MAX_GAMES), margin if sprt else None


def _small_share(flag: str, value: float) -> float:
    if not isinstance(value, int | float) or not 0.00001 <= value <= 0.25:
        raise UnoError(
            f"{flag} is a share of the games, from 0.00001 to 0.25, not {value}. "
            "Half a point is 0.005."
        )
    return value


def short_hash(value: Any, digits: int = 8) -> str:
    """Return the start of the SHA-256 of `value` as JSON, for a file's name."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:digits]


def file_name(text: str) -> str:
    """Return as much of `text` as is safe in a path and a link on any system."""
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:_LONGEST_NAME].strip("-") or "players"
