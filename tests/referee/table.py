"""The referee's piles, hands and scores, and what can be done to them without a decision."""

from collections import Counter

from tests.referee.cards import DRAW_FOUR, color_of, full_deck, is_number, points
from tests.referee.dice import Dice
from tests.referee.hand import Hand


class RanOut(Exception):
    """The arguments are the seat that could not draw, and the cards that it got first."""


class Table:
    """`options` is a dict of every option."""

    def __init__(self, options, seed):
        self.options = options
        self.seats = range(options["players"])
        first_color = "pink" if options["preset"] == "barbie" else "red"
        self.colors = [first_color, "yellow", "green", "blue"]
        self.deck = full_deck(self.colors, options)
        self.dice = Dice(seed, self.deck)
        self.records = [Counter() for _ in self.seats]  # of challenges, over the match
        self.scores = [0 for _ in self.seats]
        self.rounds, self.winner = 0, None
        self.round_points = None
        self.color = None
        self.histories = [[] for _ in self.seats]

    def tell(self, kind, seat=None, other=None, number=0, cards=(), to=None, faces_to=None):
        """`to` are the seats that learn of it, and `faces_to` those that see its cards."""
        for viewer in self.seats if to is None else to:
            faces = tuple(cards) if faces_to is None or viewer in faces_to else ()
            told = (kind, seat, other, faces, self.color, len(cards) or number)
            self.histories[viewer].append(told)

    def tell_hand(self, kind, seat, other=None, is_open=False):
        cards = sorted(self.hands[seat], key=self.deck.index)
        if cards:
            self.tell(kind, seat, other, cards=cards, faces_to=None if is_open else (seat, other))

    def tell_hands(self, kind):
        for seat in self.seats:
            self.tell_hand(kind, seat)

    def turn_up(self):
        self.discards.append(self.pile.pop())
        self.tell("turn-up", cards=[self.top])

    def reverse(self):
        self.direction *= -1
        self.tell("reverse", number=self.direction)

    @property
    def top(self):
        return self.discards[-1]

    def after(self, seat, steps=1):
        return (seat + steps * self.direction) % len(self.seats)

    def others(self, seat):
        return [self.after(seat, steps) for steps in self.seats[1:]]

    def team(self, seat):
        return list(self.seats[seat % 2 :: 2]) if self.options["scoring"] == "partners" else [seat]

    def deal(self, first):
        self.pile = self.dice.pile_from(self.deck)  # the last card is the next one
        self.hands = [Hand() for _ in self.seats]
        for dealt in range(self.options["hand_size"] * len(self.seats)):
            self.hands[self.after(first, dealt)].append(self.pile.pop())
        self.color, self.discards = None, []
        self.tell("round", first, number=self.rounds + 1)
        self.tell_hands("deal")
        self.turn_up()
        while self.options["opening"] == "number" and not is_number(self.top):
            if not self.pile:
                self.deal(first)
                return
            self.turn_up()
        wild_goes_back = self.options["opening_wild"] == "reshuffle"
        while self.top == DRAW_FOUR or (self.top == "wild" and wild_goes_back):
            self.tell("put-back", cards=[self.top])
            self.pile = self.dice.shuffled([*self.pile, self.discards.pop()])
            self.turn_up()

    def draw(self, seat, count, kind="penalty", until=lambda card: False):
        """Rule 6."""
        drawn, untold = [], []

        def tell():
            if untold:
                self.tell(kind, seat, cards=untold, faces_to=[seat])
                untold.clear()

        while len(drawn) < count and not (drawn and until(drawn[-1])):
            if not self.pile and not self.options.get("reshuffle", True):
                tell()
                raise RanOut(seat, drawn)
            if not self.pile:
                self.pile = self.dice.pile_from(self.discards[:-1])
                del self.discards[:-1]
                if not self.pile:
                    break
                tell()
                self.tell("reshuffle", number=len(self.pile))
            for cards in (drawn, untold, self.hands[seat]):
                cards.append(self.pile[-1])
            self.pile.pop()
        tell()
        return drawn

    def pay(self, seat, extra=0):
        self.draw(seat, self.penalty + extra)
        self.penalty = 0

    def meant(self, seat, who, chosen):
        opponents = self.others(seat)
        if who in ("fewest", "most"):
            size = (min if who == "fewest" else max)(len(self.hands[each]) for each in opponents)
            return [each for each in opponents if len(self.hands[each]) == size]
        return {"next": opponents[:1], "others": opponents, "chosen": [chosen]}[who]

    def suffer(self, seat, effect):
        if effect["effect"] == "draw":
            self.draw(seat, effect["count"])
        elif effect["effect"] == "reveal":
            self.tell_hand("show", seat, is_open=True)
            for viewer in self.seats:
                self.hands[seat].show(viewer)
        elif effect["effect"] == "replace-color":
            lost = [card for card in self.hands[seat] if color_of(card) == self.color]
            if lost:
                self.tell("discard", seat, cards=sorted(lost, key=self.deck.index))
            for card in lost:
                self.hands[seat].discard(card)
            self.hands[seat].lacks[self.color] = len(self.hands[seat])
            self.discards[-1:-1] = lost
            self.draw(seat, len(lost))

    def swap(self, seat, other):
        self.hands[seat].show(seat)
        self.hands[other].show(other)
        self.hands[seat], self.hands[other] = self.hands[other], self.hands[seat]
        self.tell("swap", seat, other)
        self.tell_hand("hand", seat)
        self.tell_hand("hand", other)
        return [seat, other]

    def rotate(self):
        for seat in self.seats:
            self.hands[seat].show(seat)
        self.hands = [self.hands[self.after(seat, -1)] for seat in self.seats]
        self.tell("rotate", number=self.direction)
        self.tell_hands("hand")
        return self.seats

    def shuffle_hands(self, seat):
        gathered = self.dice.pile_from(*self.hands)
        self.hands = [Hand() for _ in self.seats]
        for dealt, card in enumerate(reversed(gathered), start=1):
            self.hands[(seat + dealt) % len(self.seats)].append(card)
        self.tell("shuffle")
        self.tell_hands("hand")
        return self.seats

    def score(self, finisher):
        """Rules 20 and 21, lowest-total scoring, and partners."""
        team = self.team(finisher)
        left = [sum(map(points, self.hands[seat])) * (seat not in team) for seat in self.seats]
        self.round_points = [sum(left) if seat == finisher else -left[seat] for seat in self.seats]
        if team[1:]:
            self.round_points = [sum(left) * (1 if each in team else -1) for each in self.seats]
        self.rounds += 1
        lowest, target = self.options["scoring"] == "lowest", self.options["target_score"]
        if lowest:
            self.scores = [score + own for score, own in zip(self.scores, left, strict=True)]
            for seat in (each for each in self.seats if each != finisher):
                self.tell("score", seat, number=left[seat])
        else:
            self.tell("score", finisher, number=sum(left))
            for seat in team:
                self.scores[seat] += sum(left)
        if target is None or (not lowest and self.scores[finisher] >= target):
            self.winner = finisher
        elif max(self.scores) >= target and self.scores.count(min(self.scores)) == 1:
            self.winner = self.scores.index(min(self.scores))
