"""`Totals`: how much a run has trained so far."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..models.checkpoint import Checkpoint
from ..players.faults import COUNTED
from .learner import Learner


class Totals(NamedTuple):
    """A run's counts since it first began, over all of its processes."""

    steps: int  # the learner's decisions
    seconds: float
    games: int
    # The decisions of users' opponents, and how many ended in each fallback, such as a random move.
    # Empty if no opponent is a user's.
    fallbacks: dict[str, int]

    @classmethod
    def at_start(cls, learner: Learner, saved: Checkpoint | None) -> "Totals":
        """Return the totals of a learner that is new, or was just restored from `saved`."""
        stored: Mapping[str, Any] = saved.metadata if saved else {"seconds": 0.0}
        names = COUNTED if learner.opponents.checked else ()
        fallbacks = {name: stored.get("lapses", {}).get(name, 0) for name in names}
        return cls(learner.steps, float(stored["seconds"]), learner.games, fallbacks)

    def after(self, learner: Learner, seconds: float, added: Mapping[str, int]) -> "Totals":
        """Return the totals after an iteration that ended at `seconds`, with `added` fallbacks."""
        fallbacks = {name: count + added[name] for name, count in self.fallbacks.items()}
        return Totals(learner.steps, seconds, learner.games, fallbacks)

    def counts(self) -> dict[str, float]:
        """Return the entries that both a checkpoint's metadata and a row of metrics begin with."""
        return {"steps": self.steps, "seconds": self.seconds, "games": self.games}
