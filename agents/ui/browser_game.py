"""A person's game as the browser shows it: the latest frame, a log, and the legal moves."""

import collections
from collections.abc import Sequence
from typing import Any

from uno_env import Rules

from ..analysis.wording import legend
from ..players.runner import PlayerRunner
from ..support.terminal import printable
from .frames import Frame, FrameBuilder, game_constants, options
from .human_game import HumanGame, Setup
from .setup_words import player_words

_LOG_LENGTH = 80


class BrowserGame(HumanGame):
    """A game, and the page's view of it.

    The view moves in steps. It lags behind the game during another seat's private decision, and
    at the end of a round, where the next deal waits until the person has seen the result.
    """

    def __init__(self, setup: Setup, rules: Rules, specs: Sequence[str], number: int):
        super().__init__(setup, rules, specs, number)
        self.step, self.has_person_moved = -1, False
        self.failure: str | None = None  # why the game cannot go on
        self._hint: dict[str, Any] | None = None
        self._constants = game_constants(rules, [printable(each) for each in self.labels])
        self._builder = FrameBuilder(rules, self.names, self.seat)
        self._log = collections.deque[dict[str, Any]](maxlen=_LOG_LENGTH)
        self._unseen = list(self._builder.frames(self.game))
        self.advance_view()

    @property
    def is_over(self) -> bool:
        return "winners" in self._frame

    @property
    def is_between_rounds(self) -> bool:
        return "roundWinner" in self._frame

    @property
    def waits_for_person(self) -> bool:
        return not self._unseen and self._frame.get("seat") == self.seat

    @property
    def waits_for_opponent(self) -> bool:
        return not (self.waits_for_person or self.is_over or self.is_between_rounds or self.failure)

    def show_hint(self) -> None:
        """Ask the coach, and add its advice to the view until the next move."""
        advice = self.advice()
        self._hint = {
            "advised": advice.advised,
            "words": advice.words,
            "reason": advice.reason,
            "caveat": advice.caveat,
            "moves": [move._asdict() for move in advice.ranking],
            "belief": advice.belief._asdict(),
            "legend": legend(player_words(self.setup.coach)),
        }

    def advance_view(self) -> None:
        """Show the unseen frames, up to a round's end, as one step that hides their number."""
        ends = (n + 1 for n, frame in enumerate(self._unseen) if "roundWinner" in frame)
        count = next(ends, len(self._unseen))
        frames, self._unseen = self._unseen[:count], self._unseen[count:]
        self.step += 1
        events = [line for each in frames for line in each.pop("events")]
        lines = [(line.private or line.public, line.detail_of) for line in events]
        movers = [mover for each in frames if (mover := each.pop("mover")) is not None]
        flights = [flight for each in frames for flight in each.pop("flights")]
        mover = movers[0] if movers else None  # a later one would show that someone had a choice
        self._log.append({"step": self.step, "lines": lines, "mover": mover, "flights": flights})
        self._frame: Frame = frames[-1]

    def view(self) -> dict[str, Any]:
        """Return all that the page draws of this game, ready for JSON."""
        return self._constants | {
            "number": self.number,
            "viewer": self.seat,
            "frame": self._frame,
            "log": list(self._log),
            "sheet": self._builder.score_sheet[: self._frame["rounds"]],
            "options": options(self.game, self.names) if self.waits_for_person else [],
            "hint": self._hint,
            "failure": self.failure,
        }

    def _step(self, action: int, runner: PlayerRunner | None) -> bool:
        is_public = super()._step(action, runner)
        self._hint = None
        self.has_person_moved |= runner is None
        self._unseen += self._builder.frames(self.game)
        if is_public:
            self.advance_view()
        return is_public
