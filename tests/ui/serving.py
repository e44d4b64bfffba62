"""A browser table in this process, and a check of all that it sends."""

import collections
import contextlib
import json
import tempfile
import threading
from pathlib import Path

import flask

from uno_agents.players.faults import STRICT
from uno_agents.records.keeper import RecordKeeper
from uno_agents.ui.descriptions import seat_names
from uno_agents.ui.human_game import Pace, Setup
from uno_agents.ui.pages import render
from uno_agents.ui.server import listen, serving
from uno_agents.ui.session import Session
from uno_env import Rules
from uno_env.text.narrator import Narrator

STATE = {"update", "version", "game", "coach", "menu", "choice", "tally", "finished"}
STATE |= {"reviewing", "busy", "notice"}
GAME = {"rules", "target", "lowestWins", "teams", "names", "cards", "number", "viewer", "rulebook"}
GAME |= {"frame", "log", "sheet", "options", "hint", "failure"}
FRAME = {"sizes", "hands", "top", "color", "direction", "pile", "pending", "scores", "rounds"}
FRAME |= {"seat", "phase", "winners", "roundWinner"}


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
        lines = [line for entry in shown["log"] for line in entry["lines"]]
        assert set(lines) <= set(Narrator(rules, names).news(history))
        laid = {card for each in game.public_history() for card in each.cards}
        flown = {card for entry in shown["log"] for *_, card in entry["flights"]} - {None}
        assert {rules.actions[card] for card in flown} <= laid
    assert latest == len(stops) - 1  # so no step stood for a private decision
