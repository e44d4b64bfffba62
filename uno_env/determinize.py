"""Games that fit an observation, for players that search without seeing hidden cards."""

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
from .support.errors import UnoError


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
    """One game for each observation of a seat to move, which sits at seat 0.

    Hidden cards fit the known cards and hand sizes, and seldom match what their holder drew on.
    `beliefs`, `[n, cards]`, weighs the next player's unknown cards in place of the colors drawn on.
    The batch does not deal again. With `events`, each history begins at the position.
    """
    resolved = Rules.resolve(rules)
    rows, legal = checked_inputs(observations, masks)
    compact = compact_observations(rows)
    weights = np.ones((len(compact), 0)) if beliefs is None else np.array(beliefs, float, order="C")
    if beliefs is not None and weights.shape != (len(compact), CARD_COUNT):
        raise UnoError(
            f"beliefs must have shape {(len(compact), CARD_COUNT)}, not {weights.shape}."
        )
    if not np.isfinite(weights).all():
        raise UnoError("beliefs must be finite numbers.")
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


def _could_arise(compact: Array, legal: Array, games: GameBatch) -> Array:
    """The sums that keep the kernel, which checks no bounds, inside its arrays."""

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
