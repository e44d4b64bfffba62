"""What the released manual shows of training, ranking and players in Python still works."""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import uno_agents
import uno_env
from tests.release.test_names import assert_takes_every_call
from uno_env import Game, GameBatch, Rules

# Each lambda stands for the released parameters.
SIGNATURES = {
    "uno_env:Game.history": lambda self, seat: 0,
    "uno_env:Game.public_history": lambda self: 0,
    "uno_env:Game.events": lambda self, seat: 0,
    "uno_env:Game.information_state": lambda self, seat: 0,
    "uno_env:Game.describe": lambda self, seat: 0,
    "uno_env:Game.context": lambda self: 0,
    "uno_env:GameBatch.events": lambda self, rows=None, seats=None, *, finished=False: 0,
    "uno_env:GameBatch.new_events": lambda self, rows=None, seats=None: 0,
    "uno_env:GameBatch.context": lambda self, rows=None: 0,
    "uno_env:CanonicalPlayer": lambda policy: 0,
    "uno_env:parse_action": lambda reply, legal_actions, rules="classic": 0,
    "uno_env:determinize": lambda rules, observations, masks, seed=None: 0,
    "uno_env:openspiel": lambda rules="classic", **options: 0,
    "uno_agents:load": lambda spec, rules="classic", *, trust_code=False: 0,
    "uno_agents:exploitability": lambda player, rules="tiny", *, trust_code=False: 0,
    "uno_agents:TextPlayer": lambda ask, rules="classic", concurrency=8: 0,
    "uno_agents:train": lambda *, model=None, rules=None, players=None, set=None, mix=None,
        minutes=None, steps=None, out=None, resume=None, algo=None, opponent=None, init=None,
        tune=None, keep_every=None, config=None, seed=None, device=None, threads=None,
        trust_code=None, on_fault=None, decision_seconds=None, player_memory=None: 0,
    "uno_agents:evaluate": lambda entrants=(), *, rules="classic", players=None, set=None,
        games=None, precision=None, sprt=False, margin=None, mixed=False, anchor=None, group=None,
        latex=False, record=0, seed=0, out=None, threads=None, ray_address=None, trust_code=False,
        on_fault="fail", decision_seconds=None, player_memory=None, drop=None, replace=None: 0,
}  # fmt: skip
QUICK = {"steps": 1, "set": {"max_turns": 9}, "out": "run"}
SMALL = {"minibatch": 16, "horizon": 2}

pytestmark = pytest.mark.usefixtures("uno")  # for an empty folder and short progress reports


class Hooked(uno_agents.Model):
    """Has every optional member of the manual's table but a memory."""

    view, learning_rate_scale = "compact", 0.5

    def __init__(self, inputs, actions, width=8, sizes=(1,), word="a"):
        super().__init__()
        assert (inputs, actions, width, list(sizes), word) == (494, 79, 4, [2, 3], "b")
        self.policy = nn.Linear(60, actions)
        self.critic = nn.Sequential(nn.Linear(60, width), nn.ReLU(), nn.Linear(width, 1))

    def prepare(self, observations, masks, device):
        assert observations.dtype == np.int8
        return torch.tensor(observations[:, :60], dtype=torch.float32, device=device)

    def forward(self, observations, masks):
        assert masks.dtype == torch.bool
        return self.policy(observations)

    def forward_with_losses(self, observations, masks, targets):
        assert targets.wins.shape == targets.actions.shape == (len(masks),)
        assert torch.equal(targets.hands[:, 0].float(), observations)
        logits = self(observations, masks)
        return logits, {"mine": 0 * logits.sum() + 3}

    def critic_inputs(self, games, rows, compact, device):
        return torch.tensor(games.hands[rows].reshape(-1, 60), dtype=torch.float32, device=device)

    def win_chances(self, observations, masks):
        return torch.full((len(masks),), 0.25)

    def beliefs(self, observations, masks):
        return torch.ones(len(masks), 60)


class First:
    def act(self, observations, masks, rng):
        assert (observations.dtype, masks.dtype) == (np.float32, np.int8)
        assert isinstance(rng, np.random.Generator)
        actions = masks.argmax(axis=1)
        observations[:], masks[:] = 0, 0  # a player may overwrite them
        return actions


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_keeps_its_parameters_and_adds_only_optional_ones(name):
    assert_takes_every_call(pkgutil.resolve_name(name), SIGNATURES[name])


def test_a_star_import_gives_the_names_of_the_manuals_table():
    assert set(uno_env.__all__) >= {
        *("CanonicalPlayer", "CANONICAL_FIELDS", "Event", "parse_action", "determinize"),
        *("openspiel", "events"),
    }
    assert set(uno_agents.__all__) >= {
        *("Model", "train", "evaluate", "exploitability", "MoveScoringPolicy", "TextPlayer")
    }


def test_a_model_keeps_its_hooks_and_a_run_its_members():
    tune = SMALL | {"model.width": 4, "model.sizes": [2, 3], "model.word": "b"}
    run = uno_agents.train(model=Hooked, tune=tune, keep_every=1, **QUICK)
    assert (run.folder, run.metrics[-1]["steps"]) == (Path("run"), run.steps)
    assert run.seconds > 0
    assert run.metrics[-1]["mine_loss"] == pytest.approx(3)
    assert [path.parent for path in run.snapshots] == [Path("run/snapshots")]
    assert Path("run/model.py").is_file()
    assert run.player.win_chances(*GameBatch(games=2, seed=0).observe()).tolist() == [0.25] * 2


@pytest.mark.slow
@pytest.mark.parametrize("model", ["move-scorer-1", "move-scorer-2", "note-taker", "recurrent"])
def test_the_built_in_models_keep_their_names(model):
    run = uno_agents.train(model=model, tune=SMALL | {"model.width": 8, "soap": 0}, **QUICK)
    assert getattr(run.player, "wants_context", False) == (model in ("note-taker", "recurrent"))


def test_a_player_may_be_a_spec_a_path_an_object_or_a_run():
    tune = SMALL | {"width": 8, "soap": 0}
    run = uno_agents.train(opponent=["self", First(), "greedy"], tune=tune, **QUICK)
    entrants = {"spec": "greedy", "path": Path("run"), "object": First(), "run": run}
    results = uno_agents.evaluate(entrants, games=2, set={"max_turns": 9}, threads=1)
    assert [each["player"] for each in results.players] == list(entrants)
    assert len(results.matchups) == 12
    assert (results.folder / "results.json").is_file()
    assert all(label in str(results) for label in entrants)


def test_a_player_with_a_memory_gets_its_context_and_is_told_to_forget():
    told, forgotten = {}, set()

    class Listener:
        wants_context = True

        def act(self, observations, masks, rng, context):
            for row, key in enumerate(context.keys):
                seat, history = context.seats[row], context.history(row)
                assert told.setdefault(key, seat) == seat
                assert context.tables[row] == Rules.preset("tiny")
                assert isinstance(history[0], uno_env.Event)
            assert context.new_events.shape[::2] == (len(masks), 6)
            return masks.argmax(axis=1)

        def forget(self, keys):
            forgotten.update(keys)

    uno_agents.win_rate(Listener(), uno_agents.load("casual"), "tiny", games=20)
    assert set(told.values()) == {0, 1}
    assert told.keys() <= forgotten


@pytest.mark.parametrize(
    "reply",
    [
        "draw",
        "I could wait, but... **Draw.**",
        "<think>red 5 fits</think>\ndraw",
        "Red 5 fits.\nAnswer: draw",
        '{"action": "draw"}',
    ],
)
def test_a_plain_reply_is_still_read(reply):
    assert uno_env.parse_action(reply, ["red-5", "draw"], "classic") == "draw"


@pytest.mark.parametrize("reply", ["red 5 or draw", "no idea"])
def test_a_reply_without_one_move_still_raises(reply):
    with pytest.raises(uno_env.UnoError):
        uno_env.parse_action(reply, ["red-5", "draw"], "classic")


def test_a_text_player_plays_the_move_that_it_names():
    game = Game.from_position("classic", [["red-1", "red-2"], ["blue-3"]], "red-5", seed=0)
    observation, mask = game.observe(0)
    prompts = []
    player = uno_agents.TextPlayer(lambda prompt: prompts.append(prompt) or "Answer: red 2")
    action = player.act(observation[None], mask[None], np.random.default_rng(0), game.context())
    assert (action.tolist(), prompts) == ([2], [game.describe(0)])


def test_determinized_games_fit_the_observations():
    observations, masks = GameBatch("barbie", 8, 0, players=3).observe()
    games = uno_env.determinize(Rules.preset("barbie", players=3), observations, masks, seed=0)
    assert games.to_move.tolist() == [0] * 8
    assert np.array_equal(games.observe()[1], masks)
    assert np.array_equal(games.hands[:, 0], observations[:, :60])


def test_exploitability_keeps_its_scale():
    assert uno_agents.exploitability("greedy", "tiny") == pytest.approx(0.0643, abs=5e-5)


def test_the_openspiel_game_keeps_its_name_and_its_adapters():
    pyspiel = pytest.importorskip("pyspiel")
    policies = pytest.importorskip("open_spiel.python.policy")
    assert pyspiel.load_game("python_uno(rules=barbie,players=4)").num_players() == 4
    game, greedy = uno_env.openspiel("tiny"), uno_agents.load("greedy")
    state, bots = game.new_initial_state(), [game.as_bot(greedy, seat, 0) for seat in (0, 1)]
    policy = game.as_policy(greedy)
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(state.chance_outcomes()[0][0])
        else:
            action = bots[state.current_player()].step(state)
            assert policy.action_probabilities(state)[action] > 0
            state.apply_action(action)
    assert sorted(state.returns()) == [-1, 1]
    uniform = game.as_player(policies.UniformRandomPolicy(game))
    assert uno_agents.win_rate(uniform, greedy, "tiny", games=2).games == 2
