"""`uno_agents.exploitability`: the exact best response to a player."""

import contextlib

import numpy as np

from uno_env import Policy, Rules, UnoError, tree
from uno_env.history import Context, first_key, named_events
from uno_env.policy import forget
from uno_env.rules import RulesLike
from uno_env.support.arrays import Array

from ..players.chances import true_chances
from ..players.faults import Trouble
from ..players.guest import Guest, invite
from ..players.loader import Player, spec_or_note
from .form import SmallGame
from .passes import best_response


def exploitability(player: Player, rules: RulesLike = "tiny", *, trust_code: bool = False) -> float:
    """A best response's win rate less a half, as the mean of both seats. It is 0 at equilibrium.

    The response has perfect recall. A game that is cut off counts as half a win.
    """
    table = Rules.resolve(rules)
    tree.estimated_histories(table)
    with contextlib.closing(invite(spec_or_note(player), player, table, trust_code)) as guest:
        return sum(edges_over(guest, SmallGame(table))) / 2


def edges_over(guest: Guest, game: SmallGame) -> list[float]:
    """What a best response wins above a half, in seat 0 and in seat 1."""
    chances, has_memory = [np.ones(1)], guest.facts.wants_context
    for part in tree.walk(game.rules, game.is_first, game.longest * has_memory):
        if rows := len(part.masks):
            context = _context(part, game.rules) if has_memory else None
            seen = part.observations, part.masks, context, len(chances)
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
    player: Policy, compact: Array, masks: Array, context: Context | None, seed: int
) -> Array:
    """This runs where the player is."""
    chances = true_chances(player, compact, masks, context, seed)
    if context is not None:
        forget(player, context.keys)
    legal: Array = chances[masks != 0]
    return legal
