"""A player that wants a context gets it wherever players play."""

import io

import gymnasium
import pytest

from tests.players import remembering
from tests.players.play import TABLES
from tests.players.remembering import Remembers
from tests.runs.helpers import same, tiny_run, weights
from tests.tournament.evaluating import (
    arguments,
    evaluate,
    measured,
    read_results,
    start_evaluate,
)
from uno_agents import load, read_records, win_rate
from uno_env import Rules

pytestmark = pytest.mark.usefixtures("forked_children")

SPEC = f"{remembering.__file__}:Remembers"


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_each_seat_of_each_game_has_a_key_that_is_forgotten_at_its_end(rules):
    player = Remembers()
    result = win_rate(player, player, rules, games=10)
    assert not player.seen
    assert result.games <= len(player.forgotten) <= result.games * rules.players


@pytest.mark.slow
def test_a_tournament_does_not_depend_on_cores(tmp_path):
    words = [f"mine={SPEC}", "casual", "--games", 1100, "--record", 2]
    words += ["--set", "hand_size=3", "--set", "max_turns=30"]
    alone = evaluate(tmp_path / "alone", *words)
    assert alone.status == 0, alone.stderr
    with start_evaluate(arguments(tmp_path / "two", *words, threads=2)) as process:
        process.communicate()
    assert measured(read_results(tmp_path / "two")) == measured(alone.results)
    assert len(read_records(tmp_path / "alone" / alone.results["recordings"][0]["records"])) == 2


def test_it_is_an_opponent_in_gymnasium():
    opponent = Remembers()
    envs = gymnasium.make_vec("uno_env/Uno-v0", 4, opponents="casual", players=3)
    _, infos = envs.reset(seed=0)
    envs.unwrapped.set_opponents([opponent, "greedy"])
    for _ in range(200):
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    assert len(opponent.forgotten) > 8 >= len(opponent.seen)


@pytest.mark.slow
def test_it_is_an_opponent_in_training_wherever_it_runs(tmp_path, quick_reports):
    whole = tiny_run(tmp_path / "whole", 4, opponent=Remembers())
    in_subprocess = tiny_run(tmp_path / "in_subprocess", 4, opponent=SPEC)
    assert same(weights(whole.folder), weights(in_subprocess.folder))
    assert (
        whole.metrics[-1]["opponent_decisions"]
        == in_subprocess.metrics[-1]["opponent_decisions"]
        > 0
    )


def test_it_plays_a_person_and_coaches_one(uno, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("h\n" + "1\n" * 500))
    monkeypatch.setattr("uno_agents.ui.human_game.HINT_DEALS", 4)
    status, output, _ = uno(f"play {SPEC} --players 3 --seed 0 --coach {SPEC} --record g.jsonl")
    assert status == 0
    assert "chance of winning" in output
    assert len(read_records("g.jsonl")) == 1


def test_it_searches():
    rules = Rules(max_turns=20)
    player = load(f"search@2:{SPEC}", rules)
    win_rate(player, load("casual"), rules, games=2)
    assert not player.policy.seen
