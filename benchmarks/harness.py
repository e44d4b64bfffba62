"""Timing contenders in turns, so that a machine's changing pace falls on all of them alike."""

import contextlib
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

OURS, RELEASE = "this version", "the release"
RELEASE_PYTHON = "UNO_RELEASE_PYTHON"
ROUNDS = 7
SECONDS_PER_TURN = 0.15

_clock = time.perf_counter


class Timed(NamedTuple):
    """What a burst returns if only a part of it is to count."""

    units: float
    seconds: float


Work: TypeAlias = Callable[[], float | Timed]


def clock() -> float:
    return _clock()


def use_cpu_time() -> None:
    global _clock
    _clock = time.process_time


def uses_cpu_time() -> bool:
    return _clock is time.process_time


def versions(quick: bool) -> dict[str, str]:
    """Return this version's Python and, if the environment names it, the release's."""
    has_release = RELEASE_PYTHON in os.environ and not quick
    return {OURS: sys.executable} | ({RELEASE: os.environ[RELEASE_PYTHON]} if has_release else {})


def figure(value: float) -> str:
    """Three significant digits."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


@dataclass(frozen=True)
class Rate:
    """One figure, measured once in each round."""

    samples: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __truediv__(self, other: "Rate") -> "Rate":
        return Rate(tuple(a / b for a, b in zip(self.samples, other.samples, strict=True)))

    def __str__(self) -> str:
        return f"{figure(self.median)} ({figure(min(self.samples))} to {figure(max(self.samples))})"


def interleaved(
    contenders: Mapping[str, Work],
    quick: bool = False,
    rounds: int = ROUNDS,
    seconds: float = SECONDS_PER_TURN,
) -> dict[str, Rate]:
    """Each contender's units a second. A turn repeats its work for at least `seconds`."""
    if quick:
        rounds, seconds = 1, 0.0
    for work in contenders.values():
        work()  # compiles, and touches fresh memory
    turns = [[_turn(work, seconds) for work in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, map(Rate, zip(*turns, strict=True)), strict=True))


def _turn(work: Work, seconds: float) -> float:
    units = spent = 0.0
    end = clock() + seconds
    while spent == 0 or clock() < end:
        start = clock()
        done = work()
        burst = done if isinstance(done, Timed) else Timed(done, clock() - start)
        units, spent = units + burst.units, spent + burst.seconds
    return units / spent


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep this thread, and those it starts, on so many cores, where the system allows it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def __str__(self) -> str:
        rows = [self.columns, ["---"] * len(self.columns), *self.rows]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join(filter(None, [f"### {self.title}", grid, self.note]))


@dataclass(frozen=True)
class Target:
    measure: str
    measured: Rate | float
    goal: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        value = self.measured.median if isinstance(self.measured, Rate) else self.measured
        return value <= self.goal if self.at_most else value >= self.goal


def target_table(title: str, targets: Iterable[Target], note: str = "") -> Table:
    rows = [
        [
            target.measure,
            str(target.measured) if isinstance(target.measured, Rate) else figure(target.measured),
            f"{'at most ' if target.at_most else ''}{target.goal:.3g}",
            "met" if target.met else "missed",
        ]
        for target in targets
    ]
    return Table(title, ["measure", "measured", "target", "verdict"], rows, note)
