"""The browser table's web server. It answers only its own page, at a secret address."""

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
from ..terminal import say
from .menu import Choice
from .pages import render
from .sitting import Order, Setup, Sitting

HOST = "127.0.0.1"
# A page's question waits so long for news. Its connection also tells it that the server lives.
_LONG_POLL_SECONDS = 5
_LONGEST_ORDER = 1000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DETAILS = {"move": str, "hint": type(None), "next": type(None), "review": int, "new": dict}


class Addresses(NamedTuple):
    """Where the table is. Any user of the machine can reach the port, so each holds a token."""

    table: str
    # It leads to the table once. Other users can read a browser's command line, so that gets this.
    ticket: str


def play_in_browser(setup: Setup, port: int | None) -> None:
    """Until Ctrl-C."""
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
    """Serve the table in a thread, and give its addresses."""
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
        """The terminal is the person's."""


def _app(sitting: Sitting, token: str, ticket: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Another name could be a site that has pointed itself at this machine.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=_LONGEST_ORDER)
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
        # A link may lead to the table, whose page holds nothing of the game.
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
    with contextlib.suppress(TypeError, KeyError):
        order = Order(**sent)
        if type(order.moment) is str and type(order.detail) is _DETAILS[order.kind]:
            return order._replace(detail=Choice(**order.detail)) if order.kind == "new" else order
    raise BadRequest("That is no order of the table's page.")
