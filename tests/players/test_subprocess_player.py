"""Players from files that crash, hang or eat memory, and what the commands make of that."""

import io
import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests.runs.helpers import ROLLOUT, TINY_FLAGS, saved_steps
from tests.tournament.evaluating import (
    arguments,
    evaluate,
    measured,
    start_evaluate,
    wait_until,
    write_player,
)
from uno_agents import read_records, record_arrays
from uno_agents.algorithms.ppo import FINE_TUNING
from uno_agents.players import subprocess_player
from uno_env import decode_observation

AT_A_CHALLENGE = "if masks[:, self.rules.action_id('challenge')].any(): "
SEGFAULT = "import ctypes; ctypes.string_at(0)"
TRAIN = f"train {' '.join(TINY_FLAGS)} --steps {8 * ROLLOUT}"


@pytest.fixture(autouse=True)
def no_process_is_left(request):
    """Players are forked, but for one whose memory is measured: it starts as it really does."""
    if "--player-memory" not in request.node.name:
        request.getfixturevalue("forked_children")
    yield
    for child in filter(is_alive, psutil.Process().children(recursive=True)):
        command = " ".join(child.cmdline())
        assert "popen_loky" not in command
        assert "forkserver" not in command or child.ppid() == os.getpid()  # the server itself


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "flags", "problem"),
    [
        (SEGFAULT, (), "crashed with SIGSEGV"),
        ("os._exit(0)", (), "exited with the status 0"),
        ("time.sleep(999)", ("--decision-seconds", 0.2), "took more than 0.2 s"),
        (
            "self.hoard = np.ones(10**8); time.sleep(9)",
            ("--player-memory", 0.6),
            "took more than 0.6 GB",
        ),
    ],
    ids=["crash", "exit", "--decision-seconds", "--player-memory"],
)
def test_it_is_named_with_its_position_and_the_rest_finish(tmp_path, code, flags, problem):
    spec = write_player(tmp_path / "mine.py", AT_A_CHALLENGE + code)
    run = evaluate(tmp_path / "out", f"bad={spec}", "greedy", "casual", *flags, games=16)
    (fault,) = run.results["faults"]
    assert (run.status, decode_observation(fault["observation"]).phase) == (1, "challenge")
    assert f"bad {problem}" in run.stderr
    assert run.matchup("greedy", "casual")["games"] == 16


def test_a_player_that_crashes_as_it_loads_leaves_a_finished_tournament_usable(tmp_path):
    out, file = tmp_path / "out", tmp_path / "mine.py"
    before = evaluate(out, "greedy", "casual", games=20).results["matchups"]
    file.write_text(SEGFAULT)
    run = evaluate(out, "greedy", "casual", f"bad={file}:Player", games=20)
    assert run.status == 1
    assert "bad could not be loaded: it crashed" in run.stderr
    again = evaluate(out, "greedy", "casual", games=20)
    assert (again.results["matchups"], "Playing" in again.stderr) == (before, False)


@pytest.mark.slow
def test_any_entrant_can_be_dropped_or_replaced_on_request(tmp_path):
    out, file = tmp_path / "out", tmp_path / "mine.py"
    words = [f"mine={write_player(file)}", "greedy", "casual", "--games", 20]
    evaluate(out, *words)
    write_player(file, "actions = masks.argmax(axis=1)")
    assert "--replace mine" in evaluate(out, *words).stderr
    replaced = evaluate(out, *words, replace="mine")
    assert "Playing 40 games" in replaced.stderr
    assert measured(replaced.results) == measured(evaluate(tmp_path / "new", *words).results)
    assert "--drop mine" in evaluate(out, *words[1:]).stderr
    dropped = evaluate(out, *words, drop="mine")
    assert (len(dropped.results["matchups"]), "Playing" in dropped.stderr) == (2, False)


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3])
@pytest.mark.parametrize(
    ("on_fault", "counted"), [("forfeit", "forfeits"), ("random", "random_moves")]
)
def test_a_player_whose_faults_are_passed_over_is_counted_and_recorded(
    tmp_path, players, on_fault, counted
):
    spec, out = write_player(tmp_path / "mine.py", AT_A_CHALLENGE + "1 / 0"), tmp_path / "out"
    run = evaluate(
        out, f"bad={spec}", "casual", players=players, games=30, record=30, on_fault=on_fault
    )
    assert run.status == 0
    records = [r for e in run.results["recordings"] for r in read_records(out / e["records"])]
    forfeited = [each for each in records if each.forfeited_to is not None]
    at_random = [move for each in records for move in each.moves if move.is_random]
    (lapses,) = (each for each in run.results["lapses"] if each["player"] == "bad")
    assert lapses[counted] == len(forfeited) + len(at_random) > 0
    assert {move.phase for move in at_random} <= {"challenge"}
    assert {each.players[each.forfeited_to] for each in forfeited} <= {"casual"}
    assert (record_arrays(records).rewards == 1).sum() == len(records)
    assert "%*" in run.stdout
    assert "ZeroDivisionError" in (out / "report.html").read_text()


def test_a_long_wait_names_the_player(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess_player, "FIRST_NOTICE_SECONDS", 0.1)
    spec = write_player(
        tmp_path / "mine.py", "time.sleep(vars(self).get('pause', 0.3)); self.pause = 0"
    )
    run = evaluate(tmp_path / "out", f"slow={spec}", "casual", games=2)
    assert "Still waiting for slow" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_nothing_outlives_the_command_though_it_hangs_in_c(tmp_path, ending, status):
    code = f"""
    import ctypes, subprocess
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(999)"])
    open({str(tmp_path / "hanging")!r}, "w").close()
    ctypes.PyDLL(None).sleep(999)
    """
    spec = write_player(tmp_path / "mine.py", code)
    with start_evaluate(arguments(tmp_path / "out", spec, "casual", threads=2)) as process:
        wait_until((tmp_path / "hanging").exists, process)
        started = psutil.Process(process.pid).children(recursive=True)
        os.kill(process.pid, ending)
        _, stderr = process.communicate(timeout=60)  # all of them hold its pipes
    assert process.returncode == status
    assert ("Interrupted" in stderr) == (ending == signal.SIGTERM)
    assert len(started) >= 4
    wait_until(lambda: not any(map(is_alive, started)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("command", "code", "problem"),
    [
        (f"{TRAIN} --opponent", "sys.exit(0)", "raised SystemExit"),
        (f"{TRAIN} --algo maskable-ppo --opponent", "return None", "returned None"),
        (f"{TRAIN} --on-fault random --opponent", "os._exit(0)", "That is 5 times in a row"),
        ("exploit --steps 1", "actions[:] = 0", "chose the illegal action red-0"),
    ],
)
def test_training_names_a_faulty_opponent(uno, command, code, problem):
    status, _, errors = uno(f"{command} {write_player(Path('mine.py'), code)}")
    assert status == 1
    assert "Error: mine.py:Player " in errors
    assert problem in errors
    assert "Position: " in errors


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_run_goes_on_past_its_faulty_opponent_and_says_how_often(uno, algo):
    spec = write_player(Path("mine.py"), AT_A_CHALLENGE + "1 / 0")
    assert uno(f"{TRAIN} --algo {algo} --opponent {spec} --out run")[0] == 1
    status, _, errors = uno("train --resume run --on-fault forfeit --trust-code")
    assert (status, saved_steps(Path("run"))) == (0, 8 * ROLLOUT)
    assert "In training, the opponents forfeited" in errors
    assert "opponent_forfeits" in Path("run/metrics.csv").read_text()
    assert json.loads(Path("run/run.json").read_text())["on_fault"] == "forfeit"


@pytest.mark.slow
def test_an_exploit_shows_fallbacks_and_refuses_a_replaced_target(uno, monkeypatch):
    monkeypatch.setitem(FINE_TUNING, "minibatch", 32)
    spec = write_player(Path("mine.py"), AT_A_CHALLENGE + "1 / 0")
    command = f"exploit {spec} --steps 1 --games 60 --out run --on-fault random"
    assert "In those games mine.py:Player moved at random in" in uno(command)[1]
    result = Path("run/exploit.json").read_text()
    assert json.loads(result)["opponent_lapses"]["random_moves"] > 0
    write_player(Path("mine.py"))
    status, _, errors = uno(command)
    assert (status, Path("run/exploit.json").read_text()) == (2, result)
    assert "mine.py has changed since" in errors


@pytest.mark.parametrize(
    ("on_fault", "told"), [("forfeit", "forfeited 1 game"), ("random", "at random")]
)
def test_a_person_plays_on_past_a_faulty_opponent_and_coach(uno, monkeypatch, on_fault, told):
    monkeypatch.setattr("sys.stdin", io.StringIO("h\n" + "1\n" * 900))
    opponent, coach = write_player(Path("a.py"), "1 / 0"), write_player(Path("b.py"), SEGFAULT)
    status, output, _ = uno(
        f"play {opponent} --coach {coach} --seed 0 --record g.jsonl --on-fault {on_fault}"
    )
    assert status == 0
    assert "b.py:Player crashed with SIGSEGV" in output
    assert told in output
    assert output.index("won the game") < output.index("ZeroDivisionError")
    assert uno("replay g.jsonl")[0] == 0


def test_advice_from_a_coach_that_hangs_ends(uno):
    coach = write_player(Path("mine.py"), "time.sleep(999)")
    status, _, errors = uno(
        f"advise --hand R1,R2 --top R5 --opponents 3 --coach {coach} --decision-seconds 0.2"
    )
    assert status == 1
    assert "mine.py:Player took more than 0.2 s" in errors
