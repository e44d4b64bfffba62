"""A player that reads a prompt and answers in words, as a language model does."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from uno_env import Rules, ScriptedPlayer, UnoError, parse_action
from uno_env.history import Context, Note
from uno_env.policy import checked_inputs
from uno_env.rules import RulesLike
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted, whole_number
from uno_env.text.prompt import describe, question

MAX_CONCURRENCY = 1024
# Of a longer reply, a record keeps both ends.
LONGEST_KEPT = 20_000
# An endpoint that is down or refuses the key must not be scored as a player that moves at random.
MOST_ERRORS_IN_A_ROW = 16
_LONGEST_QUOTED = 500


class TextPlayer:
    """Turns `ask(prompt)`, which returns a reply, into a player.

    Up to `concurrency` threads call it at a time. If it raises, or its reply names no one legal
    move, it is asked once more, and then a legal move is drawn at random. A forced move is free.
    """

    wants_context = True

    def __init__(
        self, ask: Callable[[str], str], rules: RulesLike = "classic", concurrency: int = 8
    ):
        if not callable(ask):
            raise UnoError(f"ask must be a function from a prompt to a reply, not {quoted(ask)}.")
        self.ask, self.rules = ask, Rules.resolve(rules)
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self._errors_in_a_row = 0

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        """Without a context, prompts lack the recent events."""
        seen, legal = checked_inputs(observations, masks)
        # Drawn for every row, so that no reply changes the random numbers of another.
        actions = ScriptedPlayer("random").act(seen, legal, rng)
        rows = np.flatnonzero(np.count_nonzero(legal, axis=1) > 1).tolist()

        def decide(row: int) -> tuple[int | None, Note]:
            rules = context.tables[row] if context else self.rules
            history, seat = (context.history(row), int(context.seats[row])) if context else ([], 0)
            prompt = describe(rules, seen[row], legal[row], history, seat)
            return self._decide(prompt, rules, seen[row], legal[row])

        threads = ThreadPoolExecutor(self.concurrency)
        try:
            # A model that may not leave its thread can be asked with a concurrency of 1.
            decided = list((threads.map if self.concurrency > 1 else map)(decide, rows))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        for row, (action, note) in zip(rows, decided, strict=True):
            actions[row] = actions[row] if action is None else action
            if context is not None:
                context.notes[row] = note
        return actions

    def _decide(
        self, prompt: str, rules: Rules, seen: Array, mask: Array
    ) -> tuple[int | None, Note]:
        legal, replies = [rules.actions[each] for each in np.flatnonzero(mask)], list[str]()
        for is_retry in (False, True):
            reply, is_error = self._reply(prompt)
            replies.append(_shortened(reply, LONGEST_KEPT))
            if is_error:
                continue
            try:
                action = rules.action_id(parse_action(reply, legal, rules))
            except UnoError as error:
                prompt += (
                    f"\n\nYou replied: {_shortened(reply, _LONGEST_QUOTED)}\n\n"
                    f"That was not accepted. {error}\n{question(rules, seen, mask)}"
                )
            else:
                return action, Note(tuple(replies), is_retry, False)
        return None, Note(tuple(replies), True, True)

    def _reply(self, prompt: str) -> tuple[str, bool]:
        """The reply, or what went wrong, and which of the two it is."""
        try:
            reply = self.ask(prompt)
            if not isinstance(reply, str):
                raise TypeError(f"ask must return text, not {quoted(reply)}")
        except Exception as error:
            self._errors_in_a_row += 1
            if self._errors_in_a_row >= MOST_ERRORS_IN_A_ROW:
                error.add_note(f"ask has failed {MOST_ERRORS_IN_A_ROW} times in a row.")
                raise
            # Only its kind, since records get shared and a message may hold a key.
            return f"[no reply: {type(error).__name__}]", True
        self._errors_in_a_row = 0
        return reply, False


def _shortened(text: str, length: int) -> str:
    text = text.encode(errors="replace").decode()  # half of a surrogate pair cannot be saved
    return text if len(text) <= length else f"{text[: length // 2]} [...] {text[-length // 2 :]}"
