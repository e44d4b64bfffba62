"""A small thread pool for kernels, since Numba's `parallel=True` kills forked child processes."""

import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeAlias

# Waking a thread takes about as long as working on this many games.
_MIN_GAMES_PER_THREAD = 512

_Answer: TypeAlias = SimpleQueue[BaseException | None]
_Job: TypeAlias = tuple[Callable[[slice], None], slice, _Answer]


def _run_job(work: Callable[[slice], None], part: slice, answer: _Answer) -> None:
    """Run `work(part)`, and put its exception, or None, on the queue `answer`."""
    try:
        work(part)
    except BaseException as error:
        answer.put(error)
    else:
        answer.put(None)


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        _run_job(*jobs.get())


@functools.cache
def _pool(process: int) -> SimpleQueue[_Job]:
    """Return the job queue for this process id. Threads do not survive a fork, so each has its own.

    A plain queue is cheaper than an executor's futures.
    """
    return SimpleQueue()


@functools.cache
def _spawn(jobs: SimpleQueue[_Job], worker: int) -> None:
    """Start the worker thread with this number. The cache makes later calls do nothing."""
    threading.Thread(target=_serve, args=(jobs,), name=f"uno-env-{worker}", daemon=True).start()


def run_in_parts(work: Callable[[slice], None], count: int, threads: int) -> None:
    """Call `work` in up to `threads` threads, on slices that together cover `count` games.

    It waits for all of them, and then raises the error of the first slice that failed, if any.
    """
    parts = min(threads, count // _MIN_GAMES_PER_THREAD)
    if parts < 2:
        work(slice(None))
        return
    jobs = _pool(os.getpid())
    for worker in range(parts - 1):
        _spawn(jobs, worker)
    slices = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    answers: list[_Answer] = [SimpleQueue() for _ in slices]
    for part, answer in zip(slices[1:], answers[1:], strict=True):
        jobs.put((work, part, answer))
    _run_job(work, slices[0], answers[0])
    for error in [answer.get() for answer in answers]:
        if error is not None:
            raise error
