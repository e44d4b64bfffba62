"""Starting and resuming a run: all that one command does around the training loop.

It locks the folder, builds the learner, chooses the machine, stores the plan and runs `loop`.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from uno_env import UnoError
from uno_env.support.errors import choose

from ..models.checkpoint import Checkpoint, read_tensors
from ..players.faults import PlayerError, describe_fallbacks
from ..support.cores import torch_threads, usable_cores
from ..support.processes import ending_children, stop_requests
from ..support.run_files import PLAN_FILE
from ..support.storage import locked
from ..support.terminal import notify
from . import loop, machine, resuming, run_folder
from .checkpoints import Checkpoints, state_of_rank
from .hardware import explaining_memory, gpu_error, gpu_failure, on_device
from .learner import Learner
from .machine import Resources
from .monitor import Monitor
from .plan import Budget, Machine, RunPlan
from .ppo_learner import PPOLearner
from .ranks import Ranks, join_torchrun
from .reporter import Reporter
from .start import starting_point
from .state_dict import State
from .totals import Totals
from .workers import spawn_workers


@dataclass(frozen=True)
class TrainingResult:
    """The state of a run when a command stopped training it."""

    folder: Path
    plan: RunPlan
    steps: int
    seconds: float
    fallbacks: dict[str, int]  # as in `Totals`
    interrupted: bool  # whether it stopped before the budget's end
    is_leader: bool  # whether this process is the one to tell the user
    warning: str | None  # if the run has gone wrong


class Trainer(NamedTuple):
    """What a session needs of one `--algo`."""

    make_learner: Callable[[RunPlan, torch.device, Ranks, State | None], Learner]
    fill_defaults: Callable[[RunPlan, Ranks], RunPlan]  # gives the plan as a new run would store it
    read_metadata: Callable[[Path], Mapping[str, Any]]  # of a saved player


def trainer_for(algo: str) -> Trainer:
    if choose("algorithm", algo, ("ppo", "maskable-ppo")) == "ppo":
        return Trainer(
            PPOLearner,
            lambda plan, ranks: starting_point(plan, ranks, is_resumed=False).plan,
            lambda path: read_tensors(path).metadata,
        )
    from ..integrations.sb3 import trainer as sb3

    return Trainer(sb3.MaskableLearner, sb3.fill_defaults, sb3.read_metadata)


def start(
    plan: RunPlan,
    folder: Path | None,
    device: str = "auto",
    threads: int | None = None,
    stem: str = "run",
) -> TrainingResult:
    """Train a new run in `folder`, or go on if the folder holds this very run.

    Without a folder, the first free `runs/STEM-N` is made. `device` and `threads` are the flags.
    """
    with _session(device, threads) as session:
        ranks = session.ranks
        session.plan, session.folder, session.stem = plan, folder, stem
        if folder is not None and ranks.from_leader((folder / PLAN_FILE).exists):
            stored = session.open(folder)
            asked = trainer_for(plan.algo).fill_defaults(plan, ranks)
            session.plan = resuming.plan_for_same_command(stored, asked, folder)
            session.resources = session.resources._replace(may_grow=False)
        elif folder is not None:
            ranks.from_leader(lambda: run_folder.refuse_if_used(folder))
        return session.train()


def resume(
    folder: Path,
    budget: Budget | None = None,
    command: str = "",
    device: str = "auto",
    threads: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> TrainingResult:
    """Go on with the run in `folder`. A budget is a new total of steps, or seconds from now.

    `command` is what the user typed, for `run.json`. `overrides` replaces parts of the stored plan,
    as `resuming.plan_to_resume` describes.
    """
    with _session(device, threads) as session:
        stored = session.open(folder)
        plan = resuming.plan_to_resume(stored, folder, session.saved is not None, overrides or {})
        session.plan = dataclasses.replace(plan, commands=[*plan.commands, command])
        session.new_budget = budget
        return session.train()


@contextlib.contextmanager
def _session(device: str, threads: int | None) -> Iterator["_Session"]:
    """Yield a `_Session` for the flags `--device` and `--threads`, with torch set up for it."""
    cores = min(threads or torch.get_num_threads(), usable_cores())  # torch heeds OMP_NUM_THREADS
    # One thread until training begins, since the first weights may depend on their number.
    with on_device("cpu"), explaining_memory(), torch_threads(1), contextlib.ExitStack() as locks:
        yield _Session(Resources(device, threads, cores), join_torchrun(device), locks)


@dataclass
class _Session:
    """One command's work on a run."""

    resources: Resources
    ranks: Ranks  # torchrun's; without it, this process alone
    locks: contextlib.ExitStack
    plan: RunPlan = dataclasses.field(default_factory=RunPlan)
    new_budget: Budget | None = None  # from `--resume`, in place of the plan's
    folder: Path | None = None
    stem: str = "run"  # of a folder that is yet to be made
    stored: RunPlan | None = None  # the plan in the folder, once that is locked
    saved: Checkpoint | None = None  # the checkpoint in the folder

    def open(self, folder: Path) -> RunPlan:
        """Lock a stored run's folder, read its plan and checkpoint, and return the plan."""

        def read() -> tuple[RunPlan, Checkpoint | None]:
            if self.stored is None:
                run_folder.read_plan(folder)  # first, since locking would make a missing folder
                self.locks.enter_context(locked(folder))
            return run_folder.read_plan(folder), run_folder.read_state(folder)

        self.folder, (self.stored, self.saved) = folder, self.ranks.from_leader(read)
        return self.stored

    def train(self) -> TrainingResult:
        """Train. If a GPU that `auto` chose fails, the CPU goes on from the last checkpoint."""
        if machine.choose_device(self.resources.device, self.plan.machine, self.ranks) == "cuda":
            try:
                return self._train_on("cuda")
            except Exception as error:
                if (problem := gpu_failure(error)) is None:
                    raise
                if self.resources.device == "cuda" or self.ranks.count > 1:
                    raise gpu_error(problem) from None
            machine.notify_of_fallback(problem)
            if self.folder is not None and self.stored is not None:
                self.open(self.folder)
        return self._train_on("cpu")

    def _train_on(self, device_name: str) -> TrainingResult:
        with (
            on_device(device_name) as device,
            ending_children(),
            torch_threads(1 if device_name == "cpu" else self.resources.cores),
            contextlib.ExitStack() as workers,
        ):
            object_hashes = resuming.object_hashes(self.plan)
            learner = self._make_learner(device)
            totals = Totals.at_start(learner, self.saved)
            stored_in = None if self.stored is None else self.folder
            plan = resuming.check_opponents(learner, object_hashes, stored_in)
            plan = dataclasses.replace(plan, budget=self._total_budget(totals))

            ranks = self.ranks
            if plan.budget.share_used(totals.steps, totals.seconds) < 1:
                used, fastest = machine.choose(learner, plan, device, ranks, self.resources)
                learner.bfloat16 = bool(used.bfloat16)
                if used.processes > ranks.count:
                    ranks, used = self._spawn(learner, used, workers)
                plan = self._store(dataclasses.replace(plan, machine=used), totals.steps)
                if ranks.is_leader:
                    machine.announce(used, learner.plan.machine, fastest)
                torch.set_num_threads(used.threads or self.resources.cores)
            elif ranks.is_leader:
                notify(f"{self.folder} is finished already: it has used its budget.")
            return self._run_loop(learner, plan, ranks, totals)

    def _make_learner(self, device: torch.device) -> Learner:
        """Return the plan's learner, restored from the checkpoint if there is one."""
        make, folder = trainer_for(self.plan.algo).make_learner, self.folder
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
        if not learner.has_finite_state():
            raise run_folder.cannot_resume(folder, "holds weights that are not numbers")
        learner.opponents.take_counts()  # drops those of games that the saved ones have replaced
        return learner

    def _total_budget(self, totals: Totals) -> Budget:
        """Return the budget of the whole run, including what it has used so far."""
        budget = self.new_budget
        if budget is None:
            return self.plan.budget
        if budget.seconds is not None:
            return Budget(seconds=totals.seconds + budget.seconds)
        if budget != self.plan.budget and budget.share_used(totals.steps, totals.seconds) >= 1:
            raise UnoError(
                f"{self.folder} has already trained for {totals.steps:,} steps. --steps is the "
                "run's total, so give a larger number, or give --minutes."
            )
        return budget

    def _spawn(
        self, learner: Learner, wanted: Machine, workers: contextlib.ExitStack
    ) -> tuple[Ranks, Machine]:
        """Start the worker processes, and return their ranks and the machine that is used.

        If they cannot start, one process trains, unless the stored run had several.
        """
        assert isinstance(learner, PPOLearner)
        try:
            saved = self.saved.tensors if self.saved else None
            return workers.enter_context(spawn_workers(learner, wanted, saved)), wanted
        except Exception as error:
            if self.plan.machine and self.plan.machine.processes > 1:
                raise UnoError(
                    f"This run trains in {wanted.processes} processes, which cannot start here "
                    f"({error}). A lower --threads goes on in fewer, with other weights."
                ) from None
            notify(f"Warning: one process trains, as others could not be given this run ({error}).")
            return self.ranks, dataclasses.replace(wanted, processes=1)

    def _store(self, plan: RunPlan, steps: int) -> RunPlan:
        """Write `run.json`, and return the plan as written. No file is written before this."""
        if self.stored is not None:
            plan = resuming.record_changes(plan, self.stored, steps)

        def write() -> Path:
            folder = self.folder or run_folder.unused_folder(Path("runs"), self.stem)
            if self.stored is None:
                self.locks.enter_context(locked(folder))
                run_folder.refuse_if_used(folder)
            run_folder.write_plan(folder, plan)
            return folder

        self.folder = self.ranks.from_leader(write)
        # Should the CPU have to take over from a GPU, it resumes what was just written.
        self.plan, self.stored, self.new_budget = resuming.drop_opponent_hashes(plan), plan, None
        return plan

    def _run_loop(
        self, learner: Learner, plan: RunPlan, ranks: Ranks, totals: Totals
    ) -> TrainingResult:
        """Run the loop, in which Ctrl-C saves and stops. `ranks` includes any workers."""
        folder, warning = self.folder, None
        assert folder is not None
        with stop_requests() as stop, _telling_what_is_kept(folder):
            for opponent in learner.opponents.checked:
                opponent.give_up_on(stop)
            if ranks.is_leader:
                saved_steps = totals.steps if self.saved else None
                read_metadata = trainer_for(plan.algo).read_metadata
                files = Checkpoints(learner, plan, folder, saved_steps, read_metadata)
                with Monitor(folder, totals.steps, plan.tables[0].teams) as monitor:
                    reporter = Reporter(learner, plan, monitor, totals)
                    totals = loop.lead(learner, ranks, plan.budget, totals, reporter, files, stop)
                warning = reporter.warning
            else:
                loop.follow(learner, ranks)
        steps, seconds, _, fallbacks = self.ranks.broadcast(totals)
        if fallbacks and (words := describe_fallbacks(fallbacks)):
            warning = "\n".join(filter(None, [warning, f"In training, the opponents {words}."]))
        interrupted = plan.budget.share_used(steps, seconds) < 1
        return TrainingResult(
            folder, plan, steps, seconds, fallbacks, interrupted, ranks.is_leader, warning
        )


@contextlib.contextmanager
def _telling_what_is_kept(folder: Path) -> Iterator[None]:
    """On a forced stop or a player's fault, tell the user that the last checkpoint is kept."""
    kept = f"{folder} is kept up to its last checkpoint."
    try:
        yield
    except KeyboardInterrupt:
        notify(f"Stopped at once. {kept}")
        raise
    except PlayerError as error:
        error.add_note(f"{kept} Mend the player or give --on-fault, and go on from there.")
        raise
