"""Choose a run's `Machine`: its device, processes, threads and precision.

Each of these affects the trained weights, so a resumed run reuses the machine stored in its
`run.json` where it can. A rank is one process of a `torchrun` job.
"""

import dataclasses

import numpy as np
import torch

from ..algorithms.devices import has_native_bfloat16
from ..support.terminal import notify
from .hardware import gpu_error, gpu_problem
from .learner import Learner
from .native import NativeLearner
from .plan import Budget, Machine
from .ranks import Ranks
from .workers import process_count

# On networks as small as ours, more torch threads than this only wait for each other.
DEFAULT_MOST_THREADS = 4


def chosen_device(name: str, stored: Machine | None, ranks: Ranks) -> str:
    """Return "cpu" or "cuda" for the `--device` value `name`.

    `auto` stays on the CPU if the stored run used it. Otherwise it takes the GPU if every rank has
    one that works.
    """
    if name == "cpu" or (name == "auto" and stored is not None and stored.device == "cpu"):
        return "cpu"
    problem = gpu_problem()
    if name == "cuda" and problem:
        raise gpu_error(problem)
    if not ranks.totals([problem is not None])[0]:
        return "cuda"
    if ranks.is_leader and (stored is not None or torch.cuda.is_available()):
        notify_of_fallback(problem or "that of another rank fails")
    return "cpu"


def notify_of_fallback(problem: str) -> None:
    notify(f"The GPU cannot be used ({problem}), so the CPU trains.")


def can_spread(learner: Learner, device: torch.device) -> bool:
    """Whether the run can be split over worker processes, which needs our own PPO on a CPU.

    A run against a user's code is not split: each worker would load the opponent again, and it may
    hold a paid connection.
    """
    is_native = isinstance(learner, NativeLearner)
    return is_native and device.type == "cpu" and not learner.opponents.visitors


def fastest(
    learner: Learner, budget: Budget, device: torch.device, ranks: Ranks, cores: int, is_asked: bool
) -> Machine:
    """Return the fastest machine on `cores` cores, ignoring any stored one.

    `is_asked` says that `--threads` set `cores`, which lifts the default limit on threads.
    """
    processes = ranks.count
    threads: int | None = cores if is_asked else min(cores, DEFAULT_MOST_THREADS)
    if processes == 1 and can_spread(learner, device):
        assert isinstance(learner, NativeLearner)
        processes = process_count(cores, budget, learner.rollout_bytes)
        threads = 1 if processes > 1 else threads
    if device.type == "cpu":
        processor = torch.backends.cpu.get_cpu_capability()
    else:
        processor, threads = torch.cuda.get_device_name(device), None
    platform = {"torch": str(torch.__version__), "numpy": np.__version__, "processor": processor}
    return Machine(device.type, processes, threads, learner.bfloat16, platform)


def kept(
    stored: Machine, best: Machine, ranks: Ranks, spreads: bool, cap: int | None, may_grow: bool
) -> Machine:
    """Return the machine for a resumed run: `stored` as far as possible, and otherwise `best`.

    `best` comes from `fastest`, and `spreads` from `can_spread`. `cap` is `--threads`, if given. A
    cap below the stored number of cores is always obeyed, and one above it only if `may_grow`.
    """
    if stored.device != best.device:
        return best
    # A CPU emulates bfloat16 if it must, but an old GPU refuses it.
    has_choice = stored.bfloat16 is None or (stored.bfloat16 and best.device != "cpu")
    machine = best if has_choice else dataclasses.replace(best, bfloat16=stored.bfloat16)
    if stored.processes != ranks.count and (ranks.count > 1 or not spreads):
        return machine
    # Under torchrun, --threads counts for each rank.
    if cap and (stored.cores > cap * ranks.count or (may_grow and best.cores > stored.cores)):
        return machine
    return dataclasses.replace(machine, processes=stored.processes, threads=stored.threads)


def announce(machine: Machine, stored: Machine | None, best: Machine) -> None:
    """Print the machine that trains, and how it differs from that of the stored run."""
    notify(f"Training {machine}.")
    if stored is None:
        return
    if stored.bfloat16 is not None and str(stored) != str(machine):
        notify(f"The stored run trained {stored}, which gives other weights.")
    elif others := [e for e in stored.platform.items() if e not in machine.platform.items()]:
        had = ", ".join(f"{name} {value}" for name, value in others)
        notify(f"The stored run had {had}, which may give other weights.")
    elif best.cores > machine.cores:
        notify(
            f"That is as the run began. For more cores, use --resume with --threads {best.cores}."
        )
    if machine.bfloat16 and not has_native_bfloat16(torch.device(machine.device)):
        notify(
            "This processor emulates bfloat16, which is slow. For speed, and other weights, set "
            '"bfloat16" to false in the stored run.json.'
        )
