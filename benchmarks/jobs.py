"""Keeping the results of long jobs, so that a suite that was stopped resumes where it was."""

import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from uno_agents.algorithms.algorithm import Algorithm
from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.runs.algorithm_flag import MASKABLE_PPO

from .harness import uses_cpu_time
from .learning import on_each_core

FOLDER = Path(__file__).parents[1] / "results" / "benchmarks"


def kept_results(
    work: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    version: str | Callable[..., str],
    quick: bool = False,
) -> list[Any]:
    """Return `work(*job)` for each job in order, running only the jobs that have no kept result.

    Args:
        work: A module-level function. Its result passes through JSON, so a tuple returns as a list.
        jobs: The arguments of each call. Their `repr` tells the jobs apart.
        version: Names whatever else a result depends on, such as the code that is measured. It is
            a string, or a function of a job's arguments. Another version's results are not reused.
        quick: Run every job, and keep nothing.
    """
    if quick:
        return [json.loads(json.dumps(result)) for result in on_each_core(work, jobs)]
    folder = FOLDER / f"{work.__module__}.{work.__qualname__}"
    keys = [repr((job, version if isinstance(version, str) else version(*job))) for job in jobs]
    paths = [folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json" for key in keys]
    missing = [
        (work, job, key, path)
        for job, key, path in zip(jobs, keys, paths, strict=True)
        if not path.exists()
    ]
    if reused := len(jobs) - len(missing):
        print(
            f"Reusing {reused} of {len(jobs)} results. To measure afresh, delete {folder}",
            file=sys.stderr,
        )
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        list(on_each_core(_run_and_keep, missing))
    return [json.loads(path.read_text())["result"] for path in paths]


def version_of(algo: str | type[Algorithm], *_: object) -> str:
    """Return the `version` of a job that trains `algo`: a hash of the code it runs, and the clock.

    Another algorithm's file is no part of that code.
    """
    package = Path(inspect.getfile(Algorithm)).parents[1]
    folders = "integrations/sb3" if algo == MASKABLE_PPO else "algorithms", "models"
    files = {file for folder in folders for file in (package / folder).rglob("*.py")}
    if algo != MASKABLE_PPO:
        own = BUILT_IN[algo] if isinstance(algo, str) else algo
        files -= {Path(inspect.getfile(e)) for e in BUILT_IN.values() if not issubclass(own, e)}
        files.add(Path(inspect.getfile(own)))
    source = b"".join(sorted(file.read_bytes() for file in files))
    return f"{hashlib.sha256(source).hexdigest()}, by CPU time: {uses_cpu_time()}"


def _run_and_keep(work: Callable[..., Any], job: tuple[Any, ...], key: str, path: Path) -> None:
    """Run one job and write its result, renaming last so that no half-written file is reused."""
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps({"key": key, "result": work(*job)}))
    unfinished.replace(path)
