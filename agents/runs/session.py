"""Running a learner for its budget, with checkpoints that survive Ctrl-C and `kill -9`."""

import contextlib
import dataclasses
import functools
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

from ..models.checkpoint import Checkpoint
from ..players.adapter import Guest
from ..players.faults import COUNTED, Fault, PlayerError, lapse_words
from ..players.loader import load
from ..reports.curves import YARDSTICK, YARDSTICKS
from ..support.cores import MAX_THREADS, torch_threads, usable_cores
from ..support.processes import ending_children, stop_requests
from ..support.run_files import PLAN_FILE, SNAPSHOTS_FOLDER
from ..support.storage import locked
from ..support.terminal import notify
from ..tournament.counts import Counts
from ..tournament.duel import play_duel
from . import machine, resuming, run_folder
from .hardware import DEVICES, explaining_memory, gpu_error, gpu_failure, on_device
from .health import Health
from .learner import Learner
from .monitor import Monitor
from .native import NativeLearner
from .plan import Budget, Machine, RunPlan
from .ranks import Ranks, joined_ranks
from .start import starting_point
from .state import State
from .workers import Order, gathered_state, hire, state_of_rank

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


@dataclass(frozen=True)
class Ending:
    """The state of a run when a command stopped training it."""

    folder: Path
    plan: RunPlan
    steps: int
    seconds: float
    interrupted: bool
    is_leader: bool
    warning: str | None  # if the run has gone wrong
    lapses: dict[str, int]  # the decisions and faults of users' opponents, over the whole run

    @property
    def has_code(self) -> bool:
        """Whether the run trains a user's model, and so needs `--trust-code` to load."""
        return self.plan.model is not None and self.plan.model.code is not None


def learner_class(algo: str) -> Callable[[RunPlan, torch.device, Ranks, State | None], Learner]:
    """Return the learner's class for `algo`. Its last argument is the saved state, or None."""
    if choose("algorithm", algo, ALGORITHMS) == "ppo":
        return NativeLearner
    from ..integrations.sb3.trainer import MaskableLearner

    return MaskableLearner


def start(
    plan: RunPlan,
    folder: Path | None,
    device: str = "auto",
    threads: int | None = None,
    stem: str = "run",
) -> Ending:
    """Train in `folder`, or go on if it holds this very run. With none, make `runs/STEM-N`."""
    plan = dataclasses.replace(plan, algo=choose("algorithm", plan.algo, ALGORITHMS))
    with _job(device, threads) as job:
        job.plan, job.folder, job.stem = plan, folder, stem
        if folder is None:
            return job.run()
        if not job.ranks.from_leader((folder / PLAN_FILE).exists):
            job.ranks.from_leader(lambda: run_folder.refuse_if_used(folder))
            return job.run()
        stored = job.reopen(folder)
        plan = resuming.same_run(stored, _filled(plan, job.ranks), folder)
        job.plan = dataclasses.replace(plan, commands=[*stored.commands, *job.plan.commands])
        job.may_grow = False
        return job.run()


def resume(
    folder: Path,
    budget: Budget | None = None,
    command: str = "",
    device: str = "auto",
    threads: int | None = None,
    again: Mapping[str, Any] | None = None,
) -> Ending:
    """Go on with a run. A budget's steps are the new total, and its seconds count from now.

    `again` holds the fields of its plan that the user has given again. Opponents among them are
    met as they are now.
    """
    with _job(device, threads) as job:
        stored = job.reopen(folder)
        plan = resuming.resumable(stored, folder, job.saved is not None, again or {})
        job.plan = dataclasses.replace(plan, commands=[*plan.commands, command])
        job.budget = budget
        return job.run()


def _filled(plan: RunPlan, ranks: Ranks) -> RunPlan:
    """Return the plan as a new run would store it, with every default filled in."""
    if plan.algo == "ppo":
        return starting_point(plan, ranks, is_resumed=False).plan
    from ..integrations.sb3 import trainer as maskable

    return maskable.starting_point(plan, ranks, is_resumed=False)[0]


@contextlib.contextmanager
def _job(device: str, threads: int | None) -> Iterator["_Job"]:
    """Yield a `_Job` for the flags `--device` and `--threads`, with torch set up for it.

    The default number of cores is torch's, which heeds OMP_NUM_THREADS.
    """
    device = choose("device", device, DEVICES)
    cap = None if threads is None else whole_number("--threads", threads, 1, MAX_THREADS)
    cores = min(cap or torch.get_num_threads(), usable_cores())
    # One thread until training begins, since the first weights may depend on their number.
    with on_device("cpu"), explaining_memory(), torch_threads(1), contextlib.ExitStack() as held:
        yield _Job(device, cap, cores, joined_ranks(device), held)


@dataclass
class _Job:
    """One command's work on a run: make its learner, choose its machine, store both, and train."""

    device: str
    cap: int | None  # --threads
    cores: int
    ranks: Ranks
    held: contextlib.ExitStack  # the folder's lock
    plan: RunPlan = dataclasses.field(default_factory=RunPlan)
    folder: Path | None = None
    stem: str = "run"
    stored: RunPlan | None = None  # what the folder holds, once it is locked
    saved: Checkpoint | None = None
    budget: Budget | None = None  # in place of the stored one
    may_grow: bool = True  # to a larger --threads than the stored run had

    def reopen(self, folder: Path) -> RunPlan:
        """Lock a stored run's folder, read its plan and checkpoint, and return the plan."""

        def read() -> tuple[RunPlan, Checkpoint | None]:
            if self.stored is None:
                run_folder.read_plan(folder)  # first, since locking would make a missing folder
                self.held.enter_context(locked(folder))
            return run_folder.read_plan(folder), run_folder.read_state(folder)

        self.folder, (self.stored, self.saved) = folder, self.ranks.from_leader(read)
        return self.stored

    def run(self) -> Ending:
        """Train. If a GPU that `auto` chose fails, the CPU goes on from the last checkpoint."""
        if machine.chosen_device(self.device, self.plan.machine, self.ranks) == "cuda":
            try:
                return self._run_on("cuda")
            except Exception as error:
                if (problem := gpu_failure(error)) is None:
                    raise
                if self.device == "cuda" or self.ranks.count > 1:
                    raise gpu_error(problem) from None
            machine.notify_of_fallback(problem)
            if self.folder is not None and self.stored is not None:
                self.reopen(self.folder)
        return self._run_on("cpu")

    def _run_on(self, name: str) -> Ending:
        with (
            on_device(name) as device,
            ending_children(),
            torch_threads(1 if name == "cpu" else self.cores),
        ):
            objects = resuming.object_hashes(self.plan)
            learner = self._learner(device)
            folder = None if self.stored is None else self.folder
            plan = resuming.with_opponents(learner.plan, learner.opponents, objects, folder)
            seconds = float(self.saved.facts["seconds"]) if self.saved else 0.0
            budget = self._whole_budget(learner.steps, seconds)
            plan = dataclasses.replace(plan, budget=budget)
            if budget.share_used(learner.steps, seconds) < 1:
                plan, ranks = self._set_up(learner, plan, device)
            else:
                ranks = self.ranks
                if ranks.is_leader:
                    notify(f"{self.folder} is finished already: it has used its budget.")
            assert self.folder is not None
            return _Session(learner, plan, self.folder, ranks, self.saved).run()

    def _learner(self, device: torch.device) -> Learner:
        make, folder = learner_class(self.plan.algo), self.folder
        if self.saved is None or folder is None:
            return make(self.plan, device, self.ranks, None)
        try:
            own = state_of_rank(self.saved.tensors, self.ranks.rank)
            learner = make(self.plan, device, self.ranks, own)
        except (KeyError, IndexError, TypeError, RuntimeError) as error:
            raise UnoError(
                f"The checkpoint in {folder} does not fit its {PLAN_FILE} ({error!r}). "
                f"Undo any edits, or start a new run from its weights with --init {folder}."
            ) from error
        if not learner.is_sound():
            raise run_folder.cannot_go_on(folder, "holds weights that are not numbers")
        learner.opponents.take_lapses()  # in games that the saved ones have replaced
        return learner

    def _whole_budget(self, steps: int, seconds: float) -> Budget:
        """Return the run's total budget, given that it has used `steps` and `seconds` so far."""
        if self.budget is None:
            return self.plan.budget
        if self.budget.seconds is not None:
            return Budget(seconds=seconds + self.budget.seconds)
        if self.budget != self.plan.budget and self.budget.share_used(steps, seconds) >= 1:
            raise UnoError(
                f"{self.folder} has already trained for {steps:,} steps. --steps is the run's "
                "total, so give a larger number, or give --minutes."
            )
        return self.budget

    def _set_up(
        self, learner: Learner, plan: RunPlan, device: torch.device
    ) -> tuple[RunPlan, Ranks]:
        """Start the machine's processes, and store the plan. Nothing is written before this."""
        ranks, past = self.ranks, plan.machine
        best = machine.fastest(learner, plan.budget, device, ranks, self.cores, bool(self.cap))
        spreads = machine.can_spread(learner, device)
        wanted = machine.kept(past, best, ranks, spreads, self.cap, self.may_grow) if past else best
        used = ranks.from_leader(lambda: wanted)
        learner.bfloat16 = bool(used.bfloat16)
        if used.processes > ranks.count:
            ranks, used = self._hire(learner, used, is_stored=bool(past and past.processes > 1))
        plan = dataclasses.replace(plan, machine=used)
        if self.stored is not None:
            plan = resuming.with_changes(plan, self.stored, learner.steps)
        self.folder = self.ranks.from_leader(lambda: self._store(plan))
        self.stored, self.budget = plan, None
        self.plan = resuming.accepting_opponents(plan)  # should the CPU have to take over
        if ranks.is_leader:
            machine.announce(used, past, best)
        torch.set_num_threads(used.threads or self.cores)  # until `_run_on` puts it back
        return plan, ranks

    def _hire(self, learner: Learner, wanted: Machine, is_stored: bool) -> tuple[Ranks, Machine]:
        """Start the worker processes, and return their ranks and the machine that is used.

        If they cannot start, one process trains, unless the stored run had several (`is_stored`).
        """
        assert isinstance(learner, NativeLearner)
        try:
            return hire(learner, wanted, self.saved and self.saved.tensors), wanted
        except Exception as error:
            if is_stored:
                raise UnoError(
                    f"This run trains in {wanted.processes} processes, which cannot start here "
                    f"({error}). A lower --threads goes on in fewer, with other weights."
                ) from None
            notify(f"Warning: one process trains, as others could not be given this run ({error}).")
            return self.ranks, dataclasses.replace(wanted, processes=1)

    def _store(self, plan: RunPlan) -> Path:
        """Write the plan, first making and locking the folder of a new run. Return the folder."""
        folder = self.folder or run_folder.unused_folder(Path("runs"), self.stem)
        if self.stored is None:
            self.held.enter_context(locked(folder))
            run_folder.refuse_if_used(folder)
        run_folder.write_plan(folder, plan)
        return folder


class _Session:
    """Trains a learner to the end of its budget or a stop request, with reports and checkpoints."""

    def __init__(
        self, learner: Learner, plan: RunPlan, folder: Path, ranks: Ranks, saved: Checkpoint | None
    ):
        facts: Mapping[str, Any] = saved.facts if saved else {"seconds": 0.0}
        seconds, lapses = float(facts["seconds"]), facts.get("lapses", {})
        self._learner, self._plan, self._folder, self._ranks = learner, plan, folder, ranks
        rules = Rules.resolve(plan.rules)
        self._rules = Rules.resolve(rules, max_turns=min(rules.max_turns, YARDSTICK_TURNS))
        self._seconds = self._logged_seconds = seconds
        self._logged_steps, self._saved_steps = learner.steps, learner.steps if saved else None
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
            interrupted = self._train(monitor, stop)
            if monitor is not None:
                self._save_player_if_behind()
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
        """On a forced stop or a player's fault, tell the user that the last checkpoint is kept."""
        kept = f"{self._folder} is kept up to its last checkpoint."
        try:
            yield
        except KeyboardInterrupt:
            notify(f"Stopped at once. {kept}")
            raise
        except PlayerError as error:
            error.add_note(f"{kept} Mend the player or give --on-fault, and go on from there.")
            raise

    def _train(self, monitor: Monitor | None, stop: threading.Event) -> bool:
        """Run the training loop, and return whether it was stopped before the budget's end."""
        numbers: dict[str, float] = {}
        learner, by_steps = self._learner, self._plan.budget.steps is not None
        self._measure(Rules(max_turns=9), games=1)  # compiles what the clock should not count
        due, before = self._seconds + FIRST_CHECKPOINT_GAP, learner.steps
        began = time.monotonic() - self._seconds
        while True:
            self._health.note(learner.steps, learner.games, learner.cut_off)
            is_due = self._seconds >= due
            reports = next_mark(before) <= learner.steps if by_steps else is_due
            if monitor is not None and reports and self._progress() < 1:
                self._report(monitor, numbers, is_at_end=False)
                monitor.warn(self._warning)
            # Clocks and signals differ between ranks, so all follow the leader's.
            order = self._ranks.from_leader(functools.partial(self._order, is_due, stop))
            interrupted = order.progress < 1
            if monitor is not None and order.ends and not (interrupted and by_steps):
                self._report(monitor, numbers, is_at_end=not interrupted)
            if order.saves:
                self._checkpoint()
            if order.ends:
                return interrupted
            if monitor is not None and is_due:
                cost = time.monotonic() - began - self._seconds
                gap = max(FIRST_CHECKPOINT_GAP + self._seconds / 10, 15 * cost)
                due = self._seconds + cost + min(gap, LONGEST_CHECKPOINT_GAP)
                if gap >= LONGEST_CHECKPOINT_GAP:
                    monitor.draw_curve()
            before = learner.steps
            numbers = learner.advance(order.progress)
            self._seconds = time.monotonic() - began
            self._count_lapses(monitor)
            if monitor is not None:
                monitor.show(self._progress(), learner.steps, self._seconds)
                self._keep_snapshot(before)

    def _order(self, is_due: bool, stop: threading.Event) -> Order:
        """Decide whether all ranks are to save a checkpoint now, and whether they are to stop.

        A run with no new steps does not save, since tournaments know a player by its file's hash.
        """
        ends = self._progress() >= 1 or stop.is_set()
        saves = (is_due or ends) and self._learner.steps != self._saved_steps
        return Order(self._progress(), saves, ends)

    def _count_lapses(self, monitor: Monitor | None) -> None:
        """Add up the opponents' faults over all ranks, and warn of the first one."""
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
        """Return the metadata that a checkpoint stores."""
        facts = self._counts() | {"rules": self._plan.rules, "commands": self._plan.commands}
        return facts | ({"lapses": self._lapses} if self._lapses else {})

    def _check_weights(self) -> None:
        if not self._learner.is_sound():
            raise UnoError(
                f"The weights are no longer numbers, so they were not saved. {self._folder} keeps "
                "the last good ones. Start a run from those with --init and a lower learning_rate."
            )

    def _checkpoint(self) -> None:
        """Save every rank's state. It follows the reports and snapshots, so that none is missed."""
        state = gathered_state(self._learner, self._ranks)
        if self._ranks.is_leader:
            self._check_weights()
            run_folder.write_state(self._folder, state, self._facts())
            self._learner.save_player(self._folder / self._learner.player_file, self._facts())
            self._saved_steps = self._learner.steps

    def _save_player_if_behind(self) -> None:
        player = self._folder / self._learner.player_file
        if not run_folder.is_current(player, self._learner.steps):
            self._learner.save_player(player, self._facts())

    def _keep_snapshot(self, before: int) -> None:
        """Save a snapshot if the steps since `before` have passed a multiple of `keep_every`."""
        steps, gap = self._learner.steps, self._plan.keep_every
        if gap and steps // gap > before // gap:
            self._check_weights()
            path = self._folder / SNAPSHOTS_FOLDER / self._learner.player_file
            path.parent.mkdir(exist_ok=True)
            self._learner.save_player(path.with_stem(f"{steps:012}"), self._facts())

    def _report(self, monitor: Monitor, numbers: dict[str, float], is_at_end: bool) -> None:
        """Measure the policy, log a row of metrics with `numbers`, and update the warning."""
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
        """Play the policy against each scripted baseline, and return the results by its name.

        Nothing learns from these games, and no checkpoint is chosen by them. Each seed of a sweep
        gets deals of its own, so that their spread shows all the noise.
        """
        player = Guest("The policy in training", self._learner.player())
        seed = int(np.random.default_rng([self._plan.seed, self._learner.steps]).integers(2**62))
        return {
            name: play_duel(player, yardstick, rules, games, seed)
            for name, yardstick in self._yardsticks.items()
        }


def next_mark(steps: int) -> int:
    """Return the first step count after `steps` at which a run with `--steps` is measured."""
    mark = 0
    while mark <= steps and (gap := MARK * (1 + mark // (4 * MARK))) < LONGEST_MARK_GAP:
        mark += gap
    return mark if mark > steps else steps + LONGEST_MARK_GAP - (steps - mark) % LONGEST_MARK_GAP
