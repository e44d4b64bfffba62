"""What the next seat holds, by Bayes's rule, from how a known opponent would have played.

A belief is a weight for each unseen copy of a card. To update it, hands are dealt by it at the last
decision, and each is weighed by the opponent's chances of the moves that it then made.
"""

from typing import NamedTuple

import numpy as np

from uno_env import Event, GameBatch, Rules, actions, determinize, layout
from uno_env.cards import CARD_COUNT
from uno_env.engine.observation import neighbor_row, seat_in_turn
from uno_env.history import Context, named_events
from uno_env.support.arrays import Array

from ..players.player import Player
from ..players.runner import PlayerRunner
from .chances import stated_chances
from .pasts import Past, Pasts, history_for, pasts_of

HANDS = 64
# A belief is rough, so no move gets a likelihood under the first number. The second is a
# pseudo-count, which limits how far a few sampled hands can move a belief.
_LEAST_CHANCE, _PRIOR_HANDS = 0.01, 2
_ACTIONS = {
    "draw": actions.DRAW, "uno": actions.UNO, "catch": actions.CATCH, "accept": actions.ACCEPT,
    "challenge": actions.CHALLENGE,
} | dict.fromkeys(("keep", "wait", "silent", "spare"), actions.PASS)  # fmt: skip
_NEW_HANDS = {"round", "position", "swap", "rotate", "shuffle"}
_PRIVATE = [layout.PHASE + phase for phase in actions.PRIVATE_PHASES]


def target_runner(
    target: Player, games: GameBatch, pasts: Pasts | None, is_endless: bool = False
) -> PlayerRunner:
    """Return the runner of the known opponent in determinized games that have these pasts."""
    return PlayerRunner(target, games, history_for(target, pasts), is_endless=is_endless)


class _Step(NamedTuple):
    """What happened between one decision of a seat and its next."""

    observation: Array  # the earlier one, where the cards since played from that hand are known
    mask: Array
    moves: list[tuple[int, int]]  # seats and actions, until the next seat gets new cards
    drawn: int  # the number of cards that the next seat drew


class Beliefs:
    """Tracks, for each game, a belief about the next seat's hand, given how `opponent` plays."""

    def __init__(self, opponent: Player, rules: Rules):
        self._opponent, self._rules = opponent, rules
        self._last: dict[int, tuple[Array, Array, Array]] = {}  # observation, mask and belief
        self._pasts: dict[int, Past] = {}  # at that decision, if the opponent has a memory

    def update(
        self, compact: Array, masks: Array, context: Context, rng: np.random.Generator
    ) -> Array:
        """Update the beliefs with the new events, and return them as `[n, cards]`.

        Each row has a mean of 1 over the unseen copies.
        """
        keys, beliefs, steps = context.keys.tolist(), np.ones((len(masks), CARD_COUNT)), {}
        for row, key in enumerate(keys):
            news = named_events(context.new_events[row], 0, self._rules)
            if key in self._last and (step := self._step(*self._last[key][:2], compact[row], news)):
                steps[row], beliefs[row] = step, self._last[key][2]
        if rows := list(steps):
            pasts = self.pasts([keys[row] for row in rows])
            beliefs[rows] *= self._evidence(list(steps.values()), beliefs[rows], pasts, rng)
            beliefs = with_mean_of_one(beliefs, compact)
            sizes = layout.FIELDS["hand_sizes"].of(compact)[rows, seat_in_turn(compact[rows].T, 1)]
            fresh = np.minimum([each.drawn for each in steps.values()] / sizes, 1)[:, None]
            beliefs[rows] += fresh * (1 - beliefs[rows])
        for row, key in enumerate(keys):
            self._last[key] = compact[row].copy(), masks[row].copy(), beliefs[row].copy()
        if self._opponent.wants_context:
            self._pasts.update(zip(keys, pasts_of(context, rng), strict=True))
        return beliefs

    def pasts(self, keys: list[int]) -> list[Past] | None:
        """Return each game's past at its last update, if the opponent has a memory."""
        return [self._pasts[key] for key in keys] if self._opponent.wants_context else None

    def forget(self, keys: Array) -> None:
        for key in keys.tolist():
            self._last.pop(key, None)
            self._pasts.pop(key, None)

    def _step(self, before: Array, mask: Array, now: Array, news: list[Event]) -> _Step | None:
        """Return the moves since the last decision, or None if the old belief no longer applies.

        That is so if the next seat has another hand by now, or another seat is next.
        """
        watched = seat_in_turn(before, 1)
        if seat_in_turn(now, 1) != watched or any(each.kind in _NEW_HANDS for each in news):
            return None
        moves, drawn, played = [], 0, np.zeros(CARD_COUNT, np.int8)
        for event in news:
            if not drawn and event.seat is not None and (action := self._action(event)) is not None:
                moves.append((event.seat, action))
                if event.seat == watched and action < CARD_COUNT:
                    played[action] += 1
            drawn += event.number * (event.seat == watched and event.kind in ("draw", "penalty"))
        known = layout.FIELDS["known"].of(before := before.copy())
        for side in range(2) if self._rules.players == 2 else [neighbor_row(before, 0)]:
            np.maximum(known[side], played, out=known[side])
        is_possible = known[: self._rules.players - 1].sum(axis=0) <= layout.FIELDS["unseen"].of(
            before
        )
        return _Step(before, mask, moves, drawn) if is_possible.all() else None

    def _action(self, event: Event) -> int | None:
        """Return the id of the action that caused an event, or None if it was no decision."""
        if event.kind in ("play", "jump", "stack"):
            return self._rules.action_id(event.cards[0])
        if event.kind == "color":
            return self._rules.action_id(f"color:{event.color}")
        if event.kind == "target" and event.other is not None and event.seat is not None:
            return actions.FIRST_TARGET - 1 + (event.other - event.seat) % self._rules.players
        return _ACTIONS.get(event.kind)

    def _evidence(
        self, steps: list[_Step], beliefs: Array, pasts: list[Past] | None, rng: np.random.Generator
    ) -> Array:
        """Return the factor by which the moves make each card likelier, `[steps, cards]`."""
        origins = np.arange(len(steps)).repeat(HANDS)
        before, masks = (np.array([each[part] for each in steps])[origins] for part in range(2))
        games = determinize(
            self._rules, before, masks, rng.integers(2**63, size=len(origins)), beliefs[origins],
            events=self._opponent.wants_context, skip_forced=False,
        )  # fmt: skip
        rows, watched = np.arange(len(origins)), seat_in_turn(before.T, 1)
        hands = games.hands[rows, watched] - games.known[rows, watched, 0]
        moves = np.full((len(steps), 1 + max(len(each.moves) for each in steps), 2), -1)
        for place, step in enumerate(steps):
            moves[place, : len(step.moves)] = np.reshape(step.moves, (-1, 2))

        told = None if pasts is None else Pasts(pasts, origins, games, rng)
        runner = target_runner(self._opponent, games, told)
        weights, done = np.ones(len(rows)), np.zeros_like(rows)
        while len(rows := rows[(moves[origins[rows], done[rows], 0] >= 0) & ~games.over[rows]]):
            seen, legal = games.observe(rows, compact=True)
            (seats, chosen), movers = moves[origins[rows], done[rows]].T, games.to_move[rows]
            places = np.arange(len(rows))
            is_listed = (seats == movers) & (legal[places, chosen] != 0)
            # Made-up hands bring private decisions of their own, which must have been passed.
            is_private = seen[:, _PRIVATE].any(axis=1)
            chosen = np.where(is_listed | ~is_private, chosen, actions.PASS)
            fits = is_listed | (is_private & (legal[:, actions.PASS] != 0))
            is_watched = movers == watched[rows]
            chances = fits.astype(np.float64)
            if (asked := places[is_watched & fits & (legal.sum(axis=1) > 1)]).size:
                chances[asked] = self._chances(runner, rows[asked], chosen[asked], rng)
            weights[rows[is_watched]] *= np.maximum(chances[is_watched], _LEAST_CHANCE)
            done[rows] += is_listed
            games.step(chosen[fits], rows := rows[fits])
        runner.forget_all()

        by_step = weights.reshape(len(steps), HANDS, 1)
        held = hands.reshape(len(steps), HANDS, CARD_COUNT)
        weighed = (held * by_step / by_step.mean(axis=1, keepdims=True)).sum(axis=1)
        factors: Array = (weighed + _PRIOR_HANDS) / (held.sum(axis=1) + _PRIOR_HANDS)
        return factors

    def _chances(
        self, runner: PlayerRunner, rows: Array, chosen: Array, rng: np.random.Generator
    ) -> Array:
        """Return the opponent's probability of each `chosen` action.

        A player that cannot state it is asked for one move, which gives an unbiased 0 or 1.
        """
        if self._opponent.action_chances is None:
            is_same: Array = runner.choose(rows, rng, lambda _: [0]) == chosen
            return is_same
        seen = *runner.games.observe(rows, compact=True), runner.context(rows)
        chances = self._opponent.call(stated_chances, *seen, decisions=len(rows))
        taken: Array = chances[np.arange(len(rows)), chosen]
        return taken


def with_mean_of_one(beliefs: Array, compact: Array) -> Array:
    """Rescale each row of `beliefs` to a mean of 1 over the unseen copies."""
    unseen = layout.FIELDS["unseen"].of(compact)
    scaled: Array = beliefs * (unseen.sum(axis=1) / (beliefs * unseen).sum(axis=1))[:, None]
    return scaled
