"""The views that a model may read, each a pure function of a compact observation and its mask."""

from typing import NamedTuple

from uno_env import CANONICAL_FIELDS, layout
from uno_env.envs.canonical import canonical_view
from uno_env.support.arrays import Array

INPUTS = {
    "raw": layout.OBSERVATION_SIZE,
    "compact": layout.OBSERVATION_SIZE,
    "canonical": CANONICAL_FIELDS.size,
}


class Viewed(NamedTuple):
    observations: Array
    masks: Array
    action_ids: Array | None  # [n, actions]: the raw id of each action, if the view renumbers them


def in_view(view: str, compact: Array, masks: Array) -> Viewed:
    """Convert compact (unscaled int8) observations and their masks to the named view."""
    if view == "canonical":
        return Viewed(*canonical_view(compact, masks))
    return Viewed(compact * layout.UNITS if view == "raw" else compact, masks, None)
