"""What a run is to do, as `run.json` keeps it."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

from uno_env import Rules, UnoError
from uno_env.support.errors import quoted, real_number, whole_number

from ..players.faults import STRICT, Handling
from ..players.loader import Player, spec_or_note
from ..players.spec import SELF

if TYPE_CHECKING:
    from ..models.architecture import Architecture
    from ..models.model import Model

MAX_MINUTES, MAX_STEPS = 1_000_000, 10**15


@dataclass(frozen=True)
class Budget:
    """The run's total, in decisions of the learner or in seconds."""

    steps: int | None = None
    seconds: float | None = None

    def share_used(self, steps: int, seconds: float) -> float:
        """Return the share of the budget that is used, which is 1 or more at the run's end."""
        return steps / self.steps if self.steps else seconds / (self.seconds or 1)


def budget_of(minutes: Any, steps: Any) -> Budget | None:
    """Return the budget that `--minutes` or `--steps` gives, or None if neither is set."""
    if minutes is None:
        return None if steps is None else Budget(steps=whole_number("--steps", steps, 1, MAX_STEPS))
    if steps is not None:
        raise UnoError("Give --minutes or --steps, not both.")
    with contextlib.suppress(UnoError):
        if number := real_number("--minutes", minutes, 0, MAX_MINUTES):
            return Budget(seconds=60 * number)
    raise UnoError(f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(minutes)}.")


@dataclass(frozen=True)
class Machine:
    """How a run is computed. Each field changes its weights."""

    device: str  # "cpu" or "cuda"
    processes: int
    threads: int | None  # of each process. None on a GPU, where they do not affect the weights
    bfloat16: bool | None  # None leaves the choice open, for another model than the stored one
    platform: dict[str, str]  # what cannot be chosen: the processor, and versions of libraries

    @property
    def cores(self) -> int:
        return self.processes * (self.threads or 1)

    def __str__(self) -> str:
        processes = "1 process" if self.processes == 1 else f"{self.processes} processes"
        threads = {None: "", 1: ", with 1 thread"}.get(
            self.threads, f", with {self.threads} threads"
        )
        each = " each" if threads and self.processes > 1 else ""
        precision = "bfloat16" if self.bfloat16 else "float32"
        return f"in {processes} on {self.device}{threads}{each}, in {precision}"


@dataclass(frozen=True)
class RunPlan:
    """Everything that defines a run: its tables, opponents, model, settings and budget."""

    algo: str = "ppo"
    rules: dict[str, Any] = field(default_factory=Rules().to_dict)  # where progress is measured
    mix: list[dict[str, Any]] = field(default_factory=list)  # the tables, if more than `rules`
    opponents: tuple[Player, ...] = (SELF,)  # each game draws one
    init: "Player | Model | None" = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    budget: Budget = Budget(seconds=120)
    commands: list[str] = field(default_factory=list)
    model: "Architecture | None" = None  # by default that of `init`, or else ours
    keep_every: int | None = None  # steps between snapshots
    handling: Handling = STRICT  # of the opponents' faults
    opponent_hashes: list[str | None] | None = None  # of their files, or an object's state
    opponent_files: list[str] | None = None  # hashes of all that users' players read on loading
    init_hash: str | None = None  # of its weights
    machine: Machine | None = None  # None until it is chosen
    changes: list[dict[str, Any]] = field(default_factory=list)  # made on resuming
    trust_code: bool = False  # never stored

    @functools.cached_property
    def tables(self) -> list[Rules]:
        return [Rules.resolve(table) for table in self.mix or [self.rules]]

    @property
    def init_spec(self) -> str | None:
        """`init` as run.json has it: a spec, or the placeholder of an object."""
        return None if self.init is None else spec_or_note(cast(Player, self.init))

    def changed_opponents(self, hashes: Sequence[str | None]) -> list[Player]:
        """Return the opponents whose stored hash, if they have one, differs from `hashes`."""
        pairs = zip(self.opponents, self.opponent_hashes or (), hashes, strict=False)
        return [opponent for opponent, then, now in pairs if then not in (None, now)]
