"""The kernels give torch's logits and values, and leave to torch any model that is not plain."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn

from tests.players.play import TABLES
from uno_agents.models import calls
from uno_agents.models.architecture import Architecture
from uno_agents.models.kernels.scores import score_moves
from uno_agents.models.layers import CPU
from uno_agents.models.memory import Memory
from uno_agents.models.move_scorer.network import MoveScorer
from uno_agents.players.neural import NetworkPlayer
from uno_env import GameBatch, ScriptedPlayer

PLAIN = ["move-scorer-1", "move-scorer-3", "move-scorer-4", "note-taker"]


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def built(name, tables=None):
    """A network whose weights are all random, and which reads only what varies at `tables`."""
    network = Architecture.of(name).with_options({"width": 72, "depth": 2}).build(seed=1)
    if tables:
        network.adapt_to(tables, is_new=True)
    generator = torch.Generator().manual_seed(0)
    for each in network.parameters():
        each.data += 0.05 * torch.randn(each.shape, generator=generator)
    return network


def games_with_events(games=40):
    batch, rng = GameBatch(TABLES, games, 0, events=True), np.random.default_rng(0)
    for _ in range(30):
        batch.step(ScriptedPlayer("casual").act(*batch.observe(), rng))
    return batch


@torch.no_grad()
def inputs_of(network):
    """Compact observations, masks and any states; and what `prepare` makes of them."""
    games = games_with_events()
    seen = games.observe(compact=True)
    states = [
        Memory(size).advance(network, games.context()) for size in [network.state_size] if size
    ]
    return (*seen, *states), calls.decisions_for(network, *seen, CPU, *states)


def by_torch(network, inputs):
    return network(inputs.observations, inputs.masks, *inputs.state).detach().numpy()


@pytest.mark.parametrize("tables", [None, TABLES[:1]], ids=["whole", "narrowed"])
@pytest.mark.parametrize("name", PLAIN)
def test_a_quick_policy_gives_torchs_logits_whatever_the_batch(name, tables):
    network = built(name, tables)
    arrays, inputs = inputs_of(network)
    policy = network.quick_policy()
    logits = policy(*arrays)
    np.testing.assert_allclose(logits, by_torch(network, inputs), atol=1e-4)
    alone = [policy(*(each[row : row + 1] for each in arrays))[0] for row in range(len(logits))]
    assert np.array_equal(alone, logits)


@pytest.mark.parametrize("name", [*PLAIN, "recurrent"])
def test_passes_without_gradients_skip_torchs_layers_and_agree_with_them(name, monkeypatch):
    network, games = built(name, TABLES[:1]), games_with_events()
    _, inputs = inputs_of(network)
    seats = calls.seats_for(network, games, np.arange(40), games.observe(compact=True)[0], CPU)
    expected = calls.logits(network, inputs), network.run_critic_body(seats.inputs)
    assert all(each.requires_grad for each in expected)
    monkeypatch.delattr(nn.Linear, "forward")
    with torch.no_grad():
        found = calls.logits(network, inputs), network.run_critic_body(seats.inputs)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "twin", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_player_follows_every_change_to_its_weights(twin):
    original, seen = NetworkPlayer(built("move-scorer-3")), games_with_events().observe()
    before = original.probabilities(*seen)
    player = twin(original)
    weight = player.network.trunk[0].weight
    for change in (
        lambda: weight.data.mul_(2),
        lambda: setattr(weight, "data", weight.data.t().contiguous().t()),
        lambda: weight.data.neg_(),
        lambda: player.network.load_state_dict(built("move-scorer-3", TABLES[:1]).state_dict()),
        lambda: setattr(player.network, "context", nn.Linear(72, 36)),
    ):
        change()
        fresh = NetworkPlayer(copy.deepcopy(player.network))
        assert np.array_equal(player.probabilities(*seen), fresh.probabilities(*seen))
        assert not np.array_equal(player.probabilities(*seen), before)


@pytest.mark.parametrize("part", ["", "trunk", "move", "head.0"])
def test_a_forward_hook_is_never_skipped(part):
    player, calls_seen = NetworkPlayer(built("move-scorer-4")), []
    player.network.get_submodule(part).register_forward_hook(lambda *_: calls_seen.append(part))
    player.probabilities(*games_with_events().observe())
    assert calls_seen


class Doubled(MoveScorer):
    def logits(self, decisions, embedding):
        return 2 * super().logits(decisions, embedding)


class Blinded(MoveScorer):
    def prepare(self, observations, masks, device):
        decisions = super().prepare(observations, masks, device)
        return decisions._replace(situations=0 * decisions.situations)


class Squashed(MoveScorer):
    def __init__(self):
        super().__init__()
        self.trunk[1] = nn.Tanh()


class Unbiased(MoveScorer):
    def __init__(self):
        super().__init__()
        self.context.bias = None


@pytest.mark.parametrize("kind", [Doubled, Blinded, Squashed, Unbiased])
def test_a_subclass_that_changes_the_policy_keeps_its_own_logits(kind):
    network = kind()
    _, inputs = inputs_of(network)
    assert network.quick_policy() is None
    with torch.no_grad():
        found = calls.logits(network, inputs)
    np.testing.assert_allclose(found, by_torch(network, inputs), atol=1e-5)


@pytest.mark.parametrize(("row", "action"), [(1, 0), (-1, 0), (0, 79)])
def test_a_move_of_no_situation_or_action_is_refused(row, action):
    ones = np.ones((1, 1), np.float32)
    layers = (ones,) * 6, (ones[0],) * 6
    assert score_moves(ones, ones, np.array([0]), np.array([3]), ones[0], *layers)[0, 3] == 9
    with pytest.raises(IndexError, match="Each move needs"):
        score_moves(ones, ones, np.array([row]), np.array([action]), ones[0], *layers)


def test_a_large_batch_with_forced_moves_is_answered_as_its_rows_are():
    player, seen = NetworkPlayer(built("move-scorer-3")), games_with_events(700).observe()
    together, are_choices = player.probabilities(*seen), seen[1].sum(1) > 1
    assert 256 < are_choices.sum() < 700
    choices = player.probabilities(*(each[are_choices] for each in seen))
    assert np.array_equal(choices, together[are_choices])
    assert np.array_equal(player.probabilities(*(each[-9:] for each in seen)), together[-9:])
