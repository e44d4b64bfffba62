import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from tests.ui.serving import table
from uno_agents import TextPlayer, read_records
from uno_agents.players.player import Player
from uno_agents.ui import human_game, reviews
from uno_agents.ui.menu import Choice
from uno_agents.ui.server import listen
from uno_agents.ui.session import Command
from uno_env import Rules

JSON = {"Content-Type": "application/json"}
SLEEPER = """
import pathlib, time

class Sleeper:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        pathlib.Path(__file__).with_name("asked").touch()
        time.sleep(600)
"""


class Stubborn:
    def act(self, observations, masks, rng):
        return masks.argmin(axis=1)


def ask(address, path, body=None, **headers):
    connection = http.client.HTTPConnection(address.split("/")[2])
    path = urlsplit(address).path.removesuffix("/") + path
    connection.request("POST" if body else "GET", path, body, headers)
    with connection.getresponse() as reply:
        return reply.status, reply.read().decode()


def until(session, is_reached):
    state = json.loads(session.state(None, 0))
    while not is_reached(state):
        before, state = state, json.loads(session.state(state["update"], 60))
        assert state != before
    return state


def play_out(session):
    version = None
    while True:
        state = until(
            session,
            lambda s, m=version: (
                s["version"] != m
                and (
                    s["game"]["options"] or "winners" in s["game"]["frame"] or s["game"]["failure"]
                )
            ),
        )
        if not state["game"]["options"]:
            return state
        session.send(
            Command("move", version := state["version"], state["game"]["options"][0]["name"])
        )


@pytest.fixture(scope="module")
def idle():
    with table() as session:
        yield session


def test_it_listens_on_the_loopback_address_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/state", {"Host": "localhost:9"}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site"}, 200),
        ("/", {"Host": "cards.example"}, 400),
        ("/state", {"Host": "127.0.0.1.cards.example"}, 400),
        ("/state", {"Origin": "http://cards.example"}, 403),
        ("/state", {"Origin": "http://127.0.0.1:9"}, 403),
        ("/state", {"Origin": "null"}, 403),
        ("/state", {"Sec-Fetch-Site": "same-site"}, 403),
        ("/record/1", {}, 404),
        ("/record", {}, 404),
        ("/review/1", {}, 404),
        ("/static/play.js", {}, 404),
    ],
)
def test_other_hosts_and_origins_and_unfinished_games_are_refused(idle, path, headers, status):
    assert ask(idle.address, path, **headers)[0] == status


@pytest.mark.parametrize("path", ["/", "/state", "/command", "/record", "/review/1"])
@pytest.mark.parametrize("guess", ["", "0" * 32 + "/", "%C3%A9/"])
def test_another_user_of_the_machine_gets_nothing_without_the_token(idle, path, guess):
    body = '{"kind": "hint", "version": ""}' if path == "/command" else None
    status, text = ask(f"http://{urlsplit(idle.address).netloc}/{guess}", path, body, **JSON)
    assert status == 403
    assert urlsplit(idle.address).path.strip("/") not in text


def test_each_table_has_its_own_token_and_its_ticket_leads_there_once(idle):
    with table(seed=0) as other:
        assert urlsplit(other.address).path != urlsplit(idle.address).path
        assert urlopen(other.ticket).url == other.address
        assert ask(other.ticket, "")[0] == 403


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ('{"kind": "move", "version": "", "detail": "draw"}', JSON, 202),
        ('{"kind": "move", "version": "", "detail": "draw"}', {}, 415),
        ('{"kind": "hint", "version": ""}', JSON | {"Origin": "http://cards.example"}, 403),
        ('{"kind": "new", "version": "", "detail": {"spec": "mine.py:Mine"}}', JSON, 400),
        ('{"kind": "review", "version": "", "detail": "../file"}', JSON, 400),
        ('{"kind": [], "version": ""}', JSON, 400),
        ("[1]", JSON, 400),
        ("{", JSON, 400),
        (" " * 2000, JSON, 413),
    ],
)
def test_only_the_pages_own_commands_are_taken(idle, body, headers, status):
    assert ask(idle.address, "/command", body, **headers)[0] == status


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (Choice(0, "mine.py:Mine", 2, False), "opponents must be a whole number"),
        (Choice("rules.toml", 0, 2, False), "table must be a whole number"),
        (Choice(-1, 0, 2, False), "table must be a whole number"),
        (Choice(4, 0, 9, False), "lower players"),
    ],
)
def test_a_new_game_that_cannot_be_dealt_leaves_the_old_one(idle, choice, message):
    before = until(idle, bool)
    idle.send(Command("move", before["version"], "challenge"))
    idle.send(Command("new", before["version"], choice))
    after = until(idle, lambda state: state["notice"] and state["update"] != before["update"])
    assert message in after["notice"]
    assert after["game"] == before["game"]


def test_a_seed_gives_the_terminals_game_and_the_record_keeps_every_finished_one(uno):
    uno("play", "casual", "--seed", "5", "--record", "typed.jsonl", typed="1\n" * 500)
    with table(specs=["casual"], seed=4, file=Path("clicked.jsonl")) as session:
        version = play_out(session)["version"]
        for _ in range(2):  # as from a double click
            session.send(Command("new", version, Choice(0, 0, 2, False)))
        until(session, lambda state: state["game"]["number"] == 2)
        state = play_out(session)
        Path("saved.jsonl").write_text(ask(session.address, "/record")[1])
    records = read_records("clicked.jsonl")
    assert records[1:] == read_records("typed.jsonl")
    assert records == read_records("saved.jsonl")
    wins = sum([*each.positions()][-1].winner == 0 for each in records)
    assert [row["score"] for row in state["tally"]] == [f"won {wins} of 2 games"]


def test_a_failing_opponent_or_coach_is_named_and_shows_no_card(monkeypatch):
    monkeypatch.setattr(human_game, "load_player", lambda *_, label: Player(Stubborn(), label))
    with table(specs=["Stu"], coach="runs/missing", seed=3) as session:
        session.send(Command("hint", until(session, bool)["version"]))
        assert "runs/missing" in until(session, lambda state: state["notice"])["notice"]
        failure = play_out(session)["game"]["failure"]
    assert failure.startswith("Stu failed")
    assert "red" not in failure


def start_another_game(session):
    casual = until(session, bool)["menu"]["opponents"].index(
        {"words": "casual", "style": "plays any card that fits"}
    )
    session.send(Command("new", until(session, bool)["version"], Choice(0, casual, 2, False)))
    state = until(session, lambda state: state["game"]["number"] == 2 and state["game"]["options"])
    assert "casual" in state["game"]["names"]


@pytest.mark.slow
def test_a_new_game_starts_while_a_program_hangs(monkeypatch, tmp_path):
    monkeypatch.setattr("uno_agents.players.subprocess_player._SECONDS_BEFORE_STOPPING", 0)
    (file := tmp_path / "sleeper.py").write_text(SLEEPER)
    with table(specs=[f"{file}:Sleeper"], seat=1) as session:
        while not file.with_name("asked").exists():
            assert not until(session, bool)["game"]["failure"]
            time.sleep(0.02)
        start_another_game(session)


def test_a_new_game_starts_while_a_language_model_hangs(monkeypatch):
    is_asked, may_answer, load = threading.Event(), threading.Event(), human_game.load_player

    def hang(prompt):
        is_asked.set()
        may_answer.wait()
        return "Answer: draw"

    def load_player(spec, *settings, label):
        return load(TextPlayer(hang) if spec == "model" else spec, *settings, label=label)

    monkeypatch.setattr(human_game, "load_player", load_player)
    with table(specs=["model"], seat=1) as session:
        try:
            assert is_asked.wait(60)
            start_another_game(session)
        finally:
            may_answer.set()


def test_reviews_wait_their_turn_and_one_can_be_cancelled(monkeypatch):
    def endless(*_, **__):
        while not is_cancelled.wait(0.001):
            yield 0, None

    is_cancelled = threading.Event()
    monkeypatch.setattr(reviews, "verdicts", endless)
    with table(Rules(hand_size=2)) as session:
        session.send(Command("new", play_out(session)["version"], Choice(0, 0, 2, False)))
        until(session, lambda state: state["game"]["number"] == 2)
        play_out(session)
        for number in (1, 2, 1):
            session.send(Command("review", "", number))
        until(session, lambda state: [each["number"] for each in state["reviewing"]] == [1, 2])
        session.send(Command("cancel", "", 1))
        until(session, lambda state: [each["number"] for each in state["reviewing"]] == [2])
        monkeypatch.setattr(reviews, "replay_page", lambda *_: "the page")
        is_cancelled.set()
        until(session, lambda state: not state["reviewing"])
        assert session.reviews.pages == {2: "the page"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--browser", "--port", "BUSY"], "another program is using it. Give another --port"),
        (["--port", "8000"], "Add --browser"),
        (["--browser", "--coach", "champoin"], "Did you mean 'champion'"),
        (["--browser", "--seat", "2"], "--seat must be"),
    ],
)
def test_a_mistake_gets_one_message(uno, arguments, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        status, output = uno("play", "greedy", *(e.replace("BUSY", port) for e in arguments))
    assert status == 2
    assert message in output


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGINT to send")
def test_the_command_opens_the_page_and_ctrl_c_closes_the_table():
    script = (
        "import webbrowser; webbrowser.open = lambda url: print('Opened', url, flush=True)\n"
        "from uno_agents.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "play", "greedy", "--browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            opened = next(line for line in run.stdout if line.startswith("Opened"))
            status, text = ask(urlopen(re.search(r"http\S+", opened)[0]).url, "/state")
        finally:
            run.send_signal(signal.SIGINT)
        assert (status, json.loads(text)["game"]["names"]) == (200, ["you", "greedy"])
        assert run.communicate() == ("\nYou left the table.\n", "")
    assert run.returncode == 0
