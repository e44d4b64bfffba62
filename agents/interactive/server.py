"""The browser table's web server. It answers only this machine, and only its own page."""

import contextlib
import errno
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator
from typing import Any

import flask
from werkzeug.exceptions import BadRequest
from werkzeug.serving import WSGIRequestHandler, make_server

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
    "X-Content-Type-Options": "nosniff",
}
_DETAILS = {"move": str, "hint": type(None), "next": type(None), "review": int, "new": dict}


def play_in_browser(setup: Setup, port: int | None) -> None:
    """Until Ctrl-C."""
    with (
        listen(port or 0) as listener,
        contextlib.closing(Sitting(setup)) as sitting,
        serving(sitting, listener) as address,
        contextlib.suppress(KeyboardInterrupt),
    ):
        say(f"The table is at {address} and Ctrl-C closes it.")
        # A browser that runs in the terminal would keep the call from returning.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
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
def serving(sitting: Sitting, listener: socket.socket) -> Iterator[str]:
    """Gives the table's address."""
    port = listener.getsockname()[1]
    server = make_server(
        HOST, port, _app(sitting), threaded=True, request_handler=_Quiet, fd=listener.fileno()
    )
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://{HOST}:{port}/"
    finally:
        server.shutdown()


class _Quiet(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """The terminal is the person's."""


def _app(sitting: Sitting) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Another name could be a site that has pointed itself at this machine.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=_LONGEST_ORDER)

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own = request.host_url.removesuffix("/")
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        # A link may lead to the table, whose page holds nothing of the game.
        if request.headers.get("Origin", own) != own or (is_foreign and request.path != "/"):
            flask.abort(403, "The table answers only its own page.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def table() -> str:
        return render("play.html")

    @app.get("/state")
    def state() -> flask.Response:
        text = sitting.state(flask.request.args.get("after"), _LONG_POLL_SECONDS)
        return flask.Response(text, mimetype="application/json")

    @app.post("/order")
    def order() -> tuple[str, int]:
        sitting.order(_read_order(flask.request.get_json()))
        return "", 202

    @app.get("/review/<int:number>")
    def review(number: int) -> str:
        return sitting.reviews.get(number) or flask.abort(404, "Ask for it at the table.")

    @app.get("/record/<int:number>")
    @app.get("/record")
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
