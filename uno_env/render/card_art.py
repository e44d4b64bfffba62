"""Drawing the faces and backs of cards with Pillow. The designs are our own."""

import functools

from PIL import Image, ImageDraw, ImageFont

from ..cards import RANK_COUNT, RANK_NAMES, REVERSE, SKIP, WILD, WILD_NAMES
from .theme import CARD_BACK, INK, LOOKS, PAPER, WILD_MARKS

# The words on each wild card's face.
_WILD_WORDS = (
    "WILD", "WILD\n+4", "TOO\nMUCH", "SWAP\nHANDS", "SHUFFLE\nHANDS",
    "CUSTOM\n1", "CUSTOM\n2", "CUSTOM\n3",
)  # fmt: skip
# Pillow does not smooth edges, so art is drawn large and scaled down.
_WIDTH, _HEIGHT = 280, 400
# The share of a card's width, from the left, that must stay visible when cards overlap.
CORNER_SHARE = 0.4

Point = tuple[float, float]


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def card_width(height: int) -> int:
    """Return the width in pixels of a card that is `height` pixels tall."""
    return height * _WIDTH // _HEIGHT


@functools.lru_cache(maxsize=1024)
def card_image(card: int | None, colors: tuple[str, ...], height: int) -> Image.Image:
    """Draw the face of the card with this id, or a card's back for None, `height` pixels tall."""
    image = Image.new("RGBA", (_WIDTH, _HEIGHT))
    pen = ImageDraw.Draw(image)
    if card is None:
        _draw_blank(pen, CARD_BACK)
        pen.rounded_rectangle((44, 44, _WIDTH - 44, _HEIGHT - 44), 16, outline=PAPER, width=4)
    elif card < WILD:
        _draw_colored(pen, *divmod(card, RANK_COUNT), colors)
    else:
        _draw_wild(pen, WILD_MARKS[WILD_NAMES[card - WILD]], _WILD_WORDS[card - WILD], colors)
    return image.resize((card_width(height), height), Image.Resampling.LANCZOS)


@functools.lru_cache(maxsize=64)
def color_image(color: int, colors: tuple[str, ...], size: int) -> Image.Image:
    """Draw the shape that stands for a color, on a transparent square of `size` pixels."""
    image = Image.new("RGBA", (_WIDTH, _WIDTH))
    look = LOOKS[colors[color]]
    _draw_shape(ImageDraw.Draw(image), look.shape, (_WIDTH / 2, _WIDTH / 2), 110, look.fill)
    return image.resize((size, size), Image.Resampling.LANCZOS)


def _draw_blank(pen: ImageDraw.ImageDraw, fill: str) -> None:
    pen.rounded_rectangle((0, 0, _WIDTH - 1, _HEIGHT - 1), 30, fill, outline=PAPER, width=10)


def _draw_colored(pen: ImageDraw.ImageDraw, color: int, rank: int, colors: tuple[str, ...]) -> None:
    fill, ink, shape = LOOKS[colors[color]]
    _draw_blank(pen, fill)
    _draw_rank(pen, rank, (60, 70), 38, ink)
    _draw_shape(pen, shape, (60, 160), 28, ink)
    _draw_rank(pen, rank, (190, 286), 64, ink)


def _draw_wild(pen: ImageDraw.ImageDraw, label: str, words: str, colors: tuple[str, ...]) -> None:
    _draw_blank(pen, INK)
    size = 60 if label.isalnum() and len(label) > 1 else 80
    pen.text((62, 70), label, PAPER, font(size), "mm", stroke_width=2)
    for color, name in enumerate(colors):
        _draw_shape(pen, LOOKS[name].shape, (50 + 60 * color, 160), 21, LOOKS[name].fill)
    size = 76 if max(map(len, words.split())) <= 4 else 54
    pen.text((_WIDTH / 2, 292), words, PAPER, font(size), "mm", align="center", stroke_width=1)


def _draw_rank(pen: ImageDraw.ImageDraw, rank: int, at: Point, reach: int, ink: str) -> None:
    """Draw a rank's digit or symbol, centered on `at`, with a radius of about `reach` pixels."""
    (x, y), thick = at, reach // 4
    if rank == SKIP:
        pen.ellipse((x - reach, y - reach, x + reach, y + reach), outline=ink, width=thick)
        slant = reach * 0.62
        pen.line((x - slant, y + slant, x + slant, y - slant), ink, thick)
    elif rank == REVERSE:
        for way in (1, -1):
            level, tip, head = y - way * reach * 0.5, x + way * reach, reach * 0.5
            neck = tip - way * reach * 0.8
            pen.line((x - way * reach, level, neck, level), ink, thick + 2)
            pen.polygon([(tip, level), (neck, level - head), (neck, level + head)], ink)
    else:
        label, scale = (RANK_NAMES[rank], 2.8) if rank < SKIP else ("+2", 2.0)
        pen.text(at, label, ink, font(int(reach * scale)), "mm", stroke_width=reach // 16)
        if label in ("6", "9"):
            level = y + reach * 1.25
            pen.line((x - reach * 0.6, level, x + reach * 0.6, level), ink, thick // 2)


def _draw_shape(pen: ImageDraw.ImageDraw, shape: str, at: Point, reach: int, fill: str) -> None:
    x, y = at
    if shape == "circle":
        pen.ellipse((x - reach, y - reach, x + reach, y + reach), fill)
    elif shape == "triangle":
        pen.regular_polygon((x, y + reach * 0.25, reach * 1.25), 3, fill=fill)
    else:
        rotation = 45 if shape == "diamond" else 0
        pen.regular_polygon((x, y, reach * 1.25), 4, rotation=rotation, fill=fill)
