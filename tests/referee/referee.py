"""The rules of docs/rules.md in plain Python, on lists of card names. It imports no engine code.

A game is one generator: it yields each decision as `(seat, phase, actions)` and is sent the choice.
"""

import contextlib

from tests.referee.cards import DRAW_FOUR, color_of, is_number, is_wild, symbol_of
from tests.referee.table import RanOut, Table

MOST_JUMPS_IN_A_TURN = 100


class RoundWon(Exception):
    pass


class CutOff(Exception):
    pass


class Referee(Table):
    def game(self):
        yield from self.rounds_until_the_end()
        self.tell("cut-off" if self.winner is None else "win", self.winner)

    def rounds_until_the_end(self):
        first = self.options["first_player"]
        self.dice.begin_round(0)
        if first == "random":
            first = self.dice.below(len(self.seats))
        while True:
            try:
                seat = yield from self.open_round(first)
                for _ in range(self.options["max_turns"]):
                    seat = yield from self.turn(seat)
                return
            except CutOff:
                return
            except RoundWon as won:
                self.score(*won.args)
            except RanOut as ran_out:
                stuck, self.penalty = ran_out.args[0], 0
                winner = min([*self.others(stuck), stuck], key=lambda each: len(self.hands[each]))
                self.tell("run-out", stuck, winner)
                self.score(winner)
            if self.winner is not None:
                return
            first = (first + 1) % len(self.seats)
            self.dice.begin_round(self.rounds)

    def open_round(self, first):
        """Rules 1 to 3. Returns the seat of the first turn."""
        self.direction, self.penalty = 1, 0
        self.last_player = self.previous_color = None
        self.deal(first)
        self.color, symbol = color_of(self.top), symbol_of(self.top)
        if symbol == "reverse":
            self.reverse()
        if symbol == "draw-two":
            self.draw(first, 2)
        if is_wild(self.top):
            yield from self.name_color(first)
        if self.top == "wild-swap-hands":
            yield from self.settle_calls(first, self.swap(first, (yield from self.pick(first))))
        loses_turn = symbol in ("skip", "reverse", "draw-two") or self.top == "wild-swap-hands"
        if symbol in ("skip", "draw-two"):
            self.tell("skip", first)
        return self.after(first) if loses_turn else first

    def turn(self, seat):
        """Rules 4 and 5. Returns the seat of the next turn."""
        hand, self.jumps = self.hands[seat], 0
        action = yield seat, "play", self.choices(hand, set(hand), "draw")
        if action == "draw":
            most = len(self.deck) if self.options["draw_until_playable"] else 1
            try:
                drawn = self.draw(seat, most, "draw", lambda card: self.playable(hand, card))[-1:]
            except RanOut as ran_out:
                drawn = ran_out.args[1]
                raise
            finally:
                if not drawn:
                    self.tell("draw", seat)
                hand.note_draw(self.color, self.top)
            if not drawn or not self.playable(hand, *drawn):
                return self.after(seat)
            action = yield seat, "drawn", self.choices(hand, drawn, "pass")
            if action == "pass":
                self.tell("keep", seat, to=[seat])
                return self.after(seat)
        return (yield from self.play(seat, action, self.is_bluff(hand, action)))

    def choices(self, hand, cards, way_out):
        playable = [card for card in cards if self.playable(hand, card)]
        if self.options["forced_play"] and not all(self.is_bluff(hand, card) for card in playable):
            return playable
        return [*playable, way_out]

    def playable(self, hand, card):
        color = color_of(card)
        if color and color != self.color and symbol_of(card) != symbol_of(self.discards[-1]):
            return False
        if card == DRAW_FOUR and self.options["wild_draw_four"] == "strict":
            only_one = [each for each in hand if each != DRAW_FOUR] + [card]
            if self.is_bluff(only_one, card):
                return False
        return self.may_part_with(hand, card)

    def may_part_with(self, hand, card):
        return len(hand) > 1 or is_number(card) or not self.options["finish_on_number"]

    def is_bluff(self, hand, card):
        """Rule 9."""
        if card != DRAW_FOUR:
            return False
        colors = [color_of(each) for each in hand]
        another_wild = colors.count(None) > 1
        return self.color in colors or (another_wild and self.options["wilds_block_draw_four"])

    def play(self, seat, card, bluff=False, kind="play"):
        """Everything that follows from a card. Returns the seat of the next turn."""
        symbol = symbol_of(card)
        self.tell(kind, seat, cards=[card])
        if symbol == "reverse":
            self.reverse()
        self.hands[seat].discard(card)
        self.hands[seat].note_play(card, self.color)
        self.discards.append(card)
        self.last_player, self.previous_color = seat, self.color
        self.color = color_of(card) or self.color
        if kind != "jump":
            self.penalty += 4 if card == DRAW_FOUR else 2 if symbol == "draw-two" else 0
        if not self.hands[seat]:
            self.tell("out", seat)
            with contextlib.suppress(RanOut):
                self.pay(self.after(seat))
            self.penalty = 0
            raise RoundWon(seat)
        moved, skips = yield from self.act_on_hands(seat, card)
        yield from self.settle_calls(seat, [seat, *moved])
        for other in self.others(seat) if self.options["jump_in"] and symbol else ():
            holds_it = card in self.hands[other] and self.may_part_with(self.hands[other], card)
            if holds_it and (yield other, "jump", [card, "pass"]) == card:
                self.jumps += 1
                if self.jumps > MOST_JUMPS_IN_A_TURN:
                    raise CutOff
                return (yield from self.play(other, card, kind="jump"))
            if holds_it:
                self.tell("wait", other, to=[other])
        if self.penalty:
            return (yield from self.face_penalty(seat, card, bluff))
        if symbol == "reverse" and len(self.seats) == 2:
            skips = self.options["two_player_reverse_skips"]
        if skips or symbol == "skip":
            self.tell("skip", self.after(seat))
        return self.after(seat, 2 if skips or symbol == "skip" else 1)

    def face_penalty(self, attacker, card, bluff):
        """Rules 7, 10 and 11, and stacking."""
        seat = self.after(attacker)
        hand, action = self.hands[seat], "accept"
        actions = [each for each in set(hand) if self.answers(each, card)]
        actions = [each for each in actions if self.may_part_with(hand, each)]
        if card == DRAW_FOUR and self.options["wild_draw_four"] == "challenge":
            actions.append("challenge")
        if actions or self.options["stacking"] != "off":
            action = yield seat, "challenge", [*actions, "accept"]
            if action not in hand:
                self.tell(action, seat, attacker if action == "challenge" else None)
        if action in hand:
            return (yield from self.play(seat, action, kind="stack"))
        if "challenge" in actions:
            self.records[seat][action] += 1
        if action == "challenge":
            self.hands[attacker].show(seat)
            self.tell_hand("show", attacker, seat)
            self.tell("bluff" if bluff else "honest", attacker)
        if action == "challenge" and bluff:
            self.records[attacker]["exposed"] += 1
            self.pay(attacker)
            return seat
        self.pay(seat, 2 if action == "challenge" else 0)
        self.tell("skip", seat)
        return self.after(seat)

    def answers(self, answer, card):
        stacking = self.options["stacking"]
        if stacking == "off" or (answer != DRAW_FOUR and symbol_of(answer) != "draw-two"):
            return False
        if is_wild(answer) == is_wild(card):
            return True
        return stacking == "any" and color_of(answer) in (None, self.color)

    def act_on_hands(self, seat, card):
        """Rules 8 and 12 to 15, and Seven-O. Returns whose hands moved, and whether to skip."""
        moved, effects = [], []
        special_number = symbol_of(card) if self.options["seven_zero"] else None
        if card == "wild-shuffle-hands":
            moved = self.shuffle_hands(seat)
        if is_wild(card):
            yield from self.name_color(seat)
        if card == "wild-swap-hands" or special_number == "7":
            moved = self.swap(seat, (yield from self.pick(seat)))
        elif special_number == "0":
            moved = self.rotate()
        elif card == "wild-played-with-too-much":
            effects = [{"effect": "replace-color", "who": "others"}]
        elif card.startswith("wild-custom"):
            effects = self.options["custom_cards"][int(card[-1]) - 1]
        asks = any(effect.get("who") == "chosen" for effect in effects)
        chosen = (yield from self.pick(seat)) if asks else None
        for effect in effects:
            if effect["effect"] == "reverse":
                self.reverse()
            elif effect["effect"] == "rotate-hands":
                moved = self.rotate()
            for other in self.meant(seat, effect["who"], chosen) if "who" in effect else ():
                self.suffer(other, effect)
        return moved, {"effect": "skip"} in effects

    def name_color(self, seat):
        action = yield (
            seat,
            "color",
            [f"color:{each}" for each in {*map(color_of, self.deck)} if each],
        )
        hand = self.hands[seat]
        hand.named_color = action.removeprefix("color:")
        hand.note_switch(self.color, hand.named_color)
        self.color = hand.named_color
        self.tell("color", seat)

    def pick(self, seat):
        action = yield seat, "target", [f"target:{steps}" for steps in self.seats[1:]]
        other = (seat + int(action.removeprefix("target:"))) % len(self.seats)
        self.tell("target", seat, other)
        return other

    def settle_calls(self, mover, candidates):
        """Rules 16 to 18."""
        owing = [seat for seat in candidates if len(self.hands[seat]) == 1]
        if not owing or self.options["uno_call"] == "auto":
            return
        for seat in [mover, *self.others(mover)]:
            if seat not in owing:
                continue
            if (yield seat, "uno", ["uno", "pass"]) == "uno":
                self.tell("uno", seat)
                continue
            self.silent = seat
            self.tell("silent", seat)
            for other in (each for each in self.others(seat) if each not in self.team(seat)):
                catches = (yield other, "catch", ["catch", "pass"]) == "catch"
                self.tell("catch" if catches else "spare", other, seat)
                if catches:
                    self.draw(seat, self.options["uno_penalty"])
                    break
