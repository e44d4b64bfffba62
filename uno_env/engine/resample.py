"""Sampling a history from a seat's information state, by Metropolis steps on the cards drawn.

A step swaps two draws of the game's chance trace, or replaces one, and replays the game. It can be
accepted only if the seat sees the same events as before.

A row of `moves` is a seat, a phase and an action. Other seats' passes in private phases are left
out, since whether those phases arise depends on the hidden cards.
"""

from typing import Any

import numpy as np

from ..actions import PASS, PHASE_OVER, PRIVATE_PHASES
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .accessors import game_in
from .chance_trace import CARD, LENGTH, USED, attach_trace, log_probability, word_of
from .deal import clear_game, deal_round
from .decisions import apply_action
from .event_log import COLUMN_COUNT, MIN_FREE_WORDS, attach_log, detach_log
from .keys import key_after
from .phases import is_legal
from .state import State

_PROPOSALS_PER_DRAW = 40


@kernel
def replay(
    game: State, trace: Array, moves: Array, viewer: int, keys: Array, log: Array, scratch: Array
) -> bool:
    """Replay `moves` on a trace, and return whether the viewer's history stays the same.

    `keys` has the hash of the viewer's events before each move. Any that is zero is filled in.
    """
    attach_trace(game, trace)
    attach_log(game, log, 0)
    clear_game(game, game.seed)
    deal_round(game, game.pile[:0])
    key, done = np.uint64(0), 0
    while True:
        key = key_after(key, log, 0, detach_log(game, log), viewer, game.players, scratch)
        attach_log(game, log, 0)
        if (moves[done, 0], moves[done, 1]) == (game.to_move, game.phase):
            keys[done] = keys[done] if keys[done] else key
            if keys[done] != key or done + 1 == len(moves):
                return bool(keys[done] == key and trace[USED] == trace[LENGTH])
            action, done = moves[done, 2], done + 1
        elif game.to_move != viewer and game.phase in PRIVATE_PHASES:
            action = PASS
        else:
            return False
        if game.phase == PHASE_OVER or not is_legal(game, action):
            return False
        apply_action(game, action)


@entry_point
def resample(
    games: Array, trace: Array, first: int, moves: Array, viewer: int, kinds: Array, rng: Any
) -> None:
    """Resample the trace's draws from `first` on, in place, keeping what `viewer` has seen.

    The last of `moves` is the one that is now due. `kinds` lists the ids of the deck's cards.
    """
    game, keys, length = game_in(games, 0), np.zeros(len(moves), np.uint64), trace[LENGTH]
    log = np.empty(2 * MIN_FREE_WORDS, np.int64)
    scratch = np.empty((len(log), COLUMN_COUNT), np.int32)
    replay(game, trace, moves, viewer, keys, log, scratch)
    chance = log_probability(trace)
    for _ in range(_PROPOSALS_PER_DRAW * (length - first)):
        one = word_of(first + int(rng.random() * (length - first)), CARD)
        other = word_of(first + int(rng.random() * (length - first)), CARD)
        before = trace[one], trace[other]
        if rng.random() < 0.5:
            trace[one], trace[other] = before[1], before[0]
        else:
            trace[one] = kinds[int(rng.random() * len(kinds))]
        fits = replay(game, trace, moves, viewer, keys, log, scratch)
        if fits and np.log(rng.random()) < log_probability(trace) - chance:
            chance = log_probability(trace)
        else:
            trace[one], trace[other] = before
    game.trace_address = game.log_cursor = 0
