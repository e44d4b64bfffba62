import itertools
import shlex

import pytest

from tests.tournament.evaluating import evaluate, measured, run_command, write_player
from uno_env import Rules


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    return evaluate(out, "greedy", "twin=greedy", "casual", games=4000, seed=1)


def test_there_is_a_matchup_for_each_ordered_pair_from_the_same_games(run):
    assert (run.results["format"], run.results["seed"]) == (1, 1)
    assert Rules.resolve(run.results["rules"]) == Rules.preset()
    assert len(run.results["matchups"]) == 6
    for pair in itertools.permutations(("greedy", "twin", "casual"), 2):
        there, back = run.matchup(*pair), run.matchup(*pair[::-1])
        assert there["games"] == there["wins"] + back["wins"] == there["rounds"] == 4000
        assert there["low"] < there["win_rate"] == there["wins"] / 4000 < there["high"]
        assert there["low"] == pytest.approx(1 - back["high"])


def test_greedy_beats_casual_as_often_as_it_is_known_to(run):
    assert run.matchup("greedy", "casual")["low"] < 0.615 < run.matchup("greedy", "casual")["high"]
    *strong, anchor = run.results["ratings"]
    assert anchor == {"player": "casual", "elo": 0, "low": 0, "high": 0}
    assert all(rating["low"] < 81 < rating["high"] < rating["low"] + 25 for rating in strong)


def test_verdicts_tell_apart_only_those_who_differ(run):
    verdicts = {frozenset((e["player"], e["opponent"])): e for e in run.results["verdicts"]}
    assert verdicts[frozenset(("greedy", "twin"))]["verdict"] == "not distinguishable"
    clear = verdicts[frozenset(("greedy", "casual"))]
    assert (clear["player"], clear["verdict"]) == ("greedy", "better")
    assert clear["p_value"] < clear["p_holm"] < 1e-9
    assert "greedy is better than casual" in run.stdout
    assert "are not distinguishable" in run.stdout


def test_seats_add_up_to_the_matchups(run):
    seats = [entry for entry in run.results["seats"] if entry["player"] == "casual"]
    wins = sum(run.matchup("casual", other)["wins"] for other in ("greedy", "twin"))
    assert [(entry["seat"], entry["games"]) for entry in seats] == [(0, 4000), (1, 4000)]
    assert sum(entry["wins"] for entry in seats) == wins


def test_a_habit_without_a_chance_has_no_rate(run):
    greedy = run.results["behavior"][0]
    assert greedy["bluffs"]["rate"] == 0 < greedy["bluffs"]["chances"]
    assert greedy["challenges_rightly"] == {"times": 0, "chances": 0, "rate": None}


def test_labels_order_and_other_players_do_not_change_a_matchup(run, tmp_path):
    other = evaluate(tmp_path, "z=casual", "a=GREEDY", games=4000, seed=1)
    assert other.matchup("a", "z")["wins"] == run.matchup("greedy", "casual")["wins"]


def test_the_anchor_is_the_first_baseline_entered_or_else_the_last_player(tmp_path):
    run = evaluate(tmp_path / "a", "greedy", "casual", "twin=casual", games=2)
    assert run.results["anchor"] == "casual"
    assert evaluate(tmp_path / "b", "y=random", "x=random", games=2).results["anchor"] == "x"


@pytest.mark.usefixtures("forked_children")
def test_time_is_charged_to_the_player_that_takes_it(tmp_path):
    slow = write_player(tmp_path / "slow.py", "time.sleep(0.002 * len(actions))")
    timing = evaluate(tmp_path / "out", slow, "casual", games=4).results["timing"]
    assert timing[0]["seconds_per_decision"] >= 0.002
    assert timing[0]["seconds_per_decision"] > timing[1]["seconds_per_decision"] > 0


def test_at_ten_seats_each_order_is_its_own_measurement(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", players=10, games=3995)
    alone, outnumbered = run.matchup("greedy", "casual"), run.matchup("casual", "greedy")
    assert alone["games"] == outnumbered["games"] == 4000
    assert outnumbered["high"] < 0.1 < alone["low"] < 0.2
    assert {entry["games"] for entry in run.results["seats"]} == {400}
    assert run.results["verdicts"][0]["verdict"] == "better"


def test_a_mixed_tables_win_rates_are_per_seat(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", "--mixed", players=4, games=2000)
    greedy, casual = run.matchup("greedy", "casual"), run.matchup("casual", "greedy")
    assert greedy["games"] == 4000
    assert greedy["wins"] + casual["wins"] == 2000
    assert casual["high"] < 0.25 < greedy["low"]


def test_a_mixed_matchup_pools_the_tables_that_seat_both(tmp_path):
    players = ("greedy", "saver", "casual", "twin=casual")
    run = evaluate(tmp_path, *players, "--mixed", players=3, games=900)
    assert {entry["games"] for entry in run.results["matchups"]} == {1800}
    assert sum(entry["wins"] for entry in run.results["seats"]) == 4 * 900
    assert {rating["player"] for rating in run.results["ratings"][:2]} == {"greedy", "saver"}


def test_a_match_counts_as_one_game_of_many_rounds(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", set="target_score=200", games=200)
    greedy, casual = run.matchup("greedy", "casual"), run.matchup("casual", "greedy")
    assert greedy["wins"] + casual["wins"] == 200 < greedy["rounds"] / 3
    assert 30 < greedy["points_per_round"] + casual["points_per_round"] < 70


def test_truncated_games_are_reported_and_won_by_nobody(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", set="max_turns=1", games=20)
    entry = run.matchup("greedy", "casual")
    assert (entry["truncated"], entry["wins"], entry["points_per_round"]) == (20, 0, None)
    assert "20 games of a matchup were truncated" in run.stdout


def test_precision_decides_the_number_of_games(tmp_path):
    entry = evaluate(tmp_path, "greedy", "saver", precision=0.02).matchup("greedy", "saver")
    assert entry["games"] == 2402
    assert 0.015 < (entry["high"] - entry["low"]) / 2 <= 0.02


@pytest.mark.parametrize("players", [("greedy", "casual"), ("casual", "greedy")])
def test_sprt_stops_early_for_a_clear_winner_and_stays_stopped(tmp_path, players):
    results = evaluate(tmp_path, *players, "--sprt").results
    assert results["matchups"][0]["games"] < 2000
    assert results["sprt"]["llr"] > results["sprt"]["bound"] == pytest.approx(2.94, abs=0.005)
    assert results["verdicts"][0]["player"] == "greedy"
    assert results["verdicts"][0]["verdict"] == "better"
    assert evaluate(tmp_path, *players, "--sprt").results == results


def test_sprt_says_when_it_is_undecided_and_when_the_players_are_even(tmp_path):
    words = ("greedy", "twin=greedy", "--sprt", "--margin", 0.03)
    assert "undecided" in evaluate(tmp_path, *words, games=20).stdout
    results = evaluate(tmp_path, *words).results
    assert results["sprt"]["decided"]
    assert results["verdicts"][0]["verdict"] == "not distinguishable"


def test_the_command_in_the_results_reproduces_them(tmp_path):
    rules = tmp_path / "table.toml"
    rules.write_text(
        'preset = "barbie"\nplayers = 3\nfirst_player = "random"\nseven_zero = true\n'
        'custom_cards = [[{effect = "draw", who = "fewest", count = 3}], []]'
    )
    options = {"rules": rules, "games": 30, "seed": 5, "anchor": "-it's me"}
    first = evaluate(
        tmp_path / "a", "--mixed", "--", "-it's me=greedy", "casual", **options
    ).results
    rules.unlink()
    words = ["--out", str(tmp_path / "b"), *shlex.split(first["command"])[2:]]
    assert measured(run_command(words, tmp_path / "b").results) == measured(first)
    assert first["anchor"] == "-it's me"
