"""Running a learner by the clock, for the suites that compare ways to train."""

import contextlib
from collections.abc import Iterator

import torch

from uno_agents import load, win_rate
from uno_agents.training.plan import Learner, Plan
from uno_agents.training.ranks import Ranks
from uno_agents.training.session import learner_class
from uno_env import Rules

from .harness import clock, pinned

SEEDS = (0, 1, 2)
# A green player may draw for thousands of turns; a game that is cut off counts as not won.
MEASURED_RULES = Rules(max_turns=500)


@contextlib.contextmanager
def cores(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with pinned(count):
            yield
    finally:
        torch.set_num_threads(before)


def new_learner(plan: Plan) -> Learner:
    learner = learner_class(plan.algo)(plan, torch.device("cpu"), Ranks(), None)
    against_greedy(learner, games=2)  # compiles before the clock starts
    return learner


def training(learner: Learner, seconds: float) -> Iterator[tuple[float, dict[str, float]]]:
    """Yields the time spent and the log after each update. The caller's own time is not counted."""
    spent = 0.0
    while spent < seconds:
        start = clock()
        numbers = learner.advance(spent / seconds)
        spent += clock() - start
        yield spent, numbers


def against_greedy(learner: Learner, games: int) -> float:
    result = win_rate(learner.player(), load("greedy"), MEASURED_RULES, games, learner.steps)
    return float(result.rate)
