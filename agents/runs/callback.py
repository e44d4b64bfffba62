"""A user's `callback`, whose exception is held back until the run is saved."""

import contextlib
import pickle

from uno_env import UnoError

from .loop import Callback
from .ranks import Ranks


class GuardedCallback:
    """Calls a user's callback, if there is one. If that raises, it keeps the `error` instead."""

    def __init__(self, callback: Callback | None):
        self._callback = callback
        self.error: BaseException | None = None

    def __call__(self, row: dict[str, float]) -> object:
        """Return the callback's answer to a row of metrics, or False to end the run on an error."""
        try:
            return None if self._callback is None else self._callback(row)
        except BaseException as error:  # `sys.exit` too
            self.error = error
            return False

    def share_error(self, ranks: Ranks) -> None:
        """Give the leader's `error` to every rank, so that their scripts go on in the same way."""
        if ranks.count > 1:
            received = ranks.broadcast(None if self.error is None else _sendable(self.error))
            self.error = self.error if ranks.is_leader else received


def _sendable(error: BaseException) -> BaseException:
    """Return the error if it survives pickling, or else one that describes it."""
    with contextlib.suppress(Exception):
        pickle.loads(pickle.dumps(error))
        return error
    return UnoError(f"The callback raised {error!r} on rank 0.")
