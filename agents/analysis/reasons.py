"""Why one move is better than another, in sentences that a player can check.

Each reason states a fact of the position or a count from the playouts, and is given only where that
fact favors the better move. They are tried in order, from those that usually matter most.
"""

import itertools
from collections.abc import Iterator

from uno_env import layout
from uno_env.cards import POINTS
from uno_env.engine.scripted import draw_four_is_honest
from uno_env.text.words import card_words, counted

from .info_states import InfoState
from .next_hand import Belief
from .prospects import Prospect
from .wording import MoveWords, percent, sentence

NO_SIMPLE_REASON = "No simple fact sets the two moves apart: the gain shows only in the playouts."
_MOST_SENTENCES = 2
# The least differences that are worth telling: in a chance of going out, in another chance, in the
# size of a hand, and in points.
_OUT_GAP, _CHANCE_GAP, _CARDS_GAP, _POINTS_GAP = 0.05, 0.12, 0.5, 5
_FAILED_CHALLENGE_CARDS = 2
_DRAW_FOUR = "wild-draw-four"
_ACTION_CARDS = ("skip", "reverse", "draw-two")
_NEW_HANDS = ("round", "swap", "rotate", "shuffle")


class Comparison:
    """Two moves of one decision. `bluff` is the chance of one, if the mover may challenge it."""

    def __init__(
        self,
        state: InfoState,
        words: MoveWords,
        belief: Belief,
        bluff: float | None,
        better: Prospect,
        worse: Prospect,
    ):
        self._state, self._rules, self._belief, self._bluff = state, state.rules, belief, bluff
        self._words, self._seen, self._better, self._worse = words, words.seen, better, worse
        self._this, self._that = (words.phrase(each.action).doing for each in (better, worse))
        self._next = (belief.seat - state.seat) % state.rules.players

    def reason(self) -> str:
        """Return the one or two weightiest facts in favor of the better move."""
        if self._seen.phase in ("uno", "catch"):
            facts = self._calls()
        elif self._seen.phase == "challenge":
            facts = itertools.chain(self._answers(), self._kept_cards())
        else:
            facts = itertools.chain(
                self._going_out(), self._targets(), self._risky_bluff(), self._kept_wild(),
                self._attacks(), self._missing_color(), self._own_colors(), self._points(),
                self._hand_size(), self._getting_stuck(), self._kept_action(),
            )  # fmt: skip
        told = itertools.islice(facts, _MOST_SENTENCES)
        return " ".join(map(sentence, told)) or NO_SIMPLE_REASON

    def _calls(self) -> Iterator[str]:
        penalty = counted(self._rules.uno_penalty, "card")
        if self._better.action == "uno":
            yield f"a call costs nothing, and a missed one costs {penalty} if it is caught"
        elif self._better.action == "catch":
            yield f"a catch makes a player who is down to one card draw {penalty}"

    def _answers(self) -> Iterator[str]:
        """Yield the odds and the stakes of answering a draw card."""
        due, better = self._seen.pending_draw, self._better.action
        cards, failed = counted(due, "card"), counted(due + _FAILED_CHALLENGE_CARDS, "card")
        if better not in ("accept", "challenge"):
            yield f"{self._this} passes the {cards} on to the next player, with more on top"
        if "challenge" not in (better, self._worse.action):
            return
        if self._bluff is None:
            if better != "challenge":
                yield f"a stacked card is never a bluff, so a challenge costs {failed}"
        elif better != "challenge":
            yield f"a bluff is {percent(self._bluff)} likely, and a failed challenge costs {failed}"
        else:
            yield (
                f"a bluff is {percent(self._bluff)} likely, and a bluffer draws the {cards} in "
                f"your place; a failed challenge costs {failed}"
            )
        if better == "challenge" and (bluffs := self._state.challenges[0]):
            yield f"this player has been caught bluffing {_times(bluffs)}"
        elif better == "challenge":
            yield "a challenge also shows you their hand"

    def _going_out(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if better.goes_out_at_once == 1 > worse.goes_out_at_once:
            yield f"by {self._this} you go out before an opponent has another turn"
        elif better.goes_out >= worse.goes_out + _OUT_GAP:
            yield self._counted("you go out by your next turn", better.goes_out, worse.goes_out)
        if better.opponent_goes_out <= worse.opponent_goes_out - _OUT_GAP:
            shares = better.opponent_goes_out, worse.opponent_goes_out
            yield self._counted("an opponent goes out before your next turn", *shares)

    def _targets(self) -> Iterator[str]:
        if self._seen.phase == "target":
            seats = (int(each.action.partition(":")[2]) for each in (self._better, self._worse))
            (one, size), (other, other_size) = (
                (self._words.clockwise[seat], self._seen.hand_sizes[seat]) for seat in seats
            )
            if size < other_size:
                yield f"the hand of {one} has {counted(size, 'card')}, and that of {other} {other_size}"

    def _risky_bluff(self) -> Iterator[str]:
        may_be_challenged = self._rules.wild_draw_four == "challenge"
        is_played = self._worse.action == _DRAW_FOUR and may_be_challenged
        if is_played and not draw_four_is_honest(self._state.observation):
            color = self._seen.color
            held = (
                color
                if any(_color_of(e) == color for e in self._seen.hand)
                else "another wild card"
            )
            yield f"the Wild Draw Four is a bluff, as you hold {held}: if challenged, you draw 4 cards"

    def _kept_cards(self) -> Iterator[str]:
        return itertools.chain(self._kept_wild(), self._kept_action())

    def _kept_wild(self) -> Iterator[str]:
        better, worse = self._better.action, self._worse.action
        if self._is_kept(worse) and _color_of(worse) == "wild":
            if _color_of(better) != "wild":
                yield f"{self._this} saves your {card_words(worse)} for a turn when nothing else fits"
            elif better == "wild":
                yield f"{self._this} saves the stronger {card_words(worse)} for later"

    def _kept_action(self) -> Iterator[str]:
        better, worse = self._better.action, self._worse.action
        if (
            self._is_kept(worse)
            and worse.endswith(_ACTION_CARDS)
            and not better.endswith(_ACTION_CARDS)
        ):
            yield f"{self._this} saves your {card_words(worse)} for later"

    def _attacks(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if (due := _draws_for(better.action)) > _draws_for(worse.action):
            held = counted(self._seen.hand_sizes[self._next], "card")
            yield f"{self._this} aims {due} cards at the next player, who holds {held}"
        elif better.keeps_turn == 1 and worse.keeps_turn == 0:
            yield f"{self._this} gives you another turn at once"

    def _missing_color(self) -> Iterator[str]:
        """Yield the chance that the next player lacks the color that the better move leaves."""
        color, other = self._color_after(self._better), self._color_after(self._worse)
        if not (color and other) or self._better.keeps_turn or self._passes_next(self._better):
            return
        lacks, lacks_other = (
            1 - self._belief.chances[self._belief.groups.index(e)] for e in (color, other)
        )
        if lacks < lacks_other + _CHANCE_GAP:
            return
        known = self._seen.known.get(self._next, [])
        if len(known) == self._seen.hand_sizes[self._next]:
            yield f"you have seen the next player's hand, and it has no {color} card"
        elif lacks > 0.5 and (draws := self._draws_on(color)):
            yield (
                f"the next player drew on {color} {_times(draws)}, and so probably holds none "
                f"({percent(lacks)})"
            )
        else:
            yield (
                f"the next player is {percent(lacks)} likely to hold no {color} card, against "
                f"{percent(lacks_other)} for {other}"
            )

    def _own_colors(self) -> Iterator[str]:
        color, other = self._color_after(self._better), self._color_after(self._worse)
        if not (color and other) or any(map(self._moves_hands, (self._better, self._worse))):
            return
        held, held_other = (
            self._held_after(self._better, color),
            self._held_after(self._worse, other),
        )
        if held <= held_other or self._better.action == "draw":
            is_last = _color_of(self._worse.action) == other and not held_other
            if is_last and self._held_after(self._better, other):
                yield f"{self._that} leaves you no {other} card"
        elif color != other:
            rest = f"only {held_other} {other}" if held_other else f"no {other} card"
            yield (
                f"{self._this} leaves {color} in force, of which you hold {counted(held, 'card')}; "
                f"{self._that} leaves you {rest} to follow with"
            )

    def _points(self) -> Iterator[str]:
        shed, shed_other = (
            POINTS[self._rules.action_id(each.action)] if _color_of(each.action) else 0
            for each in (self._better, self._worse)
        )
        if self._rules.target_score and shed >= shed_other + _POINTS_GAP:
            yield f"{self._this} sheds a card that costs {shed} points if you lose the round"

    def _hand_size(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if better.cards <= worse.cards - _CARDS_GAP and not better.goes_out_at_once:
            yield (
                f"after {self._this} you pass the turn on with {_about(better.cards)}, and after "
                f"{self._that} with {_about(worse.cards)}"
            )

    def _getting_stuck(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if better.is_stuck <= worse.is_stuck - _CHANCE_GAP:
            what = "you have nothing to play when the turn comes back"
            yield self._counted(what, better.is_stuck, worse.is_stuck)
        if better.opponent_is_stuck >= worse.opponent_is_stuck + _CHANCE_GAP:
            shares = better.opponent_is_stuck, worse.opponent_is_stuck
            yield self._counted("the next opponent to move has nothing to play", *shares)

    def _counted(self, what: str, share: float, other_share: float) -> str:
        return (
            f"after {self._this}, {what} in {share:.0%} of the playouts, against {other_share:.0%} "
            f"after {self._that}"
        )

    def _color_after(self, move: Prospect) -> str | None:
        """Return the color that a move leaves in force, or None if that is yet to be named."""
        for action in (move.action, *move.follow_ups):
            if action.startswith("color:"):
                return action.removeprefix("color:")
        color = _color_of(move.action) or self._seen.color
        return None if color == "wild" else color

    def _held_after(self, move: Prospect, color: str) -> int:
        return [*map(_color_of, self._seen.hand)].count(color) - (_color_of(move.action) == color)

    def _is_kept(self, card: str) -> bool:
        return card in self._seen.hand and not self._moves_hands(self._better)

    def _card_of(self, move: Prospect) -> str:
        """Return the card whose effect follows a move, or the move itself if there is none."""
        return self._seen.top if self._seen.phase in ("color", "target") else move.action

    def _moves_hands(self, move: Prospect) -> bool:
        """Whether the mover may have another hand after this move."""
        card = self._card_of(move)
        is_special = (
            card.startswith(("wild-swap", "wild-custom")) or move.action == "wild-shuffle-hands"
        )
        return is_special or (self._rules.seven_zero and card.endswith(("-7", "-0")))

    def _passes_next(self, move: Prospect) -> bool:
        """Whether the next player may not be the one to answer this move, with its present hand."""
        card = self._card_of(move)
        is_special = _color_of(card) == "wild" and card != "wild"
        has_effect = is_special or card.endswith(_ACTION_CARDS) or self._moves_hands(move)
        return has_effect or self._seen.phase == "jump"

    def _draws_on(self, color: str) -> int:
        """Return how often the next player has drawn on a color, since it last showed that color."""
        draws = 0
        for kind, seat, _, cards, in_force, _ in reversed(self._state.history()):
            has_color = color in map(_color_of, cards)
            if kind in _NEW_HANDS or (seat == self._next and has_color):
                break
            draws += (kind, seat, in_force) == ("draw", self._next, color)
        lacking = layout.FIELDS["lacks_color"].of(self._state.observation)[self._next]
        return draws if lacking[self._rules.colors.index(color)] else 0


def _color_of(action: str) -> str | None:
    """Return a card's color or "wild", and None for an action that is no card."""
    return action.partition("-")[0] if "-" in action or action == "wild" else None


def _draws_for(action: str) -> int:
    return 4 if action == _DRAW_FOUR else 2 if action.endswith("draw-two") else 0


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _about(cards: float) -> str:
    return counted(int(cards), "card") if cards.is_integer() else f"{cards:.1f} cards on average"
