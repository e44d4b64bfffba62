"""What a tournament's folder stores about a code player, to tell later whether it has changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..records.record import Transcript
from ..support.storage import Formats
from ..support.user_code.dependencies import Dependencies
from .play import Sample
from .schedule import Lineup


class Provenance(NamedTuple):
    """What a code player read, a hash of its state, and a sample of its games.

    The defaults stand for a player of which nothing is stored.
    """

    # A random id in the file names of the player's results. A changed player gets a new one, so
    # its earlier results are neither counted nor overwritten.
    edition: str = ""
    inputs: Dependencies = Dependencies()
    state: str | None = None  # its `state_hash` before play
    sample: Sample | None = None
    is_vouched_for: bool = False  # whether `--reuse` has kept games without a check

    def wants_sample(self, deals: range) -> bool:
        """Return whether these deals would be a larger sample than the one that is stored."""
        return self.sample is None or len(self.sample.deals) < len(deals)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON document that `PROVENANCE_FORMATS` reads back."""
        inputs, sample = self.inputs, self.sample
        return {
            **PROVENANCE_FORMATS.stamp(),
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


def _provenance_of_format_1(stored: Any) -> Provenance:
    files, variables = (frozenset(map(tuple, stored[key])) for key in ("files", "variables"))
    inputs = Dependencies(files, variables, frozenset(stored["written"]), bool(stored["is_opaque"]))
    sample = stored["sample"] and _sample_of_format_1(stored["sample"])
    return Provenance(stored["edition"], inputs, stored["state"], sample, stored["is_vouched_for"])


def _sample_of_format_1(stored: Any) -> Sample:
    sides, held, has_partners = (stored["lineup"][k] for k in ("sides", "held", "has_partners"))
    games = tuple(Transcript(actions, {}, winner) for actions, winner in stored["games"])
    lineup = Lineup(tuple(sides), tuple(held), has_partners)
    return Sample(lineup, range(*stored["deals"]), stored["has_memory"], games)


PROVENANCE_FORMATS: Formats[Callable[[Any], Provenance]] = Formats({1: _provenance_of_format_1})
