"""The example's official client, against a stand-in on the loopback address."""

import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.players.test_endpoint import inject_clock
from tests.players.test_text import first_move
from tests.tournament.evaluating import evaluate
from uno_agents import load, read_records, win_rate

EXAMPLE = Path(__file__).parents[2] / "examples/language_model.py"
SPEC = f"llm={EXAMPLE}:player"

pytestmark = pytest.mark.usefixtures("forked_children")


class StandIn(BaseHTTPRequestHandler):
    """The server's `way()` gives a status to fail with, or the changes to a finished reply."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, server = request["messages"][0]["content"], self.server
        with server.lock:
            way = server.way()
            server.requests += 1
            server.answered += [] if isinstance(way, int) else [prompt]
        message = {"role": "assistant", "content": first_move(prompt)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = {"error": {}} if isinstance(way, int) else {"choices": [choice | way]}
        self.send_response(way if isinstance(way, int) else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.lock, server.requests, server.answered = threading.Lock(), 0, []
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        for name in ("OPENAI_API_KEY", "UNO_MODEL"):
            monkeypatch.setenv(name, "stand-in")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_replies_that_were_cut_off_are_counted_and_never_read(server, tmp_path):
    cut_off = [{"finish_reason": "length"}, {"message": {"role": "assistant", "content": None}}]
    server.way = lambda: cut_off[server.requests % 2]
    run = evaluate(tmp_path, SPEC, "casual", games=4, record=4, rules="small")
    assert run.status == 0
    assert run.matchup("llm", "casual")["random_moves"] == server.requests / 2 > 0
    records = read_records(tmp_path / run.results["recordings"][0]["records"])
    replies = {reply for each in records for move in each.moves for reply in move.replies}
    assert replies == {"[no reply: cut off]"}


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_is_waited_out_and_costs_nothing(server, monkeypatch, status):
    def play():
        server.answered = []
        player = runpy.run_path(str(EXAMPLE))["player"]("small")
        return win_rate(player, load("casual"), "small", games=8), sorted(server.answered)

    server.way = dict
    undisturbed, server.requests = play(), 0
    clock = inject_clock(monkeypatch)
    server.way = lambda: status if server.requests >= 3 and clock.now < 3 else {}
    assert play() == undisturbed
    assert server.requests > len(server.answered)


@pytest.mark.slow
def test_a_refused_key_fails_the_player_and_no_reply_is_paid_for_twice(server, tmp_path):
    options = {"games": 8, "set": "hand_size=2", "on_fault": "random"}
    server.way = lambda: 401 if server.requests >= 12 else {}
    run = evaluate(tmp_path / "stopped", SPEC, "casual", **options)
    assert run.status == 1
    assert "llm raised AuthenticationError" in run.stderr

    server.way = dict
    run = evaluate(tmp_path / "stopped", SPEC, "casual", reuse="llm", **options)
    paid, server.answered = sorted(server.answered), []
    whole = evaluate(tmp_path / "whole", SPEC, "casual", **options)
    assert paid == sorted(server.answered)
    assert run.matchup("llm", "casual") == whole.matchup("llm", "casual")
    assert run.matchup("llm", "casual")["random_moves"] == 0
