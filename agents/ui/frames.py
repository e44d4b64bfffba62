"""A game as JSON for the web pages: a frame after every move, and one more where a round ends.

A frame holds the hands, piles and scores, and the events that led there. `table.js` draws it.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from uno_env import Event, Game, Rules
from uno_env.actions import PHASES, PRIVATE_PHASES
from uno_env.cards import CARD_COUNT
from uno_env.text.narrator import Narrator
from uno_env.text.rulebook import rulebook
from uno_env.text.words import card_words

from .descriptions import action_words, question_note, seat_names
from .lines import event_lines
from .setup_words import rules_words, style_words

Frame: TypeAlias = dict[str, Any]

_LAID, _DRAWN = ("play", "jump", "stack"), ("draw", "penalty")
_MOST_CARDS_IN_FLIGHT = 4


def may_show(game: Game, seat: int) -> bool:
    """Return whether `seat` may see this position: not if another has a private decision in it."""
    return PHASES.index(game.phase) not in PRIVATE_PHASES or game.to_move == seat


def game_constants(rules: Rules, labels: Sequence[str]) -> dict[str, Any]:
    """Return the page's data that stays the same throughout a game among these players."""
    return {
        "rules": rules_words(rules),
        "rulebook": [line.removeprefix("- ") for line in rulebook(rules).splitlines()],
        "target": rules.target_score,
        "lowestWins": rules.scoring == "lowest",
        "teams": rules.teams,
        "names": seat_names(labels),
        "styles": [style_words(label) for label in labels],
        "cards": [{"name": card, "words": card_words(card)} for card in rules.actions[:CARD_COUNT]],
    }


def options(game: Game, names: Sequence[str]) -> list[dict[str, Any]]:
    """Return the id, name and description of each legal action."""
    return [
        {"id": game.rules.action_id(action), "name": action}
        | {"words": action_words(game, action, names)}
        for action in game.legal_actions()
    ]


def team_names(viewer: int | None) -> list[str]:
    """Return what a seat, or else an onlooker, calls the even seats' team and the odd seats'."""
    if viewer is None:
        return ["team A", "team B"]
    return ["your team" if team == viewer % 2 else "the other team" for team in range(2)]


class FrameBuilder:
    """Turns one game into frames, with only what the seat `viewer` knows. None sees everything."""

    def __init__(self, rules: Rules, names: Sequence[str], viewer: int | None):
        self._rules, self._names, self._viewer = rules, names, viewer
        teams = team_names(names.index("you") if viewer is None and "you" in names else viewer)
        self._narrator, self._public_narrator = (Narrator(rules, names, teams) for _ in range(2))
        self._last: Frame = {"rounds": 0}
        self.score_sheet: list[list[int]] = []  # the scores after each round

    def frames(self, game: Game) -> Iterator[Frame]:
        """Yield the frames since the last call. Call it after the deal and after every move."""
        seen = game.history(self._viewer)[self._narrator.told :]
        public = game.public_history()[self._public_narrator.told :]
        if game.rounds > self._last["rounds"]:
            self.score_sheet.append(game.scores)
            if game.phase != "over":  # the engine has dealt again in the same step
                (ending, seen), (public_ending, public) = _at_deal(seen), _at_deal(public)
                table = self._round_end(game, ending, public_ending)
                yield table | self._events(ending, public_ending)
        self._last = self._table(game)
        note = question_note(game, self._names)
        yield self._last | self._events(seen, public) | ({"note": note} if note else {})

    def _table(self, game: Game) -> Frame:
        """Return the part of a frame that shows the present hands, piles and scores."""
        seats, viewer = range(self._rules.players), self._viewer
        frame = {
            "sizes": game.hand_sizes,
            "hands": [
                self._ids(game.known_cards(e if viewer is None else viewer, e)) for e in seats
            ],
            "top": self._rules.card_id(game.top),
            "color": None if game.phase == "color" else game.color,
            "direction": game.direction,
            "pile": game.draw_pile_size,
            "pending": game.pending_draw,
            "scores": game.scores,
            "rounds": game.rounds,
        }
        if game.phase == "over":
            frame |= {"winners": game.winners, "pending": 0}
            if 0 in game.hand_sizes and game.top.startswith("wild"):  # no color was named for it
                frame["color"] = None
        else:
            frame |= {"seat": game.to_move, "phase": game.phase}
        if viewer is not None:
            return frame
        # The replay page can switch to any seat's view, so it needs what each seat knows.
        return frame | {
            "hiddenFrom": [seat for seat in seats if not may_show(game, seat)],
            "known": [
                [by, owner, self._ids(cards)]
                for by, owner in itertools.permutations(seats, 2)
                if (cards := game.known_cards(by, owner))
            ],
        }

    def _round_end(self, game: Game, seen: list[Event], public: list[Event]) -> Frame:
        """Return the table as a round ended, by applying its last events to the previous frame.

        The game cannot show it, since the engine has dealt the next round already.
        """
        frame = {key: value for key, value in self._last.items() if key not in ("seat", "phase")}
        frame |= {"scores": game.scores, "rounds": game.rounds, "pending": 0}
        frame["hands"] = [self._hand_after(*each, seen) for each in enumerate(frame["hands"])]
        sizes = frame["sizes"] = [*frame["sizes"]]
        for event in public:
            kind, seat = event.kind, event.seat or 0
            if kind in _LAID:
                color = event.cards[0].partition("-")[0]
                frame["top"] = self._rules.card_id(event.cards[0])
                frame["color"] = None if color == "wild" else color
            if kind in (*_LAID, "discard"):
                sizes[seat] -= len(event.cards)
            elif kind in _DRAWN:
                sizes[seat] += event.number
                frame["pile"] -= event.number
            elif kind == "hand":
                sizes[seat] = event.number
            elif kind == "reshuffle":
                frame["pile"] += event.number
            elif kind == "color":
                frame["color"] = event.color
            elif kind == "reverse":
                frame["direction"] = event.number
            elif kind in ("out", "run-out"):
                frame["roundWinner"] = event.seat if kind == "out" else event.other
        if self._viewer is None:
            known = [[*e[:2], self._hand_after(e[1], e[2], public)] for e in frame["known"]]
            frame |= {"hiddenFrom": [], "known": known}
        return frame

    def _hand_after(self, owner: int, cards: list[int], events: list[Event]) -> list[int]:
        """Return the known cards of `owner`'s hand after these events, from the `cards` before."""
        cards = [*cards]
        for event in (each for each in events if each.seat == owner):
            moved = self._ids(event.cards)
            if event.kind in (*_LAID, "discard"):
                for card in moved:
                    if card in cards:
                        cards.remove(card)
            elif event.kind in (*_DRAWN, "hand"):
                cards = moved if event.kind == "hand" else cards + moved
        return sorted(cards)

    def _events(self, seen: list[Event], public: list[Event]) -> Frame:
        """Return the part of a frame that tells what happened: sentences, and cards to animate."""
        is_deal = bool(public) and public[0].kind == "round"
        return {
            "events": list(event_lines(seen, public, self._narrator, self._public_narrator)),
            "mover": None if is_deal or not public else public[0].seat,
            "flights": [flight for event in public for flight in self._flights(event)],
        }

    def _flights(self, event: Event) -> list[list[str | int | None]]:
        """Return the cards to animate for an event, each as `[from, to, id if it is face up]`."""
        if event.kind in (*_LAID, "discard"):
            return [[event.seat, "top", card] for card in self._ids(event.cards)]
        if event.kind in _DRAWN:
            return [["pile", event.seat, None]] * min(event.number, _MOST_CARDS_IN_FLIGHT)
        if event.kind == "swap":
            return [[event.seat, event.other, None], [event.other, event.seat, None]]
        if event.kind == "rotate":
            players = self._rules.players
            return [[seat, (seat + event.number) % players, None] for seat in range(players)]
        return []

    def _ids(self, cards: Iterable[str]) -> list[int]:
        return [self._rules.actions.index(card) for card in cards]


def _at_deal(events: list[Event]) -> tuple[list[Event], list[Event]]:
    """Split events into those before the next round's deal, and those from the deal on."""
    place = [event.kind for event in events].index("round")
    return events[:place], events[place:]
