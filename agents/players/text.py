"""A player that reads a prompt and answers in words, as a language model does."""

import functools
from collections.abc import Callable

import numpy as np

from uno_env import Rules, ScriptedPlayer, UnoError
from uno_env.history import Context, Note
from uno_env.policy import checked_inputs
from uno_env.rules import RulesLike
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted, real_number, whole_number
from uno_env.text.question import Question, shortened

from ..support.terminal import notify
from .endpoint import Endpoint
from .journal import Reply, Step, current_step

MAX_CONCURRENCY, MAX_PATIENCE = 1024, 1_000_000
# The most characters of a reply that a record keeps. A longer one loses its middle.
LONGEST_KEPT = 20_000
CUT_OFF = "[no reply: cut off]"


class TextPlayer:
    """A player that sends each decision to `ask(prompt)`, and reads its move from the reply.

    If a reply is cut off or does not name exactly one legal move, the model is asked once more, and
    then a legal move is drawn at random. `ask` is not called when only one move is legal. An error
    of `ask` never becomes a move.

    Args:
        ask: A function that returns the reply to a prompt, or None if the reply was cut off.
        rules: The rules to describe when `act` is called without a context.
        concurrency: How many threads may call `ask` at a time.
        patience: The seconds to wait for an endpoint that is busy or down, before failing.

    Raises:
        UnoError: `ask` is not callable, or another argument is invalid.
    """

    wants_context = reads_text = True

    def __init__(
        self,
        ask: Callable[[str], str | Reply | None],
        rules: RulesLike = "classic",
        concurrency: int = 8,
        patience: float = 300,
    ):
        if not callable(ask):
            raise UnoError(f"ask must be a function from a prompt to a reply, not {quoted(ask)}.")
        self.ask, self.rules = ask, Rules.resolve(rules)
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.patience = real_number("patience", patience, 0, MAX_PATIENCE)

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        """Ask the model for a move in each row that has a choice.

        Args:
            observations: `[n, observation size]`, in the raw view.
            masks: `[n, actions]`, nonzero for the legal actions.
            rng: The generator that draws a move where no reply names a legal one.
            context: The rows' rules and histories, from `game.context()` or `batch.context(rows)`.
                Its `notes` get the replies. Without one, prompts lack the recent events.

        Returns:
            `[n]`, a legal action id for each row.

        Raises:
            FatalFault: `ask` returned neither text nor None, raised twice for one prompt with an
                error that is not temporary, or gave no answer for `patience` seconds.
        """
        seen, legal = checked_inputs(observations, masks)
        # A random fallback move is drawn for every row, needed or not, so that the random numbers
        # do not depend on the replies.
        actions = ScriptedPlayer("random").act(seen, legal, rng)
        rows = np.flatnonzero(np.count_nonzero(legal, axis=1) > 1).tolist()
        endpoint, step = Endpoint(self.ask, self.patience), current_step.get() or Step()

        def decide(row: int) -> tuple[int | None, Note]:
            rules = context.tables[row] if context else self.rules
            history, seat = (context.history(row), int(context.seats[row])) if context else ([], 0)
            question = Question(rules, seen[row], legal[row], history, seat)
            action, note = _decide(question, lambda prompt: step.reply(row, prompt, endpoint.reply))
            return None if action is None else rules.action_id(action), note

        decided = endpoint.map(decide, rows, self.concurrency)
        for row, (action, note) in zip(rows, decided, strict=True):
            if action is not None:
                actions[row] = action
            if context is not None:
                context.notes[row] = note
        if any(CUT_OFF in note.replies for _, note in decided):
            _warn_of_cut_off_replies()
        return actions


def _decide(question: Question, ask: Callable[[str], str | None]) -> tuple[str | None, Note]:
    """Return the action that the model chooses in at most two replies, if any, and its note."""
    replies = list[str]()
    for is_retry in (False, True):
        reply = ask(question.prompt)
        replies.append(CUT_OFF if reply is None else shortened(reply, LONGEST_KEPT))
        after = question.after(reply)
        if isinstance(after, str):
            return after, Note(tuple(replies), was_asked_again=is_retry, is_random=False)
        question = after
    return None, Note(tuple(replies), was_asked_again=True, is_random=True)


@functools.cache  # once in a process
def _warn_of_cut_off_replies() -> None:
    notify("A text player's reply was cut off, and counts as no reply. Allow it more tokens.")
