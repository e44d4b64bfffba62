"""The `positions` track: a player's moves in fixed positions, graded by stored values."""

import functools
from collections.abc import Sequence
from pathlib import Path

from uno_env import Rules
from uno_env.actions import PHASES

from ...players.faults import PlayerError
from ...players.journal import USAGE
from ...support.storage import file_hash
from ..matchups import Entry
from ..resuming import ResumeFlags
from .candidate import Candidate, CannotSitError
from .position_answers import answer_positions
from .position_folder import answered_seeds
from .position_scores import compare_positions, score_positions
from .positions import Position, read_positions
from .protocol import count_for
from .track import NO_SCORE, Track, fault_in

_CARD_KEYS = {"loss": "score", "phase": "task"}


class Positions(Track):
    """The mean loss of a player's moves. Its tasks are the phases of the game."""

    name, sign, limits = "positions", -1, (0, 100)

    @functools.cached_property
    def _positions(self) -> list[Position]:
        positions = read_positions(self.protocol.positions)
        return positions[: count_for(self.share, len(positions))]

    @property
    def first_table(self) -> Rules:
        return self._positions[0].rules

    def describe_protocol(self) -> Entry:
        return super().describe_protocol() | {
            "positions_sha256": file_hash(self.protocol.positions)
        }

    def expected_calls(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> int:
        answered = answered_seeds(folder)
        return sum(each.seed not in answered for each in self._positions)

    def measure(self, candidate: Candidate, folder: Path, resume: ResumeFlags) -> Entry:
        try:
            answers = answer_positions(candidate, self._positions, folder, resume)
        except PlayerError as error:
            return self._failed(fault_in("a position", error.fault.problem, error.fault.position))
        except CannotSitError as error:
            return self._failed(fault_in("a position", error))
        result = _renamed(score_positions(self._positions, answers))
        usage = {name: result.pop(name) for name in USAGE}
        tasks = [*map(_renamed, result.pop("phases"))]
        return result | {
            "tasks": tasks,
            "tables": [*map(_renamed, result["tables"])],
            "usage": usage,
            "faults": [],
            "unchecked": answers.is_unchecked,
        }

    def _failed(self, fault: Entry) -> Entry:
        phases = {each.phase for each in self._positions}
        tasks = [{"task": phase} | NO_SCORE for phase in PHASES if phase in phases]
        return NO_SCORE | {"tasks": tasks, "faults": [fault]}

    def samples(self, result: Entry) -> list[float]:
        return [result["score"]]  # the phases differ too much in size to be pooled as equals

    def verdicts(self, results: Sequence[Entry]) -> list[Entry]:
        losses = {each["player"]: each["losses"] for each in results if not each["faults"]}
        return compare_positions(self._positions, losses)


def _renamed(row: Entry) -> Entry:
    return {_CARD_KEYS.get(key, key): value for key, value in row.items()}
