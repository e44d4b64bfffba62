"""The probability with which a player takes each action, which can differ from `probabilities`."""

import numpy as np

from uno_env import Policy, layout
from uno_env.history import Context, given
from uno_env.policy import takes_compact
from uno_env.support.arrays import Array

from ..analysis.playouts import ask
from ..analysis.search import SearchPlayer
from .faults import Trouble
from .protocols import HasActionChances, HasProbabilities
from .text import TextPlayer

_WAY_OUT = "Give it action_chances(observations, masks), which returns how often act takes each."
# The most standard errors by which moves may differ from their stated probabilities. An honest
# player all but never exceeds it.
_MOST_SURPRISE = 6.5


def true_chances(
    player: Policy, compact: Array, masks: Array, context: Context | None, seed: int
) -> Array:
    """Return the probability with which the player takes each action, `[n, actions]`.

    What a user's player states is tested against the moves that it makes. Raises `Trouble` if they
    disagree, or if the probabilities cannot be known.
    """
    if isinstance(player, SearchPlayer | TextPlayer):
        rests_on = "random deals" if isinstance(player, SearchPlayer) else "a model's replies"
        raise Trouble(f"cannot tell its chances of each move, which rest on {rests_on}.")
    if isinstance(player, HasActionChances) and type(player).__module__.startswith("uno_"):
        return stated_chances(player, compact, masks, context)
    rng, again = np.random.default_rng(seed), context and context.again()
    untouched = rng.bit_generator.state
    taken = _taken(ask(player, compact, masks, rng, context), masks)
    method = "action_chances" if isinstance(player, HasActionChances) else "probabilities"
    if method != "action_chances" and rng.bit_generator.state == untouched:
        repeated = ask(player, compact, masks, np.random.default_rng(seed + 1), again)
        if np.array_equal(_taken(repeated, masks), taken):
            return taken
    if not isinstance(player, HasActionChances | HasProbabilities):
        raise Trouble(f"moves at random, and cannot tell its chances of each move. {_WAY_OUT}")
    chances = stated_chances(player, compact, masks, again, method)
    if not _could_give(chances, taken):
        raise Trouble(f"does not move as its {method} say. {_WAY_OUT}")
    return chances


def stated_chances(
    player: Policy,
    compact: Array,
    masks: Array,
    context: Context | None,
    method: str = "action_chances",
) -> Array:
    """Return what the player's `method` states, checked to be a distribution over legal moves."""
    seen = compact if takes_compact(player) else compact * layout.UNITS
    chances = np.asarray(getattr(player, method)(seen, masks.copy(), *given(context)), np.float64)
    if not (
        chances.shape == masks.shape
        and ((chances >= 0) & (chances <= 2 * masks)).all()
        and np.allclose(chances.sum(axis=1), 1, atol=1e-3)
    ):
        raise Trouble(f"failed: each row of its {method} must share 1 among the legal actions.")
    exact: Array = chances / chances.sum(axis=1, keepdims=True)
    return exact


def _taken(actions: Array, masks: Array) -> Array:
    """Return the actions as one-hot rows, or raise `Trouble` if any is illegal."""
    taken: Array = np.reshape(actions, (-1, 1)) == np.arange(masks.shape[1])
    if taken.shape != masks.shape or not (taken & (masks != 0)).any(axis=1).all():
        raise Trouble("did not return one legal action for each row.")
    return taken.astype(np.float64)


def _could_give(chances: Array, taken: Array) -> bool:
    """Whether the one-hot actions `taken` are a plausible sample from `chances`.

    This tests how often each action was taken, and how likely the taken ones were said to be.
    """
    said, expected = (chances * taken).sum(axis=1), (chances**2).sum(axis=1)
    gaps = np.append((taken - chances).sum(axis=0), (said - expected).sum())
    spreads = np.append((chances * (1 - chances)).sum(0), ((chances**3).sum(1) - expected**2).sum())
    return bool(said.all() and (abs(gaps) < _MOST_SURPRISE * np.sqrt(spreads + 1)).all())
