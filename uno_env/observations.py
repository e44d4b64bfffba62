"""Reading an observation back into names."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import layout
from .actions import PHASES
from .cards import RANK_COUNT, WILD
from .position import cards_by_name
from .rules import Rules, RulesLike
from .support.arrays import Array
from .support.errors import UnoError

# The most that each entry of a compact observation can be.
COMPACT_HIGHS = np.rint(layout.FIELDS.highs_with(partners=True) / layout.UNITS).astype(np.uint8)


@dataclass(frozen=True)
class DecodedObservation:
    """What one seat knows. Seats are relative: the own seat first, then clockwise."""

    hand: list[str]
    top: str
    color: str | None
    phase: str
    direction: int
    hand_sizes: list[int]
    draw_pile_size: int
    pending_draw: int
    known: dict[int, list[str]]  # cards known to be in each neighbor's hand
    fields: dict[str, Array]  # every field of `layout`, as whole numbers


def compact_observations(observations: ArrayLike) -> Array:
    """Observations as the int8 that `GameBatch.observe(compact=True)` gives."""
    array = np.asarray(observations)
    if array.shape[-1:] != (layout.OBSERVATION_SIZE,) or array.dtype.kind not in "fi":
        raise UnoError(
            f"An observation is {layout.OBSERVATION_SIZE} numbers, not {array.dtype} of shape "
            f'{array.shape}. From the AEC environment, pass observation["observation"].'
        )
    if array.dtype.kind == "i":
        return array.astype(np.int8, copy=False)
    compact: Array = (array / layout.UNITS + np.float32(0.5)).astype(np.int8)
    return compact


def decode_observation(observation: ArrayLike, rules: RulesLike = "classic") -> DecodedObservation:
    """The observation by names. `rules` supplies only the names of the colors."""
    resolved = Rules.resolve(rules)
    numbers = compact_observations(observation)
    if numbers.ndim != 1:
        raise UnoError(f"Decode one observation at a time, not an array of shape {numbers.shape}.")
    fields = {name: field.of(numbers).astype(np.int64) for name, field in layout.FIELDS.items()}
    players = int(fields["players"])
    if fields["top"].sum() != 1 or players < 2 or (numbers < 0).any():
        raise UnoError("These numbers are not an observation. Pass one before any normalization.")

    left, right = (cards_by_name(resolved, counts) for counts in fields["known"])
    kind, color = int(fields["top"].argmax()), int(fields["color"].argmax())
    top = color * RANK_COUNT + kind if kind < RANK_COUNT else WILD + kind - RANK_COUNT
    return DecodedObservation(
        hand=cards_by_name(resolved, fields["hand"]),
        top=resolved.actions[top],
        color=resolved.colors[color] if fields["color"].any() else None,
        phase=PHASES[int(fields["phase"].argmax())] if fields["phase"].any() else "over",
        direction=-1 if fields["counterclockwise"] else 1,
        hand_sizes=fields["hand_sizes"][:players].tolist(),
        draw_pile_size=int(fields["draw_pile"]),
        pending_draw=int(fields["pending_draw"]),
        known={1: left, players - 1: right},
        fields=fields,
    )
