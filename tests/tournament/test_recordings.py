import pytest

from tests.tournament.evaluating import evaluate, measured, write_player
from uno_agents.records.file import read_records

pytestmark = pytest.mark.usefixtures("forked_children")
PAIR = ("greedy", "casual")


def records(out, run):
    return [r for entry in run.results["recordings"] for r in read_records(out / entry["records"])]


@pytest.mark.parametrize("lineup", [(), ("--players", 4, "--mixed")])
def test_recorded_games_are_the_games_that_were_counted(tmp_path, lineup):
    run = evaluate(tmp_path, *PAIR, *lineup, games=12, record=50)
    won = []
    for record in records(tmp_path, run):
        *_, ended = record.positions()
        won.append((record.players[ended.winner], ended.winner))
    assert len(won) == 12
    for entry in run.results["seats"]:
        assert won.count((entry["player"], entry["seat"])) == entry["wins"]


def test_records_asked_for_later_are_the_same_and_are_not_counted_twice(tmp_path):
    later, at_once = tmp_path / "later", tmp_path / "at-once"
    evaluate(later, *PAIR, games=4100, record=1)
    first, second = (evaluate(out, *PAIR, games=4100, record=3) for out in (later, at_once))
    assert measured(first.results) == measured(second.results)
    assert records(later, first) == records(at_once, second)
    assert evaluate(later, *PAIR, games=4100).results["recordings"][0]["games"] == 3


def test_records_span_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("uno_agents.tournament.entrants.FAST_CHUNK", 4)
    seeds = [
        record.seed for record in records(tmp_path, evaluate(tmp_path, *PAIR, games=20, record=7))
    ]
    assert [seed - seeds[0] for seed in seeds] == [0, 0, 1, 1, 2, 2, 3]


def test_every_table_has_its_own_files_inside_the_folder(tmp_path):
    run = evaluate(tmp_path, "../A=greedy", "../a=greedy", "casual", games=2, record=1)
    assert len({entry["replay"].lower() for entry in run.results["recordings"]}) == 3
    assert len(list((tmp_path / "games").iterdir())) == 6


@pytest.mark.parametrize("answer", ["masks / masks.sum(axis=1, keepdims=True)", "1 / 0"])
def test_probabilities_are_kept_where_a_player_can_give_them(tmp_path, answer):
    file = tmp_path / "mine.py"
    spec = write_player(file)
    file.write_text(f"{file.read_text()}\n    def probabilities(self, _, masks): return {answer}\n")
    run = evaluate(tmp_path / "out", f"mine={spec}", "casual", games=2, record=2)
    moves = [(r.players[m.seat], m) for r in records(tmp_path / "out", run) for m in r.moves]
    thinking = {label for label, move in moves if move.probabilities}
    assert run.status == 0
    assert thinking == (set() if answer == "1 / 0" else {"mine"})
    assert run.stderr.count("without probabilities") == (answer == "1 / 0")
