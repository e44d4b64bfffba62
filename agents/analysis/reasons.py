"""Why one move is better than another, in sentences that a player can check.

Each reason states a fact of the position or a count from the playouts, and is given only where that
fact favors the better move. They are tried in order, from those that usually matter most.
"""

import itertools
from collections.abc import Iterator

from uno_env import layout
from uno_env.cards import POINTS
from uno_env.engine.scripted import draw_four_is_honest
from uno_env.text.words import card_words, counted, failed_challenge_words

from .info_states import InfoState
from .next_hand import Belief
from .prospects import Prospect
from .wording import MoveWords, bluff_odds, percent, sentence

NO_SIMPLE_REASON = "No simple fact sets the moves apart: only the playouts do."
_SHORT = 90  # a reason of at most so many letters is followed by a second
# The least differences that are worth telling: in a chance of going out, in another chance, in the
# size of a hand, and in points.
_OUT_GAP, _CHANCE_GAP, _CARDS_GAP, _POINTS_GAP = 0.05, 0.12, 0.5, 5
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
        self._this, self._that = (words.phrase(*each[:2]).doing for each in (better, worse))
        self._next = (belief.seat - state.seat) % state.rules.players
        self._colors = [_color_of(card) for card in words.seen.hand]

    def reason(self) -> str:
        """Return the one or two weightiest facts in favor of the better move."""
        if self._seen.phase in ("uno", "catch"):
            facts = self._calls()
        elif self._seen.phase == "challenge":
            facts = itertools.chain(self._answers(), self._kept_wild(), self._kept_action())
        else:
            facts = itertools.chain(
                self._going_out(), self._targets(), self._risky_bluff(), self._kept_wild(),
                self._attacks(), self._missing_color(), self._own_colors(), self._points(),
                self._hand_size(), self._getting_stuck(), self._kept_action(),
            )  # fmt: skip
        told = [sentence(fact) for fact in itertools.islice(facts, 2)] or [NO_SIMPLE_REASON]
        return " ".join(told) if len(told[0]) <= _SHORT else told[0]

    def _calls(self) -> Iterator[str]:
        penalty = counted(self._rules.uno_penalty, "card")
        if self._better.action == "uno":
            yield f"a call costs nothing, and a missed one costs {penalty} if it is caught"
        elif self._better.action == "catch":
            yield f"a catch makes a player who is down to one card draw {penalty}"

    def _answers(self) -> Iterator[str]:
        """Yield the odds and the stakes of answering a draw card."""
        due, better = self._seen.pending_draw, self._better.action
        cards, failed = counted(due, "card"), failed_challenge_words(due)
        if better not in ("accept", "challenge"):
            yield f"{self._this} passes the {cards} on to the next player, with more on top"
        if self._worse.action == "challenge":
            yield f"{bluff_odds(self._bluff)}, and a failed challenge costs {failed}"
        elif better == "challenge":
            if self._bluff is not None:
                yield f"{bluff_odds(self._bluff)}, and a bluffer draws the {cards} in your place"
            if bluffs := self._state.challenges[0]:
                yield f"this player has been caught bluffing {_times(bluffs)}"
            yield f"a failed challenge costs {failed}, but shows you the hand"

    def _going_out(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        out = "your team goes out" if self._rules.has_partners else "you go out"
        if better.goes_out_at_once == 1 > worse.goes_out_at_once:
            yield f"by {self._this} {out} before an opponent has another turn"
        elif better.goes_out >= worse.goes_out + _OUT_GAP:
            yield self._counted(f"{out} by your next turn", better.goes_out, worse.goes_out)
        if better.opponent_goes_out <= worse.opponent_goes_out - _OUT_GAP:
            shares = better.opponent_goes_out, worse.opponent_goes_out
            yield self._counted("an opponent goes out before your next turn", *shares)

    def _targets(self) -> Iterator[str]:
        if self._seen.phase != "target":
            return
        seats = [int(each.action.removeprefix("target:")) for each in (self._better, self._worse)]
        name, other_name = (self._words.clockwise[seat] for seat in seats)
        size, other_size = (self._seen.hand_sizes[seat] for seat in seats)
        if size < other_size:
            yield f"the hand of {name} is smaller: {size} against {other_size} for {other_name}"

    def _risky_bluff(self) -> Iterator[str]:
        is_open = self._worse.action == _DRAW_FOUR and self._rules.wild_draw_four == "challenge"
        if is_open and not draw_four_is_honest(self._state.observation):
            held = self._seen.color if self._seen.color in self._colors else "another wild card"
            yield f"you hold {held}, so the Wild Draw Four is a bluff, and may be challenged"

    def _kept_wild(self) -> Iterator[str]:
        better, worse = self._better.action, self._worse.action
        if _color_of(worse) == "wild" and not self._moves_hands(self._better):
            if _color_of(better) != "wild":
                yield f"{self._this} saves your {card_words(worse)} for a later turn"
            elif better == "wild":
                yield f"{self._this} spends a plain Wild, and saves your {card_words(worse)}"

    def _kept_action(self) -> Iterator[str]:
        better, worse = self._better.action, self._worse.action
        is_spent = worse.endswith(_ACTION_CARDS) and not better.endswith(_ACTION_CARDS)
        if is_spent and not self._moves_hands(self._better):
            yield f"{self._this} saves your {card_words(worse)} for a later turn"

    def _attacks(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if self._seen.phase != "jump" and _draws(better.action) > _draws(worse.action):
            due, held = _draws(better.action), counted(self._seen.hand_sizes[self._next], "card")
            yield f"{self._this} aims {due} cards at the next player, who holds {held}"
        elif better.keeps_turn == 1 and worse.keeps_turn == 0:
            yield f"{self._this} gives you another turn before any opponent has one"

    def _missing_color(self) -> Iterator[str]:
        """Yield the chance that the next player lacks the color that the better move leaves."""
        color, other = self._color_after(self._better), self._color_after(self._worse)
        if not (color and other and self._is_answered_by_next(self._better)):
            return
        holds = dict(zip(self._belief.groups, self._belief.chances, strict=True))
        if (lacks := 1 - holds[color]) < 1 - holds[other] + _CHANCE_GAP:
            return
        if len(self._seen.known[self._next]) == self._seen.hand_sizes[self._next]:
            yield f"you have seen the next player's hand, and it has no {color} card"
        elif lacks > 0.5 and (draws := self._draws_on(color)):
            drew = f"the next player drew on {color} {_times(draws)}"
            yield f"{drew}, and so probably holds none ({percent(lacks)})"
        else:
            odds = f"{percent(lacks)} likely to hold no {color} card"
            yield f"the next player is {odds}, against {percent(1 - holds[other])} for {other}"

    def _own_colors(self) -> Iterator[str]:
        """Yield how many cards the mover has to follow the color that each move leaves."""
        better, worse = self._better, self._worse
        color, other = self._color_after(better), self._color_after(worse)
        if not (color and other) or self._moves_hands(better) or self._moves_hands(worse):
            return
        held, held_other = self._held_after(better, color), self._held_after(worse, other)
        is_no_card = _color_of(better.action) is None
        if color != other and held > held_other and better.action != "draw":
            some = counted(held, f"{color} card")
            fewer = f"only {held_other} {other}" if held_other else f"no {other} card"
            if self._seen.phase == "color":
                yield f"you hold {some}, and {fewer}"
            else:
                yield f"{self._this} leaves you {some} to follow with, and {self._that} {fewer}"
        elif _color_of(worse.action) == other and not held_other and (held or is_no_card):
            yield f"{self._that} leaves you no {other} card"

    def _points(self) -> Iterator[str]:
        shed, shed_other = (
            POINTS[self._rules.action_id(each.action)] if _color_of(each.action) else 0
            for each in (self._better, self._worse)
        )
        if self._rules.target_score and shed >= shed_other + _POINTS_GAP:
            yield f"{self._this} sheds a card that scores {shed} against you if you lose the round"

    def _hand_size(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if better.cards <= worse.cards - _CARDS_GAP:
            own = f"after {self._this} you pass the turn on with {_about(better.cards)}"
            yield f"{own}, and after {self._that} with {_about(worse.cards)}"

    def _getting_stuck(self) -> Iterator[str]:
        better, worse = self._better, self._worse
        if better.is_stuck <= worse.is_stuck - _CHANCE_GAP:
            what = "you have nothing to play when the turn comes back"
            yield self._counted(what, better.is_stuck, worse.is_stuck)
        if better.opponent_is_stuck >= worse.opponent_is_stuck + _CHANCE_GAP:
            shares = better.opponent_is_stuck, worse.opponent_is_stuck
            yield self._counted("the next opponent to move has nothing to play", *shares)

    def _counted(self, what: str, share: float, other_share: float) -> str:
        own = f"after {self._this}, {what} in {share:.0%} of the playouts"
        return f"{own}, against {other_share:.0%} after {self._that}"

    def _color_after(self, move: Prospect) -> str | None:
        """Return the color that a move leaves in force, or None if that is yet to be named."""
        for action in (move.action, *move.follow_ups):
            if action.startswith("color:"):
                return action.removeprefix("color:")
        color = _color_of(move.action) or self._seen.color
        return None if color == "wild" else color

    def _held_after(self, move: Prospect, color: str) -> int:
        return self._colors.count(color) - (_color_of(move.action) == color)

    def _card_of(self, move: Prospect) -> str:
        """Return the card whose effect follows a move, or the move itself if there is none."""
        return self._seen.top if self._seen.phase in ("color", "target") else move.action

    def _moves_hands(self, move: Prospect) -> bool:
        """Whether the mover may have another hand after this move."""
        card = self._card_of(move)
        is_swap = card.startswith(("wild-swap", "wild-custom"))
        is_house_rule = self._rules.seven_zero and card.endswith(("-7", "-0"))
        return is_swap or is_house_rule or move.action == "wild-shuffle-hands"

    def _is_answered_by_next(self, move: Prospect) -> bool:
        """Whether the next player has the next turn after this move, with its present hand."""
        card = self._card_of(move)
        has_effect = card.startswith("wild-") or card.endswith(_ACTION_CARDS)
        is_out_of_turn = self._seen.phase == "jump" or move.keeps_turn > 0
        return not (has_effect or is_out_of_turn or self._moves_hands(move))

    def _draws_on(self, color: str) -> int:
        """Return how often the next player has drawn on a color, since it last showed one."""
        draws = 0
        for kind, seat, _, cards, in_force, _ in reversed(self._state.history()):
            if kind in _NEW_HANDS or (seat == self._next and color in map(_color_of, cards)):
                break
            draws += (kind, seat, in_force) == ("draw", self._next, color)
        lacking = layout.FIELDS["lacks_color"].of(self._state.observation)[self._next]
        return draws if lacking[self._rules.colors.index(color)] else 0


def _color_of(action: str) -> str | None:
    """Return a card's color or "wild", and None for an action that is no card."""
    return action.partition("-")[0] if "-" in action or action == "wild" else None


def _draws(action: str) -> int:
    """Return how many cards an action aims at the next player."""
    return 4 if action == _DRAW_FOUR else 2 if action.endswith("draw-two") else 0


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _about(cards: float) -> str:
    return counted(int(cards), "card") if cards.is_integer() else f"{cards:.1f} cards on average"
