"""Every name that the released manual and examples use still means what it did. More may come."""

import inspect
import json
import pkgutil

import gymnasium
import numpy as np
import pettingzoo
import pytest

import uno_agents
import uno_env
from tests.release.pins import Checksums, released
from uno_env import Game, GameBatch, Rules, layout

NAMES = released("names")
# Each lambda stands for the released parameters.
SIGNATURES = {
    "uno_env:Rules.preset": lambda name="classic", **options: 0,
    "uno_env:Rules.load": lambda path, **options: 0,
    "uno_env:Rules.resolve": lambda source="classic", /, **options: 0,
    "uno_env:Rules.to_dict": lambda self: 0,
    "uno_env:Rules.action_id": lambda self, name: 0,
    "uno_env:Game": lambda rules="classic", seed=None, **options: 0,
    "uno_env:Game.from_deck": lambda rules, cards, seed=None, **options: 0,
    "uno_env:Game.from_position": lambda rules, hands, top, color=None, draw_pile=(),
        discard_pile=(), rest="draw", to_move=0, direction=1, scores=None, seed=None, **options: 0,
    "uno_env:Game.legal_actions": lambda self: 0,
    "uno_env:Game.step": lambda self, action: 0,
    "uno_env:Game.observe": lambda self, seat: 0,
    "uno_env:Game.hand": lambda self, seat: 0,
    "uno_env:Game.known_cards": lambda self, viewer, owner: 0,
    "uno_env:Game.copy": lambda self: 0,
    "uno_env:GameBatch": lambda rules="classic", games=1024, seed=None, *, reward="win",
        auto_reset=True, skip_forced=False, threads=1, **options: 0,
    "uno_env:GameBatch.from_games": lambda games, **settings: 0,
    "uno_env:GameBatch.observe": lambda self, rows=None, seats=None, *, compact=False, out=None: 0,
    "uno_env:GameBatch.step": lambda self, actions, rows=None: 0,
    "uno_env:GameBatch.reset": lambda self, seed=None, rows=None: 0,
    "uno_env:GameBatch.outcomes": lambda self, rows=None: 0,
    "uno_env:GameBatch.game": lambda self, row: 0,
    "uno_env:env": lambda rules="classic", *, render_mode=None, reward="win", on_illegal="raise",
        **options: 0,
    "uno_env:decode_observation": lambda observation, rules="classic": 0,
    "uno_env:Policy.act": lambda self, observations, masks, rng: 0,
    "uno_env:ScriptedPlayer": lambda name: 0,
    "uno_env:ScriptedPlayer.act": lambda self, observations, masks, rng: 0,
    "uno_agents:load": lambda spec, rules="classic": 0,
    "uno_agents:win_rate": lambda player, opponent, rules="classic", games=10_000, seed=0: 0,
    "uno_agents:sb3_vec_env": lambda rules="classic", num_envs=256, opponents="greedy", *,
        seed=None, **settings: 0,
    "uno_agents:read_records": lambda path: 0,
    "uno_agents:record_arrays": lambda records, reward="win": 0,
    # Saved Stable-Baselines3 models name this class, and call it with these.
    "uno_agents.players.sb3_policy:MoveScoringPolicy": lambda observation_space, action_space,
        lr_schedule, width, depth: 0,
}  # fmt: skip
MAKERS = {
    "aec": uno_env.env,
    "single": lambda **settings: gymnasium.make("uno_env/Uno-v0", **settings).unwrapped,
    "vector": lambda **settings: gymnasium.make_vec("uno_env/Uno-v0", 2, **settings).unwrapped,
    "sb3": lambda **settings: uno_agents.sb3_vec_env(num_envs=2, **settings),
    "champion": lambda: uno_agents.load("champion"),
}
METHODS = {
    "aec.reset": lambda seed=None, options=None: 0,
    "aec.step": lambda action: 0,
    "aec.observe": lambda agent: 0,
    "aec.last": lambda observe=True: 0,
    "aec.agent_iter": lambda max_iter=2**63: 0,
    "aec.observation_space": lambda agent: 0,
    "aec.action_space": lambda agent: 0,
    "aec.state": lambda: 0,
    "single.reset": lambda *, seed=None, options=None: 0,
    "single.step": lambda action: 0,
    "single.action_masks": lambda: 0,
    "single.set_opponents": lambda opponents: 0,
    "vector.reset": lambda *, seed=None, options=None: 0,
    "vector.step": lambda actions: 0,
    "vector.action_masks": lambda: 0,
    "vector.set_opponents": lambda opponents: 0,
    "sb3.action_masks": lambda: 0,
    "sb3.set_opponents": lambda opponents: 0,
    "champion.act": lambda observations, masks, rng: 0,
    "champion.probabilities": lambda observations, masks: 0,
    "champion.win_chances": lambda observations, masks: 0,
}
LEARNER_DEFAULTS = {
    "rules": "classic",
    "opponents": "greedy",
    "seat": "random",
    "reward": "win",
    "on_illegal": "forfeit",
    "skip_forced": False,
    "render_mode": None,
}


def as_json(value):
    return json.loads(json.dumps(value))


def parameters(function):
    """Those that can be given by place, in order; those given only by name; whether any name is."""
    found = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in found]
    return (
        [each for each in plain if each.kind <= each.POSITIONAL_OR_KEYWORD],
        [each for each in plain if each.kind == each.KEYWORD_ONLY],
        any(each.kind == each.VAR_KEYWORD for each in plain),
    )


def assert_takes_every_call(function, model):
    (placed, named, is_open), (old_placed, old_named, was_open) = map(parameters, (function, model))
    # A parameter that every released call had to give may gain a default.
    placed[: len(old_placed)] = [
        new.replace(default=new.empty) if old.default is old.empty else new
        for new, old in zip(placed, old_placed, strict=False)
    ]
    assert placed[: len(old_placed)] == old_placed
    assert [each for each in old_named if each not in named] == []
    assert is_open or not was_open
    added = [each for each in placed + named if each not in old_placed + old_named]
    assert [each for each in added if each.default is each.empty] == []


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_keeps_its_parameters_and_adds_only_optional_ones(name):
    assert_takes_every_call(pkgutil.resolve_name(name), SIGNATURES[name])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_keeps_its_parameters_and_adds_only_optional_ones(name):
    maker, method = name.split(".")
    assert_takes_every_call(getattr(MAKERS[maker](), method), METHODS[name])


@pytest.mark.parametrize("module", NAMES["constants"])
def test_constants_keep_their_values(module):
    expected, imported = NAMES["constants"][module], pkgutil.resolve_name(f"uno_env.{module}:")
    assert getattr(uno_env, module) is imported
    assert as_json({name: getattr(imported, name) for name in expected}) == expected


def test_fields_keep_their_places_and_scales():
    for name, expected in NAMES["fields"].items():
        field = layout.FIELDS[name]
        assert as_json({key: getattr(field, key) for key in expected}) == expected, name
    sums = Checksums()
    sums.add(UNITS=layout.UNITS, HIGHS=layout.HIGHS)
    assert sums.result() == NAMES["arrays"]


def test_a_star_import_gives_the_released_names():
    assert set(uno_env.__all__) >= {
        *("Rules", "Game", "GameBatch", "env", "decode_observation", "Policy", "ScriptedPlayer"),
        *("SCRIPTED_PLAYERS", "UnoError", "IllegalActionError", "actions", "cards", "layout"),
    }
    assert set(uno_agents.__all__) >= {
        *("load", "win_rate", "sb3_vec_env", "read_records", "record_arrays")
    }


def test_errors_are_caught_as_they_were():
    assert issubclass(uno_env.IllegalActionError, uno_env.UnoError)
    assert issubclass(uno_env.UnoError, ValueError)


def test_the_scripted_players_keep_their_names():
    assert tuple(uno_env.SCRIPTED_PLAYERS[:4]) == ("random", "casual", "saver", "greedy")


@pytest.mark.parametrize("preset", NAMES["presets"])
def test_a_preset_keeps_its_options(preset):
    expected = NAMES["options"] | NAMES["presets"][preset]
    rules = Rules.preset(preset)
    assert {key: rules.to_dict()[key] for key in expected} == expected
    assert Rules.resolve(expected) == rules
    plain = expected.keys() - {"preset", "custom_cards"}
    assert {key: getattr(rules, key) for key in plain} == {key: expected[key] for key in plain}


@pytest.mark.parametrize(("preset", "first"), [("classic", "red"), ("barbie", "pink")])
def test_actions_keep_their_names_and_ids(preset, first):
    rules, names = Rules.preset(preset), [name.replace("red", first) for name in NAMES["actions"]]
    assert list(rules.actions) == names
    assert [rules.action_id(name) for name in names] == list(range(79))
    assert tuple(rules.colors) == (first, "yellow", "green", "blue")


def test_cards_keep_their_short_forms():
    ids = {"R5": 5, "red 5": 5, "blue +2": 51, "W": 52, "+4": 53, "Wild Draw 4": 53}
    assert {name: Rules.preset().action_id(name) for name in ids} == ids


@pytest.mark.parametrize("option", NAMES["values"])
def test_an_option_takes_its_released_words_and_limits(option):
    # Only the largest deck leaves enough cards after the largest hands.
    wilds = {"swap_hands": 4, "shuffle_hands": 4, "played_with_too_much": 4}
    for value in NAMES["values"][option]:
        rules = Rules.preset("classic-swap", **wilds | {option: value})
        assert getattr(rules, option) == value


def test_a_rule_file_takes_the_released_spellings(tmp_path):
    file = tmp_path / "table.toml"
    file.write_text('preset = "CLASSIC_SWAP"\n"Jump In" = true\ntarget_score = "none"\n')
    expected = Rules.preset("classic-swap", jump_in=True, players=3)
    assert Rules.load(file, players=3) == Rules.resolve(str(file), players=3) == expected


def test_every_interface_takes_every_option_as_a_keyword():
    options = NAMES["options"] | {"players": 3}
    del options["preset"]
    makers = [Game, GameBatch, *(MAKERS[name] for name in ("aec", "single", "vector", "sb3"))]
    for make in makers:
        assert make(**options).rules == Rules.preset(players=3)


@pytest.mark.parametrize("maker", ["single", "vector", "sb3"])
def test_a_learners_environment_takes_its_released_settings(maker):
    assert MAKERS[maker](**LEARNER_DEFAULTS).rules == Rules.preset()


@pytest.mark.parametrize("maker", ["aec", "single"])
def test_the_render_modes_stay(maker, capsys):
    shown = {}
    for mode in ("ansi", "human", "rgb_array"):
        env = MAKERS[maker](render_mode=mode)
        env.reset(seed=0)
        shown[mode] = env.render()
    assert isinstance(shown["ansi"], str)
    assert capsys.readouterr().out
    assert (shown["rgb_array"].shape, shown["rgb_array"].dtype) == ((640, 1120, 3), np.uint8)


def test_the_environments_keep_their_ids():
    assert gymnasium.make("uno_env:uno_env/Uno-v0").spec.id == "uno_env/Uno-v0"
    if hasattr(pettingzoo, "make"):  # from PettingZoo 1.27
        assert pettingzoo.make("aec", "uno_env/uno-v0").possible_agents == ["player_0", "player_1"]


def test_a_batch_keeps_its_buffers_and_copies():
    batch = GameBatch("classic", 2, [5, 6], players=3)
    observations, masks = buffers = tuple(map(np.zeros_like, batch.observe()))
    batch.observe(out=buffers)
    game = Game("classic", 6, players=3)
    for copy in (game.copy(), batch.game(1)):
        observation, mask = copy.observe(copy.to_move)
        assert np.array_equal(observation, observations[1])
        assert np.array_equal(mask, masks[1])
    assert batch.players == 3


def test_a_win_rate_keeps_its_members():
    result = uno_agents.win_rate(uno_agents.load("greedy"), uno_agents.load("casual"), games=19)
    assert (result.games, result.truncated, result.rate) == (20, 0, result.wins / 20)
    assert result.low < result.rate < result.high


def test_every_kind_of_spec_names_a_player(tmp_path, monkeypatch):
    code = "import uno_env\n\ndef make(rules):\n    return uno_env.ScriptedPlayer('saver')\n"
    (tmp_path / "released_player.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    own = [f"{tmp_path / 'released_player.py'}:make", "released_player:make"]
    for spec in ["champion", "search:greedy", "search@2:champion", *own]:
        assert isinstance(uno_agents.load(spec), uno_env.Policy), spec
