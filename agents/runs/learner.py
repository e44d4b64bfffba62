"""The interface that `session` needs of a training algorithm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from uno_env import Policy

from .plan import RunPlan
from .pool import Opponents
from .state import State


class Learner(Protocol):
    plan: RunPlan  # with every default filled in, so that a later release's cannot change the run
    settings: Any  # a dataclass of `settings.setting`s
    opponents: Opponents

    bfloat16: bool  # whether its matrix products use that; a stored run sets it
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

    def is_sound(self) -> bool:
        """Whether the weights and the optimizer's state are free of NaN and infinity."""

    def state_dict(self) -> State:
        """Return everything needed to resume, including the counts of steps and games."""
