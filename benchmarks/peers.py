"""Other environments, each driven in the fastest way that it offers."""

import importlib
import itertools
import random
from collections.abc import Callable
from types import ModuleType
from typing import Any

from uno_env import UnoError

from .harness import Timed, Work, clock

_GAMES_PER_BURST = 10


def peer(name: str) -> ModuleType:
    """Import a module of another library, or say how to install that library."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UnoError(
            f"The benchmarks need {error.name}. Run: pip install -e '.[benchmark]'"
        ) from None


def rlcard_steps() -> Work:
    """RLCard's UNO with random legal actions. A step returns the observation and legal actions."""
    env, rng = peer("rlcard").make("uno", config={"seed": 0}), random.Random(0)

    def work() -> int:
        steps = 0
        for _ in range(_GAMES_PER_BURST):
            state, _ = env.reset()
            while not env.is_over():
                state, _ = env.step(rng.choice(list(state["legal_actions"])))
                steps += 1
        return steps

    return work


def rlcard_games() -> Work:
    """Whole games of RLCard's UNO, without the bookkeeping of its `env.run`."""
    steps = rlcard_steps()

    def work() -> int:
        steps()
        return _GAMES_PER_BURST

    return work


def open_spiel_steps(in_place: bool = False) -> Work:
    """Two-player `crazy_eights` with random legal actions. Only players' decisions count.

    The observation comes from `observation_tensor`, as in OpenSpiel's own RL environment, or is
    written `in_place` by an observer.
    """
    game, rng = peer("pyspiel").load_game("crazy_eights", {"players": 2}), random.Random(0)
    observer = peer("open_spiel.python.observation").make_observation(game)
    observe = observer.set_from if in_place else type(game.new_initial_state()).observation_tensor

    def work() -> int:
        steps = 0
        for _ in range(_GAMES_PER_BURST):
            state = game.new_initial_state()
            while not state.is_terminal():
                # Its chance outcomes are all equally likely, so they are picked like actions.
                if (player := state.current_player()) >= 0:
                    observe(state, player)
                    steps += 1
                state.apply_action(rng.choice(state.legal_actions()))
        return steps

    return work


def tictactoe_steps(wrapped: bool = True) -> Work:
    """PettingZoo's `tictactoe_v3` as it is made by default, or without its checking wrappers."""
    module, rng = peer("pettingzoo.classic.tictactoe.tictactoe"), random.Random(0)
    env = module.env() if wrapped else module.raw_env()
    return aec_steps(
        env, lambda observed: rng.choice(observed["action_mask"].nonzero()[0].tolist())
    )


def aec_steps(env: Any, choose: Callable[[Any], int]) -> Work:
    """The usual `agent_iter` loop. Only decisions count as steps.

    Each game is played twice: to choose its actions, and then against the clock.
    """
    seeds = itertools.count()

    def play(seed: int, pick: Callable[[Any], int]) -> list[int]:
        taken = []
        env.reset(seed=seed)
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                taken.append(pick(observation))
                env.step(taken[-1])
        return taken

    def work() -> Timed:
        chosen = {seed: play(seed, choose) for seed in itertools.islice(seeds, _GAMES_PER_BURST)}
        script = itertools.chain.from_iterable(chosen.values())
        start = clock()
        steps = sum(len(play(seed, lambda _: next(script))) for seed in chosen)
        return Timed(steps, clock() - start)

    return work
