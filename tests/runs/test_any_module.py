"""Any module that torch can save is trained, averaged, pooled, saved, resumed and loaded."""

import copy
import textwrap

import numpy as np
import pytest
import torch

import uno_agents
from tests.models.test_model import stop_after_two_rollouts
from tests.players.play import games_in_play
from tests.runs.helpers import ROLLOUT, learner_for, same, tiny_plan, tiny_run, weights
from uno_agents.models.architecture import Architecture
from uno_agents.models.weights import trained_parameters
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_agents.runs.ranks import Ranks
from uno_env import Rules, UnoError

pytestmark = [
    pytest.mark.usefixtures("quick_reports"),
    pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning"),
    pytest.mark.filterwarnings("ignore:Sparse", "ignore:torch.quantize_per"),
]

TEMPLATE = """
import threading
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations
import uno_agents

class Mine(uno_agents.Model):
    view = "canonical"

    def __init__(self, inputs, actions, width):
        super().__init__()
        self.body, self.head = nn.Linear(inputs, width), nn.Linear(width, actions)
        self.layer = nn.Linear(width, width)
{setup}

    def forward(self, x, masks):
        h = self.body(x).relu()
{forward}
        return self.head(h)
{more}
"""
EXTRA_STATE = """
def get_extra_state(self):
    return self.notes

def set_extra_state(self, state):
    self.notes = state
"""


def model(setup, forward="h = self.layer(h)", more=""):
    parts = {"setup": (setup, 8), "forward": (forward, 8), "more": (more, 4)}
    return TEMPLATE.format_map(
        {key: textwrap.indent(textwrap.dedent(text), " " * n) for key, (text, n) in parts.items()}
    )


MODELS = {
    "norms by hooks": model(
        """
        self.layer, self.body = nn.utils.weight_norm(self.layer), nn.utils.spectral_norm(self.body)
        self.critic = nn.Sequential(self.body, nn.utils.weight_norm(nn.Linear(width, 1)))
        """
    ),
    "parametrized": model(
        """
        parametrizations.weight_norm(self.body), parametrizations.spectral_norm(self.head)
        parametrizations.orthogonal(self.layer)
        self.critic = nn.Sequential(self.body, parametrizations.spectral_norm(nn.Linear(width, 1)))
        """
    ),
    "buffers": model(
        """
        self.layer = nn.BatchNorm1d(width)
        self.register_buffer("order", torch.randperm(width))
        self.register_buffer("kept", torch.rand(width) < 0.8)
        self.register_buffer("spread", torch.ones(1).expand(width))
        self.register_buffer("noise", torch.randn(width), persistent=False)
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64), persistent=False)
        self.register_buffer("means", None)
        """,
        """
        if self.training:
            self.updates += 1
            earlier = [] if self.means is None else [self.means]
            self.means = torch.cat([*earlier, h.detach().mean(0, keepdim=True)])
        h = self.layer(h)[:, self.order] * self.kept * self.spread + self.noise
        h = h + self.updates / 50 - (0 if self.means is None else self.means.mean(0))
        """,
    ),
    "tied, frozen and unused": model(
        """
        self.twin, self.unused = nn.Linear(width, width), nn.Linear(3, 3)
        self.twin.weight = self.layer.weight
        self.body.bias.requires_grad = False
        self.order = nn.Parameter(torch.randperm(width), requires_grad=False)
        self.floor = nn.Parameter(torch.full((width,), -torch.inf), requires_grad=False)
        self.nothing = nn.Parameter(torch.empty(0))
        """,
        "h = self.twin(self.layer(h))[:, self.order].maximum(self.floor)",
    ),
    "lazy": model(
        """
        self.layer = nn.Sequential(nn.LazyLinear(width), nn.LazyBatchNorm1d())
        self.critic = nn.Sequential(nn.LazyLinear(8), nn.ReLU(), nn.LazyLinear(1))
        """
    ),
    "dtypes and strides": model(
        """
        self.layer.double()
        self.halved, self.brain = nn.Linear(width, width).half(), nn.Linear(width, width).bfloat16()
        self.turned = nn.Parameter(torch.eye(width).T)
        self.gain = nn.Parameter(torch.ones(1).expand(width))
        self.phase = nn.Parameter(torch.ones(width, dtype=torch.complex64))
        """,
        """
        h = self.brain(self.halved(self.layer(h.double()).half()).bfloat16()).float()
        h = (h * self.phase).real @ self.turned * self.gain
        """,
    ),
    "a constant from NumPy": model(
        "self.register_buffer('scale', torch.from_numpy(np.linspace(1, 2, width)))",
        "h = self.layer(h * self.scale)",
    ),
    "sparse": model(
        """
        self.cards = nn.Embedding(79, width, sparse=True)
        self.register_buffer("graph", torch.eye(width).to_sparse_csr())
        self.edges = nn.Parameter((torch.rand(width, width) < 0.3).float().to_sparse())
        """,
        """
        h = torch.sparse.mm(self.edges, torch.sparse.mm(self.graph, h.T)).T
        h = self.layer(h) + self.cards(masks.int().argmax(1))
        """,
    ),
    "extra state": model(
        "self.notes = {'updates': 0, 'mean': np.zeros(width, np.float32), 'names': ['a', None]}",
        """
        if self.training:
            self.notes["updates"] += 1
            self.notes["mean"] = h.detach().float().mean(0).numpy()
        h = self.layer(h) - torch.from_numpy(self.notes["mean"]) + self.notes["updates"] / 50
        """,
        EXTRA_STATE,
    ),
    "attributes": model(
        """
        self.lock, self.mixing = threading.Lock(), torch.randn(width, width)
        self.through = lambda h: self.layer(h)
        """,
        "self.latest = h = self.through(h @ self.mixing)",
    ),
    "noise": model("", "h = F.dropout(self.layer(h), 0.3)"),
}
FLAGS = {
    "seed": 3,
    "set": {"target_score": 30, "max_turns": 20},
    "opponent": ["self", "past"],
    "keep_every": ROLLOUT,
    "tune": {"averaging": 0.9, "pool": 1},
}


def spec(folder, text):
    (folder / "mine.py").write_text(text)
    return f"{folder}/mine.py:Mine"


def policy(player):
    return player.probabilities(*games_in_play(Rules(), games=16, steps=5).observe())


@pytest.fixture
def learners(monkeypatch):
    """Each learner that is made, with its first weights."""
    made, make = [], AlgorithmLearner.__init__

    def noting(learner, *arguments):
        make(learner, *arguments)
        first = learner.network.named_parameters()
        made.append((learner, {key: each.detach().to_dense().clone() for key, each in first}))

    monkeypatch.setattr(AlgorithmLearner, "__init__", noting)
    return made


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_resumes_exactly_and_is_loaded_as_it_played(tmp_path, learners, name):
    flags, random_state = FLAGS | {"model": spec(tmp_path, MODELS[name])}, torch.get_rng_state()
    whole = tiny_run(tmp_path / "whole", 3, **flags)
    ((learner, first),) = learners
    loaded = uno_agents.load(whole.folder, trust_code=True)
    assert np.array_equal(policy(loaded), policy(learner.player()))
    assert torch.get_rng_state().equal(random_state)
    for key, each in loaded.network.named_parameters():
        if not key.startswith("critic"):
            is_trained = each.requires_grad and each.numel() > 0 and "unused" not in key
            assert each.to_dense().equal(first[key]) != is_trained, key

    with pytest.MonkeyPatch.context() as patch:
        stop_after_two_rollouts(patch)
        with pytest.raises(KeyboardInterrupt):
            tiny_run(tmp_path / "broken", 3, **flags)
    resumed = uno_agents.train(resume=tmp_path / "broken", trust_code=True)
    assert same(weights(resumed.folder), weights(whole.folder))

    fine_tuner = learner_for(tiny_plan(init=str(whole.folder), trust_code=True))
    assert np.array_equal(policy(fine_tuner.player()), policy(loaded))


def test_the_dtypes_that_a_model_chose_are_kept(tmp_path):
    run = tiny_run(tmp_path / "run", model=spec(tmp_path, MODELS["dtypes and strides"]))
    network = run.player.network
    dtypes = [each.weight.dtype for each in (network.layer, network.halved, network.brain)]
    assert dtypes == [torch.float64, torch.float16, torch.bfloat16]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dtypes and strides", "sparse"])
def test_ranks_average_every_kind_of_parameter(tmp_path, name):
    class WithARankOfZeros(Ranks):
        def average(self, values):
            values.numpy()[:] /= 2

    learner = learner_for(tiny_plan(model=Architecture.of(spec(tmp_path, MODELS[name]))))
    halves = [each.detach().to_dense() / 2 for each in learner.network.parameters()]
    WithARankOfZeros(0, 2).average_weights(trained_parameters(learner.network))
    torch.testing.assert_close([each.to_dense() for each in learner.network.parameters()], halves)


def test_running_statistics_are_averaged_with_the_weights(tmp_path, monkeypatch):
    seen, advance = [], AlgorithmLearner.advance

    def noting(learner, progress):
        metrics = advance(learner, progress)
        seen.append(copy.deepcopy(learner.network.layer.state_dict()))
        return metrics

    monkeypatch.setattr(AlgorithmLearner, "advance", noting)
    text = model("self.layer = nn.BatchNorm1d(width)")
    run = tiny_run(tmp_path / "run", 3, {"averaging": 1}, model=spec(tmp_path, text))
    saved = run.player.network.layer.state_dict()
    for key in ("weight", "running_mean", "running_var"):
        torch.testing.assert_close(saved[key], sum(each[key] for each in seen) / 3)
    assert saved["num_batches_tracked"] == seen[-1]["num_batches_tracked"] == 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (model("self.notes = threading.Lock()", more=EXTRA_STATE), "cannot be saved.*lock"),
        (model("self.notes = range(3)", more=EXTRA_STATE), "_extra_state may hold only tensors"),
        (model("self.spare = nn.Linear(2, 2, device='meta')"), "cannot be saved.*meta tensor"),
        (model("self.spare = nn.LazyLinear(3)"), "never calls the lazy layer of spare.weight"),
        (model("self.register_buffer('best', torch.tensor(torch.nan))"), "NaN .* its buffers"),
        (
            model("self.critic = nn.Linear(inputs, 1)\nself.requires_grad_(False)"),
            "only frozen parameters",
        ),
        (
            model("self.updates = 0", "self.updates += self.training\nh = h + self.updates"),
            "plays differently once it is saved.*register_buffer",
        ),
    ],
    ids=["lock", "object", "meta", "lazy", "nan", "frozen", "attribute"],
)
def test_a_model_that_cannot_be_kept_is_named_before_it_has_a_folder(tmp_path, text, message):
    with pytest.raises(UnoError, match=f"The model Mine .*{message}"):
        tiny_run(tmp_path / "run", model=spec(tmp_path, text))
    assert not (tmp_path / "run").exists()
