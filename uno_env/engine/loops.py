"""The engine's entry points: loops over chosen `rows` of an array of games.

A `place` is an index into `rows`. A loop that takes a `tape` (see `tape.py`) writes events on it
from word `used` on, unless it is empty. The loop stops early if the tape might fill up, and returns
the number of rows finished and of words used. `ends[place, 0]` gets the end of the events of the
game that the row had, and `ends[place, 1]` the end of those of any new game dealt there.
"""

from numba import types

from ..actions import PHASE_OVER
from ..layout import OBSERVATION_SIZE
from ..support.arrays import Array
from ..support.jit import inlined, kernel, light_entry_point
from .asking import begin_turn, forced_action, is_legal
from .caches import (
    can_stream,
    fetch_for_check,
    fetch_for_observation,
    fetch_for_step,
    stream_floats,
)
from .chance import following_seed
from .deal import build_pile, clear_game, clear_table, deal_round
from .decisions import apply_action
from .hands import give_card
from .machine import scratch
from .observation import scale_observation, write_mask, write_observation
from .places import game_in, seat_of
from .scoring import add_rewards, publish_scores
from .state import NO_CARD, NOBODY, State
from .tape import ROOM, lend_tape, return_tape, tell_position

_new_observation = scratch(types.int8, OBSERVATION_SIZE)
_new_floats = scratch(types.float32, OBSERVATION_SIZE)


@light_entry_point
def deal_games(
    games: Array, rows: Array, seeds: Array, stacked: Array, tape: Array, used: int, ends: Array
) -> tuple[int, int]:
    """Deal a new game in each row from its seed, with the `stacked` cards first."""
    for place, row in enumerate(rows):
        if len(tape):
            if len(tape) - used < ROOM:
                return place, used
            ends[place, 0] = used
            lend_tape(game_in(games, row), tape, used)
        clear_game(game_in(games, row), seeds[place])
        deal_round(game_in(games, row), stacked)
        if len(tape):
            ends[place, 1] = used = return_tape(game_in(games, row), tape)
    return len(rows), used


@light_entry_point
def tell_positions(
    games: Array, rows: Array, tape: Array, used: int, ends: Array
) -> tuple[int, int]:
    """Log each row's position on the tape, as the start of a new game."""
    for place, row in enumerate(rows):
        if len(tape) - used < ROOM:
            return place, used
        ends[place, 0] = used
        lend_tape(game_in(games, row), tape, used)
        tell_position(game_in(games, row))
        ends[place, 1] = used = return_tape(game_in(games, row), tape)
    return len(rows), used


@light_entry_point
def set_position(
    games: Array,
    hands: Array,
    discards: Array,
    stacked: Array,
    scores: Array,
    turn: tuple[int, int, int, int],
) -> None:
    """Put the first game in a given position, at the start of a turn.

    `turn` is the top card, the color, the seat to move and the direction.
    """
    game = game_in(games, 0)
    clear_table(game)
    game.top, game.color, seat_to_move, game.direction = turn
    for seat in range(game.players):
        seat_of(game, seat).score = scores[seat]
        for card in range(hands.shape[1]):
            for _ in range(hands[seat, card]):
                give_card(game, seat, card)
    for card in range(len(discards)):
        game.undiscarded[card] -= discards[card]
    publish_scores(game)
    build_pile(game, stacked)
    begin_turn(game, seat_to_move)


@light_entry_point
def check_rows(rows: Array, count: int) -> tuple[bool, bool]:
    """Return whether all `rows` are in `range(count)`, and whether they strictly increase."""
    exist = rise = True
    for place in range(len(rows)):
        exist &= 0 <= rows[place] < count
        rise &= place == 0 or rows[place - 1] < rows[place]
    return exist, rise


@light_entry_point
def are_seated(games: Array, rows: Array, seats: Array) -> bool:
    """Return whether each of `seats` exists in its row's game."""
    seated = True
    for place, row in enumerate(rows):
        seated &= 0 <= seats[place] < game_in(games, row).players
    return seated


@light_entry_point
def first_illegal(games: Array, rows: Array, actions: Array) -> int:
    """Return the index of the first illegal action, or NOBODY."""
    for place, row in enumerate(rows):
        fetch_for_check(games, rows, place)
        if not is_legal(game_in(games, row), actions[place]):
            return place
    return NOBODY


@light_entry_point
def find_waiting(games: Array, rows: Array, seats: Array, out: Array) -> int:
    """Write to `out` the unfinished rows where `seats[row]` is not to move, and count them."""
    count = 0
    for row in rows:
        out[count] = row
        game = game_in(games, row)
        count += (game.phase != PHASE_OVER) & (game.to_move != seats[row])
    return count


@kernel
def keep_outcome(game: State, outcomes: Array) -> None:
    """Copy a finished game's results to `outcomes`, which has an `Outcome` for each seat."""
    for seat in range(game.players):
        outcome, sitter = outcomes[seat], seat_of(game, seat)
        outcome.winner, outcome.rounds = game.winner, game.rounds
        outcome.score, outcome.points = sitter.score, sitter.points
        for kind in range(len(sitter.behavior)):
            outcome.behavior[kind] = sitter.behavior[kind]


@light_entry_point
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
    """Apply a legal action in each row, add to `rewards`, and set `done`.

    If the tape runs short, the action now due in that row is left in `actions` for the next call.
    """
    is_told = len(tape) > 0
    for place, row in enumerate(rows):
        fetch_for_step(games, rows, place)
        game, action = game_in(games, row), actions[place]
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


@inlined
def observe_game(
    games: Array, rows: Array, seats: Array, place: int, out: Array, mask: Array
) -> None:
    """Write the int8 observation and the mask of the game in `rows[place]`."""
    fetch_for_observation(games, rows, place)
    game = game_in(games, rows[place])
    seat = game.to_move if seats[place] == NOBODY else seats[place]
    write_observation(game, seat, out)
    write_mask(game, seat, mask)


@light_entry_point
def observe_games(
    games: Array, rows: Array, seats: Array, out: Array, masks: Array, streams: bool
) -> None:
    """Write float32 observations and their masks. A seat of NOBODY means the seat to move.

    `streams` writes past the processor's caches, for more observations than those can hold.
    """
    streams &= can_stream(out)
    compact, scaled = _new_observation(), _new_floats()
    for place in range(len(rows)):
        observe_game(games, rows, seats, place, compact, masks[place])
        scale_observation(compact, scaled if streams else out[place])
        if streams:
            stream_floats(out[place], scaled)


@light_entry_point
def observe_compactly(games: Array, rows: Array, seats: Array, out: Array, masks: Array) -> None:
    """Write unscaled int8 observations and their masks, with `seats` as in `observe_games`."""
    for place in range(len(rows)):
        observe_game(games, rows, seats, place, out[place], masks[place])
