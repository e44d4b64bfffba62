import re

import pytest

import uno_agents
from uno_agents import TextPlayer, read_records


def first_move(prompt):
    return "Answer: " + re.findall(r"legal moves:\n- (.*)", prompt)[-1]


def expected(capsys):
    found = re.findall(r"Expect about ([\d,]+) calls to llm", capsys.readouterr().err)
    return [int(each.replace(",", "")) for each in found]


@pytest.mark.slow
@pytest.mark.parametrize("seats", [2, 3])
def test_calls_are_announced_before_the_start_and_counted_in_the_results(tmp_path, capsys, seats):
    entrants = {"llm": TextPlayer(first_move, concurrency=1), "greedy": "greedy"}
    results = uno_agents.evaluate(entrants, players=seats, games=12, record=12, out=tmp_path)
    records = [r for e in results.recordings for r in read_records(tmp_path / e["records"])]
    calls = sum(len(move.replies) for record in records for move in record.moves)
    assert expected(capsys) == [pytest.approx(calls, rel=0.5)]
    assert results.usage == [
        {"player": "llm", "calls": calls, "prompt_tokens": 0, "completion_tokens": 0}
    ]
    assert re.search(rf"llm +{calls:,} ", repr(results))
    assert f"<td>{calls:,}</td>" in (tmp_path / "report.html").read_text()

    again = uno_agents.evaluate(entrants, players=seats, games=12, out=tmp_path)
    assert (again.usage, expected(capsys)) == (results.usage, [])


def test_players_that_make_no_calls_get_no_word_of_them(tmp_path, capsys):
    results = uno_agents.evaluate(["greedy", "casual"], games=2, out=tmp_path, threads=1)
    assert results.usage == []
    assert "calls" not in (repr(results) + capsys.readouterr().err).lower().replace(
        tmp_path.name, ""
    )
