"""Calling a user's `ask`, and waiting while the service behind it is busy or cannot be reached."""

import contextlib
import email.utils
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from uno_env.support.errors import quoted

from ..support.terminal import notify
from ..support.user_code import describe_exception
from .faults import FatalFault
from .journal import Reply
from .subprocess_player import untimed

Item = TypeVar("Item")
Result = TypeVar("Result")

FIRST_PAUSE, LONGEST_PAUSE, SECONDS_BETWEEN_NOTICES = 1.0, 30.0, 60.0
_TICK = 0.1

# Every client library has error classes of its own, so a temporary error is recognized by its
# HTTP status, or else by the words in its class's name and its message.
_STATUS_FIELDS = ("status_code", "status", "code")
_TEMPORARY_STATUSES = {408, 409, 425, 429, *range(500, 600)} - {501}
_TEMPORARY_WORDS = re.compile(
    r"connect|network.?error|time[d ]*out|deadline|rate.?limit|too.?many.?requests|throttl|busy"
    r"|unavailable|temporar|try again|gateway|server.?error|protocol.?error|incomplete.?read"
    r"|overload|unreachable|urlerror|gaierror|\b(?:429|50[0234]|529)\b",
    re.IGNORECASE,
)
# These point to a bug in `ask`. Their messages are not searched, since `KeyError: 'timeout'` is
# not a timeout.
_PROGRAMMING_ERRORS = (TypeError, LookupError, NameError, AttributeError, ImportError)


class Unavailable(Exception):
    """A temporary error whose message is safe to print, and the seconds that it asks to wait."""

    def __init__(self, message: str, seconds: float):
        super().__init__(message)
        self.seconds = seconds


class Endpoint:
    """Calls `ask` for the threads of one batch of decisions, which give up together."""

    def __init__(self, ask: Callable[[str], str | Reply | None], patience: float):
        self._ask, self._patience = ask, patience
        self._last_answer = self._next_notice = time.monotonic()
        self._failure: FatalFault | None = None
        self._lock = threading.Lock()

    def reply(self, prompt: str) -> Reply:
        """Return the reply of `ask`, trying again after a pause while its errors are temporary.

        Raise `FatalFault` when patience runs out, or on the second error that is not temporary.
        """
        pause, down_since, has_had_other_error = FIRST_PAUSE, None, False
        with contextlib.ExitStack() as waiting:
            while self._failure is None:
                try:
                    reply = self._ask(prompt)
                except FatalFault as fault:
                    self._fail(str(fault))
                except Exception as error:
                    if not is_temporary(error):
                        if has_had_other_error:
                            self._fail(f"{describe_exception(error)}.", error)
                        has_had_other_error = True
                        continue
                    if down_since is None:
                        down_since = time.monotonic()
                        # The wait does not count against `--decision-seconds`.
                        waiting.enter_context(untimed())
                    self._wait(error, max(pause, retry_after(error)), down_since)
                    pause = min(2 * pause, LONGEST_PAUSE)
                    continue
                if not isinstance(reply, str | Reply | None):
                    self._fail(f"has an ask that returned {quoted(reply)}, not text or None.")
                self._last_answer = time.monotonic()
                return reply if isinstance(reply, Reply) else Reply(reply)
        raise self._failure

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], concurrency: int
    ) -> list[Result]:
        """Return `function(item)` for each item, from up to `concurrency` threads at a time.

        An error is raised once the calls under way have ended, so that their replies are kept.
        Ctrl-C waits for none. A `ThreadPoolExecutor` would hold up the exit for a stalled call.
        """
        if concurrency == 1:  # some models must run in the thread that loaded them
            return [function(each) for each in items]
        waiting, results, errors = enumerate(items), dict[int, Result](), list[BaseException]()

        def work() -> None:
            try:
                for index, item in waiting:
                    results[index] = function(item)
            except BaseException as error:
                errors.append(error)
                self._close()

        threads = [threading.Thread(target=work, daemon=True) for _ in items[:concurrency]]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(_TICK)  # Windows cannot interrupt an endless wait
        except BaseException:
            self._close()
            raise
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(items))]

    def _close(self) -> None:
        """Make every thread give up at its next call, or in its pause."""
        self._failure = self._failure or FatalFault("was interrupted.")

    def _wait(self, error: Exception, seconds: float, down_since: float) -> None:
        now = time.monotonic()
        # A service that answers other threads is up.
        deadline = max(down_since, self._last_answer) + self._patience
        # Any other error's message may hold an API key.
        cause = str(error) if isinstance(error, Unavailable) else type(error).__name__
        if now >= deadline:
            self._fail(
                f"has had no answer for {now - self._last_answer:.0f} s ({cause}). Try again when "
                "its endpoint is back.",
                error,
            )
        with self._lock:
            if now >= self._next_notice:
                self._next_notice = now + SECONDS_BETWEEN_NOTICES
                notify(
                    f"Waiting for a text player's endpoint ({cause}), for up to "
                    f"{deadline - now:.0f} s."
                )
        end = min(now + seconds, deadline)
        while self._failure is None and time.monotonic() < end:
            time.sleep(_TICK)

    def _fail(self, problem: str, cause: Exception | None = None) -> NoReturn:
        failure = FatalFault(problem)
        failure.__cause__ = cause
        self._failure = self._failure or failure
        raise self._failure


def is_temporary(error: BaseException) -> bool:
    """Whether waiting may cure an error, as it may a rate limit but not a bad key or a bug."""
    if "insufficient_quota" in str(error):  # OpenAI's 429 for an account without credit
        return False
    for source in _sources(error):
        for status in (getattr(source, field, None) for field in _STATUS_FIELDS):
            if isinstance(status, int) and 400 <= status < 600:
                return status in _TEMPORARY_STATUSES
    names = [kind.__name__ for each in (error, error.__cause__) for kind in type(each).__mro__]
    message = "" if isinstance(error, _PROGRAMMING_ERRORS) else str(error)
    return bool(_TEMPORARY_WORDS.search(" ".join([*names, message])))


def retry_after(error: BaseException) -> float:
    """Return the seconds that the response's `Retry-After` header asks for, or 0."""
    if isinstance(error, Unavailable):
        return error.seconds
    for source in _sources(error):
        headers = getattr(source, "headers", None) or {}
        if value := headers.get("Retry-After") or headers.get("retry-after"):
            with contextlib.suppress(ValueError):
                return float(value)
            with contextlib.suppress(ValueError):
                return email.utils.parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0


def _sources(error: BaseException) -> Iterator[Any]:
    """Yield the objects on which a client library may keep an HTTP response's status."""
    for each in (error, error.__cause__):
        yield each
        yield getattr(each, "response", None)
