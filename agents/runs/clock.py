"""The clock of a run's budget."""

import contextlib
import time
from collections.abc import Iterator


class Clock:
    """A stopwatch that starts at `seconds`, and can be paused for work that is not the run's."""

    def __init__(self, seconds: float):
        self._began = time.monotonic() - seconds

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time in a `with` block out of `seconds`."""
        seconds = self.seconds
        try:
            yield
        finally:
            self._began = time.monotonic() - seconds
