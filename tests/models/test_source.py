"""The code that a run keeps, for classes from files, packages and scripts."""

import subprocess
import sys

import pytest

import uno_agents
from tests.training.runs import TINY, tiny_run, write_model
from uno_agents.models.architecture import Architecture
from uno_env import GameBatch, UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")

SCRIPT = f"""
import dataclasses, json
import torch.nn as nn
from torch import relu
from uno_agents import Model, evaluate, train
from uno_agents.training import session
from uno_env import GameBatch

print("ran", file=open("log", "a"))
session.YARDSTICK_GAMES, GAIN = 2, 0.5

@dataclasses.dataclass
class Sizes:
    hidden: int = 9

def squash(x):
    return GAIN * relu(x)

class Mine(Model):
    def __init__(self, inputs, actions, width=8):
        super().__init__()
        self.first = nn.Linear(inputs, Sizes().hidden)
        self.last = nn.Linear(Sizes().hidden, actions)

    def forward(self, observations, masks):
        return self.last(squash(self.first(observations)))

class First:
    def act(self, observations, masks, rng):
        return masks.argmax(1)

run = train(model=Mine, steps=1, tune={TINY}, set=dict(max_turns=9), out="run")
results = evaluate(dict(a=run.player, b=First()), games=20_000, set=dict(max_turns=9), threads=2)
print(json.dumps(run.player.probabilities(*GameBatch(games=3, seed=0).observe()).tolist()))
"""


def test_a_script_without_a_guard_runs_once_and_its_model_loads_without_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "A worker stopped" not in done.stderr
    assert (tmp_path / "log").read_text() == "ran\n"

    kept = (tmp_path / "run/model.py").read_text()
    assert "from uno_agents import Model" in kept
    assert "train" not in kept
    player = uno_agents.load(tmp_path / "run", trust_code=True)
    assert str(player.probabilities(*GameBatch(games=3, seed=0).observe()).tolist()) in done.stdout


def test_a_class_that_cannot_stand_alone_trains_with_a_warning_and_resumes_when_given(
    tmp_path, capsys
):
    kind, state = Architecture.of(write_model(tmp_path / "mine.py")).kind, object()

    class Tied(kind):
        def forward(self, observations, masks):
            return super().forward(observations, masks) * bool(state)

    run = tiny_run(tmp_path / "run", model=Tied)
    assert "cannot keep the code of Tied" in capsys.readouterr().err
    assert uno_agents.train(resume=run.folder, model=Tied, steps=run.steps + 1).steps > run.steps
    with pytest.raises(UnoError, match="trains Tied, not Mine"):
        uno_agents.train(resume=run.folder, model=kind)
    with pytest.raises(UnoError, match=r"model\.py raised ImportError"):
        uno_agents.load(run.folder, trust_code=True)


def test_a_file_is_kept_whole_and_finds_its_helpers(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/helper_of_mine.py").write_text("GAIN = 2")
    model = write_model(tmp_path / "code/mine.py", "import helper_of_mine")
    run = tiny_run(tmp_path / "run", model=model)
    assert (run.folder / "model.py").read_bytes() == (tmp_path / "code/mine.py").read_bytes()
    code = (
        "import uno_agents as u; print(u.load('run', trust_code=True).network.helper_of_mine.GAIN)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"2"


def test_a_missing_or_edited_copy_is_explained(tmp_path):
    run = tiny_run(tmp_path / "run", model=write_model(tmp_path / "mine.py"))
    copy = run.folder / "model.py"
    copy.write_text(copy.read_text().replace("self.head", "self.top"))
    with pytest.raises(UnoError, match=r"do not fit Mine.*Undo any edits to .*model\.py"):
        uno_agents.load(run.folder, trust_code=True)
    copy.unlink()
    for call in (uno_agents.load, lambda folder: uno_agents.train(resume=folder)):
        with pytest.raises(UnoError, match=r"^Cannot read .*model\.py, which defines the model"):
            call(run.folder)
