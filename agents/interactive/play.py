"""A person plays one seat in the terminal."""

import collections
import io
import itertools
import sys
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from rich.text import Text

from uno_env import Game, GameBatch, Rules, UnoError
from uno_env.cards import CARD_COUNT
from uno_env.support.errors import plain, quoted, whole_number
from uno_env.text.narrator import Narrator
from uno_env.text.words import card_words

from ..players.caller import Caller
from ..players.faults import STRICT, Handling, lapse_words
from ..players.guest import Guest, closing, invite
from ..players.spec import split_label
from ..records.record import Record, Transcript, forfeit, record_game, with_thoughts
from ..terminal import console, notify, printable, say
from . import screen
from .advice import advice_table, rank_moves
from .words import action_words, may_pause, seat_names

PERSON = "you"
PAUSE, MAX_PAUSE = 0.6, 10
HINT_DEALS = 500
_LONGEST_COVER = 2.0
_KEYS = "Type a number or a name, h for a hint, or q to quit."
_HINT_WORDS, _QUIT_WORDS = ("h", "?", "hint"), ("q", "quit", "exit")


class Pace:
    """Holds every event back equally long, so that a delay does not tell of a private decision."""

    def __init__(self, seconds: float):
        if not 0 <= seconds <= MAX_PAUSE:
            raise UnoError(f"--pause must be from 0 to {MAX_PAUSE} seconds, not {seconds}.")
        self._seconds = seconds
        self._thinking = collections.deque([0.0, 0.0], maxlen=16)
        self._since = time.monotonic()

    def restart(self) -> None:
        self._since = time.monotonic()

    def note_thinking(self, seconds: float) -> None:
        self._thinking.append(seconds)

    def wait(self) -> None:
        # An event may hide a second decision, such as keeping a drawn card. The slowest decision
        # is left out, since a player's first may include compiling.
        beat = max(self._seconds, min(2 * sorted(self._thinking)[-2], _LONGEST_COVER))
        time.sleep(max(0.0, self._since + beat - time.monotonic()))
        self.restart()


def seat_opponents(
    rules: Rules,
    seat: int,
    specs: Sequence[str],
    trust_code: bool = False,
    handling: Handling = STRICT,
) -> dict[int, Guest]:
    """A player for each seat clockwise from the person's. One spec fills them all."""
    whole_number("--seat", seat, 0, rules.players - 1)
    if len(specs) not in (1, rules.players - 1):
        raise UnoError(
            f"{len(specs)} opponents do not fit a table of {rules.players}. Name one for all "
            "seats, or one for each."
        )
    loaded = {
        text: invite(*split_label(text), rules, trust_code, handling)
        for text in dict.fromkeys(specs)
    }
    others = [(seat + step) % rules.players for step in range(1, rules.players)]
    return {other: loaded[text] for other, text in zip(others, itertools.cycle(specs))}


class TerminalGame:
    """One game, with a person in the seat that the opponents leave free."""

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        opponents: Mapping[int, Guest],
        invite_coach: Callable[[], Guest],
        pause: float | None,
    ):
        self.game = Game(rules, seed)
        (self._seat,) = set(range(rules.players)) - set(opponents)
        self._opponents = opponents
        # Players are asked through a batch, which follows the game step by step.
        self._batch = GameBatch.from_games([self.game], auto_reset=False, events=True)
        self._callers = {guest: Caller(guest, self._batch) for guest in opponents.values()}
        self._labels = [
            opponents[e].label if e in opponents else PERSON for e in range(rules.players)
        ]
        self._names = [printable(name) for name in seat_names(self._labels)]
        self._narrator, self._transcript = Narrator(rules, self._names), Transcript()
        # At the first hint, since a game against scripted players needs no torch.
        self._invite_coach, self._coaches = invite_coach, list[Guest]()
        # Hints have a stream of their own, so that asking for one changes nothing.
        self._rng, self._hint_rng = np.random.default_rng(self.game.seed).spawn(2)
        self._console = console()
        self._pace = Pace(PAUSE * self._console.is_terminal if pause is None else pause)

    def play(self) -> bool:
        """False if the person left before the end."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # a stray byte is just a mistyped entry
        self._console.print(f"{self.game.rules}. {_KEYS}\n")
        try:
            with closing(self._coaches):
                self._take_turns()
        except (EOFError, KeyboardInterrupt):
            self._console.print("\nYou left the table.")
        else:
            for caller in self._callers.values():
                caller.forget_all()
            if self.game.rules.target_score:
                self._console.print(Text(), screen.seats_table(self.game, self._seat, self._names))
        self._tell_lapses()
        return self.game.phase == "over"

    def record(self) -> Record:
        record = record_game(self.game.rules, self.game.seed, self._labels, self._transcript)
        try:
            return with_thoughts(record, [*map(self._opponents.get, range(len(self._labels)))])
        except UnoError as error:  # the person's game must not be lost to that
            notify(f"Warning: {error} The record lacks the players' probabilities.")
            return record

    def _take_turns(self) -> None:
        self._tell()
        while self.game.phase != "over":
            is_own = self.game.to_move == self._seat
            if is_own:
                self._step(self.game.rules.action_id(self._ask_person()))
            else:
                self._let_opponent_move()
            if may_pause(self.game, self._seat):
                # Under `jump_in`, another's private decision may follow the person's own move.
                if not is_own or self.game.rules.jump_in:
                    self._pace.wait()
                self._tell()

    def _step(self, action: int, caller: Caller | None = None) -> None:
        self._transcript.add(action, caller)
        self._batch.step([action])
        if self._transcript.forfeited_to is None:
            self.game.step(action)
        else:
            forfeit(self.game, self._transcript.forfeited_to)

    def _tell(self) -> None:
        for line in screen.event_lines(self._narrator.news(self.game.history(self._seat))):
            self._console.print(line)

    def _tell_lapses(self) -> None:
        """Only now, since a fault's position shows a hand, and its moment may betray one."""
        for guest, caller in self._callers.items():
            if lapses := lapse_words(caller.ledger.counts):
                say(f"{guest.label} {lapses}.")
            if caller.ledger.first_fault is not None:
                say(f"The first fault: {caller.ledger.first_fault}")

    def _let_opponent_move(self) -> None:
        guest, started = self._opponents[self.game.to_move], time.monotonic()
        rivals = [e for e in range(len(self._labels)) if self._opponents.get(e) is not guest]
        (action,) = self._callers[guest].choose(np.zeros(1, np.int64), self._rng, lambda _: rivals)
        self._pace.note_thinking(time.monotonic() - started)
        self._step(int(action), self._callers[guest])

    def _ask_person(self) -> str:
        for line in screen.table_lines(self.game, self._names):
            self._console.print(line)
        self._console.print(screen.menu(self.game, self._names))
        while True:
            entry = input("> ")
            if plain(entry) in _QUIT_WORDS:
                raise EOFError
            try:
                if plain(entry) in _HINT_WORDS:
                    self._hint()
                    continue
                action = read_entry(self.game, entry, self._names)
            except UnoError as error:
                self._console.print(printable(str(error)))
            else:
                self._pace.restart()
                return action

    def _hint(self) -> None:
        with console(stderr=True).status("Thinking"):
            if not self._coaches:
                self._coaches.append(self._invite_coach())
            (rng,) = self._hint_rng.spawn(1)
            ranking = rank_moves(self.game, self._coaches[0], self._names, rng, HINT_DEALS)
        self._console.print(advice_table(ranking))


def read_entry(game: Game, entry: str, names: Sequence[str]) -> str:
    """The legal action that a person means by a number, a name, or a word of the menu."""
    legal, typed = game.legal_actions(), plain(entry)
    if not typed and len(legal) == 1:
        return legal[0]
    numbered = {str(number): action for number, action in enumerate(legal, start=1)}
    if typed in numbered:
        return numbered[typed]
    if not typed or typed.isdigit():
        raise UnoError(f"The choices are 1 to {len(legal)}. {_KEYS}")
    try:
        named = game.rules.actions[game.rules.action_id(typed)]
    except UnoError:
        named = None
    if named in legal:
        return named
    if named in game.rules.actions[:CARD_COUNT]:
        held = named in game.hand(game.to_move)
        cause = "You cannot play {} now." if held else "You hold no {}."
        raise UnoError(f"{cause.format(card_words(named))} {_KEYS}")
    # A card must be named in full, since `red` or `w` could cost the wrong one.
    others = [action for action in legal if game.rules.action_id(action) >= CARD_COUNT]
    begun = [each for each in others if plain(action_words(game, each, names)).startswith(typed)]
    if len(begun) != 1:
        raise UnoError(f"{quoted(entry)} is not one of the choices. {_KEYS}")
    return begun[0]
