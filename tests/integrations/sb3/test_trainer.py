import random

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from tests.runs.helpers import tiny_run
from uno_agents import load, sb3_vec_env, win_rate
from uno_agents.integrations.sb3.trainer import MaskableLearner
from uno_agents.runs import run_folder, session
from uno_agents.runs.plan import Budget, RunPlan
from uno_agents.runs.ranks import Ranks
from uno_env import GameBatch, Rules, UnoError

TINY = {"width": 16, "minibatch": 32, "horizon": 4, "snapshot_every": 1, "pool": 2}


def learner(rollouts=0, saved=None, **changes):
    plan = RunPlan(**{"algo": "maskable-ppo", "settings": TINY} | changes)
    made = MaskableLearner(plan, torch.device("cpu"), Ranks(), saved)
    for _ in range(rollouts):
        made.advance(0.0)
    return made


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


@pytest.mark.slow
def test_it_learns_to_beat_casual_with_its_defaults():
    made = learner(opponents=("casual",), settings={})
    for rollout in range(12):
        made.advance(rollout / 12)
    assert win_rate(made.player(), load("casual"), games=2000).low > 0.55


def test_the_same_seed_gives_the_same_weights_and_leaves_global_randomness_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before, first = states(), learner(2, seed=1).state_dict()
    assert states() == before
    assert same(first, learner(2, seed=1).state_dict())
    assert not same(first, learner(2, seed=2).state_dict())


def test_self_play_meets_its_latest_snapshots_which_stay_frozen():
    made = learner(2)
    now = {name: tensor.clone() for name, tensor in made.network.state_dict().items()}
    made.advance(0.0)
    assert len(made.pool) == 2
    assert same(made.pool[-1].network.state_dict(), now)
    assert not same(made.network.state_dict(), now)


def test_a_snapshot_restores_weights_optimizer_pool_and_counts():
    saved = learner(3).state_dict()
    assert {key.partition("/")[0] for key in saved} > {"network", "optimizer", "pool1", "counts"}
    assert same(learner(saved=saved).state_dict(), saved)


def test_a_run_resumes_and_its_model_loads_here_and_in_stable_baselines3(tmp_path, quick_reports):
    plan = RunPlan(
        algo="maskable-ppo",
        settings=TINY,
        budget=Budget(steps=128),
        rules=Rules(max_turns=20).to_dict(),
    )
    assert session.start(plan, tmp_path, "cpu", 1).steps == 128
    assert session.resume(tmp_path, Budget(steps=384), "", "cpu", 1).steps == 384
    assert run_folder.read_plan(tmp_path).algo == "maskable-ppo"

    model = MaskablePPO.load(tmp_path / "model.zip", sb3_vec_env(num_envs=8))
    observations, masks = GameBatch(games=32, seed=0).observe()
    predicted, _ = model.predict(observations, action_masks=masks, deterministic=True)
    weights = load(tmp_path).probabilities(observations, masks)
    assert weights[np.arange(32), predicted] == pytest.approx(weights.max(axis=1))
    assert model.learn(32, reset_num_timesteps=False).num_timesteps == 384 + 32
    with pytest.raises(UnoError, match="needs action masks"):
        model.predict(observations)

    continued = learner(init=str(tmp_path), settings={})
    assert same(continued.network.state_dict(), load(tmp_path).network.state_dict())


def test_it_starts_from_a_default_run_and_then_reads_every_feature(tmp_path, quick_reports):
    start = tiny_run(tmp_path / "ppo").player
    made, seen = (
        learner(init=str(tmp_path / "ppo"), settings={"minibatch": 8}),
        GameBatch(games=32).observe(),
    )
    assert len(made.network.move_columns.read) == made.network.move_columns.size
    np.testing.assert_allclose(
        made.player().probabilities(*seen), start.probabilities(*seen), atol=1e-5
    )
    made.advance(0.0)
    made.save_player(tmp_path / "tuned.zip", {})
    assert same(load(tmp_path / "tuned.zip").network.state_dict(), made.network.state_dict())


def test_each_entry_of_a_pool_is_met_equally_often():
    made = learner(2, opponents=("self", "greedy"))
    met = [getattr(each, "name", "self") for each in made._opponents()]
    assert met == ["self", "self", "greedy", "greedy"]


def test_a_mix_of_tables_is_refused():
    with pytest.raises(UnoError, match="one table"):
        learner(mix=[Rules().to_dict()] * 2)
