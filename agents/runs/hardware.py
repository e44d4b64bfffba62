"""Choosing the device that trains, and explaining its failures."""

import contextlib
import re
from collections.abc import Callable, Iterator

import torch

from uno_env import UnoError

from ..models.layers import CPU
from ..players.faults import PlayerError
from ..support.cores import total_memory
from ..support.terminal import notify
from .plan import Machine
from .ranks import Ranks, local_rank

_OF_A_GPU = re.compile(r"CUDA (error|driver|out of memory)|CUBLAS_|cuDNN|cusolver|no kernel image")


def choose_device(name: str, stored: Machine | None, ranks: Ranks, trial: Callable[[], str]) -> str:
    """Return "cpu" or "cuda" for the `--device` value `name`.

    `auto` keeps the device of a stored run, and otherwise takes the one that `trial` returns. But
    unless every rank has a GPU that works, it takes the CPU.
    """
    if name == "cpu" or (name == "auto" and stored is not None and stored.device == "cpu"):
        return "cpu"
    problem = gpu_problem()
    if name == "cuda" and problem:
        raise gpu_error(problem)
    if not ranks.totals([problem is not None])[0]:
        return trial() if name == "auto" and stored is None else "cuda"
    if ranks.is_leader and (stored is not None or torch.cuda.is_available()):
        notify_of_fallback(problem or "that of another rank fails")
    return "cpu"


def pick_device(name: str) -> torch.device:
    """Return this rank's torch device for "auto", "cpu" or "cuda"."""
    if name == "cpu" or (name == "auto" and gpu_problem()):
        return CPU
    if not torch.cuda.is_available():
        raise gpu_error(str(gpu_problem()))
    return torch.device("cuda", local_rank() % torch.cuda.device_count())


def gpu_problem() -> str | None:
    """Return why this rank's GPU cannot compute, or None if it can.

    It tries a product, since torch calls a GPU available even if it is too old or full.
    """
    if not torch.cuda.is_available():
        return "this build of torch sees no CUDA device"
    try:
        ones = torch.ones(8, 8, device=pick_device("cuda"))
        (ones @ ones).sum().item()
    except UnoError:
        raise
    except Exception as error:
        return first_line(error)
    return None


def gpu_failure(error: Exception) -> str | None:
    """Return the GPU's message if a GPU error is among the causes of `error`, or else None."""
    for cause in _causes(error):
        if isinstance(cause, torch.cuda.OutOfMemoryError) or (
            isinstance(cause, RuntimeError) and _OF_A_GPU.search(str(cause))
        ):
            return first_line(cause)
    return None


def gpu_error(problem: str) -> UnoError:
    return UnoError(f"The GPU cannot be used ({problem}). Use --device cpu.")


def notify_of_fallback(problem: str) -> None:
    notify(f"The GPU cannot be used ({problem}), so the CPU trains.")


def _causes(error: Exception) -> Iterator[BaseException]:
    """Yield the error and its chain of causes, or nothing for a player's fault.

    A player's fault is its own, whatever led to it.
    """
    cause: BaseException | None = None if isinstance(error, PlayerError) else error
    while cause is not None:
        yield cause
        cause = cause.__cause__ or cause.__context__


def first_line(error: BaseException) -> str:
    """Return the start of an error's message, to quote in one of ours."""
    return str(error).strip().partition("\n")[0][:200]


@contextlib.contextmanager
def on_device(name: str) -> Iterator[torch.device]:
    """Yield the named device, with torch's global settings as training needs them.

    The caller's settings are restored afterward.
    """
    device, dtype = pick_device(name), torch.get_default_dtype()
    with contextlib.ExitStack() as held:
        held.enter_context(torch.inference_mode(False))
        held.enter_context(torch.enable_grad())
        held.enter_context(torch.autocast(device.type, enabled=False))
        if not torch.empty(0).is_cpu:  # torch 2.6's `get_default_device` misses a `with`
            held.enter_context(torch.device("cpu"))  # this slows every call, so only if need be
        if device.type == "cuda":
            held.enter_context(torch.cuda.device(device))
        with contextlib.suppress(RuntimeError):  # torch cannot say, once it is set by backend
            if (matmul := torch.get_float32_matmul_precision()) != "highest":
                held.callback(torch.set_float32_matmul_precision, matmul)
                torch.set_float32_matmul_precision("highest")
        held.callback(torch.set_default_dtype, dtype)
        torch.set_default_dtype(torch.float32)
        yield device


@contextlib.contextmanager
def explaining_memory() -> Iterator[None]:
    """Turn any error that a lack of memory caused into a `UnoError` that says so.

    The error may have been reported as another, such as a checkpoint that does not fit.
    """
    try:
        yield
    except Exception as error:
        cause = next(filter(_is_out_of_memory, _causes(error)), None)
        if cause is None:
            raise
        raise _too_little_memory(first_line(cause)) from cause


def _too_little_memory(detail: str) -> UnoError:
    return UnoError(
        f"There is too little memory for this run ({detail or 'MemoryError'}). Free some, use "
        "another --device, or start a run with a smaller minibatch, horizon or model in --tune."
    )


def _is_out_of_memory(error: BaseException) -> bool:
    is_of_torch = isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    return is_of_torch or isinstance(error, MemoryError | torch.cuda.OutOfMemoryError)


def check_room(rollout_bytes: int) -> None:
    """Raise if a rollout of this size cannot fit in the machine's memory.

    Linux promises memory that it lacks, and later kills the process without a word.
    """
    needed, present = rollout_bytes / 1e9, total_memory() / 1e9
    if needed > present:
        raise _too_little_memory(f"a rollout takes over {needed:.0f} GB, of {present:.0f} GB")
