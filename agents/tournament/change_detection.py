"""Detecting whether a code player differs from the one that played the games in a folder.

Code can depend on anything, so an unchanged source file proves nothing. The files and environment
variables that it reads, and the hash of its state, must be as they were, and it must repeat a
sample of its moves. Where that leaves a doubt, its games are played again and must give the same
counts. A language model is instead asked some of the prompts in its journals (its stored replies).
A `chat:` player is spared those calls: its settings and its address are part of its identity.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from uno_env.runner import concede
from uno_env.support.arrays import Array

from ..players import journal
from ..players.endpoint import Endpoint
from ..players.faults import FaultReport, PlayerError, PlayerFault
from ..players.player import Player
from ..players.text import TextPlayer
from ..support.terminal import command_line, notify
from ..support.user_code.dependencies import ABSENT, Dependencies, Hashes, current_hashes
from ..support.user_code.state_hash import reachable
from .folder import Folder
from .plan import TournamentPlan
from .play import ChunkGames, Sample, Workers, inputs_of, new_batch, use_players
from .progress import ProgressBar
from .schedule import Chunk, Lineup, cut

Result = TypeVar("Result")

_REPLIES_ASKED_AGAIN = 64
# The largest z-score that passes, for how much more a stochastic player's replay differs from its
# stored moves than from a second replay.
_MOST_EXCESS = 3
_FORFEIT = _NOBODY = -1


class Doubt(NamedTuple):
    """The reason why a player's stored games may not be its own."""

    reason: str
    has_changed: bool = False  # True if it surely has; False if proof is only lacking


def check_code_players(
    folder: Folder,
    players: dict[str, Player],
    workers: Workers,
    unchecked: Collection[str],
    replaceable: Collection[str],
) -> dict[str, Doubt]:
    """Check each code player, and return a `Doubt` by label for each one that does not pass.

    The provenance of the others is updated in `folder`, but not saved. Those in `unchecked` always
    pass. A player that fails during its check raises `PlayerError`, unless it is `replaceable`.
    """
    doubts, unproven = {}, {}
    for label in folder.plan.code_players:
        if not folder.deals_of(label) and not folder.journals(label):
            folder.start_anew(label)
            continue
        check = _Check(folder, *use_players(players, [label]))
        try:
            doubt = None if label in unchecked else check.doubt(label in replaceable)
            if doubt and (doubt.has_changed or folder.journals(label)):
                doubts[label] = doubt
                continue
            check.accept(is_vouched_for=label in unchecked)
            if doubt:
                unproven[label] = doubt.reason
        except PlayerError as error:
            if label not in replaceable:
                error.add_note(f"It was being checked, and {folder.path} is left as it is.")
                raise
            doubts[label] = Doubt(f"it {error.fault.problem.rstrip('.')}", has_changed=True)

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


class _Check:
    """The comparison of one code player with its stored provenance."""

    def __init__(self, folder: Folder, player: Player):
        self._folder, self._player, self._label = folder, player, player.label
        self._stored = folder.provenance[player.label]
        self._entrant = folder.plan.by_label[player.label]

    def doubt(self, is_replaceable: bool) -> Doubt | None:
        """Return why the player may have changed, or None. This does not play all its games."""
        stored, sample = self._stored, self._stored.sample
        journals = self._folder.journals(self._label)
        if self._entrant.is_chat:  # only `--replace` says that its name may now be another model's
            is_suspect = is_replaceable and journals
            return self._other_replies(journal.read(journals[0])) if is_suspect else None
        if stored.state is None:
            return Doubt("nothing is stored of what it read")
        now = self._inputs_now()
        existing_files = frozenset(each for each in now.files if each[1] != ABSENT)
        if doubt := _changed_input(stored.inputs.files, existing_files):
            return doubt
        if journals:
            # How long a call may take changes no reply.
            variables = frozenset(e for e in stored.inputs.variables if "TIMEOUT" not in e[0])
            return (
                _changed_input(variables, now.variables)
                or self._other_settings(now)
                or self._other_replies(journal.read(journals[0]))
            )
        if sample is None:
            return Doubt("none of its moves are stored")
        notify(f"Checking that {self._label} is the same, on {len(sample.games):,} stored games.")
        if not _repeats_moves(self._player, sample, self._folder.plan):
            return Doubt("it makes other moves", has_changed=True)
        now = self._inputs_now()  # with what it has read only just now
        if now.is_opaque:
            return Doubt("it may depend on a server, a library or a file that it writes")
        if now.variables != stored.inputs.variables:
            return Doubt("it reads other environment variables")
        return self._other_settings(now)

    def accept(self, is_vouched_for: bool) -> None:
        """Count the stored games as this player's, and update the provenance to match."""
        self._folder.provenance[self._label] = self._stored._replace(
            inputs=self._inputs_now(),
            state=self._entrant.state,
            is_vouched_for=self._stored.is_vouched_for or is_vouched_for,
        )

    def _other_settings(self, now: Dependencies) -> Doubt | None:
        """Doubt a player whose state or files' contents differ, or whose limits are tighter."""
        stored, folder = self._stored, self._folder
        if self._entrant.state != stored.state or _hashes(now.files) != _hashes(
            stored.inputs.files
        ):
            return Doubt("it was made with other settings or files")
        # Games without a fault say nothing of how they would go under a tighter limit.
        then, limits = vars(folder.fault_policy), vars(folder.plan.fault_policy)
        for name in ("decision_seconds", "player_memory"):
            if (limits[name] or math.inf) < (then[name] or math.inf):
                return Doubt(f"it played under a looser --{name.replace('_', '-')}")
        return None

    def _other_replies(self, said: Sequence[tuple[str, str]]) -> Doubt | None:
        """Doubt a language model unless it repeats some of its stored `(prompt, reply)` pairs."""
        if not said:
            return Doubt("all its stored replies were cut off")
        said = said[:: math.ceil(len(said) / _REPLIES_ASKED_AGAIN)]
        notify(f"Checking that {self._label} is the same, on up to {len(said)} stored prompts.")
        if not self._call(repeats_replies, said):
            return Doubt("it gives other replies, as a model that samples does too")
        return None

    def _inputs_now(self) -> Dependencies:
        """Return what the player has read so far, with the present hashes of its stored inputs.

        A stored file is left out if it has moved: the player read its contents under a new name.
        """
        stored, seen = self._stored.inputs, self._entrant.inputs | inputs_of(self._player)
        names = {name for name, _ in stored.files}
        moved = _hashes(frozenset(each for each in seen.files if each[0] not in names))
        files = [name for name, digest in stored.files if digest not in moved]
        rest = self._call(current_hashes, files, [name for name, _ in stored.variables])
        return seen | rest | Dependencies(written=stored.written, is_opaque=stored.is_opaque)

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(player, *arguments)` in the player's process, or raise `PlayerError`."""
        try:
            return self._player.call(function, *arguments, decisions=math.inf)
        except PlayerFault as fault:
            raise PlayerError(FaultReport(self._label, str(fault))) from None


def _hashes(files: Hashes) -> set[str]:
    """Return the hashes of the files that exist, without their names, so that files may move."""
    return {digest for _, digest in files} - {ABSENT}


def _changed_input(then: Hashes, now: Hashes) -> Doubt | None:
    """Return a doubt that names the first file or variable whose hash has changed, if any."""
    changed = dict(then).keys() & dict(now - then).keys()
    return Doubt(f"{min(changed)} is not what it was", has_changed=True) if changed else None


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


def repeats_replies(player: Player, said: Sequence[tuple[str, str]]) -> bool:
    """Return whether the player's language model repeats each `(prompt, reply)` in `said`.

    Calls cost money, so this stops at the first reply that differs. The result is False for a
    player that holds no `TextPlayer`.
    """
    parts = (each for each, _ in reachable(player.policy))
    text = next((each for each in parts if issubclass(type(each), TextPlayer)), None)
    if text is None:
        return False
    endpoint = Endpoint(text.ask, text.patience)
    for start in range(0, len(said), text.concurrency):
        prompts, replies = zip(*said[start : start + text.concurrency], strict=True)
        now = endpoint.map(endpoint.reply, prompts, text.concurrency)
        if tuple(each.text for each in now) != replies:
            return False
    return True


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
