"""The suites that watch the champions play."""

import numpy as np
import pytest

from benchmarks import calibration, habits, search, strength
from benchmarks.strangers import Bluffer, Challenger, Counter
from tests.benchmarks.reading import measured, number, rows
from tests.players.play import choice
from uno_agents.tournament.duel import WinRate
from uno_env import Game


@pytest.mark.slow
def test_strength_fills_every_cell_but_champion_against_itself(quick_run):
    both, presets, others, _ = quick_run(strength)
    assert all(row["champion-2"] for row in rows(both) + rows(others))
    assert {row["opponent"] for row in rows(both) if not row["champion"]} == {"`champion`"}
    assert all(all(row) for row in presets.rows)
    assert [number(row["fair share"]) for row in rows(presets)] == [50, 33.3, 25, 16.7, 10]


def test_strength_counts_a_table_as_weak_only_if_its_whole_interval_is():
    rates = dict.fromkeys(strength.cells(), WinRate(100, 60, 0, 0.6, 0.5, 0.7))
    rates[strength.GRID[4][1]] = WinRate(100, 15, 2, 0.15, 0.09, 0.24)
    rates[strength.GRID[3][1]] = WinRate(100, 30, 0, 0.3, 0.21, 0.4)
    _, presets, _, targets = strength.tables(rates)
    assert presets.rows[2][2:4] == ["60.0% (50.0 to 70.0)", "15.0% (9.0 to 24.0), 2 cut off"]
    assert measured(targets) == [60] * 5 + [1]
    assert [row[-1] for row in targets.rows] == ["met", "met", "missed", "missed", "met", "missed"]


@pytest.mark.slow
def test_calibration_is_judged_by_the_gaps_in_its_tables(quick_run):
    openings, gap_target, bluffs, chances, error_targets = quick_run(calibration)
    (row,) = rows(openings)
    gap = number(row["gap, in points"])
    assert gap == pytest.approx(number(row["advised"]) - number(row["won"]), abs=0.16)
    assert measured(gap_target) == [pytest.approx(abs(gap), abs=0.11)]
    for row in rows(bluffs):
        least, most = map(number, row["chance given"].split(" to "))
        assert least <= number(row["its mean"]) <= most
    errors = [number(row["mean error"]) for row in rows(chances) if row["player"] == "`champion-2`"]
    assert all(0 < error < 1 for error in errors)
    assert measured(error_targets) == pytest.approx(errors, abs=0.0011)


def test_errors_of_forecasts_cancel_within_a_bin_and_not_between_bins():
    # In two matches, each with two bins: the number of forecasts, and the sum of their errors.
    made = np.array([[[3, 0.9], [2, -0.5]], [[1, -0.7], [4, -0.1]]])
    assert calibration.mean_error(made) == pytest.approx((0.2 + 0.6) / 10)


@pytest.mark.slow
def test_search_reports_both_opponents_and_the_time_of_a_decision(quick_run):
    ((row,),) = map(rows, quick_run(search))
    assert all(" of 4 games (" in row[opponent] for opponent in search.OPPONENTS)
    assert 0 < number(row["mean ms"]) <= number(row["longest ms"])


@pytest.mark.slow
def test_champion_2_is_seen_to_call_uno_and_to_catch_those_who_forget(quick_run):
    (table,) = quick_run(habits)
    shares = {name: [number(cell) for cell in cells if cell] for name, *cells in table.rows}
    assert shares["calls UNO"] == shares["catches"] == [100] * len(habits.COMPANY)
    assert 0 < max(shares["draws though a colored card fits"]) < 50


@pytest.mark.parametrize(
    ("move", "taken"),
    [
        ("red-1", set()),
        ("draw", {"draws though a colored card fits"}),
        ("wild", {"spends a wild card though a colored one fits"}),
        (
            "wild-draw-four",
            {"spends a wild card though a colored one fits", "bluffs when it could"},
        ),
    ],
)
def test_a_move_counts_for_the_habits_that_its_position_allows(move, taken):
    game = Game.from_position("classic", [["wild-draw-four", "wild", "red-1"], ["red-3"]], "red-4")
    observation, mask = game.observe(0)
    found = habits.habits(observation[None], mask[None], np.array([game.rules.action_id(move)]))
    allowed = {name: took[0] for name, (could, took) in found.items() if could[0]}
    assert len(allowed) == 3
    assert {name for name, took in allowed.items() if took} == taken


def test_the_strangers_have_their_habits():
    game = Game.from_position("classic", [["wild-draw-four", "red-1", "red-2"], ["red-3"]], "red-4")
    assert choice(Bluffer(game.rules), game) == "wild-draw-four"
    game.step("wild-draw-four")
    game.step("color:red")
    assert choice(Challenger(game.rules), game) == "challenge"


def test_the_counter_names_a_color_that_the_opponent_drew_on():
    hands = [["wild", "red-1", "blue-1"], ["green-1", "green-2", "green-3"]]
    game = Game.from_position("classic", hands, "blue-5", draw_pile=["green-4"], to_move=1)
    game.step("draw")
    game.step("wild")
    assert {choice(Counter(game.rules), game, seed) for seed in range(10)} == {"color:blue"}
