"""Detecting whether a code player differs from the one that played the games in a folder.

It must pass the hashes of a `Comparison`, and repeat a sample of its moves. Where that leaves a
doubt, its games are played again and must give the same counts. A language model must instead
repeat some stored replies. A `chat:` player is spared those calls: its settings and its address are
part of its identity.
"""

import contextlib
import dataclasses
import math
from collections.abc import Collection

import numpy as np

from uno_env.runner import concede
from uno_env.support.arrays import Array

from ..players.faults import FaultReport, PlayerError
from ..players.player import Player
from ..support.terminal import command_line, notify
from .comparison import OPAQUE, Comparison, Doubt
from .folder import Folder
from .plan import TournamentPlan
from .play import ChunkGames, Sample, Workers, new_batch, use_players
from .progress import ProgressBar
from .schedule import Chunk, Lineup, cut

# The largest z-score that passes, for how much more a stochastic player's replay differs from its
# stored moves than from a second replay.
_MOST_EXCESS = 3
_FORFEIT = _NOBODY = -1


def check_code_players(
    folder: Folder,
    players: dict[str, Player],
    workers: Workers,
    unchecked: Collection[str],
    replaceable: Collection[str],
) -> dict[str, Doubt]:
    """Check each code player, and return a `Doubt` by label for each one that does not pass.

    The provenance of the others is updated in `folder`, but not saved. Those in `unchecked` always
    pass. A player that fails during its check raises `PlayerError`, unless it is `replaceable` and
    has no stored replies.
    """
    doubts, unproven = {}, {}
    for label in folder.plan.code_players:
        if not folder.deals_of(label) and not folder.journals(label):
            folder.start_anew(label)
            continue
        (player,) = use_players(players, [label])
        check = Comparison(folder.provenance[label], folder.plan.by_label[label], player)
        try:
            doubt = None if label in unchecked else _doubt(folder, check, label in replaceable)
            if doubt and (doubt.has_changed or folder.journals(label)):
                doubts[label] = doubt
                continue
            folder.provenance[label] = check.updated_provenance(is_vouched_for=label in unchecked)
            if doubt:
                unproven[label] = doubt.reason
        except PlayerError as error:
            if label not in replaceable or folder.journals(label):  # an outage is no change
                error.add_note(f"It was being checked, and {folder.path} is left as it is.")
                raise
            doubts[label] = Doubt.of_failure(error)

    for label, reason in unproven.items():
        notify(
            f"Checking all games of {label} in {folder.path}, since {reason}. "
            f"--reuse {command_line([label])} skips this."
        )
    text_players = {label for label in folder.plan.code_players if folder.journals(label)}
    for lineup in folder.plan.lineups:
        labels = unproven.keys() & lineup.sides
        if not labels or doubts.keys() & lineup.sides:
            continue
        if text_players.intersection(lineup.sides):
            problem = "its games with a text player are not played again unasked"
        elif not _gives_the_same_counts(folder, lineup, workers):
            problem = "its games now go otherwise"
        else:
            continue
        doubts |= {label: Doubt(f"{unproven[label]}, and {problem}") for label in labels}
    return doubts


def changed_in_play(folder: Folder, players: dict[str, Player]) -> list[FaultReport]:
    """Return a fault for each player that no longer repeats its sample after the last game.

    Only those that depend on something that no hash shows, such as a server, need this test.
    Players that had faults, and language models, are skipped.
    """
    faults, faulty = [], folder.faulty_players()
    for label, known in folder.provenance.items():
        if label in faulty or folder.journals(label) or not known.inputs.is_opaque:
            continue
        if known.sample is None or folder.deals_of(label) == len(known.sample.deals):
            continue
        try:
            if not _repeats_moves(players[label], known.sample, folder.plan):
                problem = "changed while it played: it no longer makes its first moves."
                faults.append(FaultReport(label, problem))
        except PlayerError as error:
            faults.append(error.fault)
    return faults


def _doubt(folder: Folder, check: Comparison, is_replaceable: bool) -> Doubt | None:
    """Return why the player may have changed, or None. This does not play all its games."""
    label, stored, sample = check.player.label, check.stored, check.stored.sample
    journals = folder.journals(label)
    if check.entrant.is_chat:  # only `--replace` says that its name may now be another model's
        return check.other_replies(journals) if is_replaceable and journals else None
    if stored.state is None:
        return Doubt("nothing is stored of what it read")
    now = check.inputs_now()
    if doubt := check.changed_file(now):
        return doubt
    if journals:
        return (
            check.changed_variable(now, journals)
            or check.other_settings(now)
            or check.tighter_limit(folder.fault_policy)
            or check.other_replies(journals)
        )
    if sample is None:
        return Doubt("none of its moves are stored")
    notify(f"Checking that {label} is the same, on {len(sample.games):,} stored games.")
    if not _repeats_moves(check.player, sample, folder.plan):
        return Doubt("it makes other moves", has_changed=True)
    now = check.inputs_now()  # with what it has read only just now
    if now.is_opaque:
        return OPAQUE
    if now.variables != stored.inputs.variables:
        return Doubt("it reads other environment variables")
    return check.other_settings(now) or check.tighter_limit(folder.fault_policy)


def _repeats_moves(player: Player, sample: Sample, plan: TournamentPlan) -> bool:
    """Return whether the player repeats the sample's moves.

    A player with randomness of its own cannot. It passes if it differs from the stored moves not
    significantly more often than two replays differ from each other.
    """
    stored, replayed = _replay(player, sample, plan)
    if not (from_stored := int((stored != replayed).sum())):
        return True
    from_itself = int((replayed != _replay(player, sample, plan)[1]).sum())
    excess = (from_stored - from_itself) / math.sqrt(from_stored + from_itself)
    return from_itself > 0 and excess <= _MOST_EXCESS


def _replay(player: Player, sample: Sample, plan: TournamentPlan) -> tuple[Array, Array]:
    """Return the player's stored actions in the sample, and those that it takes in their place.

    Both are `[decisions]`, with -1 for a forfeit. The games follow the stored actions, so no other
    player is asked, and this one gets the same batches and random numbers as it did then.
    """
    chunk = Chunk(sample.lineup, plan.seed, sample.deals)
    batch = new_batch(plan.rules, chunk, sample.has_memory)
    sides = [side for side, label in enumerate(sample.lineup.sides) if label == player.label]
    games = ChunkGames(chunk, batch, dict.fromkeys(sides, player))
    moves = [iter(game.actions) for game in sample.games]
    stored: list[int] = []
    replayed: list[int] = []

    def follow(side: int, rows: Array) -> Array:
        actions = np.array([next(moves[row], _FORFEIT) for row in rows])
        if side in sides:
            chosen, conceded = games.ask(side, rows), games.runners[side].conceded
            stored.extend(actions)
            replayed.extend(np.where(np.isin(rows, list(conceded)), _FORFEIT, chosen))
            for row in conceded:
                concede(batch, row, _NOBODY)
        for place in np.flatnonzero(actions == _FORFEIT):
            concede(batch, rows[place], sample.games[rows[place]].forfeited_to)
            actions[place] = batch.observe(rows[[place]])[1].argmax()
        return actions

    with player.recording_inputs():
        games.play(follow, sample.has_memory)
    return np.array(stored), np.array(replayed)


def _gives_the_same_counts(folder: Folder, lineup: Lineup, workers: Workers) -> bool:
    """Return whether the line-up's stored games, played again, give the same counts."""
    stored, total = folder.tallies[lineup].counts, None
    if stored is None:
        return True
    parts = cut(0, stored.total_deals, folder.plan.chunk_size(lineup))
    chunks = (dataclasses.replace(folder.chunk(lineup, deals), journals={}) for deals in parts)
    with ProgressBar(0, stored.games) as bar, contextlib.closing(workers(chunks)) as results:
        for chunk, result in results:
            if isinstance(result, FaultReport) or folder.add_provenance(result):
                return False
            total = total + result.counts if total else result.counts
            if not total.is_part_of(stored):
                return False
            bar.advance(chunk.games, result.counts.truncated)
    return total is not None and stored.is_part_of(total)
