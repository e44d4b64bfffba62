"""The wording of cards, actions and effects in prompts and menus."""

from collections.abc import Iterable, Sequence

from ..effects import Effect
from ..engine.decisions import FAILED_CHALLENGE_PENALTY

QUESTIONS = {
    "play": "Play a card or draw",
    "drawn": "Play the drawn card or keep it",
    "color": "Name a color",
    "target": "Choose an opponent",
    "uno": "One card left: call UNO or stay silent",
    "catch": "Catch the missed UNO call or let it go",
    "challenge": "Answer the draw card",
    "jump": "Jump in or wait",
}
_PASSES = {"drawn": "keep it", "uno": "stay silent", "catch": "let it go", "jump": "wait"}
_WHO = {
    "next": "the next player",
    "others": "every opponent",
    "chosen": "the chosen player",
    "fewest": "the opponent with the fewest cards",
    "most": "the opponent with the most cards",
}
_EFFECTS = {
    "draw": "{who} draws {count}",
    "skip": "the next player loses the turn",
    "reverse": "the direction changes",
    "reveal": "{who} shows their hand",
    "replace-color": "{who} replaces their cards of the named color",
    "rotate-hands": "every hand moves one seat",
}


def card_words(card: str) -> str:
    """Return a card's name as people write it: `red-draw-two` gives `red Draw Two`."""
    color, *rest = card.split("-")
    return " ".join(["Wild" if color == "wild" else color, *(word.capitalize() for word in rest)])


def cards_words(cards: Iterable[str]) -> str:
    """Return card names as people write them, joined by commas."""
    return ", ".join(map(card_words, cards))


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 card` or `2 cards`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def direction_words(direction: int) -> str:
    """Return `clockwise` for direction 1, and `counterclockwise` for -1."""
    return "clockwise" if direction > 0 else "counterclockwise"


def effects_words(effects: Sequence[Effect]) -> str:
    """Describe a Customizable card's effects, as in `the next player draws 2; ...`."""
    parts = (
        _EFFECTS[each.effect].format(who=_WHO.get(each.who or ""), count=each.count)
        for each in effects
    )
    return "; ".join(parts)


def failed_challenge_words(pending_draw: int) -> str:
    """Return what a failed challenge of these pending cards costs, as in `6 cards`."""
    return counted(pending_draw + FAILED_CHALLENGE_PENALTY, "card")


def choice_words(action: str, phase: str, pending_draw: int, clockwise: Sequence[str]) -> str:
    """Word a legal action for a menu. `clockwise` names the seats, from the one to move."""
    if phase == "color":
        return action.removeprefix("color:")
    if phase == "target":
        return clockwise[int(action.removeprefix("target:"))]
    if action == "pass":
        return _PASSES[phase]
    if action == "accept":
        return f"accept and draw {pending_draw}"
    return "call UNO" if action == "uno" else card_words(action)
