"""Starting and resuming a run: all that one command does around the training loop.

It locks the folder, builds the learner, chooses the machine, stores the plan and runs `loop`.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from uno_env import UnoError

from ..models.checkpoint import Checkpoint
from ..players.faults import PlayerError, describe_fallbacks
from ..support.cores import torch_threads, usable_cores
from ..support.processes import ending_children, stop_requests
from ..support.run_files import PLAN_FILE
from ..support.storage import locked
from ..support.terminal import notify
from . import checkpoints, hardware, loop, machine, resuming, run_folder
from .algorithm_flag import MASKABLE_PPO, UserAlgorithm
from .algorithm_learner import AlgorithmLearner
from .callback import GuardedCallback
from .device_trial import faster_device
from .learner import Learner
from .plan import Budget, Machine, RunPlan
from .ranks import Ranks, join_torchrun
from .workers import spawn_workers


@dataclass(frozen=True)
class TrainingResult:
    """The state of a run when a command stopped training it."""

    folder: Path
    plan: RunPlan
    steps: int
    seconds: float
    fallbacks: dict[str, int]  # as in `Learner`
    interrupted: bool  # whether Ctrl-C or a signal stopped it before the budget's end
    is_leader: bool  # whether this process is the one to tell the user
    warning: str | None  # if the run has gone wrong


def learner_class(algo: str | UserAlgorithm) -> type[Learner]:
    """Return the `Learner` of a plan's `algo`."""
    if algo != MASKABLE_PPO:
        return AlgorithmLearner
    from ..integrations.sb3.trainer import MaskableLearner

    return MaskableLearner


def start(
    plan: RunPlan,
    folder: Path | None,
    device: str = "auto",
    threads: int | None = None,
    stem: str = "run",
    callback: loop.Callback | None = None,
) -> TrainingResult:
    """Train a new run in `folder`, or go on if the folder holds this very run.

    Without a folder, the first free `runs/STEM-N` is made. `device` and `threads` are the flags.
    """
    with _session(folder, device, threads, callback) as session:
        session.stem = stem
        if folder is not None and session.ranks.from_leader((folder / PLAN_FILE).exists):
            stored = session.open(folder)
            asked, _, _ = learner_class(plan.algo).starting_point(plan, session.ranks, False)
            plan, session.may_grow = resuming.plan_for_same_command(stored, asked, folder), False
        elif folder is not None:
            session.ranks.from_leader(lambda: run_folder.refuse_if_used(folder))
        return session.train(plan)


def resume(
    folder: Path,
    budget: Budget | None = None,
    command: str = "",
    device: str = "auto",
    threads: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    callback: loop.Callback | None = None,
) -> TrainingResult:
    """Go on with the run in `folder`. A budget is a new total of steps, or seconds from now.

    `command` is what the user typed, for `run.json`. `overrides` replaces parts of the stored plan,
    as `resuming.plan_to_resume` describes.
    """
    with _session(folder, device, threads, callback) as session:
        stored = session.open(folder)
        plan = resuming.plan_to_resume(stored, folder, session.saved is not None, overrides or {})
        used = session.saved.metadata if session.saved else {"steps": 0, "seconds": 0}
        if budget is None:
            budget = plan.budget
        elif budget.seconds is not None:
            budget = Budget(seconds=used["seconds"] + budget.seconds)
        elif budget != plan.budget and budget.share_used(used["steps"], used["seconds"]) >= 1:
            raise UnoError(
                f"{folder} has already trained for {used['steps']:,} steps. --steps is the "
                "run's total, so give a larger number, or give --minutes."
            )
        commands = [*plan.commands, command]
        return session.train(dataclasses.replace(plan, budget=budget, commands=commands))


@contextlib.contextmanager
def _session(
    folder: Path | None, device: str, threads: int | None, callback: loop.Callback | None
) -> Iterator["_Session"]:
    """Yield a `_Session` for the flags `--device` and `--threads`, with torch set up for it.

    What the callback raises comes out at the end, so that nothing takes it for a fault of ours.
    """
    guarded = GuardedCallback(callback)
    cores = min(threads or torch.get_num_threads(), usable_cores())  # torch heeds OMP_NUM_THREADS
    with (
        hardware.on_device("cpu"),
        hardware.explaining_memory(),
        torch_threads(1),  # until training begins, since the first weights may depend on it
        contextlib.ExitStack() as locks,
    ):
        yield _Session(folder, device, threads, cores, join_torchrun(device), locks, guarded)
    if guarded.error is not None:
        raise guarded.error


@dataclass
class _Session:
    """One command's work on a run."""

    folder: Path | None  # None until a new one is made
    device: str  # `--device`
    threads: int | None  # `--threads`, if given
    cores: int  # those that are there to use, within `threads`
    ranks: Ranks  # torchrun's; without it, this process alone
    locks: contextlib.ExitStack
    callback: GuardedCallback
    stem: str = "run"  # of a folder that is yet to be made
    may_grow: bool = True  # whether `threads` may give a stored run more cores than it had
    stored: RunPlan | None = None  # the plan in the folder, once that is locked
    saved: Checkpoint | None = None  # the checkpoint in the folder

    def open(self, folder: Path) -> RunPlan:
        """Lock a stored run's folder, read its plan and checkpoint, and return the plan."""

        def read() -> tuple[RunPlan, Checkpoint | None]:
            run_folder.read_plan(folder)  # first, since locking would make a missing folder
            self.locks.enter_context(locked(folder))
            return run_folder.read_plan(folder), checkpoints.read(folder)

        self.stored, self.saved = self.ranks.from_leader(read)
        return self.stored

    def train(self, plan: RunPlan) -> TrainingResult:
        """Train. If a GPU that `auto` chose fails, the CPU goes on from the last checkpoint."""
        trial = functools.partial(self._try_devices, plan)
        if hardware.choose_device(self.device, plan.machine, self.ranks, trial) == "cuda":
            stored_before = self.stored
            try:
                return self._train_on("cuda", plan)
            except Exception as error:
                if (problem := hardware.gpu_failure(error)) is None:
                    raise
                if self.device == "cuda" or self.ranks.count > 1:
                    raise hardware.gpu_error(problem) from None
            hardware.notify_of_fallback(problem)
            if self.folder and self.stored and self.stored is not stored_before:  # the loop began
                plan = resuming.drop_opponent_hashes(self.stored)
                self.saved = checkpoints.read(self.folder)
        return self._train_on("cpu", plan)

    def _try_devices(self, plan: RunPlan) -> str:
        cls = learner_class(plan.algo)
        plan, _, _ = cls.starting_point(plan, self.ranks, self.saved is not None)
        return faster_device(cls, plan, self.ranks, self.cores, self.threads)

    def _train_on(self, device_name: str, plan: RunPlan) -> TrainingResult:
        with (
            hardware.on_device(device_name) as device,
            ending_children(),
            torch_threads(1 if device_name == "cpu" else self.cores),
            contextlib.ExitStack() as workers,
        ):
            make = functools.partial(learner_class(plan.algo), plan, device, self.ranks)
            if self.saved and self.folder:
                learner = checkpoints.restore(make, self.saved, self.ranks.rank, self.folder)
            else:
                learner = make(None)
            learner.plan = resuming.check_opponents(learner, self.folder if self.stored else None)

            if learner.progress < 1:
                fastest = machine.fastest(learner, self.cores, self.threads)
                used = machine.closest_to_stored(learner, fastest, self.threads, self.may_grow)
                used = self._set_up(learner, self.ranks.broadcast(used), workers)
                self._store(learner, used)
                if self.ranks.is_leader:
                    machine.announce(used, plan.machine, fastest)
                torch.set_num_threads(used.threads or self.cores)
            elif self.ranks.is_leader:
                notify(f"{self.folder} is finished already: it has used its budget.")
            return self._run_loop(learner)

    def _set_up(self, learner: Learner, wanted: Machine, workers: contextlib.ExitStack) -> Machine:
        """Give the learner the machine's precision and workers, and return the machine it got.

        If the workers cannot start, one process trains, unless the stored run had several.
        """
        learner.bfloat16 = bool(wanted.bfloat16)
        try:
            if wanted.processes > self.ranks.count:
                saved = self.saved.tensors if self.saved else None
                workers.enter_context(spawn_workers(learner, wanted, saved))
        except Exception as error:
            if learner.plan.machine and learner.plan.machine.processes > 1:
                raise UnoError(
                    f"This run trains in {wanted.processes} processes, which cannot start here "
                    f"({error}). A lower --threads goes on in fewer, with other weights."
                ) from None
            notify(f"Warning: one process trains, as others could not be given this run ({error}).")
            return dataclasses.replace(wanted, processes=1)
        return wanted

    def _store(self, learner: Learner, used: Machine) -> None:
        """Add the machine to the learner's plan, and write `run.json`, the run's first file."""
        plan = dataclasses.replace(learner.plan, machine=used)
        if self.stored is not None:
            plan = resuming.record_changes(plan, self.stored, learner.steps)

        def write() -> Path:
            folder = self.folder or run_folder.unused_folder(Path("runs"), self.stem)
            if self.stored is None:
                self.locks.enter_context(locked(folder))
                run_folder.refuse_if_used(folder)
            run_folder.write_plan(folder, plan)
            return folder

        self.folder = self.ranks.from_leader(write)
        learner.plan = self.stored = plan

    def _run_loop(self, learner: Learner) -> TrainingResult:
        """Run the loop, in which a first Ctrl-C saves and stops, and a second stops at once."""
        folder, is_leader, warning = self.folder, self.ranks.is_leader, None
        assert folder is not None
        kept = f"{folder} is kept up to its last checkpoint."
        try:
            with stop_requests() as stop:
                for opponent in learner.opponents.checked:
                    opponent.stop_request = stop
                if is_leader:
                    warning = loop.lead(
                        learner, folder, self.saved is not None, stop, self.callback
                    )
                    is_stopped = stop.is_set()
                else:
                    is_stopped = loop.follow(learner)
        except KeyboardInterrupt:
            notify(f"Stopped at once. {kept}")
            raise
        except PlayerError as error:
            error.add_note(f"{kept} Mend the player or give --on-fault, and go on from there.")
            raise
        self.callback.share_error(self.ranks)
        if isinstance(learner.plan.algo, UserAlgorithm):
            learner.plan.algo.note_training()
        if learner.fallbacks and (words := describe_fallbacks(learner.fallbacks)):
            warning = "\n".join(filter(None, [warning, f"In training, the opponents {words}."]))
        totals = learner.steps, learner.seconds, learner.fallbacks
        interrupted = is_stopped and learner.progress < 1
        return TrainingResult(folder, learner.plan, *totals, interrupted, is_leader, warning)
