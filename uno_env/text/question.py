"""One decision put to a language model: its prompt, and what follows a reply that is refused."""

import copy
from collections.abc import Sequence

from ..history import Event
from ..rules import Rules
from ..support.arrays import Array
from ..support.errors import UnoError
from .prompt import describe, listed_moves, question
from .replies import parse_action

_LONGEST_QUOTED = 500


class Question:
    """A seat's decision in words. The arguments are those of `describe`.

    Attributes:
        prompt: What to ask. It ends with each refused reply, and what was wrong with it.
        moves: The words of each legal move, by the action's name.
        refusals: The number of replies that have been refused.
        error: Why the last of them was refused.
    """

    def __init__(
        self, rules: Rules, observation: Array, mask: Array, history: Sequence[Event], seat: int
    ):
        self._rules, self._observation, self._mask = rules, observation, mask
        self.prompt = describe(rules, observation, mask, history, seat)
        self.moves = listed_moves(rules, observation, mask)
        self.refusals, self.error = 0, ""

    def after(self, reply: str | None) -> "str | Question":
        """Return the name of the action that a reply chooses, or else the question to ask next.

        A reply of None stands for one that was cut off.
        """
        if reply is None:
            error = feedback = "Your reply was cut off. Be brief."
        else:
            try:
                return parse_action(reply, self.moves, self._rules)
            except UnoError as refusal:
                error, said = str(refusal), shortened(reply, _LONGEST_QUOTED)
                feedback = f"You replied: {said}\n\nThat was not accepted. {error}"
        again = copy.copy(self)
        again.prompt += f"\n\n{feedback}\n{question(self._rules, self._observation, self._mask)}"
        again.refusals, again.error = self.refusals + 1, error
        return again


def shortened(text: str, length: int) -> str:
    """Return `text` without its middle if it has over `length` characters."""
    text = text.encode(errors="replace").decode()  # half of a surrogate pair cannot be saved
    return text if len(text) <= length else f"{text[: length // 2]} [...] {text[-length // 2 :]}"
