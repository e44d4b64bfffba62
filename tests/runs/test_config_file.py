import json
from pathlib import Path

import pytest

from uno_agents import train
from uno_agents.runs.config import TrainConfig
from uno_agents.runs.config_file import apply_config_file, read_mix
from uno_env import Rules, UnoError
from uno_env.rules import FULL_PRESETS


def mix_from(tmp_path, text, **changes):
    path = tmp_path / "mix.toml"
    path.write_bytes(text.encode())
    return read_mix(path, changes)


def test_weights_and_sizes_expand_however_the_file_is_saved(tmp_path):
    text = (
        '\ufeff[[Tables]]\r\nWeight = 2\r\n[[Tables]]\r\npreset = "Barbie"\r\nPLAYERS = [3, 4]\r\n'
    )
    barbie = [Rules.preset("barbie", players=size, hand_size=5) for size in (3, 4)]
    assert mix_from(tmp_path, text, hand_size=5) == [Rules(hand_size=5)] * 2 + barbie


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tables = []", r"\[\[tables\]\]"),
        ("tables = [1]", r"\[\[tables\]\]"),
        ("[[table]]", "Did you mean 'tables'"),
        ("[[tables]]\nstackng = 'any'", "Did you mean 'stacking'"),
        ("[[tables]]\nwieght = 2", "Did you mean 'weight'"),
        ("[[tables]]\nweight = 2\nWeight = 3", "given twice"),
        ("[[tables]]\nweight = 0", "weight must be a whole number"),
        ("[[tables]]\nplayers = []", "players must be a whole number"),
        ("[[tables]]\nweight = 300\nplayers = [2, 3]", "more than 512"),
    ],
)
def test_a_bad_mix_is_explained(tmp_path, text, message):
    with pytest.raises(UnoError, match=f"mix.toml: .*{message}"):
        mix_from(tmp_path, text)


def test_the_champions_mix_has_every_preset():
    tables = read_mix(Path(__file__).parents[2] / "examples/champion-mix.toml", {})
    assert {table.preset_name for table in tables} == set(FULL_PRESETS)


def test_a_stored_run_cannot_name_an_algorithms_file(run, tmp_path):
    (tmp_path / "gift.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    plan = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(plan | {"algo": f"{tmp_path / 'gift.py'}:Mine"}))
    with pytest.raises(UnoError, match="algo cannot be"):
        train(config=run, out=tmp_path / "again")
    assert not (tmp_path / "ran").exists()


def test_init_replaces_a_stored_runs_defaults_and_keeps_its_choices(run):
    tune = apply_config_file(TrainConfig(config=run, init="clone.safetensors"))[0].tune
    assert tune.keys().isdisjoint({"learning_rate", "entropy", "warm_up", "anchor"})
    assert (tune["minibatch"], tune["clip"]) == (32, 0.2)
