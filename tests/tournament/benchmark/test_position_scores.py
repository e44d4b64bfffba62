import numpy as np
import pytest

from uno_agents.tournament.benchmark.position_answers import Answers
from uno_agents.tournament.benchmark.position_scores import compare_positions, score_positions
from uno_agents.tournament.benchmark.positions import Position
from uno_env import Rules

CARDS = Position("two", Rules(), 0, (), "play", {"red-1": 0.5, "red-2": 0.48, "draw": 0.4})
CALL = Position("four", Rules(players=4), 1, (), "uno", {"pass": 0.3, "uno": 0.5})


def test_the_score_is_the_mean_loss_and_no_legal_move_is_the_worst_move():
    answers = Answers(["red-1", "red-2", None, "uno"], {"calls": 5})
    score = score_positions([CARDS, CARDS, CARDS, CALL], answers)
    assert score["losses"] == [0, 2, 10, 0]
    assert (score["loss"], score["best_moves"], score["no_legal_move"]) == (3, 0.5, 0.25)
    assert (score["positions"], score["calls"]) == (4, 5)
    phases = [(row["phase"], row["positions"], row["loss"]) for row in score["phases"]]
    assert phases == [("play", 3, 4), ("uno", 1, 0)]
    assert {row["table"]: row["loss"] for row in score["tables"]} == {"two": 4, "four": 0}


@pytest.mark.parametrize("move", ["uno", "pass"])
def test_answers_that_are_all_alike_still_leave_a_doubt(move):
    score = score_positions([CALL] * 5, Answers([move] * 5, {}))
    assert 0 <= score["low"] <= score["loss"] <= score["high"] <= 20
    assert score["high"] - score["low"] > 5


def test_the_interval_covers_the_loss_of_a_player_that_seldom_errs():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        moves = rng.choice(["red-1", "red-2", "draw"], 30, p=[0.87, 0.1, 0.03]).tolist()
        score = score_positions([CARDS] * 30, Answers(moves, {}))
        covered += score["low"] <= 0.1 * 2 + 0.03 * 10 <= score["high"]
    assert covered >= 190


def test_pairing_tells_apart_two_players_whose_own_intervals_overlap():
    better = ["draw"] * 100 + ["red-1"] * 100
    worse = ["draw"] * 100 + ["red-2"] * 60 + ["red-1"] * 40
    first, second = (score_positions([CARDS] * 200, Answers(e, {})) for e in (better, worse))
    assert first["high"] > second["low"]
    (row,) = compare_positions([CARDS] * 200, {"b": second["losses"], "a": first["losses"]})
    assert (row["player"], row["other"], row["verdict"]) == ("a", "b", "better")
    assert 0 < row["low"] < row["difference"] == pytest.approx(0.6)


@pytest.mark.parametrize("losses", [{"a": [0], "b": [10]}, {"a": [2] * 50, "b": [2] * 50}])
def test_one_position_or_equal_answers_tell_nobody_apart(losses):
    (row,) = compare_positions([CARDS] * len(losses["a"]), losses)
    assert row["verdict"] == "not distinguishable"
    assert row["low"] < 0 < row["high"]
