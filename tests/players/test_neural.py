import copy
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.engine.positions import sampled_positions
from tests.players.play import TABLES, games_in_play
from uno_agents import load
from uno_agents.models.architecture import Architecture
from uno_agents.models.checkpoint import save_model, write_tensors
from uno_agents.players.neural import NetworkPlayer
from uno_env import Game, GameBatch, UnoError
from uno_env.actions import CHALLENGE, DRAW
from uno_env.support.arrays import sample_places


@pytest.fixture(scope="module")
def player():
    architecture = Architecture(options={"width": 16, "depth": 2})
    return NetworkPlayer(architecture.build(seed=1), architecture)


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_weights_fall_on_legal_actions_only(player, rules):
    observations, masks = games_in_play(rules).observe()
    weights = player.probabilities(observations, masks)
    assert weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert ((weights > 0) == masks).all()
    actions = player.act(observations, masks, np.random.default_rng(0))
    assert masks[np.arange(len(masks)), actions].all()


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_the_critic_shares_the_win_among_the_seats_at_the_table(player, rules):
    chances = player.values(games_in_play(rules), np.arange(200))
    assert chances[:, : rules.players].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_renaming_colors_and_numbers_changes_nothing():
    def weights(hand, top):
        game = Game.from_position("classic", [hand, ["wild", "wild"]], top, seed=0)
        observation, mask = game.observe(0)
        found = load("champion").probabilities(observation[None], mask[None])[0]
        return [found[game.rules.action_id(name)] for name in [*hand, "draw"]]

    first = weights(["red-1", "red-skip", "blue-5", "blue-7", "green-1"], "red-5")
    second = weights(["green-9", "green-skip", "red-2", "red-3", "yellow-9"], "green-2")
    assert first == pytest.approx(second, abs=1e-4)


def test_a_challenge_is_drawn_by_its_probability(player):
    game = Game.from_position(
        "classic", [["wild-draw-four", "red-1", "red-2"], ["red-3"]], "blue-4"
    )
    game.step("wild-draw-four")
    game.step("color:red")
    observations, masks = (np.tile(part, (4000, 1)) for part in game.observe(1))
    chance = player.probabilities(observations, masks)[0, CHALLENGE]
    actions = player.act(observations, masks, np.random.default_rng(0))
    assert 0.1 < chance < 0.9
    assert (actions == CHALLENGE).mean() == pytest.approx(chance, abs=0.03)


def test_sampling_follows_the_weights_and_skips_empty_places():
    weights = np.tile(np.array([0, 0.25, 0, 0.75, 0], np.float32), (8000, 1))
    counts = np.bincount(sample_places(weights, np.random.default_rng(0)), minlength=5)
    assert counts[[0, 2, 4]].sum() == 0
    assert counts[1] / 8000 == pytest.approx(0.25, abs=0.02)


def test_wrong_shapes_and_empty_masks_are_refused(player):
    observations, masks = games_in_play(TABLES[0], games=3).observe()
    with pytest.raises(UnoError, match=r"observation\[None\]"):
        player.act(observations[0], masks[0], np.random.default_rng(0))
    masks[1] = 0
    with pytest.raises(UnoError, match="Mask 1 has no legal action"):
        player.act(observations, masks, np.random.default_rng(0))


@pytest.mark.parametrize("spoil", [lambda x: x * 0, lambda x: x - 3, lambda x: x * 40])
def test_numbers_that_are_no_observation_are_refused(player, spoil):
    observations, masks = games_in_play(TABLES[0], games=3).observe()
    with pytest.raises(UnoError, match="not observations"):
        player.probabilities(spoil(observations), masks)


@pytest.mark.slow
def test_a_model_plays_the_same_in_a_new_process_and_another_folder(player, tmp_path):
    (tmp_path / "moved").mkdir()
    save_model(tmp_path / "policy.safetensors", player.network, player.architecture, {})
    code = (
        "import uno_agents, uno_env;"
        "seen = uno_env.GameBatch('barbie', 50, 3).observe();"
        "print(uno_agents.load('..').probabilities(*seen).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "moved")
    assert (
        json.loads(printed) == player.probabilities(*GameBatch("barbie", 50, 3).observe()).tolist()
    )


def test_bad_checkpoints_are_explained(player, tmp_path):
    path = tmp_path / "policy.safetensors"
    save_model(path, player.network, player.architecture, {})
    whole = path.read_bytes()
    for length in (0, 5, 200, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(UnoError, match="cut off, damaged or not a checkpoint"):
            load(tmp_path)
    torch.save(player.network.state_dict(), path)
    with pytest.raises(UnoError, match="not a checkpoint"):
        load(path)
    write_tensors(path, {"other": torch.zeros(1)}, {})
    with pytest.raises(UnoError, match="does not hold a policy"):
        load(path)
    write_tensors(path, {"other": torch.zeros(1)}, {"environment_version": 7})
    with pytest.raises(UnoError, match="environment_version 7.*Upgrade"):  # noqa: RUF043
        load(path)
    spoiled = {name: tensor * torch.nan for name, tensor in player.network.state_dict().items()}
    write_tensors(path, spoiled, {"shape": {"width": 16, "depth": 2}})
    with pytest.raises(UnoError, match="not numbers"):
        load(path)


def test_champion_has_chances_at_every_table_and_deck():
    champion = load("champion")
    for game, _ in sampled_positions(games=60, every=20):
        chances = champion.action_chances(*(each[None] for each in game.observe(game.to_move)))
        assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_lone_decision_is_weighed_as_in_a_batch(rules):
    champion, (observations, masks) = load("champion"), games_in_play(rules).observe()
    together = champion.probabilities(observations, masks)
    for size in (1, 5):
        parts = zip(*(np.split(each, 200 // size) for each in (observations, masks)), strict=True)
        apart = np.concatenate([champion.probabilities(*part) for part in parts])
        np.testing.assert_allclose(apart, together, rtol=0, atol=1e-5)


def test_a_lone_decision_follows_changed_weights_in_a_copy_too():
    seen = [each[None] for each in Game("classic", 0).observe(Game("classic", 0).to_move)]
    original = NetworkPlayer(Architecture().build())
    before = original.probabilities(*seen)
    for player in (copy.deepcopy(original), original):
        assert (player.probabilities(*seen) == before).all()
        player.network.leaning.data.zero_()
        assert (zeroed := player.probabilities(*seen))[0, DRAW] > 2 * before[0, DRAW]
        player.network.leaning.data = player.network.leaning.data + torch.arange(67)
        assert (player.probabilities(*seen) != zeroed).any()


@pytest.mark.parametrize(("weight", "are_equal"), [(0, True), (1, False)])
def test_beliefs_that_were_not_trained_favor_no_card(weight, are_equal):
    network = Architecture.of("move-scorer-3").with_options({"guess_weight": weight}).build()
    beliefs = NetworkPlayer(network).beliefs(*GameBatch(games=4, seed=0).observe())
    assert (beliefs == beliefs[:, :1]).all() == are_equal
