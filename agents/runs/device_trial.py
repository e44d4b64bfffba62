"""The trial by which `--device auto` finds the faster device for a new run.

It times a few iterations on each device, in learners of its own that are then thrown away. So it
leaves the run's weights, seeds, opponents and budget alone.
"""

import contextlib
import dataclasses
import gc
import math
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from ..models.layers import CPU
from ..support.cores import torch_threads
from ..support.terminal import notify
from . import hardware, machine
from .learner import Learner
from .plan import RunPlan
from .pool import stand_ins
from .ranks import Ranks

SECONDS = 1.5  # of iterations on each device
# A CPU makes about as many steps a second in larger minibatches, which would only take longer.
LARGEST_CPU_MINIBATCH = 1024


class _Timing(NamedTuple):
    """One process's iteration."""

    speed: float  # in steps a second
    seconds: float


class _OutOfTime(BaseException):
    """Ends an iteration. It is no `Exception`, so that nothing takes it for the model's fault."""


def faster_device(
    cls: type[Learner], plan: RunPlan, ranks: Ranks, cores: int, threads: int | None
) -> str:
    """Return "cpu" or "cuda", whichever makes more steps a second, and say what was measured.

    The plan's defaults must be filled in. Every rank must have a GPU, and all get the same answer,
    by the slowest of them. `cores` are this rank's, and `threads` is `--threads`, if given.
    """
    opponents, allows_workers = stand_ins(plan)  # a user's player is not asked, and rules those out
    plan = dataclasses.replace(plan, opponents=opponents, init=None)
    problem = None
    try:
        may_spawn = cls.is_distributed and allows_workers and ranks.count == 1
        on_gpu, processes, threads_each = _time_gpu(cls, plan, cores, threads, may_spawn)
    except Exception as error:
        problem = hardware.gpu_failure(error) or hardware.first_line(error)
    _free_gpu()
    if ranks.totals([problem is not None])[0]:  # on any rank
        cls(plan, CPU, Ranks(), None)  # raises if the fault is not the GPU's
        if ranks.is_leader:
            hardware.notify_of_fallback(problem or "that of another rank fails")
        return "cpu"

    on_gpu = _slowest(on_gpu, ranks)
    with torch_threads(threads_each):
        on_cpu = _slowest(_time_cpu(cls, plan, processes * on_gpu.seconds), ranks)
    gpu_speed, cpu_speed = on_gpu.speed * ranks.count, on_cpu.speed * ranks.count * processes
    if ranks.is_leader:
        of_cpu = f"{cpu_speed:,.0f}" if cpu_speed else "fewer"
        scaled = f" ({processes} times those of one process)" if processes > 1 and cpu_speed else ""
        notify(
            f"A trial made {gpu_speed:,.0f} steps a second on the GPU, and {of_cpu} on the "
            f"CPU{scaled}."
        )
    return str(ranks.broadcast("cuda" if gpu_speed > cpu_speed else "cpu"))


def _time_gpu(
    cls: type[Learner], plan: RunPlan, cores: int, threads: int | None, may_spawn: bool
) -> tuple[_Timing, int, int]:
    """Time the GPU, and add the processes that a CPU would use, and the threads of each."""
    with hardware.on_device("cuda") as device, torch_threads(cores):
        learner = cls(plan, device, Ranks(), None)
        learner.advance(progress=0.0)  # loads the GPU's libraries
        timing = _best_iteration(learner)
    return timing, *machine.processes_and_threads(learner, cores, threads, may_spawn)


def _free_gpu() -> None:
    """Give back the GPU's memory, for other programs in case the CPU trains."""
    gc.collect()
    with contextlib.suppress(RuntimeError), hardware.on_device("cuda"):  # it may have failed
        torch.cuda.empty_cache()


def _time_cpu(cls: type[Learner], plan: RunPlan, seconds_to_beat: float) -> _Timing:
    """Time one process. Its speed is 0 if it fails, or is sure to be slower than the GPU."""
    minibatch = plan.settings["minibatch"]
    smaller = min(minibatch, LARGEST_CPU_MINIBATCH)
    plan = dataclasses.replace(plan, settings=plan.settings | {"minibatch": smaller})
    try:
        learner = cls(plan, CPU, Ranks(), None)
        return _best_iteration(learner, max(2 * SECONDS, seconds_to_beat * smaller / minibatch))
    except Exception:  # an algorithm may be written for a GPU alone
        return _Timing(0.0, math.inf)


def _best_iteration(learner: Learner, most_seconds: float = math.inf) -> _Timing:
    """Advance the learner for about `SECONDS`, and return its fastest iteration that learned.

    An algorithm that waits for episodes to end may not learn so soon. Then any iteration counts.
    """
    timings, began = [(False, _Timing(0.0, math.inf))], perf_counter()
    with _ending_at(began + most_seconds):
        while (start := perf_counter()) < began + SECONDS:
            before, metrics = learner.steps, learner.advance(0.0)
            seconds = perf_counter() - start
            has_learned = any(name.endswith("_loss") for name in metrics)
            timings.append((has_learned, _Timing((learner.steps - before) / seconds, seconds)))
    return max(timings)[1]


@contextlib.contextmanager
def _ending_at(deadline: float) -> Iterator[None]:
    """End the block at its first call of any network after `deadline`."""
    thread = threading.current_thread()

    def check(*_: object) -> None:
        if perf_counter() > deadline and threading.current_thread() is thread:
            raise _OutOfTime

    with contextlib.suppress(_OutOfTime), register_module_forward_pre_hook(check):
        yield


def _slowest(own: _Timing, ranks: Ranks) -> _Timing:
    """Return the slowest timing of all ranks, for which the others would wait."""
    slowest: _Timing = ranks.broadcast(min(ranks.gathered(own), default=None))
    return slowest
