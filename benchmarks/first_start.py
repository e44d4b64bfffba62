"""The wait for the first step of a new process, with an empty cache of compiled code and after."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from .harness import Rate, Table, pinned

ROUNDS = 3
PROGRAMS = {
    "`uno_env.env()`": """
import uno_env
env = uno_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
""",
    "`GameBatch`": """
import uno_env
batch = uno_env.GameBatch(seed=0)
batch.step(batch.observe()[1].argmax(axis=1))
""",
}


def cold_and_warm_seconds(program: str) -> tuple[float, float]:
    """Time a program in a new process twice: with an empty cache, and with what that run left."""
    with tempfile.TemporaryDirectory() as cache:
        return _seconds(program, cache), _seconds(program, cache)


def _seconds(program: str, cache: str) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", program], env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def run(quick: bool) -> Iterator[Table]:
    rows = []
    with pinned(1):
        for name, program in list(PROGRAMS.items())[: 1 if quick else None]:
            rounds = [cold_and_warm_seconds(program) for _ in range(1 if quick else ROUNDS)]
            rows.append([name, *(str(Rate(samples)) for samples in zip(*rounds, strict=True))])
    yield Table(
        "Seconds from starting Python to the end of the first step, on one core",
        ["", "with an empty cache", "later"],
        rows,
    )
