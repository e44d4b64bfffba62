import json

import pytest

from tests.records.games import EVERYTHING, played, thoughtful
from uno_agents import read_records
from uno_agents.records.file import MAX_LINE, write_records
from uno_env import Rules, UnoError

FIRST_GAME = Rules(hand_size=3)


@pytest.fixture(scope="module")
def records():
    return [thoughtful(FIRST_GAME, 1, ["Zoë\u2028", "b"]), played(Rules(max_turns=3), 2**64 - 1)]


@pytest.fixture
def file(tmp_path, records):
    write_records(tmp_path / "games.jsonl", records)
    return tmp_path / "games.jsonl"


def lines_of(file):
    return file.read_text().splitlines(keepends=True)


def edit(file, number, change):
    lines = lines_of(file)
    line = json.loads(lines[number - 1])
    change(line)
    lines[number - 1] = json.dumps(line) + "\n"
    file.write_text("".join(lines))


def assert_refused_at(file, number, cause=""):
    with pytest.raises(UnoError, match=rf"games\.jsonl, line {number}: .*{cause}"):
        read_records(file)


def test_records_read_back_exactly(file, records):
    assert read_records(file) == records


def test_a_match_stores_every_deal(tmp_path):
    match = thoughtful(Rules.resolve(EVERYTHING, target_score=300), 1)
    write_records(tmp_path / "match.jsonl", [match])
    *_, end = match.positions()
    assert read_records(tmp_path / "match.jsonl") == [match]
    assert (tmp_path / "match.jsonl").read_text().count('"deal"') == end.rounds > 1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\n\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("1.0}", "1}").encode(),
        lambda text: "\n".join(
            json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False, separators=",:")
            for line in text.splitlines()
        ).encode(),
    ],
)
def test_how_a_file_was_saved_does_not_matter(file, records, save):
    saved = save(file.read_text())
    assert saved != file.read_bytes()
    file.write_bytes(saved)
    assert read_records(file) == records


def test_files_can_be_joined(file, records):
    file.write_text(file.read_text() * 2)
    assert read_records(file) == records * 2


def test_a_file_cut_at_any_line_end_is_refused(file):
    lines = lines_of(file)
    for kept in range(len(lines)):
        file.write_text("".join(lines[:kept]))
        assert_refused_at(file, kept + 1, "The file (ends|is empty)")


def test_a_file_cut_inside_a_line_is_refused(file):
    file.write_text("".join(lines_of(file)[:5])[:-9])
    assert_refused_at(file, 5, "not a whole JSON object")


def test_any_missing_line_is_noticed(file):
    lines = lines_of(file)
    for gone in range(len(lines)):
        file.write_text("".join(lines[:gone] + lines[gone + 1 :]))
        assert_refused_at(file, gone + 1)


def test_a_missing_game_is_noticed(file, records):
    file.write_text("".join(lines_of(file)[len(records[0].moves) + 2 :]))
    assert_refused_at(file, 1, "Game 1 is due, not 2")


def test_a_legal_edit_is_refused_at_its_own_line(file, records):
    step = next(step for step, move in enumerate(records[0].moves) if len(move.probabilities) > 1)
    move = records[0].moves[step]
    other = next(action for action in move.probabilities if action != move.action)
    edit(file, step + 2, lambda line: line.update(action=other))
    assert_refused_at(file, step + 2, "checksum")


@pytest.mark.parametrize(
    ("number", "change", "cause"),
    [
        (1, {"seed": 2}, "'deal' does not match"),
        (1, {"players": ["a", "b"]}, "checksum"),
        (1, {"players": ["a"]}, "1 labels for 2 seats"),
        (1, {"rules": "table.toml"}, "lacks the rules"),
        (1, {"format": 3}, "format 3"),
        (1, {"environment_version": 99}, "environment_version 99"),
        (3, {"action": "challenge"}, "the action 'challenge', where seat"),
        (3, {"seat": 7}, "'seat' does not match"),
        (3, {"win_chance": 0.123}, "checksum"),
        (3, {"win_chance": float("nan")}, "win_chance"),
        (3, {"note": "mine"}, "'note'"),
    ],
)
def test_an_edit_is_refused_with_its_line_and_cause(file, number, change, cause):
    edit(file, number, lambda line: line.update(change))
    assert_refused_at(file, number, cause)


def test_a_changed_winner_is_refused(file, records):
    end = len(records[0].moves) + 2
    edit(file, end, lambda line: line.update(winner=1 - line["winner"]))
    assert_refused_at(file, end, "'winner' does not match")


@pytest.mark.parametrize("value", [None, "x", -1, [[]], {"a": []}])
def test_a_value_of_the_wrong_kind_gets_a_message(file, value):
    original = file.read_text()
    for number in (1, 2):
        for key in json.loads(original.splitlines()[number - 1]):
            file.write_text(original)
            edit(file, number, lambda line, key=key: line.update({key: value}))
            assert_refused_at(file, number)


@pytest.mark.parametrize(
    "content", [b"\x89PNG\x00\xff", b"[" * 50_000, b"1" * (2 * MAX_LINE), b"{}"], ids=range(4)
)
def test_other_files_are_refused_at_their_first_line(file, content):
    file.write_bytes(content)
    assert_refused_at(file, 1)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UnoError, match=r"Cannot read .*none\.jsonl"):
        read_records(tmp_path / "none.jsonl")
