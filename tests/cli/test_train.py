import json

import pytest

from tests.runs.helpers import ROLLOUT, TINY_FLAGS, saved_steps
from uno_agents.cli import COMMANDS
from uno_agents.runs import health, reporter


def test_house_rules_reach_the_run_and_each_run_gets_its_own_folder(uno, tmp_path):
    line = "train --rules barbie --players 3 --set Stacking=any --set jump_in=True --steps 1 "
    for number in (1, 2):
        status, out, err = uno(line + " ".join(TINY_FLAGS))
        assert (status, saved_steps(tmp_path / f"runs/run-{number}")) == (0, ROLLOUT)
    assert "v greedy" in err
    table = "--rules barbie --players 3 --set stacking=any --set jump_in=true"
    assert f"uno evaluate runs/run-2 champion greedy casual {table}" in out
    rules = json.loads((tmp_path / "runs/run-2/run.json").read_text())["rules"]
    assert [rules[key] for key in ("preset", "players", "stacking", "jump_in")] == [
        "barbie",
        3,
        "any",
        True,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_run_that_goes_wrong_says_so_while_it_runs_and_at_its_end(uno, monkeypatch, algo):
    monkeypatch.setattr(health, "SETTLED_STEPS", 1)
    monkeypatch.setattr(reporter, "MARK", ROLLOUT // 2)
    line = f"train --algo {algo} --set max_turns=5 --steps {2 * ROLLOUT} "
    status, _, err = uno(line + " ".join(TINY_FLAGS))
    *running, last = err.splitlines()
    assert status == 0
    assert "20 games, 20 cut off" in err
    assert any(line.startswith("Warning: no training game") for line in running)
    assert "Likely cause: max_turns=5" in last


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --rules clasic", "Did you mean 'classic'"),
        ("train --players 11", "players must be a whole number from 2 to 10"),
        ("train --set stacking", "KEY=VALUE"),
        ("train --set players=3 --players 4", "disagree"),
        ("train --minutes 1 --steps 5", "not both"),
        ("train --minutes nan", "--minutes must be above 0"),
        ("train --minutes 0", "--minutes must be above 0"),
        ("train --algo pp0", "Did you mean 'ppo'"),
        ("train --device gpu", "cpu"),
        ("train --resume nowhere", "holds no run"),
        ("train --resume nowhere --seed 1", "--seed cannot change"),
        ("train --mix nowhere.toml", "Cannot read nowhere.toml"),
        ("train --mix mix.toml --players 3", "names its own rules"),
        ("train --init runs/nowhere", "no run folder or checkpoint"),
        ("exploit champoin", "Did you mean 'champion'"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(uno, tmp_path, line, message):
    status, out, err = uno(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(uno, name):
    assert f"  {name} " in uno("--help")[1]
    assert f"{name} [OPTIONS]" in uno(f"{name} --help")[1]


def test_players_may_be_given_twice_if_both_agree(uno):
    assert uno(f"train --players 3 --set players=3 --steps 1 {' '.join(TINY_FLAGS)}")[0] == 0
