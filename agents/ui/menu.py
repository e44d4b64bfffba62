"""The browser's menu for a new game. The page picks by number, so it can name no file or code."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from uno_env import SCRIPTED_PLAYERS, Rules
from uno_env.rules import PRESETS, changed_options
from uno_env.support.errors import whole_number

from ..players.spec import CHAMPION, CHAMPION_2, split_label

USUAL_TARGET = 500


class Choice(NamedTuple):
    """A new game's settings as the page sends them. `table` and `opponents` index the menu."""

    table: int
    opponents: int
    players: int
    match: bool


class Menu:
    """The tables and opponents that the page offers, with those of the command line first."""

    def __init__(self, rules: Rules, specs: Sequence[str]):
        self._tables = {_table_words(rules): rules}
        for preset in map(Rules.preset, PRESETS):
            self._tables.setdefault(_table_words(preset), preset)
        alone = (*specs, CHAMPION_2, f"search:{CHAMPION_2}", CHAMPION, *reversed(SCRIPTED_PLAYERS))
        self._opponents = list(dict.fromkeys([tuple(specs), *((spec,) for spec in alone)]))
        self.first = Choice(0, 0, rules.players, rules.target_score is not None)

    def view(self) -> dict[str, Any]:
        """Return the menu as the page shows it, ready for JSON."""
        return {
            "tables": [
                {"words": words, "players": each.players if each.has_own_deck else None}
                | {"target": each.target_score or USUAL_TARGET}
                for words, each in self._tables.items()
            ],
            "opponents": [", ".join(split_label(e)[0] for e in each) for each in self._opponents],
        }

    def chosen(self, choice: Choice) -> tuple[Rules, Sequence[str]]:
        """Return the chosen rules, and the specs of the chosen opponents."""
        tables = list(self._tables.values())
        table = tables[whole_number("table", choice.table, 0, len(tables) - 1)]
        place = whole_number("opponents", choice.opponents, 0, len(self._opponents) - 1)
        target = (table.target_score or USUAL_TARGET) if choice.match else None
        rules = Rules.resolve(table, players=choice.players, target_score=target)
        return rules, self._opponents[place]


def _table_words(rules: Rules) -> str:
    """Name the rules by their preset and changes, but for the target, which is chosen apart."""
    changes = changed_options(rules).items()
    words = (f"{key}={value}" for key, value in changes if key != "target_score")
    return ", ".join([rules.preset_name, *words])
