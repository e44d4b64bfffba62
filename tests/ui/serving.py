"""A browser table in this process, and a check of all that it sends."""

import collections
import contextlib
import json
import re
import tempfile
import threading
from pathlib import Path
from unittest import mock

import flask

from uno_agents.players.faults import STRICT
from uno_agents.records.keeper import RecordKeeper
from uno_agents.ui import human_game
from uno_agents.ui.descriptions import seat_names
from uno_agents.ui.frames import team_names
from uno_agents.ui.human_game import Pace, Setup
from uno_agents.ui.pages import render
from uno_agents.ui.server import listen, serving
from uno_agents.ui.session import Command, Session
from uno_env import Rules
from uno_env.text.narrator import Narrator

STATE = {"update", "version", "game", "coach", "menu", "choice", "tally", "finished"}
STATE |= {"reviewing", "busy", "notice"}
GAME = {"rules", "target", "lowestWins", "teams", "names", "cards", "number", "viewer", "rulebook"}
GAME |= {"frame", "log", "sheet", "options", "hint", "failure", "styles"}
FRAME = {"sizes", "hands", "top", "color", "direction", "pile", "pending", "scores", "rounds"}
FRAME |= {"seat", "phase", "winners", "roundWinner", "note"}
# A sentence that sums up several events gives counts, and names no card.
SUMMARY = r"([\w# ]+ (\d+ (\w+ )?(card|point)s?|new hands)\. ?)+"


@contextlib.contextmanager
def table(rules="classic", specs=("greedy",), coach="greedy", seat=0, seed=0, file=None):
    """Gives the session, with its `address` and every response in `sent`."""
    setup = Setup(Rules.resolve(rules), specs, coach, seat, seed, Pace(0), False, STRICT)

    def note(app, response):
        if flask.request.headers["Host"] == session.address.split("/")[2]:
            path = "/" + flask.request.path[1:].partition("/")[2]
            session.sent.append((path, response.get_data(as_text=True)))

    with (
        listen(0) as listener,
        contextlib.closing(setup),
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(RecordKeeper(file or Path(folder, "games.jsonl"))) as keeper,
        serving(session := Session(setup, keeper), listener) as addresses,
        flask.request_finished.connected_to(note),
    ):
        session.address, session.ticket = addresses
        session.sent, worker = [], threading.Thread(target=session.run)
        worker.start()
        try:
            yield session
        finally:
            session.send(None)
            worker.join()


def offline_table(folder):
    """Write the table's page with no server behind it. It keeps its commands in `sent`."""
    script = """<script>const sent = [];
    fetch = (_, request) => new Promise(() => request && sent.push(JSON.parse(request.body)));"""
    (path := folder / "table.html").write_text(
        render("play.html").replace("<script>", script, 1), encoding="utf-8"
    )
    return path


def states_of(game, then=None, label="champion-2"):
    """The state that seat 0 is sent in this game, and the next after a "hint" or an "opponent"."""
    setup = Setup(game.rules, [f"{label}=greedy"], "greedy", 0, 0, Pace(0), False, STRICT)
    with (
        mock.patch.multiple(human_game, Game=lambda *_: game, HINT_DEALS=8),
        mock.patch.object(human_game.HumanGame, "record"),  # a set position has none
    ):
        session = Session(setup, mock.Mock())
        states = [json.loads(session.state(None, 0))]
        if then == "hint":
            session.send(Command("hint", states[0]["version"]))
            session.send(None)
            session.run()
        elif then == "opponent":
            session._let_opponent_move()
    return states + [json.loads(session.state(None, 0))] * bool(then)


def stops_of(record, seat):
    """The positions that the seat may see. Each has the one before, if it is the end of a round."""
    stops = []
    for game in record.positions():
        if game.to_move == seat or game.phase not in ("drawn", "jump"):
            if stops and game.rounds > stops[-1][0].rounds and game.phase != "over":
                stops.append((game, stops[-1][0]))
            stops.append((game, None))
    return stops


def check_nothing_hidden_was_sent(sent, record, seat):
    """Holds every response against what the engine says that the seat knew by then."""
    rules, stops, latest = record.rules, stops_of(record, seat), 0
    names = seat_names(record.players)
    for path, text in sent:
        if path != "/state":
            assert text == (render("play.html") if path == "/" else "")
            continue
        state = json.loads(text)
        shown, frame = state["game"], state["game"]["frame"]
        assert (set(state), set(shown)) == (STATE, GAME)
        assert set(frame) <= FRAME
        assert str(record.seed) not in text
        latest = shown["log"][-1]["step"]
        game, before = stops[latest]
        for owner, faces in enumerate(frame["hands"]):
            cards = [rules.actions[card] for card in faces]
            if before is None:
                assert cards == game.known_cards(seat, owner)
            elif owner != seat:
                known = before.known_cards(seat, owner)
                assert collections.Counter(cards) <= collections.Counter(known)
        is_asked = before is None and game.to_move == seat
        assert [each["name"] for each in shown["options"]] in ([], game.legal_actions() * is_asked)
        history = game.history(seat)
        lines = {words for entry in shown["log"] for words, _ in entry["lines"]}
        others = lines - set(Narrator(rules, names, team_names(seat)).news(history))
        assert all(re.fullmatch(SUMMARY, line) for line in others)
        laid = {card for each in game.public_history() for card in each.cards}
        flown = {card for entry in shown["log"] for *_, card in entry["flights"]} - {None}
        assert {rules.actions[card] for card in flown} <= laid
    assert latest == len(stops) - 1  # so no step stood for a private decision
