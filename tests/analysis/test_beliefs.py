import numpy as np
import pytest

from tests.engine.positions import play, position
from tests.players.play import TABLES
from tests.players.remembering import Remembers
from uno_agents import load, win_rate
from uno_agents.analysis.beliefs import Beliefs
from uno_agents.analysis.local_response import LocalResponse
from uno_agents.players.player import Player
from uno_env import Rules
from uno_env.observations import compact_observations


def belief_after(target, hands, moves):
    """Seat 0's, for each color, as the mean of many tries."""
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        game = position(*hands, pile="g9")
        beliefs = Beliefs(Player(load(target), target), game.rules)
        for step in ("", moves):
            observation, mask = play(game, step).observe(0)
            seen = compact_observations(observation)[None], mask[None]
            (belief,), _ = beliefs.update(*seen, game.context(), rng)
        found.append(belief[:52].reshape(4, 13).mean(axis=1))
    return np.mean(found, axis=0)


def test_a_draw_tells_much_of_greedy_and_little_of_random():
    hands = "r1 r2 r3", "b4 b6 y7"
    greedy, random = (belief_after(each, hands, "r1 draw") for each in ("greedy", "random"))
    assert greedy[0] / greedy[3] < 0.7 < random[0] / random[3]


def test_greedy_names_the_color_that_it_holds():
    belief = belief_after("greedy", ("r1 r2 b3", "wild b4 b6"), "r1 wild color:blue")
    assert belief.argmax() == 3


@pytest.mark.slow
@pytest.mark.parametrize("rules", [*TABLES, Rules(players=4, scoring="partners")], ids=str)
def test_a_local_response_plays_at_any_table_against_any_player(rules):
    rules = Rules.resolve(rules, max_turns=25, target_score=None)
    for target in (load("random"), Remembers()):
        local = LocalResponse(load("champion"), Player(target, "target"), rules)
        local.deals = 2
        assert win_rate(local, load("random"), rules, games=1).games == rules.players
    assert not target.seen
