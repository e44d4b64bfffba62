"""RLCard's own DQN, NFSP and DMC on its own UNO, with the settings of its examples."""

import collections
import contextlib
import inspect
import io
import logging
import queue
import random
import threading
from collections.abc import Sequence
from time import process_time
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .peers import peer

HIDDEN_LAYERS = [64, 64]  # as in its examples/run_rl.py


class ReplayTrainer:
    """Trains RLCard's DQN or NFSP as its examples/run_rl.py does: in seat 0, against random play.

    `agents` holds the trained agent for each seat.
    """

    def __init__(self, algo: str, seed: int) -> None:
        self.env, self.algo = peer("rlcard").make("uno", config={"seed": seed}), algo
        agents = peer("rlcard.agents")
        shapes = {"num_actions": self.env.num_actions, "state_shape": self.env.state_shape[0]}
        if algo == "dqn":
            agent = agents.DQNAgent(mlp_layers=HIDDEN_LAYERS, device="cpu", **shapes)
        else:
            agent = agents.NFSPAgent(
                hidden_layers_sizes=HIDDEN_LAYERS,
                q_mlp_layers=HIDDEN_LAYERS,
                device="cpu",
                **shapes,
            )
        self.agents = [agent, agent]
        self.env.set_agents([agent, agents.RandomAgent(self.env.num_actions)])

    def train(self, seconds: float) -> int:
        """Train for so much processor time, and return the number of the learner's decisions."""
        agent, reorganize = self.agents[0], peer("rlcard.utils").reorganize
        before, end = agent.total_t, process_time() + seconds
        with contextlib.redirect_stdout(io.StringIO()):  # it prints at every step
            while process_time() < end:
                if self.algo == "nfsp":
                    agent.sample_episode_policy()
                for transition in reorganize(*self.env.run(is_training=True))[0]:
                    agent.feed(transition)
        return int(agent.total_t - before)


class MonteCarloTrainer:
    """Trains RLCard's DMC in self-play, with its actor loop, its update and its default settings.

    Its `DMCTrainer` runs actor processes beside learner threads. Here one actor and the learner
    take turns in one thread, so that a single core loses nothing to switching between them.
    `agents` holds the trained agent for each seat, and `changes` override its settings.
    """

    def __init__(self, seed: int, **changes: float) -> None:
        self.env, self.seed = peer("rlcard").make("uno"), seed
        self.dmc = dmc = peer("rlcard.agents.dmc_agent.trainer")
        dmc.log.setLevel(logging.WARNING)
        parameters = inspect.signature(dmc.DMCTrainer).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        self.settings = given = SimpleNamespace(**defaults | changes)
        shapes = self.env.state_shape, [[self.env.num_actions]] * 2
        self.model = dmc.DMCModel(*shapes, exp_epsilon=given.exp_epsilon, device="cpu")
        self.agents = self.model.get_agents()
        self.optimizers = dmc.create_optimizers(
            2, given.learning_rate, given.momentum, given.epsilon, given.alpha, self.model
        )
        self.buffers = dmc.create_buffers(given.unroll_length, given.batch_size, *shapes, ["cpu"])
        self.free: list[queue.SimpleQueue[int]] = [queue.SimpleQueue() for _ in self.agents]
        self.full: list[queue.SimpleQueue[int]] = [queue.SimpleQueue() for _ in self.agents]
        for free in self.free:
            for index in range(given.batch_size):
                free.put(index)

    def train(self, seconds: float) -> int:
        """Train for so much processor time, and return the number of both seats' decisions."""
        before, end = self.env.timestep, process_time() + seconds

        def receiver(seat: int) -> SimpleNamespace:
            def put(index: int) -> None:
                self.full[seat].put(index)
                if self.free[seat].empty():
                    self._update(seat)
                if process_time() >= end:
                    raise KeyboardInterrupt  # the only way out of its actor loop

            return SimpleNamespace(put=put)

        self.dmc.act(
            self.seed + before,  # seeds the deals, which must differ from one call to the next
            "cpu",
            self.settings.unroll_length,
            self.free,
            [receiver(0), receiver(1)],
            self.model,
            self.buffers["cpu"],
            self.env,
        )
        if process_time() < end:  # the loop swallowed the user's own interrupt
            raise KeyboardInterrupt
        return int(self.env.timestep - before)

    def _update(self, seat: int) -> None:
        lock, buffers = threading.Lock(), self.buffers["cpu"][seat]
        batch = self.dmc.get_batch(
            self.free[seat], self.full[seat], buffers, self.settings.batch_size, lock
        )
        self.dmc.learn(
            position=seat,
            actor_models={},  # the actor shares the learner's networks
            agent=self.agents[seat],
            batch=batch,
            optimizer=self.optimizers[seat],
            training_device="cpu",
            max_grad_norm=self.settings.max_grad_norm,
            mean_episode_return_buf=collections.defaultdict(list),
            lock=lock,
        )


def new_trainer(algo: str, seed: int) -> ReplayTrainer | MonteCarloTrainer:
    """Return RLCard's trainer for `dqn`, `nfsp` or `dmc`."""
    _seed_global_generators(seed)
    return MonteCarloTrainer(seed) if algo == "dmc" else ReplayTrainer(algo, seed)


def _seed_global_generators(seed: int) -> None:
    """Seed the generators that RLCard's agents draw from, since they take none of their own."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


def rule_agent() -> Any:
    """Return RLCard's `uno-rule-v1`."""
    return peer("rlcard.models").load("uno-rule-v1").agents[0]


def evaluation_env(seed: int) -> Any:
    """Return RLCard's UNO, with other deals than those of training with `seed`."""
    return peer("rlcard").make("uno", config={"seed": 5000 + seed})


def wins_against_rule_agent(env: Any, agents: Sequence[Any], games: int, seed: int) -> int:
    """Count the wins over `uno-rule-v1` in RLCard's `env`, of `agents[seat]` in alternate seats."""
    _seed_global_generators(seed)
    opponent, wins = rule_agent(), 0
    for game in range(games):
        seat = game % 2
        env.set_agents([agents[seat] if each == seat else opponent for each in range(2)])
        _, payoffs = env.run(is_training=False)
        wins += int(payoffs[seat] > 0)
    return wins


def trained(algo: str, seed: int, seconds: float, games: int) -> tuple[int, int]:
    """Train one of RLCard's agents, and return its steps and its wins against `uno-rule-v1`."""
    trainer = new_trainer(algo, seed)
    steps = trainer.train(seconds)
    return steps, wins_against_rule_agent(evaluation_env(seed), trainer.agents, games, seed)
