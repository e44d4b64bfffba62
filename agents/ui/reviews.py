"""The reviews of a browser session, each computed a step at a time so that play can go on."""

from collections.abc import Callable, Iterator

from uno_env import Rules

from ..analysis.grades import choices
from ..analysis.review import verdicts, with_coach_outputs
from ..players.player import Player
from ..records.record import Record
from .descriptions import seat_names
from .replay_page import Coaching, replay_page


class Reviews:
    """A queue of games to review, by their numbers.

    Attributes:
        pages: The HTML of each finished review.
        progress: The decisions `done` and their `total`, for each game in the queue.
    """

    def __init__(self, load_coach: Callable[[Rules], Player]):
        self._load_coach = load_coach
        self._queue: dict[int, Iterator[int]] = {}
        self.pages: dict[int, str] = {}
        self.progress: dict[int, dict[str, int]] = {}

    def add(self, number: int, record: Record, seat: int) -> None:
        """Queue a review of the seat's decisions, unless the game has one or waits for it."""
        if number not in self.pages and number not in self._queue:
            self._queue[number] = self._steps(number, record, seat)
            self.progress[number] = {"done": 0, "total": sum(1 for _ in choices(record, [seat]))}

    def remove(self, number: int) -> None:
        """Take a game out of the queue, if it is there."""
        self._queue.pop(number, None)
        self.progress.pop(number, None)

    def advance(self) -> None:
        """Take one step of the first review. One that ends or raises leaves the queue."""
        number, done = next(iter(self._queue)), None
        try:
            done = next(self._queue[number], None)
        finally:
            if done is None:
                self.remove(number)
            else:
                self.progress[number]["done"] = done

    def _steps(self, number: int, record: Record, seat: int) -> Iterator[int]:
        """Yield the number of decisions judged after each one, and then write the page."""
        coach, review = self._load_coach(record.rules), {}
        for step, verdict in verdicts(
            record, coach, seats=[seat], names=seat_names(record.players)
        ):
            review[step] = verdict
            yield len(review)
        games, back = [with_coach_outputs(record, coach)], ("Back to the table", "../")
        self.pages[number] = replay_page(games, number, Coaching(coach.label, [review]), 1, back)
