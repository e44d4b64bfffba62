"""The rows of a `.jsonl` dataset, in the columns that TRL's trainers take."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from uno_env import Game, Rules
from uno_env.rules import changed_options
from uno_env.text.prompt import listed_moves
from uno_env.text.rulebook import rulebook

from ..support.storage import Formats

# The files are for other programs to read, so a format has no reader here.
FORMATS: Formats[None] = Formats({1: None})
_DIGITS = 4


def origin(player: str, coach: str | None = None) -> str:
    """Return the words that say which players labelled a dataset."""
    return f"model-labelled: moves by {player}" + (f", values by {coach}" if coach else "")


def text_row(
    game: Game, action: str, values: Mapping[str, float] | None, number: int, origin: str
) -> dict[str, Any]:
    """Return the row of one decision. Each column has one type, as Hugging Face's `datasets` needs.

    Args:
        game: The game at the decision, with its history.
        action: The name of the action that is the answer.
        values: The chance of winning after each legal action, by name, or None for no such column.
        number: Tells this game from the others in the file.
        origin: Who made the labels, from the function `origin`.
    """
    moves = listed_moves(game.rules, *game.observe(game.to_move))
    return {
        "prompt": game.describe(game.to_move),
        "completion": f"Answer: {moves[action]}",
        "answer": moves[action],
        "action": action,
        "legal_moves": list(moves.values()),
        "legal_actions": list(moves),
        **({"values": [round(float(values[each]), _DIGITS) for each in moves]} if values else {}),
        "rules": _rules_text(game.rules),
        "game": number,
        "seat": game.to_move,
        "origin": origin,
        **FORMATS.stamp(),
    }


def row_bytes(rules: Rules) -> int:
    """Return about how much disk a row takes at this table, in its part and in the file."""
    return 1400 + len(rulebook(rules)) + len(_rules_text(rules)) + 180 * rules.players


@functools.lru_cache(maxsize=64)
def _rules_text(rules: Rules) -> str:
    """Return the rules as JSON in a string, which has the same type at every table."""
    table = {"preset": rules.preset_name, "players": rules.players}
    return json.dumps(table | changed_options(rules))
