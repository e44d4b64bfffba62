"""The wait for the first step of a new process, with an empty cache of compiled code and after."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

from .harness import OURS, RELEASE, Rate, Table, Target, pinned, target_table, versions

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
    "`champion-2`": """
import uno_agents, uno_env
uno_agents.win_rate(uno_agents.load("champion-2"), uno_agents.load("greedy"), uno_env.Rules(), 2, 0)
""",
}


def cold_and_warm_seconds(python: str, program: str) -> tuple[float, float]:
    """Time a program in a new process twice: with an empty cache, and with what that run left."""
    with tempfile.TemporaryDirectory() as cache:
        return _seconds(python, program, cache), _seconds(python, program, cache)


def _seconds(python: str, program: str, cache: str) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([python, "-I", "-c", program], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def run(quick: bool) -> Iterator[Table]:
    """The release, if there is one, takes turns with this version at the first program."""
    pythons, first = versions(quick), next(iter(PROGRAMS))
    cases = [(first, version) for version in pythons]
    cases += [] if quick else [(name, OURS) for name in PROGRAMS if name != first]
    with pinned(1):
        rounds = [
            [cold_and_warm_seconds(pythons[version], PROGRAMS[name]) for name, version in cases]
            for _ in range(1 if quick else ROUNDS)
        ]
    times = {
        case: [Rate(samples) for samples in zip(*pairs, strict=True)]
        for case, pairs in zip(cases, zip(*rounds, strict=True), strict=True)
    }
    yield Table(
        "Seconds from starting Python to the end of the first step or game, on one core",
        ["", "with an empty cache", "later"],
        [
            [name if version == OURS else f"{name}, {version}", *map(str, rates)]
            for (name, version), rates in times.items()
        ],
    )
    if RELEASE in pythons:
        share = times[first, OURS][0] / times[first, RELEASE][0]
        yield target_table("Targets", [Target("over the release's", share, 0.4, at_most=True)])
