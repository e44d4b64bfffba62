"""Playing in the terminal: the loop over the turns, and reading what the person types."""

import io
import re
import sys
from collections.abc import Sequence

from uno_env import Game, UnoError
from uno_env.cards import CARD_COUNT, read_card
from uno_env.support.errors import plain, quoted
from uno_env.text.narrator import Narrator
from uno_env.text.words import card_words

from ..players.faults import PlayerError
from ..support.terminal import console, printable
from .descriptions import action_words
from .human_game import HumanGame, Setup
from .terminal_view import advice_view, colored, decision_view, seats_table

_KEYS = "Type a number or a name, h for a hint, or q to quit."
_HINT_WORDS, _QUIT_WORDS = ("h", "?", "hint"), ("q", "quit", "exit")


class TerminalGame(HumanGame):
    """A person's game, printed to the terminal and played from standard input."""

    def __init__(self, setup: Setup):
        super().__init__(setup, setup.rules, setup.specs)
        self._print = console().print
        self._narrator = Narrator(setup.rules, self.names)
        self._color: str | None = None  # typed together with a wild card

    def play(self) -> bool:
        """Play the game, and return False if the person left before its end."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # a stray byte is just a mistyped entry
        self._print(f"{self.game.rules}. {_KEYS}\n")
        try:
            self._print_events()
            while self.game.phase != "over":
                is_own = self.game.to_move == self.seat
                if self.take(self._ask_person()) if is_own else self.let_opponent_move():
                    self._print_events()
        except (EOFError, KeyboardInterrupt):
            self._print("\nYou left the table.")
        else:
            self.let_players_forget()
            if self.game.rules.target_score:
                self._print("", seats_table(self.game, self.seat, self.names))
        self.print_faults()
        return self.game.phase == "over"

    def _print_events(self) -> None:
        """Print the events that the person has not been told yet."""
        for line in self._narrator.news(self.game.history(self.seat)):
            self._print(colored("  " + re.sub(r"^you\b", "You", line)))

    def _ask_person(self) -> str:
        """Prompt until the person names a legal action, and return it. Quitting raises EOFError."""
        named, self._color = f"color:{self._color}", None
        # A color typed with a wild card is void once hands were shuffled or a new round has opened.
        is_answer = self.game.history(self.seat)[-1].kind in ("play", "stack")
        if named in self.game.legal_actions() and is_answer:
            return named
        self._print(decision_view(self.game, self.names))
        while plain(entry := input("> ")) not in _QUIT_WORDS:
            try:
                if plain(entry) in _HINT_WORDS:
                    with console(stderr=True).status("Thinking"):
                        advice = self.advice()
                    self._print(advice_view(advice, self.names, self.setup.coach))
                    continue
                action = read_entry(self.game, entry, self.names)
            except PlayerError as error:  # without its position, which has the game's seed
                self._print(printable(f"{error.fault.player} {error.fault.problem}"))
            except UnoError as error:
                self._print(printable(str(error)))
            else:
                spelled = read_card(entry, self.game.rules.colors, is_played=True)
                self._color = spelled.named_color if spelled else None
                return action
        raise EOFError


def read_entry(game: Game, entry: str, names: Sequence[str]) -> str:
    """Return the legal action that a person means by a number, a name, or a word of the menu."""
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
