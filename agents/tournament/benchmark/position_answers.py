"""Asking a player for its move in each of some positions, so that no question is asked twice."""

import collections
import contextlib
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, Rules

from ...players import journal
from ...players.player import Player
from ...players.runner import PlayerRunner, PlayerStats
from ...support.cores import torch_threads
from ...support.terminal import notify
from ..play import inputs_of
from ..progress import ProgressBar
from ..resuming import NO_FLAGS, ResumeFlags
from .candidate import Candidate
from .position_folder import AnswerFolder, open_answers
from .positions import Position

# A text player gets this many questions in one call, to keep its concurrency busy. With another
# number, stored replies would no longer be found, and would be paid for again.
TEXT_BATCH = 64
_COUNTED = ("asked_again", *journal.USAGE)


class Answers(NamedTuple):
    """A player's answers to some positions."""

    moves: list[str | None]  # None where it named no legal move, or had a fault
    counts: dict[str, int]  # of a text player: how often it was asked again, its calls and tokens
    is_unchecked: bool = False  # whether `reuse` has kept answers that may be another player's


def answer_positions(
    candidate: Candidate,
    positions: Sequence[Position],
    folder: Path,
    resume: ResumeFlags = NO_FLAGS,
) -> Answers:
    """Ask a player for its move in each position, but for those that `folder` has answers to.

    Args:
        candidate: The player. Unless its faults are to fail, each is an answer with no legal move.
        positions: A set of positions, or the first ones of it.
        folder: Where this player's answers are kept as they arrive. The caller holds its lock.
        resume: Says whether to ask anew or to keep stored answers that may be another player's.

    Raises:
        PlayerError: If the player fails. Its answers until then are kept.
        UnoError: If it cannot be loaded, changes meanwhile, or is not shown to be the one that
            answered in `folder`.
    """
    tables = collections.defaultdict[Rules, list[Position]](list)
    for position in positions:
        tables[position.rules].append(position)
    first, *others = tables
    with ProgressBar(0, len(positions), unit="positions") as bar, torch_threads(1):
        with candidate.at(first) as (player, entrant):
            stored = open_answers(folder, player, entrant, resume)
            examiner = _Examiner(stored, entrant.runs_user_code and not entrant.is_chat, bar)
            examiner.examine(player, tables[first])
        for rules in others:
            with candidate.at(rules) as (player, _):
                examiner.examine(player, tables[rules])
    candidate.add_inputs(stored.provenance.inputs)
    if examiner.stats.first_fault:
        notify(f"Warning: {examiner.stats.first_fault}\nEach fault counts as the worst move.")
    moves = [stored.moves[each.seed] for each in positions]
    counts = {name: examiner.stats.counts[name] for name in _COUNTED}
    return Answers(moves, counts, stored.provenance.is_vouched_for)


class _Examiner:
    """Asks one player about positions, and stores its answers as they come."""

    def __init__(self, stored: AnswerFolder, is_code: bool, bar: ProgressBar):
        self.stats, self._stored, self._is_code, self._bar = PlayerStats(), stored, is_code, bar

    def examine(self, player: Player, positions: Sequence[Position]) -> None:
        """Complete the stored answers to these positions, which are all at one table.

        The first goes alone, so that what the player reads in a call is noted before much is paid.
        Only a text player gets batches. Another's random numbers would depend on their sizes.
        """
        stored, size = self._stored, TEXT_BATCH if player.info.reads_text else 1
        for start, stop in itertools.pairwise([0, *range(1, len(positions), size), None]):
            batch, began = positions[start:stop], time.monotonic()
            # A text player's journal answers for it at no cost, and gives its calls and tokens too.
            if player.info.reads_text or batch[0].seed not in stored.moves:
                seeds = [each.seed for each in batch]
                stored.moves |= zip(seeds, self._ask(player, batch), strict=True)
                stored.seconds += time.monotonic() - began
                stored.save()
            self._bar.advance(len(batch))

    def _ask(self, player: Player, batch: Sequence[Position]) -> list[str | None]:
        """Return the player's move in each position, or None where a fallback took its place."""
        games = GameBatch.from_games([each.game() for each in batch], events=True)
        replies = self._stored.journal(batch[0])
        runner = PlayerRunner(player, games, stats=self.stats, journal=replies)
        rng = np.random.default_rng(batch[0].seed)
        with player.recording_inputs() if self._is_code else contextlib.nullcontext():
            actions = runner.choose(np.arange(len(batch)), rng, lambda _: range(games.players))
        runner.forget_all()
        if self._is_code:
            self._stored.add_inputs(inputs_of(player))
        failed = runner.conceded.keys() | {row for row, e in runner.notes.items() if e.is_random}
        names = games.rules.actions
        return [None if row in failed else names[each] for row, each in enumerate(actions)]
