"""A user's model gets all that ours gets, and is named when it misbehaves."""

import json
import signal

import numpy as np
import pytest
import torch

import uno_agents
from tests.players.play import TABLES, games_in_play
from tests.runs.helpers import ROLLOUT, TINY_FLAGS, same, tiny_run, weights, write_model
from uno_agents.models.checkpoint import read_tensors
from uno_agents.models.lookahead.network import LookaheadScorer
from uno_agents.models.model import Targets, hands_in_turn
from uno_agents.models.move_scorer.network import MoveScorer
from uno_agents.models.views import in_view
from uno_agents.runs.algorithm_learner import AlgorithmLearner
from uno_env import Game, GameBatch, Rules, UnoError
from uno_env.cards import CARD_COUNT

pytestmark = pytest.mark.usefixtures("quick_reports", "forked_children")

EVERYTHING = """
def __init__(self, inputs, actions, width=24):
    super().__init__()
    self.body = nn.Sequential(
        nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(0.1), nn.ReLU()
    )
    self.head, self.hand = nn.Linear(width, actions), nn.Linear(width, 60)
    self.critic = nn.Sequential(self.body, nn.Linear(width, 1))

def forward_with_losses(self, observations, masks, targets):
    assert masks.gather(1, targets.actions[:, None]).all()
    hidden = self.body(observations)
    return self.head(hidden), {"hand": (self.hand(hidden) - targets.hands[:, 1]).square().mean()}

def beliefs(self, observations, masks):
    return self.hand(self.body(observations)).clamp(min=0.01)
"""
MIX = [Rules(players=3, target_score=50, max_turns=40), {"preset": "barbie", "max_turns": 40}]


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", 'view = "raw"', EVERYTHING], ids=["plain", "raw", "all"])
def test_a_model_resumes_exactly_on_a_mix_against_a_pool_and_searches(tmp_path, more):
    model = write_model(tmp_path / "mine.py", more)
    flags = {"model": model, "mix": MIX, "opponent": ["self", "past", "casual"], "set": None}
    flags |= {"keep_every": ROLLOUT, "tune": {"averaging": 0.5}}
    whole = tiny_run(tmp_path / "whole", 4, **flags)
    with pytest.MonkeyPatch.context() as patch:
        stop_after_two_rollouts(patch)
        with pytest.raises(KeyboardInterrupt):
            tiny_run(tmp_path / "broken", 4, **flags)
    assert read_tensors(tmp_path / "broken/resume.safetensors").metadata["steps"] == 2 * ROLLOUT
    broken = uno_agents.train(resume=tmp_path / "broken", trust_code=True)
    assert same(weights(broken.folder), weights(whole.folder))
    assert ("hand_loss" in whole.metrics[-1]) == (more == EVERYTHING)

    observations, masks = games_in_play(MIX[0], games=6, steps=3).observe()
    for spec in (str(whole.folder), f"search@4:{whole.snapshots[0]}"):
        player = uno_agents.load(spec, MIX[0], trust_code=True)
        assert masks[np.arange(6), player.act(observations, masks, np.random.default_rng(0))].all()


def stop_after_two_rollouts(patch):
    advance = AlgorithmLearner.advance

    def advance_and_stop(learner, progress):
        if learner.steps == ROLLOUT:
            signal.raise_signal(signal.SIGINT)
        return advance(learner, progress)

    patch.setattr(AlgorithmLearner, "advance", advance_and_stop)


@pytest.mark.slow
def test_a_plain_model_learns(tmp_path):
    model = write_model(tmp_path / "mine.py")
    run = uno_agents.train(model=model, steps=500_000, tune={"width": 64}, out=tmp_path / "run")
    assert uno_agents.win_rate(run.player, uno_agents.load("casual"), games=2000).low > 0.55


def test_ours_is_one_such_model(tmp_path):
    class Renamed(LookaheadScorer):
        pass

    ours, theirs = tiny_run(tmp_path / "a", 2), tiny_run(tmp_path / "b", 2, model=Renamed)
    assert same(weights(ours.folder), weights(theirs.folder))
    facts = [read_tensors(run.folder / "policy.safetensors").metadata for run in (ours, theirs)]
    assert [each["architecture"] for each in facts] == ["move-scorer-4", "Renamed"]


@pytest.mark.slow
def test_the_commands_take_a_model_and_run_its_code_only_when_trusted(uno, tmp_path):
    write_model(tmp_path / "mine.py", "open('ran', 'w').close()")
    table, tiny = "--set max_turns=30", " ".join(TINY_FLAGS[2:])
    line = f"train --model mine.py:Mine --tune model.width=12 --steps 1 {table} {tiny} --out run"
    status, out, _ = uno(line)
    assert (status, out.split()[-1]) == (0, "--trust-code")
    assert json.loads((tmp_path / "run/run.json").read_text())["settings"]["model.width"] == 12
    assert uno(f"evaluate greedy casual --games 2 --record 1 {table} --out games")[0] == 0

    (tmp_path / "mine.py").write_text("the run has its own copy")
    for line in [
        f"evaluate run search@2:run --games 2 --threads 1 {table}",
        f"train --resume run --steps {2 * ROLLOUT}",
        f"train --init run --steps 1 {table} {tiny}",
        f"train --opponent run --steps 1 {table} {tiny}",
        "train --config run/run.json",
        "exploit run --steps 1 --games 2 --set max_turns=4",
        f"advise --hand R5,R6 --top R7 --opponents 3 --coach run --deals 2 {table}",
        "replay games/games/casual-v-greedy.jsonl --coach run",
    ]:
        (tmp_path / "ran").unlink()
        status, _, err = uno(line)
        assert (status, (tmp_path / "ran").exists()) == (2, False), line
        assert "would run the code in run/model.py" in err
        assert "--trust-code" in err
        status, _, err = uno(f"{line} --trust-code")
        assert status == 0, err
    assert "--trust-code" in uno("play run")[2]


def returning(logits):
    return f"def forward(self, observations, masks):\n    return {logits}"


def with_loss(losses):
    return f"def forward_with_losses(self, x, masks, targets):\n    return self(x, masks), {losses}"


def with_critic(critic):
    return (
        "def __init__(self, inputs, actions, width):\n    super().__init__()\n"
        "    self.body, self.head = nn.Identity(), nn.Linear(inputs, actions)\n"
        f"    self.critic = {critic}"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "message"),
    [
        (returning("self.body(observations)"), r"shape \(8, 16\) from forward.*\(8, 79\)"),
        (returning("masks, masks"), "returned a tuple from forward"),
        (returning("self.head(self.body(observations)) * torch.nan"), "NaN .* in its logits"),
        (returning("self.head(observations)"), r"RuntimeError: .*\(mine.py, line 17\) in forward"),
        (returning("exit()"), "raised SystemExit"),
        (with_loss("{'mine': x[:, 0]}"), r"the loss 'mine' as a float tensor of shape \(\)"),
        (with_loss("{'value': x.sum()}"), "other than PPO's own"),
        (with_loss("{'mine': (0 * self.head.bias).sqrt().sum()}"), "NaN .* their gradients"),
        (with_loss("x.sum()"), r"must return \(logits, a dict of losses\)"),
        (with_critic("nn.Linear(inputs, 2)"), r"ending in nn.Linear\(width, 1\)"),
        (with_critic("nn.Linear(5, 1)"), "in its critic, which reads a row for each seat"),
        ("def __init__(self, width=1): pass", "takes no arguments after inputs and actions"),
        ("def __init__(self, inputs, actions, width, heads): pass", "--tune model.heads="),
        ("def __init__(self, inputs, actions, widths=1): pass", "Did you mean 'widths'"),
        ("def __init__(self, inputs, actions, width): 1 / 0", "ZeroDivisionError.*line 16"),
        ("view = 'canonicl'", "Did you mean 'canonical'"),
    ],
)
def test_a_faulty_model_is_named_before_it_has_a_folder(tmp_path, more, message):
    with pytest.raises(UnoError, match=message) as raised:
        tiny_run(tmp_path / "run", model=write_model(tmp_path / "mine.py", more))
    assert "Mine" in str(raised.value)
    assert not (tmp_path / "run").exists()


def test_a_model_that_goes_wrong_later_harms_no_file(tmp_path):
    more = returning(f"self.head(self.body(observations)) / (not Path(r'{tmp_path}/x').exists())")
    model = write_model(tmp_path / "mine.py", f"global Path\nfrom pathlib import Path\n{more}")
    run = tiny_run(tmp_path / "run", model=model)
    before = {path: path.read_bytes() for path in run.folder.glob("*.*")}
    (tmp_path / "x").touch()
    with pytest.raises(UnoError, match="The model Mine gave NaN"):
        uno_agents.train(resume=run.folder, steps=3 * ROLLOUT, trust_code=True)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (torch.nn.Linear, "a subclass of uno_agents.Model"),
        (MoveScorer(), "Give the class"),
        ("mine.py", "as in mine.py:NAME"),
        ("nowhere.py:Mine", "There is no file"),
        ("no_such_module:Mine", "ModuleNotFoundError"),
        ("move-scorr-1", "Did you mean 'move-scorer-1'"),
    ],
)
def test_what_is_no_model_is_refused(tmp_path, model, message):
    with pytest.raises(UnoError, match=message):
        tiny_run(tmp_path / "run", model=model)


@pytest.mark.parametrize("view", ["raw", "canonical"])
def test_the_targets_hands_are_in_turn_order_and_numbered_as_the_view_is(view):
    games = games_in_play(TABLES, games=60)
    compact, masks = games.observe(compact=True)
    viewed = in_view(view, compact, masks)
    card_ids = None if view == "raw" else torch.tensor(viewed.action_ids[:, :CARD_COUNT])
    in_turn = torch.from_numpy(hands_in_turn(games, compact))
    hands = Targets(torch.zeros(60), None, None, None, in_turn, card_ids).hands.numpy()
    own = viewed.observations[:, :CARD_COUNT] * (4 if view == "canonical" else 1)
    assert (hands[:, 0] == own).all()
    for row in range(60):
        game, sizes = games.game(row), games.hands[row].sum(axis=1)
        seats = (game.to_move + game.direction * np.arange(game.rules.players)) % game.rules.players
        assert (
            np.trim_zeros(hands[row].sum(axis=1), "b").tolist()
            == np.trim_zeros(sizes[seats], "b").tolist()
        )


def test_a_canonical_models_beliefs_come_back_as_raw_cards(tmp_path):
    model = write_model(tmp_path / "mine.py", "def beliefs(self, x, masks): return 4 * x[:, :60]")
    game = Game.from_position("classic", [["green-7", "blue-2", "blue-2"], ["red-1"]], "green-3")
    observations, masks = GameBatch.from_games([game]).observe()
    beliefs = tiny_run(tmp_path / "run", model=model).player.beliefs(observations, masks)
    assert (beliefs == observations[:, :CARD_COUNT]).all()
