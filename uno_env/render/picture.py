"""The table as a picture: the piles on the left, and a row for each seat's hand on the right."""

import math
import textwrap

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..game import Game
from ..text.words import counted, direction_words
from .card_art import CORNER_SHARE, card_image, card_width, color_image, font
from .theme import PAPER

# Every frame has this size, whatever the table. Video codecs want multiples of 16.
WIDTH, HEIGHT = 1120, 640
_FELT, _PANEL, _LIT_PANEL, _ACCENT, _MUTED = "#16232c", "#20323e", "#33505f", "#ffffff", "#a9bcc7"
_MARGIN, _GAP = 16, 6
_CENTER_WIDTH, _NAME_WIDTH = 288, 156
_PILE_HEIGHT, _TALLEST_CARD, _TALLEST_ROW = 168, 112, 200
_PROMPTS = {
    "play": "to play",
    "drawn": "may play the drawn card",
    "color": "names a color",
    "target": "picks an opponent",
    "uno": "may call UNO",
    "catch": "may catch a missed call",
    "challenge": "faces a draw card",
    "jump": "may jump in",
}


def draw_table(game: Game, learner: int | None = None) -> NDArray[np.uint8]:
    """Draw the game as a `[HEIGHT, WIDTH, 3]` RGB frame, with the seat `learner` marked "(you)"."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _FELT)
    _draw_center(image, game)
    players = game.rules.players
    row = min(_TALLEST_ROW, (HEIGHT - 2 * _MARGIN + _GAP) // players)
    first = (HEIGHT - row * players + _GAP) // 2
    for seat in range(players):
        _draw_seat(image, game, seat, seat == learner, first + seat * row, row - _GAP)
    return np.array(image)


def _draw_center(image: Image.Image, game: Game) -> None:
    """Draw the left panel: the rules, the piles, the color, the direction and who is to move."""
    pen, rules = ImageDraw.Draw(image), game.rules
    middle = _CENTER_WIDTH // 2 + _GAP

    def write(y: int, text: str, size: int, fill: str = PAPER, x: int = middle) -> None:
        pen.text((x, y), text, fill, font(size), "ma", align="center")

    write(28, textwrap.fill(str(rules), 34, max_lines=3, placeholder=" ..."), 15, _MUTED)
    piles = (
        (None, f"draw pile: {game.draw_pile_size}"),
        (rules.card_id(game.top), f"discards: {game.discard_pile_size}"),
    )
    for x, (card, caption) in zip((middle - 67, middle + 67), piles, strict=True):
        face = card_image(card, rules.colors, _PILE_HEIGHT)
        if card is not None or game.draw_pile_size:
            image.paste(face, (x - face.width // 2, 104), face)
        write(280, caption, 15, _MUTED, x)

    if game.color is not None:
        badge = color_image(rules.colors.index(game.color), rules.colors, 72)
        image.paste(badge, (middle - 36, 324), badge)
    write(400, f"color: {game.color or 'not named yet'}", 22)

    way = game.direction
    pen.line((44, 468 - 14 * way, 44, 468 + 2 * way), PAPER, 5)
    pen.polygon([(34, 468), (54, 468), (44, 468 + 16 * way)], PAPER)
    pen.text((66, 468), direction_words(way), PAPER, font(20), "lm")
    write(520, _status(game), 22, _ACCENT)


def _status(game: Game) -> str:
    if game.truncated:
        return "cut off at the turn limit\nno winner"
    if game.winner is not None:
        team = "'s team" if game.rules.has_partners else ""
        return f"player_{game.winner}{team} wins"
    at_stake = f"\n{game.pending_draw} cards at stake" if game.pending_draw else ""
    return f"player_{game.to_move}\n{_PROMPTS[game.phase]}{at_stake}"


def _draw_seat(
    image: Image.Image, game: Game, seat: int, is_learner: bool, top: int, height: int
) -> None:
    pen, hand = ImageDraw.Draw(image), game.hand(seat)
    left, middle = _CENTER_WIDTH + _MARGIN, top + height // 2
    lit = seat in (game.winners if game.phase == "over" else [game.to_move])
    box = (left, top, WIDTH - _MARGIN, top + height)
    pen.rounded_rectangle(box, 10, _LIT_PANEL if lit else _PANEL, _ACCENT if lit else None, 2)
    if lit:
        pen.polygon([(left, middle - 10), (left + 12, middle), (left, middle + 10)], _ACCENT)

    facts = [counted(len(hand), "card")]
    if game.rules.target_score or game.scores[seat]:
        facts.append(f"{game.scores[seat]} pts")
    name = f"player_{seat}{' (you)' if is_learner else ''}"
    pen.text((left + 20, middle - 2), name, PAPER, font(19), "ls")
    pen.text((left + 20, middle + 18), ", ".join(facts), _MUTED, font(15), "ls")

    room = (WIDTH - _MARGIN - 2 * _GAP - left - _NAME_WIDTH, height - _GAP)
    card_height, per_line, stride = _hand_layout(len(hand), *room)
    first = middle - math.ceil(len(hand) / per_line) * card_height // 2
    for index, card in enumerate(hand):
        face = card_image(game.rules.card_id(card), game.rules.colors, card_height)
        line, column = divmod(index, per_line)
        corner = (left + _NAME_WIDTH + int(column * stride), first + line * card_height)
        image.paste(face, corner, face)


def _hand_layout(cards: int, width: int, height: int) -> tuple[int, int, float]:
    """Fit a hand in a box, with the tallest cards that keep every corner in view.

    Returns a card's height, the cards per line, and the pixels from one card to the next.
    """
    for card_height in range(min(height, _TALLEST_CARD), 0, -2):
        wide = card_width(card_height)
        fitting = 1 + int((width - wide) / (wide * CORNER_SHARE))
        lines = max(1, math.ceil(cards / fitting))
        if lines * card_height <= height:
            break
    per_line = max(1, math.ceil(cards / lines))
    return card_height, per_line, min(wide + _GAP, (width - wide) / max(1, per_line - 1))
