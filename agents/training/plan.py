"""What a run is to do, as `run.json` keeps it, and what a learner offers to do it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from uno_env import Policy, Rules

if TYPE_CHECKING:
    from .state import State


@dataclass(frozen=True)
class Budget:
    """The run's total, in decisions of the learner or in seconds."""

    steps: int | None = None
    seconds: float | None = None

    def share_used(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (self.seconds or 1)


@dataclass(frozen=True)
class RunPlan:
    algo: str = "ppo"
    rules: dict[str, Any] = field(default_factory=Rules().to_dict)  # where progress is measured
    mix: list[dict[str, Any]] = field(default_factory=list)  # the tables, if more than `rules`
    opponent: str = "self"
    init: str | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    budget: Budget = Budget(seconds=120)
    commands: list[str] = field(default_factory=list)

    @functools.cached_property
    def tables(self) -> list[Rules]:
        return [Rules.resolve(table) for table in self.mix or [self.rules]]


class Learner(Protocol):
    """What `session` needs of an algorithm."""

    settings: Any  # a dataclass of `settings.setting`s

    steps: int
    games: int
    cut_off: int  # of those games, since this object was made

    def advance(self, progress: float) -> dict[str, float]:
        """Play and learn once, with `progress` of the budget used. Returns numbers to log.

        The keys are the same every time. Those ending in `_seconds` say where the time went.
        """

    def player(self) -> Policy: ...

    def save_player(self, folder: Path, facts: Mapping[str, Any]) -> None:
        """Write, atomically, the file that `uno_agents.load` reads."""

    def state_dict(self) -> "State":
        """Everything needed to go on, the counts of steps and games too."""
