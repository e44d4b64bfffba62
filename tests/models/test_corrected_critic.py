"""New critics read a true bluff flag and true links. Stored ones read what they learned on."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components

from tests.runs.helpers import tiny_run, write_model
from uno_agents import load, train
from uno_agents.models.move_scorer.features.declared import SEAT, as_records, size_of
from uno_agents.models.note_taker.features import declared
from uno_env import Game, GameBatch, Rules, ScriptedPlayer, actions, layout

pytestmark = pytest.mark.usefixtures("quick_reports")

STORED = Path(__file__).parents[1] / "stored"
TABLES = [
    Rules.preset("barbie", hand_size=3),
    Rules.preset("barbie", players=3, stacking="any", hand_size=3),
    Rules(players=4, hand_size=2, stacking="same", wild_draw_four="free"),
]


def seats_of(player, games, record=SEAT):
    rows, compact = np.arange(len(games)), games.observe(compact=True)[0]
    inputs = player.network.critic_inputs(games, rows, compact, torch.device("cpu"))
    whole = np.zeros((len(inputs), size_of(record)), np.float32)
    whole[:, player.network.critic.seat_columns.read] = inputs.numpy()
    return as_records(whole, record)


def new_player(folder, model):
    if model == "own":
        model = write_model(folder / "mine.py")
    return load(tiny_run(folder / "run", model=model).folder, trust_code=True)


@pytest.mark.slow
@pytest.mark.parametrize("model", [None, "recurrent", "note-taker", "own"])
def test_the_bluff_flag_is_what_a_challenge_would_show(tmp_path, model):
    player, rng, outcomes = new_player(tmp_path, model), np.random.default_rng(0), []
    games = GameBatch(TABLES, 600, 0)
    for _ in range(60):
        compact, masks = games.observe(compact=True)
        if model == "note-taker":
            flags = seats_of(player, games, declared.SEAT)["is_bluffing"]
        else:
            flags = seats_of(player, games)["moment"]["is_bluffing"]
        by_game = np.split(flags, compact[:, layout.PLAYERS].astype(int).cumsum()[:-1])
        assert not any(each.any() for each in by_game[2::3])  # where nobody may challenge
        for row in np.flatnonzero(masks[:, actions.CHALLENGE]):
            game = games.game(row)
            actor = (game.to_move - game.direction) % game.rules.players
            before = len(game.hand(actor))
            game.step(actions.CHALLENGE)
            outcomes.append(len(game.hand(actor)) > before)
            assert np.flatnonzero(by_game[row]).tolist() == ([actor] if outcomes[-1] else [])
        games.step(ScriptedPlayer("random").act(compact, masks, rng))
    assert min(outcomes.count(True), outcomes.count(False)) > 20


def links_by_order_of_colors(player):
    """Of a hand whose first two colors are joined only through its third."""
    hands = [
        [f"{a}-1", f"{b}-2", f"{c}-1", f"{c}-2"]
        for a, b, c in itertools.permutations(["red", "green", "blue"])
    ]
    games = [Game.from_position("classic", [hand, ["yellow-5"]], "yellow-9") for hand in hands]
    return set(seats_of(player, GameBatch.from_games(games))["holding"]["links"][::2].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("model", [None, "recurrent", "own"])
def test_links_join_a_hands_colors_whatever_their_order(tmp_path, model):
    player, games = new_player(tmp_path, model), GameBatch("barbie", 200, 0)
    assert links_by_order_of_colors(player) == {1}
    holdings = seats_of(player, games)["holding"]
    for hand, holding in zip(games.hands.reshape(400, -1), holdings, strict=True):
        ranks = hand[:52].reshape(4, 13).astype(int)
        ranks = ranks[ranks.any(axis=1)]
        groups, _ = connected_components(ranks @ ranks.T)
        assert (2 * holding["links"], holding["is_connected"]) == (len(ranks) - groups, groups <= 1)


def test_weights_keep_the_features_that_they_learned_on(tmp_path):
    stored = shutil.copytree(STORED / "format-2-soap/run", tmp_path / "stored")
    steps = json.loads((stored / "run.json").read_text())["budget"]["steps"]
    runs = [
        train(resume=stored, steps=2 * steps),
        train(init=stored, steps=1, tune={"minibatch": 8}, out=tmp_path / "tuned"),
        tiny_run(tmp_path / "named", model="move-scorer-2"),
    ]
    for run in runs:
        assert json.loads((run.folder / "run.json").read_text())["architecture"] == "move-scorer-2"
        assert links_by_order_of_colors(run.player) == {0.5, 1}


@pytest.mark.parametrize("sample", ["format-2/run", "format-2-notes/run"])
def test_other_stored_critics_stay_uncorrected(sample):
    assert load(STORED / sample).network.critic.corrected is None
