"""A person plays one seat in the terminal."""

import io
import sys
from collections.abc import Callable, Mapping, Sequence

from rich.text import Text

from uno_env import Game, Rules, UnoError
from uno_env.cards import CARD_COUNT, read_card
from uno_env.support.errors import plain, quoted
from uno_env.text.narrator import Narrator
from uno_env.text.words import card_words

from ..players.player import Player, closing
from ..support.terminal import console, printable, say
from . import screen
from .seated import Pace, SeatedGame
from .words import action_words

PAUSE = 0.6
_KEYS = "Type a number or a name, h for a hint, or q to quit."
_HINT_WORDS, _QUIT_WORDS = ("h", "?", "hint"), ("q", "quit", "exit")


class TerminalGame:
    """One game at the terminal. `load_coach` loads the player that gives hints."""

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        opponents: Mapping[int, Player],
        load_coach: Callable[[], Player],
        pause: float | None,
    ):
        self._console = console()
        pace = Pace(PAUSE * self._console.is_terminal if pause is None else pause)
        self.seated = SeatedGame(rules, seed, opponents, pace)
        self._game, self._seat, self._names = self.seated.game, self.seated.seat, self.seated.names
        self._narrator = Narrator(rules, self._names)
        # The coach is loaded at the first hint, so a game against scripted players needs no torch.
        self._load_coach, self._coaches = load_coach, list[Player]()
        self._color: str | None = None  # typed together with a wild card

    def play(self) -> bool:
        """Play the game, and return False if the person left before its end."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # a stray byte is just a mistyped entry
        self._console.print(f"{self._game.rules}. {_KEYS}\n")
        try:
            with closing(self._coaches):
                self._take_turns()
        except (EOFError, KeyboardInterrupt):
            self._console.print("\nYou left the table.")
        else:
            self.seated.let_players_forget()
            if self._game.rules.target_score:
                self._console.print(Text(), screen.seats_table(self._game, self._seat, self._names))
        for line in self.seated.fault_notes():
            say(line)
        return self._game.phase == "over"

    def _take_turns(self) -> None:
        self._tell()
        while self._game.phase != "over":
            is_own = self._game.to_move == self._seat
            if self.seated.take(self._ask_person()) if is_own else self.seated.let_opponent_move():
                self._tell()

    def _tell(self) -> None:
        """Print the events that the person has not been told yet."""
        for line in screen.event_lines(self._narrator.news(self._game.history(self._seat))):
            self._console.print(line)

    def _ask_person(self) -> str:
        """Prompt until the person names a legal action, and return it. Quitting raises EOFError."""
        named, self._color = f"color:{self._color}", None
        # A color typed with a wild card is void once hands were shuffled or a new round has opened.
        is_answer = self._game.history(self._seat)[-1].kind in ("play", "stack")
        if named in self._game.legal_actions() and is_answer:
            return named
        for line in screen.table_lines(self._game, self._names):
            self._console.print(line)
        self._console.print(screen.menu(self._game, self._names))
        while True:
            entry = input("> ")
            if plain(entry) in _QUIT_WORDS:
                raise EOFError
            try:
                if plain(entry) in _HINT_WORDS:
                    self._hint()
                    continue
                action = read_entry(self._game, entry, self._names)
            except UnoError as error:
                self._console.print(printable(str(error)))
            else:
                spelled = read_card(entry, self._game.rules.colors, is_played=True)
                self._color = spelled.named_color if spelled else None
                return action

    def _hint(self) -> None:
        with console(stderr=True).status("Thinking"):
            if not self._coaches:
                self._coaches.append(self._load_coach())
            advice = self.seated.hint(self._coaches[0])
        self._console.print(
            screen.advice_table(self._game, advice, self._names, self._coaches[0].label)
        )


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
        spelled = read_card(typed, game.rules.colors, is_played=True)
        named = game.rules.actions[spelled.card if spelled else game.rules.action_id(typed)]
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
