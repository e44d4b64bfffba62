"""`uno_agents.exploitability`: the exact best response to a player."""

import contextlib

import numpy as np

from uno_env import Rules, UnoError, tree
from uno_env.history import Context, first_key, named_events
from uno_env.rules import RulesLike
from uno_env.support.arrays import Array

from ...players.faults import PlayerFault
from ...players.loader import PlayerLike, load_player
from ...players.player import Player
from ..chances import stated_chances, true_chances
from .form import SmallGame
from .passes import best_response


def exploitability(
    player: PlayerLike,
    rules: RulesLike = "tiny",
    *,
    sampled: bool = False,
    trust_code: bool = False,
) -> float:
    """Return the win rate of the exact best response to a player, less 0.5.

    The best response has perfect recall, and a game that is cut off counts as half a win.

    Args:
        player: A spec that `load` takes, the path of a run or checkpoint, or an object with `act`.
        rules: A single round for two that is small enough to enumerate, such as "tiny" or "small".
        sampled: Score the player as if it drew each move from its `probabilities`, if it has them.
            By default it is scored as it acts, and a trained one mostly takes its likeliest move.
        trust_code: Allow a run of a user's model to execute the code that is stored with it.

    Returns:
        The mean over both seats, which is 0 at an equilibrium and at most 0.5.

    Raises:
        UnoError: If the table cannot be solved exactly, if the player fails, or if its chance of
            each move cannot be known, as for a search or a text player.
    """
    table = Rules.resolve(rules)
    tree.estimated_histories(table)
    with contextlib.closing(load_player(player, table, trust_code)) as loaded:
        return sum(edges_over(loaded, SmallGame(table), sampled)) / 2


def edges_over(player: Player, game: SmallGame, sampled: bool = False) -> list[float]:
    """Return the win rate, less 0.5, of a best response to the player, in seat 0 and in seat 1."""
    chances, has_memory = [np.ones(1)], player.wants_context
    for part in tree.walk(game.rules, game.is_first, game.longest * has_memory):
        if rows := len(part.masks):
            context = _context(part, game.rules) if has_memory else None
            seen = part.observations, part.masks, context, len(chances), sampled
            try:
                chances.append(player.call(_legal_chances, *seen, decisions=rows))
            except PlayerFault as fault:
                raise UnoError(f"{player.label} {fault}") from fault.__cause__
    return edges(game, np.concatenate(chances))


def edges(game: SmallGame, policy: Array) -> list[float]:
    """Return the same as `edges_over`, for a policy that is given as `[sequences]`."""
    return [best_response(game.form, policy, seat) for seat in range(2)]


def _context(part: tree.Part, rules: Rules) -> Context:
    """Return the context for a player with a memory: each row is a new game with its history."""
    rows = len(part.seats)
    return Context(
        first_key() + np.arange(rows),
        part.seats,
        part.events[:, : np.count_nonzero(part.events[:, :, 0].any(axis=0))],
        [rules] * rows,
        lambda row: named_events(part.events[row], int(part.seats[row]), rules),
    )


def _legal_chances(
    player: Player, compact: Array, masks: Array, context: Context | None, seed: int, sampled: bool
) -> Array:
    """Return the probabilities of all rows' legal actions, flattened, in the player's process."""
    if sampled and player.probabilities:
        chances = stated_chances(player, compact, masks, context, "probabilities")
    else:
        chances = true_chances(player, compact, masks, context, seed)
    if context is not None:
        player.forget(context.keys)
    legal: Array = chances[masks != 0]
    return legal
