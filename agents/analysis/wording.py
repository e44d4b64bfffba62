"""Moves and the coach's figures in words, for hints and reviews alike."""

from collections.abc import Sequence
from typing import NamedTuple

from uno_env import decode_observation
from uno_env.text.words import card_words, choice_words, counted

from .bluffs import LIKELY_BLUFF, suspects_a_bluff
from .info_states import InfoState


class Phrase(NamedTuple):
    """A move in the three forms that sentences need."""

    do: str
    doing: str
    did: str

    def of(self, thing: str) -> "Phrase":
        """Return this verb with its object."""
        return Phrase(*(f"{form} {thing}" for form in self))


_PLAY = Phrase("play", "playing", "played")
# By phase, the verbs for a card that is not played in turn, and for the action "pass".
_CARD_VERBS = {
    "challenge": Phrase("stack", "stacking", "stacked"),
    "jump": Phrase("jump in with", "jumping in with", "jumped in with"),
}
_PASS_VERBS = {
    "drawn": Phrase("keep", "keeping", "kept").of("the drawn card"),
    "uno": Phrase("stay", "staying", "stayed").of("silent"),
    "catch": Phrase("let", "letting", "let").of("the missed call go"),
    "jump": Phrase("wait", "waiting", "waited"),
}
_OTHERS = {
    "draw": Phrase("draw", "drawing", "drew"),
    "color": Phrase("name", "naming", "named"),
    "target": Phrase("choose", "choosing", "chose"),
    "uno": Phrase("call", "calling", "called").of("UNO"),
    "catch": Phrase("catch", "catching", "caught").of("the missed call"),
    "accept": Phrase("accept", "accepting", "accepted"),
    "challenge": Phrase("challenge", "challenging", "challenged"),
}
# The moves whose gain seldom lasts in plain play, and what it takes to collect it.
NEEDS_SKILL = {
    "challenge": "remembering the hand that a challenge shows, and playing to it",
    "draw": "holding cards back until the right moment",
    "pass": "holding cards back until the right moment",
}


class MoveWords:
    """Words the moves of one decision. `names` has each seat's name; by default, its number."""

    def __init__(self, state: InfoState, names: Sequence[str] | None):
        names = names or [f"seat {seat}" for seat in range(state.rules.players)]
        self.clockwise = [*names[state.seat :], *names[: state.seat]]
        self.seen = decode_observation(state.observation, state.rules)

    def phrase(self, action: str, follow_ups: Sequence[str] = ()) -> Phrase:
        """Return a move as a verb phrase, as in "play the Wild and name red"."""
        parts = [self._phrase(each) for each in (action, *self._choices(follow_ups))]
        return Phrase(*(" and ".join(forms) for forms in zip(*parts, strict=True)))

    def label(self, action: str, follow_ups: Sequence[str] = ()) -> str:
        """Return a move as a list shows it, as in "Wild, name red"."""
        first = choice_words(action, self.seen.phase, self.seen.pending_draw, self.clockwise)
        return ", ".join([first, *(self._phrase(each).do for each in self._choices(follow_ups))])

    def _choices(self, follow_ups: Sequence[str]) -> list[str]:
        """Return the follow-ups but for a target at a table of two, which is no choice."""
        return [e for e in follow_ups if len(self.clockwise) > 2 or not e.startswith("target")]

    def _phrase(self, action: str) -> Phrase:
        kind, _, detail = action.partition(":")
        if action == "pass":
            return _PASS_VERBS[self.seen.phase]
        if kind not in _OTHERS:
            return _CARD_VERBS.get(self.seen.phase, _PLAY).of(f"the {card_words(action)}")
        if action == "accept":
            detail = f"the {counted(self.seen.pending_draw, 'card')}"
        elif kind == "target":
            detail = self.clockwise[int(detail)]
        return _OTHERS[kind].of(detail) if detail else _OTHERS[kind]


def sentence(words: str) -> str:
    """Return the words with a capital and a full stop."""
    return f"{words[0].upper()}{words[1:]}."


def percent(chance: float) -> str:
    """Return an estimated chance in whole percent, which never claims to be certain."""
    return "under 1%" if chance < 0.005 else "over 99%" if chance >= 0.995 else f"{chance:.0%}"


def bluff_odds(chance: float | None) -> str:
    """Return a clause on the chance of a bluff, which is None for a card that was stacked."""
    if chance is None:
        return "a stacked card is never a bluff"
    return f"a bluff is {percent(chance)} likely"


def rests_on(
    state: InfoState, words: MoveWords, action: str, gain: float, bluff: float | None
) -> str:
    """Say what the coach's gain by an action rests on, where a plain player may not collect it."""
    doing = words.phrase(action).doing
    claim = f"The coach would gain {100 * gain:.1f} percentage points by {doing}, but that rests on"
    skill = NEEDS_SKILL.get(action, "playing the next turns as the coach does")
    if action != "challenge" or suspects_a_bluff(state, bluff):
        return f"{claim} {skill}. In plain play, no gain is clear."
    if (bluff or 0) >= LIKELY_BLUFF:
        return f"{claim} this player being one who bluffs, and some never do."
    return f"{claim} {skill}."


def legend(coach: str) -> dict[str, str]:
    """Return the headings and notes that say whose the figures are, and what they measure."""
    return {
        "chance": "chance of winning",
        "plain_chance": "with plain play",
        "cost": "percentage points of winning chance",
        "belief": f"What {coach} believes the next player holds",
        "chances_note": (
            f"A chance of winning is {coach}'s estimate for the player to move, if that player "
            f"goes on as {coach} would. Each uses only what its own seat knows, so the seats' "
            "chances need not add up to 100%."
        ),
        "plain_note": "In plain play you go on with a card whenever one fits, and never challenge.",
        "marks_note": (
            f"A move is marked if {coach} would not make it, and another is clearly better both "
            f"for {coach} and for a player who goes on plainly."
        ),
    }
