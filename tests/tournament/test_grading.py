"""`--coach`. Most tests put a made-up loss in the coach's place, to know what must come out."""

import csv
import json
import shlex

import numpy as np
import pytest

import uno_agents
from tests.tournament.evaluating import evaluate, measured, run_command, write_player
from uno_agents.analysis.grades import choices
from uno_agents.players.text import TextPlayer
from uno_agents.records.file import read_records
from uno_agents.tournament import grading
from uno_agents.tournament.play import ChunkRunner
from uno_env import UnoError

pytestmark = pytest.mark.usefixtures("forked_children")
DRAW_COSTS = 0.2


@pytest.fixture
def graded(monkeypatch):
    """Make every draw cost `DRAW_COSTS`, and return the list of `(record, step)` that is graded."""
    asked = []

    def decision_losses(_, records, steps):
        (record,), (own,) = records, steps
        asked.extend((record, step) for step in own)
        return [np.array([DRAW_COSTS * (move.action == "draw") for move in record.moves])]

    monkeypatch.setattr(grading, "decision_losses", decision_losses)
    return asked


def losses(run):
    return {row["player"]: row for row in run.results["coach_losses"]}


def forbid_play(monkeypatch):
    monkeypatch.setattr(ChunkRunner, "play", lambda *_: pytest.fail("a game was played again"))


@pytest.mark.parametrize(
    "table",
    [
        "--games 10",
        "--games 8 --players 4 --mixed",
        "--games 8 --players 4 --set scoring=partners",
        "--games 4 --rules barbie --set target_score=100",
    ],
)
def test_a_mean_loss_is_over_the_players_own_choices(tmp_path, graded, table):
    run = evaluate(tmp_path, "random", "greedy", *table.split(), coach="greedy", record=10)
    drew = {"random": [], "greedy": []}
    for record in read_records(tmp_path / run.results["recordings"][0]["records"]):
        for step, game in choices(record):
            drew[record.players[game.to_move]].append(record.moves[step].action == "draw")
    assert list(losses(run)) == ["greedy", "random"]
    for label, row in losses(run).items():
        if row["decisions"] == len(drew[label]):
            assert row["mean_loss"] == pytest.approx(DRAW_COSTS * np.mean(drew[label]))
        else:  # a sample of the longest games
            assert row["mean_loss"] == pytest.approx(DRAW_COSTS * np.mean(drew[label]), abs=0.01)
        assert row["games"] == run.results["games"]
        assert row["low"] < row["mean_loss"] < row["high"]


def test_the_grades_and_their_verdict_are_in_every_file(tmp_path, graded):
    run = evaluate(tmp_path, "a=random", "greedy", "--latex", games=10, coach="saver")
    (verdict,) = run.results["coach_verdicts"]
    assert (verdict["player"], verdict["opponent"], verdict["verdict"]) == ("greedy", "a", "better")
    assert 0 < verdict["low"] < losses(run)["a"]["mean_loss"] - losses(run)["greedy"]["mean_loss"]
    figure = f"{100 * losses(run)['a']['mean_loss']:.2f}"
    for text in (run.stdout, (tmp_path / "report.html").read_text()):
        assert figure in text
        assert "greedy loses less than a" in text
        assert "by saver" in text
    assert figure in (tmp_path / "latex/coach.tex").read_text()
    assert "better" in (tmp_path / "latex/coach_verdicts.tex").read_text()
    for name, key in {"coach.csv": "coach_losses", "coach_verdicts.csv": "coach_verdicts"}.items():
        with (tmp_path / name).open(newline="") as stream:
            rows = list(csv.DictReader(stream))
        assert [float(row["low"]) for row in rows] == [row["low"] for row in run.results[key]]
        assert "model-labelled by saver" in rows[0]["notes"]

    assert evaluate(tmp_path, "a=random", "greedy", games=10).results["coach"] is None
    assert not list(tmp_path.rglob("coach*"))


def test_the_work_is_bounded_and_spread_over_deals_and_opponents(tmp_path, graded):
    players = ("random", "greedy", "casual", "saver")
    run = evaluate(tmp_path, *players, players=3, games=3000, coach="greedy", coach_games=17)
    assert "from 18 games of each player" in run.stderr
    assert {(row["games"], row["deals"]) for row in losses(run).values()} == {(18, 6)}
    assert max(row["decisions"] for row in losses(run).values()) <= 18 * grading.DECISIONS_A_GAME
    seated = {(r.players[r.moves[step].seat], r.players) for r, step in graded}
    assert all(table.count(mover) == 1 for mover, table in seated)
    assert len({(mover, frozenset(table)) for mover, table in seated}) == 4 * 3


def test_a_sample_of_a_long_game_stands_for_all_of_it(tmp_path, graded, monkeypatch):
    words = ("random", "greedy", "--games", 20, "--coach", "greedy", "--coach-games", 20)
    monkeypatch.setattr(grading, "DECISIONS_A_GAME", 10**6)
    whole = losses(evaluate(tmp_path, *words))["random"]
    monkeypatch.setattr(grading, "DECISIONS_A_GAME", 10)
    sample = losses(evaluate(tmp_path, *words))["random"]
    assert sample["decisions"] <= 200 < whole["decisions"]
    assert sample["low"] < whole["mean_loss"] < sample["high"]


def test_one_deal_gives_no_interval(tmp_path, graded):
    run = evaluate(tmp_path, "greedy", "casual", "--latex", players=10, games=10, coach="greedy")
    assert (losses(run)["greedy"]["low"], losses(run)["greedy"]["high"]) == (None, None)
    assert run.results["coach_verdicts"][0]["verdict"] == "not distinguishable"
    assert "needs two deals" in run.stdout


def test_a_coach_added_later_gives_what_it_would_have_at_once(tmp_path, graded):
    words = ("greedy", "casual", "--coach", "greedy", "--coach-games", 12)
    evaluate(tmp_path / "later", *words, games=6)
    evaluate(tmp_path / "later", "greedy", "casual", games=4100)
    later, at_once = (evaluate(tmp_path / e, *words, games=4100) for e in ("later", "at-once"))
    assert measured(later.results) == measured(at_once.results)
    assert later.results["recordings"] == []
    again = [
        "--out",
        str(tmp_path / "again"),
        "--threads=1",
        *shlex.split(later.results["command"])[2:],
    ]
    assert measured(run_command(again, tmp_path / "again").results) == measured(later.results)


def test_no_game_of_a_text_player_is_played_again_for_a_coach(tmp_path, graded, monkeypatch):
    flags = {"games": 4, "threads": 1, "out": tmp_path, "set": {"max_turns": 30}}
    entrants = {"llm": TextPlayer(lambda _: "draw", concurrency=1), "greedy": "greedy"}
    before = uno_agents.evaluate(entrants, **flags)
    forbid_play(monkeypatch)
    after = uno_agents.evaluate(entrants, coach="greedy", **flags)
    assert after.matchups == before.matchups
    assert [(e["player"], e["games"]) for e in after.coach_losses] == [("greedy", 4), ("llm", 4)]


def test_interrupted_grading_goes_on_where_it_stopped(tmp_path, graded, monkeypatch):
    words = ("greedy", "casual", "--games", 10, "--coach", "greedy")
    expected, in_all = evaluate(tmp_path / "whole", *words), len(graded)

    def interrupt(bar, _):
        if len(graded) > 1.5 * in_all:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(
            grading, "ProgressBar", type("Bar", (grading.ProgressBar,), {"advance": interrupt})
        )
        assert "Interrupted" in evaluate(tmp_path / "broken", *words).stderr
    done = len(graded) - in_all
    forbid_play(monkeypatch)
    run = evaluate(tmp_path / "broken", *words)
    assert f"Grading {in_all - done} decisions with greedy, after {done}" in run.stderr
    assert measured(run.results) == measured(expected.results)
    assert "Grading" not in evaluate(tmp_path / "broken", *words).stderr


def test_grades_of_a_coach_that_has_changed_or_of_a_damaged_file_are_not_used(
    tmp_path, graded, monkeypatch
):
    words = ("random", "greedy", "--games", 4, "--coach", "greedy")
    before = losses(evaluate(tmp_path, *words))["random"]["mean_loss"]
    monkeypatch.setitem(globals(), "DRAW_COSTS", 2 * DRAW_COSTS)
    run = evaluate(tmp_path, *words)
    assert "no longer gives the grades" in run.stderr
    assert losses(run)["random"]["mean_loss"] == pytest.approx(2 * before)
    (file,) = (tmp_path / "grades").iterdir()
    stored = json.loads(file.read_text())
    for damage in ("{", json.dumps(stored | {"losses": dict.fromkeys(stored["losses"], ())})):
        file.write_text(damage)
        assert losses(evaluate(tmp_path, *words)) == losses(run)


def test_a_player_that_failed_gets_no_grade(tmp_path, graded):
    bad = write_player(tmp_path / "bad.py", "1 / 0")
    run = evaluate(tmp_path / "out", f"bad={bad}", "greedy", "random", games=4, coach="greedy")
    assert (run.status, list(losses(run))) == (1, ["greedy", "random"])


def test_bad_coaches_are_refused_before_any_game(tmp_path):
    for flags, message in [
        ({"coach": "champoin"}, "champion"),
        ({"coach": TextPlayer(str)}, "reads text"),
        ({"coach_games": 10}, "Add --coach"),
        ({"coach": "greedy", "coach_games": 0}, "--coach-games"),
    ]:
        with pytest.raises(UnoError, match=message):
            uno_agents.evaluate(["greedy", "casual"], out=tmp_path / "out", **flags)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_coach_that_fails_loses_no_game(tmp_path, monkeypatch):
    coach = write_player(tmp_path / "coach.py", "1 / 0")
    run = evaluate(tmp_path / "out", "greedy", "casual", games=4, coach=coach)
    assert (run.status, "ZeroDivisionError" in run.stderr) == (1, True)
    assert "The games are saved" in run.stderr
    forbid_play(monkeypatch)
    assert evaluate(tmp_path / "out", "greedy", "casual", games=4).status == 0


@pytest.mark.slow
def test_the_real_coach_tells_players_apart_in_ten_games_on_any_number_of_cores(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("uno_agents.tournament.workers.pool.usable_cores", lambda: 2)
    words = (f"mine={write_player(tmp_path / 'mine.py')}", "random", "--coach", "champion-2")
    one, two = (evaluate(tmp_path / str(n), *words, games=10, threads=n) for n in (1, 2))
    (verdict,) = one.results["coach_verdicts"]
    assert (verdict["player"], verdict["verdict"]) == ("mine", "better")
    assert losses(one) == losses(two)
