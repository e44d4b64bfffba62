"""Algorithms outside a run, and networks and transitions that can be worked by hand."""

import numpy as np
import torch

from uno_agents import Model
from uno_agents.algorithms import Decisions, Transitions
from uno_agents.algorithms.games import TrainingGames
from uno_agents.algorithms.trainer import Trainer
from uno_agents.models.architecture import TRAINED_BY_DEFAULT, Architecture
from uno_agents.runs.driver import Driver
from uno_agents.runs.smoke_test import reloaded
from uno_env import Rules, layout
from uno_env.actions import ACTION_COUNT


class Lookup(Model):
    """Its outputs are a row of a table, by the observation's first number."""

    view = "compact"

    def __init__(self, inputs, actions):
        super().__init__()
        self.table = torch.nn.Parameter(torch.zeros(4, actions))

    def forward(self, observations, masks):
        return self.table[observations[:, 0].long()]


def algorithm_for(cls, model=TRAINED_BY_DEFAULT, rules=None, **settings):
    architecture, settings = Architecture.of(model), cls.Settings(**{"minibatch": 8} | settings)
    network = architecture.build()
    games = [
        TrainingGames([rules or Rules()], settings.minibatch, seed, state_size=network.state_size)
        for seed in range(cls.game_batches)
    ]
    trainer = Trainer(network, settings, games, lambda each: reloaded(each, architecture))
    return Driver(cls, trainer, 0).algorithm


def set_table(model, rows):
    """Give a `Lookup` these outputs for the first actions."""
    with torch.no_grad():
        model.table[: len(rows), : len(rows[0])] = torch.tensor(rows)


def decisions_at(states, legal=(0, 1), is_first=False):
    """A decision for `Lookup` in each of these states, in games 0, 1 and so on."""
    count = len(states)
    compact = np.zeros((count, layout.OBSERVATION_SIZE), np.int8)
    masks = np.zeros((count, ACTION_COUNT), np.int8)
    compact[:, 0], masks[:, list(legal)] = states, 1
    places = np.arange(count), np.zeros(count, np.int64), np.full(count, is_first)
    return Decisions(*places, compact, masks, None, "Lookup", "compact", torch.device("cpu"))


def transitions_of(*rows):
    """Transitions of one seat, each given as (state, action, reward, next state, done)."""
    states, actions, rewards, next_states, dones = zip(*rows, strict=True)
    decisions, dones = decisions_at(states), torch.tensor(dones)
    decisions.games[:] = 0
    columns = torch.tensor(actions), torch.tensor(rewards), decisions_at(next_states)
    return Transitions(decisions, *columns, dones, torch.zeros_like(dones))
