"""What a run is to do, as `run.json` keeps it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted, whole_number

from ..players.faults import STRICT, Handling
from ..players.loader import Player
from ..players.spec import SELF

if TYPE_CHECKING:
    from ..models.architecture import Architecture

MAX_MINUTES, MAX_STEPS = 1_000_000, 10**15


@dataclass(frozen=True)
class Budget:
    """The run's total, in decisions of the learner or in seconds."""

    steps: int | None = None
    seconds: float | None = None

    def share_used(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / (self.seconds or 1)

    def left_after(self, steps: int, seconds: float) -> "Budget":
        if self.steps:
            return Budget(steps=self.steps - steps)
        return Budget(seconds=(self.seconds or 0) - seconds)


def budget_of(minutes: Any, steps: Any) -> Budget | None:
    if minutes is None:
        return None if steps is None else Budget(steps=whole_number("--steps", steps, 1, MAX_STEPS))
    if steps is not None:
        raise UnoError("Give --minutes or --steps, not both.")
    if not isinstance(minutes, int | float) or not 0 < minutes <= MAX_MINUTES:
        raise UnoError(
            f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(minutes)}."
        )
    return Budget(seconds=60 * minutes)


@dataclass(frozen=True)
class RunPlan:
    algo: str = "ppo"
    rules: dict[str, Any] = field(default_factory=Rules().to_dict)  # where progress is measured
    mix: list[dict[str, Any]] = field(default_factory=list)  # the tables, if more than `rules`
    opponents: tuple[Player, ...] = (SELF,)  # each game draws one
    init: Player | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    budget: Budget = Budget(seconds=120)
    commands: list[str] = field(default_factory=list)
    model: "Architecture | None" = None  # by default that of `init`, or else ours
    keep_every: int | None = None  # steps between snapshots
    handling: Handling = STRICT  # of the opponents' faults
    opponent_hashes: list[str | None] | None = None  # of their files, when the run began
    trust_code: bool = False  # never stored

    @functools.cached_property
    def tables(self) -> list[Rules]:
        return [Rules.resolve(table) for table in self.mix or [self.rules]]

    def changed_opponents(self, hashes: Sequence[str | None]) -> list[Player]:
        """Those whose files had other hashes when the run began, if it kept them."""
        pairs = zip(self.opponents, self.opponent_hashes or (), hashes, strict=False)
        return [opponent for opponent, then, now in pairs if then != now]
