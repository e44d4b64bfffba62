"""Inferring a hidden hand from a player's moves, by importance weighting of determinized games.

1. `determinize` deals the hidden cards many times, at a position before the moves.
2. `replay` makes the same moves in each of those games.
3. `likelihoods` gives the player's chance of each move, with the hand that it was dealt there.

By Bayes's rule, a deal's weight is the product of its likelihoods. `beliefs.py` turns the weights
into a belief about each card, and `bluffs.py` into the chance of a bluff.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from uno_env import Event, GameBatch, Rules, actions, layout
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.runner import PlayerRunner
from .chances import stated_chances

Move: TypeAlias = tuple[int, int]  # a seat, and the id of its action

_IMPOSSIBLE = -1
_ACTIONS = {
    "draw": actions.DRAW, "uno": actions.UNO, "catch": actions.CATCH, "accept": actions.ACCEPT,
    "challenge": actions.CHALLENGE,
} | dict.fromkeys(("keep", "wait", "silent", "spare"), actions.PASS)  # fmt: skip
_PRIVATE = [layout.PHASE + phase for phase in actions.PRIVATE_PHASES]


class Decisions(NamedTuple):
    """One decision in each of some determinized games, and the action that was really taken."""

    rows: Array
    movers: Array
    observations: Array  # compact
    masks: Array
    actions: Array  # negative where the real move cannot be made with this deal

    def at(self, places: Array) -> "Decisions":
        return Decisions(*(field[places] for field in self))


def moves_in(history: Sequence[Event], rules: Rules) -> list[Move]:
    """Return the moves that caused these events. Events that were no decision are left out."""
    moves = []
    for kind, seat, other, cards, color, _ in history:
        if seat is None:
            continue
        if kind in ("play", "jump", "stack"):
            moves.append((seat, rules.action_id(cards[0])))
        elif kind == "color":
            moves.append((seat, rules.action_id(f"color:{color}")))
        elif kind == "target" and other is not None:
            moves.append((seat, actions.FIRST_TARGET - 1 + (other - seat) % rules.players))
        elif kind in _ACTIONS:
            moves.append((seat, _ACTIONS[kind]))
    return moves


def replay(games: GameBatch, moves: Sequence[Sequence[Move]]) -> Iterator[Decisions]:
    """Make the moves in the games, and yield the decisions before each step.

    The games are split evenly among the lists in `moves`. A game stops at the end of its list, or
    at a move that it does not allow.
    """
    padded = np.full((len(moves), 1 + max(map(len, moves)), 2), -1)
    for place, listed in enumerate(moves):
        padded[place, : len(listed)] = np.reshape(listed, (-1, 2))
    script = padded.repeat(len(games) // len(moves), axis=0)
    rows, made = np.arange(len(games)), np.zeros(len(games), np.int64)
    while len(rows := rows[(script[rows, made[rows], 0] >= 0) & ~games.over[rows]]):
        observations, masks = games.observe(rows, compact=True)
        (seats, listed), movers = script[rows, made[rows]].T, games.to_move[rows]
        is_listed = (seats == movers) & (masks[np.arange(len(rows)), listed] != 0)
        # A dealt hand brings private decisions of its own, such as a chance to jump in. Nobody saw
        # a move there, so it was a pass.
        is_passed = observations[:, _PRIVATE].any(axis=1) & (masks[:, actions.PASS] != 0)
        taken = np.select([is_listed, is_passed], [listed, actions.PASS], _IMPOSSIBLE)
        yield Decisions(rows, movers, observations, masks, taken)
        made[rows] += is_listed
        rows, taken = rows[taken >= 0], taken[taken >= 0]
        games.step(taken, rows)


def likelihoods(
    player: Player, runner: PolicyRunner, decisions: Decisions, rng: np.random.Generator
) -> Array:
    """Return the player's chance of each decision's action. `runner` runs it in those games.

    A player that cannot state its chances is asked for one move, which gives an unbiased 0 or 1.
    """
    is_possible = decisions.actions >= 0
    chances: Array = is_possible.astype(np.float64)
    # A forced move is certain, so the player is not asked about it.
    if (asked := is_possible & (decisions.masks.sum(axis=1) > 1)).any():
        rows, _, observations, masks, taken = decisions.at(asked)
        if player.action_chances:
            context = runner.context(rows)
            stated = player.call(stated_chances, observations, masks, context, decisions=len(rows))
            chances[asked] = stated[np.arange(len(rows)), taken]
        elif isinstance(runner, PlayerRunner):  # only its `choose` applies the fault policy
            chances[asked] = runner.choose(rows, rng, lambda _: [0]) == taken
        else:
            chances[asked] = taken == player.act(observations, masks, rng, runner.context(rows))
    return chances
