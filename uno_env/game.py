"""`Game`: a single game of UNO, played by the names of cards and actions."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import position
from .actions import ACTION_COUNT, DRAW, PHASE_OVER, PHASES
from .engine import loops
from .engine.batch_log import NO_LOG, grown_log, run_logged
from .engine.event_log import ALL_SEEING, ONLOOKER, read_events
from .engine.options import blank_record
from .engine.records import as_records
from .engine.shaping import add_shaping
from .engine.state import NO_COLOR, NOBODY, OUTCOME
from .history import Context, Event, first_key, information_state, named_events, no_history
from .layout import OBSERVATION_SIZE
from .rules import Rules, RulesLike
from .support.arrays import Array, checked_seed
from .support.errors import IllegalActionError, UnoError, choose, quoted, whole_number
from .text.prompt import describe

NO_STACKED_CARDS = np.empty(0, np.int8)
_ONLY_ROW = np.zeros(1, np.int64)


class Game:
    """One game of UNO: a single round, or a match when the rules have a `target_score`.

    Seats are numbered clockwise from 0. Cards and actions go by name, such as `red-5` or `draw`.

    Args:
        rules: A preset's name, a rule file, a dict of options or a `Rules`.
        seed: A number from 0 to 2**64 - 1 that fixes every shuffle, or None for a fresh one.
        **options: Fields of `Rules` to override, such as `players=4`.

    Attributes:
        rules: The `Rules` in force.

    Raises:
        UnoError: If the rules, the seed, or a seat given to any method is invalid.
    """

    rules: Rules
    _first_key: int
    _cursors: dict[int, int]

    def __init__(self, rules: RulesLike = "classic", seed: int | None = None, **options: Any):
        resolved = Rules.resolve(rules, **options)
        self.__setstate__((resolved, blank_record(resolved), NO_LOG))
        self._deal(checked_seed(seed), NO_STACKED_CARDS)

    @classmethod
    def from_deck(
        cls, rules: RulesLike, cards: Iterable[str], seed: int | None = None, **options: Any
    ) -> "Game":
        """Deal a game from a deck with the given cards on top, and the rest shuffled below.

        Args:
            rules: The rules, in any form that `Game` takes.
            cards: Card names, topmost first. They are dealt in turn, from the first player on.
            seed: Fixes the order of the other cards and every later shuffle.
            **options: Fields of `Rules` to override.

        Returns:
            The game at its first decision.

        Raises:
            UnoError: If a card is unknown, or is named more often than the deck holds it.
        """
        game = cls(rules, seed, **options)
        stacked = position.card_ids(game.rules, "cards", cards)
        position.cards_left(game.rules, position.count_cards(stacked))
        game._deal(game.seed, stacked.astype(np.int8))
        return game

    @classmethod
    def from_position(
        cls,
        rules: RulesLike,
        hands: Sequence[Iterable[str]],
        top: str,
        color: str | None = None,
        draw_pile: Iterable[str] = (),
        discard_pile: Iterable[str] = (),
        rest: str = "draw",
        to_move: int = 0,
        direction: int = 1,
        scores: Sequence[int] | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> "Game":
        """Set up a game in the `play` phase of a given position.

        Args:
            rules: The rules, in any form that `Game` takes.
            hands: A list of card names for each seat. No hand may be empty.
            top: The top card of the discard pile.
            color: The current color, which is needed only when the top card is wild.
            draw_pile: The next cards to be drawn, in order.
            discard_pile: The cards under the top card.
            rest: Where the cards not named go: `"draw"` shuffles them under the draw pile, and
                `"discard"` discards them.
            to_move: The seat whose turn it is.
            direction: 1 for clockwise, or -1.
            scores: Each seat's score so far; by default zeros.
            seed: Fixes every shuffle.
            **options: Fields of `Rules` to override.

        Returns:
            The game, whose history begins at this position.

        Raises:
            UnoError: If the position is impossible under the rules.
        """
        game = cls(rules, seed, **options)
        rules = game.rules
        held = position.hand_counts(rules, hands)
        top_card, color = position.top_card(rules, top, color)
        stacked = position.card_ids(rules, "draw_pile", draw_pile)
        discards = position.count_cards(position.card_ids(rules, "discard_pile", discard_pile))
        discards[top_card] += 1
        left = position.cards_left(rules, held.sum(0) + discards + position.count_cards(stacked))
        if choose("value of rest", rest, ("draw", "discard")) == "discard":
            discards += left
        if isinstance(direction, bool) or direction not in (1, -1):
            raise UnoError(f"direction must be 1 (clockwise) or -1, not {quoted(direction)}.")
        turn = (
            top_card,
            position.current_color(rules, top_card, color),
            whole_number("to_move", to_move, 0, rules.players - 1),
            int(direction),
        )
        totals = position.match_scores(rules, scores)
        loops.set_position(game._memory, held, discards, stacked.astype(np.int8), totals, turn)
        game._begin(functools.partial(loops.emit_positions, game._memory))
        return game

    @property
    def to_move(self) -> int:
        """The seat whose decision it is."""
        return self._to_move.item()  # type: ignore[no-any-return]

    @property
    def phase(self) -> str:
        """The kind of decision that is due, one of `actions.PHASES`; `"over"` after the game."""
        return PHASES[int(self._phase.item())]

    @property
    def top(self) -> str:
        """The name of the top card of the discard pile."""
        return self.rules.actions[self._number("top")]

    @property
    def color(self) -> str | None:
        """The current color; None only until an opening wild card's color is named."""
        color = self._number("color")
        return None if color == NO_COLOR else self.rules.colors[color]

    @property
    def direction(self) -> int:
        """The direction of play: 1 for clockwise, -1 for counterclockwise."""
        return self._number("direction")

    @property
    def pending_draw(self) -> int:
        """The number of cards that a Draw Two, a Wild Draw Four or a stack is about to cost."""
        return self._number("pending_draw")

    @property
    def draw_pile_size(self) -> int:
        """The number of cards in the draw pile."""
        return self._number("pile_size")

    @property
    def discard_pile_size(self) -> int:
        """The number of cards in the discard pile, including the top card."""
        return int(self._field("deck").sum() - self._field("undiscarded").sum())

    @property
    def hand_sizes(self) -> list[int]:
        """The number of cards that each seat holds."""
        return self._per_seat("size")

    @property
    def scores(self) -> list[int]:
        """Each seat's score over the finished rounds. Partners both show their team's."""
        return self._per_seat("score")

    @property
    def rounds(self) -> int:
        """The number of rounds finished."""
        return self._number("rounds")

    @property
    def winner(self) -> int | None:
        """The seat that won the game, or None if the game goes on or was truncated."""
        winner = self._number("winner")
        return None if winner == NOBODY else winner

    @property
    def winners(self) -> list[int]:
        """The winning seat and its partners, or an empty list while there is no winner."""
        if self.winner is None:
            return []
        return list(range(self.winner % self.rules.teams, self.rules.players, self.rules.teams))

    @property
    def truncated(self) -> bool:
        """Whether the game ended without a winner, because a round reached `max_turns`."""
        return self._phase.item() == PHASE_OVER and self.winner is None

    @property
    def seed(self) -> int:
        """The seed that fixes this game's shuffles, also if none was given."""
        return self._number("seed")

    def hand(self, seat: int) -> list[str]:
        """Return the names of the cards that `seat` holds, in the order of their ids."""
        hands = self._field("seats")["hand"]
        return position.cards_by_name(self.rules, hands[self._checked_seat(seat)])

    def known_cards(self, viewer: int, owner: int) -> list[str]:
        """Return the cards that one seat knows another to hold, from seeing or passing on the hand.

        Args:
            viewer: The seat that knows.
            owner: The seat that holds the cards. If it is the viewer, the whole hand is known.

        Returns:
            Card names, in the order of their ids.
        """
        viewer, owner = self._checked_seat(viewer), self._checked_seat(owner)
        if viewer == owner:
            return self.hand(owner)
        return position.cards_by_name(self.rules, self._field("known")[owner, viewer])

    def legal_actions(self) -> list[str]:
        """Return the names of the legal actions of the seat to move; none once the game is over."""
        legal = self._legal_cards.item() | self._legal_others.item() << DRAW
        names = []
        while legal:
            lowest = legal & -legal
            names.append(self.rules.actions[lowest.bit_length() - 1])
            legal ^= lowest
        return names

    def step(self, action: str | SupportsIndex) -> None:
        """Take an action for the seat to move.

        Args:
            action: The action's name, such as `"red-5"` or `"draw"`, or its id from 0 to 78.

        Raises:
            IllegalActionError: If the action is unknown or illegal. The game is then unchanged.
        """
        self._step(action, pay_points=False)

    def observe(self, seat: int) -> tuple[NDArray[np.float32], NDArray[np.int8]]:
        """Return a seat's observation and action mask.

        Args:
            seat: The observing seat, which need not be the one to move.

        Returns:
            The observation, `[494]` float32, with the fields in `layout.FIELDS`, and the mask,
            `[79]` int8. The mask has 1 for each legal action, and none unless the seat is to move.
        """
        self._argument[0] = self._checked_seat(seat)
        observations = np.empty((1, OBSERVATION_SIZE), np.float32)
        masks = np.empty((1, ACTION_COUNT), np.int8)
        loops.observe_games(self._memory, _ONLY_ROW, self._argument, observations, masks, False)
        return observations[0], masks[0]

    def history(self, seat: int | None) -> list[Event]:
        """Return the events that a seat has seen since the game began.

        Args:
            seat: The viewing seat, or None for every event with all its cards.

        Returns:
            A list of `Event`s, oldest first, through all rounds of a match.

        Raises:
            UnoError: If the game was copied from a `GameBatch` that kept no events.
        """
        return self._history(ALL_SEEING if seat is None else self._checked_seat(seat))

    def public_history(self) -> list[Event]:
        """Return the events that an onlooker, who sees no hidden card, has seen, oldest first."""
        return self._history(ONLOOKER)

    def events(self, seat: int) -> NDArray[np.int32]:
        """Return the history of `seat` as numbers, for a network to read.

        Returns:
            `[events, 6]` int32, oldest first, with seats relative to `seat`. `uno_env.events`
            describes the columns.
        """
        return self._read(self._checked_seat(seat), 0)

    def information_state(self, seat: int) -> str:
        """Return everything that `seat` has seen, as a string with perfect recall.

        Two games under the same rules give equal strings exactly when the seat cannot tell them
        apart.
        """
        is_asked = self._checked_seat(seat) == self.to_move and self.phase != "over"
        return information_state(self.history(seat), seat, self.phase if is_asked else None)

    def describe(self, seat: int) -> str:
        """Return a prompt in plain words for `seat`: the rules, what it knows, its legal moves."""
        return describe(self.rules, *self.observe(seat), self.history(seat), seat)

    def context(self) -> Context:
        """Return the `Context` of the seat to move, for a player with `wants_context = True`.

        Returns:
            The fourth argument of the player's `act`, with one row. Its `new_events` are those
            since the last call for the same seat. A copy of the game has new keys, so its first
            context for each seat has all events from the start.
        """
        seat, history = self.to_move, self.history(self.to_move)
        self._first_key = self._first_key or first_key()
        new_events = self._read(seat, self._cursors.get(seat, 0))[None]
        self._cursors[seat] = self._used
        seats = np.array([seat])
        return Context(self._first_key + seats, seats, new_events, [self.rules], lambda _: history)

    def copy(self) -> "Game":
        """Return an independent game that goes on identically under the same actions."""
        return self._from_record(*self.__getstate__())

    def __repr__(self) -> str:
        return f"<Game ({self.rules}): phase {self.phase}, seat {self.to_move}, top {self.top}>"

    def __getstate__(self) -> tuple[Rules, Array, Array]:
        return self.rules, self._memory[0], self._log[: self._used]

    def __setstate__(self, state: tuple[Rules, Array, Array]) -> None:
        # Copies share the event log. It has no spare room, so the next step first copies it.
        self.rules, record, self._log = state
        self._used, self._ends = len(self._log), np.empty((1, 2), np.int64)
        self._histories: dict[int, tuple[int, list[Event]]] = {}
        self._first_key, self._cursors = 0, {}
        self._memory = record[np.newaxis].copy()
        self._records = records = as_records(self._memory)
        # Looking a field up takes longer than a step, so the busiest are kept as views.
        self._to_move, self._phase = records["to_move"], records["phase"]
        self._legal_cards, self._legal_others = records["legal_cards"], records["legal_others"]
        self._round_just_ended = records["round_just_ended"]
        self._argument = np.zeros(1, np.int64)
        self._outcome = np.zeros((1, self.rules.players), OUTCOME)
        self._rewards = np.zeros((1, self.rules.players))
        self._done = np.zeros(1, np.bool_)

    @classmethod
    def _from_record(cls, rules: Rules, record: Array, log: Array) -> "Game":
        game = cls.__new__(cls)
        game.__setstate__((rules, record, log))
        return game

    def _deal(self, seed: int, stacked: Array) -> None:
        seeds = np.array([seed], np.uint64)
        self._begin(lambda rows, *log: loops.deal_games(self._memory, rows, seeds, stacked, *log))

    def _begin(self, run: Callable[..., tuple[int, int]]) -> None:
        """Start a new event log with the events that `run(rows, log, used, ends)` writes."""
        self._log, ends = run_logged(run, _ONLY_ROW)
        self._used = int(ends[0, 1])

    def _read(self, viewer: int, start: int) -> Array:
        """Return the events that `viewer` saw from offset `start` of the log on, as an array."""
        if not self._used:
            raise no_history()
        span = np.array([[start], [self._used], [viewer], [self.rules.players]])
        rows: Array = read_events(self._log, *span)[0]
        return rows

    def _history(self, viewer: int) -> list[Event]:
        """Return the viewer's events by name, decoding only those since the last call."""
        start, known = self._histories.get(viewer, (0, []))
        known += named_events(self._read(viewer, start), max(viewer, 0), self.rules)
        self._histories[viewer] = self._used, known
        return known.copy()

    def _step(
        self, action: str | SupportsIndex, pay_points: bool, shaping_paid: Array | None = None
    ) -> list[float] | None:
        """Take an action. Return each seat's reward if a round ended or rewards are shaped."""
        self._argument[0] = self._legal_id(action)
        while True:
            is_taken, self._used = loops.step_games(
                self._memory, self._outcome, _ONLY_ROW, self._argument, self._rewards, self._done,
                pay_points, False, False, self._log, self._used, self._ends,
            )  # fmt: skip
            if is_taken:
                break
            self._log = grown_log(self._log, self._used)
        if shaping_paid is not None:
            add_shaping(
                self._memory, self._outcome, _ONLY_ROW, self._done, shaping_paid, self._rewards
            )
        elif not self._round_just_ended.item():
            return None
        rewards: list[float] = self._rewards[0].tolist()
        self._rewards.fill(0)
        return rewards

    def _legal_id(self, action: str | SupportsIndex) -> int:
        """Return the id of an action given by name or id, or raise if it is not legal."""
        try:
            number = operator.index(
                self.rules.action_id(action) if isinstance(action, str) else action
            )
        except UnoError as error:
            raise IllegalActionError(f"{error} {self._choices()}") from None
        except TypeError:
            number = -1
        if not 0 <= number < ACTION_COUNT or isinstance(action, bool):
            raise IllegalActionError(
                f"An action is a name or an id from 0 to {ACTION_COUNT - 1}, "
                f"not {quoted(action)}. {self._choices()}"
            )
        if not (self._legal_cards.item() | self._legal_others.item() << DRAW) >> number & 1:
            raise IllegalActionError(
                f"{self.rules.actions[number]} is not legal. {self._choices()}"
            )
        return number

    def _choices(self) -> str:
        """Return the sentence of an error message that says which actions are legal."""
        if self.phase == "over":
            return "The game is over; start a new one."
        legal = ", ".join(self.legal_actions())
        return f"In phase {self.phase}, seat {self.to_move} may choose: {legal}."

    def _checked_seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self.rules.players:
            return seat
        return whole_number("seat", seat, 0, self.rules.players - 1)

    def _field(self, name: str) -> Array:
        field: Array = self._records[name][0]
        return field

    def _number(self, name: str) -> int:
        return int(self._records[name].item())

    def _per_seat(self, name: str) -> list[int]:
        values: list[int] = self._records["seats"][name][0].tolist()
        return values
