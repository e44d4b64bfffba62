"""A browser session: a person's games, one after another.

One thread does all the work, so players are called as in the terminal and Ctrl-C reaches them. The
server's threads only queue the page's commands and read the last published state.
"""

import collections
import contextlib
import json
import queue
import secrets
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from uno_env import UnoError
from uno_env.text.words import counted

from ..players.faults import PlayerError
from ..records.keeper import RecordKeeper
from ..records.record import Record
from ..support.terminal import notify
from .browser_game import BrowserGame
from .human_game import Setup
from .menu import Choice, Menu
from .reviews import Reviews
from .setup_words import player_words, rules_words

# Windows delivers Ctrl-C only between waits.
_LONGEST_WAIT = 0.5


class Command(NamedTuple):
    """A command from the page: "move", "hint", "next", "new", "review" or "cancel".

    A command for an outdated state version is dropped, so that nothing is done twice. "new" need
    only be from this game, and "review" and its "cancel" from any.
    """

    kind: str
    version: str  # the state version that the page showed
    detail: Any = None  # the action's name, the `Choice`, or the number of the game to review


class Finished(NamedTuple):
    """A finished game, the person's seat in it, and the result: "won", "lost" or "cut off"."""

    record: Record
    seat: int
    result: str


class Session:
    """A session of games. Its `run` does the work, and other threads call `send` and `state`."""

    def __init__(self, setup: Setup, keeper: RecordKeeper):
        self._setup, self._keeper, self._menu = setup, keeper, Menu(setup.rules, setup.specs)
        self._commands = queue.SimpleQueue[Command | None]()
        self._id = secrets.token_hex(4)  # tells this server's states from an earlier one's
        self._published, self._updates, self._state = threading.Condition(), 0, ("", "")
        self._results: dict[tuple[str, str], collections.Counter[str]] = {}  # by opponents, rules
        # Set while such a command is in the queue, since it must not wait for a player that hangs.
        self._waiting = {"new": threading.Event(), "cancel": threading.Event()}
        self._notice: str | None = None  # an error to show on the page
        self.finished: dict[int, Finished] = {}  # by the game's number
        self.reviews = Reviews(setup.load_coach)
        self._game, self._choice = BrowserGame(setup, setup.rules, setup.specs, 1), self._menu.first
        self._publish()

    def send(self, command: Command | None) -> None:
        """Queue a command for `run`, from any thread. None makes `run` return."""
        if command and command.kind in self._waiting:
            self._waiting[command.kind].set()
        self._commands.put(command)

    def state(self, after: str | None, seconds: float) -> str:
        """Return the state as JSON, once its "update" differs from `after` or `seconds` pass."""
        with self._published:
            self._published.wait_for(lambda: self._state[0] != after, seconds)
            return self._state[1]

    def run(self) -> None:
        """Obey commands until None comes. Between them, let opponents move and advance a review."""
        while True:
            has_work = self._game.waits_for_opponent or self.reviews.progress
            try:
                command = self._commands.get(not has_work, _LONGEST_WAIT)
            except queue.Empty:
                if self._game.waits_for_opponent:
                    self._let_opponent_move()
                elif self.reviews.progress:
                    with self._showing_errors(), self._giving_way_to("cancel"):
                        self.reviews.advance()
                continue
            if command is None:
                return
            self._obey(*command)

    def tally(self) -> list[dict[str, str]]:
        """Return the person's score against each set of opponents under each set of rules."""
        rows = []
        for (against, rules), counts in self._results.items():
            played = counts["won"] + counts["lost"] + counts["cut off"]
            rest = [f"{counts[kind]} {kind}" for kind in ("cut off", "left") if counts[kind]]
            score = ", ".join([f"won {counts['won']} of {counted(played, 'game')}", *rest])
            rows.append({"against": against, "rules": rules, "score": score})
        return rows

    def _obey(self, kind: str, version: str, detail: Any) -> None:
        game, is_current = self._game, version == self._version()
        is_asked = is_current and game.waits_for_person
        if kind in self._waiting:
            self._waiting[kind].clear()
        if kind == "move" and is_asked and detail in game.game.legal_actions():
            self._notice = None
            if game.take(detail):
                self._after_public_move()
        elif kind == "hint" and is_asked:
            with self._showing_errors("Thinking"), self._giving_way_to("new"):
                game.show_hint()
        elif kind == "next" and is_current and game.is_between_rounds:
            self._setup.pace.restart()
            game.advance_view()
            self._publish()
        elif kind == "new" and version.startswith(f"{self._id}.{game.number}."):
            with self._showing_errors("Dealing"):
                self._start_game(detail)
        elif kind == "review" and detail in self.finished:
            self._notice = None
            self.reviews.add(detail, self.finished[detail].record, self.finished[detail].seat)
            self._publish()
        elif kind == "cancel":
            self.reviews.remove(detail)
            self._publish()

    @contextlib.contextmanager
    def _giving_way_to(self, kind: str) -> Iterator[None]:
        """Abandon the block if a player is slow to answer while a command of this kind waits."""
        self._setup.stop_on(self._waiting[kind])
        try:
            yield
        except KeyboardInterrupt:
            if not self._waiting[kind].is_set():
                raise
        finally:
            self._setup.stop_on(None)

    @contextlib.contextmanager
    def _showing_errors(self, busy: str | None = None) -> Iterator[None]:
        """Show `busy` on the page while the block runs, and then the new state or the error."""
        if busy:
            self._notice = None
            self._publish(busy)
        try:
            yield
        except PlayerError as error:  # without its position, which has the game's seed
            self._notice = f"{error.fault.player} {error.fault.problem}"
        except UnoError as error:
            self._notice = str(error)
        except ModuleNotFoundError as error:
            self._notice = f"This needs {error.name}. Install uno-env with all its dependencies."
        self._publish()

    def _let_opponent_move(self) -> None:
        is_public = False
        try:
            with self._giving_way_to("new"):
                is_public = self._game.let_opponent_move()
        except PlayerError as error:
            notify(f"Error: {error}")
            self._game.failure = (
                f"{error.fault.player} failed, so this game cannot go on. The terminal says how. "
                "With --on-fault random or forfeit, it would."
            )
            self._publish()
        if is_public:
            self._after_public_move()

    def _after_public_move(self) -> None:
        """Publish the state, and first count and save the game if it is over."""
        game = self._game
        if game.is_over:
            winners = game.game.winners
            result = "won" if game.seat in winners else "lost" if winners else "cut off"
            self._count(result)
            self.finished[game.number] = Finished(record := game.record(), game.seat, result)
            try:
                self._keeper.add(record)
            except OSError as error:
                cause = error.strerror
                self._notice = f"The game is not in a file yet. Save it from this page. {cause}"
        self._publish()

    def _count(self, result: str) -> None:
        """Add the present game's result to the tally, and print its opponents' faults."""
        game, rivals, partners = self._game, list[str](), list[str]()
        for seat, player in game.opponents.items():
            is_partner = (seat - game.seat) % game.game.rules.teams == 0
            (partners if is_partner else rivals).append(player_words(player.label))
        sides = (", ".join(dict.fromkeys(side)) for side in (rivals, partners) if side)
        table = ", partnered by ".join(sides), rules_words(game.game.rules)
        self._results.setdefault(table, collections.Counter())[result] += 1
        game.print_faults()

    def _start_game(self, choice: Choice) -> None:
        old = self._game
        new = BrowserGame(self._setup, *self._menu.chosen(choice), old.number + 1)
        if old.has_person_moved and not (old.is_over or old.failure):
            self._count("left")
        self._game, self._choice = new, choice
        old.let_players_forget()

    def _version(self) -> str:
        """Return the state version, which names the position on the page."""
        return f"{self._id}.{self._game.number}.{self._game.step}"

    def _publish(self, busy: str | None = None) -> None:
        """Publish the present state, and wake the requests that wait in `state`."""
        self._updates += 1
        reviews = self.reviews
        update = f"{self._id}.{self._updates}"  # unlike the version, new for a hint or a notice too
        state = {
            "update": update,
            "version": self._version(),
            "game": self._game.view(),
            "coach": player_words(self._setup.coach),
            "menu": self._menu.view,
            "choice": self._choice._asdict(),
            "tally": self.tally(),
            "finished": [
                {"number": number, "result": each.result, "isReviewed": number in reviews.pages}
                for number, each in self.finished.items()
            ],
            "reviewing": [{"number": number} | each for number, each in reviews.progress.items()],
            "busy": busy,
            "notice": self._notice,
        }
        with self._published:
            self._state = update, json.dumps(state, separators=(",", ":"))
            self._published.notify_all()
