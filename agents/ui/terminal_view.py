"""The table, the menu of moves, and a coach's advice and marks, for the terminal."""

import re
from collections.abc import Mapping, Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from uno_env import Game
from uno_env.text.words import QUESTIONS, card_words, cards_words, counted, direction_words

from ..analysis.advice import Advice
from ..analysis.grades import LOSS_MEANING, MeanLoss
from ..analysis.next_hand import Belief
from ..analysis.review import Mark
from ..analysis.wording import legend
from ..support.terminal import printable
from .descriptions import action_words, question_note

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
        *map(colored, filter(None, [question_note(game, names)])),
        Text(f"{QUESTIONS[game.phase]}:", "bold"),
        *(
            colored(f"  [{number}] {action_words(game, action, names)}")
            for number, action in enumerate(game.legal_actions(), start=1)
        ),
    )


def advice_view(advice: Advice, names: Sequence[str], coach: str) -> Group:
    """Return the ranked moves, the advice with its reason, and the coach's belief."""
    words = legend(coach)
    table = Table("", "move", words["chance"], words["plain_chance"], box=None, pad_edge=False)
    for move in advice.ranking:
        pointer = ">" if move.action == advice.advised else " "
        chances = f"{move.chance:6.1%} ± {move.margin:.1%}", f"{move.plain_chance:6.1%}"
        table.add_row(pointer, colored(printable(move.words)), *chances)
    told = [f"{advice.words} {advice.reason}", *filter(None, [advice.caveat])]
    return Group(
        table,
        "",
        *(colored(printable(each)) for each in told),
        "",
        printable(f"{words['belief']} ({names[advice.belief.seat]}):"),
        _belief_table(advice.belief),
    )


def _belief_table(belief: Belief) -> Table:
    table = Table("", box=None, pad_edge=False)
    for group in belief.groups:
        table.add_column(colored(group), justify="right")
    table.add_row("  chance of any", *(f"{chance:.0%}" for chance in belief.chances))
    table.add_row("  cards, on average", *(f"{cards:.1f}" for cards in belief.cards))
    return table


def marks_view(marks: Sequence[tuple[str, Mark]]) -> Group:
    """Return a list of marks with their costs and reasons. Each comes with its player and place."""
    table = Table("cost", "mistake", box=None, pad_edge=False)
    for who, mark in marks:
        told = printable(f"{who} {mark.summary}. {mark.reason}")
        table.add_row(f"{100 * mark.cost:4.1f}", colored(told))
    return Group("The costliest mistakes, in percentage points of winning chance:", table)


def losses_view(losses: Sequence[MeanLoss], mistakes: Mapping[str, int], coach: str) -> Group:
    """Return each player's mean loss and number of marked mistakes, and what a loss is."""
    table = Table("player", box=None, pad_edge=False)
    for heading in ("games", "decisions", "mistakes", "mean loss", "95% interval"):
        table.add_column(heading, justify="right")
    for each in losses:
        counts = (f"{count:,}" for count in (each.games, each.decisions, mistakes[each.player]))
        table.add_row(printable(each.player), *counts, f"{100 * each.loss:.2f}", each.interval())
    return Group(table, "", printable(LOSS_MEANING.format(coach=coach)))
