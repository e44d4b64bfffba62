"""`--algo`: naming an algorithm, and how a run keeps, compares and trusts a user's own."""

import importlib
import json
import shutil
import sys
import threading
from pathlib import Path

import pytest

import uno_agents
from tests.runs.helpers import MLP, ROLLOUT, TINY_FLAGS, same, tiny_run, weights
from uno_agents.runs import session, workers
from uno_agents.runs.algorithm_flag import read_algorithm
from uno_agents.runs.run_folder import read_plan
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")
FLAGS = " ".join([*TINY_FLAGS, "--set max_turns=30"])
CAUTIOUS = """
import uno_agents
import scales

class Cautious(uno_agents.PPO):
    class Settings(uno_agents.PPO.Settings):
        kl: float = 0.5

    def losses(self, batch):
        kl = (batch.log_probs.exp() * (batch.log_probs - batch.old_log_probs)).sum(1).mean()
        return super().losses(batch) | {"kl": scales.KL * self.settings.kl * kl}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, whose `cautious.py` has an algorithm and a model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("cautious.py").write_text(CAUTIOUS + MLP)
    Path("scales.py").write_text("KL = 2.0")
    yield tmp_path
    for name in ("cautious", "scales"):
        sys.modules.pop(name, None)


def local_class(scale, seen):
    class Local(uno_agents.PPO):
        class Settings(uno_agents.PPO.Settings):
            weight: float = 1.0

        def losses(self, batch):
            seen.append(len(batch.actions))
            return {name: scale * loss for name, loss in super().losses(batch).items()}

    return Local


def test_a_built_in_algorithm_is_known_however_it_is_named():
    given = ["DQN", " dqn ", uno_agents.DQN, "uno_agents:DQN", "Maskable_PPO"]
    assert [*map(read_algorithm, given)] == [*["dqn"] * 4, "maskable-ppo"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nsfp", "Did you mean 'nfsp'"),
        ("sac", "Choose from: ppo, mmd, dmc, dqn, nfsp, maskable-ppo. Name your own as FILE.py"),
        ("cautious.py", "as in cautious.py:NAME"),
        ("missing.py:Mine", "There is no file missing.py"),
        ("cautious.py:Cautios", "Did you mean 'Cautious'"),
        ("cautious.py:Mine", "subclass of uno_agents.Algorithm, and Mine is not"),
        (5, "and 5 is not"),
        (uno_agents.PPO(), "Give the class, as in algo=PPO"),
        (local_class(threading.Lock(), []), "cannot be pickled .* make that in setup"),
    ],
)
def test_what_is_no_algorithm_is_explained(project, given, message):
    with pytest.raises(UnoError, match=message):
        read_algorithm(given)


@pytest.mark.parametrize("name", ["PPO", "DQN"])
def test_a_copy_of_our_file_is_a_users_algorithm_with_the_same_weights(project, name):
    shutil.copy(sys.modules[getattr(uno_agents, name).__module__].__file__, "copy.py")
    ours, copied = tiny_run("ours", 2, algo=name), tiny_run("copied", 2, algo=f"copy.py:{name}")
    assert same(weights(ours.folder), weights(copied.folder))
    assert Path("copied/algorithm.py").read_bytes() == Path("copy.py").read_bytes()
    assert hasattr(importlib.import_module("copy"), "deepcopy")
    with pytest.raises(UnoError, match=f"trains by the class {name}, not {name.lower()}"):
        uno_agents.train(resume="copied", algo=name)


@pytest.mark.slow
def test_a_run_needs_trust_or_the_class_to_go_on_and_neither_to_play(project, uno):
    line = f"train --algo cautious.py:Cautious {FLAGS} --tune kl=3 --steps {ROLLOUT} --out run"
    assert uno(line)[0] == 0
    assert "finished already" in uno(line)[2]
    assert uno("train --config run --algo cautious.py:Cautious --out named")[0] == 0
    assert uno(f"train --resume named --algo cautious.py:Cautious --steps {2 * ROLLOUT}")[0] == 0

    Path("scales.py").write_text("KL = 4.0")
    assert "the code of Cautious has changed" in uno(line)[2]
    assert (
        "code of Cautious has changed" in uno("train --resume run --algo cautious.py:Cautious")[2]
    )
    Path("cautious.py").unlink()
    for command in ("train --resume run", "train --config run/run.json"):
        assert "algorithm.py and run/algorithm_code" in uno(command)[2].replace("\\", "/")
    assert uno("train --config run --trust-code --out again")[0] == 0
    assert same(weights(project / "again"), weights(project / "run"))
    assert uno(f"train --resume run --trust-code --steps {2 * ROLLOUT}")[0] == 0
    assert same(weights(project / "named"), weights(project / "run"))

    Path("run/algorithm.py").write_text("raise SystemExit")
    assert uno_agents.load("run").network is not None
    assert read_plan(Path("run")).settings["kl"] == 3


def test_a_local_class_is_known_again_by_its_values_whatever_training_added_to_them(tmp_path):
    cls = local_class(2.0, seen := [])
    tiny_run(tmp_path, algo=cls)
    assert seen
    with pytest.raises(UnoError, match="code of Local has changed"):
        uno_agents.train(resume=tmp_path, algo=local_class(3.0, seen))
    for rollouts, flags in enumerate(
        [{"algo": cls}, {"algo": local_class(2.0, [])}, {"trust_code": True}], 2
    ):
        steps = rollouts * ROLLOUT
        assert uno_agents.train(resume=tmp_path, steps=steps, **flags).steps == steps


def test_a_module_is_stored_as_source_unless_a_script_has_set_its_values(project):
    cls = importlib.import_module("cautious").Cautious
    assert read_algorithm(cls).code.text == Path("cautious.py").read_bytes()
    sys.modules["scales"].KL = 7.0
    loaded = read_algorithm(cls).code.load("Cautious")
    assert loaded.losses.__globals__["scales"].KL == 7.0


@pytest.mark.slow
def test_workers_get_an_algorithm_and_a_model_from_one_file(project, monkeypatch, capsys):
    monkeypatch.setattr(session, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "LEAST_STEPS_EACH", ROLLOUT)
    check = "    def setup(self): super().setup(); assert isinstance(self.model, Mine)"
    Path("copy.py").write_text(CAUTIOUS + check + MLP)
    monkeypatch.setattr(sys, "path", sys.path[1:])
    flags = {"algo": "copy.py:Cautious", "model": "copy.py:Mine"}
    run = tiny_run("run", 2, threads=2, **flags)
    assert "Training in 2 processes" in capsys.readouterr().err
    assert run.steps == 2 * ROLLOUT
    assert "kl_loss" in run.metrics[-1]


@pytest.mark.slow
def test_repeating_a_run_with_another_algorithm_keeps_its_model_but_no_settings(uno, run):
    few = "--tune minibatch=32 --tune horizon=4"
    status, _, said = uno(f"train --config run --algo dqn {few} --out dqn")
    assert (status, "starts from its own default settings" in said) == (0, True)
    settings = read_plan(Path("dqn")).settings
    assert (settings["width"], "clip" in settings) == (16, False)
    assert settings["learning_rate"] == uno_agents.DQN.Settings().learning_rate
    assert uno(f"train --config dqn --algo maskable-ppo {few} --out sb3")[0] == 0
    assert uno(f"train --config sb3 --algo ppo {few} --out ppo")[0] == 0
    assert read_plan(Path("ppo")).model.name == read_plan(run).model.name
    assert uno("train --config run --algo PPO --out same")[0] == 0
    assert same(weights(Path("same")), weights(run))


def test_a_run_that_lacks_the_settings_for_fine_tuning_has_them_at_zero(run):
    stored = json.loads((run / "run.json").read_text())
    del stored["algo_code"], stored["opponent_weights"]
    del stored["settings"]["warm_up"], stored["settings"]["anchor"]
    (run / "run.json").write_text(json.dumps(stored))
    assert [read_plan(run).settings[key] for key in ("warm_up", "anchor")] == [0, 0]
