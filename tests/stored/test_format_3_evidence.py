"""A tournament that keeps evidence of its code player in `players/`."""

from pathlib import Path

import pytest

from tests.stored.samples import read_json, working_in

stored = working_in("format-3-evidence")
LINE = "evaluate mine=mine.py:player casual --games 4 --threads 1 --out results"


@pytest.mark.slow
def test_the_same_player_keeps_its_games(uno):
    before = read_json("results/results.json")["matchups"]
    status, summary, _ = uno(LINE)
    assert (status, "Reused 4 stored games of mine" in summary) == (0, True)
    after = read_json("results/results.json")["matchups"]
    assert [each["wins"] for each in after] == [each["wins"] for each in before]


@pytest.mark.slow
def test_another_player_is_refused(uno):
    Path("style.txt").write_text("random")
    status, _, errors = uno(LINE)
    assert (status, "--replace mine" in errors) == (2, True)
