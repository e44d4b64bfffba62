"""What holds for each of the five algorithms."""

import ast
import inspect
import shutil
from collections import Counter

import numpy as np
import pytest

import uno_agents
from tests.runs.helpers import (
    TINY,
    learner_for,
    same,
    tiny_plan,
    tiny_run,
    weights,
    write_model,
)
from tests.runs.test_algorithm_learner import MIX, trained
from uno_agents.algorithms.built_in import BUILT_IN
from uno_agents.algorithms.games import TrainingGames
from uno_agents.models.architecture import Architecture
from uno_agents.runs.plan import RunPlan
from uno_env import GameBatch, Rules, ScriptedPlayer, UnoError

pytestmark = pytest.mark.usefixtures("quick_reports", "forked_children")
each_algorithm = pytest.mark.parametrize("algo", BUILT_IN)


@each_algorithm
def test_its_file_uses_only_public_names(algo):
    public = {module.__name__: module.__all__ for module in (uno_agents, uno_agents.algorithms)}
    for node in ast.walk(ast.parse(inspect.getsource(inspect.getmodule(BUILT_IN[algo])))):
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("uno_")):
            assert {alias.name for alias in node.names} <= set(public[node.module])
        assert not (isinstance(node, ast.Attribute) and node.attr.startswith("_"))


@pytest.mark.slow
@each_algorithm
def test_a_copy_of_its_file_gives_the_same_weights(tmp_path, algo):
    cls = BUILT_IN[algo]
    copy = f"{shutil.copy(inspect.getfile(cls), tmp_path / 'copy.py')}:{cls.__name__}"
    ours, theirs, shorter = (
        tiny_run(tmp_path / name, rollouts, algo=each, set={"hand_size": 2})
        for name, rollouts, each in [("ours", 3, algo), ("theirs", 3, copy), ("shorter", 2, algo)]
    )
    assert same(weights(ours.folder), weights(theirs.folder))
    assert not same(weights(ours.folder), weights(shorter.folder))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "model"),
    [("mmd", "recurrent"), ("dmc", "note-taker"), ("dqn", "own"), ("nfsp", "move-scorer-3")],
)
def test_it_resumes_exactly_at_a_mix_of_tables_against_a_pool(tmp_path, algo, model):
    plan = tiny_plan(
        algo=algo,
        model=Architecture.of(write_model(tmp_path / "mine.py") if model == "own" else model),
        settings={"model.width": 16, "minibatch": 32, "horizon": 4},
        mix=MIX,
        opponents=("self", "past", "greedy", "styles"),
        opponent_weights=[3, 1, 0.5, 1],
        keep_every=512,
    )
    first = trained(plan, 8)
    second = learner_for(plan, {key: value.clone() for key, value in first.state_dict().items()})
    assert same(trained(plan, 2, first).state_dict(), trained(plan, 2, second).state_dict())
    assert first.games > 0


@pytest.mark.parametrize("algo", ["dmc", "dqn", "nfsp"])
def test_a_replay_buffer_with_a_learned_memory_is_refused(tmp_path, algo):
    with pytest.raises(UnoError, match=r"learned memory.*Use --algo ppo or mmd"):
        tiny_run(tmp_path / "run", algo=algo, model="recurrent")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@each_algorithm
def test_its_player_acts_as_it_says_and_offers_only_what_was_trained(tmp_path, algo):
    player = uno_agents.load(tiny_run(tmp_path / "run", algo=algo).folder)
    seen = GameBatch(games=200, seed=0).observe()
    first, second = (player.act(*seen, np.random.default_rng(seed)) for seed in (0, 1))
    if algo != "ppo":
        assert (first != second).any() == (algo in ("mmd", "nfsp"))
    assert hasattr(player, "win_chances") == (algo in ("ppo", "mmd"))


def test_opponents_are_drawn_by_their_weights():
    pool = [[], [ScriptedPlayer("greedy")], [ScriptedPlayer("casual")]]
    counts = Counter(TrainingGames([Rules()], 4000, 0, pool, weights=[7, 2.5, 0.5]).opponent_ids)
    assert [counts[each] / 4000 for each in range(3)] == pytest.approx([0.7, 0.25, 0.05], abs=0.02)


@pytest.mark.slow
@each_algorithm
def test_it_finds_the_best_response_at_a_table_where_that_is_known(algo):
    # NFSP's player is an average of its best responses, which lags behind them.
    rules, steps = Rules.resolve("tiny"), 100_000 if algo == "nfsp" else 60_000
    settings = TINY | {"width": 32, "minibatch": 256, "draw_cost": 0}
    learner = learner_for(
        RunPlan(algo=algo, rules=rules.to_dict(), opponents=("greedy",), settings=settings)
    )
    while learner.steps < steps:
        learner.advance(learner.steps / steps)
    edge = (
        uno_agents.win_rate(learner.player(), uno_agents.load("greedy"), rules, 40_000).rate - 0.5
    )
    assert edge == pytest.approx(uno_agents.exploitability("greedy", rules), abs=0.012)
