from types import SimpleNamespace

import pytest

from tests.envs.learning import Silent, Staller
from tests.runs.helpers import learner_for, tiny_plan
from uno_agents import load
from uno_agents.players.player import Player
from uno_agents.runs.health import SETTLED_STEPS, Health
from uno_agents.runs.plan import RunPlan
from uno_agents.tournament.duel import play_duel
from uno_env import Rules


def warning(player, *totals, is_at_end=False, algo="ppo", **options):
    """`totals` are the steps, games and cut-off games after each rollout."""
    rules = Rules(**{"max_turns": 300} | options)
    entropy = {"entropy": 0.03} if "ppo" in algo else {}
    settings = SimpleNamespace(draw_cost=0.003, learning_rate=0.001, **entropy)
    health = Health(RunPlan(algo, rules.to_dict()), settings)
    for each in totals or [(0, 0, 0), (SETTLED_STEPS, 9000, 0)]:
        health.record(*each)
    player = load(player) if isinstance(player, str) else player
    return health.warning(
        play_duel(Player(player, "a"), Player(load("greedy"), "b"), rules, 200, 0), is_at_end
    )


@pytest.mark.parametrize("options", [{}, {"players": 10}, {"target_score": 100}])
def test_a_sound_run_is_left_in_peace(options):
    assert warning("champion", is_at_end=True, max_turns=500, **options) is None


def test_a_young_run_is_given_time_until_its_end():
    totals = (0, 0, 0), (30_000, 100, 0)
    assert warning("random", *totals) is None
    assert "too short" in warning("random", *totals, is_at_end=True)


def test_a_staller_is_named_with_a_higher_cost():
    said = warning(Staller())
    assert "0.0% of 200 games against greedy (0.0% to" in said
    assert "far under the fair share of 50.0%" in said
    assert "draws on 100%" in said
    assert "draw_cost=0.009" in said


def test_a_player_that_never_calls_is_named():
    assert "silent on 100% of its UNO calls" in warning(Silent())


def test_only_an_algorithm_with_an_entropy_bonus_is_told_to_raise_it():
    assert "a higher entropy" in warning(Silent())
    assert "Start again with a lower learning_rate" in warning(Silent(), algo="dqn")


def test_a_turn_cap_that_ends_the_games_is_named():
    said = warning("champion", (0, 0, 0), (SETTLED_STEPS, 9000, 8000), max_turns=20)
    assert "8,000 of the last 9,000 training games were cut off" in said
    assert "games against greedy were cut off" in said
    assert "max_turns=20" in said


def test_self_play_that_has_stopped_ending_games_is_named():
    totals = (0, 0, 0), (SETTLED_STEPS, 9000, 0), (2 * SETTLED_STEPS, 9000, 0)
    assert "no training game was played to its end" in warning("champion", *totals)
    assert "stalls against its training opponent" in warning("champion", *totals)
    assert "matches are long" in warning("champion", *totals, target_score=100)


def test_a_run_that_has_just_resumed_is_not_blamed_for_ending_no_game():
    assert warning("champion", (5 * 10**6, 90, 0), (5 * 10**6 + 99, 90, 0), is_at_end=True) is None


def test_maskable_ppo_in_a_match_is_sent_to_ppo():
    assert "--algo ppo" in warning("random", algo="maskable-ppo", target_score=100)
    assert "--algo ppo" not in warning("random", algo="Mine", target_score=100)


@pytest.mark.slow
@pytest.mark.parametrize("opponent", ["self", "casual"])
@pytest.mark.parametrize("options", [{}, {"players": 6, "target_score": 20}])
def test_a_win_with_a_partner_is_no_cut_off(options, opponent):
    def counts(max_turns):
        rules = {"players": 4, "scoring": "partners", "hand_size": 2} | options
        rules = Rules(**rules, max_turns=max_turns).to_dict()
        learner = learner_for(tiny_plan(rules=rules, opponents=(opponent,)))
        for _ in range(4):
            learner.advance(0.0)
        return learner.games, learner.cut_off

    games, cut_off = counts(max_turns=1000)
    assert cut_off == 0 < games
    games, cut_off = counts(max_turns=12)
    assert 0 < cut_off < games


def test_training_with_partners_does_not_say_that_no_game_ended(uno):
    table = "--players 4 --set scoring=partners --set hand_size=2"
    status, out, err = uno(f"train {table} --init champion --steps 1 --tune minibatch=32")
    assert status == 0
    assert "Warning" not in out + err
