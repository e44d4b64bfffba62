"""Converting stored raw observations, such as a dataset's, to the canonical view."""

import numpy as np
from numpy.typing import ArrayLike

from ..actions import ACTION_COUNT
from ..layout import OBSERVATION_SIZE, UNITS
from ..observations import compact_observations
from ..policy import checked_compact_inputs
from ..support.arrays import Array
from ..support.errors import UnoError
from .canonical import CanonicalView, canonical_view


def to_canonical(observations: ArrayLike, masks: ArrayLike) -> CanonicalView:
    """Convert raw observations and masks to what `view="canonical"` shows.

    Args:
        observations: `[n, 494]`, as floats or as compact integers, before any normalization. One
            `[494]` observation, or more leading dimensions, give results of those dimensions.
        masks: `[n, 79]`, true or 1 for each legal action.

    Returns:
        The named tuple `(observations, masks, action_ids)`: float32 `[n, 188]`, int8 `[n, 79]` and
        int64 `[n, 79]`. `action_ids[row, a]` is the raw id of the view's action `a`. The other way
        round, raw `actions` are `(action_ids == actions[:, None]).argmax(1)` in the view.

    Raises:
        UnoError: If the inputs are not raw observations with a mask for each.
    """
    raw, legal = np.asarray(observations), np.asarray(masks)
    with np.errstate(invalid="ignore", over="ignore"):  # such numbers are refused below
        compact = compact_observations(raw)
        is_exact = abs((raw / UNITS if raw.dtype.kind == "f" else raw) - compact) < 0.25
    if not is_exact.all():
        raise UnoError("These numbers are not observations. Pass them before any normalization.")
    leading = raw.shape[:-1]
    if legal.shape != (*leading, ACTION_COUNT):
        raise UnoError(
            f"Observations of shape {raw.shape} need masks of shape {(*leading, ACTION_COUNT)}, "
            f"not {legal.shape}."
        )
    if not ((legal == 0) | (legal == 1)).all():
        raise UnoError("A mask holds 1 for each legal action and 0 for the others, and no more.")
    rows = compact.reshape(-1, OBSERVATION_SIZE), legal.reshape(-1, ACTION_COUNT)
    view = canonical_view(*checked_compact_inputs(*rows))
    parts: list[Array] = [view.observations, view.masks, view.action_ids.astype(np.int64)]
    return CanonicalView(*(each.reshape(*leading, each.shape[1]) for each in parts))
