"""The Gymnasium environments, single and vector, beside RLCard and `SyncVectorEnv`."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from uno_env import ScriptedPlayer
from uno_env.actions import ACTION_COUNT, DRAW, PASS

from . import peers
from .harness import Table, Target, Timed, Work, clock, figure, interleaved, pinned, target_table

RAW, CANONICAL = "uno_env/Uno-v0", "uno_env/UnoCanonical-v0"
SIZES = (8, 256, 1024, 4096)
FEW, MANY = 8, 1024
# A game's worth, so that the tables are no longer all in their opening turns.
_SETTLING_STEPS = 30
_CALLS_PER_BURST = 32
_LEARNER = ScriptedPlayer("casual")
_LIKING = np.where(np.isin(np.arange(ACTION_COUNT), (DRAW, PASS)), 1, 2).astype(np.int8)


def _choose(name: str, observations: Any, masks: Any, rng: np.random.Generator) -> Any:
    """No script reads the canonical view, so there it is the first action that does something."""
    return _LEARNER.act(observations, masks, rng) if name == RAW else (masks * _LIKING).argmax(1)


def single_steps(name: str = RAW, opponents: Any = "greedy", **settings: Any) -> Work:
    """As `gymnasium.make` gives it, wrappers and all. `step` is timed, and `reset` after a game."""
    env, rng = gymnasium.make(name, opponents=opponents, **settings), np.random.default_rng(0)
    observation, info = env.reset(seed=0)

    def work() -> Timed:
        nonlocal observation, info
        seconds = 0.0
        for _ in range(_CALLS_PER_BURST):
            (action,) = _choose(name, observation[None], info["action_mask"][None], rng)
            start = clock()
            observation, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                observation, info = env.reset()
            seconds += clock() - start
        return Timed(_CALLS_PER_BURST, seconds)

    return work


def learner_steps(
    tables: int,
    settling_steps: int,
    mode: str = "vector_entry_point",
    name: str = RAW,
    opponents: Any = "greedy",
    **settings: Any,
) -> Work:
    """Only `step` is timed. Autoreset is same-step, so that each step is a decision."""
    same_step = {"autoreset_mode": "SameStep"}
    settings |= {"vector_kwargs": same_step} if mode == "sync" else same_step
    envs = gymnasium.make_vec(name, tables, mode, opponents=opponents, **settings)
    observations, infos = envs.reset(seed=0)
    rng = np.random.default_rng(0)

    def work() -> Timed:
        nonlocal observations, infos
        actions = _choose(name, observations, infos["action_mask"], rng)
        start = clock()
        observations, _, _, _, infos = envs.step(actions)
        return Timed(tables, clock() - start)

    for _ in range(settling_steps):
        work()
    return work


def run(quick: bool) -> Iterator[Table]:
    sizes, many = ((FEW, 64), 64) if quick else (SIZES, MANY)
    settling, pool = 2 if quick else _SETTLING_STEPS, ["casual", "saver", "greedy"]
    with pinned(1):
        contenders = {
            "RLCard UNO": peers.rlcard_steps(),
            "single": single_steps(),
            "single, `UnoCanonical-v0`": single_steps(CANONICAL),
            "single, 4 players": single_steps(players=4),
            **{f"vector, {each:,} tables": learner_steps(each, settling) for each in sizes},
            f"vector, {many:,}, `UnoCanonical-v0`": learner_steps(many, settling, name=CANONICAL),
            f"vector, {many:,}, 4 players": learner_steps(many, settling, players=4),
            f"vector, {many:,}, a pool of three": learner_steps(many, settling, opponents=pool),
            **{
                f"`SyncVectorEnv`, {each:,} tables": learner_steps(each, settling, "sync")
                for each in (FEW, many)
            },
        }
        rates = interleaved(contenders, quick)
    rlcard = rates["RLCard UNO"]
    yield Table(
        "Gymnasium on one core; classic, 2 players, against `greedy` unless said",
        ["", "learner steps a second", "over RLCard"],
        [[name, str(rate), figure((rate / rlcard).median)] for name, rate in rates.items()],
    )
    few, native = (rates[f"vector, {each:,} tables"] for each in (FEW, many))
    sync = rates[f"`SyncVectorEnv`, {many:,} tables"]
    canonical = rates["single, `UnoCanonical-v0`"], rates[f"vector, {many:,}, `UnoCanonical-v0`"]
    targets = [
        Target("single / RLCard", rates["single"] / rlcard, 2),
        Target(f"vector, {FEW} tables / RLCard", few / rlcard, 5),
        Target(f"vector, {many:,} tables / RLCard", native / rlcard, 50),
        Target("`UnoCanonical-v0`, single / RLCard", canonical[0] / rlcard, 2.5),
        Target(f"`UnoCanonical-v0`, {many:,} tables / RLCard", canonical[1] / rlcard, 40),
        Target(f"vector / `SyncVectorEnv`, {many:,} tables", native / sync, 15),
    ]
    yield target_table("Targets", targets)
