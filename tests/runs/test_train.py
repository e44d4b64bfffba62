"""`uno_agents.train`, and the files that hold its flags."""

import inspect
import json
import pydoc
import subprocess
import sys

import pytest
import torch

import uno_agents
from tests.runs.helpers import ROLLOUT, same, tiny_run, weights
from uno_agents.cli import evaluate as evaluate_command
from uno_agents.cli import train as train_command
from uno_agents.runs.config import TrainConfig
from uno_agents.runs.config_file import apply_config_file
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("quick_reports")

CONFIG = """
rules = "barbie"
players = 3
minutes = 5
Keep-Every = 256
opponent = ["self", "greedy"]

[set]
stacking = "same"
max_turns = 30

[tune]
minibatch = 32
horizon = 4
model.width = 16
"""


def names(function):
    renamed = {"changes": "set", "specs": "entrants"}
    return {renamed.get(name, name) for name in inspect.signature(function).parameters}


def test_every_flag_is_a_keyword():
    assert names(train_command.command) == set(TrainConfig.model_fields)
    assert names(uno_agents.train) == {*TrainConfig.model_fields, "callback"}
    assert names(uno_agents.evaluate) == names(evaluate_command.command)


def test_help_explains_every_keyword_and_a_near_miss_gets_a_suggestion():
    text = pydoc.render_doc(uno_agents.train, renderer=pydoc.plaintext)
    assert [name for name in names(uno_agents.train) if f"        {name}: " not in text] == []
    with pytest.raises(UnoError, match="Did you mean 'minutes'"):
        uno_agents.train(minuts=1)


def test_pydantic_is_loaded_only_for_training_and_its_help_needs_no_torch():
    code = (
        "import sys, uno_agents.cli.evaluate; print('pydantic' in sys.modules);"
        "import uno_agents.cli.train, uno_agents.cli.exploit; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False"] * 2


def test_flags_on_the_line_win_and_a_runs_own_file_repeats_it(uno, tmp_path):
    (tmp_path / "run.toml").write_text(CONFIG.replace("\n", "\r\n"), "utf-8-sig")
    line = "train --config run.toml --steps 512 --set Stacking=any --tune horizon=2 --out first"
    assert uno(line)[0] == 0
    plan = json.loads((tmp_path / "first/run.json").read_text())
    assert (plan["budget"]["steps"], plan["keep_every"]) == (512, 256)
    assert plan["opponent"] == ["self", "greedy"]
    assert [plan["rules"][key] for key in ("players", "stacking", "max_turns")] == [3, "any", 30]
    assert [plan["settings"][key] for key in ("width", "minibatch", "horizon")] == [16, 32, 2]

    assert uno("train --config first/run.json --out again")[0] == 0
    assert uno("train --config first --seed 1 --out other")[0] == 0
    assert same(weights(tmp_path / "again"), weights(tmp_path / "first"))
    assert not same(weights(tmp_path / "other"), weights(tmp_path / "first"))


def test_a_released_run_is_repeated_without_a_cost_on_drawing():
    config, _ = apply_config_file(TrainConfig(config="tests/stored/format-1/run/run.json"))
    assert (config.tune["draw_cost"], config.steps) == (0, 320)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minuts = 1", "run.toml: Unknown flag 'minuts'. Did you mean 'minutes'"),
        ("keep-every = 1\nkeep_every = 2", "given twice"),
        ('steps = "many"', "--steps must be a whole number"),
        ('minutes = "two"', "--minutes must be above 0"),
        ('config = "run.toml"', "cannot name another"),
        ("out = 5", "Give a path"),
        ("opponent = []", "1 to 64 opponents"),
        ("opponent = 5", "A player is a spec"),
        ("tune = 5", "KEY=VALUE"),
        ("model = 5", "subclass of uno_agents.Model"),
        ("mix = 5", "Give the path"),
        ('trust_code = "no"', "--trust-code cannot be 'no'. Input should be a valid boolean"),
        ("seed = -1", "--seed must be a whole number"),
        ("threads = 0", "--threads must be a whole number"),
        ("[tune]\nmodel.widht = 3", "Did you mean 'width'"),
        ("[tune]\nwidht = 3", "Did you mean 'width'"),
    ],
)
def test_a_mistake_in_a_config_gets_one_message(uno, tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    status, _, err = uno("train --config run.toml")
    assert (status, len(err.splitlines())) == (2, 1)
    assert message in err
    assert not (tmp_path / "runs").exists()


def test_objects_serve_as_opponents_and_as_a_start(tmp_path):
    class First:
        def act(self, observations, masks, rng):
            return masks.argmax(1)

    first = tiny_run(tmp_path / "first")
    pool = [First(), first, "self"]
    second = tiny_run(
        tmp_path / "second", opponent=pool, init=first.player, tune={"learning_rate": 0}
    )
    assert same(weights(second.folder), weights(first.folder))
    stored = json.loads((second.folder / "run.json").read_text())
    assert stored["opponent"] == ["<an object of the class First>", str(first.folder), "self"]
    with pytest.raises(UnoError, match="which a folder cannot hold"):
        uno_agents.train(resume=second.folder, steps=2 * ROLLOUT)
    assert (
        uno_agents.train(resume=second.folder, steps=2 * ROLLOUT, opponent=pool).steps
        == 2 * ROLLOUT
    )


def test_torchs_global_settings_neither_matter_nor_change(tmp_path):
    def settings():
        return (
            torch.get_num_threads(), torch.get_default_dtype(), torch.get_default_device(),
            torch.is_grad_enabled(), torch.get_rng_state().tolist(),
            torch.get_float32_matmul_precision(),
        )  # fmt: skip

    expected = weights(tiny_run(tmp_path / "plain", threads=1).folder)
    torch.set_num_threads(2)
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.no_grad(), torch.device("meta"), torch.autocast("cpu"):
            before = settings()
            run = tiny_run(tmp_path / "odd", threads=1)
            uno_agents.evaluate([run, "greedy"], games=2, set={"max_turns": 9}, out=tmp_path / "r")
            assert settings() == before
    finally:
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
    assert same(weights(run.folder), expected)


def test_an_unknown_keyword_is_refused_even_as_none():
    with pytest.raises(UnoError, match="Did you mean 'minutes'"):
        uno_agents.train(minuts=None)
