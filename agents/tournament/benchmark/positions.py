"""A position with its history and a value for each legal move, and the file that holds a set."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from uno_env import Game, Rules
from uno_env.support.files import write_atomically

from ...support.storage import Formats, read_json


class Position(NamedTuple):
    """One decision of a game, which the rules, the seed and the moves before it replay exactly.

    Attributes:
        table: A short name of the rules.
        rules: The game's rules.
        seed: The seed that deals the game. No two positions share a game.
        moves: The action ids of all decisions so far, forced ones included.
        phase: The kind of decision, as `Game.phase` names it.
        values: The model-labelled chance of winning after each legal move, by the move's name.
    """

    table: str
    rules: Rules
    seed: int
    moves: tuple[int, ...]
    phase: str
    values: dict[str, float]

    def game(self) -> Game:
        """Return the game at this decision, with its history."""
        game = Game(self.rules, self.seed)
        for move in self.moves:
            game.step(move)
        return game

    @property
    def best(self) -> str:
        """The name of the move with the highest value."""
        return max(self.values, key=self.values.__getitem__)

    def loss(self, move: str | None) -> float:
        """Return the percentage points that `move` loses to the best. None loses as the worst."""
        value = min(self.values.values()) if move is None else self.values[move]
        return round(100 * (self.values[self.best] - value), 6)


def read_positions(path: Path) -> list[Position]:
    """Return the positions in a file that `write_positions` wrote, in their order."""
    return read_json(path, FORMATS)


def write_positions(path: Path, positions: Sequence[Position], origin: str) -> None:
    """Write a JSON file with a position on each line. `origin` says who made the values."""
    tables = {each.table: each.rules.to_dict() for each in positions}
    head = json.dumps(FORMATS.stamp() | {"origin": origin, "tables": tables})
    rows = ({key: getattr(each, key) for key in _STORED_KEYS} for each in positions)
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    write_atomically(path, f'{head[:-1]}, "positions": [\n{lines}\n]}}\n')


def _positions_of_format_1(stored: Any) -> list[Position]:
    tables = {name: Rules.resolve(rules) for name, rules in stored["tables"].items()}
    return [
        Position(**row | {"rules": tables[row["table"]], "moves": tuple(row["moves"])})
        for row in stored["positions"]
    ]


_STORED_KEYS = ("table", "phase", "seed", "values", "moves")
FORMATS: Formats[Callable[[Any], list[Position]]] = Formats({1: _positions_of_format_1})
