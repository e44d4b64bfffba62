"""`save`, and the architecture of an instance."""

import copy
import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.stored.samples import outputs
from tests.tournament.evaluating import entrant
from uno_agents import Model, load
from uno_agents.models.checkpoint import PlayerSettings
from uno_agents.models.saving import save
from uno_agents.models.weights import has_tensors, tensors_of
from uno_agents.players.neural import NetworkPlayer
from uno_agents.tournament.workers.parcel import pack
from uno_env import UnoError

MLP = """
import torch, uno_agents

class Mlp(uno_agents.Model):
    def __init__(self, inputs, actions, sizes=(4,), gain=1.0, activation=torch.nn.ReLU):
        super().__init__()
        self.body = torch.nn.Sequential(
            torch.nn.Linear(inputs, sizes[0]), torch.nn.BatchNorm1d(sizes[0]), activation(),
            torch.nn.Dropout(), torch.nn.Linear(sizes[0], actions),
        )
        self.scale = gain
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, observations, masks):
        self.calls += 1
        return self.scale * self.body(observations)
"""


@pytest.fixture(autouse=True)
def cache(uno, tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    monkeypatch.setattr("uno_agents.models.packed_code.cache_folder", lambda: tmp_path / "cache")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


@pytest.fixture
def mlp(tmp_path, monkeypatch):
    Path("model.py").write_text(MLP)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("model").Mlp
    del sys.modules["model"]


def plays_as(file, model):
    expected = NetworkPlayer(copy.deepcopy(model).eval())
    return outputs(load(file, trust_code=True)) == outputs(expected)


def test_a_model_records_its_plain_arguments():
    class Open(Model):
        def __init__(self, n_in, n_out, sizes, **more):
            super().__init__()

    model = Open(494, sizes=(sizes := [np.int64(3)]), n_out=79, gain=2.0, layer=torch.nn.ReLU)
    sizes.append(4)
    assert copy.deepcopy(model).made_with == {"sizes": [3], "gain": 2.0}


@pytest.mark.parametrize("name", ["champion", "champion-2"])
def test_a_built_in_class_needs_no_trust_and_offers_its_heads_only_if_asked(name):
    player = load(name)
    saved = load(save(player.network, "new/clone.safetensors"))
    assert outputs(saved) == outputs(player)
    assert not hasattr(saved, "win_chances")
    file = save(player.network, "b", acts="Sample", temperature=2, has_trained_heads=True)
    assert load(file).settings == PlayerSettings("sample", 2.0, True)


def test_saving_changes_neither_the_model_nor_the_folder_nor_the_generator(mlp):
    model = mlp(494, 79, (5,), gain=3.0)
    before, state = tensors_of(model), torch.get_rng_state()
    save(model, "clone.safetensors")
    assert has_tensors(model, before)
    assert tensors_of(model).keys() == before.keys()
    assert all(each.training for each in model.modules())
    assert torch.get_rng_state().equal(state)
    names = {each.name for each in Path().iterdir()} - {"__pycache__", "cache"}
    assert (names, Path("model.py").read_text()) == ({"model.py", "clone.safetensors"}, MLP)


def test_one_file_holds_the_code_which_can_be_read_before_it_is_trusted(mlp):
    model = mlp(494, 79, (5,), gain=3.0)
    file = save(model, "clone.safetensors").rename("moved.safetensors")
    Path("model.py").write_text("raise SystemExit")
    with pytest.raises(UnoError, match="--trust-code") as refusal:
        load(file)
    code = Path(re.search(r"the code in (\S+),", str(refusal.value))[1])
    assert code.read_text() == MLP
    assert plays_as(file, model)
    code.write_text(MLP + "pass")
    with pytest.raises(UnoError, match="has been edited"):
        load(file, trust_code=True)


def test_only_a_file_that_save_wrote_is_replaced(mlp):
    for model in (mlp(494, 79), mlp(494, 79, [6])):
        assert plays_as(save(model, "clone.safetensors"), model)
    trained = load("champion").file.read_bytes()
    for name, content in {"policy.safetensors": trained, "notes": b"mine"}.items():
        Path(name).write_bytes(content)
        with pytest.raises(UnoError, match="not a file that save wrote"):
            save(model, name)
        assert Path(name).read_bytes() == content


def test_a_model_that_its_arguments_do_not_rebuild_is_refused(mlp):
    with pytest.raises(UnoError, match="set anything else in __init__"):
        save(mlp(494, 79, activation=torch.nn.Tanh), "clone.safetensors")
    model = mlp(494, 79)
    model.scale = 2.0
    with pytest.raises(UnoError, match="as in arguments="):
        save(model, "clone.safetensors")
    assert plays_as(save(model, "clone.safetensors", arguments={"gain": 2.0}), model)


def test_bad_input_is_refused(mlp):
    model, diverged = mlp(494, 79), mlp(494, 79)
    diverged.body[0].bias.data[0] = np.nan
    for given, name, keywords, message in [
        (mlp, "a", {}, "takes an instance"),
        (diverged, "a", {}, "not numbers"),
        (model, "a.zip", {}, "End it in .safetensors"),
        (model, "a", {"acts": "smaple"}, "Did you mean 'sample'"),
        (model, "a", {"temperature": -1}, "above 0"),
        (model, "a", {"has_trained_heads": True}, "has no critic"),
    ]:
        with pytest.raises(UnoError, match=message):
            save(given, name, **keywords)
        assert not Path(name).exists()


@pytest.mark.slow
def test_a_scripts_model_plays_in_other_processes_and_on_other_nodes(forked_children, monkeypatch):
    ending = "from uno_agents.models.saving import save\nsave(Mlp(494, 79, [3]), 'clone')"
    subprocess.run([sys.executable, "-c", MLP + ending], check=True)
    expected = outputs(load("sample:clone", trust_code=True))
    entered = entrant("sample:clone", trust_code=True)
    assert entered.in_subprocess
    packed = pack(entered, Path("parcel").absolute(), 0)
    Path("clone").unlink()
    monkeypatch.chdir("parcel")
    assert outputs(load(packed.spec, trust_code=True)) == expected
