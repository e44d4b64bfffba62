"""What `uno play --record` wrote: two games in format 1, and two with lapses in format 2."""

import json
from pathlib import Path

import pytest

from tests.stored.samples import assert_holds, working_in
from uno_agents import read_records, record_arrays

stored = working_in("format-2-play")
FILES = ["round.jsonl", "match.jsonl", "lapses.jsonl", "forfeit.jsonl"]


@pytest.mark.parametrize("file", FILES)
def test_a_record_reads_back_whole(file):
    deal, *lines, end = map(json.loads, Path(file).read_text().splitlines())
    (record,) = read_records(file)
    assert_holds(record.rules.to_dict(), deal["rules"])
    assert (record.seed, list(record.players)) == (deal["seed"], deal["players"])
    for move, line in zip(record.moves, lines, strict=True):
        assert (move.seat, move.phase, move.action) == (line["seat"], line["phase"], line["action"])
        assert move.probabilities == line.get("probabilities")
        assert move.win_chance == line.get("win_chance")
        assert list(move.replies) == line.get("replies", [])
        assert move.is_random == line.get("random", False)
    *_, finished = record.positions()
    assert (finished.phase, finished.winner, finished.scores) == (
        "over",
        end["winner"],
        end["scores"],
    )
    assert record.forfeited_to == (end["winner"] if "forfeit" in end else None)


def test_files_of_both_formats_can_be_joined_and_replayed(uno):
    Path("all.jsonl").write_text("".join(Path(file).read_text() for file in FILES))
    assert len(read_records("all.jsonl")) == 4
    assert len(record_arrays("all.jsonl").actions) == 37 + 232 + 23 + 2
    assert uno("replay all.jsonl --out page.html")[0] == 0
    assert "reader" in Path("page.html").read_text(encoding="utf-8")
