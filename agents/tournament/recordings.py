"""The first games of each line-up, as records."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from uno_env import UnoError

from ..players.player import Player
from ..records.record import Record, Transcript, record_game, with_policy_outputs
from ..support.terminal import notify
from .plan import TournamentPlan, file_name, short_hash
from .play import use_players
from .schedule import Chunk, Lineup, cut


def recorded_games(
    plan: TournamentPlan, players: dict[str, Player], moves: Mapping[Lineup, Sequence[Transcript]]
) -> Iterator[tuple[Lineup, list[Record]]]:
    """Yield each line-up with its records, which include the players' probabilities.

    A player that fails to give those is not asked again. Its games still count.
    """
    silent: set[str] = set()

    def with_outputs(record: Record) -> Record:
        for label in (each for each in dict.fromkeys(record.players) if each not in silent):
            seats = [players[label] if each == label else None for each in record.players]
            try:
                record = with_policy_outputs(record, seats)
            except UnoError as error:
                notify(f"{label} is recorded without probabilities: {error}")
                silent.add(label)
        return record

    if moves:
        notify(f"Writing {sum(map(len, moves.values())):,} recorded games.")
    for lineup, games in moves.items():
        use_players(players, lineup.sides)
        yield lineup, [with_outputs(record) for record in records_of(plan, lineup, games)]


def records_of(
    plan: TournamentPlan, lineup: Lineup, games: Sequence[Transcript], start: int = 0
) -> list[Record]:
    """Return the records of a line-up's first games from `start` on, by replaying their moves."""
    parts = cut(0, plan.deals, plan.chunk_size(lineup))
    chunks = (Chunk(lineup, plan.seed, deals) for deals in parts)
    dealt = (game for e in chunks for game in zip(e.game_seeds(), e.seating(), strict=True))
    return [
        record_game(plan.rules, seed, [lineup.sides[e] for e in sides], moves, skip_forced=True)
        for moves, (seed, sides) in itertools.islice(zip(games, dealt, strict=False), start, None)
    ]


def recording_name(lineup: Lineup) -> str:
    """Return the stem of a line-up's record file, such as `greedy-v-3x-casual`.

    A hash tells apart the labels that a file name cannot spell.
    """
    seated = zip(lineup.sides, lineup.held, strict=True)
    text = "-v-".join(label if seats == 1 else f"{seats}x-{label}" for label, seats in seated)
    if lineup.has_mixed_team:
        text = text.replace("-v-", "-with-", 1)
    if file_name(text) == text and all(label.isalnum() for label in lineup.sides):
        return text
    return f"{file_name(text)}-{short_hash([lineup.sides, lineup.held])}"
