"""What the referee can read from a card's name."""

import functools

SYMBOLS = [*"0123456789", "skip", "reverse", "draw-two"]
DRAW_FOUR = "wild-draw-four"


def full_deck(colors, options):
    if options.get("deck"):
        return [card for card, copies in options["deck"].items() for _ in range(copies)]
    deck = []
    for color in colors:
        deck += [f"{color}-0"] + [f"{color}-{symbol}" for symbol in SYMBOLS[1:]] * 2
    deck += ["wild", DRAW_FOUR] * 4
    deck += ["wild-played-with-too-much"] * options["played_with_too_much"]
    deck += ["wild-swap-hands"] * options["swap_hands"]
    deck += ["wild-shuffle-hands"] * options["shuffle_hands"]
    return deck + [f"wild-custom-{n + 1}" for n in range(len(options["custom_cards"]))]


@functools.cache
def color_of(card):
    return None if card.startswith("wild") else card.partition("-")[0]


@functools.cache
def symbol_of(card):
    return None if card.startswith("wild") else card.partition("-")[2]


def is_wild(card):
    return color_of(card) is None


def is_number(card):
    return card[-1].isdigit() and not is_wild(card)


def points(card):
    if is_number(card):
        return int(card[-1])
    if not is_wild(card):
        return 20
    return 50 if card in ("wild", DRAW_FOUR, "wild-played-with-too-much") else 40
