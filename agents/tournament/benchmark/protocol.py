"""The benchmark's protocol, as its data file in `protocols/` states it."""

import hashlib
import math
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Rules

from ...players.loader import PlayerLike
from ...players.published import PUBLISHED
from ..schedule import deals_for, reserved_seed

PROTOCOLS = Path(__file__).with_name("protocols")
# The parts of the `games` score: the tasks at the classic table for two, and all others.
CLASSIC, OTHER = PARTS = "classic", "other"


class Task(NamedTuple):
    """A task of the `games` track: one seat or team against an opponent in all other seats."""

    name: str
    part: str  # one of `PARTS`
    table: str  # the rules in words
    rules: Rules
    opponent: str  # a spec
    games: int
    seed: int
    anchor_games: int
    anchor_wins: tuple[int, int]  # of the players that score 0 and 100

    @property
    def anchors(self) -> tuple[float, float]:
        """The win rates that score 0 and 100."""
        zero, hundred = self.anchor_wins
        return zero / self.anchor_games, hundred / self.anchor_games

    def opponent_to_load(self) -> PlayerLike:
        """Return the opponent in a form that no folder of the same name can stand in for."""
        return PUBLISHED[self.opponent]() if self.opponent in PUBLISHED else self.opponent

    def score(self, win_rate: float) -> float:
        zero, hundred = self.anchors
        return 100 * (win_rate - zero) / (hundred - zero)

    def games_for(self, share: float) -> int:
        """Return the games on the first `share` of the deals, each played from every seat."""
        return count_for(share, deals_for(self.games, self.rules)) * self.rules.players


class Protocol(NamedTuple):
    """One version of the protocol."""

    version: int
    sha256: str  # of its file
    steps: int  # the budget of training steps in the reference table
    anchors: tuple[str, str]  # the specs of the players that score 0 and 100
    anchor_seed: int  # with which `win_rate` gives the tasks' `anchor_wins`
    tasks: tuple[Task, ...]
    exact: dict[str, Rules]  # the tables of the `exact` track, by name
    positions: Path  # the file of the `positions` track


def read_protocol(path: Path) -> Protocol:
    text = path.read_text("utf-8")  # hashed as text, since git may change line endings
    stated = tomllib.loads(text)

    def rules_of(task: dict[str, Any]) -> Rules:
        return Rules.resolve(stated["rules"] | task["rules"])

    tasks = (
        Task(
            name=each["name"],
            part=each["part"],
            table=each["table"],
            rules=rules_of(each),
            opponent=each["opponent"],
            games=each["games"],
            seed=reserved_seed(each["stream"]),
            anchor_games=each["anchor_games"],
            anchor_wins=tuple(each["anchor_wins"]),
        )
        for each in stated["games"]
    )
    return Protocol(
        version=stated["version"],
        sha256=hashlib.sha256(text.encode()).hexdigest(),
        steps=stated["steps"],
        anchors=tuple(stated["anchors"]),
        anchor_seed=stated["anchor_seed"],
        tasks=tuple(tasks),
        exact={each["name"]: rules_of(each) for each in stated["exact"]},
        positions=path.with_name(stated["positions"]),
    )


def count_for(share: float, total: int) -> int:
    """Return how many of `total` make `share` of them, rounded up."""
    return max(1, math.ceil(round(share * total, 6)))  # 0.07 * 100 is just over 7


PROTOCOL = read_protocol(PROTOCOLS / "benchmark-1.toml")
