import numpy as np
import pytest

from tests.players.play import TABLES, choice, games_in_play
from uno_agents import load
from uno_agents.players.search import move_chances
from uno_env import Game


def sure_win():
    """The Skip and then the 3 go out; the 3 first gives the opponent a turn."""
    return Game.from_position("classic", [["red-skip", "red-3"], ["blue-1"]], "red-5", seed=0)


def test_search_finds_the_win_that_its_policy_leaves_to_chance():
    assert {choice(load("casual"), sure_win(), seed) for seed in range(20)} == {"red-skip", "red-3"}
    assert {choice(load("search@100:casual"), sure_win(), seed) for seed in range(20)} == {
        "red-skip"
    }


@pytest.mark.parametrize("spec", ["greedy", "champion"])
def test_each_legal_move_gets_its_chance(spec):
    game = sure_win()
    chances = move_chances(load(spec), game.rules, *game.observe(0), np.random.default_rng(0), 400)
    by_name = {game.rules.actions[action]: chance for action, chance in chances.items()}
    assert set(by_name) == set(game.legal_actions())
    assert by_name["red-skip"].chance == pytest.approx(1, abs=0.005)
    assert 0.2 < by_name["red-3"].chance < 0.8
    assert 0 < by_name["red-3"].error < 0.03


@pytest.mark.parametrize("rules", TABLES, ids=str)
@pytest.mark.parametrize("spec", ["search@2:greedy", "search@4:champion"])
def test_search_is_legal_and_repeatable_at_any_table(spec, rules):
    observations, masks = games_in_play(rules, games=100).observe()
    player = load(spec, rules)
    first, second = (player.act(observations, masks, np.random.default_rng(1)) for _ in range(2))
    assert masks[np.arange(100), first].all()
    assert (first == second).all()


def test_hunches_add_up_to_the_next_players_hand():
    batch = games_in_play(TABLES[0], games=500, steps=10)
    seen, _ = batch.observe(compact=True)
    theirs = batch.hands[np.arange(500), 1 - batch.to_move]
    expected = load("champion").hunches(seen) * seen[:, 60:120]
    assert expected.sum(axis=1).mean() == pytest.approx(theirs.sum(axis=1).mean(), rel=0.15)
    by_color = [cards[:, :52].reshape(-1, 13).sum(axis=1) for cards in (expected, theirs)]
    assert np.corrcoef(*by_color)[0, 1] > 0.3
