"""A short statement of a table's rules, for a language model's prompt."""

import functools
from collections.abc import Iterator

from ..rules import Rules
from .words import card_words, counted, effects_words

_WILDS = {
    "played_with_too_much": "Wild Played With Too Much: each opponent discards all cards of the "
    "named color and draws as many.",
    "swap_hands": "Wild Swap Hands: you trade hands with an opponent of your choice.",
    "shuffle_hands": "Wild Shuffle Hands: all hands are shuffled together and dealt out again.",
}
_SWITCHES = {
    "forced_play": "You may neither draw nor keep a drawn card if you can play without bluffing.",
    "seven_zero": "A 7 swaps your hand with an opponent of your choice. A 0 passes every hand one "
    "seat on.",
    "jump_in": "If you hold the very same colored card as was just played, you may jump in with it "
    "out of turn.",
    "finish_on_number": "Your last card must be a number.",
}
_STACKING = {
    "same": "A Draw Two may be answered with a Draw Two, and a Wild Draw Four with a Wild Draw "
    "Four. The total moves on until someone accepts it.",
    "any": "A Draw Two may be answered with a Draw Two or a Wild Draw Four, and a Wild Draw Four "
    "with another or a Draw Two of the named color. The total moves on until someone accepts it.",
}


@functools.lru_cache(maxsize=64)
def rulebook(rules: Rules) -> str:
    """Return the rules in force as a bulleted list, for a prompt."""
    return "\n".join(f"- {line}" for line in _lines(rules))


def _lines(rules: Rules) -> Iterator[str]:
    yield from _goal(rules)
    if rules.has_partners:
        yield (
            "Every second player is your partner. A team wins together, and scores only the other "
            "team's cards. Partners do not catch each other."
        )
    if rules.has_own_deck:
        cards = (f"{n} x {card_words(card)}" for card, n in rules.to_dict()["deck"].items())
        yield f"The whole deck is: {', '.join(cards)}."
    if not rules.reshuffle:
        yield (
            "When a card must be drawn and the pile is empty, the smallest hand wins the round. A "
            "tie goes to the next of those after the player who could not draw."
        )
    yield (
        "On your turn, play a card of the current color, one with the top card's number or symbol, "
        "or a wild card. After a wild card you name the color."
    )
    drawn = "until a card is playable" if rules.draw_until_playable else "one card"
    yield f"Or draw {drawn}. If it is playable, you may play it at once or keep it."
    also_skips = rules.players == 2 and rules.two_player_reverse_skips
    yield (
        "Skip makes the next player lose the turn. Draw Two does too, and makes them draw 2. "
        f"Reverse {'works like Skip' if also_skips else 'turns the direction of play'}."
    )
    yield _draw_four(rules)
    yield from (text for option, text in _WILDS.items() if getattr(rules, option))
    for number, effects in enumerate(rules.custom_cards, start=1):
        yield f"Wild Custom {number}: {effects_words(effects) or 'a plain Wild'}."
    if rules.stacking in _STACKING:
        yield _STACKING[rules.stacking]
    yield from (text for option, text in _SWITCHES.items() if getattr(rules, option))
    if rules.uno_call == "explicit":
        yield (
            "With one card left you are asked to call UNO. A player who stays silent and is caught "
            f"draws {counted(rules.uno_penalty, 'card')}."
        )


def _goal(rules: Rules) -> Iterator[str]:
    """Yield the lines on how the game is won, and in a match on what the cards score."""
    if not rules.target_score:
        yield "The first player with no cards left wins."
        return
    if rules.scoring == "lowest":
        yield (
            "A round ends when a player has no cards left, and everyone takes on the points in "
            f"their own hand. Once a total reaches {rules.target_score:,}, the lowest total wins."
        )
    else:
        yield (
            "The first player with no cards left wins the round, and scores the points in the "
            f"other hands. The first to {rules.target_score:,} wins the match."
        )
    wilds = "Wild, Wild Draw Four"
    if rules.played_with_too_much:
        wilds += ", Wild Played With Too Much"
    has_others = rules.swap_hands or rules.shuffle_hands or rules.custom_cards
    others = ", other wild cards 40" if has_others else ""
    yield f"Numbers count their value; Skip, Reverse, Draw Two 20; {wilds} 50{others}."


def _draw_four(rules: Rules) -> str:
    effect = "Wild Draw Four makes the next player draw 4 and lose the turn."
    blockers = "a card of the current color"
    if rules.wilds_block_draw_four:
        blockers += " or another wild card"
    if rules.wild_draw_four == "free":
        return f"{effect} It may be played at any time."
    if rules.wild_draw_four == "strict":
        return f"{effect} It may not be played while you hold {blockers}."
    return (
        f"{effect} Playing it while holding {blockers} is a bluff. The next player may challenge: "
        "a bluffer then draws the cards instead, but a wrong challenger draws 2 more."
    )
