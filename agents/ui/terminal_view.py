"""The table, the menu of moves and a coach's advice, as Rich objects to print in the terminal."""

import re
from collections.abc import Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from uno_env import Game
from uno_env.text.words import QUESTIONS, card_words, cards_words, counted, direction_words

from ..analysis.advice import Advice
from ..support.terminal import printable
from .descriptions import action_words, bluff_words, move_words

_STYLES = {
    "red": "bold red",
    "pink": "bold hot_pink",
    "yellow": "bold yellow",
    "green": "bold green",
    "blue": "bold dodger_blue1",
}
_CARD = re.compile(rf"\b({'|'.join(_STYLES)})\b( \d| Skip| Reverse| Draw Two)?")


def colored(words: str) -> Text:
    """Return the text with its cards in color, which only repeats what the words say."""
    text = Text(words)
    for card in _CARD.finditer(words):
        text.stylize(_STYLES[card[1]], *card.span())
    return text


def seats_table(game: Game, viewer: int, names: Sequence[str]) -> Table:
    """Return a row for each seat in turn order from `viewer`, with the cards known to `viewer`."""
    table = Table.grid(padding=(0, 2))
    for step in range(game.rules.players):
        seat = (viewer + step * game.direction) % game.rules.players
        is_partner = seat != viewer and (seat - viewer) % game.rules.teams == 0
        name = f"{names[seat]} (partner)" if is_partner else names[seat]
        row = [Text(name), Text(counted(game.hand_sizes[seat], "card"))]
        if game.rules.target_score:
            row.append(Text(counted(game.scores[seat], "point")))
        known = game.known_cards(viewer, seat) if seat != viewer else []
        table.add_row(*row, colored(f"known: {cards_words(known)}" if known else ""))
    return table


def decision_view(game: Game, names: Sequence[str]) -> Group:
    """Return the table as the seat to move sees it, and a numbered menu of its legal actions."""
    is_named = game.top.startswith("wild") and game.phase != "color"
    named = f", {game.color} named" if is_named else ""
    match = f", match to {game.rules.target_score:,}" if game.rules.target_score else ""
    state = f"{direction_words(game.direction)}, {game.draw_pile_size} to draw{match}"
    return Group(
        Text(),
        seats_table(game, game.to_move, names),
        colored(f"On top:    {card_words(game.top)}{named}  ") + Text(f"({state})", "dim"),
        colored(f"Your hand: {cards_words(game.hand(game.to_move))}"),
        Text(f"{QUESTIONS[game.phase]}:", "bold"),
        *(
            colored(f"  [{number}] {action_words(game, action, names)}")
            for number, action in enumerate(game.legal_actions(), start=1)
        ),
    )


def advice_table(game: Game, advice: Advice, names: Sequence[str], coach: str) -> Group:
    """Return the ranked moves as a table, and under it the chance of a bluff if there is one."""
    table = Table("", "move", "chance of winning", box=None, pad_edge=False)
    for place, move in enumerate(advice.ranking):
        chance = f"{move.chance:6.1%} ± {move.margin:.1%}"
        table.add_row(" " if place else ">", printable(move_words(game, move, names)), chance)
    if advice.bluff is None:
        return Group(table)
    return Group(table, "", printable(bluff_words(advice.bluff, coach)))
