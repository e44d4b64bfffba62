"""Running a learner by the clock, for the suites that compare ways to train."""

import contextlib
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch

from uno_agents import load, win_rate
from uno_agents.models.layers import CPU
from uno_agents.runs.learner import Learner, State
from uno_agents.runs.plan import RunPlan
from uno_agents.runs.ranks import Ranks
from uno_agents.runs.session import learner_class
from uno_agents.support.cores import usable_cores
from uno_agents.tournament.duel import WinRate
from uno_env import Rules

from .harness import clock, pinned, use_cpu_time, uses_cpu_time

Result = TypeVar("Result")

SEEDS: Sequence[int] = (0, 1, 2)
# An untrained player may draw for thousands of turns; a game that is cut off counts as not won.
MEASURED_TURNS = 500
MEASURED_RULES = Rules(max_turns=MEASURED_TURNS)
DEALS_SEED = 7000  # no setting was chosen on these deals


@contextlib.contextmanager
def cores(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with pinned(count):
            yield
    finally:
        torch.set_num_threads(before)


def on_each_core(work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
    """The result of `work(*job)` for each job in order, from one single-threaded process a core."""
    context, count = multiprocessing.get_context("spawn"), min(usable_cores(), len(jobs))
    with context.Pool(count, _set_up_worker, (uses_cpu_time(),)) as pool:
        for number, pending in enumerate([pool.apply_async(work, job) for job in jobs], start=1):
            result = pending.get()
            print(f"Finished {number} of {len(jobs)}.", file=sys.stderr)
            yield result


def _set_up_worker(by_cpu_time: bool) -> None:
    torch.set_num_threads(1)
    if by_cpu_time:
        use_cpu_time()


def new_learner(plan: RunPlan, device: torch.device = CPU, saved: State | None = None) -> Learner:
    learner = learner_class(plan.algo)(plan, device, Ranks(), saved)
    against("greedy", learner, games=2)  # compiles before the clock starts
    return learner


def training(learner: Learner, seconds: float) -> Iterator[tuple[float, dict[str, float]]]:
    """Yields the time spent and the log after each update. The caller's own time is not counted."""
    spent = 0.0
    while spent < seconds:
        start = clock()
        numbers = learner.advance(spent / seconds)
        spent += clock() - start
        yield spent, numbers


def train_to(learner: Learner, steps: int, budget: int) -> None:
    """Advance the learner until it has made `steps` steps, in a run of `budget` steps."""
    while learner.steps < steps:
        learner.advance(learner.steps / budget)


def measured(learner: Learner, opponent: str, games: int) -> WinRate:
    """Play the learner at its own table against a spec or "self", on deals that it never saw."""
    rules, player = Rules.resolve(learner.plan.rules, max_turns=MEASURED_TURNS), learner.player()
    other = learner.player() if opponent == "self" else load(opponent)
    return win_rate(player, other, rules, games, DEALS_SEED + learner.plan.seed)


def against(opponent: str, learner: Learner, games: int) -> WinRate:
    return win_rate(learner.player(), load(opponent), MEASURED_RULES, games, learner.steps)


def against_greedy(learner: Learner, games: int) -> float:
    return against("greedy", learner, games).rate
