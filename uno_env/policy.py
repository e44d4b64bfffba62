"""What every player looks like, and the scripted ones."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .actions import ACTION_COUNT
from .engine.scripted import SCRIPTED_PLAYERS, choose_actions, write_chances
from .engine.state import NOBODY
from .history import Context, given
from .layout import OBSERVATION_SIZE, PLAYERS
from .observations import COMPACT_HIGHS, compact_observations
from .support.arrays import Array
from .support.errors import UnoError, choose


@runtime_checkable
class Policy(Protocol):
    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        """One legal action id for each row, with all randomness taken from `rng`.

        A player with `wants_context = True` gets a `Context` as a fourth argument.
        """


def checked_inputs(observations: ArrayLike, masks: ArrayLike) -> tuple[Array, Array]:
    """A policy's inputs as contiguous arrays. Observations are float32 unless they are compact."""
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
    """A policy's inputs, compact, for kernels that use some of their numbers as indices."""
    rows, legal = checked_inputs(observations, masks)
    compact = compact_observations(rows)
    # For one row, counting is several times faster than `any`.
    too_high, too_few = compact.view(np.uint8) > COMPACT_HIGHS, compact[:, PLAYERS] < 2
    if np.count_nonzero(too_high) or np.count_nonzero(too_few):
        raise UnoError("These numbers are not observations. Pass them before any normalization.")
    return compact, legal


def no_legal_action(row: int) -> UnoError:
    return UnoError(f"Mask {row} has no legal action. Ask only the seat that is to move.")


def _plain_array(array: Array, dtype: type[np.generic]) -> Array:
    """Numba compiles anew for an array that is read-only or strided."""
    return array if array.dtype == dtype and array.flags.carray else array.astype(dtype, order="C")


class ScriptedPlayer:
    """One of the yardsticks: `random`, `casual`, `saver` or `greedy`."""

    def __init__(self, name: str):
        self.name = choose("scripted player", name, SCRIPTED_PLAYERS)
        self._style = SCRIPTED_PLAYERS.index(self.name)

    def act(
        self, observations: ArrayLike, masks: ArrayLike, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        rows, legal = checked_inputs(observations, masks)
        actions = np.empty(len(rows), np.int64)
        stuck = choose_actions(self._style, rows, legal, rng.random(len(rows)), actions)
        if stuck != NOBODY:
            raise no_legal_action(stuck)
        return actions

    def action_chances(self, observations: ArrayLike, masks: ArrayLike) -> Array:
        """`[n, actions]`: how often `act` takes each."""
        rows, legal = checked_inputs(observations, masks)
        chances = np.zeros(legal.shape)
        write_chances(self._style, rows, legal, chances)
        return chances

    def __repr__(self) -> str:
        return f"ScriptedPlayer({self.name!r})"


def takes_compact(player: Policy) -> bool:
    """Whether the player has said that it also reads compact observations, which are faster."""
    return type(player) is ScriptedPlayer or getattr(player, "takes_compact", False) is True


def wants_context(player: object) -> bool:
    return bool(getattr(player, "wants_context", False))


def forget(player: object, keys: Array) -> None:
    """Tell the player that these games are over, if it cares."""
    if len(keys) and hasattr(player, "forget"):
        player.forget(keys)


def act(
    player: Policy,
    observations: Array,
    masks: Array,
    rng: np.random.Generator,
    context: Context | None,
) -> Array:
    return player.act(observations, masks, rng, *given(context))
