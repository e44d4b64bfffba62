"""`RunPlan`: everything that defines a run, as `run.json` stores it."""

import functools
import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, cast

from pydantic import Field

from uno_env import Rules
from uno_env.support.errors import choose

from ..algorithms.algorithm import Algorithm
from ..algorithms.built_in import BUILT_IN
from ..models.architecture import Architecture
from ..models.model import Model
from ..players.faults import STRICT, FaultPolicy
from ..players.loader import PlayerLike, spec_or_placeholder
from ..players.spec import SELF
from ..support.cores import MAX_THREADS
from ..support.settings import checked_as
from .algorithm_flag import MASKABLE_PPO, UserAlgorithm
from .config import RunConfig
from .ranks import MAX_RANKS


@dataclass(frozen=True)
class Budget:
    """A run's total length, in decisions of the learner or in seconds."""

    steps: int | None = None
    seconds: float | None = None

    @classmethod
    def of(cls, config: RunConfig) -> "Budget":
        """Return the budget of `--steps`, or else that of `--minutes` or its default."""
        return cls(steps=config.steps) if config.steps else cls(seconds=60 * config.minutes)

    @classmethod
    def if_given(cls, config: RunConfig) -> "Budget | None":
        """Return the budget of `--steps` or `--minutes`, or None if neither is given."""
        return cls.of(config) if config.given.keys() & {"minutes", "steps"} else None

    @property
    def minutes(self) -> float | None:
        return None if self.seconds is None else self.seconds / 60

    def share_used(self, steps: int, seconds: float) -> float:
        """Return the share of the budget that is used, which is 1 or more at the run's end."""
        return steps / self.steps if self.steps else seconds / (self.seconds or 1)


@dataclass(frozen=True)
class Machine:
    """How a run is computed. Each field changes the trained weights."""

    device: Literal["cpu", "cuda"]
    processes: Annotated[int, Field(ge=1, le=MAX_RANKS)]
    # Of each process. None on a GPU, where they do not affect the weights.
    threads: Annotated[int, Field(ge=1, le=MAX_THREADS)] | None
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
    """A run's algorithm, tables, opponents, model, settings and budget, and its inputs' hashes.

    A config holds what the user typed. A plan holds what that resolved to, so that neither a file
    that has changed nor a later release's defaults can alter a run that resumes. The annotations
    are checked when `run.json` is read.
    """

    algo: Annotated[str | UserAlgorithm, checked_as(str)] = "ppo"  # `str(algo)` is its name
    rules: dict[str, Any] = field(default_factory=Rules().to_dict)  # where progress is measured
    mix: list[dict[str, Any]] = field(default_factory=list)  # the tables, if more than `rules`
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)  # the algorithm's and the model's
    commands: list[str] = field(default_factory=list)  # each that has trained the run
    changes: list[dict[str, Any]] = field(default_factory=list)  # made on resuming
    model: Annotated[Architecture | None, checked_as(Any)] = None  # None: `init`'s, or the default
    opponents: Annotated[tuple[PlayerLike, ...], checked_as(Any)] = (SELF,)  # each game draws one
    # How often each opponent is drawn, relative to the others. None: equally often.
    opponent_weights: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] | None = None
    opponent_hashes: list[str | None] | None = None  # of each one's file, or of an object's state
    opponent_files: list[str] | None = None  # hashes of all that users' players read on loading
    fault_policy: Annotated[FaultPolicy, checked_as(Any)] = STRICT  # for the opponents
    init: Annotated[PlayerLike | Model | None, checked_as(str | None)] = None
    init_hash: str | None = None  # of its weights
    keep_every: int | None = None  # steps between snapshots
    budget: Budget = Budget(seconds=120)
    machine: Machine | None = None  # None until it is chosen
    trust_code: bool = False  # never stored

    @functools.cached_property
    def tables(self) -> list[Rules]:
        return [Rules.resolve(table) for table in self.mix or [self.rules]]

    @property
    def architecture(self) -> Architecture:
        """`model`, in a plan whose defaults are filled in. That of maskable-ppo may have none."""
        return self.model or Architecture()

    @property
    def algorithm_class(self) -> type[Algorithm]:
        """The class of `algo`, which must not be maskable-ppo. Raises if its code is untrusted."""
        if isinstance(self.algo, UserAlgorithm):
            return self.algo.class_beside(self.architecture)
        return BUILT_IN[choose("algorithm", self.algo, BUILT_IN)]

    @property
    def is_maskable(self) -> bool:
        """Whether Stable-Baselines3 trains the run, and not an `Algorithm`."""
        return self.algo == MASKABLE_PPO

    @property
    def init_spec(self) -> str | None:
        """`init` as `run.json` has it: a spec, or the placeholder of an object."""
        return None if self.init is None else spec_or_placeholder(cast(PlayerLike, self.init))

    @property
    def opponent_specs(self) -> list[str]:
        """The opponents as `run.json` has them: specs, or the placeholders of objects."""
        return [spec_or_placeholder(each) for each in self.opponents]

    @property
    def opponent_flags(self) -> list[str]:
        """`opponent_specs` as the values of `--opponent`, with any weights."""
        if self.opponent_weights is None:
            return self.opponent_specs
        pairs = zip(self.opponent_specs, self.opponent_weights, strict=True)
        return [f"{spec}={weight:.12g}" for spec, weight in pairs]

    def has_weights_of(self, other: "RunPlan") -> bool:
        """Whether both plans draw the opponents in each place of their pools equally often."""
        first, second = self.opponent_weights or [], other.opponent_weights or []
        return len(first) == len(second) and all(
            math.isclose(one / sum(first), two / sum(second))
            for one, two in zip(first, second, strict=True)
        )
