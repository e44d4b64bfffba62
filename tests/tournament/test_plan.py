import inspect

import pytest

import uno_agents
from tests.tournament.evaluating import entrant, evaluate
from uno_agents.cli.evaluate import FLAGS
from uno_agents.tournament.plan import TournamentPlan
from uno_env import Rules

PAIR = ("greedy", "casual")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("greedy",), "takes 2 to 64 players"),
        (tuple(f"{n}=greedy" for n in range(65)), "not 65"),
        (("greedy", "greedy"), "entered twice"),
        (("gredy", "casual"), "Did you mean 'greedy'?"),
        (("runs/none", "casual"), "no run folder"),
        ((*PAIR, "--games", 0), "--games must be"),
        ((*PAIR, "--games", 10**30), "--games must be"),
        ((*PAIR, "--games", 10, "--precision", 0.01), "Give only one"),
        ((*PAIR, "--sprt", "--precision", 0.01), "Give only one"),
        ((*PAIR, "--precision", 0.5), "Half a point is 0.005"),
        ((*PAIR, "--precision", "nan"), "Half a point is 0.005"),
        ((*PAIR, "--margin", 0.02), "Add --sprt"),
        ((*PAIR, "--sprt", "--margin", 0), "--margin is a share"),
        ((*PAIR, "saver", "--sprt"), "compares two players"),
        ((*PAIR, "--sprt", "--players", 4), "compares two players"),
        ((*PAIR, "--anchor", "casul"), "Did you mean 'casual'?"),
        ((*PAIR, "--record", -1), "--record must be"),
        ((*PAIR, "--seed", -1), "--seed must be"),
        ((*PAIR, "--replace", "gredy"), "Did you mean 'greedy'?"),
        ((*PAIR, "--replace", "greedy", "--reuse", "greedy"), "both name 'greedy'"),
        ((*(f"{n}=greedy" for n in range(20)), "--mixed", "--players", 10), "mixed line-ups"),
    ],
)
def test_a_mistake_gets_one_message_and_makes_no_folder(tmp_path, words, message):
    run = evaluate(tmp_path / "out", *words)
    assert run.status == 2
    assert message in run.stderr
    assert run.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_slow_player_makes_small_chunks_only_at_its_own_tables():
    plan = TournamentPlan(Rules(), tuple(map(entrant, [*PAIR, "search:greedy"])))
    assert [plan.chunk_size(lineup) for lineup in plan.lineups] == [2048, 32, 32]


def test_the_command_has_a_flag_for_each_parameter_of_the_function():
    assert list(FLAGS) == list(inspect.signature(uno_agents.evaluate).parameters)
