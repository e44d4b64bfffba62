"""Showing a game to a person, with every hand open."""

import warnings
from typing import Any

from ..game import Game
from ..support.errors import choose
from ..text.words import direction_words

MODES = ("human", "ansi", "rgb_array")
FPS = 2


def checked_mode(mode: str | None) -> str | None:
    """Check the `render_mode` setting, and return it as one of `MODES` or None."""
    return None if mode is None else choose("render_mode", mode, MODES)


def show(game: Game, mode: str | None, learner: int | None = None) -> Any:
    """Render the game as an environment's `render` does: return a picture or text, or print it.

    The picture marks the seat `learner`.
    """
    if mode == "rgb_array":
        from .picture import draw_table  # imported late, since Pillow is slow to load

        return draw_table(game, learner)
    if mode == "ansi":
        return _as_text(game)
    if mode == "human":
        print(_as_text(game), end="\n\n")
    else:
        warnings.warn("render() needs an environment made with a render_mode.", stacklevel=3)
    return None


def _as_text(game: Game) -> str:
    direction = direction_words(game.direction)
    lines = [
        f"top: {game.top}   color: {game.color or 'not named yet'}   play runs {direction}",
        f"draw pile: {game.draw_pile_size}   discard pile: {game.discard_pile_size}",
    ]
    for seat, score in enumerate(game.scores):
        marker = ">" if seat == game.to_move and game.phase != "over" else " "
        lines.append(f"{marker} player_{seat} ({score} points): {' '.join(game.hand(seat))}")
    return "\n".join([*lines, _status(game)])


def _status(game: Game) -> str:
    if game.truncated:
        return "cut off at the turn limit, with no winner"
    if game.winner is not None:
        team = "'s team" if game.rules.has_partners else ""
        return f"player_{game.winner}{team} wins"
    return f"{game.phase}: {', '.join(game.legal_actions())}"
