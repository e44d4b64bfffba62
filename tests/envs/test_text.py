"""`uno_env/UnoText-v0`, and PettingZoo's `view="text"`."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import uno_agents
import uno_env
from uno_env import Game, IllegalActionError, UnoError
from uno_env.rules import PRESETS

ID = "uno_env/UnoText-v0"
HOUSE = {"players": 4, "stacking": "any", "seven_zero": True, "jump_in": True, "max_turns": 60}
TABLES = [{"rules": name} for name in PRESETS] + [
    HOUSE,
    {"players": 4, "scoring": "partners", "target_score": 50, "hand_size": 2},
]


def position():
    return Game.from_position(
        "classic", [["red-1", "red-2"], ["blue-1", "blue-2"]], "red-5", seed=0
    )


def started(**settings):
    env = gymnasium.make(ID, **settings)
    return env, env.reset(seed=0, options={"game": position()})[0]


def started_aec(**settings):
    env = uno_env.env(view="text", **settings)
    env.reset(seed=0, options={"game": position()})
    return env


def any_move(info, mask, rng):
    """A legal action's id, and a reply in the words of the prompt."""
    place = rng.integers(len(info["legal_moves"]))
    return np.flatnonzero(mask)[place], f"Très bien.\nAnswer: {info['legal_moves'][place]}"


@pytest.mark.parametrize("settings", [{}, {"on_illegal": "random", "retries": 1, **HOUSE}], ids=str)
def test_the_checkers_pass(settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, **settings).unwrapped, skip_render_check=bool(settings))
        # Its advice is to use arrays and numbers.
        warnings.filterwarnings("ignore", "(Action|Observation) space for each agent probably")
        warnings.filterwarnings("ignore", "Observation is not a NumPy array")
        api_test(uno_env.env(view="text", **settings), num_cycles=30)
        seed_test(lambda: uno_env.env(view="text", **settings), num_cycles=15)


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_gymnasium_plays_the_games_of_the_array_environment(table):
    reward, skip_forced = ("shaped", True) if len(table) == 1 else ("points", False)
    settings = table | {"opponents": ["casual", "greedy"], "reward": reward, "events": True}
    text, arrays = (
        gymnasium.make(name, skip_forced=skip_forced, **settings) for name in (ID, "uno_env/Uno-v0")
    )
    rng = np.random.default_rng(0)
    for seed in (3, None):
        (prompt, info), (_, expected), result = (
            text.reset(seed=seed),
            arrays.reset(seed=seed),
            [0] * 3,
        )
        while not any(result[1:]):
            assert prompt == arrays.unwrapped.game.describe(expected["seat"])
            action, reply = any_move(info, expected["action_mask"], rng)
            (prompt, *result, info), (_, *same, expected) = text.step(reply), arrays.step(action)
            assert (result, info["events"]) == (same, expected["events"])
            assert (info["action"], info["reply_error"]) == (
                text.unwrapped.rules.actions[action],
                None,
            )
        assert prompt.endswith("The game is over.")
        assert (info["is_success"], info["legal_moves"]) == (expected["is_success"], ())


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_pettingzoo_plays_the_games_of_the_raw_view(table):
    settings = table | {"reward": "shaped", "max_cycles": 25}
    text, arrays = (uno_env.env(view=view, **settings) for view in ("text", "raw"))
    rng = np.random.default_rng(0)
    for seed in (3, None):
        text.reset(seed=seed)
        arrays.reset(seed=seed)
        for agent in arrays.agent_iter():
            (seen, *result, info), (_, *same, _) = text.last(), arrays.last()
            assert (text.agent_selection, result) == (agent, same)
            action = reply = None
            if any(result[1:]):
                assert seen["observation"].endswith("The game is over.")
            else:
                assert seen["observation"] == arrays.game.describe(arrays.game.to_move)
                action, reply = any_move(info, seen["action_mask"], rng)
                sampled = text.action_space(agent).sample(seen["action_mask"])
                assert uno_env.parse_action(sampled, arrays.game.legal_actions(), arrays.rules)
            text.step(reply)
            arrays.step(action)
        assert not text.agents


@pytest.mark.parametrize("reply", ["Answer: blue 9", "", "\ud800 红", None])
def test_a_reply_without_a_legal_move_forfeits_by_default(reply):
    env, _ = started()
    prompt, *result, info = env.step(reply)
    assert (result, info["forfeited"], info["action"]) == ([-1, True, False], True, None)
    assert info["reply_error"]
    assert prompt.endswith("The game is over.")
    with pytest.raises(UnoError, match="Call reset"):
        env.step("draw")

    aec = started_aec()
    aec.step(reply)
    assert aec.rewards == {"player_0": -1, "player_1": 0}
    assert aec.last()[2:] == (True, False, {"action": None, "reply_error": info["reply_error"]})


def test_forfeits_bring_no_advice_about_masks(recwarn):
    env = gymnasium.make(ID)
    for seed in range(8):
        env.reset(seed=seed)
        assert env.step("hm")[2]
    assert not recwarn


def test_with_a_retry_and_random_moves_it_asks_what_a_text_player_asks():
    game, asked = position(), []
    player = uno_agents.TextPlayer(lambda prompt: asked.append(prompt) or "rouge ♥")
    player.act(*(each[None] for each in game.observe(0)), np.random.default_rng(0), game.context())

    env, first = started(retries=1, on_illegal="random")
    second, *result, info = env.step("rouge ♥")
    assert ([first, second], result, info["action"]) == (asked, [0, False, False], None)
    assert second in env.observation_space
    info = env.step("rouge ♥")[-1]
    assert info["reply_error"]
    assert info["action"] in game.legal_actions()

    aec = started_aec(retries=1, on_illegal="random")
    aec.step("rouge ♥")
    assert (aec.agent_selection, aec.last()[0]["observation"]) == ("player_0", second)
    aec.step("rouge ♥")
    assert aec.infos["player_0"]["action"] == info["action"]


def test_a_random_move_is_seeded_and_leaves_the_other_draws_alone():
    def play(replies):
        env = gymnasium.make(ID, opponents="random", on_illegal="random", max_turns=40)
        env.reset(seed=1)
        for reply in replies:
            prompt, _, *ends, info = env.step(reply)
            yield prompt, info["action"]
            if any(ends):
                return

    rambling = list(play(["hm"] * 200))
    assert len({action for _, action in rambling}) > 3
    assert rambling == list(play(["hm"] * 200)) == list(play(action for _, action in rambling))


def test_an_agent_is_told_of_its_own_last_reply_at_its_next_turn():
    env = started_aec(on_illegal="random")
    env.step("red 1")
    env.step("call UNO")
    assert "reply_error" not in env.last()[-1]
    while env.agent_selection == "player_1":
        env.step("hm")
    assert env.last()[-1]["action"] == "uno"
    assert env.infos["player_1"]["reply_error"]


def test_raise_and_an_action_id_change_nothing():
    for env in (started(on_illegal="raise")[0], started_aec(on_illegal="raise")):
        for reply, message in [("red 1 or red 2", "could mean"), (1, "A reply is text")]:
            with pytest.raises(IllegalActionError, match=message):
                env.step(reply)
        assert env.unwrapped.game.describe(0) == position().describe(0)


def test_a_copy_made_in_play_goes_on_alike():
    for env in (started(on_illegal="random")[0], started_aec(on_illegal="random")):
        copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
        for each in copies:
            each.step("hm")
        assert len({each.unwrapped.game.describe(0) for each in copies}) == 1


def test_vector_environments_take_a_reply_for_each_game():
    envs = gymnasium.make_vec(ID, 3, rules="small", on_illegal="random")
    envs.reset(seed=0)
    ended = 0
    for _ in range(20):
        prompts, _, terminated, _, _ = envs.step(("Answer: draw", "hm", "Answer: wild"))
        ended += terminated.sum()
    assert ended
    assert all(prompt.startswith("You are playing UNO") for prompt in prompts)
    with pytest.raises(ValueError, match="shared_memory=False"):
        gymnasium.make_vec(ID, 2, vectorization_mode="async")


def test_bad_settings_are_explained():
    with pytest.raises(UnoError, match="Did you mean 'text'"):
        uno_env.env(view="texts")
    with pytest.raises(UnoError, match="raise, forfeit, random"):
        gymnasium.make(ID, on_illegal="ignore")
    with pytest.raises(UnoError, match="retries"):
        uno_env.env(view="text", retries=-1)
    with pytest.raises(UnoError, match="Call reset"):
        gymnasium.make(ID).unwrapped.step("draw")
