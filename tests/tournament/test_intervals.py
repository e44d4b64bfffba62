"""Intervals hold the truth with few deals, agree with the verdict, and keep their caveats."""

import csv

import pytest

import uno_agents
from tests.tournament.evaluating import evaluate, write_player
from uno_env import Rules, ScriptedPlayer

pytestmark = pytest.mark.usefixtures("forked_children")


@pytest.mark.slow
@pytest.mark.parametrize("deals", [1, 2])
@pytest.mark.parametrize(
    ("table", "truth"), [({}, 0.1), ({"scoring": "partners"}, 0.5)], ids=["alone", "partners"]
)
def test_a_few_deals_at_ten_seats_cover_the_rate_among_equals(deals, table, truth):
    player, rules = ScriptedPlayer("greedy"), Rules.preset(players=10, **table)
    found = [uno_agents.win_rate(player, player, rules, 10 * deals, seed) for seed in range(150)]
    assert sum(each.low <= truth <= each.high for each in found) >= 0.96 * len(found)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("uno_agents.tournament.evaluate.write_report", lambda *_: None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "fair"),
    [
        ({"games": 100}, 0.5),
        ({"games": 700, "sprt": True}, 0.5),
        ({"games": 120, "players": 4, "set": {"scoring": "partners"}}, 0.5),
        ({"games": 150, "players": 3, "mixed": True}, 1 / 3),
        ({"games": 160, "players": 4, "mixed": True}, 1 / 4),
        # A win rate is then not what the verdict tests.
        ({"games": 120, "players": 4}, None),
        ({"games": 150, "set": {"max_turns": 45}}, None),
    ],
    ids=str,
)
def test_for_one_pair_the_intervals_and_the_verdict_agree(tmp_path, quick, flags, fair):
    seen = set()
    for seed in range(30):
        out = tmp_path / str(seed)
        results = uno_agents.evaluate(["greedy", "casual"], seed=seed, out=out, threads=1, **flags)
        (verdict,) = results.verdicts
        seen.add(is_better := verdict["verdict"] == "better")
        rating = next(each for each in results.ratings if each["player"] == "greedy")
        assert (rating["low"] > 0 or rating["high"] < 0) == is_better
        assert rating["low"] <= rating["elo"] <= rating["high"]
        for entry in results.matchups if fair else ():
            assert (entry["low"] > fair or entry["high"] < fair) == is_better
    assert seen == {True, False}


def test_a_verdicts_edge_is_half_the_gap_and_its_interval_decides(tmp_path):
    run = evaluate(tmp_path, "greedy", "casual", players=4, games=2000)
    (verdict,) = run.results["verdicts"]
    gap = run.matchup("greedy", "casual")["win_rate"] - run.matchup("casual", "greedy")["win_rate"]
    assert 0 < verdict["low"] < verdict["edge"] == pytest.approx(gap / 2)
    assert f"edge {50 * gap:+.1f} points" in run.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "words", "note"),
    [
        ("pass", ["--sprt"], "A sequential test stopped the games"),
        ("pass", ["--games", 20, "--set", "max_turns=20"], "were truncated"),
        ("1 / 0", ["greedy", "--games", 20], "mine failed"),
        ("1 / 0", ["--games", 2, "--on-fault", "random"], "mine moved at random in"),
    ],
)
def test_a_caveat_travels_with_its_figure(tmp_path, code, words, note):
    out, spec = tmp_path / "out", write_player(tmp_path / "mine.py", code)
    run = evaluate(out, f"mine={spec}", "casual", *words, "--latex")
    files = ("report.html", "latex/win_rates.tex", "latex/ratings.tex")
    for text in (run.stdout, *((out / name).read_text() for name in files)):
        assert note in text
    with (out / "results.csv").open(newline="") as stream:
        for row in csv.DictReader(stream):
            assert (note in row["notes"]) == ("mine" in (row["player"], row["opponent"]))


def test_a_table_for_a_paper_does_not_outlive_its_results(tmp_path):
    spec = write_player(tmp_path / "mine.py")
    evaluate(out := tmp_path / "out", f"mine={spec}", "casual", "--latex", games=2)
    write_player(tmp_path / "mine.py", "1 / 0")
    evaluate(out, f"mine={spec}", "casual", games=2, replace="mine")
    assert {file.name for file in (out / "latex").iterdir()} == {"all.tex", "win_rates.tex"}
