"""Choose a run's `Machine`: its device, processes, threads and precision.

Each of these affects the trained weights, so a resumed run reuses the machine stored in its
`run.json` where it can.
"""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np
import torch

from ..algorithms.devices import has_native_bfloat16
from ..support.terminal import notify
from .hardware import gpu_error, gpu_problem
from .learner import Learner
from .plan import Machine, RunPlan
from .ppo_learner import PPOLearner
from .ranks import Ranks
from .workers import process_count

# On networks as small as ours, more torch threads than this only wait for each other.
DEFAULT_MOST_THREADS = 4


class Resources(NamedTuple):
    """What a command may use."""

    device: str  # `--device`
    threads: int | None  # `--threads`, if given
    cores: int  # those that are there to use, within `threads`
    may_grow: bool = True  # whether `threads` may give a stored run more cores than it had


def choose_device(name: str, stored: Machine | None, ranks: Ranks) -> str:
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


def choose(
    learner: Learner, plan: RunPlan, device: torch.device, ranks: Ranks, resources: Resources
) -> tuple[Machine, Machine]:
    """Return the machine to train on, which is the same for all ranks, and the fastest one.

    They differ if the plan has a stored machine that can be used again.
    """
    # Each worker would load a user's opponent again, and that may hold a paid connection.
    can_spawn = (
        isinstance(learner, PPOLearner) and device.type == "cpu" and not learner.opponents.checked
    )
    processes, cores = ranks.count, resources.cores
    threads: int | None = cores if resources.threads else min(cores, DEFAULT_MOST_THREADS)
    if processes == 1 and can_spawn:
        assert isinstance(learner, PPOLearner)
        processes = process_count(cores, plan.budget, learner.rollout_bytes)
        threads = 1 if processes > 1 else threads
    if device.type == "cpu":
        processor = torch.backends.cpu.get_cpu_capability()
    else:
        processor, threads = torch.cuda.get_device_name(device), None
    platform = {"torch": str(torch.__version__), "numpy": np.__version__, "processor": processor}
    kind: Literal["cpu", "cuda"] = "cpu" if device.type == "cpu" else "cuda"
    fastest = chosen = Machine(kind, processes, threads, learner.bfloat16, platform)
    if plan.machine is not None:
        chosen = _closest_to(plan.machine, fastest, ranks, resources, can_spawn)
    return ranks.broadcast(chosen), fastest


def _closest_to(
    stored: Machine, fastest: Machine, ranks: Ranks, resources: Resources, can_spawn: bool
) -> Machine:
    """Return the machine for a resumed run: `stored` as far as possible, and otherwise `fastest`.

    A `--threads` below the stored number of cores is always obeyed, and one above it only if
    `resources.may_grow`.
    """
    if stored.device != fastest.device:
        return fastest
    # A CPU emulates bfloat16 if it must, but an old GPU refuses it.
    is_open = stored.bfloat16 is None or (stored.bfloat16 and fastest.device != "cpu")
    machine = fastest if is_open else dataclasses.replace(fastest, bfloat16=stored.bfloat16)
    if stored.processes != ranks.count and (ranks.count > 1 or not can_spawn):
        return machine
    if resources.threads:
        shrinks = stored.cores > resources.threads * ranks.count  # --threads counts for each rank
        if shrinks or (resources.may_grow and fastest.cores > stored.cores):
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
