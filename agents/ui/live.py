"""What the browser is shown of one game in play.

The view never stops at another seat's private decision, since that would give away a hidden card.
"""

import collections
from typing import Any

from uno_env.text.rulebook import rulebook

from ..analysis.advice import Advice
from .frames import Camera, Frame, options, table_facts
from .seated import SeatedGame
from .words import bluff_words, move_words

_ENTRIES_KEPT = 80


class LiveGame:
    """The page's view of a game. `number` counts the games, and `stop` the updates shown."""

    def __init__(self, seated: SeatedGame, number: int):
        self.seated, self.number = seated, number
        self._camera = Camera(seated.game.rules, seated.names, seated.seat)
        self._log = collections.deque[dict[str, Any]](maxlen=_ENTRIES_KEPT)
        self._unseen: list[Frame] = []
        self.stop, self.has_moved = -1, False
        self.failure: str | None = None
        self.options: list[dict[str, Any]] = []  # of the person's decision, if it is due
        self._frame: Frame = {}
        self._hint: dict[str, Any] | None = None
        self._follow(True)

    @property
    def is_over(self) -> bool:
        return "winners" in self._frame

    @property
    def is_between_rounds(self) -> bool:
        return "roundWinner" in self._frame

    @property
    def waits_for_opponent(self) -> bool:
        is_paused = self.is_over or self.is_between_rounds or self.failure is not None
        return not is_paused and self.seated.game.to_move != self.seated.seat

    def allows(self, action: object) -> bool:
        return any(option["name"] == action for option in self.options)

    def take(self, action: str) -> bool:
        """Make the person's move, and return whether there is something new to show."""
        self.options, self._hint, self.has_moved = [], None, True
        return self._follow(self.seated.take(action))

    def let_opponent_move(self) -> bool:
        """Let the opponent to move decide, and return whether there is something new to show."""
        return self._follow(self.seated.let_opponent_move())

    def next_round(self) -> None:
        """Show the next round's deal, which was held back at the end of the last round."""
        self._show(len(self._unseen))

    def show_hint(self, advice: Advice, coach: str) -> None:
        bluff = None if advice.bluff is None else bluff_words(advice.bluff, coach)
        game, names = self.seated.game, self.seated.names
        moves = [e._asdict() | {"words": move_words(game, e, names)} for e in advice.ranking]
        self._hint = {"moves": moves, "bluff": bluff}

    def shown(self) -> dict[str, Any]:
        """Return all that the page draws of this game, ready for JSON."""
        rules, seat = self.seated.game.rules, self.seated.seat
        return table_facts(rules, self.seated.names) | {
            "number": self.number,
            "viewer": seat,
            "rulebook": [line.removeprefix("- ") for line in rulebook(rules).splitlines()],
            "frame": self._frame,
            "log": list(self._log),
            "sheet": self._camera.sheet[: self._frame["rounds"]],
            "options": self.options,
            "hint": self._hint,
            "failure": self.failure,
        }

    def _follow(self, is_public: bool) -> bool:
        """Collect the new frames, and show them if `is_public`, which is also returned."""
        self._unseen += self._camera.frames(self.seated.game)
        if is_public:
            # The next deal waits until the person has seen how the round ended.
            ends = [n + 1 for n, frame in enumerate(self._unseen) if "roundWinner" in frame]
            self._show(ends[0] if ends else len(self._unseen))
        return is_public

    def _show(self, count: int) -> None:
        """Show the next `count` frames as one update, so that nothing tells how many there were."""
        frames, self._unseen = self._unseen[:count], self._unseen[count:]
        self.stop += 1
        told = [secret or public for each in frames for public, secret, _ in each["events"]]
        movers = [each["mover"] for each in frames if each["mover"] is not None]
        flights = [flight for each in frames for flight in each["flights"]]
        self._log.append(
            {
                "stop": self.stop,
                "lines": told,
                "mover": movers[-1] if movers else None,
                "flights": flights,
            }
        )
        told_apart = ("events", "mover", "flights")
        self._frame = {key: each for key, each in frames[-1].items() if key not in told_apart}
        is_asked = self._frame.get("seat") == self.seated.seat
        self.options = options(self.seated.game, self.seated.names) if is_asked else []
        self._hint = None
