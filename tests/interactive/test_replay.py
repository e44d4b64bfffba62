import json
import re
from pathlib import Path

import pytest

from tests.records.games import played
from uno_agents.interactive import replay
from uno_agents.records.file import write_records


@pytest.fixture(autouse=True)
def _two_games(uno):
    write_records(Path("games.jsonl"), [played(seed=1), played(seed=2)])


def games_in(page):
    data = re.search(r'type="application/json">(.*)</script>', Path(page).read_text())
    return json.loads(data[1])["games"]


def test_the_page_is_written_beside_the_record_and_can_be_written_again(uno):
    for _ in range(2):
        assert uno("replay", "games.jsonl") == (0, "Wrote games.html with 2 of 2 games.\n")
    assert [game["seed"] for game in games_in("games.html")] == ["1", "2"]


def test_a_coach_judges_every_move_of_one_game(uno):
    uno("replay", "games.jsonl", "--game", "2", "--coach", "tests.records.games:Thinker")
    (game,) = games_in("games-game-2-coached.html")
    assert (game["number"], game["seed"]) == (2, "2")
    assert all(frame["chance"] for frame in game["frames"][:-1])


def test_games_left_out_are_mentioned(uno, monkeypatch):
    monkeypatch.setattr(replay, "MAX_GAMES", 1)
    _, output = uno("replay", "games.jsonl", "--out", "new/page.html")
    assert "1 of 2 games. See a later one with --game." in output
    assert len(games_in("new/page.html")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.jsonl"], "Cannot read none.jsonl"),
        (["."], "Name a .jsonl record"),
        (["games.jsonl", "--game", "3"], "from 1 to 2"),
        (["games.jsonl", "--out", "games.jsonl"], "already exists"),
        (["games.jsonl", "--out", "games.jsonl/page.html"], "Cannot write"),
        (["games.jsonl", "--coach", "greedy"], "greedy gives no probabilities"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(uno, arguments, message):
    before = Path("games.jsonl").read_bytes()
    status, output = uno("replay", *arguments)
    assert status == 2
    assert message in output
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
