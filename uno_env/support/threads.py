"""Spreading a kernel over threads. Numba's own `parallel` kills forked children."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# Waking a thread costs about as much as this many games.
_FEWEST_GAMES_PER_THREAD = 512


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One per `process`, since threads do not survive a fork."""
    return ThreadPoolExecutor(workers, thread_name_prefix="uno-env")


def run_in_parts(work: Callable[[slice], None], count: int, threads: int) -> None:
    """Call `work` on slices that together cover `count` games."""
    parts = min(threads, count // _FEWEST_GAMES_PER_THREAD)
    if parts < 2:
        work(slice(None))
        return
    edges = [count * part // parts for part in range(parts + 1)]
    own, *others = itertools.starmap(slice, itertools.pairwise(edges))
    pool = _pool(os.getpid(), threads - 1)
    running = [pool.submit(work, part) for part in others]
    try:
        work(own)
    finally:
        for part in running:
            part.result()
