"""The local web server for playing in a browser.

It listens on 127.0.0.1, requires a secret token in the URL, and refuses other sites' requests. A
`Sitting` is the session that runs the games, and an `Order` is a command that the page sends it.
"""

import contextlib
import errno
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from typing import Any, NamedTuple

import flask
from werkzeug.exceptions import BadRequest
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Response

from uno_env import UnoError

from ..records.file import records_text
from ..support.terminal import say
from .menu import Choice
from .pages import render
from .session import Order, Setup, Sitting

HOST = "127.0.0.1"
# How long a request for the state waits for a change. The open connection also shows the page that
# the server is still running.
_LONG_POLL_SECONDS = 5
_MAX_REQUEST_BYTES = 1000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DETAIL_TYPES = {"move": str, "hint": type(None), "next": type(None), "review": int, "new": dict}


class Addresses(NamedTuple):
    """The table's two URLs. Any user of the machine can reach the port, so each holds a secret."""

    table: str
    # A single-use URL that redirects to `table`. The browser is started with this one, since other
    # users can read its command line.
    ticket: str


def play_in_browser(setup: Setup, port: int | None) -> None:
    """Serve a table and open it in the browser, until Ctrl-C. Then print the scores."""
    with (
        listen(port or 0) as listener,
        contextlib.closing(Sitting(setup)) as sitting,
        serving(sitting, listener) as addresses,
        contextlib.suppress(KeyboardInterrupt),
    ):
        say(f"The table is at {addresses.table} and Ctrl-C closes it.")
        # A browser that runs in the terminal would keep the call from returning.
        threading.Thread(target=webbrowser.open, args=[addresses.ticket], daemon=True).start()
        sitting.run()
    say("\nYou left the table.")
    for row in sitting.tally():
        say("Against {against} ({rules}): {score}.".format(**row))


def listen(port: int) -> socket.socket:
    """Return a socket that listens on a local port, or on a free one if `port` is 0."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        is_busy = error.errno == errno.EADDRINUSE
        cause = "another program is using it" if is_busy else os.strerror(error.errno or 0)
        raise UnoError(
            f"Cannot listen on port {port}: {cause}. Give another --port, or leave it out to get "
            "a free one."
        ) from None


@contextlib.contextmanager
def serving(sitting: Sitting, listener: socket.socket) -> Iterator[Addresses]:
    """Serve the session in a background thread while the context lasts, and yield its URLs."""
    port = listener.getsockname()[1]
    token, ticket = secrets.token_hex(16), secrets.token_hex(16)
    app = _app(sitting, token, ticket)
    server = make_server(
        HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
    )
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield Addresses(f"http://{HOST}:{port}/{token}/", f"http://{HOST}:{port}/{ticket}")
    finally:
        server.shutdown()


class _Quiet(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Log nothing, so that requests do not clutter the terminal."""


def _app(sitting: Sitting, token: str, ticket: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Refusing other host names prevents DNS rebinding.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES)
    is_ticket_used = threading.Lock()

    @app.before_request
    def ask_for_the_token() -> Response | None:
        given = flask.request.path.split("/")[1].encode()
        if secrets.compare_digest(given, ticket.encode()) and is_ticket_used.acquire(False):
            return flask.redirect(f"/{token}/")
        if not secrets.compare_digest(given, token.encode()):
            flask.abort(403, "Open the whole address that `uno play` printed, with its token.")
        return None

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own = request.host_url.removesuffix("/")
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        # Another site may link to the table's page, which itself holds no game data.
        if request.headers.get("Origin", own) != own or (
            is_foreign and request.endpoint != "table"
        ):
            flask.abort(403, "The table answers only its own page.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get(f"/{token}/")
    def table() -> str:
        return render("play.html")

    @app.get(f"/{token}/state")
    def state() -> flask.Response:
        text = sitting.state(flask.request.args.get("after"), _LONG_POLL_SECONDS)
        return flask.Response(text, mimetype="application/json")

    @app.post(f"/{token}/order")
    def order() -> tuple[str, int]:
        sitting.order(_read_order(flask.request.get_json()))
        return "", 202

    @app.get(f"/{token}/review/<int:number>")
    def review(number: int) -> str:
        return sitting.reviews.get(number) or flask.abort(404, "Ask for it at the table.")

    @app.get(f"/{token}/record/<int:number>")
    @app.get(f"/{token}/record")
    def record(number: int | None = None) -> flask.Response:
        finished = sitting.finished.copy()
        records = [each.record for key, each in finished.items() if number in (None, key)]
        if not records:
            flask.abort(404, "Only a finished game can be saved.")
        name = "uno-games" if number is None else f"uno-game-{number}"
        saved = {"Content-Disposition": f"attachment; filename={name}.jsonl"}
        return flask.Response(records_text(records), mimetype="application/jsonl", headers=saved)

    return app


def _read_order(sent: Any) -> Order:
    """Return the `Order` in a request's JSON, or raise `BadRequest` if it is malformed."""
    with contextlib.suppress(TypeError, KeyError):
        order = Order(**sent)
        if type(order.moment) is str and type(order.detail) is _DETAIL_TYPES[order.kind]:
            return order._replace(detail=Choice(**order.detail)) if order.kind == "new" else order
    raise BadRequest("That is no order of the table's page.")
