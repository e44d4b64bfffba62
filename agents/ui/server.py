"""The local web server for playing in a browser.

It listens on 127.0.0.1, requires a secret token in the URL, and refuses other sites' requests. The
games themselves are run by a `Session`.
"""

import contextlib
import errno
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from typing import Any

import flask
from werkzeug.exceptions import BadRequest
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Response

from uno_env import UnoError

from ..records.file import records_text
from ..records.keeper import RecordKeeper
from ..support.terminal import say
from .human_game import Setup
from .menu import Choice
from .pages import render
from .session import Command, Session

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
_DETAIL_TYPES = {
    "move": str,
    "hint": type(None),
    "next": type(None),
    "new": dict,
    "review": int,
    "cancel": int,
}


def play_in_browser(setup: Setup, keeper: RecordKeeper, port: int | None) -> None:
    """Serve a table and open it in the browser, until Ctrl-C. Then print the scores."""
    with (
        listen(port or 0) as listener,
        serving(session := Session(setup, keeper), listener) as (address, ticket),
        contextlib.suppress(KeyboardInterrupt),
    ):
        say(f"The table is at {address} and Ctrl-C closes it.")
        # A browser that runs in the terminal would keep the call from returning.
        threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()
        session.run()
    say("\nYou left the table.")
    for row in session.tally():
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
def serving(session: Session, listener: socket.socket) -> Iterator[tuple[str, str]]:
    """Serve the session in a background thread while the context lasts, and yield two URLs.

    The first is the table's, with a secret token, since any user of the machine can reach the port.
    The second is a ticket that redirects there once. Start the browser with the ticket, since other
    users can read its command line.
    """
    port = listener.getsockname()[1]
    token, ticket = secrets.token_hex(16), secrets.token_hex(16)
    app = _app(session, token, ticket)
    server = make_server(
        HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
    )
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://{HOST}:{port}/{token}/", f"http://{HOST}:{port}/{ticket}"
    finally:
        server.shutdown()


class _Quiet(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Log nothing, so that requests do not clutter the terminal."""


def _app(session: Session, token: str, ticket: str) -> flask.Flask:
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
        text = session.state(flask.request.args.get("after"), _LONG_POLL_SECONDS)
        return flask.Response(text, mimetype="application/json")

    @app.post(f"/{token}/command")
    def command() -> tuple[str, int]:
        session.send(_read_command(flask.request.get_json()))
        return "", 202

    @app.get(f"/{token}/review/<int:number>")
    def review(number: int) -> str:
        return session.reviews.pages.get(number) or flask.abort(404, "Ask for it at the table.")

    @app.get(f"/{token}/record/<int:number>")
    @app.get(f"/{token}/record")
    def record(number: int | None = None) -> flask.Response:
        finished = session.finished.copy()
        records = [each.record for key, each in finished.items() if number in (None, key)]
        if not records:
            flask.abort(404, "Only a finished game can be saved.")
        name = "uno-games" if number is None else f"uno-game-{number}"
        saved = {"Content-Disposition": f"attachment; filename={name}.jsonl"}
        return flask.Response(records_text(records), mimetype="application/jsonl", headers=saved)

    return app


def _read_command(sent: Any) -> Command:
    """Return the `Command` in a request's JSON, or raise `BadRequest` if it is malformed."""
    with contextlib.suppress(TypeError, KeyError):
        kind, version, detail = Command(**sent)
        if type(version) is str and type(detail) is _DETAIL_TYPES[kind]:
            return Command(kind, version, Choice(**detail) if kind == "new" else detail)
    raise BadRequest("That is no command of the table's page.")
