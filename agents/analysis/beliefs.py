"""A belief about the next seat's hand, tracked through a game against a known opponent.

A belief is a weight for each unseen copy of a card. To update it, hands are dealt by it at the last
decision, and weighed by the moves that the opponent has made since (see `likelihood.py`).
"""

from typing import NamedTuple

import numpy as np

from uno_env import Event, Rules, determinize, layout
from uno_env.cards import CARD_COUNT
from uno_env.engine.observation import neighbor_row, seat_in_turn
from uno_env.history import Context, named_events
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.runner import PlayerRunner
from .likelihood import Move, likelihoods, moves_in, replay
from .pasts import DealtPasts, Past, pasts_of

DEALS_PER_UPDATE = 64
# A belief is rough, so no move rules a deal out.
_LEAST_LIKELIHOOD = 0.01
# A pseudo-count, which limits how far a few deals can move a belief.
_PRIOR_DEALS = 2
_NEW_HANDS = {"round", "position", "swap", "rotate", "shuffle"}


class _Evidence(NamedTuple):
    """What happened between one decision of a seat and its next."""

    observation: Array  # of the earlier decision, with the cards played since marked as known
    mask: Array
    moves: list[Move]  # those of all seats, until the next seat got new cards
    drawn: int  # the number of those new cards


class Beliefs:
    """Tracks, for each game, a belief about the next seat's hand, given how `opponent` plays."""

    def __init__(self, opponent: Player, rules: Rules):
        self._opponent, self._rules = opponent, rules
        # By context key: the last decision's observation, mask and belief, and the game's past.
        self._last: dict[int, tuple[Array, Array, Array, list[Past]]] = {}

    def update(
        self, compact: Array, masks: Array, context: Context, rng: np.random.Generator
    ) -> tuple[Array, list[Past]]:
        """Update the beliefs with the new events.

        Returns them as `[n, cards]`, each row with a mean of 1 over the unseen copies, and each
        game's past if the opponent has a memory.
        """
        keys, beliefs, found = context.keys.tolist(), np.ones((len(masks), CARD_COUNT)), {}
        for row, key in enumerate(keys):
            if key in self._last:
                before, mask, belief, _ = self._last[key]
                news = named_events(context.new_events[row], 0, self._rules)
                if evidence := self._evidence(before.copy(), mask, compact[row], news):
                    found[row], beliefs[row] = evidence, belief
        if rows := list(found):
            pasts = [past for row in rows for past in self._last[keys[row]][-1]]
            beliefs[rows] *= self._factors(list(found.values()), beliefs[rows], pasts, rng)
            unseen = layout.FIELDS["unseen"].of(compact)
            beliefs *= (unseen.sum(axis=1) / (beliefs * unseen).sum(axis=1))[:, None]
            # Nothing is known about the share of the hand that has just been drawn.
            sizes = layout.FIELDS["hand_sizes"].of(compact)[rows, seat_in_turn(compact[rows].T, 1)]
            fresh = np.minimum([each.drawn for each in found.values()] / sizes, 1)[:, None]
            beliefs[rows] += fresh * (1 - beliefs[rows])
        pasts = pasts_of(context, rng) if self._opponent.wants_context else []
        for row, key in enumerate(keys):
            arrays = compact[row].copy(), masks[row].copy(), beliefs[row].copy()
            self._last[key] = *arrays, pasts[row : row + 1]
        return beliefs, pasts

    def forget(self, keys: Array) -> None:
        for key in keys.tolist():
            self._last.pop(key, None)

    def _evidence(
        self, before: Array, mask: Array, now: Array, news: list[Event]
    ) -> _Evidence | None:
        """Return what happened between two observations, or None if the old belief is void.

        That is so if the next seat has another hand by now, or another seat is next.
        """
        watched = seat_in_turn(before, 1)
        if seat_in_turn(now, 1) != watched or any(each.kind in _NEW_HANDS for each in news):
            return None
        gains = [
            e.number if e[:2] in (("draw", watched), ("penalty", watched)) else 0 for e in news
        ]
        end = next((at + 1 for at, gain in enumerate(gains) if gain), len(news))
        moves = moves_in(news[:end], self._rules)
        played = [action for seat, action in moves if seat == watched and action < CARD_COUNT]
        known, unseen = (layout.FIELDS[name].of(before) for name in ("known", "unseen"))
        for side in range(2) if self._rules.players == 2 else [neighbor_row(before, 0)]:
            known[side] = np.maximum(known[side], np.bincount(played, minlength=CARD_COUNT))
        is_possible = (known[: self._rules.players - 1].sum(axis=0) <= unseen).all()
        return _Evidence(before, mask, moves, sum(gains)) if is_possible else None

    def _factors(
        self, evidence: list[_Evidence], beliefs: Array, pasts: list[Past], rng: np.random.Generator
    ) -> Array:
        """Return the factor by which the evidence makes each card likelier, `[n, cards]`."""
        opponent, origins = self._opponent, np.arange(len(evidence)).repeat(DEALS_PER_UPDATE)
        before, masks = (np.array([each[part] for each in evidence])[origins] for part in range(2))
        games = determinize(
            self._rules, before, masks, rng.integers(2**63, size=len(origins)), beliefs[origins],
            events=opponent.wants_context, skip_forced=False,
        )  # fmt: skip
        rows, watched = np.arange(len(games)), seat_in_turn(before.T, 1)
        hands = games.hands[rows, watched] - games.known[rows, watched, 0]

        history = DealtPasts(pasts, origins, games, rng).history_for(opponent)
        runner, weights = PlayerRunner(opponent, games, history), np.ones(len(games))
        for decisions in replay(games, [each.moves for each in evidence]):
            own = decisions.at(decisions.movers == watched[decisions.rows])
            weights[own.rows] *= likelihoods(opponent, runner, own, rng).clip(_LEAST_LIKELIHOOD)
        runner.forget_all()

        by_game = weights.reshape(len(evidence), DEALS_PER_UPDATE, 1)
        held = hands.reshape(len(evidence), DEALS_PER_UPDATE, CARD_COUNT)
        weighed = (held * by_game / by_game.mean(axis=1, keepdims=True)).sum(axis=1)
        factors: Array = (weighed + _PRIOR_DEALS) / (held.sum(axis=1) + _PRIOR_DEALS)
        return factors
