"""Seats, moves and advice in words, for both the terminal and the browser."""

from collections.abc import Sequence

from uno_env import Game
from uno_env.text.words import choice_words

from ..analysis.advice import RankedMove


def seat_names(labels: Sequence[str]) -> list[str]:
    """Return a name for each seat: its label, with the seat's number if others share the label."""
    return [
        f"{label} #{seat}" if labels.count(label) > 1 else label
        for seat, label in enumerate(labels)
    ]


def action_words(game: Game, action: str, names: Sequence[str]) -> str:
    """Describe an action of the seat to move for a person. `names` has each seat's name."""
    clockwise = [*names[game.to_move :], *names[: game.to_move]]
    return choice_words(action, game.phase, game.pending_draw, clockwise)


def move_words(game: Game, move: RankedMove, names: Sequence[str]) -> str:
    """Describe an advised move with its follow-ups, as in "wild, name red"."""
    words, ahead = [action_words(game, move.action, names)], game.copy()
    ahead.step(move.action)
    for choice in move.follow_ups:
        verb = "name" if ahead.phase == "color" else "choose"
        words.append(f"{verb} {action_words(ahead, choice, names)}")
        ahead.step(choice)
    return ", ".join(words)


def bluff_words(chance: float, coach: str) -> str:
    return f"As {coach} judges it, the chance of a bluff is {chance:.1%}."
