"""The `Policy` protocol, the scripted baseline players, and the adapter that calls any policy."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .actions import ACTION_COUNT
from .engine.scripted import SCRIPTED_PLAYERS, choose_actions, write_chances
from .engine.state import NOBODY
from .history import Context, given
from .layout import OBSERVATION_SIZE, PLAYERS, UNITS
from .observations import COMPACT_HIGHS, compact_observations
from .support.arrays import Array
from .support.errors import UnoError, choose


@runtime_checkable
class Policy(Protocol):
    """The interface of a player: any object with this `act` method.

    A player may also set `wants_context = True` to get a `Context` as a fourth argument of `act`,
    define `forget(keys)` to learn that the games with those context keys are over, and set
    `takes_compact = True` if it also reads compact int8 observations.
    """

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        """Choose an action for each of `n` decisions.

        Args:
            observations: `[n, 494]` float32, each of a seat that is to move.
            masks: `[n, 79]` int8, with 1 for each legal action.
            rng: The source of all the player's randomness.

        Returns:
            `[n]` legal action ids.
        """


def checked_inputs(observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Check a policy's inputs, and return them contiguous: float32 or compact, and int8 masks."""
    rows, legal = np.asarray(observations), np.asarray(masks)
    if rows.shape[1:] != (OBSERVATION_SIZE,) or legal.shape != (len(rows), ACTION_COUNT):
        raise UnoError(
            f"A policy takes observations of shape (n, {OBSERVATION_SIZE}) and masks of shape "
            f"(n, {ACTION_COUNT}), not {rows.shape} and {legal.shape}. For one game, pass "
            "observation[None] and mask[None]."
        )
    dtype = np.int8 if rows.dtype == np.int8 else np.float32
    return _plain_array(rows, dtype), _plain_array(legal, np.int8)


def checked_compact_inputs(observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """Check a policy's inputs, and return compact observations and the masks.

    The range of each entry is checked too, because kernels use some entries as indices.
    """
    rows, legal = checked_inputs(observations, masks)
    compact = compact_observations(rows)
    highest = compact.view(np.uint8) if len(compact) < 2 else compact.view(np.uint8).max(axis=0)
    # For one row, counting is several times faster than `any`.
    if np.count_nonzero(highest > COMPACT_HIGHS) or np.count_nonzero(compact[:, PLAYERS] < 2):
        raise UnoError("These numbers are not observations. Pass them before any normalization.")
    return compact, legal


def no_legal_action(row: int) -> UnoError:
    """Return the error for an all-zero mask in `row`."""
    return UnoError(f"Mask {row} has no legal action. Ask only the seat that is to move.")


def _plain_array(array: Array, dtype: type[np.generic]) -> Array:
    """Return a writable, contiguous array of `dtype`. Numba would compile anew for any other."""
    return array if array.dtype == dtype and array.flags.carray else array.astype(dtype, order="C")


class ScriptedPlayer:
    """A baseline player with a fixed strategy, which can play under any rules.

    Args:
        name: `"random"` takes any legal action. `"casual"` plays any card that is no bluff.
            `"saver"` keeps its wild cards for last. `"greedy"` does too, and prefers action cards
            and then its longest color.

    Raises:
        UnoError: If the name is none of these.
    """

    def __init__(self, name: str):
        self.name = choose("scripted player", name, SCRIPTED_PLAYERS)
        self._style = SCRIPTED_PLAYERS.index(self.name)

    def act(
        self, observations: ArrayLike, masks: ArrayLike, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """Choose an action for each of `n` decisions.

        Args:
            observations: `[n, 494]`, float32 or compact int8, each of a seat that is to move.
            masks: `[n, 79]`, with 1 for each legal action.
            rng: Breaks ties between the actions that the strategy likes best.

        Returns:
            `[n]` legal action ids.

        Raises:
            UnoError: If a shape is wrong, or a mask has no legal action.
        """
        rows, legal = checked_inputs(observations, masks)
        actions = np.empty(len(rows), np.int64)
        stuck = choose_actions(self._style, rows, legal, rng.random(len(rows)), actions)
        if stuck != NOBODY:
            raise no_legal_action(stuck)
        return actions

    def action_chances(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """Return the probability with which `act` takes each action.

        Args:
            observations: `[n, 494]`, float32 or compact int8.
            masks: `[n, 79]`, with 1 for each legal action.

        Returns:
            `[n, 79]` probabilities. A row with no legal action is all zero.
        """
        rows, legal = checked_inputs(observations, masks)
        chances = np.zeros(legal.shape)
        write_chances(self._style, rows, legal, chances)
        return chances

    def __repr__(self) -> str:
        return f"ScriptedPlayer({self.name!r})"


class Adapter:
    """Calls any policy in one way: with compact observations, masks, and a context or None.

    The policy gets floats unless it has `takes_compact`, the context only if it has
    `wants_context`, and arrays of its own, which it may overwrite.
    """

    def __init__(self, policy: Any):
        self.policy, self.wants_context = policy, wants_context(policy)
        self._takes_compact = (
            type(policy) is ScriptedPlayer or getattr(policy, "takes_compact", False) is True
        )

    def act(
        self, compact: Array, masks: Array, rng: np.random.Generator, context: Context | None = None
    ) -> Array:
        """Return the policy's `[n]` actions, unchecked, for `[n, 494]` int8 observations."""
        actions: Array = self.ask("act", compact, masks, context, rng)
        return actions

    def ask(
        self, method: str, compact: Array, masks: Array, context: Context | None, *more: Any
    ) -> Any:
        """Return `policy.method(observations, masks, *more, context)`, in the policy's own form."""
        observations = compact.copy() if self._takes_compact else compact * UNITS
        last = given(context) if self.wants_context else ()
        return getattr(self.policy, method)(observations, masks.copy(), *more, *last)

    def forget(self, keys: Array) -> None:
        """Tell the policy that the games with these context keys are over."""
        forget(self.policy, keys)


def wants_context(policy: object) -> bool:
    """Whether the policy takes a `Context` as its last argument."""
    return bool(getattr(policy, "wants_context", False))


def forget(policy: object, keys: Array) -> None:
    """Tell the policy that the games with these context keys are over, if it has `forget`."""
    if len(keys) and hasattr(policy, "forget"):
        policy.forget(keys)
