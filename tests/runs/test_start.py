"""`train(init=...)` with objects."""

import copy

import pytest
import torch

import uno_agents
from tests.runs.helpers import ROLLOUT, same, tiny_run, weights
from uno_env import UnoError, actions, layout

pytestmark = pytest.mark.usefixtures("uno")

FROZEN = {"learning_rate": 0, "minibatch": 32, "horizon": 4}


class Plain(uno_agents.Model):
    def __init__(self, inputs, actions, width=8, gain=1.0):
        super().__init__()
        self.width, self._gain = width, gain
        self.first, self.last = torch.nn.Linear(inputs, width), torch.nn.Linear(width, actions)

    def forward(self, observations, masks):
        return self._gain * self.last(self.first(observations).relu())


def frozen_run(init, out, tune=(), **flags):
    tune = FROZEN | dict(tune)
    return uno_agents.train(init=init, out=out, steps=1, tune=tune, set={"max_turns": 60}, **flags)


def policy_of(network):
    return {name: each for name, each in network.state_dict().items() if "critic" not in name}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["ppo", "maskable-ppo"])
def test_either_algorithm_starts_from_a_run_its_player_or_its_network(source):
    first = tiny_run("first", algo=source, rules="barbie", players=3)
    loaded = uno_agents.load(first.folder)
    for algo in ("ppo", "maskable-ppo"):
        for place, init in enumerate((first, loaded, loaded.network)):
            run = frozen_run(init, f"{algo}-{place}", algo=algo)
            found, expected = (copy.deepcopy(each.network) for each in (run.player, loaded))
            for network in (found, expected):
                network.read_all_columns()  # as MaskablePPO does
            assert same(policy_of(found), policy_of(expected))


@pytest.mark.slow
def test_a_network_with_a_memory_is_a_start():
    network = tiny_run("first", model="note-taker").player.network
    assert same(weights(frozen_run(network, "second").folder), network.state_dict())


def test_a_model_from_elsewhere_is_a_start_once_its_arguments_are_known():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        model = Plain(layout.OBSERVATION_SIZE, actions.ACTION_COUNT, width=5, gain=3.0)
    model._gain = 2.0
    with pytest.raises(UnoError, match=r"made with the arguments \{'width': 5, 'gain': 3.0\}"):
        frozen_run(model, "run")
    run = frozen_run(model, "run", {"model.gain": 2.0})
    assert same(policy_of(run.player.network), policy_of(model))
    assert (run.steps, model.training) == (ROLLOUT, True)


@pytest.mark.parametrize("spec", ["greedy", "search:champion"])
def test_a_player_without_weights_of_its_own_is_no_start(spec):
    with pytest.raises(UnoError, match="a Model or a player that holds one"):
        frozen_run(uno_agents.load(spec), "run")
