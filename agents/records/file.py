"""Records as JSON Lines: for each game a line for the deal, one for each move and one for the end.

Every line ends with a checksum of itself and the game's lines before it. That finds the edits which
a replay cannot, such as another probability, or a legal move in place of the one taken.
"""

import contextlib
import functools
import json
import os
import zlib
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from uno_env import Game, Rules, UnoError
from uno_env.support.errors import quoted, whole_number
from uno_env.support.files import open_text, user_path, write_atomically

from ..support.storage import Formats
from .record import Move, Record, forfeit

MAX_LINE = 1_000_000
GAMES_ON_A_PAGE = 100  # the most games that one replay page holds
_MAX_GAMES = 2**31

Line: TypeAlias = dict[str, Any]


def claim_file(path: Path, reserve: bool = False) -> None:
    """Make sure, before the work is done, that a new file can be written and replaces nothing.

    With `reserve`, the file is left there empty, so that a second claim fails.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        if not reserve:
            path.unlink()
    except OSError as error:
        if os.path.lexists(path):
            raise UnoError(f"{path} already exists. Name a new file.") from None
        raise UnoError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def write_records(path: Path, records: Sequence[Record]) -> None:
    """Write these games as a record file, atomically."""
    write_atomically(path, records_text(records))


def records_text(records: Sequence[Record]) -> str:
    """Return the contents of a record file that holds these games."""
    texts = []
    for number, record in enumerate(records, start=1):
        game = Game(record.rules, record.seed)
        heading = FORMATS.stamp() | {"game": number, "games": len(records)}
        lines = [heading | _deal_line(game, record.players)]
        lines += [_play(game, move) for move in record.moves]
        check = ""
        for line in [*lines, _end_line(game, record.forfeited_to)]:
            check = _checksum(check, line)
            texts.append(json.dumps(line | {"check": check}, allow_nan=False) + "\n")
    return "".join(texts)


def read_records(path: str | os.PathLike[str]) -> list[Record]:
    """Read the games in a record file, and replay each to check that it is whole and unchanged.

    Args:
        path: A `.jsonl` file, as `uno evaluate --record` and `uno play --record` write.

    Returns:
        A `Record` for each game, in the file's order, with its `rules`, `seed`, `players` and
        `moves`. Its `positions()` gives the game before each move.

    Raises:
        UnoError: If the file cannot be read, is empty or of a newer format, or was cut off or
            edited. The message names the line at fault.
    """
    number = 0  # of the line that is being read

    def lines() -> Generator[Line, None, None]:
        nonlocal number
        with open_text(user_path(path)) as stream:
            texts = iter(functools.partial(stream.readline, MAX_LINE + 1), "")
            for place, text in enumerate(texts, start=1):
                if text.strip("\ufeff \t\n"):
                    number = place
                    yield _parse(text.removeprefix("\ufeff"))  # joined files each bring their own
        number += 1

    try:
        with contextlib.closing(lines()) as parsed:
            return list(_read_games(parsed))
    except OSError as error:
        raise UnoError(f"Cannot read {path}: {error.strerror}. Name a .jsonl record.") from None
    except UnoError as error:
        raise UnoError(f"{path}, line {number}: {error}") from None


def _deal(game: Game) -> Line:
    return {"hands": [game.hand(seat) for seat in range(game.rules.players)], "top": game.top}


def _deal_line(game: Game, players: Sequence[str]) -> Line:
    rules = game.rules.to_dict()
    return {"rules": rules, "seed": game.seed, "players": list(players), "deal": _deal(game)}


def _play(game: Game, move: Move) -> Line:
    """Make the move, and return its line."""
    line: Line = {"seat": game.to_move, "phase": game.phase, "action": move.action}
    outputs = {"probabilities": move.probabilities, "win_chance": move.win_chance}
    line |= {key: value for key, value in outputs.items() if value is not None}
    said = {"replies": list(move.replies), "random": move.is_random}
    line |= {key: value for key, value in said.items() if value}
    rounds = game.rounds
    game.step(move.action)
    if game.rounds > rounds and game.phase != "over":
        line["deal"] = _deal(game)
    return line


def _end_line(game: Game, forfeited_to: int | None = None) -> Line:
    """Return a game's last line. With `forfeited_to`, first end `game` as a win for that seat."""
    line = {} if forfeited_to is None else {"forfeit": game.to_move}
    if forfeited_to is not None:
        forfeit(game, forfeited_to)
    team = {"winners": game.winners} if game.rules.has_partners else {}
    return line | {"winner": game.winner, **team, "scores": game.scores}


def _checksum(previous: str, line: Line) -> str:
    """Return the CRC-32 of the previous checksum and this line's values.

    It stays the same however a tool has spaced, ordered or spelled the JSON.
    """
    text = json.dumps(json.loads(json.dumps(line), parse_float=_number), sort_keys=True)
    return f"{zlib.crc32((previous + text).encode()):08x}"


def _number(text: str) -> float:
    """Parse a JSON float, as an int if it is whole, so that 1.0 and 1 have the same checksum."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _parse(text: str) -> Line:
    if len(text) > MAX_LINE:
        raise _damaged(f"It is over the limit of {MAX_LINE:,} characters.")
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        line = None
    if not isinstance(line, dict):
        raise _damaged("It is not a whole JSON object.")
    return line


def _damaged(cause: str) -> UnoError:
    return UnoError(f"{cause} The record was cut off or edited: restore it, or record it again.")


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _read_games(lines: Iterator[Line]) -> Iterator[Record]:
    """Yield each game of a file by the reader of its format, and notice games that are missing."""
    number = count = 0
    for line in lines:
        if number and "format" not in line:
            raise _damaged(f"Game {number} is over, and this line begins no other.")
        read_game = FORMATS.reader(line, "It")
        if number == count:  # files may have been joined end to end
            number, count = 0, whole_number("games", line.get("games"), 1, _MAX_GAMES)
        number += 1
        if line.get("game") != number:
            raise _damaged(f"Game {number} is due, not {quoted(line.get('game'))}.")
        if line.get("games") != count:
            raise _damaged("Its 'games' does not match that of the games before it.")
        yield read_game(line, lines)
    if number < count:
        raise _damaged(f"The file ends after game {number} of {count}.")
    if not count:
        raise UnoError("The file is empty. Record games with `uno evaluate --record N`.")


def _read_game(first: Line, lines: Iterator[Line]) -> Record:
    """Read one game by replaying it, and compare each line with the one that it would write."""
    rules, players = first.get("rules"), first.get("players")
    if not isinstance(rules, dict) or first.get("seed") is None:
        raise _damaged("It lacks the rules or the seed.")
    if not isinstance(players, list) or not all(isinstance(each, str) for each in players):
        raise _damaged("It lacks the players' labels.")
    game, moves = Game(Rules.resolve(rules), first["seed"]), list[Move]()
    if len(players) != game.rules.players:
        raise _damaged(f"It has {len(players)} labels for {game.rules.players} seats.")
    heading = {key: first[key] for key in (*FORMATS.stamp(), "game", "games")}
    check = _compare(first, heading | _deal_line(game, players), "")
    for line in lines:
        is_forfeit = "forfeit" in line and game.phase != "over"
        winner = line.get("winner") if is_forfeit else None
        if is_forfeit and (type(winner) is not int or not 0 <= winner < len(players)):
            raise _damaged("Its 'winner' is no seat.")
        if is_forfeit or game.phase == "over":
            _compare(line, _end_line(game, winner), check)
            return Record(game.rules, game.seed, tuple(players), tuple(moves), winner)
        moves.append(_read_move(game, line))
        check = _compare(line, _play(game, moves[-1]), check)
    raise _damaged(f"The file ends in the middle of game {first['game']}.")


def _read_move(game: Game, line: Line) -> Move:
    """Return the move in a line, after checking that it is possible in this position."""
    legal, replies = game.legal_actions(), line.get("replies", [])
    action, weights, chance = map(line.get, ("action", "probabilities", "win_chance"))
    if not isinstance(action, str) or action not in legal:
        found = "no action" if action is None else f"the action {quoted(action)}"
        raise _damaged(f"It has {found}, where seat {game.to_move} has {', '.join(legal)}.")
    if weights is not None and not (
        isinstance(weights, dict)
        and sorted(weights) == sorted(legal)
        and all(map(_is_share, weights.values()))
    ):
        raise _damaged("Its probabilities are not those of the legal actions.")
    if chance is not None and not _is_share(chance):
        raise _damaged("Its win_chance is not from 0 to 1.")
    if not isinstance(replies, list) or not all(isinstance(each, str) for each in replies):
        raise _damaged("Its replies are not text.")
    is_random = line.get("random") is True
    return Move(game.to_move, game.phase, action, weights, chance, tuple(replies), is_random)


def _compare(line: Line, expected: Line, previous_check: str) -> str:
    """Raise `UnoError` unless `line` is `expected` with the right checksum, and return that."""
    stored_check, check = line.pop("check", None), _checksum(previous_check, expected)
    for key in expected | line:
        if line.get(key) != expected.get(key):
            raise _damaged(f"Its {quoted(key)} does not match the replayed game.")
    if stored_check != check:
        raise _damaged("Its checksum does not match.")
    return check


# Format 2 only adds optional keys: text replies, moves made at random, and forfeits.
FORMATS = Formats({1: _read_game, 2: _read_game})
