"""The engine's entry points: loops over chosen `rows` of an array of games.

Those that take a `tape` write their events on it from `used` on, unless it is empty. They stop
where it might fill up, and return the rows finished and the words used. `ends[place]` gets the
words used when that row's game ended or paused, and when any game that followed it paused.
"""

from typing import Any, cast

import numpy as np

from ..actions import PHASE_OVER
from ..layout import OBSERVATION_SIZE
from ..support.arrays import Array
from ..support.jit import entry_point, inlined, kernel
from .asking import begin_turn, forced_action, is_legal
from .chance import following_seed
from .deal import build_pile, clear_game, clear_table, deal_round
from .decisions import apply_action
from .hands import give_card
from .machine import prefetch
from .observation import scale_observation, write_mask, write_observation
from .scoring import add_rewards, publish_scores
from .state import CARD_ROW, NO_CARD, NOBODY, STATE, State
from .tape import ROOM, lend_tape, return_tape, tell_position

_CACHE_LINE = 64
_RECORD_BYTES = STATE.itemsize
_OFFSETS = {name: field[1] for name, field in cast(Any, STATE.fields).items()}
# Spans of a record: what every use reads, and what only a step needs as well.
_HOT_BYTES = (0, _OFFSETS["hands"] + 2 * CARD_ROW)
_STEP_BYTES = (_OFFSETS["pile"], _OFFSETS["behavior"] + 2 * _CACHE_LINE)
_GAMES_AHEAD = 2


@inlined
def prefetch_game(games: Array, rows: Array, place: int, span: tuple[int, int]) -> None:
    """Records are too far apart for the processor to guess the next one."""
    if place + _GAMES_AHEAD < len(rows):
        for offset in range(span[0], span[1], _CACHE_LINE):
            prefetch(games, rows[place + _GAMES_AHEAD] * _RECORD_BYTES + offset)


@entry_point
def deal_games(
    games: Array, rows: Array, seeds: Array, stacked: Array, tape: Array, used: int, ends: Array
) -> tuple[int, int]:
    for place, row in enumerate(rows):
        if len(tape):
            if len(tape) - used < ROOM:
                return place, used
            ends[place, 0] = used
            lend_tape(games[row], tape, used)
        clear_game(games[row], seeds[place])
        deal_round(games[row], stacked)
        if len(tape):
            ends[place, 1] = used = return_tape(games[row], tape)
    return len(rows), used


@entry_point
def tell_positions(
    games: Array, rows: Array, tape: Array, used: int, ends: Array
) -> tuple[int, int]:
    for place, row in enumerate(rows):
        if len(tape) - used < ROOM:
            return place, used
        ends[place, 0] = used
        lend_tape(games[row], tape, used)
        tell_position(games[row])
        ends[place, 1] = used = return_tape(games[row], tape)
    return len(rows), used


@entry_point
def set_position(
    games: Array,
    hands: Array,
    discards: Array,
    stacked: Array,
    scores: Array,
    turn: tuple[int, int, int, int],
) -> None:
    """Rearrange the first game. `turn` is the top card, the color, the seat and the direction."""
    game = games[0]
    clear_table(game)
    game.top, game.color, seat_to_move, game.direction = turn
    for seat in range(game.players):
        game.scores[seat] = scores[seat]
        for card in range(hands.shape[1]):
            for _ in range(hands[seat, card]):
                give_card(game, seat, card)
    for card in range(len(discards)):
        game.undiscarded[card] -= discards[card]
    publish_scores(game)
    build_pile(game, stacked)
    begin_turn(game, seat_to_move)


@entry_point
def first_illegal(games: Array, rows: Array, actions: Array) -> int:
    """The place of the first illegal action, or NOBODY."""
    for place, row in enumerate(rows):
        if not is_legal(games[row], actions[place]):
            return place
    return NOBODY


@entry_point
def find_waiting(games: Array, rows: Array, seats: Array, out: Array) -> int:
    """Write the rows in play whose seat is not to move, and return how many there are."""
    count = 0
    for row in rows:
        out[count] = row
        count += games[row].phase != PHASE_OVER and games[row].to_move != seats[row]
    return count


@kernel
def keep_outcome(game: State, outcome: State) -> None:
    outcome.winner = game.winner
    outcome.rounds = game.rounds
    for seat in range(game.players):
        outcome.scores[seat] = game.scores[seat]
        outcome.points[seat] = game.points[seat]
        for kind in range(game.behavior.shape[1]):
            outcome.behavior[seat, kind] = game.behavior[seat, kind]


@entry_point
def step_games(
    games: Array,
    outcomes: Array,
    rows: Array,
    actions: Array,
    rewards: Array,
    done: Array,
    pay_points: bool,
    skip_forced: bool,
    deal_again: bool,
    tape: Array,
    used: int,
    ends: Array,
) -> tuple[int, int]:
    """Apply legal actions, and add to `rewards`. Where it stops, it leaves the action now due."""
    is_told = len(tape) > 0
    for place, row in enumerate(rows):
        prefetch_game(games, rows, place, _HOT_BYTES)
        prefetch_game(games, rows, place, _STEP_BYTES)
        game, action = games[row], actions[place]
        while action != NO_CARD:
            if is_told:
                if len(tape) - used < 2 * ROOM:  # a deal may follow
                    actions[place] = action
                    return place, used
                lend_tape(game, tape, used)
            apply_action(game, action)
            if is_told:
                ends[place, 0] = ends[place, 1] = used = return_tape(game, tape)
            if game.round_just_ended:
                add_rewards(game, pay_points, rewards[place])
            action = forced_action(game) if skip_forced else NO_CARD
        done[place] = game.phase == PHASE_OVER
        if done[place]:
            keep_outcome(game, outcomes[row])
            if deal_again:
                if is_told:
                    lend_tape(game, tape, used)
                clear_game(game, following_seed(game.seed))
                deal_round(game, game.pile[:0])
                if is_told:
                    ends[place, 1] = used = return_tape(game, tape)
    return len(rows), used


@entry_point
def observe_games(games: Array, rows: Array, seats: Array, out: Array, masks: Array) -> None:
    """Write float32 observations; a seat of NOBODY stands for the seat to move."""
    compact = np.empty(OBSERVATION_SIZE, np.int8)
    for place, row in enumerate(rows):
        prefetch_game(games, rows, place, _HOT_BYTES)
        game = games[row]
        seat = game.to_move if seats[place] == NOBODY else seats[place]
        write_observation(game, seat, compact)
        write_mask(game, seat, masks[place])
        scale_observation(compact, out[place])


@entry_point
def observe_compactly(games: Array, rows: Array, seats: Array, out: Array, masks: Array) -> None:
    for place, row in enumerate(rows):
        prefetch_game(games, rows, place, _HOT_BYTES)
        game = games[row]
        seat = game.to_move if seats[place] == NOBODY else seats[place]
        write_observation(game, seat, out[place])
        write_mask(game, seat, masks[place])
