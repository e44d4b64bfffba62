import itertools
import json
import re
from pathlib import Path

import pytest

from tests.records.games import Thinker, played
from uno_agents.analysis import review
from uno_agents.cli import replay
from uno_agents.players.player import Player
from uno_agents.records.file import read_records, write_records
from uno_env import Rules

SHORT = Rules(hand_size=2, max_turns=12)


@pytest.fixture(autouse=True)
def _two_games(uno):
    write_records(Path("games.jsonl"), [played(SHORT, seed) for seed in (1, 2)])


def games_in(page):
    data = re.search(r'type="application/json">(.*)</script>', Path(page).read_text())
    return json.loads(data[1])["games"]


def test_the_page_is_written_beside_the_record_and_can_be_written_again(uno):
    for _ in range(2):
        assert uno("replay games.jsonl") == (0, "Wrote games.html with 2 of 2 games.\n", "")
    assert [game["seed"] for game in games_in("games.html")] == ["1", "2"]


def test_a_coach_judges_every_move_of_one_game(uno, forked_children):
    _, output, _ = uno("replay games.jsonl --game 2 --coach tests.records.games:Thinker --deals 4")
    (game,) = games_in("games-game-2-coached.html")
    assert (game["number"], game["seed"]) == (2, "2")
    for frame in game["frames"][:-1]:
        assert "chance" in frame
        assert all(option["share"] for option in frame["options"])
        assert ("verdict" in frame) == (len(frame["options"]) > 1)
    assert "needs two rounds" in output


def test_a_review_prints_each_players_mean_loss_and_comes_out_the_same_again(uno):
    first, second = (uno("replay games.jsonl --coach greedy --deals=20") for _ in "12")
    assert first == second
    rows = re.findall(r"(?m)^(P\d) +2 +\d+ +\d+ +(\S+) +(\S+) to (\S+)", first[1])
    assert sorted(name for name, *_ in rows) == ["P0", "P1"]
    assert all(float(low) <= float(mean) <= float(high) for _, mean, low, high in rows)


def test_ctrl_c_keeps_what_the_coach_has_judged(uno, monkeypatch):
    def interrupted(*arguments, **options):
        yield from itertools.islice(review.verdicts(*arguments, **options), 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(replay, "verdicts", interrupted)
    status, _, errors = uno("replay games.jsonl --coach greedy --deals=4")
    game, _ = games_in("games-coached.html")
    assert (status, sum("verdict" in frame for frame in game["frames"])) == (130, 2)
    assert "Stopped after 2 of " in errors


def test_a_coach_that_cannot_play_on_still_gives_its_probabilities(uno, monkeypatch):
    thinker = Thinker()
    thinker.act = lambda *_: 1 / 0
    monkeypatch.setattr(replay, "load_player", lambda spec, *_: Player(thinker, spec))
    status, _, errors = uno("replay games.jsonl --coach broken")
    assert status == 0
    assert "Warning: broken raised ZeroDivisionError" in errors
    assert games_in("games-coached.html")[0]["frames"][0]["options"][0]["share"]


def test_a_review_prints_its_costliest_mistakes_with_their_reasons(uno, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    write_records(Path("slips.jsonl"), [played(Rules(hand_size=2), 3, slips=0.7)])
    _, output, _ = uno("replay slips.jsonl --coach greedy --deals 300")
    costs = re.findall(r"(?m)^ *([\d.]+) +Game 1, move \d+: P\d .* instead of .*\. \w.*\.", output)
    assert costs
    assert costs == sorted(costs, key=float, reverse=True)


def test_json_has_every_decision_of_every_game_and_writes_no_page(uno, monkeypatch):
    monkeypatch.setattr(replay, "GAMES_ON_A_PAGE", 1)
    status, output, _ = uno("replay games.jsonl --coach greedy --deals 20 --json")
    document, records = json.loads(output), read_records("games.jsonl")
    assert (status, document["complete"], len([*Path().iterdir()])) == (0, True, 1)
    for game, record in zip(document["games"], records, strict=True):
        positions = list(record.positions())
        steps = [step for step, each in enumerate(positions) if len(each.legal_actions()) > 1]
        assert [decision["step"] for decision in game["decisions"]] == steps
        for decision in game["decisions"]:
            position = positions[decision["step"]]
            assert list(decision["chances"]) == position.legal_actions()
            assert (
                sum(decision["belief"]["truth"].values())
                == position.hand_sizes[1 - decision["seat"]]
            )


def test_json_with_a_page_keeps_standard_output_for_the_json(uno):
    _, output, errors = uno(
        "replay games.jsonl --coach greedy --deals 2 --json --game 2 --out p.html"
    )
    assert [game["number"] for game in json.loads(output)["games"]] == [2]
    assert errors == "Wrote p.html with 1 of 2 games.\n"


def test_games_left_out_are_mentioned(uno, monkeypatch):
    monkeypatch.setattr(replay, "GAMES_ON_A_PAGE", 1)
    _, output, _ = uno("replay games.jsonl --out new/page.html")
    assert "1 of 2 games. See a later one with --game." in output
    assert len(games_in("new/page.html")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.jsonl", "Cannot read none.jsonl"),
        (".", "Name a .jsonl record"),
        ("games.jsonl --game 3", "from 1 to 2"),
        ("games.jsonl --out games.jsonl", "already exists"),
        ("games.jsonl --out games.jsonl/page.html", "Cannot write"),
        ("games.jsonl --coach gredy", "Did you mean"),
        ("games.jsonl --deals 9", "Add --coach"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(uno, arguments, message):
    before = Path("games.jsonl").read_bytes()
    status, _, errors = uno(f"replay {arguments}")
    assert status == 2
    assert message in errors
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
