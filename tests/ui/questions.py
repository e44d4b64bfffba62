"""A position for each kind of question that the table asks, with seat 0 to answer it."""

import numpy as np

from uno_env import Game, Rules

# The seat that leads (-1 is the one before seat 0), its actions, and any house rules.
QUESTIONS = {
    "play": (0, [], {}),
    "color": (0, ["wild"], {}),
    "target": (0, ["red-7"], {"seven_zero": True}),
    "drawn": (0, ["draw"], {}),
    "call": (0, ["red-7"], {}),
    "catch": (-1, ["red-2", "pass"], {}),
    "challenge": (-1, ["wild-draw-four", "color:blue"], {}),
    "stack": (-1, ["wild-draw-four", "color:blue"], {"stacking": "any"}),
    "jump": (-1, ["red-2"], {"jump_in": True}),
}
_OWN = ["red-7", "wild", "red-2", "blue-draw-two", "wild-draw-four"]
_PREVIOUS = ["red-2", "wild-draw-four"]
_TOP, _NEXT = "red-1", "red-9"


def asking(kind, players=2, hand_size=7, **options):
    """Return a game in which seat 0, with about `hand_size` cards, has this kind of question."""
    leader, actions, changes = QUESTIONS[kind]
    rules = Rules.resolve("classic", players=players, **changes, **options)
    deck = [rules.actions[card] for card, copies in enumerate(rules.deck) for _ in range(copies)]
    for card in (*_OWN, *_PREVIOUS, _TOP, _NEXT):
        deck.remove(card)
    cards = iter(np.random.default_rng(0).permutation(deck).tolist())
    hands = [_OWN, *[[]] * (players - 2), _PREVIOUS]
    sizes = [2 if kind == "call" else hand_size, *[5] * (players - 2), 2 if kind == "catch" else 5]
    hands = [
        [*hand[:size], *(next(cards) for _ in range(size - len(hand)))]
        for hand, size in zip(hands, sizes, strict=True)
    ]
    game = Game.from_position(
        rules, hands, _TOP, draw_pile=[_NEXT], to_move=leader % players, seed=0
    )
    for action in actions:
        game.step(action)
    assert game.to_move == 0
    return game
