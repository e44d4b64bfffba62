"""Naming the player whose code failed, in place of a traceback."""

import contextlib
from collections.abc import Iterator

from uno_env import UnoError


@contextlib.contextmanager
def blaming(player: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, UnoError) else f"{type(error).__name__}: {error}"
        raise UnoError(f"The player {player} failed: {cause}") from error
