"""What a person at the table is shown in the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from uno_env import Game
from uno_env.text.words import QUESTIONS, card_words, cards_words, counted, direction_words

from ..analysis.advice import Advice
from ..support.terminal import printable
from .words import action_words, bluff_words, move_words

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


def event_lines(told: Iterable[str]) -> list[Text]:
    return [colored("  " + re.sub(r"^you\b", "You", line)) for line in told]


def seats_table(game: Game, viewer: int, names: Sequence[str]) -> Table:
    """Every seat in turn order from the viewer, with the cards that it knows of."""
    table = Table.grid(padding=(0, 2))
    for step in range(game.rules.players):
        seat = (viewer + step * game.direction) % game.rules.players
        partner = " (partner)" * (seat != viewer and (seat - viewer) % game.rules.teams == 0)
        row = [Text(names[seat] + partner), Text(counted(game.hand_sizes[seat], "card"))]
        if game.rules.target_score:
            row.append(Text(counted(game.scores[seat], "point")))
        known = game.known_cards(viewer, seat) if seat != viewer else []
        table.add_row(*row, colored(f"known: {cards_words(known)}" if known else ""))
    return table


def table_lines(game: Game, names: Sequence[str]) -> list[Text | Table]:
    """The table as the seat to move sees it."""
    is_named = game.top.startswith("wild") and game.phase != "color"
    named = f", {game.color} named" if is_named else ""
    match = f", match to {game.rules.target_score:,}" if game.rules.target_score else ""
    state = f"{direction_words(game.direction)}, {game.draw_pile_size} to draw{match}"
    return [
        Text(),
        seats_table(game, game.to_move, names),
        colored(f"On top:    {card_words(game.top)}{named}  ") + Text(f"({state})", "dim"),
        colored(f"Your hand: {cards_words(game.hand(game.to_move))}"),
    ]


def menu(game: Game, names: Sequence[str]) -> Text:
    choices = [
        Text(f"  [{number}] ") + colored(action_words(game, action, names))
        for number, action in enumerate(game.legal_actions(), start=1)
    ]
    return Text("\n").join([Text(f"{QUESTIONS[game.phase]}:", "bold"), *choices])


def advice_table(game: Game, advice: Advice, names: Sequence[str], coach: str) -> Group:
    """Return the ranked moves as a table, and under it the chance of a bluff if there is one."""
    table = Table("", "move", "chance of winning", box=None, pad_edge=False)
    for place, move in enumerate(advice.ranking):
        chance = f"{move.chance:6.1%} ± {move.margin:.1%}"
        table.add_row(" " if place else ">", printable(move_words(game, move, names)), chance)
    if advice.bluff is None:
        return Group(table)
    return Group(table, "", printable(bluff_words(advice.bluff, coach)))
