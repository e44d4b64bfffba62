"""Other people's shells, terminals and installs."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.runs.helpers import TINY_FLAGS
from tests.tournament.evaluating import arguments, evaluate, read_results, write_player
from uno_agents.algorithms.ppo import FINE_TUNING
from uno_agents.support import processes
from uno_agents.support.storage import file_hash
from uno_agents.support.terminal import command_line

EVALUATE = [sys.executable, str(Path(__file__).parents[2] / "evaluate.py")]
# What the manual's light install leaves out.
HEAVY = ["torch", "stable_baselines3", "sb3_contrib", "tensorboard", "safetensors"]
WITHOUT_TORCH = f"""
import importlib.metadata as metadata, sys
HEAVY = {HEAVY}
sys.modules.update(dict.fromkeys(HEAVY))
version = metadata.version
metadata.version = lambda name: version("no-such-package" if name in HEAVY else name)
from uno_agents.cli import main
main()
"""


@pytest.mark.slow
def test_a_light_install_plays_tournaments_and_says_what_the_rest_needs(tmp_path):
    def uno(*words):
        command = [sys.executable, "-c", WITHOUT_TORCH, *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert uno("--help").returncode == 0
    assert (
        uno("evaluate", *arguments("out", "greedy", "casual", games=20, record=1)).returncode == 0
    )
    assert "torch" not in read_results(tmp_path / "out")["versions"]
    for words in (["train"], ["evaluate", "champion", "greedy"]):
        done = uno(*words)
        assert done.returncode == 2
        assert done.stderr.startswith("Error: This needs ")


def test_the_manuals_light_install_names_all_the_other_dependencies():
    root = Path(__file__).parents[2]
    wanted = tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]
    (named,) = re.findall(
        r"--no-deps \.\npip install (.*)", (root / "docs/reference.md").read_text()
    )
    left_out = {each.partition(">")[0] for each in wanted} - set(named.split())
    assert left_out - {"numpy", "pillow"} == {name.replace("_", "-") for name in HEAVY}


@pytest.mark.slow
def test_results_are_written_though_nobody_reads_the_output(tmp_path):
    words = arguments(tmp_path, "greedy", "casual", games=20_000, record=1)
    with subprocess.Popen(
        [*EVALUATE, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as run:
        run.stdout.readline()
        run.stdout.close()
    assert (run.returncode, read_results(tmp_path)["games"]) == (0, 20_000)


@pytest.mark.slow
def test_a_label_that_the_encoding_lacks_is_printed(tmp_path):
    words = arguments(tmp_path, "ε=greedy", f"{'long' * 40}=casual", games=20)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u03b5" in subprocess.check_output([*EVALUATE, *words], env=environment)


def test_every_path_may_begin_with_a_tilde(uno, tmp_path, monkeypatch, forked_children):
    home = tmp_path / "home"
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 500))
    monkeypatch.setitem(FINE_TUNING, "minibatch", 32)
    write_player(home / "mine.py")
    (home / "rules.toml").write_text("max_turns = 30")
    for line in (
        f"train {' '.join(TINY_FLAGS)} --steps 1 --rules=~/rules.toml --out=~/run",
        "train --resume=~/run",
        "train --config=~/run --init=~/run --out=~/again",
        "exploit ~/run --rules=~/rules.toml --steps 1 --games 2 --out=~/exploit",
        "evaluate ~/run ~/mine.py:Player --rules=~/rules.toml --games 2 --out=~/results",
        "play casual --seed 0 --record=~/game.jsonl",
        "replay ~/game.jsonl --out=~/page.html",
    ):
        assert uno(line)[0] == 0, line
    assert os.listdir() == ["home"]


@pytest.mark.parametrize("typed", ["runs/lr=0.2", "~nobody-at-all/mine.py"])
def test_a_missing_path_is_named_as_it_was_typed(uno, typed):
    status, _, errors = uno(f"evaluate {typed}{':Player' * typed.endswith('.py')} greedy")
    assert status == 2
    assert typed in errors


def test_a_counts_file_with_an_impossible_move_is_named_and_played_again(tmp_path):
    before = evaluate(tmp_path, "greedy", "casual", games=20, record=1).results["matchups"]
    (file,) = tmp_path.glob("counts/*.json")
    counts = json.loads(file.read_text())
    counts["transcripts"][0]["actions"][0] = 999
    file.write_text(json.dumps(counts))
    run = evaluate(tmp_path, "greedy", "casual", games=20, record=1)
    assert f"{file} is damaged" in run.stderr
    assert run.results["matchups"] == before


def test_a_sequential_test_says_why_it_ended(tmp_path):
    stalled = evaluate(tmp_path / "a", "greedy", "casual", "--sprt", set="max_turns=2")
    assert "games were cut off, so the sequential test says nothing" in stalled.stdout
    capped = evaluate(tmp_path / "b", "greedy", "saver", "--sprt", games=20)
    assert "is undecided" in capped.stdout
    for name in "ab":
        assert "on their own result" not in (tmp_path / name / "report.html").read_text()


@pytest.mark.parametrize("line", ["replay", "exploit", "advise --top R5"])
def test_a_missing_argument_is_named(uno, line):
    status, _, errors = uno(line)
    assert (status, "Missing" in errors) == (2, True)


@pytest.mark.parametrize("name", ["exp:lr1", "./search:greedy", "2027.01.02:30", "lr=0.1:b"])
def test_a_path_that_exists_is_a_path(uno, name):
    shutil.copytree(Path(__file__).parents[1] / "stored/format-2/run", name)
    assert uno(f"evaluate {name} greedy --games 2 --threads 1 --out out")[0] == 0
    (entrant,) = (e for e in read_results(Path("out"))["players"] if e["player"] != "greedy")
    assert (entrant["player"], entrant["sha256"]) == (
        name,
        file_hash(Path(name, "policy.safetensors")),
    )


@pytest.mark.parametrize(
    "line",
    [
        "play mine.py:Player",
        "advise --coach mine.py:Player --hand 'R5 R6' --top R1 --opponents 3",
        "evaluate mine.py:Player greedy",
    ],
)
def test_a_failed_player_gives_status_1_in_every_command(uno, monkeypatch, forked_children, line):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 500))
    write_player(Path("mine.py"), "raise ValueError('broken')")
    status, output, errors = uno(line)
    assert (status, "broken" in output + errors) == (1, True)


def test_a_child_that_is_dying_is_not_killed_twice_on_windows(monkeypatch):
    child, kill, kills = processes.Child(print), os.kill, []
    child.pipe.close()

    def kill_as_windows_does(pid, number):
        kills.append(pid)
        kill(pid, number)
        raise PermissionError("Access is denied")

    monkeypatch.delattr(os, "killpg", raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(os, "kill", kill_as_windows_does)
    monkeypatch.setattr(type(child._process), "is_alive", lambda process: True)
    child.stop()
    assert kills == [child.pid]


def test_suggested_commands_have_the_quotes_of_windows_there(uno, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 500))
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert 'uno replay "my game.jsonl"' in uno("play casual --record 'my game.jsonl'")[1]
    words = [r"runs\a", "a&b", "my runs\\", 'say "hi"', "", "a=1,2"]
    assert command_line(words) == r'runs\a "a&b" "my runs\\" "say ""hi""" "" "a=1,2"'


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1", "SIGUSR2"])
def test_a_schedulers_signal_asks_to_stop(name):
    with processes.stop_requests() as stop:
        assert signal.getsignal(getattr(signal, name)) != signal.SIG_DFL
        signal.raise_signal(getattr(signal, name))
    assert stop.is_set()
