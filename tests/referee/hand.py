"""A hand, and the notes that go wherever it goes."""

from collections import Counter

from tests.referee.cards import color_of, symbol_of


class Hand(list):
    """Apart from `show`, the notes read only the hand's size and cards that lie face up."""

    def __init__(self):
        super().__init__()
        self.shown = {}  # by viewer, the cards that they know to be here
        self.lacks = {}  # by color or symbol, how many of the cards seem not to have it
        self.plays = Counter()
        self.draw_streak = 0
        self.named_color = self.played_color = self.left_color = None

    def show(self, viewer):
        self.shown[viewer] = list(self)

    def discard(self, card):
        self.remove(card)
        for cards in self.shown.values():
            if card in cards:
                cards.remove(card)
        traits = (color_of(card), symbol_of(card))
        for trait, count in self.lacks.items():
            self.lacks[trait] = min(count, len(self)) if trait in traits else max(count - 1, 0)

    def note_draw(self, color, top):
        self.draw_streak += 1
        for trait in filter(None, (color, symbol_of(top))):
            self.lacks[trait] = len(self)

    def note_play(self, card, color_before):
        self.draw_streak = 0
        if color := color_of(card):
            self.plays[color] += 1
            self.played_color = color
            self.note_switch(color_before, color)

    def note_switch(self, before, after):
        if before not in (None, after):
            self.left_color = before
