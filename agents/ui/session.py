"""A browser session: a person's games, one after another.

One thread does all the work, so players are called as in the terminal and Ctrl-C reaches them. The
server's threads only queue the page's commands (`Order`) and read the last published state.
"""

import collections
import dataclasses
import json
import queue
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from uno_env import Rules, UnoError
from uno_env.text.words import counted

from ..analysis.review import choices, verdicts, with_coach_outputs
from ..players.faults import FaultPolicy, PlayerError
from ..players.loader import load_player
from ..players.player import Player
from ..records.keeper import RecordKeeper
from ..records.record import Record
from ..support.terminal import notify, say
from .live import LiveGame
from .menu import Choice, Menu
from .replay_page import Coaching, replay_page
from .seated import Pace, SeatedGame, seat_opponents

PAUSE = 0.9
# Windows delivers Ctrl-C only between waits.
_LONGEST_WAIT = 0.5


@dataclasses.dataclass(frozen=True)
class Setup:
    """The options of `uno play --browser`. `specs` names the opponents."""

    rules: Rules
    specs: Sequence[str]
    coach: str
    seat: int = 0
    seed: int | None = None
    pause: float | None = None
    keeper: RecordKeeper | None = None
    trust_code: bool = False
    fault_policy: FaultPolicy = dataclasses.field(default_factory=FaultPolicy)


class Order(NamedTuple):
    """A command from the page: "move", "hint", "next", "new" or "review".

    `moment` names the position that the page showed. A command for a position that has passed is
    dropped, so nothing is done twice. "new" need only be from this game, and "review" from any.
    """

    kind: str
    moment: str
    detail: Any = None


class Finished(NamedTuple):
    """A finished game, the person's seat in it, and the result: "won", "lost" or "cut off"."""

    record: Record
    seat: int
    result: str


class Sitting:
    """A session of games. Its `run` does the work, and other threads call `order` and `state`."""

    def __init__(self, setup: Setup):
        self._setup, self._menu = setup, Menu(setup.rules, setup.specs)
        self._pace = Pace(PAUSE if setup.pause is None else setup.pause)
        self._orders = queue.SimpleQueue[Order | None]()
        self._name = secrets.token_hex(4)  # tells this server's moments from an earlier one's
        self._posted, self._posts, self._state = threading.Condition(), 0, ("", "")
        self._opponents: dict[int, Player] = {}
        self._coaches: dict[Rules, Player] = {}
        self._seating: tuple[Rules, Sequence[str]] | None = None
        self._tally = collections.defaultdict[tuple[str, str], collections.Counter[str]](
            collections.Counter
        )
        self._reviewing: Iterator[None] | None = None
        self._progress: dict[str, int] | None = None
        self._notice: str | None = None
        self._busy: str | None = None
        self.finished: dict[int, Finished] = {}  # by the game's number
        self.reviews: dict[int, str] = {}  # the HTML of each review, by the game's number
        self._live = self._deal(setup.rules, setup.specs, setup.seat, 1)
        self._choice = self._menu.first
        self._post()

    def order(self, order: Order | None) -> None:
        """Queue a command for `run`, from any thread. None makes `run` return."""
        self._orders.put(order)

    def state(self, other_than: str | None, seconds: float) -> str:
        """Return the state as JSON, once its version is not `other_than` or `seconds` pass."""
        with self._posted:
            self._posted.wait_for(lambda: self._state[0] != other_than, seconds)
            return self._state[1]

    def run(self) -> None:
        """Obey commands until None comes. Between them, let opponents move and advance a review."""
        while True:
            has_work = self._live.waits_for_opponent or self._reviewing is not None
            try:
                order = self._orders.get(not has_work, _LONGEST_WAIT)
            except queue.Empty:
                if self._live.waits_for_opponent:
                    self._let_opponent_move()
                elif self._reviewing is not None:
                    self._attempt(self._review_on)
                continue
            if order is None:
                return
            self._obey(order)

    def close(self) -> None:
        for player in (*self._opponents.values(), *self._coaches.values()):
            player.close()

    def tally(self) -> list[dict[str, str]]:
        """Return the person's score against each set of opponents under each set of rules."""
        rows = []
        for (against, rules), counts in self._tally.items():
            played = counts["won"] + counts["lost"] + counts["cut off"]
            rest = [f"{counts[kind]} {kind}" for kind in ("cut off", "left") if counts[kind]]
            score = ", ".join([f"won {counts['won']} of {counted(played, 'game')}", *rest])
            rows.append({"against": against, "rules": rules, "score": score})
        return rows

    def _obey(self, order: Order) -> None:
        live, is_now = self._live, order.moment == self._moment()
        is_this_game = order.moment.rpartition(".")[0] == self._moment().rpartition(".")[0]
        if order.kind == "move" and is_now and live.allows(order.detail):
            self._notice = None
            if live.take(order.detail):
                self._moved_on()
        elif order.kind == "hint" and is_now and live.options:
            self._attempt(self._hint, "Thinking")
        elif order.kind == "next" and is_now and live.is_between_rounds:
            self._pace.restart()
            live.next_round()
            self._post()
        elif order.kind == "new" and is_this_game:
            self._attempt(lambda: self._start(order.detail), "Dealing")
        elif order.kind == "review" and self._needs_review(order.detail):
            self._reviewing = self._review(order.detail)
            self._attempt(self._review_on)

    def _needs_review(self, number: int) -> bool:
        is_running = self._progress is not None and self._progress["game"] == number
        return number in self.finished and number not in self.reviews and not is_running

    def _attempt(self, work: Callable[[], None], words: str | None = None) -> None:
        """Do `work` while the page shows `words`. An error is shown there, and play goes on."""
        if words:
            self._notice, self._busy = None, words
            self._post()
        try:
            work()
        except PlayerError as error:  # without its position, which has the game's seed
            self._notice = f"{error.fault.player} {error.fault.problem}"
        except UnoError as error:
            self._notice = str(error)
        except ModuleNotFoundError as error:
            self._notice = f"This needs {error.name}. Install uno-env with all its dependencies."
        self._busy = None
        self._post()

    def _let_opponent_move(self) -> None:
        try:
            if self._live.let_opponent_move():
                self._moved_on()
        except PlayerError as error:
            notify(f"Error: {error}")
            self._live.failure = (
                f"{error.fault.player} failed, so this game cannot go on. The terminal says how. "
                "With --on-fault random or forfeit, it would."
            )
            self._post()

    def _moved_on(self) -> None:
        """Publish the state after a move, and first finish the game if it is over."""
        if self._live.is_over:
            self._finish()
        self._post()

    def _finish(self) -> None:
        seated = self._live.seated
        winners = seated.game.winners
        result = "won" if seated.seat in winners else "lost" if winners else "cut off"
        self._count(result)
        record = seated.record()
        self.finished[self._live.number] = Finished(record, seated.seat, result)
        if self._setup.keeper is not None:
            try:
                self._setup.keeper.add(record)
            except OSError as error:
                self._notice = (
                    f"The game is not in a file yet. Save it from this page. {error.strerror}"
                )

    def _count(self, result: str) -> None:
        """Add the present game's result to the tally, and print its opponents' faults."""
        seated = self._live.seated
        against = ", ".join(dict.fromkeys(player.label for player in seated.opponents.values()))
        self._tally[against, str(seated.game.rules)][result] += 1
        for line in seated.fault_notes():
            say(line)

    def _start(self, choice: Choice) -> None:
        rules, specs = self._menu.chosen(choice)
        before = self._live
        live = self._deal(rules, specs, self._setup.seat % rules.players, before.number + 1)
        if before.has_moved and not (before.is_over or before.failure):
            self._count("left")
        self._live, self._choice = live, choice
        before.seated.let_players_forget()

    def _deal(self, rules: Rules, specs: Sequence[str], seat: int, number: int) -> LiveGame:
        """Start a game, and load its opponents unless the rules and specs are as before."""
        setup = self._setup
        if self._seating != (rules, specs):
            opponents = seat_opponents(rules, seat, specs, setup.trust_code, setup.fault_policy)
            for player in self._opponents.values():
                player.close()
            self._opponents, self._seating = opponents, (rules, specs)
        seed = None if setup.seed is None else setup.seed + number - 1
        self._pace.restart()
        return LiveGame(SeatedGame(rules, seed, self._opponents, self._pace), number)

    def _coach(self, rules: Rules) -> Player:
        """Return the coach, loading it at first use so that scripted games need no torch."""
        if rules not in self._coaches:
            setup = self._setup
            self._coaches[rules] = load_player(
                setup.coach, rules, setup.trust_code, setup.fault_policy
            )
        return self._coaches[rules]

    def _hint(self) -> None:
        seated = self._live.seated
        self._live.show_hint(seated.hint(self._coach(seated.game.rules)), self._setup.coach)

    def _review(self, number: int) -> Iterator[None]:
        """Review a finished game, yielding after each decision to keep the page responsive."""
        record, seat, _ = self.finished[number]
        total, review = sum(1 for _ in choices(record, [seat])), {}
        self._progress, self._notice = {"game": number, "done": 0, "total": total}, None
        yield
        coach = self._coach(record.rules)
        for step, verdict in verdicts(record, coach, seats=[seat]):
            review[step] = verdict
            self._progress["done"] += 1
            yield
        coaching = Coaching(coach.label, [review])
        games, back = [with_coach_outputs(record, coach)], ("Back to the table", "../")
        self.reviews[number] = replay_page(games, number, coaching, 1, back)

    def _review_on(self) -> None:
        """Advance the running review by one step, and clear it when it ends or fails."""
        job, self._reviewing = self._reviewing, None
        try:
            for _ in job or ():
                self._reviewing = job
                break
        finally:
            if self._reviewing is None:
                self._progress = None

    def _moment(self) -> str:
        """Return the id of the position on the page: the server, the game and its step."""
        return f"{self._name}.{self._live.number}.{self._live.stop}"

    def _post(self) -> None:
        """Publish the present state, and wake the requests that wait in `state`."""
        self._posts += 1
        version = f"{self._name}.{self._posts}"
        state = {
            "version": version,
            "moment": self._moment(),
            "game": self._live.shown(),
            "coach": self._setup.coach,
            "menu": self._menu.listed(),
            "choice": self._choice._asdict(),
            "tally": self.tally(),
            "finished": [
                {"number": number, "seat": each.seat, "result": each.result}
                | {"isReviewed": number in self.reviews}
                for number, each in self.finished.items()
            ],
            "reviewing": self._progress,
            "busy": self._busy,
            "notice": self._notice,
        }
        with self._posted:
            self._state = version, json.dumps(state, separators=(",", ":"))
            self._posted.notify_all()
