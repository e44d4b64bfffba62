"""Other deals that give a seat the very same history, by Metropolis's method on a game's script.

A *move* is a seat, a phase and an action. The private passes of other seats are left out, since
they come and go with the hidden cards.
"""

from typing import Any

import numpy as np

from ..actions import PASS, PHASE_OVER, PRIVATE_PHASES
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .asking import is_legal
from .deal import clear_game, deal_round
from .decisions import apply_action
from .keys import key_after
from .places import game_in
from .script import CARD, LENGTH, USED, lend_script, log_chance, word_of
from .state import State
from .tape import COLUMN_COUNT, ROOM, lend_tape, return_tape

_TRIES_FOR_EACH_DRAW = 40


@kernel
def replay(
    game: State, script: Array, moves: Array, viewer: int, keys: Array, tape: Array, scratch: Array
) -> bool:
    """Replay `moves` on a script, and return whether the viewer's history stays the same.

    `keys` has the hash of the viewer's events before each move. Any that is zero is filled in.
    """
    lend_script(game, script)
    lend_tape(game, tape, 0)
    clear_game(game, game.seed)
    deal_round(game, game.pile[:0])
    key, done = np.uint64(0), 0
    while True:
        key = key_after(key, tape, 0, return_tape(game, tape), viewer, game.players, scratch)
        lend_tape(game, tape, 0)
        if (moves[done, 0], moves[done, 1]) == (game.to_move, game.phase):
            keys[done] = keys[done] if keys[done] else key
            if keys[done] != key or done + 1 == len(moves):
                return bool(keys[done] == key and script[USED] == script[LENGTH])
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
    games: Array, script: Array, first: int, moves: Array, viewer: int, kinds: Array, rng: Any
) -> None:
    """Resample the script's draws from `first` on, in place, keeping what `viewer` has seen.

    The last of `moves` is the one that is now due. `kinds` lists the ids of the deck's cards.
    """
    game, keys, length = game_in(games, 0), np.zeros(len(moves), np.uint64), script[LENGTH]
    tape, scratch = np.empty(2 * ROOM, np.int64), np.empty((2 * ROOM, COLUMN_COUNT), np.int32)
    replay(game, script, moves, viewer, keys, tape, scratch)
    chance = log_chance(script)
    for _ in range(_TRIES_FOR_EACH_DRAW * (length - first)):
        one, other = (
            word_of(first + int(rng.random() * (length - first)), CARD + 0),
            word_of(first + int(rng.random() * (length - first)), CARD + 0),
        )
        before = script[one], script[other]
        if rng.random() < 0.5:
            script[one], script[other] = before[1], before[0]
        else:
            script[one] = kinds[int(rng.random() * len(kinds))]
        fits = replay(game, script, moves, viewer, keys, tape, scratch)
        if fits and np.log(rng.random()) < log_chance(script) - chance:
            chance = log_chance(script)
        else:
            script[one], script[other] = before
    game.script = game.tape = 0
