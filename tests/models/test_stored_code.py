"""The code that a run keeps, for classes from files, packages, scripts and notebooks."""

import contextlib
import functools
import importlib
import json
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import safetensors.torch
import torch

import uno_agents
from tests.runs import helpers
from tests.runs.helpers import MLP, TINY, write_model
from uno_agents.models.architecture import Architecture
from uno_agents.models.checkpoint import read_tensors, save_model, write_tensors
from uno_env import GameBatch, UnoError

pytestmark = pytest.mark.usefixtures("quick_reports", "forked_children")
tiny_run = functools.partial(helpers.tiny_run, tune={"soap": 0}, set={"max_turns": 20})

SCRIPT = f"""
import argparse, dataclasses, enum, functools, json
from pathlib import Path
import torch
import torch.nn as nn
from torch import relu
from uno_agents import Model, evaluate, train
from uno_agents.runs import reporter
from uno_env import GameBatch
import helper

print("ran", file=open("log", "a"))
reporter.BASELINE_GAMES, GAIN, DEVICE = 2, 0.5, torch.device("cpu")
HERE = Path(__file__).parent

@dataclasses.dataclass
class Sizes:
    hidden: int = 9

class Kind(enum.Enum):
    WIDE = 2

class Settings:
    names = {{"a", "b", "c", "d"}}

    @functools.cached_property
    def count(self):
        return len(self.names)

@functools.cache
def power(n):
    return 2 * power(n - 1) if n else 1

SIZES, FLAGS = Sizes(7), argparse.Namespace(kind=Kind.WIDE)

def squash(x):
    import lazy
    return GAIN * helper.GAIN * lazy.GAIN * relu(x) * Settings().count / power(2)

class Mine(Model):
    def __init__(self, inputs, actions, width=8, device=DEVICE):
        super().__init__()
        self.first = nn.Linear(inputs, SIZES.hidden, device=device)
        self.last = nn.Linear(SIZES.hidden, actions)
        self.gain = float((HERE / "gain.txt").read_text()) * FLAGS.kind.value

    def forward(self, observations, masks):
        return self.gain * self.last(squash(self.first(observations)))

class First:
    def act(self, observations, masks, rng):
        return masks.argmax(1)

run = train(model=Mine, steps=1, tune={TINY}, set=dict(max_turns=9), out="run")
results = evaluate(dict(a=run.player, b=First()), games=20_000, set=dict(max_turns=9), threads=2)
print(json.dumps(run.player.probabilities(*GameBatch(games=3, seed=0).observe()).tolist()))
"""
SCALED = """
    def forward(self, observations, masks):
        {body}
        return gain * self.head(self.body(observations))
"""
WAYS = {
    "plain": ("import helper", "gain = helper.GAIN"),
    "lazy": ("", "from helper import GAIN as gain"),
    "package": ("import kit", "gain = kit.gain()"),
    "computed name": ("import importlib", "gain = importlib.import_module('hel' + 'per').GAIN"),
    "added path": (
        "import sys, os; sys.path.append(os.path.dirname(__file__) + '/../lib'); import far",
        "gain = far.GAIN",
    ),
    "data": (
        "from pathlib import Path; GAIN = float((Path(__file__).parent / 'gain.txt').read_text())",
        "gain = GAIN",
    ),
    "data above": (
        "from pathlib import Path",
        "gain = float((Path(__file__).parents[1] / 'lib' / 'gain.txt').read_text())",
    ),
}


@pytest.fixture(autouse=True)
def own_imports(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)
    yield
    for name in ("helper", "mine", "kit", "kit.inner", "kit.deep", "kit.net"):
        sys.modules.pop(name, None)


def write_project(folder, way, gain):
    """Returns the spec of a model whose logits are scaled by `gain`."""
    top, body = WAYS.get(way, way)
    files = dict.fromkeys(("src/helper.py", "src/kit/deep.py", "lib/far.py"), f"GAIN = {gain}")
    files |= dict.fromkeys(("src/gain.txt", "lib/gain.txt"), str(gain)) | {
        "src/mine.py": top + MLP + SCALED.format(body=body),
        "src/unused.py": "",
        "src/kit/__init__.py": "from .inner import gain",
        "src/kit/inner.py": "def gain():\n    from . import deep\n    return deep.GAIN",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder / 'src/mine.py'}:Mine"


def policy(player):
    if isinstance(player, Path):
        player = uno_agents.load(player, trust_code=True)
    return player.probabilities(*GameBatch(games=3, seed=0).observe()).tolist()


def kept_files(run):
    files = (run / "code").rglob("*")
    return {file.relative_to(run / "code").as_posix() for file in files if file.is_file()}


def in_a_notebook(text):
    """The class `Mine` that a cell defines."""
    exec(compile(text, "<cell>", "exec"), cell := {"__name__": "__main__"})
    return cell["Mine"]


@pytest.mark.slow
def test_a_script_without_a_guard_runs_once_and_its_model_loads_without_it(tmp_path):
    files = {"script.py": SCRIPT, "helper.py": "GAIN = 2", "lazy.py": "GAIN = 3", "gain.txt": "4"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "A worker stopped" not in done.stderr
    assert (tmp_path / "log").read_text() == "ran\n"

    for name in files:
        (tmp_path / name).unlink()
    assert str(policy(tmp_path / "run")) in done.stdout
    kept = (tmp_path / "run/model.py").read_text()
    assert all(part in kept for part in ("class Mine(Model):", "def squash(x):", "class Sizes:"))


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_runs_keep_what_their_model_imports_and_reads(tmp_path, way):
    expected = {}
    for gain in (20, -30):
        run = tiny_run(tmp_path / "run", model=write_project(tmp_path / "mine", way, gain))
        expected[gain] = policy(run.player)
        assert not [name for name in kept_files(run.folder) if "unused" in name]
        run.folder.rename(tmp_path / f"moved{gain}")
    assert expected[20] != expected[-30]
    write_project(tmp_path / "mine", way, 0)
    players = {gain: uno_agents.load(f"moved{gain}", trust_code=True) for gain in expected}
    assert {gain: policy(each) for gain, each in players.items()} == expected


def test_snapshots_and_later_runs_use_the_kept_helper(tmp_path):
    model = write_project(tmp_path / "mine", "lazy", 20)
    run = tiny_run(tmp_path / "run", model=model, keep_every=1)
    expected = policy(run.player)
    assert (run.folder / "model.py").read_bytes() == (tmp_path / "mine/src/mine.py").read_bytes()
    assert kept_files(run.folder) == {"helper.py"}

    (tmp_path / "mine/src/helper.py").write_text("raise SystemExit('edited')")
    assert policy(run.snapshots[-1]) == expected
    tiny_run(tmp_path / "pool", opponent=["self", "past", run.folder], trust_code=True)
    tiny_run(tmp_path / "next", init=run.folder, trust_code=True)
    assert (
        uno_agents.train(resume=run.folder, steps=run.steps + 1, trust_code=True).steps > run.steps
    )
    shutil.rmtree(run.folder)
    assert (tmp_path / "next/code/helper.py").read_text() == "GAIN = 20"
    assert policy(tmp_path / "next")


def test_a_worker_gets_the_kept_code_and_not_the_edited_files(tmp_path, monkeypatch):
    write_project(tmp_path, "lazy", 20)
    monkeypatch.syspath_prepend(tmp_path / "src")
    run = tiny_run(tmp_path / "run", model=importlib.import_module("mine").Mine)
    job = cloudpickle.dumps(run.player.architecture)
    write_project(tmp_path, "lazy", 0)
    del sys.modules["mine"], sys.modules["helper"]
    network = pickle.loads(job).trusted(False).build()
    network.load_state_dict(run.player.network.state_dict())
    inputs = torch.ones(1, network.body[0].in_features)
    assert network(inputs, None).equal(20 * network.head(network.body(inputs)))


def test_two_processes_resume_a_moved_run_without_the_original_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("uno_agents.runs.session.usable_cores", lambda: 2)
    monkeypatch.setattr("uno_agents.runs.workers.LEAST_STEPS_EACH", 1)
    model = write_project(tmp_path / "mine", "package", 2)
    run = tiny_run(tmp_path / "run", 2, model=model, threads=2, rules="barbie", players=4)
    shutil.rmtree(tmp_path / "mine")
    moved = run.folder.rename(tmp_path / "moved")
    assert uno_agents.train(resume=moved, steps=2 * run.steps, trust_code=True).steps > run.steps
    assert capsys.readouterr().err.count("Training in 2 processes") == 2


def test_a_class_of_a_package_keeps_its_modules_as_source(tmp_path, monkeypatch):
    write_project(tmp_path, ("from . import gain as ask; import helper", "gain = ask()"), 20)
    (tmp_path / "src/mine.py").rename(tmp_path / "src/kit/net.py")
    monkeypatch.syspath_prepend(tmp_path / "src")
    run = tiny_run(tmp_path / "run", model="kit.net:Mine")
    names = {"kit/__init__.py", "kit/net.py", "kit/inner.py", "kit/deep.py", "helper.py"}
    assert kept_files(run.folder) == names
    expected = policy(run.player)
    sys.modules["kit.deep"].GAIN = 0
    shutil.rmtree(tmp_path / "src")
    assert policy(run.folder) == expected


def test_a_global_that_a_script_has_set_is_kept_as_it_was_set(tmp_path, monkeypatch):
    write_project(tmp_path, "plain", 20)
    monkeypatch.syspath_prepend(tmp_path / "src")
    mine = importlib.import_module("mine")
    mine.helper.GAIN = -30
    run = tiny_run(tmp_path / "run", model=mine.Mine)
    expected, mine.helper.GAIN = policy(run.player), 0
    assert policy(run.folder) == expected


def test_a_file_that_the_model_opens_by_its_own_path_cannot_change_unnoticed(tmp_path):
    model = write_project(tmp_path, ("", "gain = float(Path('lib/gain.txt').read_text())"), 20)
    mine = tmp_path / "src/mine.py"
    mine.write_text("from pathlib import Path" + mine.read_text())
    run = tiny_run(tmp_path / "run", model=model)
    expected = policy(run.player)
    (tmp_path / "lib/gain.txt").write_text("0")
    with pytest.raises(UnoError, match=r"reads .*gain\.txt, .* Copy .*run.code.lib.gain\.txt"):
        policy(run.folder)
    shutil.copy(run.folder / "code/lib/gain.txt", tmp_path / "lib")
    assert policy(run.folder) == expected


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["variable", "file"])
def test_a_model_is_refused_once_something_that_it_reads_has_changed(tmp_path, monkeypatch, cause):
    def set_gain(gain):
        monkeypatch.setenv("GAIN", str(gain))
        safetensors.torch.save_file({"gain": torch.tensor(gain)}, "gain.safetensors")

    read = {
        "variable": "float(os.environ['GAIN'])",
        "file": "load_file('gain.safetensors')['gain']",
    }
    top = f"import os; from safetensors.torch import load_file; GAIN = {read[cause]}"
    set_gain(2.0)
    model = write_project(tmp_path, (top, "gain = GAIN"), 0)
    run = tiny_run(tmp_path / "run", model=model)
    expected = policy(run.player)
    set_gain(-2.0)
    for call in (
        lambda: policy(run.folder),
        lambda: tiny_run(run.folder, model=model),
        lambda: tiny_run(tmp_path / "next", init=run.folder, trust_code=True),
        lambda: uno_agents.train(resume=run.folder, steps=2 * run.steps, trust_code=True),
    ):
        with pytest.raises(UnoError, match=r"Mine gives other outputs .* environment variable"):
            call()
    set_gain(2.02)  # as much as bfloat16 rounds
    assert policy(run.folder) != expected
    set_gain(2.0)
    assert policy(run.folder) == expected
    set_gain(-2.0)
    with (run.folder / "model.py").open("a") as file:
        file.write("pass")
    assert policy(run.folder) != expected


@pytest.mark.slow
@pytest.mark.parametrize("kept_as", ["source", "pickle"])
def test_code_that_was_edited_in_its_run_may_give_other_outputs(tmp_path, kept_as):
    model = in_a_notebook(MLP) if kept_as == "pickle" else write_model(tmp_path / "mine.py")
    run = tiny_run(tmp_path / "run", model=model)
    before, copy = policy(run.folder), run.folder / "model.py"
    original = copy.read_text()
    copy.write_text(MLP + SCALED.format(body="gain = -9"))
    assert policy(run.folder) != before
    uno_agents.train(resume=run.folder, steps=2 * run.steps, trust_code=True)
    edited = policy(run.folder)
    copy.write_text(original)
    assert policy(run.folder) != edited


@pytest.mark.parametrize(
    "gain",
    [
        "torch.randn(())",
        "np.random.randn()",
        "1 + (random.random() < 0.01)",
        "np.random.default_rng().normal()",
        "self.head.bias.data.add_(1)[0]",
    ],
)
def test_saving_a_noisy_model_changes_no_state_and_it_loads(tmp_path, gain):
    def states():
        numpy = np.random.get_state()  # noqa: NPY002
        own = [each.tolist() for each in (torch.get_rng_state(), numpy[1], model.head.bias)]
        return [random.getstate(), numpy[2:], own]

    spec = write_project(tmp_path, ("import random, numpy as np", f"gain = {gain}"), 0)
    architecture = Architecture.of(spec).with_options({}).bundled()
    architecture.code.write(tmp_path)
    model, path = architecture.build(), tmp_path / "a.safetensors"
    before = states()
    save_model(path, model, architecture, {})
    assert states() == before
    assert "logits" not in read_tensors(path).metadata
    assert uno_agents.load(path, trust_code=True).network.head.bias.equal(model.head.bias)


@pytest.mark.slow
def test_two_runs_of_one_notebook_class_keep_their_own_settings(tmp_path):
    top = "import types; SETTINGS = types.SimpleNamespace(gain=20)"
    kind = in_a_notebook(top + MLP + SCALED.format(body="gain = SETTINGS.gain"))
    settings, expected = kind.forward.__globals__["SETTINGS"], []
    for settings.gain in (20, -30):
        expected.append(policy(tiny_run(tmp_path / str(settings.gain), model=kind).player))
    players = [uno_agents.load(name, trust_code=True) for name in ("-30", "20")]
    assert [*map(policy, reversed(players))] == expected
    assert kind.forward.__globals__["SETTINGS"] is settings

    again = tiny_run(tmp_path / "again", init="20", trust_code=True)
    assert policy(again.folder) == policy(again.player)


@pytest.mark.slow
def test_a_script_resumes_with_other_arguments_unless_they_change_its_model(tmp_path):
    def kind(edit="", **changes):
        args = {"job": 1, "gain": 2, "dropout": 0.1, "loss": 1} | changes
        body = f"gain = nn.functional.dropout(torch.ones(99), args.dropout, self.training){edit}"
        return in_a_notebook(
            f"import argparse; args = argparse.Namespace(**{args})"
            + MLP
            + SCALED.format(body=body + "; gain = args.gain * gain.std().exp()")
            + "    def forward_with_losses(self, o, m, targets):\n"
            + "        return self(o, m), {'size': args.loss * self(o, m).square().mean()}"
        )

    run = tiny_run(tmp_path / "run", model=kind())
    assert tiny_run(run.folder, model=kind(job=2)).steps == run.steps
    for other in (kind(gain=3), kind(dropout=0.5), kind(loss=2), kind(edit=" * 1")):
        with pytest.raises(UnoError, match="code of Mine has changed"):
            uno_agents.train(model=other, resume=run.folder, steps=2 * run.steps)
    resumed = uno_agents.train(model=kind(job=3), resume=run.folder, steps=2 * run.steps)
    assert resumed.steps == 2 * run.steps
    assert policy(resumed.player) == policy(run.folder)


def test_a_class_that_cannot_be_kept_does_not_train(tmp_path):
    kind, lock = Architecture.of(write_model(tmp_path / "mine.py")).model_class, threading.Lock()

    class Tied(kind):
        def forward(self, observations, masks):
            with lock:
                return super().forward(observations, masks)

    with pytest.raises(UnoError, match=r"cannot keep the code of Tied: .*_thread\.lock"):
        tiny_run(tmp_path / "run", model=Tied)
    assert not (tmp_path / "run").exists()


def test_a_class_that_would_load_only_in_this_process_does_not_train(tmp_path, monkeypatch):
    top = "class Named:\n    __reduce__ = lambda self: 'NAMED'\nNAMED = Named()"
    kind = in_a_notebook(top + MLP + SCALED.format(body="gain, _ = 2, NAMED"))
    monkeypatch.setattr(sys.modules["__main__"], "NAMED", kind.forward.__globals__["NAMED"], False)
    with pytest.raises(UnoError, match=r"cannot keep the code of Mine: .*no other process"):
        tiny_run(tmp_path / "run", model=kind)


def test_a_pickle_is_not_opened_without_trust(tmp_path):
    top = "import os\nclass Mark:\n    __reduce__ = lambda self: (os.makedirs, ('ran', 511, True))"
    kind = in_a_notebook(top + "\nMARK = Mark()" + MLP + SCALED.format(body="gain, _ = 2, MARK"))
    run = tiny_run(tmp_path / "run", model=kind)
    (tmp_path / "ran").rmdir()
    for call in (uno_agents.load, lambda folder: uno_agents.train(resume=folder, steps=10**4)):
        with pytest.raises(UnoError, match="--trust-code"):
            call(run.folder)
    assert not (tmp_path / "ran").exists()
    policy(run.folder)
    assert (tmp_path / "ran").exists()


def test_another_python_is_told_a_way_out_that_works(tmp_path):
    run = tiny_run(tmp_path / "run", model=in_a_notebook(MLP))
    expected, (tensors, metadata) = (
        policy(run.player),
        read_tensors(run.folder / "policy.safetensors"),
    )
    metadata["code"]["python"] = "3.9"
    write_tensors(run.folder / "policy.safetensors", tensors, metadata)
    with pytest.raises(UnoError, match=r"Use Python 3\.9, or define Mine in .*model\.py"):
        policy(run.folder)
    (run.folder / "model.py").write_text(MLP)
    assert policy(run.folder) == expected


@pytest.mark.slow
def test_the_digest_is_the_same_in_every_process_and_follows_the_code(tmp_path):
    script = SCRIPT[: SCRIPT.index("class First")] + (
        "from uno_agents.models.architecture import Architecture\n"
        "digest = lambda: print(Architecture.of(Mine).bundled().code.bundle.digest)\n"
        "digest(); digest(); SIZES.hidden = 8; digest()\n"
        "Path('lazy.py').write_text('GAIN = 3 # edited'); digest()\n"
    )
    shown = []
    for name, text in (("first", script), ("second", "\n\n" + script)):
        files = {
            f"{name}.py": text,
            "helper.py": "GAIN = 2",
            "lazy.py": "GAIN = 3",
            "gain.txt": "4",
        }
        for file, content in files.items():
            (tmp_path / file).write_text(content)
        shown.append(subprocess.check_output([sys.executable, f"{name}.py"]).split())
    assert shown[0] == shown[1]
    assert shown[0][0] == shown[0][1]
    assert len(set(shown[0])) == 3


def test_a_checkpoint_without_kept_helpers_prefers_a_copy_beside_its_model(tmp_path):
    run = tiny_run(tmp_path / "run", model=write_project(tmp_path, "lazy", 20))
    expected, (tensors, metadata) = (
        policy(run.player),
        read_tensors(run.folder / "policy.safetensors"),
    )
    metadata["code"] = {key: metadata["code"][key] for key in ("origin", "folder")}
    write_tensors(run.folder / "policy.safetensors", tensors, metadata | {"format": 1})
    shutil.rmtree(run.folder / "code", ignore_errors=True)
    assert policy(run.folder) == expected
    shutil.copy(tmp_path / "src/helper.py", run.folder)
    write_project(tmp_path, "lazy", 0)
    sys.modules.pop("helper", None)
    assert policy(run.folder) == expected

    later = tiny_run(tmp_path / "later", init=run.folder, trust_code=True)
    expected = policy(later.player)
    shutil.rmtree(run.folder)
    assert policy(later.folder) == expected


def test_a_missing_or_edited_copy_is_explained(tmp_path):
    run = tiny_run(tmp_path / "run", model=write_project(tmp_path, "plain", 2))
    copy = run.folder / "model.py"
    copy.write_text(copy.read_text().replace("self.head", "self.top"))
    with pytest.raises(UnoError, match=r"do not fit Mine.*Undo any edits to .*model\.py"):
        uno_agents.load(run.folder, trust_code=True)
    for file, role in ((run.folder / "code/helper.py", "belongs to"), (copy, "defines")):
        file.unlink()
        for call in (uno_agents.load, lambda folder: uno_agents.train(resume=folder)):
            with pytest.raises(UnoError, match=rf"^Cannot read .*{file.name}, which {role} the"):
                call(run.folder)


def test_a_checkpoint_refuses_the_code_of_another_run(tmp_path):
    runs = [tiny_run(tmp_path / f"{g}", model=write_project(tmp_path, "plain", g)) for g in (2, 3)]
    stray = shutil.copy(runs[0].folder / "policy.safetensors", runs[1].folder / "a.safetensors")
    with pytest.raises(UnoError, match="was trained with other code than"):
        policy(stray)
    shutil.copy(runs[0].folder / "code/helper.py", runs[1].folder / "code")
    assert policy(stray) == policy(runs[0].folder)


def test_a_run_cannot_name_files_outside_its_folder(tmp_path):
    run = tiny_run(tmp_path / "run", model=write_project(tmp_path, "plain", 2))
    plan = json.loads((run.folder / "run.json").read_text())
    plan["code"]["files"] = ["../../src/helper.py"]
    (run.folder / "run.json").write_text(json.dumps(plan))
    with pytest.raises(UnoError, match=r"run\.json is damaged .*is not in code/"):
        uno_agents.train(resume=run.folder, trust_code=True)


def test_a_checkpoint_has_no_shape(tmp_path):
    architecture = Architecture(options={"width": 16, "depth": 2})
    save_model(tmp_path / "a.safetensors", architecture.build(), architecture, {})
    assert "shape" not in read_tensors(tmp_path / "a.safetensors").metadata
    assert uno_agents.load(tmp_path / "a.safetensors").network.width == 16


def test_a_database_beside_the_model_is_kept_although_sqlite_could_write_it(tmp_path):
    top = "import sqlite3; from pathlib import Path; FILE = Path(__file__).parent / 'gain.db'"
    body = "db = sqlite3.connect(FILE); (gain,), = db.execute('pragma user_version'); db.close()"
    spec = write_project(tmp_path, (top, body), 0)
    with contextlib.closing(sqlite3.connect(tmp_path / "src/gain.db")) as database:
        database.execute("pragma user_version = 3")
    assert set(Architecture.of(spec).with_options({}).bundled().code.bundle.files) == {"gain.db"}
