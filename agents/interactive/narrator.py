"""What happened in a step, in plain words, and who may be told.

Events are read off the game before and after the step. They are in the past tense, which reads
the same for "you" as for a name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uno_env import Game, decode_observation
from uno_env.cards import CARD_COUNT, FIRST_CUSTOM
from uno_env.support.arrays import Array

from .words import card_words, cards_words, counted, direction_words, effects_words, target_seat

# A seat is asked these only because of a card that the others cannot see.
_PRIVATE_PHASES = ("drawn", "jump")
_PLAYED = {"jump": "jumped in with", "challenge": "answered with"}


@dataclass(frozen=True)
class Event:
    public: str | None  # None if the table must not learn that anything happened
    private: str | None = None
    knower: int | None = None

    def told_to(self, seat: int) -> str | None:
        return self.private if seat == self.knower else self.public


def may_pause(game: Game, seat: int) -> bool:
    """Whether the seat may be shown this moment. A stop in another's private phase betrays it."""
    return game.phase not in _PRIVATE_PHASES or game.to_move == seat


def opening_events(game: Game, names: Sequence[str]) -> list[Event]:
    """The deal that has just been made."""
    rules = game.rules
    deal = f"Round {game.rounds + 1}: everyone" if rules.target_score else "Everyone"
    lines = [f"{deal} got {counted(rules.hand_size, 'card')}."]
    if passed := game.discard_pile_size - 1:
        lines.append(f"Turning up a number took {counted(passed, 'more card')}.")
    lines.append(f"The opening card was {card_words(game.top)}.")
    first = names[(game.to_move - 1) % rules.players]
    if game.top.endswith("-draw-two"):
        lines.append(f"{first} drew 2 cards and lost the turn.")
    elif game.top.endswith("-skip"):
        lines.append(f"{first} lost the turn.")
    elif game.direction < 0:
        lines.append("Play now runs counterclockwise.")
    return [Event(line) for line in lines]


def step_events(before: Game, action: str, after: Game, names: Sequence[str]) -> list[Event]:
    return list(_Step(before, action, after, names).events())


def _fields(game: Game) -> Mapping[str, Array]:
    return decode_observation(game.observe(0)[0], game.rules).fields


class _Step:
    def __init__(self, before: Game, action: str, after: Game, names: Sequence[str]):
        self.before, self.action, self.after, self.names = before, action, after, names
        self.rules, self.seat = before.rules, before.to_move
        self.is_card = self.rules.action_id(action) < CARD_COUNT
        self.fields = _fields(before)
        # Whose card is being resolved; -1 for the opening card.
        self.actor = self.seat if self.is_card else int(self.fields["last_player"]) - 1
        self.hands = [Counter(before.hand(seat)) for seat in range(self.rules.players)]
        self.hands[self.seat] -= Counter([action])
        self.pile = before.draw_pile_size

    def events(self) -> Iterator[Event]:
        before, after = self.before, self.after
        yield from self._decision()
        if after.rounds > before.rounds:
            yield from self._round_end()
            return
        yield from self._card_effects()
        if after.direction != before.direction:
            yield Event(f"Play now runs {direction_words(after)}.")
        ends_a_draw = self.action == "draw" or (before.phase == "drawn" and not self.is_card)
        if after.phase == "play" and self.actor >= 0 and not ends_a_draw:
            victim = (self.actor + after.direction) % self.rules.players
            if after.to_move != victim:
                yield Event(f"{self.names[victim]} lost the turn.")
        if after.truncated:
            yield Event("The game was cut off at the turn limit. Nobody won.")

    def _decision(self) -> Iterator[Event]:
        name, phase, action = self.names[self.seat], self.before.phase, self.action
        if self.is_card:
            yield Event(f"{name} {_PLAYED.get(phase, 'played')} {card_words(action)}.")
        elif phase == "drawn":
            yield Event(None, f"{name} kept the card.", self.seat)
        elif phase == "jump":
            yield Event(None, f"{name} chose not to jump in.", self.seat)
        elif phase == "color":
            yield Event(f"{name} named {action.removeprefix('color:')}.")
        elif phase == "target":
            yield Event(f"{name} chose {self.names[target_seat(self.before, action)]}.")
        elif phase == "uno":
            yield Event(f"{name} called UNO!" if action == "uno" else f"{name} did not call UNO.")
        elif phase == "catch":
            silent = self.names[int(self.fields["silent_seat"]) - 1]
            yield Event(f"{name} caught {silent}!" if action == "catch" else f"{name} let it go.")
        elif action == "accept":
            yield Event(f"{name} accepted.")
        elif action == "challenge":
            yield from self._challenge()
        elif self.after.hand_sizes == self.before.hand_sizes:
            yield Event(f"{name} could not draw: no cards were left.")

    def _challenge(self) -> Iterator[Event]:
        opening = f"{self.names[self.seat]} challenged {self.names[self.actor]} and saw the hand"
        shown = cards_words(self.hands[self.actor].elements())
        yield Event(f"{opening}.", f"{opening}: {shown}.", self.seat)
        was_honest = self._drawn(self.seat) or self.after.to_move != self.seat
        yield Event(f"The Wild Draw Four was {'honest' if was_honest else 'a bluff'}.")

    def _card_effects(self) -> Iterator[Event]:
        phase, top = self.before.phase, self.rules.card_id(self.before.top)
        wild_acts = phase in ("color", "target") and self.after.phase != "target"
        if self.action == "wild-shuffle-hands":
            yield Event("All hands were gathered, shuffled and dealt again.")
        elif self.is_card and self.rules.seven_zero and self.action.endswith("-0"):
            yield Event(f"Every hand moved one seat {direction_words(self.after)}.")
        elif wild_acts and top >= FIRST_CUSTOM and self.actor >= 0:
            yield from self._custom_card(top - FIRST_CUSTOM)
        elif phase == "target":
            other = self.names[target_seat(self.before, self.action)]
            yield Event(f"{self.names[self.seat]} and {other} swapped hands.")
        elif wild_acts and self.before.top == "wild-played-with-too-much" and self.actor >= 0:
            for seat in self._turn_order()[1:]:
                yield from self._replacement(seat)
        else:
            for seat in self._turn_order():
                yield from self._draw(seat)

    def _custom_card(self, card: int) -> Iterator[Event]:
        effects = self.rules.custom_cards[card]
        if effects:
            yield Event(f"The card says: {effects_words(effects)}.")
        kinds = {each.effect for each in effects}
        if not kinds & {"replace-color", "rotate-hands"}:
            for seat in self._turn_order():
                yield from self._draw(seat)
            return
        # Effects in a row blur who drew what, so only their sum is told.
        old, new = (each["unseen"] + each["hand"] for each in (self.fields, _fields(self.after)))
        if discarded := np.repeat(np.arange(CARD_COUNT), np.maximum(old - new, 0)).tolist():
            yield Event(f"Discarded: {cards_words(self.rules.actions[c] for c in discarded)}.")
        sizes = zip(self.names, self.after.hand_sizes, strict=True)
        yield Event(f"Cards in hand: {', '.join(f'{name} {size}' for name, size in sizes)}.")

    def _replacement(self, seat: int) -> Iterator[Event]:
        prefix = f"{self.after.color}-"
        if discarded := [card for card in self.hands[seat].elements() if card.startswith(prefix)]:
            yield Event(f"{self.names[seat]} discarded {cards_words(discarded)}.")
            self.hands[seat] -= Counter(discarded)
            yield from self._draw(seat)

    def _draw(self, seat: int) -> Iterator[Event]:
        if not (drawn := self._drawn(seat)):
            return
        if 0 <= self.pile < len(drawn):
            yield Event("The discards were shuffled into a new draw pile.")
        self.pile -= len(drawn)
        name, amount = self.names[seat], "a card" if len(drawn) == 1 else f"{len(drawn)} cards"
        yield Event(f"{name} drew {amount}.", f"{name} drew {cards_words(drawn)}.", seat)

    def _round_end(self) -> Iterator[Event]:
        before, after, name = self.before, self.after, self.names[self.seat]
        yield Event(f"{name} went out.")
        if after.phase == "over":
            for seat in self._turn_order():
                yield from self._draw(seat)
        elif "-draw-" in self.action:
            yield Event(f"{self.names[self._turn_order()[1]]} still drew the penalty cards.")
        for name, old, new in zip(self.names, before.scores, after.scores, strict=True):
            if new > old:
                verb = "took on" if self.rules.scoring == "lowest" else "scored"
                total = f", making {new:,}" if self.rules.target_score else ""
                yield Event(f"{name} {verb} {counted(new - old, 'point')}{total}.")
        if after.winner is None:
            yield from opening_events(after, self.names)
        else:
            prize = "match" if self.rules.target_score else "game"
            yield Event(f"{self.names[after.winner]} won the {prize}!")

    def _drawn(self, seat: int) -> list[str]:
        return list((Counter(self.after.hand(seat)) - self.hands[seat]).elements())

    def _turn_order(self) -> list[int]:
        players = self.rules.players
        return [(self.actor + step * self.before.direction) % players for step in range(players)]
