"""The referee's source of chance. It draws the numbers that a seed is promised to give.

So the referee predicts every shuffle without looking at the engine, and a change to what a seed
deals fails its tests. `tests/engine/test_rng.py` checks that the shuffles are fair.
"""

WORD = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15


def splitmix(value):
    value &= WORD
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & WORD
    value = (value ^ value >> 27) * 0x94D049BB133111EB & WORD
    return value ^ value >> 31


class Dice:
    def __init__(self, seed, deck):
        self.seed = seed
        self.place_in_deck = {card: deck.index(card) for card in deck}.get

    def begin_round(self, number):
        self.state = splitmix(splitmix(self.seed + GOLDEN) + number)

    def below(self, bound):
        self.state += GOLDEN
        return (splitmix(self.state) >> 24) * bound >> 40

    def shuffled(self, cards):
        for last in range(len(cards) - 1, 0, -1):
            other = self.below(last + 1)
            cards[last], cards[other] = cards[other], cards[last]
        return cards

    def pile_from(self, *heaps):
        return self.shuffled([c for heap in heaps for c in sorted(heap, key=self.place_in_deck)])
