"""The engine's entry points: loops over chosen `rows` of an array of games.

Arguments and results that belong to one game have an entry for each of `rows`.

A loop that takes an event `log` writes to it from word `used` on, unless it is empty. The loop
stops early if the log might fill up, and returns the number of rows finished and of words used. For
`rows[i]`, `ends[i, 0]` gets the end of the events of the game that the row had, and `ends[i, 1]`
the end of those of any new game dealt there.
"""

from numba import types

from ..actions import PHASE_OVER
from ..layout import OBSERVATION_SIZE
from ..support.arrays import Array
from ..support.jit import inlined, kernel, light_entry_point, rare
from .accessors import game_in, seat_of
from .cpu_cache import (
    can_stream,
    prefetch_for_check,
    prefetch_for_observation,
    prefetch_for_step,
    stream_floats,
)
from .deal import build_pile, clear_game, clear_table, deal_round
from .decisions import apply_action
from .event_log import MIN_FREE_WORDS, attach_log, detach_log, emit_position
from .hands import give_card
from .intrinsics import scratch
from .observation import new_observation, scale_observation, write_mask, write_observation
from .phases import begin_turn, forced_action, is_legal
from .rng import following_seed
from .scoring import add_rewards, publish_scores
from .state import NO_CARD, NOBODY, State

_new_floats = scratch(types.float32, OBSERVATION_SIZE)


@light_entry_point
def deal_games(
    games: Array, rows: Array, seeds: Array, stacked: Array, log: Array, used: int, ends: Array
) -> tuple[int, int]:
    """Deal a new game in each row from its seed, with the `stacked` cards first."""
    for index, row in enumerate(rows):
        if len(log):
            if len(log) - used < MIN_FREE_WORDS:
                return index, used
            ends[index, 0] = used
            attach_log(game_in(games, row), log, used)
        clear_game(game_in(games, row), seeds[index])
        deal_round(game_in(games, row), stacked)
        if len(log):
            ends[index, 1] = used = detach_log(game_in(games, row), log)
    return len(rows), used


@light_entry_point
def emit_positions(
    games: Array, rows: Array, log: Array, used: int, ends: Array
) -> tuple[int, int]:
    """Log each row's current position, as the first events of a game that has no deal."""
    for index, row in enumerate(rows):
        if len(log) - used < MIN_FREE_WORDS:
            return index, used
        ends[index, 0] = used
        attach_log(game_in(games, row), log, used)
        emit_position(game_in(games, row))
        ends[index, 1] = used = detach_log(game_in(games, row), log)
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
    for index in range(len(rows)):
        exist &= 0 <= rows[index] < count
        rise &= index == 0 or rows[index - 1] < rows[index]
    return exist, rise


@light_entry_point
def are_seated(games: Array, rows: Array, seats: Array) -> bool:
    """Return whether each of `seats` exists in its row's game."""
    seated = True
    for index, row in enumerate(rows):
        seated &= 0 <= seats[index] < game_in(games, row).players
    return seated


@light_entry_point
def first_illegal(games: Array, rows: Array, actions: Array) -> int:
    """Return the index of the first illegal action, or NOBODY."""
    for index, row in enumerate(rows):
        prefetch_for_check(games, rows, index)
        if not is_legal(game_in(games, row), actions[index]):
            return index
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


@rare
def keep_outcome(game: State, outcomes: Array) -> None:
    """Copy a finished game's results to `outcomes`, which has an `Outcome` for each seat."""
    for seat in range(game.players):
        outcome, player = outcomes[seat], seat_of(game, seat)
        outcome.winner, outcome.rounds = game.winner, game.rounds
        outcome.score, outcome.points = player.score, player.points
        for kind in range(len(player.behavior)):
            outcome.behavior[kind] = player.behavior[kind]


@kernel
def apply_actions(
    games: Array,
    outcomes: Array,
    rows: Array,
    actions: Array,
    rewards: Array,
    done: Array,
    pay_points: bool,
    skip_forced: bool,
    deal_again: bool,
    log: Array,
    used: int,
    ends: Array,
) -> tuple[int, int]:
    """Apply a legal action in each row, add to `rewards`, and set `done`.

    A finished game's results go to `outcomes[row]`. `pay_points`, `skip_forced` and `deal_again`
    are `GameBatch`'s `reward="points"`, `skip_forced` and `auto_reset`. If the log runs short, the
    action that is due in that row is left in `actions` for the next call.
    """
    is_logged = len(log) > 0
    for index, row in enumerate(rows):
        prefetch_for_step(games, rows, index)
        game, action = game_in(games, row), actions[index]
        while action != NO_CARD:
            if is_logged:
                if len(log) - used < 2 * MIN_FREE_WORDS:  # a deal may follow
                    actions[index] = action
                    return index, used
                attach_log(game, log, used)
            apply_action(game, action)
            if is_logged:
                ends[index, 0] = ends[index, 1] = used = detach_log(game, log)
            if game.round_just_ended:
                add_rewards(game, pay_points, rewards[index])
            action = forced_action(game) if skip_forced else NO_CARD
        done[index] = game.phase == PHASE_OVER
        if done[index]:
            keep_outcome(game, outcomes[row])
            if deal_again:
                if is_logged:
                    attach_log(game, log, used)
                clear_game(game, following_seed(game.seed))
                deal_round(game, game.pile[:0])
                if is_logged:
                    ends[index, 1] = used = detach_log(game, log)
    return len(rows), used


# For Python. Compiled code calls the kernel, or the rules would be optimized twice.
step_games = light_entry_point(apply_actions)


@inlined
def observe_game(
    games: Array, rows: Array, seats: Array, index: int, out: Array, mask: Array
) -> None:
    """Write the int8 observation and the mask of the game in `rows[index]`."""
    prefetch_for_observation(games, rows, index)
    game = game_in(games, rows[index])
    seat = game.to_move if seats[index] == NOBODY else seats[index]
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
    compact, scaled = new_observation(), _new_floats()
    for index in range(len(rows)):
        observe_game(games, rows, seats, index, compact, masks[index])
        scale_observation(compact, scaled if streams else out[index])
        if streams:
            stream_floats(out[index], scaled)


@light_entry_point
def observe_compactly(games: Array, rows: Array, seats: Array, out: Array, masks: Array) -> None:
    """Write unscaled int8 observations and their masks, with `seats` as in `observe_games`."""
    for index in range(len(rows)):
        observe_game(games, rows, seats, index, out[index], masks[index])
