"""A person plays one seat in the terminal."""

import collections
import functools
import io
import itertools
import sys
import time
from collections.abc import Mapping, Sequence

import numpy as np
from rich.text import Text

from uno_env import Game, Policy, Rules, UnoError
from uno_env.cards import CARD_COUNT
from uno_env.support.errors import plain, quoted, whole_number

from ..players.faults import blaming
from ..players.loader import load
from ..players.spec import split_label
from ..records.record import Record, record_game, with_thoughts
from ..terminal import console, printable
from . import screen
from .advice import advice_table, rank_moves
from .narrator import Event, may_pause, opening_events, step_events
from .words import action_words, card_words, seat_names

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
    rules: Rules, seat: int, specs: Sequence[str], trust_code: bool = False
) -> dict[int, tuple[str, Policy]]:
    """A label and a policy for each seat clockwise from the person's. One spec fills them all."""
    whole_number("--seat", seat, 0, rules.players - 1)
    if len(specs) not in (1, rules.players - 1):
        raise UnoError(
            f"{len(specs)} opponents do not fit a table of {rules.players}. Name one for all "
            "seats, or one for each."
        )
    named = {text: split_label(text) for text in specs}
    loaded = {
        text: (label, load(spec, rules, trust_code=trust_code))
        for text, (label, spec) in named.items()
    }
    others = [(seat + step) % rules.players for step in range(1, rules.players)]
    return {other: loaded[text] for other, text in zip(others, itertools.cycle(specs))}


class TerminalGame:
    """One game, with a person in the seat that the opponents leave free."""

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        opponents: Mapping[int, tuple[str, Policy]],
        coach: str,
        pause: float | None,
        trust_code: bool = False,
    ):
        self.game = Game(rules, seed)
        (self._seat,) = set(range(rules.players)) - set(opponents)
        self._policies = {seat: policy for seat, (_, policy) in opponents.items()}
        self._labels = [opponents.get(seat, [PERSON])[0] for seat in range(rules.players)]
        self._names = [printable(name) for name in seat_names(self._labels)]
        # Loaded at the first hint, since a game against scripted players needs no torch.
        self._coach = functools.cache(lambda: load(coach, rules, trust_code=trust_code))
        # Hints have a stream of their own, so that asking for one changes nothing.
        self._rng, self._hint_rng = np.random.default_rng(self.game.seed).spawn(2)
        self._actions: list[int] = []
        self._console = console()
        self._pace = Pace(PAUSE * self._console.is_terminal if pause is None else pause)

    def play(self) -> bool:
        """False if the person left before the end."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # a stray byte is just a mistyped entry
        self._console.print(f"{self.game.rules}. {_KEYS}\n")
        self._tell(opening_events(self.game, self._names))
        untold: list[Event] = []
        try:
            while self.game.phase != "over":
                before, own = self.game.copy(), self.game.to_move == self._seat
                action = self._ask_person() if own else self._ask_policy()
                self.game.step(action)
                self._actions.append(self.game.rules.action_id(action))
                untold += step_events(before, action, self.game, self._names)
                if may_pause(self.game, self._seat):
                    # Under `jump_in`, another's private decision may follow the person's own move.
                    if not own or self.game.rules.jump_in:
                        self._pace.wait()
                    self._tell(untold)
                    untold = []
        except (EOFError, KeyboardInterrupt):
            self._console.print("\nYou left the table.")
            return False
        if self.game.rules.target_score:
            self._console.print(Text(), screen.seats_table(self.game, self._seat, self._names))
        return True

    def record(self) -> Record:
        record = record_game(self.game.rules, self.game.seed, self._labels, self._actions)
        return with_thoughts(record, list(map(self._policies.get, range(len(self._labels)))))

    def _tell(self, events: Sequence[Event]) -> None:
        for line in screen.event_lines(event.told_to(self._seat) for event in events):
            self._console.print(line)

    def _ask_policy(self) -> str:
        seat, started = self.game.to_move, time.monotonic()
        observation, mask = self.game.observe(seat)
        with blaming(self._names[seat]):
            (action,) = self._policies[seat].act(observation[None], mask[None], self._rng)
            name = self.game.rules.actions[whole_number("an action", action, 0, len(mask) - 1)]
            if not mask[action]:  # the engine's own message would list the hidden playable cards
                raise UnoError(f"{name} is not legal. Its act must keep to the mask.")
        self._pace.note_thinking(time.monotonic() - started)
        return name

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
            coach = self._coach()
            with blaming("that gives hints"):
                ranking = rank_moves(self.game, coach, self._names, self._hint_rng, HINT_DEALS)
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
