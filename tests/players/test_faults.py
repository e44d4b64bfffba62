import pytest

from tests.tournament.evaluating import evaluate, measured, write_player
from uno_agents import load, win_rate
from uno_env import ScriptedPlayer, UnoError, decode_observation

pytestmark = pytest.mark.usefixtures("forked_children")


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("1 / 0", r"raised ZeroDivisionError: division by zero \(mine.py, line 12\)"),
        ("sys.exit(0)", "raised SystemExit"),
        ("return None", r"returned None, and act must return whole numbers of shape \(5,\)"),
        ("return 3", "returned 3"),
        ("return actions[:, None]", r"returned int64 of shape \(5, 1\)"),
        ("return actions[1:]", r"returned int64 of shape \(4,\)"),
        ("return actions + 0.5", "returned float64"),
        ("return [[1], [1, 2]]", r"returned \[\[1\], \[1, 2\]\]"),
        ("return actions - 1000", "chose the illegal action -9"),
        ("return masks.argmin(axis=1)", "chose the illegal action red-"),
        (
            "masks[:] = 1; actions[:] = self.rules.action_id('catch')",
            "chose the illegal action catch",
        ),
    ],
)
def test_a_fault_is_named_with_its_position(tmp_path, code, problem):
    player = load(write_player(tmp_path / "mine.py", code))
    with pytest.raises(UnoError, match=f"(?s)^opponent {problem}.*Position: .*hand: .*legal: "):
        win_rate(ScriptedPlayer("casual"), player, games=10)


def test_a_list_of_actions_will_do(tmp_path):
    listing = load(write_player(tmp_path / "mine.py", "return actions.tolist()"))
    greedy = ScriptedPlayer("greedy")
    assert win_rate(listing, greedy, games=20) == win_rate(greedy, greedy, games=20)


def test_the_position_is_the_one_that_raised_among_all_in_the_batch(tmp_path):
    code = "assert not masks[:, self.rules.action_id('challenge')].any()"
    run = evaluate(tmp_path / "out", write_player(tmp_path / "mine.py", code), "casual", games=400)
    (fault,) = run.results["faults"]
    assert "phase challenge" in fault["position"]
    assert decode_observation(fault["observation"]).phase == "challenge"
    assert run.results["ratings"] == []


@pytest.mark.slow
@pytest.mark.parametrize("table", [(), ("--players", 3, "--mixed")])
def test_only_the_faulty_players_matchups_fail_and_mending_it_finishes_them(tmp_path, table):
    bad = "bad=" + write_player(tmp_path / "mine.py", "raise RuntimeError('out of memory')")
    others = ("greedy", "saver", "casual", *table, "--games", 300)
    run = evaluate(tmp_path / "out", bad, *others)
    assert run.status == 1
    assert run.stderr.count("bad raised RuntimeError: out of memory") == 1
    assert "Position:" in run.stderr
    assert "Traceback" not in run.stderr
    assert "failed" in run.stdout
    sound = evaluate(tmp_path / "sound", *others).results
    assert [entry for entry in run.results["matchups"] if not entry["failed"]] == sound["matchups"]
    assert sum(entry["failed"] for entry in run.results["matchups"]) == 6
    assert run.results["ratings"] == sound["ratings"]

    write_player(tmp_path / "mine.py")
    mended = evaluate(tmp_path / "out", bad, *others)
    assert mended.status == 0
    assert measured(mended.results) == measured(evaluate(tmp_path / "new", bad, *others).results)


def test_a_player_that_failed_may_be_left_out(tmp_path):
    bad = write_player(tmp_path / "mine.py", "return None")
    assert evaluate(tmp_path / "out", bad, "greedy", "casual", games=20).status == 1
    assert evaluate(tmp_path / "out", "greedy", "casual", games=20).status == 0
