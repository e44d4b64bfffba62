"""What the two text environments share: their spaces, and reading a reply as an action."""

import string
from typing import Any

import numpy as np
from gymnasium.error import CustomSpaceError
from gymnasium.spaces import Text
from gymnasium.vector.utils import create_shared_memory

from ..actions import ACTION_COUNT
from ..game import Game
from ..rules import Rules
from ..support.errors import IllegalActionError, choose, quoted, whole_number
from ..text.prompt import GAME_OVER, NOT_YOUR_MOVE
from ..text.question import Question
from ..text.replies import MAX_REPLY
from .settings import ON_ILLEGAL

FORFEIT = -1  # an action id that is never legal
MAX_PROMPT, MAX_RETRIES = 100_000, 10


class Prompt(str):
    """A string with the `dtype` of its space, which PettingZoo's `api_test` asks of it."""

    dtype = np.dtype(str)


class AnyText(Text):
    """A `Text` space that holds every character, since a model may write any."""

    def __init__(self, max_length: int):
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def __repr__(self) -> str:
        return f"Text(0, {self.max_length})"


@create_shared_memory.register(AnyText)
def _refuse_shared_memory(*_: Any, **__: Any) -> None:
    """Make `AsyncVectorEnv` ask for `shared_memory=False`. It would return only empty prompts."""
    raise CustomSpaceError("Prompts cannot be kept in shared memory.")


class Replies(AnyText):
    """The space of a model's replies."""

    def __init__(self, rules: Rules):
        super().__init__(MAX_REPLY)
        self._actions = rules.actions

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Return a reply that names a random action, which is a legal one given an action mask."""
        if isinstance(mask, tuple) or probability is not None:  # these describe characters
            return super().sample(mask, probability)
        ids = np.arange(ACTION_COUNT) if mask is None else np.flatnonzero(mask)
        return f"Answer: {self._actions[self.np_random.choice(ids)]}" if len(ids) else ""


class Dialogue:
    """Puts a game's decisions to a model, one at a time. See `UnoTextEnv` for the settings."""

    question: Question  # the latest one

    def __init__(self, on_illegal: object, retries: object):
        self._on_illegal = choose("value of on_illegal", on_illegal, (*ON_ILLEGAL, "random"))
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)

    def begin(self, rng: np.random.Generator) -> None:
        """Begin a game. Its random moves take nothing from `rng`, so they change no other draw."""
        (self._rng,) = rng.spawn(1)

    def ask(self, game: Game) -> None:
        """Put the game's next decision."""
        seat = game.to_move
        self.question = Question(game.rules, *game.observe(seat), game.history(seat), seat)

    def read(self, reply: object) -> tuple[str | int | None, dict[str, Any]]:
        """Return the action to take, `FORFEIT`, or None to ask again, and the info on the reply."""
        if not isinstance(reply, str | None):
            raise IllegalActionError(f"A reply is text, or None if cut off, not {quoted(reply)}.")
        question = self.question
        after = question.after(reply)
        if isinstance(after, str):
            return after, {"action": after, "reply_error": None}
        info = {"action": None, "reply_error": after.error}
        if question.refusals < self._retries:
            self.question = after
            return None, info
        if self._on_illegal == "raise":
            raise IllegalActionError(after.error)
        if self._on_illegal == "forfeit":
            return FORFEIT, info
        action = list(question.moves)[self._rng.integers(len(question.moves))]
        return action, info | {"action": action}


def last_prompt(game: Game, seat: int) -> str:
    """Return a seat's prompt once its episode is over, which may be before the game is."""
    observation, mask = game.observe(seat)
    question = Question(game.rules, observation, np.zeros_like(mask), game.history(seat), seat)
    return question.prompt.replace(NOT_YOUR_MOVE, GAME_OVER)
