"""A position that a person describes, as a game in which seat 0 has that decision.

A game can be set up only at the start of a turn. So it starts a card or more earlier, and the
engine plays up to the question, and refuses what cannot have happened.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uno_env import Game, Rules, UnoError
from uno_env.cards import MAX_DECK, MAX_PLAYERS, WILD, read_card
from uno_env.position import (
    card_ids,
    cards_left,
    count_cards,
    current_color,
    match_scores,
    top_card,
)
from uno_env.support.errors import choose, quoted, whole_number
from uno_env.text.words import QUESTIONS, card_words, cards_words, counted

_DRAW_FOUR, _SHUFFLE = "wild-draw-four", "wild-shuffle-hands"
_MOST_FACED = 4 * 4 + 16 * 2  # a stack of Wild Draw Fours and Draw Twos


@dataclass(frozen=True)
class Description:
    """The flags of `uno advise`, with the cards by their proper names."""

    hand: Sequence[str]
    top: str
    opponents: Sequence[int]
    color: str | None = None
    discards: Sequence[str] = ()
    scores: Sequence[int] | None = None
    facing: int | None = None
    previous_color: str | None = None
    drawn: str | None = None
    played: bool = False
    after: int | None = None


class Position(NamedTuple):
    """A described position as a game, and as text for the person to check."""

    game: Game  # the opponents' cards are mere stand-ins
    words: str  # as it was understood, so that a misread name does not go unnoticed


def read_numbers(flag: str, text: str) -> list[int]:
    """Parse the list of whole numbers that was given to `flag`."""
    words = re.findall(r"[^,;\s]+", text)
    if not words or not all(re.fullmatch(r"[0-9]{1,10}", word) for word in words):
        raise UnoError(f"{flag} takes whole numbers with commas, as in 3,6, not {quoted(text)}.")
    return [int(word) for word in words]


def read_cards(rules: Rules, text: str) -> list[str]:
    """Parse a list of cards with commas between them. Spaces will do for names like `R5 B7 W`."""
    names = list[str]()
    for part in re.split(r"[,;\n]|\band\b", text, flags=re.IGNORECASE):
        words = part.split()
        # `Wild +4` is one card, though each of its words would be a card too.
        joined = (part, *map("".join, itertools.pairwise(words)))
        apart = all(read_card(word, rules.colors) for word in words)
        is_one = any(read_card(each, rules.colors) for each in joined)
        names += words if apart and not is_one else [part.strip()]
    try:
        return [card_name(rules, name) for name in names]
    except UnoError as error:
        raise UnoError(f"{error} Put commas between cards.") from None


def card_name(rules: Rules, typed: str) -> str:
    """Return the standard name of a card as a person typed it, such as `red-5` for `R5`."""
    return rules.actions[rules.card_id(typed)]


def read_top(rules: Rules, top: str, color: str | None) -> tuple[str, str | None]:
    """Parse the top card and its named color, which may come with it, as in `g-wild`."""
    card, named = top_card(rules, top, read_color(rules, color) if color else None)
    return rules.actions[card], named


def read_color(rules: Rules, typed: str) -> str:
    """Parse a color, given by its name or its first letter."""
    initials = {color[0]: color for color in rules.colors}
    return choose("color", initials.get(typed.strip().lower(), typed), rules.colors)


def table_size(opponents: Sequence[int]) -> int:
    """Return the number of players, given the size of each opponent's hand."""
    return 1 + whole_number("The number of opponents", len(opponents), 1, MAX_PLAYERS - 1)


def described_position(rules: Rules, flags: Description) -> Position:
    """Build the game that a person describes, or raise `UnoError` if it is impossible."""
    _check(rules, flags)
    if flags.facing is not None:
        game, assumed = _facing(rules, flags, flags.facing)
    elif flags.played or flags.after is not None:
        game, assumed = _just_played(rules, flags, flags.after or 0)
    else:
        game = _set_up(rules, flags, flags.top, flags.color)
        assumed = _draw(game, flags.drawn) if flags.drawn else _note_on_effect(rules, flags.top)
    named = f", with {flags.color} named" if _is_wild(flags.top) and flags.color else ""
    others = "Opponents and partners" if rules.has_partners else "Opponents"
    lines = [
        f"Your hand: {cards_words(game.hand(0))}",
        f"On top: {card_words(flags.top)}{named}",
        f"{others}, in turn order: {', '.join(counted(size, 'card') for size in flags.opponents)}",
        f"To decide: {QUESTIONS[game.phase]}",
        assumed,
    ]
    return Position(game, "\n".join(filter(None, lines)))


def _check(rules: Rules, flags: Description) -> None:
    """Raise `UnoError` for flags that contradict each other, the rules or the deck."""
    given = {
        "--facing": flags.facing is not None,
        "--drawn": flags.drawn is not None,
        "--played": flags.played,
        "--after": flags.after is not None,
    }
    if len(asked := [flag for flag in given if given[flag]]) > 1:
        raise UnoError(f"{' and '.join(asked)} ask different questions. Give one of them.")
    if flags.previous_color and not (set(asked) - {"--drawn"} and _is_wild(flags.top)):
        raise UnoError(
            "--previous-color is the color on which a wild card has just been played. Add "
            "--facing 4 or --played, or leave it out."
        )
    if not flags.hand:
        raise UnoError("The hand is empty, so the round is over. Name at least one card.")
    if _is_wild(flags.top) and flags.color is None and not flags.played:
        raise UnoError(
            "The top card is wild. Give the color that was named, as in --color blue, or add "
            "--played to ask which color to name."
        )
    if flags.scores is not None and rules.target_score is None:
        raise UnoError("Scores count only in a match. Add --set target_score=500.")
    for size in flags.opponents:
        whole_number("The number of an opponent's cards", size, 1, MAX_DECK)
    if flags.after is not None:
        whole_number("--after", flags.after, 1, len(flags.opponents))
    if (held := sum(flags.opponents)) > (left := len(_unnamed(rules, flags))):
        raise UnoError(
            f"The opponents cannot hold {held} cards: besides those named, the deck "
            f"has {left}. Give smaller numbers."
        )
    match_scores(rules, flags.scores)
    for top, color in ((rules.card_id(flags.top), flags.color), (WILD, flags.previous_color)):
        if color is not None:
            current_color(rules, top, color)


def _note_on_effect(rules: Rules, top: str) -> str:
    """Return the note that the top card has had its effect, or "" if it is of no concern."""
    assumed = f"Assumed: the {card_words(top)} has had its effect, and it is now your turn."
    if not (cost := _cost(top)):
        return assumed if top.endswith("skip") else ""
    if rules.stacking == "off" and not _may_challenge(rules, top):
        return f"{assumed} If it is aimed at you, you draw {cost} and lose the turn."
    before = " --previous-color COLOR" if _may_challenge(rules, top) else ""
    return f"{assumed} If it is aimed at you, add --facing {cost}{before}."


def _draw(game: Game, card: str) -> str:
    """Make seat 0 draw `card`, which must be playable, and return the line that says so."""
    if "draw" not in game.legal_actions():
        raise UnoError("Under forced_play this hand may not draw. Leave out --drawn.")
    game.step("draw")
    if game.phase != "drawn" or game.legal_actions()[0] != card:
        raise UnoError(f"The {card_words(card)} cannot be played now. You keep it; play moves on.")
    return f"You have just drawn: {card_words(card)}"


def _just_played(rules: Rules, flags: Description, seat: int) -> tuple[Game, str]:
    """Return the game just after `seat` has played the top card, and a note on what was assumed."""
    # The hands have been shuffled by now, so what is left to do is what a Wild leaves.
    card = "wild" if flags.top == _SHUFFLE else flags.top
    if first := next(_games_after(rules, flags, [card], seat), None):
        game, under = first
        while game.phase != "over" and game.to_move and game.phase in ("uno", "catch", "jump"):
            may_jump = rules.jump_in and flags.top in flags.hand and not _is_wild(flags.top)
            game.step("uno" if game.phase == "uno" and may_jump else "pass")
        phases = ("catch", "jump") if seat else ("color", "target", "uno")
        has_same_hand = sorted(game.hand(0)) == sorted(flags.hand)  # a card may move hands
        if game.to_move == 0 and game.phase in phases and has_same_hand:
            return game, f"Assumed: it was played on {under}." if card == flags.top else ""
    if seat:
        raise UnoError(
            "That leaves you nothing to decide out of turn. A jump takes the same card in your "
            "hand and --set jump_in=true; a catch takes an opponent with one card."
        )
    raise UnoError(
        f"Your {card_words(flags.top)} leaves you nothing to decide. --played asks for the color "
        "of a wild card, for a target, or about the UNO call."
    )


def _facing(rules: Rules, flags: Description, total: int) -> tuple[Game, str]:
    """Return a game in which seat 0 faces drawing `total` cards, and a note on what was assumed."""
    whole_number("--facing", total, 2, _MOST_FACED)
    cost, words = _cost(flags.top), card_words(flags.top)
    if not cost:
        raise UnoError(f"A {words} makes nobody draw. Leave out --facing.")
    may_challenge = _may_challenge(rules, flags.top)
    if rules.stacking == "off" and total > cost:
        raise UnoError(f"Without stacking a {words} costs {cost}. Add --set stacking=same or any.")
    if rules.stacking == "off" and not may_challenge:
        raise UnoError(
            f"Under these rules a {words} cannot be answered: you draw {cost} and lose the turn. "
            "If your table stacks, add --set stacking=same or any."
        )
    if may_challenge and total == cost and flags.previous_color is None:
        raise UnoError(
            "Whether it is a bluff depends on the color that it was played on. Give that, as in "
            "--previous-color red."
        )
    for stack in _stacks(rules, flags, total - cost):
        for game, under in _games_after(rules, flags, [*stack, flags.top], rules.players - 1):
            _skip_calls(game)
            if (game.to_move, game.phase, game.pending_draw) == (0, "challenge", total):
                below = f"{cards_words(reversed(stack))}, on " if stack else ""
                return game, f"You face {total} cards. Assumed: it was played on {below}{under}."
    raise UnoError(
        f"Under these rules, no stack of the cards left ends in a {words} and costs {total}. "
        "Check --facing and --set stacking."
    )


def _stacks(rules: Rules, flags: Description, total: int) -> Iterator[list[str]]:
    """Yield lists of Draw Twos and Wild Draw Fours that add up to `total` cards to draw.

    Remembered discards and cards like the top card come first.
    """
    pool = [*flags.discards, *_unnamed(rules, flags)]
    twos, fours = ([card for card in pool if _cost(card) == cost] for cost in (2, 4))
    counts = range(min(total // 4, len(fours)) + 1)
    for count in reversed(counts) if flags.top == _DRAW_FOUR else counts:
        stack = twos[: (total - 4 * count) // 2] + fours[:count]
        if sum(map(_cost, stack)) == total:
            yield stack


def _games_after(
    rules: Rules, flags: Description, cards: Sequence[str], last_seat: int
) -> Iterator[tuple[Game, str]]:
    """Yield games in which seats in turn, ending with `last_seat`, have just played `cards`.

    There is one for each card underneath that allows it, together with that card's description.
    """
    seats = [(last_seat - back) % rules.players for back in reversed(range(len(cards)))]
    # Where the previous color is not given, one that makes no bluff of the asker's card.
    held, own = [*map(_color_of, flags.hand)], _color_of(cards[0])
    colors = sorted(rules.colors, key=lambda color: (color != own, color in held))
    if flags.previous_color and len(cards) == 1:
        colors = [flags.previous_color]
    remembered = [*flags.discards, _SHUFFLE] if flags.top == _SHUFFLE else flags.discards
    # A number in the middle says least about the cards that are left.
    others = sorted(set(_unnamed(rules, flags)), key=lambda card: (not card.endswith("5"), card))
    tops = [(card, color) for card in reversed(remembered) for color in colors]
    tops += [(card, color) for color in colors for card in others]
    for under, color in tops:
        if _color_of(under) not in (color, "wild"):
            continue
        try:
            game = _set_up(rules, flags, under, color, list(zip(seats, cards, strict=True)))
            for card, following in itertools.pairwise(cards):
                game.step(card)
                if game.phase == "color":
                    named = flags.previous_color or color
                    game.step(f"color:{named if _is_wild(following) else _color_of(following)}")
                _skip_calls(game)
            game.step(cards[-1])
            if game.phase == "color" and flags.color:
                game.step(f"color:{flags.color}")
        except UnoError:  # an illegal move, or too few cards
            continue
        yield game, card_words(under) + (f" with {color} named" if _is_wild(under) else "")


def _set_up(
    rules: Rules,
    flags: Description,
    top: str,
    color: str | None,
    plays: Sequence[tuple[int, str]] = (),
) -> Game:
    """Return a game with `top` on the pile, and each `(seat, card)` of `plays` still in hand."""
    discards, unseen = [*flags.discards, flags.top], _unnamed(rules, flags)
    for card in (top, *(card for _, card in plays)):
        if card not in discards and card not in unseen:
            raise UnoError(f"No {card} is left.")
        (discards if card in discards else unseen).remove(card)
    if sum(flags.opponents) > len(unseen):
        raise UnoError("Too few cards are left.")
    # Under `strict`, stand-ins of the color in force would forbid a Wild Draw Four.
    unseen.sort(key=lambda card: _color_of(card) in (color, "wild"))
    stand_ins = iter(unseen)
    hands = [[*flags.hand], *([*itertools.islice(stand_ins, size)] for size in flags.opponents)]
    for seat, card in plays:
        hands[seat].append(card)
    first, card = plays[0] if plays else (0, "")
    return Game.from_position(
        rules, hands, top, color, [flags.drawn] if flags.drawn else [], discards, to_move=first,
        direction=-1 if card.endswith("reverse") else 1, scores=flags.scores, seed=0,
    )  # fmt: skip


def _skip_calls(game: Game) -> None:
    """Step past the UNO calls and chances to jump in: everyone calls, and nobody jumps."""
    while game.phase in ("uno", "jump"):
        game.step("uno" if game.phase == "uno" else "pass")


def _unnamed(rules: Rules, flags: Description) -> list[str]:
    """Return the cards of the deck that the description does not name, one for each copy."""
    named = [*flags.hand, flags.top, *flags.discards, *filter(None, [flags.drawn])]
    left = cards_left(rules, count_cards(card_ids(rules, "cards", named)))
    return [rules.actions[card] for card, copies in enumerate(left) for _ in range(copies)]


def _color_of(card: str) -> str:
    return card.partition("-")[0]


def _is_wild(card: str) -> bool:
    return _color_of(card) == "wild"


def _may_challenge(rules: Rules, card: str) -> bool:
    return card == _DRAW_FOUR and rules.wild_draw_four == "challenge"


def _cost(card: str) -> int:
    """Return how many cards this card makes the next seat draw: 4, 2 or 0."""
    return 4 if card == _DRAW_FOUR else 2 if card.endswith("draw-two") else 0
