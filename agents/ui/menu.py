"""The browser's menu for a new game. The page picks by number, so it can name no file or code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uno_env import SCRIPTED_PLAYERS, Rules, UnoError
from uno_env.cards import MAX_PLAYERS
from uno_env.rules import PRESETS
from uno_env.support.errors import whole_number

from ..players.spec import CHAMPION, CHAMPION_2, split_label
from .setup_words import player_words, style_words, variant_words

USUAL_TARGET = 500


class Choice(NamedTuple):
    """A new game's settings as the page sends them. `table` and `opponents` index the menu."""

    table: int
    opponents: int
    players: int
    match: bool


class Menu:
    """The tables and opponents that the page offers, with those of the command line first.

    Attributes:
        first: The choice that the command line made.
        view: The menu as the page shows it, ready for JSON.
    """

    def __init__(self, rules: Rules, specs: Sequence[str]):
        tables = {variant_words(rules): rules}
        for preset in map(Rules.preset, PRESETS):
            tables.setdefault(variant_words(preset), preset)
        self._tables = list(tables.values())
        alone = (*specs, CHAMPION_2, f"search:{CHAMPION_2}", CHAMPION, *reversed(SCRIPTED_PLAYERS))
        self._opponents = list(dict.fromkeys([tuple(specs), *((spec,) for spec in alone)]))
        self.first = Choice(0, 0, rules.players, rules.target_score is not None)
        self.view = {
            "tables": [_table_view(each) for each in self._tables],
            "opponents": [_opponents_view(each) for each in self._opponents],
        }

    def chosen(self, choice: Choice) -> tuple[Rules, Sequence[str]]:
        """Return the chosen rules, and the specs of the chosen opponents."""
        table = self._tables[whole_number("table", choice.table, 0, len(self._tables) - 1)]
        place = whole_number("opponents", choice.opponents, 0, len(self._opponents) - 1)
        target = (table.target_score or USUAL_TARGET) if choice.match else None
        rules = Rules.resolve(table, players=choice.players, target_score=target)
        return rules, self._opponents[place]


def _table_view(rules: Rules) -> dict[str, Any]:
    """Return a table's name, the numbers of players that it allows, and any match's target."""
    target = rules.target_score or USUAL_TARGET
    return {
        "words": variant_words(rules),
        "players": [count for count in range(2, MAX_PLAYERS + 1) if _allows(rules, players=count)],
        "target": target if _allows(rules, target_score=target) else None,
    }


def _allows(rules: Rules, **options: int) -> bool:
    """Return whether the rules can be dealt with these options."""
    try:
        Rules.resolve(rules, **options)
    except UnoError:
        return False
    return True


def _opponents_view(given: Sequence[str]) -> dict[str, str | None]:
    """Return the opponents' names, and how a lone built-in one plays."""
    labels, specs = zip(*map(split_label, given), strict=True)
    style = style_words(specs[0]) if len(specs) == 1 else None
    return {"words": ", ".join(map(player_words, labels)), "style": style}
