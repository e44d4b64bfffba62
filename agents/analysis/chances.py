"""The probability with which a player takes each action, which can differ from `probabilities`."""

import numpy as np

from uno_env.history import Context
from uno_env.support.arrays import Array

from ..players.faults import PlayerFault
from ..players.player import Player
from ..players.text import TextPlayer
from .search import SearchPlayer

_WAY_OUT = "Give it action_chances(observations, masks), which returns how often act takes each."
# The most standard errors by which moves may differ from their stated probabilities. An honest
# player all but never exceeds it.
_MOST_SURPRISE = 6.5


def true_chances(
    player: Player, compact: Array, masks: Array, context: Context | None, seed: int
) -> Array:
    """Return the probability with which the player takes each action, `[n, actions]`.

    What a user's player states is tested against the moves that it makes. Raises `PlayerFault` if
    they disagree, or if the probabilities cannot be known.
    """
    if isinstance(player.policy, SearchPlayer | TextPlayer):
        rests_on = (
            "random deals" if isinstance(player.policy, SearchPlayer) else "a model's replies"
        )
        raise PlayerFault(f"cannot tell its chances of each move, which rest on {rests_on}.")
    if player.action_chances and type(player.policy).__module__.startswith("uno_"):
        return stated_chances(player, compact, masks, context)
    rng, again = np.random.default_rng(seed), context and context.again()
    untouched = rng.bit_generator.state
    taken = _taken(player.act(compact, masks, rng, context), masks)
    method = "action_chances" if player.action_chances else "probabilities"
    if method != "action_chances" and rng.bit_generator.state == untouched:
        repeated = player.act(compact, masks, np.random.default_rng(seed + 1), again)
        if np.array_equal(_taken(repeated, masks), taken):
            return taken
    if not (player.action_chances or player.probabilities):
        raise PlayerFault(f"moves at random, and cannot tell its chances of each move. {_WAY_OUT}")
    chances = stated_chances(player, compact, masks, again, method)
    if not _could_give(chances, taken):
        raise PlayerFault(f"does not move as its {method} say. {_WAY_OUT}")
    return chances


def stated_chances(
    player: Player,
    compact: Array,
    masks: Array,
    context: Context | None,
    method: str = "action_chances",
) -> Array:
    """Return what the player's `method` states, checked to be a distribution over legal moves."""
    chances = np.asarray(player.ask(method, compact, masks, context), np.float64)
    if not (
        chances.shape == masks.shape
        and ((chances >= 0) & (chances <= 2 * masks)).all()
        and np.allclose(chances.sum(axis=1), 1, atol=1e-3)
    ):
        raise PlayerFault(f"failed: each row of its {method} must share 1 among the legal actions.")
    exact: Array = chances / chances.sum(axis=1, keepdims=True)
    return exact


def _taken(actions: Array, masks: Array) -> Array:
    """Return the actions as one-hot rows, or raise `PlayerFault` if any is illegal."""
    taken: Array = np.reshape(actions, (-1, 1)) == np.arange(masks.shape[1])
    if taken.shape != masks.shape or not (taken & (masks != 0)).any(axis=1).all():
        raise PlayerFault("did not return one legal action for each row.")
    return taken.astype(np.float64)


def _could_give(chances: Array, taken: Array) -> bool:
    """Whether the one-hot actions `taken` are a plausible sample from `chances`.

    This tests how often each action was taken, and how likely the taken ones were said to be.
    """
    said, expected = (chances * taken).sum(axis=1), (chances**2).sum(axis=1)
    gaps = np.append((taken - chances).sum(axis=0), (said - expected).sum())
    spreads = np.append((chances * (1 - chances)).sum(0), ((chances**3).sum(1) - expected**2).sum())
    return bool(said.all() and (abs(gaps) < _MOST_SURPRISE * np.sqrt(spreads + 1)).all())
