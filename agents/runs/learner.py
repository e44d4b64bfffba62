"""`Learner`: the base class through which a run drives a training algorithm."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor, nn

from uno_env import Policy

from ..models.weights import are_finite, has_valid_weights, load_tensors, tensors_of
from .plan import RunPlan
from .pool import Opponents
from .ranks import Ranks

# What `resume.safetensors` holds: tensors under keys of the form `PART/NAME`.
State: TypeAlias = Mapping[str, Tensor]
# The parts of a state whose names begin so are games in play, of which each rank has its own.
GAMES_PART = "arena"


class Learner(ABC):
    """An algorithm's networks, optimizer and games, with the run's totals over all processes.

    A subclass's constructor sets `opponents` and `rollout_bytes`. Then it restores `saved`, a
    result of `state_dict`, unless that is None.
    """

    player_file: ClassVar[str]  # the name of the trained player's file
    is_distributed: ClassVar[bool] = False  # whether it can train in several processes

    opponents: Opponents
    rollout_bytes: int  # a lower bound on the memory that a rollout takes
    bfloat16: bool = False  # whether matrix products use it; a resumed run sets its stored value

    def __init__(self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None):
        self.device, self.ranks = device, ranks
        self.plan, self.settings, self.network = self.starting_point(plan, ranks, bool(saved))
        # `advance` keeps these counts. A step is one decision of the learner.
        self.steps = self.games = self.rollouts = 0
        self.cut_off = 0  # the games that ended without a winner, since this object was made
        # The loop keeps these. The fallbacks of users' opponents are counted as `COUNTED` names.
        self.seconds, self.fallbacks = 0.0, dict[str, int]()

    @staticmethod
    @abstractmethod
    def starting_point(plan: RunPlan, ranks: Ranks, is_resumed: bool) -> tuple[RunPlan, Any, Any]:
        """Return the plan with every default filled in, its `Settings`, and its first network."""

    @abstractmethod
    def advance(self, progress: float) -> dict[str, float]:
        """Play a rollout and learn from it, with the share `progress` of the budget used.

        Returns metrics to log. Those that end in `_seconds` say where the time went.
        """

    @abstractmethod
    def player(self) -> Policy:
        """Return the policy that has been learned so far."""

    @abstractmethod
    def save_player(self, path: Path, metadata: Mapping[str, Any]) -> None:
        """Write, atomically, the file that `uno_agents.load` reads."""

    @staticmethod
    @abstractmethod
    def read_metadata(path: Path) -> Mapping[str, Any]:
        """Return the metadata that `save_player` wrote to `path`."""

    @abstractmethod
    def modules(self) -> dict[str, nn.Module]:
        """Return the networks that `state_dict` saves, by the names of their parts."""

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Return all optimizers. Their state is the subclass's to save."""

    @property
    def progress(self) -> float:
        """The share of the budget that is used, which is 1 or more at the run's end."""
        return self.plan.budget.share_used(self.steps, self.seconds)

    def has_finite_state(self) -> bool:
        """Whether the weights and the optimizers' states are free of NaN and infinity."""
        states = [state for each in self.optimizers() for state in each.state.values()]
        moments = [each for state in states for each in state.values() if isinstance(each, Tensor)]
        return all(map(has_valid_weights, self.modules().values())) and are_finite(moments)

    def state_dict(self) -> State:
        """Return the weights and the counts. A subclass adds its own parts."""
        parts: dict[str, Mapping[str, Any]] = {
            **{name: tensors_of(module) for name, module in self.modules().items()},
            "counts": {"all": [self.steps, self.games, self.rollouts]},
        }
        return join_parts(parts)

    def load_state_dict(self, saved: State) -> None:
        """Restore what `state_dict` returned."""
        parts = split_parts(saved)
        for name, module in self.modules().items():
            load_tensors(module, parts[name])
        self.steps, self.games, self.rollouts = parts["counts"]["all"].tolist()


def join_parts(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Tensor]:
    """Flatten `{part: {name: value}}` to `{"part/name": tensor}`."""
    return {
        f"{part}/{name}": torch.as_tensor(value)
        for part, values in parts.items()
        for name, value in values.items()
    }


def split_parts(saved: State) -> dict[str, dict[str, Tensor]]:
    """Return the parts that `join_parts` flattened. A part that held nothing reads as empty."""
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in saved.items():
        part, _, name = key.partition("/")
        parts[part][name] = tensor
    return parts


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Return the state of an optimizer with one group of parameters, under keys `INDEX.NAME`."""
    return {
        f"{index}.{name}": value
        for index, parameter in enumerate(optimizer.param_groups[0]["params"])
        for name, value in optimizer.state.get(parameter, {}).items()
    }


def load_optimizer_state(optimizer: torch.optim.Optimizer, moments: Mapping[str, Tensor]) -> None:
    """Load into an optimizer the state that `optimizer_tensors` returned."""
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in moments.items():
        index, _, name = key.partition(".")
        state.setdefault(int(index), {})[name] = value
    (group,) = optimizer.param_groups
    numbered = group | {"params": list(range(len(group["params"])))}
    optimizer.load_state_dict({"state": state, "param_groups": [numbered]})
