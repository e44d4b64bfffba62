"""Running a learner for its budget, with checkpoints that survive Ctrl-C and `kill -9`."""

import contextlib
import dataclasses
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from uno_env import Rules, ScriptedPlayer, UnoError
from uno_env.support.errors import choose

from ..models.checkpoint import Checkpoint
from ..reports.curves import YARDSTICK
from ..storage import locked
from ..terminal import usable_cores
from ..tournament.counts import Counts
from ..tournament.duel import play_duel
from . import run_folder
from .hardware import pick_device
from .health import Health
from .monitor import Monitor
from .plan import Budget, Learner, RunPlan
from .ranks import Ranks, joined_ranks
from .state import State

ALGORITHMS = ("ppo", "maskable-ppo")
# Checkpoints thin out as a run grows, so that they never cost much of its time.
FIRST_CHECKPOINT_GAP, LONGEST_CHECKPOINT_GAP = 2.0, 60.0
# Rounds in each progress measurement. One round of two players scores about this many points.
YARDSTICK_GAMES, POINTS_PER_ROUND = 2000, 50
# An untrained player may draw for thousands of turns, and measuring that would eat the budget.
YARDSTICK_TURNS = 500
# More threads than this only wait for each other on networks so small.
DEFAULT_MOST_THREADS = 4


@dataclass(frozen=True)
class Ending:
    folder: Path
    plan: RunPlan
    steps: int
    seconds: float
    interrupted: bool
    is_leader: bool
    warning: str | None  # if the run has gone wrong


def learner_class(algo: str) -> Callable[[RunPlan, torch.device, Ranks, State | None], Learner]:
    """Its last argument is the saved state, or None for a new run."""
    if choose("algorithm", algo, ALGORITHMS) == "ppo":
        from .native import NativeLearner

        return NativeLearner
    from .maskable import MaskableLearner

    return MaskableLearner


def start(plan: RunPlan, folder: Path, device: str = "auto", threads: int | None = None) -> Ending:
    """Train in a new folder."""
    algo = choose("algorithm", plan.algo, ALGORITHMS)
    with _machine(device, threads) as (place, ranks), contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run_folder.refuse_if_used(folder))
        learner = learner_class(algo)(plan, place, ranks, None)
        # Every setting is stored, so that a later release's defaults cannot change a stored run.
        plan = dataclasses.replace(plan, algo=algo, settings=dataclasses.asdict(learner.settings))

        def claim() -> None:
            held.enter_context(locked(folder))
            run_folder.refuse_if_used(folder)
            run_folder.write_plan(folder, plan)

        ranks.from_leader(claim)
        return _Session(learner, plan, folder, ranks, seconds=0.0).run()


def resume(
    folder: Path,
    budget: Budget | None = None,
    command: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> Ending:
    """Go on with a run. A budget's steps are the new total, and its seconds count from now."""
    with _machine(device, threads) as (place, ranks), contextlib.ExitStack() as held:

        def reopen() -> tuple[RunPlan, Checkpoint | None]:
            plan = run_folder.read_plan(folder)
            held.enter_context(locked(folder))
            return plan, run_folder.read_state(folder)

        plan, saved = ranks.from_leader(reopen)
        try:
            learner = learner_class(plan.algo)(plan, place, ranks, saved.tensors if saved else None)
            seconds = float(saved.facts["seconds"]) if saved else 0.0
        except (KeyError, IndexError, TypeError, RuntimeError) as error:
            raise UnoError(
                f"The checkpoint in {folder} does not fit its {run_folder.PLAN_FILE} ({error!r}). "
                f"Undo any edits, or start a new run from its weights with --init {folder}."
            ) from error
        extended = budget not in (None, plan.budget)
        if budget is not None and budget.seconds is not None:
            budget = Budget(seconds=seconds + budget.seconds)
        commands = [*plan.commands, command]
        plan = dataclasses.replace(plan, budget=budget or plan.budget, commands=commands)
        if plan.budget.share_used(learner.steps, seconds) < 1:
            ranks.from_leader(lambda: run_folder.write_plan(folder, plan))
        elif extended:
            raise UnoError(
                f"{folder} has already trained for {learner.steps:,} steps. --steps is the run's "
                "total, so give a larger number, or give --minutes."
            )
        return _Session(learner, plan, folder, ranks, seconds).run()


class _Session:
    def __init__(self, learner: Learner, plan: RunPlan, folder: Path, ranks: Ranks, seconds: float):
        self._learner, self._plan, self._folder, self._ranks = learner, plan, folder, ranks
        rules = Rules.resolve(plan.rules)
        self._rules = Rules.resolve(rules, max_turns=min(rules.max_turns, YARDSTICK_TURNS))
        self._seconds = self._logged_seconds = seconds
        self._logged_steps = learner.steps
        self._health = Health(plan, learner.settings, YARDSTICK)
        self._warning: str | None = None

    def run(self) -> Ending:
        with contextlib.ExitStack() as held:
            stop = held.enter_context(_stop_requests())
            monitor = None
            if self._ranks.is_leader:
                monitor = Monitor(self._folder, self._learner.steps, self._rules.players)
                held.enter_context(monitor)
            numbers, interrupted = self._train(monitor, stop)
            if monitor is not None:
                self._checkpoint(monitor, numbers, is_at_end=not interrupted)
                monitor.draw_curve()
        steps, is_leader = self._learner.steps, self._ranks.is_leader
        return Ending(
            self._folder, self._plan, steps, self._seconds, interrupted, is_leader, self._warning
        )

    def _train(
        self, monitor: Monitor | None, stop: threading.Event
    ) -> tuple[dict[str, float], bool]:
        numbers: dict[str, float] = {}
        self._measure(Rules(max_turns=9), games=1)  # compiles what the clock should not count
        due = self._seconds + FIRST_CHECKPOINT_GAP
        began = time.monotonic() - self._seconds
        while True:
            self._health.note(self._learner.steps, self._learner.games, self._learner.cut_off)
            # Clocks and signals differ between ranks, so all follow the leader's.
            progress, stopped = self._ranks.from_leader(lambda: (self._progress(), stop.is_set()))
            if progress >= 1 or stopped:
                return numbers, progress < 1
            if monitor is not None and self._seconds >= due:
                self._checkpoint(monitor, numbers, is_at_end=False)
                monitor.warn(self._warning)
                cost = time.monotonic() - began - self._seconds
                gap = max(FIRST_CHECKPOINT_GAP + self._seconds / 10, 10 * cost)
                due = self._seconds + cost + min(gap, LONGEST_CHECKPOINT_GAP)
                if gap >= LONGEST_CHECKPOINT_GAP:
                    monitor.draw_curve()
            numbers = self._learner.advance(progress)
            self._seconds = time.monotonic() - began
            if monitor is not None:
                monitor.show(self._progress(), self._learner.steps, self._seconds)

    def _progress(self) -> float:
        return self._plan.budget.share_used(self._learner.steps, self._seconds)

    def _checkpoint(self, monitor: Monitor, numbers: dict[str, float], is_at_end: bool) -> None:
        learner = self._learner
        counts = {"steps": learner.steps, "seconds": self._seconds, "games": learner.games}
        facts = counts | {"rules": self._plan.rules, "commands": self._plan.commands}
        run_folder.write_state(self._folder, learner.state_dict(), facts)
        learner.save_player(self._folder, facts)
        if learner.steps > self._logged_steps:
            speed = (learner.steps - self._logged_steps) / (self._seconds - self._logged_seconds)
            rounds_per_game = 1 + (self._rules.target_score or 0) // POINTS_PER_ROUND
            measured = self._measure(self._rules, max(1, YARDSTICK_GAMES // rounds_per_game))
            row = dict(zip(("win_rate", "low", "high"), measured.win_rate(0), strict=True))
            row |= {"yardstick_games": measured.games, "yardstick_cut_off": measured.truncated}
            monitor.log(counts | row | {"steps_per_second": speed} | numbers)
            self._warning = self._health.warning(measured, is_at_end)
        self._logged_steps, self._logged_seconds = learner.steps, self._seconds

    def _measure(self, rules: Rules, games: int) -> Counts:
        """Nothing learns from these games, and no checkpoint is chosen by them."""
        player, yardstick = self._learner.player(), ScriptedPlayer(YARDSTICK)
        return play_duel(player, yardstick, rules, games, self._learner.steps)


@contextlib.contextmanager
def _machine(device: str, threads: int | None) -> Iterator[tuple[torch.device, Ranks]]:
    place = pick_device(device)
    with joined_ranks(place) as ranks:
        usual = min(torch.get_num_threads(), DEFAULT_MOST_THREADS)
        torch.set_num_threads(min(threads or usual, usable_cores()))
        yield place, ranks


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the update finish and be saved; a second one stops at once."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def request(number: int, frame: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, request) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
