import base64
import contextlib
import io
import json
import os
import pickle
import zipfile

import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

from tests.players.play import TABLES, games_in_play
from uno_agents import MoveScoringPolicy, load, sb3_vec_env, win_rate
from uno_agents.players.spec import Spec, split_label
from uno_env import CanonicalPlayer, GameBatch, UnoError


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MlpPolicy", {}),
        ("MlpPolicy", {"net_arch": []}),
        ("MlpPolicy", {"net_arch": {"pi": [16, 8, 8], "vf": [4]}, "activation_fn": torch.nn.ReLU}),
        ("MlpPolicy", {"activation_fn": torch.nn.PReLU, "share_features_extractor": False}),
        (MoveScoringPolicy, {}),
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


def test_a_model_of_the_canonical_view_plays_as_it_did(path):
    model = trained(path, env=sb3_vec_env(num_envs=4, view="canonical", reward="shaped"))

    class Predicts:
        def act(self, observations, masks, rng):
            return model.predict(observations, action_masks=masks, deterministic=True)[0]

    seen = games_in_play(TABLES).observe()
    assert np.array_equal(load(path).act(*seen, None), CanonicalPlayer(Predicts()).act(*seen, None))
    assert np.array_equal(load(path).probabilities(*seen) > 0, seen[1])


def test_a_value_of_an_unknown_reward_is_not_offered_as_a_chance_of_winning(path):
    trained(path, MoveScoringPolicy, sb3_vec_env(num_envs=4, reward="shaped"))
    assert not hasattr(load(path), "win_chances")


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (lambda: sb3_vec_env(num_envs=4, view="canonical"), {}, 'view="raw"'),
        (lambda: VecNormalize(sb3_vec_env(num_envs=4)), {}, "before any normalization"),
        (lambda: None, {"width": 0}, "width must be a whole number"),
    ],
)
def test_the_move_scoring_policy_refuses_what_it_cannot_read(path, env, options, message):
    with pytest.raises(UnoError, match=message):
        trained(path, MoveScoringPolicy, env(), **options)


@pytest.mark.parametrize("name", ["ppo_uno", "rate_0.001", "lr=3e-4", "at_12:30", "mine.pt"])
def test_any_name_that_maskable_ppo_loads_is_a_player(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained(name)
    MaskablePPO.load(name)
    assert split_label(name) == (name, name)
    assert load(name).probabilities(*GameBatch(games=1, seed=0).observe()).sum() == pytest.approx(1)
    assert [Spec.parse(name).file().name] == os.listdir()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.pt", saved(torch.nn.Linear(2, 2).state_dict())),
        ("mine.onnx", b"\x08\x09\x12\x07pytorch"),
        ("mine.pkl", pickle.dumps({})),
        ("mine.safetensors", safetensors.torch.save({"weight": torch.zeros(2)})),
    ],
    ids=["torch", "onnx", "pickle", "safetensors"],
)
def test_another_librarys_model_is_told_how_to_become_a_player(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnoError, match=r"To make any other model a player.*FILE\.py:NAME"):
        load(tmp_path / name)


@pytest.mark.parametrize("view", ["raw", "canonical"])
@pytest.mark.parametrize("norm_obs", [True, False])
def test_normalized_observations_are_noticed_however_the_model_was_saved(path, view, norm_obs):
    model = trained(path, env=VecNormalize(sb3_vec_env(num_envs=4, view=view), norm_obs=norm_obs))
    model.set_env(sb3_vec_env(num_envs=4, view=view))
    for left_out in ([], ["_last_obs", "_last_original_obs"]):
        model.save(path, exclude=left_out)
        with (
            pytest.raises(UnoError, match="VecNormalize") if norm_obs else contextlib.nullcontext()
        ):
            load(path)


def test_without_adams_state_a_trace_of_vec_normalize_is_enough(path):
    env = VecNormalize(sb3_vec_env(num_envs=4))
    model = trained(path, env=env, optimizer_class=torch.optim.SGD)
    model.set_env(sb3_vec_env(num_envs=4))
    model.save(path)
    with pytest.raises(UnoError, match="VecNormalize"):
        load(path)


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "setting",
    [
        lambda: default_dtype(torch.float64),
        lambda: torch.device("meta"),
        lambda: torch.autocast("cpu", torch.bfloat16),
    ],
    ids=["dtype", "device", "autocast"],
)
@pytest.mark.parametrize("spec", ["champion", "search@4:champion", "MlpPolicy", MoveScoringPolicy])
def test_players_ignore_torchs_global_settings(path, spec, setting):
    if "champion" not in str(spec):
        trained(path, spec, **{"activation_fn": torch.nn.PReLU} if spec == "MlpPolicy" else {})
        spec = path
    seen = games_in_play(TABLES[0], 50).observe()

    def outputs():
        player = load(spec)
        weights = getattr(player, "policy", player).probabilities(*seen)
        return player.act(*seen, np.random.default_rng(0)).tolist(), weights.tolist()

    usual = outputs()
    with setting():
        assert outputs() == usual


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
@pytest.mark.filterwarnings("ignore:Games are being forfeited")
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
