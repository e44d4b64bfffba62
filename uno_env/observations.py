"""Decoding an observation into names, and converting it to the compact int8 form."""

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
    """One seat's observation, by names. Seats are relative: the observer is 0, then clockwise.

    Attributes:
        hand: The observer's cards.
        top: The top card of the discard pile.
        color: The current color, or None until an opening wild card's color is named.
        phase: One of `actions.PHASES`. Another seat's `drawn` or `jump` shows as `play`.
        direction: 1 for clockwise, or -1.
        hand_sizes: The number of cards that each seat holds.
        draw_pile_size: The number of cards in the draw pile.
        pending_draw: The number of cards that the next player is about to draw.
        known: The cards known to be in the hands of the neighbors, seats 1 and `players - 1`.
        fields: Every field of `layout.FIELDS`, as whole numbers in the field's shape.
    """

    hand: list[str]
    top: str
    color: str | None
    phase: str
    direction: int
    hand_sizes: list[int]
    draw_pile_size: int
    pending_draw: int
    known: dict[int, list[str]]
    fields: dict[str, Array]


def compact_observations(observations: ArrayLike) -> Array:
    """Convert observations to the unscaled int8 that `GameBatch.observe(compact=True)` gives."""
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
    """Read one observation back into the names of cards, colors and phases.

    Args:
        observation: `[494]`, float32 or compact int8, before any normalization.
        rules: The game's rules, which supply only the names of the colors.

    Returns:
        A `DecodedObservation`, with `hand`, `top`, `color`, `phase`, `hand_sizes` and more.

    Raises:
        UnoError: If the array is not a single observation.
    """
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
