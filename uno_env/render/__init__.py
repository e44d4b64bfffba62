"""Showing a game to a person, with every hand open."""

import warnings
from typing import Any

from ..errors import choose
from ..game import Game
from .text import describe

MODES = ("human", "ansi", "rgb_array")
FPS = 2


def checked_mode(mode: str | None) -> str | None:
    return None if mode is None else choose("render_mode", mode, MODES)


def show(game: Game, mode: str | None, learner: int | None = None) -> Any:
    """What an environment's `render` returns. The picture marks the `learner`'s seat."""
    if mode == "rgb_array":
        from .picture import draw_table  # Pillow would slow every other start

        return draw_table(game, learner)
    if mode == "ansi":
        return describe(game)
    if mode == "human":
        print(describe(game), end="\n\n")
    else:
        warnings.warn("render() needs an environment made with a render_mode.", stacklevel=3)
    return None
