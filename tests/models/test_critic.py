import numba
import numpy as np
import pytest
import torch

from tests.players.play import TABLES, games_in_play
from uno_agents import load
from uno_agents.models.architecture import Architecture
from uno_agents.models.move_scorer.features.hands import (
    SUMMARY_SIZE,
    count_groups,
    share_unanswered,
    summarize_hand,
)
from uno_agents.models.move_scorer.network import MoveScorer
from uno_agents.players.neural import NetworkPlayer
from uno_env import Game, GameBatch, Rules, layout

FOUR = Rules(players=4)
HANDS = [["red-1", "blue-2"], ["green-3", "red-4"], ["yellow-5", "green-6"], ["blue-7", "red-8"]]


def judged(player, hands, **position):
    game = Game.from_position(FOUR, hands, "red-9", seed=0, **position)
    return player.values(GameBatch.from_games([game]), np.array([0]))[0, :4]


summarize, unanswered, groups = map(numba.njit, (summarize_hand, share_unanswered, count_groups))


def summary(*names):
    hand = np.bincount([FOUR.actions.index(name) for name in names], minlength=60)
    out = np.empty(SUMMARY_SIZE, np.int64)
    summarize(hand, 0 * hand, out)
    return out


@pytest.fixture
def untrained():
    return NetworkPlayer(Architecture(options={"width": 32}).build())


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_the_seats_at_the_table_share_one_win(untrained, rules):
    chances = untrained.values(games_in_play(rules), np.arange(0, 200, 2))
    assert chances[:, : rules.players].sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (chances[:, : rules.players] > 0).all()


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_every_feature_is_written_and_of_modest_size(rules):
    games = games_in_play(rules)
    seen = games.observe(compact=True)[0]
    features = MoveScorer().critic_inputs(games, np.arange(200), seen, torch.device("cpu"))
    assert len(features) == 200 * rules.players
    assert features.abs().max() < 10


def test_a_row_is_judged_alike_alone_and_among_other_tables(untrained):
    games = games_in_play(TABLES, games=12)
    alone = [untrained.values(games, np.array([row]))[0] for row in range(12)]
    assert untrained.values(games, np.arange(12)) == pytest.approx(np.array(alone), abs=1e-6)


def test_the_seat_numbers_make_no_difference(untrained):
    moved = judged(untrained, HANDS[-1:] + HANDS[:-1], to_move=1)
    assert moved == pytest.approx(np.roll(judged(untrained, HANDS), 1), abs=1e-6)


def test_the_direction_makes_no_difference(untrained):
    mirror = [0, 3, 2, 1]
    mirrored = judged(untrained, [HANDS[seat] for seat in mirror], direction=-1)
    assert mirrored == pytest.approx(judged(untrained, HANDS)[mirror], abs=1e-6)


def test_the_hand_across_the_table_counts():
    champion = load("champion")
    strong = judged(champion, [*HANDS[:2], ["wild", "wild-draw-four"], HANDS[3]])
    assert strong[2] > judged(champion, HANDS)[2] + 0.15


def test_a_card_is_answered_by_its_color_or_its_rank():
    hand = summary("red-1", "blue-2", "green-3", "green-4", "wild")
    assert unanswered(hand, summary("red-9", "yellow-3", "wild")) == 0.5


def test_shared_ranks_join_colors_through_any_chain():
    chain = "red-1", "yellow-1", "yellow-2", "blue-2", "blue-3", "green-3"
    assert groups(summary(*chain)) == 1
    assert groups(summary(*chain[:2], *chain[4:])) == 2
    assert groups(summary("red-1", "blue-2", "green-3", "wild")) == 3
    assert groups(summary("wild")) == 0


def test_known_cards_are_those_that_the_viewer_observes():
    games = games_in_play(Rules(), games=500)
    observed = layout.FIELDS["known"].of(games.observe(compact=True)[0])[:, 0]
    assert observed.any()
    assert (games.known[np.arange(500), 1 - games.to_move, games.to_move] == observed).all()
    assert not games.known.flags.writeable
