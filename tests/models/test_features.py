"""The features are declared by name, and their values are those that the weights learned on."""

import hashlib

import numpy as np
import torch

from tests.engine.positions import position
from tests.players.play import TABLES, games_in_play
from uno_agents.models.columns import feature_names
from uno_agents.models.layers import CPU
from uno_agents.models.lookahead.network import LookaheadScorer
from uno_agents.models.model import Targets, hands_in_turn
from uno_agents.models.move_scorer.features.declared import MOVE, SITUATION, as_records
from uno_agents.models.move_scorer.network import MoveScorer, true_beliefs
from uno_agents.models.note_taker.network import NoteTaker
from uno_env import GameBatch, Rules

HOUSE = Rules(
    players=4, target_score=50, scoring="lowest", wild_draw_four="free", stacking="same",
    draw_until_playable=True, forced_play=True, finish_on_number=True, uno_penalty=0,
)  # fmt: skip


def test_every_value_is_the_released_one_bit_for_bit():
    games = games_in_play([*TABLES, HOUSE], games=5000, steps=90)
    observations, masks = games.observe(compact=True)
    decisions = MoveScorer().prepare(observations, masks, CPU)
    hands = Targets(
        torch.zeros(5000),
        None,
        None,
        None,
        torch.from_numpy(hands_in_turn(games, observations)),
        None,
    ).hands
    next_hands = true_beliefs(hands[:, 1], decisions.color_orders)
    seats = MoveScorer().critic_inputs(games, np.arange(5000), observations, CPU)
    features = decisions.situations, decisions.moves, next_hands, seats
    assert [hashlib.sha256(each.numpy().tobytes()).hexdigest()[:16] for each in features] == [
        "94c0439584aceffa",
        "6b2e913c28e76a4f",
        "d9b2ab0d6063598d",
        "6d8092817ea37224",
    ]


def test_a_feature_is_found_by_its_name():
    games = GameBatch.from_games([position("r1 +4 bs", "y1")])
    decisions = MoveScorer().prepare(*games.observe(compact=True), CPU)
    (situation,) = as_records(decisions.situations.numpy(), SITUATION)
    assert (situation["hand"]["holds_three"], situation["hand"]["draw_fours"]) == (1, 1)
    assert situation["neighbors"]["holds_one"].tolist() == [1, 1]
    assert situation["colors"]["skips"].tolist() == [0, 1, 0, 0]
    assert as_records(decisions.moves.numpy(), MOVE)["is_bluff"].tolist() == [0, 1, 0]


def test_the_lookahead_features_are_the_note_takers_of_the_same_names():
    """Those are pinned, so these are too."""
    observations, masks = games_in_play([*TABLES, HOUSE], games=1000, steps=90).observe(
        compact=True
    )
    ours, theirs = LookaheadScorer(), NoteTaker()
    notes = np.zeros((len(masks), theirs.state_size), np.float32)
    own = ours.prepare(observations, masks, CPU)
    whole = theirs.prepare_with_state(observations, masks, notes, CPU)
    for part in (0, 1):  # situations, and moves
        names = feature_names(theirs.feature_records[part])
        columns = [names.index(each) for each in feature_names(ours.feature_records[part])]
        assert own[part].equal(whole[part][:, columns])
