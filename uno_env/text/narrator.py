"""Events as sentences. They are in the past tense, which reads the same for "you" as for a name."""

from collections.abc import Iterable, Sequence

from ..cards import FIRST_CUSTOM
from ..history import Event
from ..rules import Rules
from .words import cards_words, counted, direction_words, effects_words

_SENTENCES = {
    "position": "Play began from a given position.",
    "turn-up": "{cards} was turned up.",
    "put-back": "It was shuffled back into the draw pile.",
    "play": "{seat} played {cards}.",
    "jump": "{seat} jumped in with {cards}.",
    "stack": "{seat} answered with {cards}.",
    "draw": "{seat} drew {cards}.",
    "keep": "{seat} kept the card.",
    "wait": "{seat} chose not to jump in.",
    "color": "{seat} named {color}.",
    "target": "{seat} chose {other}.",
    "uno": "{seat} called UNO!",
    "silent": "{seat} did not call UNO.",
    "catch": "{seat} caught {other}!",
    "spare": "{seat} let it go.",
    "accept": "{seat} accepted.",
    "challenge": "{seat} challenged {other}.",
    "bluff": "The Wild Draw Four was a bluff.",
    "honest": "The Wild Draw Four was honest.",
    "penalty": "{seat} had to draw {cards}.",
    "discard": "{seat} discarded {cards}.",
    "show": "{seat} showed {other} {cards}.",
    "swap": "{seat} and {other} swapped hands.",
    "rotate": "Every hand moved one seat {direction}.",
    "shuffle": "All hands were gathered, shuffled and dealt again.",
    "hand": "{seat} got {cards}.",
    "reshuffle": "The discards were shuffled into a new draw pile.",
    "skip": "{seat} lost the turn.",
    "reverse": "Play now runs {direction}.",
    "out": "{seat} went out.",
    "run-out": "No card was left for {seat} to draw, so the round went to {other}.",
    "forfeit": "{seat} forfeited.",
    "cut-off": "The game was cut off at the turn limit. Nobody won.",
}


class Narrator:
    """Turns one viewer's events into sentences, calling each seat by its entry in `names`.

    It must get the events in order, since it adds up the scores. With partners, `teams` has the
    words for the team of the even seats and for that of the odd ones.
    """

    def __init__(
        self, rules: Rules, names: Sequence[str], teams: Sequence[str] = ("the team",) * 2
    ):
        self._rules, self.names, self._teams = rules, names, teams
        self.scores, self.told = [0] * rules.players, 0
        self._is_setting_up = False

    def news(self, history: Sequence[Event]) -> list[str]:
        """Return sentences for those events of the whole `history` that have had none yet."""
        return [line for line in self.sentences(history[self.told :]) if line]

    def sentences(self, events: Iterable[Event]) -> list[str | None]:
        """Return a sentence for each event, or None for one that needs none, such as a deal."""
        lines = [self._sentence(event) for event in events]
        self.told += len(lines)
        return lines

    def _sentence(self, event: Event) -> str | None:
        rules, kind = self._rules, event.kind
        name = "" if event.seat is None else self.names[event.seat]
        for_team = f" for {self._teams[(event.seat or 0) % 2]}" if rules.has_partners else ""
        was_setting_up, self._is_setting_up = self._is_setting_up, kind == "position"
        if kind == "score" and event.seat is not None:
            total = event.number if was_setting_up else self.scores[event.seat] + event.number
            for seat in range(event.seat % rules.teams, rules.players, rules.teams):
                self.scores[seat] = total
        if was_setting_up:
            self._is_setting_up = kind != "turn-up"
            return None
        if kind == "deal":
            return None
        if kind == "round":
            deal = f"Round {event.number}: everyone" if rules.target_score else "Everyone"
            return f"{deal} got {counted(rules.hand_size, 'card')}."
        if kind == "score" and event.seat is not None:
            verb = "took on" if rules.scoring == "lowest" else "scored"
            making = f", making {self.scores[event.seat]:,}" if rules.target_score else ""
            return f"{name} {verb} {counted(event.number, 'point')}{for_team}{making}."
        if kind == "win":
            return f"{name} won the {'match' if rules.target_score else 'game'}{for_team}!"
        if kind == "draw" and not event.number:
            return f"{name} could not draw: no cards were left." if rules.reshuffle else None
        unseen = "a card" if event.number == 1 else f"{event.number} cards"
        sentence = _SENTENCES[kind].format(
            seat=name,
            other="everyone" if event.other is None else self.names[event.other],
            cards=cards_words(event.cards) or unseen,
            color=event.color,
            direction=direction_words(event.number),
        )
        if kind == "turn-up":
            return sentence[0].upper() + sentence[1:]
        custom = rules.card_id(event.cards[0]) - FIRST_CUSTOM if kind == "play" else -1
        if custom >= 0 and (effects := rules.custom_cards[custom]):
            return f"{sentence} The card says: {effects_words(effects)}."
        return sentence
