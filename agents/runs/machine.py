"""Choose a run's `Machine`: its processes, threads and precision on the learner's device.

Each of these affects the trained weights, so a resumed run reuses the machine stored in its
`run.json` where it can.
"""

import dataclasses

import numpy as np
import torch

from ..algorithms.devices import has_native_bfloat16
from ..support.terminal import notify
from .learner import Learner
from .plan import Machine
from .workers import can_spawn, process_count

# On networks as small as ours, more torch threads than this only wait for each other.
DEFAULT_MOST_THREADS = 4


def fastest(learner: Learner, cores: int, threads: int | None) -> Machine:
    """Return the machine that makes the most of `cores`. `threads` is the flag, if it is given."""
    processes = learner.ranks.count
    platform = {"torch": str(torch.__version__), "numpy": np.__version__}
    if learner.device.type == "cuda":
        platform["processor"] = torch.cuda.get_device_name(learner.device)
        return Machine("cuda", processes, None, learner.bfloat16, platform)
    platform["processor"] = torch.backends.cpu.get_cpu_capability()
    each_rank, threads = processes_and_threads(learner, cores, threads, can_spawn(learner))
    return Machine("cpu", processes * each_rank, threads, learner.bfloat16, platform)


def processes_and_threads(
    learner: Learner, cores: int, threads: int | None, may_spawn: bool
) -> tuple[int, int]:
    """Return how many processes one rank's `cores` are to run on a CPU, and the threads of each."""
    processes = process_count(cores, learner.plan.budget, learner.rollout_bytes) if may_spawn else 1
    if processes > 1:
        return processes, 1
    return 1, cores if threads else min(cores, DEFAULT_MOST_THREADS)


def closest_to_stored(
    learner: Learner, fastest: Machine, threads: int | None, may_grow: bool
) -> Machine:
    """Return the machine of the learner's plan as far as it can be had, and otherwise `fastest`.

    A `threads` below the stored number of cores is always obeyed, and one above it if `may_grow`.
    """
    stored, ranks = learner.plan.machine, learner.ranks.count
    if stored is None or stored.device != fastest.device:
        return fastest
    # A CPU emulates bfloat16 if it must, but an old GPU refuses it.
    is_open = stored.bfloat16 is None or (stored.bfloat16 and fastest.device != "cpu")
    machine = fastest if is_open else dataclasses.replace(fastest, bfloat16=stored.bfloat16)
    if stored.processes != ranks and not can_spawn(learner):
        return machine
    if threads and (stored.cores > threads * ranks or (may_grow and fastest.cores > stored.cores)):
        return machine
    return dataclasses.replace(machine, processes=stored.processes, threads=stored.threads)


def announce(machine: Machine, stored: Machine | None, fastest: Machine) -> None:
    """Print the machine that trains, and how it differs from that of the stored run."""
    notify(f"Training {machine}.")
    if stored is None:
        return
    if stored.bfloat16 is not None and str(stored) != str(machine):
        notify(f"The stored run trained {stored}, which gives other weights.")
    elif others := [e for e in stored.platform.items() if e not in machine.platform.items()]:
        had = ", ".join(f"{name} {value}" for name, value in others)
        notify(f"The stored run had {had}, which may give other weights.")
    elif fastest.cores > machine.cores:
        notify(
            "That is as the run began. For more cores, use --resume with "
            f"--threads {fastest.cores}."
        )
    if machine.bfloat16 and not has_native_bfloat16(torch.device(machine.device)):
        notify(
            "This processor emulates bfloat16, which is slow. For speed, and other weights, set "
            '"bfloat16" to false in the stored run.json.'
        )
