"""The first games of each table, as records and replay pages."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import Policy

from ..watch.record_file import write_records
from ..watch.records import Record, record_game, with_thoughts
from ..watch.replay_page import write_replay_page
from .plan import Plan, file_name, short_hash
from .schedule import Chunk, Table, cut

GAMES_FOLDER = "games"


def write_recordings(
    out: Path,
    plan: Plan,
    players: Mapping[str, Policy],
    moves: Mapping[Table, Sequence[list[int]]],
    notify: Callable[[str], None],
) -> list[dict[str, Any]]:
    """Write the games that `moves` were counted from, and list the files for results.json."""
    listed, telling = [], dict(players)
    if moves:
        notify(f"Writing {sum(map(len, moves.values())):,} recorded games.")
    for table, games in moves.items():
        records = [_with_thoughts(each, telling, notify) for each in _records(plan, table, games)]
        stem = f"{GAMES_FOLDER}/{_name(table)}"
        (out / GAMES_FOLDER).mkdir(exist_ok=True)
        write_records(out / f"{stem}.jsonl", records)
        write_replay_page(out / f"{stem}.html", records)
        listed.append(
            {
                "table": dict(zip(table.sides, table.held, strict=True)),
                "games": len(records),
                "records": f"{stem}.jsonl",
                "replay": f"{stem}.html",
            }
        )
    return listed


def _records(plan: Plan, table: Table, games: Sequence[list[int]]) -> list[Record]:
    records: list[Record] = []
    for deals in cut(0, plan.deals, plan.chunk_size(table)):
        chunk, left = Chunk(table, plan.seed, deals), games[len(records) :]
        if not left:
            break
        for seed, sides, moves in zip(chunk.game_seeds(), chunk.seating(), left, strict=False):
            labels = [table.sides[side] for side in sides]
            records.append(record_game(plan.rules, seed, labels, moves, skip_forced=True))
    return records


def _with_thoughts(
    record: Record, telling: dict[str, Policy], notify: Callable[[str], None]
) -> Record:
    """A player that fails to tell its thoughts is dropped from `telling`. Its games still count."""
    for label in dict.fromkeys(record.players):
        if label in telling:
            seats = [telling[label] if each == label else None for each in record.players]
            try:
                record = with_thoughts(record, seats)
            except (Exception, SystemExit) as error:
                notify(f"{label} is recorded without probabilities: {error!r}")
                del telling[label]
    return record


def _name(table: Table) -> str:
    """Like `greedy-v-3x-casual`. A hash tells apart the labels that a file name cannot spell."""
    seated = zip(table.sides, table.held, strict=True)
    text = "-v-".join(label if seats == 1 else f"{seats}x-{label}" for label, seats in seated)
    if file_name(text) == text and all(label.isalnum() for label in table.sides):
        return text
    return f"{file_name(text)}-{short_hash([table.sides, table.held])}"
