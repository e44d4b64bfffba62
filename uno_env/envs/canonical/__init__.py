"""`view="canonical"`: positions that differ only in the names of colors and numbers look alike.

The view is a pure function of a raw observation and its mask, so the engine, the records and
every other player know nothing of it.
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
    return choose("view", view, VIEWS) == "canonical"


class CanonicalView(NamedTuple):
    observations: Array
    masks: Array
    action_ids: Array  # [n, actions]: the raw id of each canonical action


def canonical_view(compact: Array, masks: Array) -> CanonicalView:
    """From compact observations that the engine gave, or that have been checked."""
    observations = np.empty((len(compact), SIZE), np.float32)
    view = CanonicalView(observations, np.empty_like(masks), np.empty(masks.shape, np.int8))
    encode(compact, masks, *view)
    return view


def raw_actions(action_ids: Array, actions: Array) -> Array:
    """One for each row. An id that does not exist stays as it is, to be refused as usual."""
    renumbered = action_ids[np.arange(len(actions)), actions % ACTION_COUNT]
    return np.where((actions >= 0) & (actions < ACTION_COUNT), renumbered, actions)


class CanonicalPlayer:
    """Makes an ordinary player of one whose `act` sees and answers in the canonical view."""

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
        view = canonical_view(*checked_compact_inputs(observations, masks))
        answer = self.policy.act(view.observations, view.masks, rng, *context)
        actions = whole_numbers("actions", answer, len(view.masks)).astype(np.int64)
        return raw_actions(view.action_ids, actions)

    def forget(self, keys: Array) -> None:
        forget(self.policy, keys)

    def __repr__(self) -> str:
        return f"CanonicalPlayer({self.policy!r})"
