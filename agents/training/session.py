"""Running a learner for its budget, with checkpoints that survive Ctrl-C and `kill -9`."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uno_env import Rules, UnoError
from uno_env.support.errors import choose, whole_number

from ..cores import MAX_THREADS, torch_threads, usable_cores
from ..models.checkpoint import Checkpoint
from ..players.faults import COUNTED, Fault, PlayerError, lapse_words
from ..players.guest import Guest
from ..players.loader import load
from ..processes import ending_children, stop_requests
from ..reports.curves import YARDSTICK, YARDSTICKS
from ..run_files import PLAN_FILE, SNAPSHOTS_FOLDER
from ..storage import locked
from ..terminal import notify
from ..tournament.counts import Counts
from ..tournament.duel import play_duel
from . import run_folder
from .hardware import explaining_memory, on_device
from .health import Health
from .learner import Learner
from .monitor import Monitor
from .native import NativeLearner
from .plan import Budget, RunPlan
from .ranks import Ranks, joined_ranks
from .state import State
from .workers import hire, process_count

ALGORITHMS = ("ppo", "maskable-ppo")
# Checkpoints thin out as a run grows, so that they never cost much of its time.
FIRST_CHECKPOINT_GAP, LONGEST_CHECKPOINT_GAP = 2.0, 60.0
# A run of so many steps measures at marks that depend on nothing else, so curves line up. They are
# multiples of any usual rollout, and thin out too.
MARK, LONGEST_MARK_GAP = 2**17, 2**23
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
    lapses: dict[str, int]  # of the opponents that are users' players, over the whole run

    @property
    def has_code(self) -> bool:
        return self.plan.model is not None and self.plan.model.code is not None


def learner_class(algo: str) -> Callable[[RunPlan, torch.device, Ranks, State | None], Learner]:
    """Its last argument is the saved state, or None for a new run."""
    if choose("algorithm", algo, ALGORITHMS) == "ppo":
        return NativeLearner
    from .maskable import MaskableLearner

    return MaskableLearner


def start(plan: RunPlan, folder: Path, device: str = "auto", threads: int | None = None) -> Ending:
    """Train in a new folder."""
    algo = choose("algorithm", plan.algo, ALGORITHMS)
    with _machine(device, threads) as (place, ranks, cores), contextlib.ExitStack() as held:
        ranks.from_leader(lambda: run_folder.refuse_if_used(folder))
        learner = learner_class(algo)(plan, place, ranks, None)
        hashes = learner.opponents.hashes
        plan = dataclasses.replace(learner.plan, algo=algo, opponent_hashes=hashes)

        def claim() -> None:
            held.enter_context(locked(folder))
            run_folder.refuse_if_used(folder)
            run_folder.write_plan(folder, plan)

        ranks.from_leader(claim)
        ranks = _on_all_cores(learner, plan.budget, place, ranks, cores)
        return _Session(learner, plan, folder, ranks, 0.0, {}).run()


def resume(
    folder: Path,
    budget: Budget | None = None,
    command: str = "",
    device: str = "auto",
    threads: int | None = None,
    again: Mapping[str, Any] | None = None,
) -> Ending:
    """Go on with a run. A budget's steps are the new total, and its seconds count from now.

    `again` holds the fields of its plan that a folder cannot.
    """
    with _machine(device, threads) as (place, ranks, cores), contextlib.ExitStack() as held:

        def reopen() -> tuple[RunPlan, Checkpoint | None]:
            plan = run_folder.read_plan(folder)
            held.enter_context(locked(folder))
            return plan, run_folder.read_state(folder)

        plan, saved = ranks.from_leader(reopen)
        plan = run_folder.resumable(plan, folder, saved is not None, again or {})
        try:
            learner = learner_class(plan.algo)(plan, place, ranks, saved.tensors if saved else None)
            seconds = float(saved.facts["seconds"]) if saved else 0.0
            lapses = dict(saved.facts.get("lapses", {})) if saved else {}
        except (KeyError, IndexError, TypeError, RuntimeError) as error:
            raise UnoError(
                f"The checkpoint in {folder} does not fit its {PLAN_FILE} ({error!r}). "
                f"Undo any edits, or start a new run from its weights with --init {folder}."
            ) from error
        if not learner.is_sound():
            raise run_folder.cannot_go_on(folder, "holds weights that are not numbers")
        if saved:
            learner.opponents.take_lapses()  # in games that the saved ones have replaced
        for changed in plan.changed_opponents(learner.opponents.hashes):
            notify(f"Warning: {changed} has changed since the run began. It meets the new one.")
        extended = budget not in (None, plan.budget)
        if budget is not None and budget.seconds is not None:
            budget = Budget(seconds=seconds + budget.seconds)
        commands = [*plan.commands, command]
        plan = dataclasses.replace(learner.plan, budget=budget or plan.budget, commands=commands)
        if plan.budget.share_used(learner.steps, seconds) < 1:
            ranks.from_leader(lambda: run_folder.write_plan(folder, plan))
        elif extended:
            raise UnoError(
                f"{folder} has already trained for {learner.steps:,} steps. --steps is the run's "
                "total, so give a larger number, or give --minutes."
            )
        left = plan.budget.left_after(learner.steps, seconds)
        ranks = _on_all_cores(learner, left, place, ranks, cores)
        return _Session(learner, plan, folder, ranks, seconds, lapses).run()


class _Session:
    def __init__(
        self,
        learner: Learner,
        plan: RunPlan,
        folder: Path,
        ranks: Ranks,
        seconds: float,
        lapses: Mapping[str, int],
    ):
        self._learner, self._plan, self._folder, self._ranks = learner, plan, folder, ranks
        rules = Rules.resolve(plan.rules)
        self._rules = Rules.resolve(rules, max_turns=min(rules.max_turns, YARDSTICK_TURNS))
        self._seconds = self._logged_seconds = seconds
        self._logged_steps = self._saved_steps = learner.steps
        self._health = Health(plan, learner.settings, YARDSTICK)
        self._warning: str | None = None
        self._lapses = {name: lapses.get(name, 0) for name in COUNTED if learner.opponents.visitors}
        self._told_fault: Fault | None = None
        self._yardsticks = {name: Guest(name, load(name)) for name in YARDSTICKS if ranks.is_leader}

    def run(self) -> Ending:
        with contextlib.ExitStack() as held:
            stop = held.enter_context(stop_requests())
            monitor = None
            if self._ranks.is_leader:
                monitor = Monitor(self._folder, self._learner.steps, self._rules.teams)
                held.enter_context(monitor)
            for visitor in self._learner.opponents.visitors:
                visitor.guest.give_up_on(stop)
            held.enter_context(self._telling_what_is_kept())
            numbers, interrupted = self._train(monitor, stop)
            if monitor is not None:
                if not (interrupted and self._plan.budget.steps):
                    self._report(monitor, numbers, is_at_end=not interrupted)
                self._checkpoint()
                monitor.draw_curve()
        steps, is_leader = self._learner.steps, self._ranks.is_leader
        warnings = [self._warning] if self._warning else []
        if self._lapses and (words := lapse_words(self._lapses)):
            warnings.append(f"In training, the opponents {words}.")
        warning = "\n".join(warnings) or None
        state = steps, self._seconds, interrupted, is_leader, warning, self._lapses
        return Ending(self._folder, self._plan, *state)

    @contextlib.contextmanager
    def _telling_what_is_kept(self) -> Iterator[None]:
        kept = f"{self._folder} is kept up to its last checkpoint."
        try:
            yield
        except KeyboardInterrupt:
            notify(f"Stopped at once. {kept}")
            raise
        except PlayerError as error:
            error.add_note(f"{kept} Mend the player or give --on-fault, and go on from there.")
            raise

    def _train(
        self, monitor: Monitor | None, stop: threading.Event
    ) -> tuple[dict[str, float], bool]:
        numbers: dict[str, float] = {}
        learner, by_steps = self._learner, self._plan.budget.steps is not None
        self._measure(Rules(max_turns=9), games=1)  # compiles what the clock should not count
        due, before = self._seconds + FIRST_CHECKPOINT_GAP, learner.steps
        began = time.monotonic() - self._seconds
        while True:
            self._health.note(learner.steps, learner.games, learner.cut_off)
            if monitor is not None and self._progress() < 1:
                is_due = self._seconds >= due
                if next_mark(before) <= learner.steps if by_steps else is_due:
                    self._report(monitor, numbers, is_at_end=False)
                    monitor.warn(self._warning)
                if is_due:
                    self._checkpoint()
                    cost = time.monotonic() - began - self._seconds
                    gap = max(FIRST_CHECKPOINT_GAP + self._seconds / 10, 15 * cost)
                    due = self._seconds + cost + min(gap, LONGEST_CHECKPOINT_GAP)
                    if gap >= LONGEST_CHECKPOINT_GAP:
                        monitor.draw_curve()
            # Clocks and signals differ between ranks, so all follow the leader's.
            progress, stopped = self._ranks.from_leader(lambda: (self._progress(), stop.is_set()))
            if progress >= 1 or stopped:
                return numbers, progress < 1
            before = learner.steps
            numbers = learner.advance(progress)
            self._seconds = time.monotonic() - began
            self._count_lapses(monitor)
            if monitor is not None:
                monitor.show(self._progress(), learner.steps, self._seconds)
                self._keep_snapshot(before)

    def _count_lapses(self, monitor: Monitor | None) -> None:
        opponents = self._learner.opponents
        if opponents.visitors:
            added = zip(COUNTED, self._ranks.totals(opponents.take_lapses()), strict=True)
            self._lapses = {name: self._lapses[name] + count for name, count in added}
        if monitor is not None and opponents.ledger.first_fault is not self._told_fault:
            self._told_fault = opponents.ledger.first_fault
            monitor.warn(f"Warning: {self._told_fault}\nPlay goes on, and such faults are counted.")

    def _progress(self) -> float:
        return self._plan.budget.share_used(self._learner.steps, self._seconds)

    def _counts(self) -> dict[str, Any]:
        return {
            "steps": self._learner.steps,
            "seconds": self._seconds,
            "games": self._learner.games,
        }

    def _facts(self) -> dict[str, Any]:
        facts = self._counts() | {"rules": self._plan.rules, "commands": self._plan.commands}
        return facts | ({"lapses": self._lapses} if self._lapses else {})

    def _check_weights(self) -> None:
        if not self._learner.is_sound():
            raise UnoError(
                f"The weights are no longer numbers, so they were not saved. {self._folder} keeps "
                "the last good ones. Start a run from those with --init and a lower learning_rate."
            )

    def _checkpoint(self) -> None:
        """After the reports and snapshots up to here, so that a resumed run misses none.

        A run with nothing new keeps its files, by which tournaments know it.
        """
        player = self._folder / self._learner.player_file
        steps = self._learner.steps
        if steps > self._saved_steps or not run_folder.is_current(player, steps):
            self._check_weights()
            run_folder.write_state(self._folder, self._learner.state_dict(), self._facts())
            self._learner.save_player(player, self._facts())
            self._saved_steps = steps

    def _keep_snapshot(self, before: int) -> None:
        steps, gap = self._learner.steps, self._plan.keep_every
        if gap and steps // gap > before // gap:
            self._check_weights()
            path = self._folder / SNAPSHOTS_FOLDER / self._learner.player_file
            path.parent.mkdir(exist_ok=True)
            self._learner.save_player(path.with_stem(f"{steps:012}"), self._facts())

    def _report(self, monitor: Monitor, numbers: dict[str, float], is_at_end: bool) -> None:
        steps = self._learner.steps
        if steps == self._logged_steps:
            return
        rounds_per_game = 1 + (self._rules.target_score or 0) // POINTS_PER_ROUND
        measured = self._measure(self._rules, max(1, YARDSTICK_GAMES // rounds_per_game))
        row, games = self._counts(), measured[YARDSTICK].games
        for name, prefix in YARDSTICKS.items():
            columns = (f"{prefix}{column}" for column in ("win_rate", "low", "high"))
            row |= zip(columns, measured[name].win_rate(0), strict=True)
            row[f"{prefix or 'yardstick_'}cut_off"] = measured[name].truncated
        row |= {f"opponent_{name}": count for name, count in self._lapses.items()}
        speed = (steps - self._logged_steps) / (self._seconds - self._logged_seconds)
        monitor.log(row | {"yardstick_games": games, "steps_per_second": speed} | numbers)
        self._warning = self._health.warning(measured[YARDSTICK], is_at_end)
        self._logged_steps, self._logged_seconds = steps, self._seconds

    def _measure(self, rules: Rules, games: int) -> dict[str, Counts]:
        """Nothing learns from these games, and no checkpoint is chosen by them.

        Each seed of a sweep gets deals of its own, so that their spread shows all the noise.
        """
        player = Guest("The policy in training", self._learner.player())
        seed = int(np.random.default_rng([self._plan.seed, self._learner.steps]).integers(2**62))
        return {
            name: play_duel(player, yardstick, rules, games, seed)
            for name, yardstick in self._yardsticks.items()
        }


def next_mark(steps: int) -> int:
    mark = 0
    while mark <= steps and (gap := MARK * (1 + mark // (4 * MARK))) < LONGEST_MARK_GAP:
        mark += gap
    return mark if mark > steps else steps + LONGEST_MARK_GAP - (steps - mark) % LONGEST_MARK_GAP


@contextlib.contextmanager
def _machine(device: str, threads: int | None) -> Iterator[tuple[torch.device, Ranks, int]]:
    """With the number of cores to use. By default it is torch's, which heeds OMP_NUM_THREADS."""
    asked = torch.get_num_threads() if threads is None else threads
    cores = min(whole_number("--threads", asked, 1, MAX_THREADS), usable_cores())
    with on_device(device) as place, explaining_memory(), ending_children():
        is_capped = threads is None and place.type == "cpu"
        with torch_threads(min(cores, DEFAULT_MOST_THREADS) if is_capped else cores):
            yield place, joined_ranks(place), cores


def _on_all_cores(
    learner: Learner, left: Budget, device: torch.device, ranks: Ranks, cores: int
) -> Ranks:
    """A user's opponent may hold anything, a paid connection too, so there is never a second."""
    can_spread = device.type == "cpu" and ranks.count == 1 and not learner.opponents.visitors
    if not (can_spread and isinstance(learner, NativeLearner)):
        return ranks
    count = process_count(cores, left, learner.rollout_bytes)
    if count > 1 and (ranks := hire(learner, count)).count > 1:
        notify(f"Training in {count} processes.")
        torch.set_num_threads(1)  # until `_machine` puts it back
    return ranks
