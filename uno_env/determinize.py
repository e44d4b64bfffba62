"""Determinization: full games that fit an observation, for search without hidden cards."""

import numpy as np
from numpy.typing import ArrayLike

from . import layout
from .batch import GameBatch
from .cards import CARD_COUNT, WILD
from .engine.determinize import deal_to_fit
from .observations import COMPACT_HIGHS, compact_observations
from .policy import checked_inputs, no_legal_action
from .rules import Rules, RulesLike
from .support.arrays import Array
from .support.errors import UnoError, quoted


def determinize(
    rules: RulesLike,
    observations: ArrayLike,
    masks: ArrayLike,
    seed: ArrayLike | None = None,
    beliefs: ArrayLike | None = None,
    *,
    events: bool = False,
    skip_forced: bool = True,
) -> GameBatch:
    """Deal the hidden cards at random to make one full game that fits each observation.

    The hidden cards fit the known cards and the hand sizes. A card is less likely to go to a seat
    that drew when the card's color or rank was on top.

    Args:
        rules: The rules of the observed games, in any form that `Rules.resolve` takes.
        observations: `[n, 494]`, float32 or compact int8, each of a seat that is to move.
        masks: `[n, 79]`, the action masks of those seats.
        seed: One number, one for each game, or None for a fresh one.
        beliefs: `[n, 60]` weights for the next player's unknown cards. They replace the evidence
            from the colors on which that player drew.
        events: Whether the batch keeps events. Each history then begins at the position.
        skip_forced: Whether a step also takes each following decision that has one legal action.

    Returns:
        A `GameBatch` of `n` games with the observer at seat 0. Finished games are not dealt again.

    Raises:
        UnoError: If a shape is wrong, a mask is empty, or the inputs do not fit the rules.
    """
    resolved = Rules.resolve(rules)
    rows, legal = checked_inputs(observations, masks)
    compact = compact_observations(rows)
    weights = _checked_beliefs(beliefs, len(compact))
    if not legal.any(axis=1).all():
        raise no_legal_action(int(legal.any(axis=1).argmin()))
    games = GameBatch(resolved, len(compact), seed, auto_reset=False, skip_forced=skip_forced)
    if not _could_arise(compact, legal, games).all():
        raise UnoError(
            f"These are not observations and masks of a game under the rules {resolved}."
        )
    deal_to_fit(games._memory, compact, legal, weights)
    if events:
        games._keep_events()
    return games


def _checked_beliefs(beliefs: ArrayLike | None, count: int) -> Array:
    """Return `beliefs` as `[count, 60]` floats, or as `[count, 0]` for None."""
    if beliefs is None:
        return np.ones((count, 0))
    try:
        weights = np.array(beliefs, float, order="C")
    except (TypeError, ValueError):
        raise UnoError(f"beliefs must be an array of numbers, not {quoted(beliefs)}.") from None
    if weights.shape != (count, CARD_COUNT):
        raise UnoError(f"beliefs must have shape {(count, CARD_COUNT)}, not {weights.shape}.")
    if not np.isfinite(weights).all():
        raise UnoError("beliefs must be finite numbers.")
    return weights


def _could_arise(compact: Array, legal: Array, games: GameBatch) -> Array:
    """Return whether each observation and mask is consistent with the rules of `games`.

    These checks keep `deal_to_fit`, which checks no bounds, inside its arrays.
    """

    def field(name: str) -> Array:
        return layout.FIELDS[name].of(compact)

    players, hand, unseen = games.players, field("hand"), field("unseen")
    options = games.observe([0], compact=True)[0][0, layout.FIRST_OPTION :]
    known = field("known")[:, : players - 1]
    sizes = field("hand_sizes")[:, :players]
    fits: Array = (
        (compact[:, layout.FIRST_OPTION :] == options).all(axis=1)
        & (compact.view(np.uint8) <= COMPACT_HIGHS).all(axis=1)
        & (hand + unseen <= np.array(games.rules.deck, np.int8)).all(axis=1)
        & (known.sum(axis=1, dtype=np.int8) <= unseen).all(axis=1)
        & (sizes[:, 1:].sum(axis=1) + field("draw_pile") == unseen.sum(axis=1))
        & ((legal[:, :CARD_COUNT] != 0) <= hand).all(axis=1)
        & (np.maximum(field("last_player"), field("silent_seat")) <= players)
        & (field("top").sum(axis=1) == 1)
        & (field("color").any(axis=1) | field("top")[:, WILD - CARD_COUNT :].any(axis=1))
    )
    return fits
