"""The interface that `session` needs of a training algorithm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from uno_env import Policy

from .plan import RunPlan
from .pool import Opponents
from .state_dict import State


class Learner(Protocol):
    plan: RunPlan  # with every default filled in, so that a change of default cannot affect it
    settings: Any  # the `Settings` that `--tune` changes
    opponents: Opponents

    bfloat16: bool  # whether its matrix products use bfloat16, which a resumed run restores
    player_file: str
    steps: int
    games: int
    cut_off: int  # the games that ended without a winner, since this object was made

    def advance(self, progress: float) -> dict[str, float]:
        """Play and learn once, with `progress` of the budget used. Returns numbers to log.

        The keys are the same every time. Those ending in `_seconds` say where the time went.
        """

    def player(self) -> Policy: ...

    def save_player(self, path: Path, facts: Mapping[str, Any]) -> None:
        """Write, atomically, the file that `uno_agents.load` reads."""

    def has_finite_state(self) -> bool:
        """Whether the weights and the optimizer's state are free of NaN and infinity."""

    def state_dict(self) -> State:
        """Return everything needed to resume, including the counts of steps and games."""
