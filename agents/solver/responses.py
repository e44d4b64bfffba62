"""`uno_agents.exploitability`: the exact best response to a player."""

import contextlib

import numpy as np

from uno_env import Policy, Rules, UnoError, tree
from uno_env.history import Context, first_key, named_events
from uno_env.policy import forget
from uno_env.rules import RulesLike
from uno_env.support.arrays import Array

from ..players.chances import stated_chances, true_chances
from ..players.faults import Trouble
from ..players.guest import Guest, invite
from ..players.loader import Player, spec_or_note
from ..players.protocols import HasProbabilities
from .form import SmallGame
from .passes import best_response


def exploitability(
    player: Player, rules: RulesLike = "tiny", *, sampled: bool = False, trust_code: bool = False
) -> float:
    """Return the exact best response's win rate less a half, as the mean of both seats.

    It is 0 at an equilibrium. The response has perfect recall, and a game that is cut off counts as
    half a win. `player` is a spec or an object, and `rules` a small table for two.

    The player is scored as it acts, and a trained one mostly takes its likeliest move. With
    `sampled`, it is scored as if it drew each move by its `probabilities`, if it has them.
    """
    table = Rules.resolve(rules)
    tree.estimated_histories(table)
    with contextlib.closing(invite(spec_or_note(player), player, table, trust_code)) as guest:
        return sum(edges_over(guest, SmallGame(table), sampled)) / 2


def edges_over(guest: Guest, game: SmallGame, sampled: bool = False) -> list[float]:
    """What a best response wins above a half, in seat 0 and in seat 1."""
    chances, has_memory = [np.ones(1)], guest.facts.wants_context
    for part in tree.walk(game.rules, game.is_first, game.longest * has_memory):
        if rows := len(part.masks):
            context = _context(part, game.rules) if has_memory else None
            seen = part.observations, part.masks, context, len(chances), sampled
            try:
                chances.append(guest.run_again_if_killed(_legal_chances, *seen, decisions=rows))
            except Trouble as trouble:
                raise UnoError(f"{guest.label} {trouble}") from trouble.__cause__
    return edges(game, np.concatenate(chances))


def edges(game: SmallGame, policy: Array) -> list[float]:
    return [best_response(game.form, policy, seat) for seat in range(2)]


def _context(part: tree.Part, rules: Rules) -> Context:
    """Each row is a game of its own, told from its start."""
    rows = len(part.seats)
    return Context(
        first_key() + np.arange(rows),
        part.seats,
        part.events[:, : np.count_nonzero(part.events[:, :, 0].any(axis=0))],
        [rules] * rows,
        lambda row: named_events(part.events[row], int(part.seats[row]), rules),
    )


def _legal_chances(
    player: Policy, compact: Array, masks: Array, context: Context | None, seed: int, sampled: bool
) -> Array:
    """This runs where the player is."""
    if sampled and isinstance(player, HasProbabilities):
        chances = stated_chances(player, compact, masks, context, "probabilities")
    else:
        chances = true_chances(player, compact, masks, context, seed)
    if context is not None:
        forget(player, context.keys)
    legal: Array = chances[masks != 0]
    return legal
