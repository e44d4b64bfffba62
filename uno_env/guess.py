"""Games that fit an observation, for players that search without seeing hidden cards."""

import numpy as np
from numpy.typing import ArrayLike

from . import layout
from .batch import GameBatch
from .cards import CARD_COUNT, WILD
from .engine.guess import deal_to_fit
from .engine.state import Array
from .errors import UnoError
from .policy import checked_inputs, no_legal_action
from .rules import Rules, RulesLike
from .view import COMPACT_HIGHS, compact_observations


def guess_games(
    rules: RulesLike,
    observations: ArrayLike,
    masks: ArrayLike,
    seed: ArrayLike | None = None,
    hunches: ArrayLike | None = None,
) -> GameBatch:
    """One game for each observation of a seat to move, which sits at seat 0.

    Hidden cards fit the known cards and hand sizes, and seldom match what their holder drew on.
    `hunches`, `[n, cards]`, weighs the next player's unknown cards in place of the colors drawn on.
    The batch skips forced decisions and does not deal again.
    """
    table = Rules.resolve(rules)
    rows, legal = checked_inputs(observations, masks)
    seen = compact_observations(rows)
    weights = np.ones((len(seen), 0)) if hunches is None else np.array(hunches, float, order="C")
    if hunches is not None and weights.shape != (len(seen), CARD_COUNT):
        raise UnoError(f"hunches must have shape {(len(seen), CARD_COUNT)}, not {weights.shape}.")
    if not np.isfinite(weights).all():
        raise UnoError("hunches must be finite numbers.")
    if not legal.any(axis=1).all():
        raise no_legal_action(int(legal.any(axis=1).argmin()))
    games = GameBatch(table, len(seen), seed, auto_reset=False, skip_forced=True)
    if not _could_arise(seen, legal, games).all():
        raise UnoError(f"These are not observations and masks of a game under the rules {table}.")
    deal_to_fit(games._records, seen, legal, weights)
    return games


def _could_arise(seen: Array, legal: Array, games: GameBatch) -> Array:
    """The sums that keep the kernel, which checks no bounds, inside its arrays."""

    def field(name: str) -> Array:
        return layout.FIELDS[name].of(seen)

    players, hand, unseen = games.players, field("hand"), field("unseen")
    options = games.observe([0], compact=True)[0][0, layout.FIRST_OPTION :]
    known = field("known")[:, : players - 1]
    sizes = field("hand_sizes")[:, :players]
    fits: Array = (
        (seen[:, layout.FIRST_OPTION :] == options).all(axis=1)
        & (seen.view(np.uint8) <= COMPACT_HIGHS).all(axis=1)
        & (hand + unseen <= np.array(games.rules.deck, np.int8)).all(axis=1)
        & (known.sum(axis=1, dtype=np.int8) <= unseen).all(axis=1)
        & (sizes[:, 1:].sum(axis=1) + field("draw_pile") == unseen.sum(axis=1))
        & ((legal[:, :CARD_COUNT] != 0) <= hand).all(axis=1)
        & (np.maximum(field("last_player"), field("silent_seat")) <= players)
        & (field("top").sum(axis=1) == 1)
        & (field("color").any(axis=1) | field("top")[:, WILD - CARD_COUNT :].any(axis=1))
    )
    return fits
