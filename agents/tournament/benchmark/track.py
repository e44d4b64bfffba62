"""What the three tracks have in common."""

import abc
import math
from collections.abc import Sequence
from pathlib import Path

from uno_env import Rules

from ..matchups import Entry
from ..resuming import ResumeFlags
from ..statistics import Interval
from ..workers.pool import WorkerPool
from .candidate import Candidate
from .protocol import Protocol

# The keys of an estimate and of the ends of its interval.
SCORE, WIN_RATE = ("score", "low", "high"), ("win_rate", "win_rate_low", "win_rate_high")
CHANCE = ("chance", "chance_low", "chance_high")
NO_SCORE = dict.fromkeys(SCORE)


class Track(abc.ABC):
    """A way to measure players, on the first `share` of the protocol's deals or positions."""

    name: str
    sign = 1  # -1 if a lower score is better
    limits: tuple[float, float] = (-math.inf, math.inf)  # of a score
    parts: tuple[str, ...] = ()  # the keys of a result's other scores, each with its interval

    def __init__(self, protocol: Protocol, share: float, pool: WorkerPool):
        self.protocol, self.share, self.pool = protocol, share, pool

    @property
    @abc.abstractmethod
    def first_table(self) -> Rules:
        """A table at which every player must load."""

    @abc.abstractmethod
    def measure(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> Entry:
        """Return a player's `score`, `low`, `high`, `tasks` and `faults`, and any other figures.

        A score is None if the player failed in a task that it rests on. `folder` is for what lets
        this player's work resume.
        """

    def expected_calls(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> int:
        """Return about how many calls `measure` will make to a language model."""
        return 0

    def describe_protocol(self) -> Entry:
        """Return what a card says of the protocol."""
        return {key: getattr(self.protocol, key) for key in ("version", "sha256", "steps")}

    def samples(self, result: Entry) -> list[float]:
        """Return a run's scores that the statistics of methods pool: one for each task."""
        return [task["score"] for task in result["tasks"]]

    def verdicts(self, results: Sequence[Entry]) -> list[Entry]:
        """Return the track's paired tests between these players, if it has any."""
        return []


def weighted_sum(results: Sequence[Entry], weights: Sequence[float]) -> Interval:
    """Return a weighted sum of independent scores, with its interval.

    The distances to the ends of their intervals add in squares (the method of variance estimates
    recovery), so the sum's interval is as cautious as theirs when the deals or seeds are few.
    """
    terms = [
        sorted(w * each[key] for key in SCORE) for each, w in zip(results, weights, strict=True)
    ]
    total = sum(value for _, value, _ in terms)
    below = math.hypot(*(value - low for low, value, _ in terms))
    above = math.hypot(*(high - value for _, value, high in terms))
    return Interval(total, total - below, total + above)


def fault_in(task: str, problem: object, position: str | None = None) -> Entry:
    """Return an entry of a result's `faults`. `problem` follows the player's name in a sentence."""
    return {"task": task, "problem": str(problem), "position": position}
