import dataclasses
import random

import numpy as np
import pytest
import torch

from tests.runs.helpers import ROLLOUT, TINY, learner_for, same, tiny_plan, write_model
from uno_agents import load, win_rate
from uno_agents.algorithms import devices
from uno_agents.algorithms.games import TrainingGames
from uno_agents.algorithms.ppo import PPO
from uno_agents.models.architecture import Architecture
from uno_agents.runs import algorithm_learner, hardware
from uno_agents.runs.hardware import pick_device
from uno_agents.runs.plan import RunPlan
from uno_env import Game, GameBatch, Rules, ScriptedPlayer, UnoError

MIX = [
    Rules.preset("barbie", players=10, target_score=50).to_dict(),
    Rules.preset("classic-swap", players=3, stacking="any", jump_in=True, max_turns=9).to_dict(),
    Rules.preset(
        "classic-shuffle", custom_cards=[[{"effect": "reveal", "who": "chosen"}]]
    ).to_dict(),
]


def trained(plan, rollouts, learner=None):
    learner = learner or learner_for(plan)
    for _ in range(rollouts):
        learner.advance(0.5)
    return learner


@pytest.mark.slow
@pytest.mark.parametrize(
    ("opponent", "players", "rollouts", "floor"),
    [("self", 2, 8, 0.58), ("casual", 2, 8, 0.58), ("self", 4, 14, 0.27)],
)
def test_the_defaults_learn(opponent, players, rollouts, floor):
    rules = Rules(players=players)
    learner = learner_for(RunPlan(rules=rules.to_dict(), opponents=(opponent,)))
    for rollout in range(rollouts):
        learner.advance(rollout / rollouts)
    assert win_rate(learner.player(), load("casual"), rules, games=2000).low > floor


@pytest.mark.slow
def test_a_match_is_learned_from_scratch_with_its_chance_of_winning():
    rules, rollouts = Rules(target_score=200, max_turns=500), 16
    learner = learner_for(RunPlan(rules=rules.to_dict()))
    for rollout in range(rollouts):
        learner.advance(rollout / rollouts)
    player = learner.player()
    assert win_rate(player, load("greedy"), rules, games=400).low > 0.55

    hands = [["red-1", "blue-2", "green-3"], ["red-4", "blue-5", "green-6"]]
    games = GameBatch.from_games(
        [Game.from_position(rules, hands, "red-9", scores=each) for each in ([180, 0], [0, 180])]
    )
    for ahead, behind in (
        player.win_chances(*games.observe()),
        player.values(games, np.arange(2))[:, 0],
    ):
        assert ahead > behind + 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"mix": MIX},
        {"mix": MIX, "opponents": ("casual",)},
        {"mix": MIX, "opponents": ("self", "past", "greedy"), "keep_every": 3 * ROLLOUT},
    ],
)
def test_a_restored_learner_goes_on_exactly(changes):
    plan = tiny_plan(**changes, settings=TINY | {"draw_cost": 0.003})
    first = trained(plan, 20)
    second = learner_for(plan, {key: value.clone() for key, value in first.state_dict().items()})
    assert same(trained(plan, 3, first).state_dict(), trained(plan, 3, second).state_dict())
    assert first.steps == 23 * ROLLOUT
    assert first.games > 0


def test_another_seed_gives_other_weights():
    first, second = (trained(tiny_plan(seed=seed), 1).network for seed in (0, 1))
    assert not same(first.state_dict(), second.state_dict())


def test_global_generators_are_left_alone():
    def states():
        numpy_state = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), numpy_state, torch.get_rng_state().tolist()

    before = states()
    trained(tiny_plan(), 1)
    assert states() == before


def test_bfloat16_is_for_fixed_shapes_and_stays_close_to_float32(monkeypatch, tmp_path):
    def entropies(has_bfloat16):
        monkeypatch.setattr(devices, "has_native_bfloat16", lambda device: has_bfloat16)
        models = None, Architecture.of(write_model(tmp_path / "mine.py"))
        return [learner_for(tiny_plan(model=each)).advance(0.0)["entropy"] for each in models]

    (ours, exact), (ours_again, rounded) = entropies(False), entropies(True)
    assert ours == ours_again
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.02)


def test_bfloat16_sees_each_update_of_the_weights(monkeypatch):
    monkeypatch.setattr(devices, "has_native_bfloat16", lambda device: True)
    layer, answers = torch.nn.Linear(1, 1, bias=False), []
    with hardware.on_device("cpu") as device:
        for weight in (1.0, 2.0):
            layer.weight.data.fill_(weight)
            with devices.precision(device, bfloat16=True):
                answers.append(layer(torch.ones(1, 1)).item())
    assert answers == [1, 2]


def test_fine_tuning_starts_from_the_champion_with_gentle_settings():
    learner = learner_for(RunPlan(init="champion"))
    assert same(learner.network.state_dict(), load("champion").network.state_dict())
    assert learner.settings.learning_rate < PPO.Settings().learning_rate
    assert learner.plan.settings["width"] == learner.network.width


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"learning_rat": 0.1}}, "Did you mean 'learning_rate'"),
        ({"settings": {"entropy": float("nan")}}, "entropy must be a number from 0 to 10"),
        ({"settings": {"width": 1.5}}, "width must be a whole number"),
        ({"init": "greedy"}, "--init takes champion"),
        ({"init": "champion", "settings": TINY}, "keeps the shape"),
        ({"opponents": ("gredy",)}, "Did you mean 'greedy'"),
        ({"mix": MIX * 11}, "minibatch must be at least 33"),
    ],
)
def test_a_bad_plan_is_explained(changes, message):
    with pytest.raises(UnoError, match=message):
        learner_for(dataclasses.replace(tiny_plan(), **changes))


def test_a_table_where_the_learner_never_moves_is_refused(monkeypatch):
    monkeypatch.setattr("uno_agents.algorithms.games._MOST_MOVES_IN_A_ROW", 50)
    with pytest.raises(UnoError, match="before the learner gets a choice"):
        TrainingGames([Rules(players=10, max_turns=1)], 10, 0, [[ScriptedPlayer("greedy")]])


def test_a_game_that_is_cut_off_is_shared_equally():
    training = TrainingGames([Rules(players=4, max_turns=1, opening="number")], 64, 0)
    for endings in training.step(np.full(64, Rules().action_id("draw")), np.random.default_rng(0)):
        assert endings.ended.any()
        assert (endings.shares[endings.ended] == 0.25).all()


def test_games_that_are_cut_off_are_counted():
    learner = trained(tiny_plan(rules=Rules(max_turns=3).to_dict()), 2)
    assert learner.cut_off == learner.games > 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_is_refused_without_a_gpu():
    assert pick_device("auto").type == "cpu"
    with pytest.raises(UnoError, match="--device cpu"):
        pick_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_checkpoint_moves_between_devices():
    plan = tiny_plan()
    on_gpu = algorithm_learner.AlgorithmLearner(
        plan, pick_device("cuda"), algorithm_learner.Ranks(), trained(plan, 1).state_dict()
    )
    saved = {key: value.cpu() for key, value in trained(plan, 1, on_gpu).state_dict().items()}
    assert trained(plan, 1, learner_for(plan, saved)).steps == 3 * ROLLOUT
