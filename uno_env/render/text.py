"""The table as text, with every hand open."""

from ..game import Game


def describe(game: Game) -> str:
    direction = "clockwise" if game.direction > 0 else "counterclockwise"
    lines = [
        f"top: {game.top}   color: {game.color or 'not named yet'}   play runs {direction}",
        f"draw pile: {game.draw_pile_size}   discard pile: {game.discard_pile_size}",
    ]
    for seat, score in enumerate(game.scores):
        marker = ">" if seat == game.to_move and game.phase != "over" else " "
        lines.append(f"{marker} player_{seat} ({score} points): {' '.join(game.hand(seat))}")
    return "\n".join([*lines, status(game)])


def status(game: Game) -> str:
    if game.truncated:
        return "cut off at the turn limit, with no winner"
    if game.winner is not None:
        return f"player_{game.winner} wins"
    return f"{game.phase}: {', '.join(game.legal_actions())}"
