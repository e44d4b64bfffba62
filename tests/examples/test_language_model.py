"""The example's official client, against a stand-in on the loopback address."""

import collections
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.players.test_text import first_move
from tests.tournament.evaluating import evaluate
from uno_agents import read_records

SPEC = f"llm={Path(__file__).parents[2] / 'examples/language_model.py'}:player"


class StandIn(BaseHTTPRequestHandler):
    """It treats a decision, and each retry of it, as the server's `ways` say in turn."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, server = request["messages"][0]["content"], self.server
        place = server.places[prompt.partition("\n\nYou replied")[0]]
        way = server.ways[place] if place < len(server.ways) else server.usual_way
        if way == "stall":
            time.sleep(3)
            return
        message = {"role": "assistant", "content": first_move(prompt) if way == "answer" else way}
        body = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        self.send_response(way if isinstance(way, int) else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.places = collections.defaultdict(lambda: len(server.places))
        server.ways, server.usual_way = [], "answer"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        for name in ("OPENAI_API_KEY", "UNO_MODEL"):
            monkeypatch.setenv(name, "stand-in")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("UNO_TIMEOUT", "1")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_stalls_and_failures_become_counted_moves_at_random(server, tmp_path):
    server.ways = ["answer"] * 4 + ["stall", 500, "answer", 429, None, "I like turtles."]
    run = evaluate(tmp_path, SPEC, "casual", games=4, record=4)
    assert run.status == 0
    assert run.matchup("llm", "casual")["random_moves"] == 5
    records = read_records(tmp_path / run.results["recordings"][0]["records"])
    assert {move.replies[0] for each in records for move in each.moves if move.is_random} == {
        "[no reply: APITimeoutError]",
        "[no reply: InternalServerError]",
        "[no reply: RateLimitError]",
        "",
        "I like turtles.",
    }


def test_a_refused_key_fails_the_player(server, tmp_path):
    server.usual_way = 401
    run = evaluate(tmp_path, SPEC, "casual", games=4)
    assert run.status == 1
    assert "llm raised AuthenticationError" in run.stderr
