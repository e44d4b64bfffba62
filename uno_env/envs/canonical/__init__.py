"""`view="canonical"`: an observation that is invariant to relabelling the colors and numbers.

Colors and numbers are sorted by their role in the position, and actions are renumbered to match.
The view is a pure function of a raw observation and its mask, so the engine, the records and every
other player know nothing of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...actions import ACTION_COUNT
from ...history import Context
from ...policy import Policy, checked_compact_inputs, forget, wants_context
from ...support.arrays import Array, whole_numbers
from ...support.errors import UnoError, choose, quoted
from .encode import encode
from .fields import FIELDS, SIZE

__all__ = ["FIELDS", "CanonicalPlayer", "CanonicalView", "canonical_view", "is_canonical"]

VIEWS = ("raw", "canonical")


def is_canonical(view: object) -> bool:
    """Check the `view` setting, and return whether it is "canonical"."""
    return choose("view", view, VIEWS) == "canonical"


class CanonicalView(NamedTuple):
    """A batch of canonical observations and masks, with the way back to raw action ids."""

    observations: Array
    masks: Array
    action_ids: Array  # [n, actions]: the raw id of each canonical action


def canonical_view(compact: Array, masks: Array) -> CanonicalView:
    """Convert compact (int8) raw observations and their masks to the canonical view.

    Nothing is checked here, so they must come from the engine or have been checked.
    """
    compact, masks = np.ascontiguousarray(compact, np.int8), np.ascontiguousarray(masks, np.int8)
    observations = np.empty((len(compact), SIZE), np.float32)
    view = CanonicalView(observations, np.empty_like(masks), np.empty_like(masks))
    encode(compact, masks, *view)
    return view


def raw_actions(action_ids: Array, actions: Array) -> Array:
    """Translate one canonical action for each row to its raw id.

    An id that does not exist stays as it is, to be refused as usual.
    """
    renumbered = action_ids[np.arange(len(actions)), actions % ACTION_COUNT]
    return np.where((actions >= 0) & (actions < ACTION_COUNT), renumbered, actions)


class CanonicalPlayer:
    """Wraps a policy that learned the canonical view, so that it plays in the raw one.

    Opponents, tournaments and records always use the raw view.

    Args:
        policy: An object whose `act(observations, masks, rng)` takes canonical observations
            `[n, 188]` and masks `[n, 79]`, and returns `[n]` canonical action ids.

    Raises:
        UnoError: If `policy` is a class, or has no `act`.
    """

    takes_compact = True

    def __init__(self, policy: Policy):
        if isinstance(policy, type) or not isinstance(policy, Policy):
            raise UnoError(
                "CanonicalPlayer takes an object with act(observations, masks, rng), "
                f"not {quoted(policy)}."
            )
        self.policy, self.wants_context = policy, wants_context(policy)

    def act(
        self, observations: ArrayLike, masks: ArrayLike, rng: np.random.Generator, *context: Context
    ) -> Array:
        """Ask the policy in the canonical view, and translate its actions back.

        Args:
            observations: Raw observations `[n, 494]`, as float32 or compact int8.
            masks: Raw masks `[n, 79]`, with 1 for each legal action.
            rng: The generator for the policy's random choices.
            *context: A `Context`, if the policy wants one. It is passed on with its raw ids.

        Returns:
            `[n]` raw action ids.

        Raises:
            UnoError: If the inputs are not raw observations and masks, or the policy does not
                return one integer for each row.
        """
        view = canonical_view(*checked_compact_inputs(observations, masks))
        answer = self.policy.act(view.observations, view.masks, rng, *context)
        actions = whole_numbers("actions", answer, len(view.masks)).astype(np.int64)
        return raw_actions(view.action_ids, actions)

    def forget(self, keys: Array) -> None:
        """Tell the policy, if it has a `forget`, that some games are over.

        Args:
            keys: The `Context.keys` of those games.
        """
        forget(self.policy, keys)

    def __repr__(self) -> str:
        return f"CanonicalPlayer({self.policy!r})"
