import base64
import io
import json
import os
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

from uno_agents import load, sb3_vec_env, win_rate
from uno_agents.players.sb3_policy import MoveScoringPolicy
from uno_env import GameBatch, UnoError


class OwnExtractor(FlattenExtractor):
    pass


class OwnPolicy(MaskableActorCriticPolicy):
    pass


class MakesFolder:
    """Unpickling it leaves a trace."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def trained(path, policy="MlpPolicy", env=None, algorithm=MaskablePPO, **options):
    env = env or sb3_vec_env(num_envs=4)
    model = algorithm(policy, env, 0.01, 8, 32, 1, policy_kwargs=options, seed=0).learn(32)
    model.save(path)
    return model


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    parts[name] = change(parts.get(name))
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in parts.items():
            archive.writestr(each, content)


def saved(value):
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MlpPolicy", {}),
        ("MlpPolicy", {"net_arch": []}),
        ("MlpPolicy", {"net_arch": {"pi": [16, 8, 8], "vf": [4]}, "activation_fn": torch.nn.ReLU}),
        ("MlpPolicy", {"activation_fn": torch.nn.PReLU, "share_features_extractor": False}),
        (MoveScoringPolicy, {"width": 16, "depth": 2}),
    ],
)
def test_a_rebuilt_model_plays_as_it_did(path, policy, options):
    model = trained(path, policy, **options)
    observations, masks = GameBatch(games=64, seed=0).observe()
    with torch.no_grad():
        expected = model.policy.get_distribution(torch.as_tensor(observations), masks)
    player = load(path)
    assert player.probabilities(observations, masks) == pytest.approx(
        expected.distribution.probs.numpy(), abs=1e-5
    )
    if policy == "MlpPolicy":
        predicted, _ = model.predict(observations, action_masks=masks, deterministic=True)
        assert np.array_equal(player.act(observations, masks, np.random.default_rng(0)), predicted)


def test_a_model_sits_at_any_table(path):
    trained(path)
    rules = {"preset": "barbie", "players": 4, "max_turns": 100}
    assert win_rate(load(path.parent, rules), load("casual"), rules, games=8).games == 8


def test_loading_runs_none_of_the_files_code(path, tmp_path):
    def plant(data):
        trap = base64.b64encode(pickle.dumps(MakesFolder(tmp_path / "trace"))).decode()
        document = json.loads(data)
        document["policy_class"][":serialized:"] = trap
        return json.dumps(document)

    trained(path)
    rewrite(path, "data", plant)
    load(path)
    rewrite(path, "policy.pth", lambda _: saved(MakesFolder(tmp_path / "trace")))
    with pytest.raises(UnoError, match="more than tensors"):
        load(path)
    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (lambda: {"features_extractor_class": OwnExtractor}, "own features extractor"),
        (lambda: {"policy": OwnPolicy}, "policy class is code from"),
        (lambda: {"activation_fn": lambda: torch.nn.ReLU()}, "its activation"),
        (lambda: {"algorithm": PPO}, "without action masks"),
        (lambda: {"env": VecNormalize(sb3_vec_env(num_envs=4))}, "VecNormalize"),
    ],
)
def test_a_model_that_cannot_be_rebuilt_is_refused_with_the_cause(path, settings, cause):
    trained(path, **settings())
    with pytest.raises(UnoError, match=cause):
        load(path)


def test_normalized_rewards_do_not_matter(path):
    trained(path, env=VecNormalize(sb3_vec_env(num_envs=4), norm_obs=False))
    assert load(path).probabilities(*GameBatch(games=1, seed=0).observe()).sum() == pytest.approx(1)


def test_another_environments_model_is_refused(path):
    MaskablePPO("MlpPolicy", gymnasium.make("CartPole-v1")).save(path)
    with pytest.raises(UnoError, match="maps 4 numbers to 2 actions"):
        load(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data", b"[]", "not a MaskablePPO model"),
        ("policy.pth", b"", "not a MaskablePPO model"),
        ("policy.pth", saved({}), "do not fit"),
        ("policy.pth", saved({"action_net.bias": torch.tensor([torch.nan])}), "not numbers"),
        ("uno-env.json", b'{"format": 99, "environment_version": 0}', "Upgrade"),
    ],
    ids=["settings", "no weights", "missing weights", "diverged", "newer"],
)
def test_a_damaged_model_gets_one_clear_message(path, name, content, message):
    trained(path)
    rewrite(path, name, lambda _: content)
    with pytest.raises(UnoError, match=message):
        load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UnoError, match="cut off"):
        load(path)
