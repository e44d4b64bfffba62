import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.players.play import games_in_play
from uno_agents import load, win_rate
from uno_agents.models.checkpoint import read_tensors
from uno_agents.players import loader
from uno_agents.runs.config_file import read_mix
from uno_env import Rules
from uno_env.actions import CATCH, UNO


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "floor"),
    [(Rules(), 0.67), (Rules.preset("barbie", players=4), 0.29), (Rules(seven_zero=True), 0.6)],
    ids=str,
)
def test_the_champion_beats_greedy(rules, floor):
    assert win_rate(load("champion", rules), load("greedy"), rules, games=8000).low > floor


@pytest.mark.slow
@pytest.mark.parametrize("players", [3, 4, 6])
@pytest.mark.parametrize("action", [UNO, CATCH])
def test_the_champion_calls_and_catches(action, players):
    rules = Rules(players=players, hand_size=2)
    observations, masks = games_in_play(rules, games=20_000, steps=6).observe()
    due = masks[:, action] == 1
    actions = load("champion").act(observations[due], masks[due], np.random.default_rng(0))
    assert len(actions) > 100
    assert (actions == action).mean() > 0.99


def test_the_shipped_weights_are_small_and_say_how_they_were_made():
    files = list((Path(loader.__file__).parent / "weights").rglob("*.safetensors"))
    assert 0 < sum(file.stat().st_size for file in files) < 10_000_000
    commands = {file.stem: read_tensors(file)[1]["commands"] for file in files}
    assert "--mix examples/champion-mix.toml" in commands["champion"][0]
    assert "--opponent" not in commands["champion"][0]
    root, opponents = Path(__file__).parents[2], set()
    for command in commands["champion-2"]:
        if "--resume" not in command:
            assert command in (root / "docs/champion.md").read_text()
            config = tomllib.loads((root / command.split()[3]).read_text())
            assert read_mix(root / config["mix"], {})
            opponents.update(config["opponent"])
    assert opponents == {"self", "past", "styles"}
