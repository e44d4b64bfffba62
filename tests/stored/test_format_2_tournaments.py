"""Tournaments of format 2: with a code player, groups, partners, a sequential test; unfinished."""

from pathlib import Path

import pytest

from tests.stored.samples import assert_holds, read_json, working_in

stored = working_in("format-2-tournaments")
TABLES = ["matchups", "ratings", "group_matchups", "partnerships", "behavior", "seats", "lapses"]


def without_intervals(rows):
    """The methods of intervals may be improved, so only counts and estimates are compared."""
    return [{key: row[key] for key in row.keys() - {"low", "high"}} for row in rows]


def repeat(uno, folder, more=""):
    """Run a tournament's own command again. Returns its results before and after, and stderr."""
    old = read_json(f"{folder}/results.json")
    status, _, errors = uno(
        f"{old['command'].removeprefix('uno ')} {more} --threads 1 --out {folder}"
    )
    assert status == 0, errors
    return old, read_json(f"{folder}/results.json"), errors


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["code", "groups", "partners", "sprt"])
def test_a_finished_tournament_gives_its_results_again(uno, folder):
    old, new, _ = repeat(uno, folder)
    for table in TABLES:
        assert_holds(new[table], without_intervals(old[table]))
    assert_holds(new, {key: old[key] for key in ("rules", "games", "groups", "recordings")})


@pytest.mark.parametrize("folder", ["groups", "partners", "sprt"])
def test_no_game_without_a_code_player_is_played_again(uno, folder):
    old, new, _ = repeat(uno, folder)
    assert_holds(new["timing"], old["timing"])  # no two plays take the same time


@pytest.mark.slow
def test_a_tournament_with_a_code_player_takes_more_games_and_another_player(uno):
    _, new, _ = repeat(uno, "code", "saver --games 16")
    assert [each["games"] for each in new["matchups"]] == [16] * 12


def test_tables_for_a_paper_are_kept_up_to_date(uno):
    table = Path("groups/latex/win_rates.tex")
    before = table.read_text()
    repeat(uno, "groups", "--games 16")
    assert table.read_text() != before


def test_an_unfinished_tournament_plays_the_rest_and_ends_as_an_unbroken_one(uno):
    status, _, errors = uno(
        "evaluate greedy casual saver --games 40000 --threads 1 --out unfinished"
    )
    assert status == 0
    assert "15,424 games" in errors  # of 120,000
    expected = read_json("outputs.json")["unfinished"]
    assert_holds(read_json("unfinished/results.json")["matchups"], expected)
