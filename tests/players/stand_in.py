"""An OpenAI-compatible server on the loopback address, whose answers a test decides."""

import contextlib
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.players.test_text import first_move

KEY, SAMPLED_TOKENS = "sk-stand-in-5ecret", 11


def completion(prompt, **changes):
    """The status and body of a reply with the first legal move, which costs a token a word."""
    message = {"role": "assistant", "content": first_move(prompt)}
    usage = {"prompt_tokens": len(prompt.split()), "completion_tokens": 7}
    return 200, {
        "choices": [{"message": message, "finish_reason": "stop"} | changes],
        "usage": usage,
    }


def sampling():
    """Return the answers of a model that never words a reply in the same way twice."""
    count = itertools.count()

    def answer(prompt):
        status, body = completion(
            prompt, message={"content": f"{next(count)}. {first_move(prompt)}"}
        )
        return status, body | {"usage": {"completion_tokens": SAMPLED_TOKENS}}

    return answer


def refusal(status, message="No."):
    return status, {"error": {"message": message}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, server = request["messages"][-1]["content"], self.server
        server.requests.append(request | {"authorization": self.headers["Authorization"]})
        status, body, *headers = server.answer(prompt)
        if status == 200:
            server.paid.append(prompt)
        with contextlib.suppress(OSError):  # the client has given up, or was killed
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | dict(headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """Ignore the half of a request that a killed client left."""


@contextlib.contextmanager
def serving(monkeypatch):
    """Yield a server that the client's variables name. `answer(prompt)` gives its responses."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.paid = completion, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
