"""What a tournament's folder stores about a code player, to tell later whether it has changed."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..records.record import Transcript
from ..support.storage import Formats
from ..support.user_code.dependencies import Dependencies
from .schedule import Lineup


class Sample(NamedTuple):
    """Every move of one chunk (a seeded batch of games), on which a player is tested later."""

    lineup: Lineup
    deals: range
    has_memory: bool  # whether any player had a memory, which changes the order of decisions
    games: tuple[Transcript, ...]


@dataclass(frozen=True)
class Evidence:
    """A code player's fingerprint: what it read, a hash of its state, and a sample of its games."""

    # A random id in the file names of the player's results. A changed player gets a new one, so
    # its earlier results are neither counted nor overwritten.
    edition: str = field(default_factory=lambda: uuid.uuid4().hex)
    inputs: Dependencies = field(default_factory=Dependencies)
    state: str | None = None  # `state_hash` before play; None if nothing is known of the player
    sample: Sample | None = None
    is_vouched_for: bool = False  # whether `--reuse` has kept games without a check

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON document that `FORMATS` reads back."""
        inputs, sample = self.inputs, self.sample
        return {
            **FORMATS.stamp(),
            "edition": self.edition,
            "files": sorted(inputs.files),
            "variables": sorted(inputs.variables),
            "written": sorted(inputs.written),
            "is_opaque": inputs.is_opaque,
            "state": self.state,
            "is_vouched_for": self.is_vouched_for,
            "sample": sample
            and {
                "lineup": vars(sample.lineup),
                "deals": [sample.deals.start, sample.deals.stop],
                "has_memory": sample.has_memory,
                "games": [[each.actions, each.forfeited_to] for each in sample.games],
            },
        }


# The evidence of a player that has none stored. Its results' file names have no edition.
UNKNOWN = Evidence(edition="")


def _evidence_of_format_1(stored: Any) -> Evidence:
    files, variables = (frozenset(map(tuple, stored[key])) for key in ("files", "variables"))
    inputs = Dependencies(files, variables, frozenset(stored["written"]), bool(stored["is_opaque"]))
    sample = stored["sample"] and _sample_of_format_1(stored["sample"])
    return Evidence(stored["edition"], inputs, stored["state"], sample, stored["is_vouched_for"])


def _sample_of_format_1(stored: Any) -> Sample:
    sides, held, has_partners = (stored["lineup"][k] for k in ("sides", "held", "has_partners"))
    games = tuple(Transcript(actions, {}, winner) for actions, winner in stored["games"])
    lineup = Lineup(tuple(sides), tuple(held), has_partners)
    return Sample(lineup, range(*stored["deals"]), stored["has_memory"], games)


FORMATS: Formats[Callable[[Any], Evidence]] = Formats({1: _evidence_of_format_1})
