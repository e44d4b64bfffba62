"""Depth-first traversal of a two-player game tree, and an estimate of the tree's size.

As in the sequence form, a *sequence* is a decision with several legal actions, and one of those
actions. Sequences are numbered from 1 in the order of the walk, and 0 is the empty sequence.
"""

from typing import Any

import numpy as np

from ..actions import ACTION_COUNT, PHASE_OVER
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .accessors import game_in
from .chance_trace import CARD, advance_trace, attach_trace, log_probability, word_of
from .deal import clear_game, deal_round
from .decisions import apply_action
from .event_log import COLUMN_COUNT, MIN_FREE_WORDS, attach_log, detach_log, read_span
from .intrinsics import copy_bytes
from .keys import key_after
from .observation import write_mask, write_observation
from .phases import is_legal
from .rng import following_seed, random_below
from .state import NOBODY, State

# One level of the walk's stack: a decision on the path down from the root. At the root, the choices
# are the players that may start.
FRAME = np.dtype(
    [
        ("keys", np.uint64, 2),
        ("sequences", np.int64, 2),
        ("first_sequence", np.int64),
        ("used", np.int64),
        ("log_probability", np.float64),
        ("count", np.int64),
        ("index", np.int64),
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
_MAX_SAMPLED_STEPS = 1000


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
def log_orders_of_deal(game: State, trace: Array) -> float:
    """Return the logarithm of the number of orders in which these hands could have been dealt."""
    total = 0.0
    for draw in range(game.players * game.hand_size):
        alike = 0
        for earlier in range(draw % game.players, draw + 1, game.players):
            alike += trace[word_of(earlier, CARD)] == trace[word_of(draw, CARD)]
        total += np.log((draw // game.players + 1) / alike)
    return total


@kernel
def was_dealt_in_order(game: State, trace: Array) -> bool:
    """Return whether each hand was dealt in rising order of card ids.

    Nobody sees the order of a deal, so the walk lets this one order stand for all.
    """
    for draw in range(game.players, game.players * game.hand_size):
        if trace[word_of(draw, CARD)] < trace[word_of(draw - game.players, CARD)]:
            return False
    return True


@entry_point
def walk(
    games: Array,
    frames: Array,
    traces: Array,
    log: Array,
    progress: Array,
    decisions: Array,
    endings: Array,
    wanted: Array,
    views: tuple[Array, Array, Array, Array],
) -> tuple[int, int, int]:
    """Continue the walk from `progress` until it ends or an output array is full.

    `games`, `frames` and `traces` are its stack, with an entry for each depth. A view is the
    observation, mask, seat and events at a decision that is `wanted`. Returns how many decisions,
    endings and views were written.
    """
    observations, masks, seats, events = views
    scratch = np.empty((MIN_FREE_WORDS, COLUMN_COUNT), np.int32)
    depth, decided, ended, viewed = progress[DEPTH], 0, 0, 0
    while depth >= 0 and max(decided, ended) < len(endings) and viewed < len(seats):
        frame, trace, index = frames[depth], traces[depth], frames[depth].index
        if index == frame.count:
            depth -= 1
            continue
        if depth + 1 == len(games) or len(log) - frame.used < MIN_FREE_WORDS:
            depth = TOO_DEEP
            break
        copy_bytes(games[depth + 1], 0, games[depth], games.shape[1])
        game, child = game_in(games, depth + 1), frames[depth + 1]
        attach_trace(game, trace)
        attach_log(game, log, frame.used)
        child.sequences[:] = frame.sequences
        child.log_probability, is_kept = frame.log_probability, True
        if depth == 0:
            game.first_player = frame.actions[index]
            clear_game(game, game.seed)
            deal_round(game, game.pile[:0])
            child.log_probability += log_orders_of_deal(game, trace)
            is_kept = was_dealt_in_order(game, trace)
        else:
            if frame.count > 1:
                child.sequences[game.to_move] = frame.first_sequence + index
            apply_action(game, frame.actions[index])
        child.used = detach_log(game, log)
        child.log_probability += log_probability(trace)
        frame.index += not advance_trace(trace)
        if not is_kept:
            continue

        progress[HISTORIES] += 1
        if game.phase == PHASE_OVER:
            endings[ended].sequences[:] = child.sequences
            share = 0 if game.winner == NOBODY else 0.5 - game.winner
            endings[ended].worth = share * np.exp(child.log_probability)
            ended += 1
            continue
        depth, seat = depth + 1, game.to_move
        for viewer in range(2):
            key = frame.keys[viewer]
            child.keys[viewer] = key_after(key, log, frame.used, child.used, viewer, 2, scratch)
        child.count, child.index = list_actions(game, child.actions), 0
        if child.count == 1:
            continue
        decision = decisions[decided]
        decision.key, decision.parent = child.keys[seat], child.sequences[seat]
        decision.seat, decision.count = seat, child.count
        if len(wanted) and wanted[progress[DECISIONS]]:
            write_observation(game, seat, observations[viewed])
            write_mask(game, seat, masks[viewed])
            read_span(log, 0, child.used, seat, 2, events[viewed])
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
def sample_tree_sizes(games: Array, trace: Array, seed: Any, out: Array) -> None:
    """Fill `out` with the logarithms of independent estimates of the number of histories.

    This is Knuth's estimator: each history on the path of a random game counts for the inverse of
    its probability.
    """
    game, actions = game_in(games, 0), np.empty(ACTION_COUNT, np.int8)
    for number in range(len(out)):
        seed = following_seed(seed)
        clear_game(game, seed)
        attach_trace(game, trace)
        deal_round(game, game.pile[:0])
        weight = np.log(game.players if game.first_player == NOBODY else 1) - log_probability(trace)
        out[number] = weight = weight - log_orders_of_deal(game, trace)
        for _ in range(_MAX_SAMPLED_STEPS):
            if game.phase == PHASE_OVER:
                break
            count = list_actions(game, actions)
            attach_trace(game, trace)
            apply_action(game, actions[random_below(game, count)])
            weight += np.log(count) - log_probability(trace)
            out[number] = np.logaddexp(out[number], weight)
    game.trace_address = 0
