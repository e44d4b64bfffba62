import numpy as np
import pytest

from tests.players.play import TABLES, choice, games_in_play
from uno_agents import load
from uno_agents.analysis.search import SuccessiveElimination
from uno_env import Game


def sure_win():
    """The Skip and then the 3 go out; the 3 first gives the opponent a turn."""
    return Game.from_position("classic", [["red-skip", "red-3"], ["blue-1"]], "red-5", seed=0)


def test_search_finds_the_win_that_its_policy_leaves_to_chance():
    assert {choice(load("casual"), sure_win(), seed) for seed in range(20)} == {"red-skip", "red-3"}
    assert {choice(load("search@100:casual"), sure_win(), seed) for seed in range(20)} == {
        "red-skip"
    }


@pytest.mark.parametrize("rules", TABLES, ids=str)
@pytest.mark.parametrize("spec", ["search@2:greedy", "search@4:champion"])
def test_search_is_legal_and_repeatable_at_any_table(spec, rules):
    observations, masks = games_in_play(rules, games=100).observe()
    player = load(spec, rules)
    first, second = (player.act(observations, masks, np.random.default_rng(1)) for _ in range(2))
    assert masks[np.arange(100), first].all()
    assert (first == second).all()


def test_beliefs_add_up_to_the_next_players_hand():
    batch = games_in_play(TABLES[0], games=500, steps=10)
    observed, masks = batch.observe(compact=True)
    theirs = batch.hands[np.arange(500), 1 - batch.to_move]
    expected = load("champion").beliefs(observed, masks) * observed[:, 60:120]
    assert expected.sum(axis=1).mean() == pytest.approx(theirs.sum(axis=1).mean(), rel=0.15)
    by_color = [cards[:, :52].reshape(-1, 13).sum(axis=1) for cards in (expected, theirs)]
    assert np.corrcoef(*by_color)[0, 1] > 0.3


def elimination(incumbent, *candidates):
    return SuccessiveElimination(np.array([incumbent]), np.isin(np.arange(8), candidates)[None])


def chances_of(*means, noise=0.1):
    """Sixteen deals, with luck that all share and luck that sets the others against the first."""
    own_luck = noise * np.resize([1, -1], 16) * (np.arange(len(means)) > 0)[:, None]
    return np.array(means)[:, None] + np.linspace(-0.2, 0.2, 16) + own_luck


def test_a_clear_lead_ends_the_search_at_once():
    clear = elimination(0, 3, 5)
    clear.finish_round(chances_of(0.5, 0.4, 0.6))
    assert not clear.moves_to_try().any()
    assert clear.choices().tolist() == [5]


def test_a_lead_within_the_noise_gets_more_deals_and_does_not_win():
    close = elimination(0, 3)
    close.finish_round(chances_of(0.5, 0.505))
    assert np.flatnonzero(close.moves_to_try()).tolist() == [0, 3]
    assert close.choices().tolist() == [0]
    for _ in range(63):
        close.finish_round(chances_of(0.5, 0.505))
    assert close.choices().tolist() == [3]


def test_moves_that_come_to_the_same_are_not_tried_again():
    twins = elimination(4, 1)
    twins.finish_round(chances_of(0.5, 0.5, noise=0))
    assert twins.moves_to_try().any()  # so few deals may have missed the difference
    for _ in range(2):
        twins.finish_round(chances_of(0.5, 0.5, noise=0))
    assert not twins.moves_to_try().any()
    assert twins.choices().tolist() == [4]


def test_only_the_best_candidates_go_on():
    crowded = elimination(0, 1, 2, 3, 4)
    crowded.finish_round(chances_of(0.5, 0.501, 0.504, 0.502, 0.503))
    assert np.flatnonzero(crowded.moves_to_try()).tolist() == [0, 2, 4]
