"""How a player acts: its stored settings, and the specs `sample:SPEC` and `argmax:SPEC`."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.players.play import TABLES, games_in_play
from tests.tournament.evaluating import entrant
from uno_agents import Model, evaluate, exploitability, load
from uno_agents.analysis.advice import advise
from uno_agents.models.architecture import Architecture
from uno_agents.models.checkpoint import PlayerSettings, read_tensors, save_model, write_tensors
from uno_agents.players.acting import ActingPlayer
from uno_agents.players.loader import known_spec, load_player
from uno_agents.players.neural import NetworkPlayer
from uno_agents.players.player import Player
from uno_agents.players.spec import Spec, code_in, spec_of, split_label
from uno_agents.tournament.groups import find_groups
from uno_env import Game, GameBatch, Rules, UnoError
from uno_env.actions import CATCH

pytestmark = pytest.mark.usefixtures("uno")

STORED = Path(__file__).parents[1] / "stored"
LEANING = """
import numpy as np

class Bot:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        return masks.argmax(axis=1)

    def probabilities(self, observations, masks):
        assert observations.dtype == np.float32
        weights = masks * np.arange(1.0, 80)
        return weights / weights.sum(axis=1, keepdims=True)
"""


def write_run(name, seed=0, **settings):
    architecture, file = Architecture(options={"width": 8}), Path(name, "policy.safetensors")
    file.parent.mkdir()
    save_model(file, architecture.build(seed), architecture, {}, PlayerSettings(**settings))
    return file


@pytest.fixture(scope="module")
def seen():
    return games_in_play(TABLES[1]).observe()


def test_settings_are_stored_unless_they_are_the_defaults():
    settings = {"acts": "argmax", "temperature": 0.02, "has_trained_heads": False}
    assert read_tensors(write_run("q", **settings)).metadata["player"] == settings
    assert load("q").settings == PlayerSettings(**settings)
    assert "player" not in read_tensors(write_run("ppo")).metadata


@pytest.mark.parametrize(
    "stored", [{"acts": "guess"}, {"temperature": 0}, {"has_trained_heads": 1}, {"new": 1}, 3]
)
def test_unknown_settings_in_a_file_are_refused(stored):
    tensors, metadata = read_tensors(file := write_run("run"))
    write_tensors(file, tensors, metadata | {"player": stored})
    with pytest.raises(UnoError, match="describes its player as"):
        load("run")


@pytest.mark.parametrize("rows", [3, 200])
def test_half_the_temperature_squares_the_odds(seen, rows):
    network, seen = load("champion").network, [each[:rows] for each in seen]
    squares = NetworkPlayer(network).probabilities(*seen) ** 2
    cold = NetworkPlayer(network, settings=PlayerSettings(temperature=0.5)).probabilities(*seen)
    assert cold == pytest.approx(squares / squares.sum(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("spec", ["champion", "bot.py:Bot", str(STORED / "format-1/sb3")])
def test_the_prefixes_act_as_their_chances_say(seen, spec):
    Path("bot.py").write_text(LEANING)
    rng, weights = np.random.default_rng(0), load(spec).probabilities(*seen)
    greedy, drawing = load(f"argmax:{spec}"), load(f"sample:{spec}")
    before = rng.bit_generator.state
    assert np.array_equal(greedy.act(*seen, rng), weights.argmax(axis=1))
    assert rng.bit_generator.state == before
    assert np.array_equal(greedy.action_chances(*seen), np.eye(79)[weights.argmax(axis=1)])
    assert drawing.action_chances(*seen) == pytest.approx(weights, abs=1e-6)
    row = weights.max(axis=1).argmin()
    drawn = drawing.act(*(each[[row] * 2000] for each in seen), rng)
    assert np.bincount(drawn, minlength=79) / 2000 == pytest.approx(weights[row], abs=0.04)


def test_argmax_forces_no_catch():
    class Lenient(Model):
        def __init__(self):
            super().__init__()
            self.logits = torch.nn.Parameter(-torch.eye(79)[CATCH])

        def forward(self, observations, masks):
            return self.logits.repeat(len(masks), 1)

    seen, rng = games_in_play(TABLES[2], 2000).observe(), np.random.default_rng(0)
    assert CATCH in NetworkPlayer(Lenient()).act(*seen, rng)
    assert CATCH not in NetworkPlayer(Lenient(), settings=PlayerSettings("argmax")).act(*seen, rng)


def test_a_solution_keeps_its_memory_under_a_prefix():
    solution = STORED / "format-2/solution"
    rules = load(solution).rules
    exact = exploitability(solution, rules)
    assert exploitability(f"sample:{solution}", rules) == pytest.approx(exact)
    assert exploitability(f"argmax:{solution}", rules) != pytest.approx(exact)


@pytest.mark.slow
def test_code_in_a_subprocess_is_scored_as_its_prefix_makes_it_act(forked_children):
    Path("bot.py").write_text(LEANING)
    sampled = exploitability("bot.py:Bot", sampled=True)
    assert exploitability("sample:bot.py:Bot") == pytest.approx(sampled)
    assert exploitability("bot.py:Bot") != pytest.approx(sampled)


@pytest.mark.parametrize("change", [np.negative, np.zeros_like, np.transpose, lambda m: m * np.nan])
def test_what_are_no_probabilities_are_not_acted_on(seen, change):
    class Broken:
        def probabilities(self, observations, masks):
            return change(masks)

    with pytest.raises(UnoError, match="shares 1 among the legal"):
        ActingPlayer(Broken(), "argmax").act(*seen, np.random.default_rng(0))


def test_a_prefixed_player_can_be_pickled():
    assert pickle.loads(pickle.dumps(ActingPlayer(load("greedy"), "sample"))).name == "greedy"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sample:greedy", "has none. Leave out sample:"),
        ("argmax:sample:champion", "acts in one way"),
        ("sample:search:champion", "Write search:sample:PLAYER"),
        ("sample:champoin", "Did you mean 'champion'"),
    ],
)
def test_a_prefix_that_cannot_work_is_refused(spec, message):
    with pytest.raises(UnoError, match=message):
        load(spec)


def test_a_spec_is_read_in_any_case_and_written_in_one():
    spec = Spec.parse("Search@8:SAMPLE:bot.py:Bot")
    assert spec == Spec("bot.py", "Bot", True, "8", "sample")
    assert str(spec) == "search@8:sample:bot.py:Bot"
    assert code_in(["sample:champion", "argmax:bots:Bot"]) == [Spec("bots", "Bot", acts="argmax")]
    assert load("search:argmax:champion").policy.settings.acts == "argmax"


def test_modules_and_folders_may_be_named_like_a_prefix():
    write_run("argmax")
    assert Spec.parse("argmax:argmax") == Spec("argmax", acts="argmax")
    Path("sample.py").write_text(LEANING)
    assert Spec.parse("sample:Bot") == Spec("sample", "Bot")
    assert Spec.parse("sample:sample:Bot") == Spec("sample", "Bot", acts="sample")
    assert Spec.parse("sample:champion") == Spec("champion", acts="sample")
    assert Spec.parse(spec_of(Path("sample:champion"))).acts is None
    write_run("lr=1")
    assert split_label("sample:lr=1") == ("sample:lr=1", "sample:lr=1")
    assert split_label("mine=sample:lr=1") == ("mine", "sample:lr=1")


def test_a_loaded_player_is_known_by_a_spec_that_acts_as_it_does():
    write_run("run", acts="sample")
    specs = ["run", "argmax:run", "sample:champion"]
    assert [known_spec(load(each)) for each in specs] == specs
    for change in ({"temperature": 2}, {"acts": "mostly-argmax"}):
        player = load("run")
        player.settings = dataclasses.replace(player.settings, **change)
        assert known_spec(player) is None


def test_a_prefix_is_part_of_an_entrants_identity():
    specs = "champion", "sample:champion", "argmax:champion", "Sample:Champion"
    assert len({entrant(each).identity for each in specs}) == 3


@pytest.mark.slow
def test_a_group_takes_a_prefix():
    for seed in range(2):
        write_run(f"run-{seed}", seed)
    (group,), _ = find_groups("drawn=sample:run-*", ())
    assert group.labels == ("sample:run-0", "sample:run-1")
    evaluate(["run-0"], group="drawn=sample:run-*", games=20, set={"max_turns": 40}, out="out")
    players = json.loads(Path("out/results.json").read_text())["players"]
    assert {each["spec"] for each in players} == {"run-0", *group.labels}


def test_action_values_are_not_taken_for_logits():
    write_run("q", temperature=0.02)
    found = [load_player(each, Rules()).info.is_actor_critic for each in ("q", "sample:champion")]
    assert found == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["champion", "champion-2"])
def test_a_player_with_untrained_heads_advises_without_them(name, monkeypatch):
    network = load(name).network
    for head in ("critic", "win_chances", "beliefs", "expected_habits"):
        monkeypatch.setattr(network, head, None, raising=False)
    settings = PlayerSettings("argmax", 0.02, has_trained_heads=False)
    coach = Player(NetworkPlayer(network, settings=settings))
    assert not any((coach.win_chances, coach.beliefs, coach.values, coach.opponent_model))
    hands = [["wild-draw-four", "red-1", "blue-2"], ["green-7", "red-3"]]
    game = Game.from_position("classic", hands, "red-5", seed=0)
    for move in ("wild-draw-four", "color:blue"):
        game.step(move)
    advice = advise(coach, game, np.random.default_rng(0), 4)
    assert {each.action for each in advice.ranking} == {"accept", "challenge"}
    assert all(0 <= each.chance <= 1 for each in advice.ranking)


@pytest.mark.slow
def test_a_player_with_untrained_heads_searches_and_is_recorded_without_them(uno):
    write_run("q", acts="sample", has_trained_heads=False)
    games = GameBatch("tiny", 4, 0)
    games.step(load("search@4:q", "tiny").act(*games.observe(), np.random.default_rng(0)))
    assert uno("evaluate q greedy --rules tiny --games 20 --record 1 --out out")[0] == 0
    (file,) = Path("out/games").glob("*.jsonl")
    assert "probabilities" in file.read_text()
    assert "win_chance" not in file.read_text()
    assert uno(f"replay {file} --coach q --deals 4")[0] == 0
