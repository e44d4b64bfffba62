"""Count the operations, uploads and waits of a learner's iteration on the simulated GPU."""

import collections
import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

from uno_agents import Algorithm
from uno_agents.algorithms.devices import Stopwatch
from uno_agents.runs.learner import Learner

from .simulated_gpu import Event, Kind, SimulatedGPU

# The parts of an iteration: inside `trainer.watch("update")`, inside any other watch, and outside
# them all, where the run checks the weights and reads the metrics.
PARTS = PLAYING, UPDATING, CHECKING = "playing", "updating", "checking"


@dataclass(frozen=True)
class Iteration:
    """What one iteration asked of the GPU.

    Attributes:
        updates: For each call of `minimize`, the events from the end of the call before it. The
            first has all that the updates' watch did until then.
    """

    events: list[Event]
    updates: list[list[Event]]

    def of(self, kind: Kind, part: str | None = None) -> list[Event]:
        """Return the events of a kind, in one part or in all."""
        return [each for each in self.events if each.kind == kind and part in (None, each.part)]

    def sources(self, kind: Kind, part: str | None = None) -> dict[str, int]:
        """Return how many of those events came from each place in the code, the most first."""
        places = (f"{each.source} ({each.name})" for each in self.of(kind, part))
        return dict(collections.Counter(places).most_common())

    def shapes(self) -> list[list[tuple[object, ...]]]:
        """Return each update's operations with their shapes, but for those that are periodic."""
        return [
            [each[:3] for each in update if each.kind == "operation" and not _is_periodic(each)]
            for update in self.updates
        ]

    @property
    def kinds_of_update(self) -> int:
        """The number of different `shapes` after the first update: the graphs that they need."""
        return len(set(map(tuple, self.shapes()[1:])))

    def __str__(self) -> str:
        lines = []
        for part in PARTS:
            lines.append(f"{part}: {len(self.of('operation', part))} operations")
            for kind in ("upload", "wait"):
                lines.append(f"  {len(self.of(kind, part))} {kind}s")
                lines += [f"  {n:6} {place}" for place, n in self.sources(kind, part).items()]
        return "\n".join(lines)


def _is_periodic(event: Event) -> bool:
    """Whether an event is SOAP's or copies a target network, which both go by a fixed schedule."""
    return "soap.py:" in event.source or "weights.py:" in event.source


def count_iteration(learner: Learner, gpu: SimulatedGPU, progress: float = 0.0) -> Iteration:
    """Advance a learner that is on the simulated GPU by one iteration, and return its record."""
    watch, minimize, ends = Stopwatch.__call__, Algorithm.minimize, [0]

    @contextlib.contextmanager
    def labeling(stopwatch: Stopwatch, name: str) -> Iterator[None]:
        is_update = name == "update" or gpu.part == UPDATING
        with gpu.setting(part=UPDATING if is_update else PLAYING), watch(stopwatch, name):
            yield

    def noting_end(*arguments: Any, **keywords: Any) -> None:
        minimize(*arguments, **keywords)
        ends.append(len(gpu.events))

    gpu.events = []
    with (
        mock.patch.object(Stopwatch, "__call__", labeling),
        mock.patch.object(Algorithm, "minimize", noting_end),
        gpu.setting(part=CHECKING),
    ):
        learner.advance(progress)
    events, gpu.events = gpu.events, []
    updates = [events[start:end] for start, end in itertools.pairwise(ends)]
    return Iteration(events, [[e for e in each if e.part == UPDATING] for each in updates])
