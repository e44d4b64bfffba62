"""Every released command, flag and `--tune` setting is still taken. More may come."""

import io
import json
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import uno_agents
from uno_agents.cli import main

ROOT = Path(__file__).parents[2]
TABLE = "--rules=barbie --players=3 --set=stacking=same"
LIMITS = "--trust-code --decision-seconds=1 --player-memory=1"
FAULTS = f"{LIMITS} --on-fault=forfeit"
FLAGS = {
    "train": f"{TABLE} --mix=mix.toml --minutes=1 --steps=9 --out=run --resume=run --algo=ppo "
    "--opponent=self --init=champion --tune=width=8 --seed=1 --device=cpu --threads=1 "
    f"--model=recurrent --keep-every=9 --config=run.toml {FAULTS}",
    "evaluate": f"{TABLE} --games=9 --precision=0.1 --sprt --margin=0.1 --mixed --anchor=casual "
    "--record=1 --seed=1 --out=results --threads=1 --ray-address=auto "
    f"--group=a=runs/* --latex --drop=a --replace=b {FAULTS}",
    "exploit": f"{TABLE} --minutes=1 --steps=9 --games=9 --out=run --seed=1 --device=cpu "
    f"--threads=1 --search-games=9 --exact {FAULTS}",
    "solve": "--rules=small --set=hand_size=1 --target=0.1 --out=solved",
    "play": f"{TABLE} --seat=1 --seed=1 --coach=greedy --pause=0 --record=mine.jsonl "
    f"--browser --port=8000 {FAULTS}",
    "advise": "--hand=R5 --top=B7 --opponents=3 --color=red --discards=G1 --scores=0,0 "
    "--rules=classic --set=stacking=same --coach=greedy --deals=9 --seed=1 "
    f"--facing=4 --previous-color=red --played --drawn=R1 --after=1 {LIMITS}",
    "replay": f"--game=1 --coach=greedy --out=page.html --deals=9 {LIMITS}",
}
# No value is a default, so that a setting which is taken but dropped shows.
SHARED_SETTINGS = {
    "width": 16,
    "depth": 2,
    "minibatch": 16,
    "horizon": 2,
    "learning_rate": 0.0011,
    "entropy": 0.021,
    "final_entropy": 0.011,
    "advantage_lambda": 0.51,
    "clip": 0.31,
}
SETTINGS = {
    "ppo": {"barrier": 0.21, "value_lambda": 0.71, "guess_weight": 0.51, "averaging": 0.11},
    "maskable-ppo": {
        "epochs": 2,
        "value_weight": 1.1,
        "coached_rollouts": 1,
        "draw_cost": 0.021,
        "pool": 2,
        "snapshot_every": 1,
    },
}


@pytest.fixture
def uno(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and returns its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, script=None):
        monkeypatch.setattr(sys, "argv", [script or "uno", *shlex.split(line)])
        try:
            if script:
                runpy.run_path(str(ROOT / script), run_name="__main__")
            else:
                main()
        except SystemExit as stop:
            return stop.code or 0
        return 0

    return run


# The whole line is parsed before `--help` ends the command, so nothing is run.
@pytest.mark.parametrize("command", FLAGS)
def test_a_command_takes_its_released_flags(uno, command):
    assert [flag for flag in FLAGS[command].split() if uno(f"{command} {flag} --help")] == []
    assert uno(f"{command} --no-such-flag --help") == 2


@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_a_script_takes_the_flags_of_its_command(uno, command):
    assert uno(f"{FLAGS[command]} --help", f"{command}.py") == 0
    assert uno("--no-such-flag --help", f"{command}.py") == 2


@pytest.mark.parametrize("command", ["", *FLAGS])
@pytest.mark.parametrize("flag", ["-h", "--help"])
def test_help_keeps_its_short_form(uno, capsys, command, flag):
    assert uno(f"{command} {flag}") == 0
    assert command in capsys.readouterr().out


@pytest.mark.parametrize(
    ("algo", "file"), [("ppo", "policy.safetensors"), ("maskable-ppo", "model.zip")]
)
def test_an_algorithm_takes_its_released_settings(uno, algo, file):
    settings = SHARED_SETTINGS | SETTINGS[algo]
    tune = " ".join(f"--tune {key}={value}" for key, value in settings.items())
    # The run is measured on thousands of games, which the turn cap keeps short.
    line = f"--algo {algo} --set max_turns=4 --steps 1 --threads 1 --device cpu --out run"
    assert uno(f"train {line} {tune}") == 0
    stored = json.loads(Path("run/run.json").read_text())["settings"]
    assert {key: stored[key] for key in settings} == settings
    assert all(uno_agents.load(spec).act for spec in ("run", f"run/{file}"))


def test_a_tournament_leaves_records_where_they_were(uno):
    line = "greedy casual --games 2 --record 1 --threads 1 --out results"
    assert uno(line, "evaluate.py") == 0
    assert all(Path("results", name).is_file() for name in ("report.html", "results.csv"))
    file = "results/games/casual-v-greedy.jsonl"
    assert uno(f"replay {file} --game 1 --out page.html") == 0
    assert Path("page.html").is_file()

    (record,) = uno_agents.read_records(file)
    start, *_, end = record.positions()
    first = record.moves[0]
    assert sorted(record.players) == ["casual", "greedy"]
    assert (record.rules, record.seed, end.phase) == (start.rules, start.seed, "over")
    assert (first.seat, first.phase) == (start.to_move, start.phase)
    assert first.action in start.legal_actions()
    assert len(uno_agents.record_arrays([record]).actions) == len(record.moves)


def test_play_takes_opponents_as_arguments(uno, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("q\n"))
    assert uno("play greedy other=casual --seed 0 --pause 0 --coach greedy") == 0


def test_a_mistake_exits_with_2(uno):
    assert uno("evaluate greedy casual --rules no-such-preset") == 2
