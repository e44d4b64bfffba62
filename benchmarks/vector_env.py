"""The native vector environment against `SyncVectorEnv` of the single one."""

from collections.abc import Iterator

import gymnasium
import numpy as np

from uno_env import ScriptedPlayer

from .harness import Table, Target, Timed, Work, clock, interleaved, pinned, target_table

SIZES = (16, 256, 1024, 4096)
COMPARED = 1024
# A game's worth, so that the tables are no longer all in their opening turns.
_SETTLING_STEPS = 30
_LEARNER = ScriptedPlayer("casual")


def learner_steps(tables: int, mode: str, settling_steps: int) -> Work:
    """Only `step` is timed. Autoreset is same-step, so that each step is a decision."""
    same_step = {"autoreset_mode": "SameStep"}
    settings = {"vector_kwargs": same_step} if mode == "sync" else same_step
    envs = gymnasium.make_vec("uno_env/Uno-v0", tables, mode, opponents="greedy", **settings)
    observations, infos = envs.reset(seed=0)
    rng = np.random.default_rng(0)

    def work() -> Timed:
        nonlocal observations, infos
        actions = _LEARNER.act(observations, infos["action_mask"], rng)
        start = clock()
        observations, _, _, _, infos = envs.step(actions)
        return Timed(tables, clock() - start)

    for _ in range(settling_steps):
        work()
    return work


def run(quick: bool) -> Iterator[Table]:
    sizes, compared = ((16, 64), 64) if quick else (SIZES, COMPARED)
    settling = 2 if quick else _SETTLING_STEPS
    with pinned(1):
        contenders = {
            f"native, {tables:,} tables": learner_steps(tables, "vector_entry_point", settling)
            for tables in sizes
        } | {
            f"`SyncVectorEnv`, {tables:,} tables": learner_steps(tables, "sync", settling)
            for tables in (sizes[0], compared)
        }
        rates = interleaved(contenders, quick)
    rows = [[name, str(rate)] for name, rate in rates.items()]
    yield Table(
        "One core; classic, 2 players, against `greedy`", ["", "learner steps a second"], rows
    )
    native, sync = (rates[f"{kind}, {compared:,} tables"] for kind in ("native", "`SyncVectorEnv`"))
    yield target_table(
        "Targets", [Target(f"native / sync, {compared:,} tables", native / sync, 15)]
    )
