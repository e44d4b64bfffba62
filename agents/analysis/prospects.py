"""What follows a move until the turn comes back, as counted in the coach's playouts."""

import math
from typing import NamedTuple

import numpy as np

from uno_env import GameBatch, actions, determinize, layout
from uno_env.cards import CARD_COUNT, SHUFFLE_HANDS
from uno_env.support.arrays import Array

from ..players.player import Player
from .appraisal import roots_for_playouts
from .info_states import InfoState
from .playouts import Playouts, play_out

DEALS = 300
_MOST_DECISIONS = 200


class Prospect(NamedTuple):
    """A move and what follows it. The figures are means over the playouts."""

    action: str
    follow_ups: tuple[str, ...]  # the color and the target that the coach would then choose
    goes_out_at_once: float  # the mover or its partner, before any opponent has a turn
    goes_out: float  # then, or at the mover's next turn after that
    opponent_goes_out: float  # before that next turn
    keeps_turn: float  # the mover has another turn before any opponent does
    opponent_is_stuck: float  # the first opponent to have a turn holds no card that fits
    is_stuck: float  # the mover holds none when the turn comes back
    cards: float  # that the mover holds when an opponent's turn begins; NaN if none ever does


_FIGURES = np.dtype([(name, np.float64) for name in Prospect._fields[2:]])


def prospects(coach: Player, state: InfoState, rng: np.random.Generator) -> dict[str, Prospect]:
    """Play each of the state's moves out until the turn comes back, and return what followed."""
    roots, moves = roots_for_playouts(coach, state, rng), state.moves
    tally = _Tally(len(moves) * DEALS)

    def deal(seeds: Array, events: bool) -> GameBatch:
        each = roots.at(np.zeros(len(seeds), np.int64))
        # A turn with nothing to play is a forced move, and is to be counted.
        return determinize(
            state.rules, *each[:2], seeds, each.beliefs, events=events, skip_forced=False
        )

    how = Playouts(_MOST_DECISIONS, deal=deal, has_common_numbers=True, watch=tally.watch)
    play_out(coach, state.rules, roots, rng.integers(2**63, size=(1, DEALS)), rng, how)
    found = {}
    for place, move in enumerate(moves):
        figures = tally.figures[place * DEALS : (place + 1) * DEALS]
        follow_ups = tuple(state.rules.actions[each] for each in tally.follow_ups[place * DEALS])
        shares = {name: float(figures[name].mean()) for name in Prospect._fields[2:-1]}
        held = figures["cards"][figures["cards"] > 0]
        cards = float(held.mean()) if len(held) else math.nan
        found[move] = Prospect(move, follow_ups, **shares, cards=cards)
    return found


class _Tally:
    """Watches playouts, in which the mover is seat 0, and notes the figures of a `Prospect`."""

    def __init__(self, count: int):
        self.figures = np.zeros(count, _FIGURES)
        self.follow_ups = {row: list[int]() for row in range(0, count, DEALS)}
        self._has_waited = np.zeros(count, np.bool_)  # an opponent has had a turn
        self._is_choosing = np.ones(count, np.bool_)  # nothing but follow-ups has come yet
        self._is_first_step = True

    def watch(self, games: GameBatch, rows: Array, taken: Array) -> Array:
        """Note one decision in each of these games, and return which of them are to go on."""
        compact, masks = games.observe(rows, compact=True)
        movers, waited = games.to_move[rows], self._has_waited[rows]
        is_own, is_other = movers == 0, movers % games.rules.teams > 0
        is_turn = (compact[:, layout.PHASE + actions.PHASE_PLAY] > 0) & (not self._is_first_step)
        is_stuck = is_turn & ~masks[:, :CARD_COUNT].any(axis=1)
        is_out = (taken < CARD_COUNT) & (compact[:, layout.HAND_SIZES] == 1)
        happened = {
            "goes_out_at_once": ~is_other & is_out & ~waited,
            "goes_out": ~is_other & is_out,
            "opponent_goes_out": is_other & is_out,
            "keeps_turn": is_own & is_turn & ~waited,
            "opponent_is_stuck": is_other & is_stuck & ~waited,
            "is_stuck": is_own & is_stuck & waited,
        }
        for name, chosen in happened.items():
            self.figures[name][rows[chosen]] = 1
        handed_over = rows[is_other & is_turn & ~waited]
        self.figures["cards"][handed_over] = games.hands[handed_over, 0].sum(axis=1)
        self._has_waited[handed_over] = True
        self._note_follow_ups(rows, taken, is_own)
        self._is_first_step = False
        return np.asarray(~(is_out | (is_own & is_turn & waited)))

    def _note_follow_ups(self, rows: Array, taken: Array, is_own: Array) -> None:
        if self._is_first_step:
            # This card brings a new hand first, so its color cannot be chosen in advance.
            self._is_choosing[rows] = taken != SHUFFLE_HANDS
            return
        self._is_choosing[rows] &= is_own & (taken >= actions.FIRST_COLOR) & (taken < actions.UNO)
        for place in np.flatnonzero(self._is_choosing[rows] & (rows % DEALS == 0)):
            self.follow_ups[rows[place]].append(taken[place])
