"""Walking every history of a game for two, depth first, and estimating how many there are.

A *sequence* is a decision with a choice and one of its actions. They are numbered from 1 in the
order of the walk, and 0 stands for none yet.
"""

from typing import Any

import numpy as np

from ..actions import ACTION_COUNT, PHASE_OVER
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .asking import is_legal
from .chance import following_seed, random_below
from .deal import clear_game, deal_round
from .decisions import apply_action
from .keys import key_after
from .machine import copy_bytes
from .observation import write_mask, write_observation
from .places import game_in
from .script import CARD, lend_script, log_chance, turn_to_next, word_of
from .state import NOBODY, State
from .tape import COLUMN_COUNT, ROOM, lend_tape, read_span, return_tape

# One level of the walk's stack: a decision on the path down from the root. At the root, the choices
# are the players that may start.
FRAME = np.dtype(
    [
        ("keys", np.uint64, 2),
        ("sequences", np.int64, 2),
        ("first_sequence", np.int64),
        ("used", np.int64),
        ("log_chance", np.float64),
        ("count", np.int64),
        ("place", np.int64),
        ("actions", np.int8, ACTION_COUNT),
    ],
    align=True,
)
DECISION = np.dtype(
    [("key", np.uint64), ("parent", np.int32), ("seat", np.int8), ("count", np.int8)]
)
# A terminal history. `worth` is the probability of its draws, times 1/2 if seat 0 wins, -1/2 if it
# loses, and 0 if nobody wins.
ENDING = np.dtype([("sequences", np.int32, 2), ("worth", np.float64)])
# The entries of `progress`, and then the values of `progress[DEPTH]` that end the walk.
DEPTH, HISTORIES, DECISIONS, SEQUENCES, LONGEST, PROGRESS_SIZE = range(6)
FINISHED, TOO_DEEP = -1, -2
_MOST_PROBED_STEPS = 1000


@kernel
def list_actions(game: State, out: Array) -> int:
    """Write the legal actions to `out`, and return how many there are."""
    count = 0
    for action in range(ACTION_COUNT):
        if is_legal(game, action):
            out[count] = action
            count += 1
    return count


@kernel
def log_orders_of_deal(game: State, script: Array) -> float:
    """Return the log of the number of orders in which these hands could have been dealt."""
    total = 0.0
    for draw in range(game.players * game.hand_size):
        alike = 0
        for earlier in range(draw % game.players, draw + 1, game.players):
            alike += script[word_of(earlier, CARD + 0)] == script[word_of(draw, CARD + 0)]
        total += np.log((draw // game.players + 1) / alike)
    return total


@kernel
def was_dealt_in_order(game: State, script: Array) -> bool:
    """Return whether each hand was dealt in rising order of card ids.

    Nobody sees the order of a deal, so the walk lets this one order stand for all.
    """
    for draw in range(game.players, game.players * game.hand_size):
        if script[word_of(draw, CARD + 0)] < script[word_of(draw - game.players, CARD + 0)]:
            return False
    return True


@entry_point
def walk(
    games: Array,
    frames: Array,
    scripts: Array,
    tape: Array,
    progress: Array,
    decisions: Array,
    endings: Array,
    wanted: Array,
    views: tuple[Array, Array, Array, Array],
) -> tuple[int, int, int]:
    """Continue the walk from `progress` until it ends or an output array is full.

    `games`, `frames` and `scripts` are its stack, with an entry for each depth. A view is the
    observation, mask, seat and events at a decision that is `wanted`. Returns how many decisions,
    endings and views were written.
    """
    observations, masks, seats, events = views
    scratch = np.empty((ROOM, COLUMN_COUNT), np.int32)
    depth, decided, ended, viewed = progress[DEPTH], 0, 0, 0
    while depth >= 0 and max(decided, ended) < len(endings) and viewed < len(seats):
        frame, script, place = frames[depth], scripts[depth], frames[depth].place
        if place == frame.count:
            depth -= 1
            continue
        if depth + 1 == len(games) or len(tape) - frame.used < ROOM:
            depth = TOO_DEEP
            break
        copy_bytes(games[depth + 1], 0, games[depth], games.shape[1])
        game, child = game_in(games, depth + 1), frames[depth + 1]
        lend_script(game, script)
        lend_tape(game, tape, frame.used)
        child.sequences[:] = frame.sequences
        child.log_chance, is_kept = frame.log_chance, True
        if depth == 0:
            game.first_player = frame.actions[place]
            clear_game(game, game.seed)
            deal_round(game, game.pile[:0])
            child.log_chance += log_orders_of_deal(game, script)
            is_kept = was_dealt_in_order(game, script)
        else:
            if frame.count > 1:
                child.sequences[game.to_move] = frame.first_sequence + place
            apply_action(game, frame.actions[place] + 0)
        child.used = return_tape(game, tape)
        child.log_chance += log_chance(script)
        frame.place += not turn_to_next(script)
        if not is_kept:
            continue

        progress[HISTORIES] += 1
        if game.phase == PHASE_OVER:
            endings[ended].sequences[:] = child.sequences
            share = 0 if game.winner == NOBODY else 0.5 - game.winner
            endings[ended].worth = share * np.exp(child.log_chance)
            ended += 1
            continue
        depth, seat = depth + 1, game.to_move
        for viewer in range(2):
            key = frame.keys[viewer]
            child.keys[viewer] = key_after(key, tape, frame.used, child.used, viewer, 2, scratch)
        child.count, child.place = list_actions(game, child.actions), 0
        if child.count == 1:
            continue
        decision = decisions[decided]
        decision.key, decision.parent = child.keys[seat], child.sequences[seat]
        decision.seat, decision.count = seat, child.count
        if len(wanted) and wanted[progress[DECISIONS]]:
            write_observation(game, seat, observations[viewed])
            write_mask(game, seat, masks[viewed])
            read_span(tape, 0, child.used, seat, 2, events[viewed])
            seats[viewed] = seat
            viewed += 1
        child.first_sequence = progress[SEQUENCES] + 1
        progress[SEQUENCES] += child.count
        progress[DECISIONS] += 1
        progress[LONGEST] = max(progress[LONGEST], child.used)
        decided += 1
    progress[DEPTH] = depth
    return decided, ended, viewed


@entry_point
def probe(games: Array, script: Array, seed: Any, out: Array) -> None:
    """Estimate the number of histories by Knuth's method, from random games.

    Each history on a game's path counts for the inverse of its probability. Each entry of `out`
    gets the logarithm of one estimate.
    """
    game, actions = game_in(games, 0), np.empty(ACTION_COUNT, np.int8)
    for number in range(len(out)):
        seed = following_seed(seed)
        clear_game(game, seed)
        lend_script(game, script)
        deal_round(game, game.pile[:0])
        weight = np.log(game.players if game.first_player == NOBODY else 1) - log_chance(script)
        out[number] = weight = weight - log_orders_of_deal(game, script)
        for _ in range(_MOST_PROBED_STEPS):
            if game.phase == PHASE_OVER:
                break
            count = list_actions(game, actions)
            lend_script(game, script)
            apply_action(game, actions[random_below(game, count)] + 0)
            weight += np.log(count) - log_chance(script)
            out[number] = np.logaddexp(out[number], weight)
    game.script = 0
