"""A learner's seat in each of many games: its moves, its opponents' moves and its rewards.

`learners` has a record for each game, and `seats` the learner's seat there.
"""

from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np
from numba import types

from ..actions import ACTION_COUNT, DRAW, PASS, PHASE_OVER, UNO
from ..layout import OBSERVATION_SIZE
from ..support.arrays import Array
from ..support.jit import inlined, kernel, light_entry_point
from .asking import forced_action, is_legal
from .caches import fetch_for_check, fetch_for_observation
from .chance import GOLDEN_STEP, following_seed, scramble
from .loops import find_waiting, step_games
from .machine import clear_bytes, count_bits, next_double, scratch
from .observation import write_observation
from .places import game_in
from .scripted import choose_action
from .shaping import add_shaping
from .state import NO_CARD, NOBODY, Flag, State, Whole, record_of
from .table import are_partners

Real: TypeAlias = Annotated[float, np.float64]


class Learner(Protocol):
    """The record of the learner's episode in one environment."""

    next_seed: Annotated[Any, np.uint64]
    earned: Real  # not yet paid: in a match, a round can end before the learner's first move
    total: Real  # paid in this episode
    length: Whole
    finished: Flag

    # The results of the last step. A new deal leaves these as they are.
    terminated: Flag
    truncated: Flag
    won: Flag
    forfeited: Flag
    rewards: Real
    returns: Real
    lengths: Whole


_new_observation = scratch(types.int8, OBSERVATION_SIZE)
LEARNER = record_of(Learner)
# The entries of the `tally` that `envs/traps.py` reads: decisions with several legal actions; draws
# and passes among them; how many of those random play would make; UNO calls owed; calls left out;
# games ended; games won.
CHOICES, PASSIVE, PASSIVE_BY_CHANCE, CALLS, SILENT, GAMES, WINS, TALLY_SIZE = range(8)


@light_entry_point
def take_seats(
    learners: Array, seats: Array, rows: Array, players: int, seeds: Array, draws: Array
) -> None:
    """Begin an episode in each of `rows`, with the learner in a random seat.

    `seeds` gets each episode's seed, and `draws` a random number to pick its opponents by.
    """
    for place, row in enumerate(rows):
        learner = learners[row]
        seeds[place] = learner.next_seed
        learner.next_seed = following_seed(learner.next_seed)
        draw = np.int64(scramble(seeds[place] - GOLDEN_STEP) >> np.uint64(1))
        draws[place], seats[row] = draw // players, draw % players
        learner.earned = learner.total = learner.length = 0
        learner.finished = False


@kernel
def find_forced(games: Array, learners: Array, rows: Array, moves: Array, skips: bool) -> int:
    """Write the rows that have one legal action to `moves[0]`, and that action to `moves[1]`.

    Returns how many there are, or 0 unless `skips`. Also updates each learner's `finished`.
    """
    count = 0
    for row in rows:
        game = game_in(games, row)
        learners[row].finished = game.phase == PHASE_OVER
        moves[0, count], moves[1, count] = row, forced_action(game)
        count += skips and forced_action(game) != NO_CARD
    return count


@inlined
def count_choice(game: State, action: int, tally: Array) -> None:
    """Add the learner's decision to `tally`, before its action is applied."""
    legal = count_bits(game.legal_cards) + count_bits(game.legal_others)
    is_choice, owes_call = legal > 1, is_legal(game, UNO + 0)
    passive_ways = is_legal(game, DRAW + 0) + is_legal(game, PASS + 0)
    tally[CHOICES] += is_choice
    tally[PASSIVE] += is_choice & ((action == DRAW) | (action == PASS))
    tally[PASSIVE_BY_CHANCE] += is_choice * passive_ways / max(legal, 1)
    tally[CALLS] += owes_call
    tally[SILENT] += owes_call & (action == PASS)


@kernel
def take_actions(
    games: Array,
    learners: Array,
    rows: Array,
    actions: Array,
    action_ids: Array,
    forfeits: bool,
    tally: Array,
    moves: Array,
) -> int:
    """Check the learners' actions and list the legal ones in `moves`, without applying them.

    `actions` has one for each game, and is renumbered by `action_ids` unless that is empty.
    `moves[0]` gets the rows and `moves[1]` their actions, and their number is returned. An illegal
    action forfeits its game. Without `forfeits`, it goes to `moves[:, 0]` and NOBODY is returned.
    """
    for place, row in enumerate(rows):
        action = actions[row]
        if len(action_ids) and 0 <= action < ACTION_COUNT:
            action = action_ids[row, action]
        moves[1, place] = action
        if not forfeits and not is_legal(game_in(games, row), action):
            moves[0, 0], moves[1, 0] = row, action
            return NOBODY
    for learner in learners:
        learner.terminated = learner.truncated = learner.won = learner.forfeited = False
        learner.rewards, learner.returns, learner.lengths = 0.0, learner.total, learner.length
    count = 0
    for place, row in enumerate(rows):
        fetch_for_check(games, rows, place)
        game, action = game_in(games, row), moves[1, place]
        count_choice(game, action, tally)
        learners[row].finished = learners[row].forfeited = not is_legal(game, action)
        moves[0, count], moves[1, count] = row, action
        count += not learners[row].forfeited
    return count


@light_entry_point
def first_moves(
    games: Array, learners: Array, rows: Array,
    actions: Array, action_ids: Array, forfeits: bool, skip_forced: bool, tally: Array,
    moves: Array,
) -> int:  # fmt: skip
    """List the moves that precede the opponents' in `moves`, and return how many there are.

    They are the learners' `actions`, or the forced moves after a deal, when `actions` is empty.
    Returns NOBODY for an illegal action, as `take_actions` does.
    """
    if len(actions):
        return take_actions(games, learners, rows, actions, action_ids, forfeits, tally, moves)
    return find_forced(games, learners, rows, moves, skip_forced)


@light_entry_point
def credit(learners: Array, seats: Array, rows: Array, rewards: Array, done: Array) -> None:
    """Add each learner's reward to its `earned` after a step in `rows`, and note finished games.

    A reward is rounded to float32, as `GameBatch.step` rounds it.
    """
    for place, row in enumerate(rows):
        learners[row].earned += np.float32(rewards[place, seats[row]])
        learners[row].finished = done[place]


@light_entry_point
def settle(
    games: Array, learners: Array, seats: Array, rows: Array, is_shaped: bool, tally: Array
) -> None:
    """Write each learner's results for the step, once the opponents have answered."""
    for row in rows:
        learner = learners[row]
        learner.rewards, learner.earned = learner.earned, 0.0
        if learner.forfeited:
            # A forfeit is an ending like any other, so it takes back what shaping has paid.
            learner.rewards, learner.terminated = -1.0 - is_shaped * learner.total, True
        elif learner.finished:
            game = game_in(games, row)
            learner.terminated, learner.truncated = game.winner != NOBODY, game.winner == NOBODY
            learner.won = learner.terminated and are_partners(game, seats[row], game.winner)
            tally[GAMES] += 1
            tally[WINS] += learner.won
        learner.returns = learner.total = learner.total + learner.rewards
        learner.lengths = learner.length = learner.length + 1


@kernel
def choose_for_pool(
    games: Array, rows: Array, seated: Array, styles: Array, generator: int, actions: Array
) -> None:
    """Write the action of the scripted opponent in each of `rows` to `actions`.

    Random numbers are drawn in the order in which `OpponentPool.move` asks the players, so that
    both give the same games.
    """
    observation = _new_observation()
    for member, style in enumerate(styles):
        for place, row in enumerate(rows):
            if seated[row] == member:
                fetch_for_observation(games, rows, place)
                game, uniform = game_in(games, row), next_double(generator)
                actions[place] = forced_action(game)
                if actions[place] == NO_CARD:
                    write_observation(game, game.to_move, observation)
                    cards, others = game.legal_cards, game.legal_others
                    actions[place] = choose_action(style, observation, cards, others, uniform)


@light_entry_point
def advance_with_scripted(
    games: Array, outcomes: Array, paid: Array, pay_points: bool, skip_forced: bool,
    learners: Array, seats: Array, rows: Array,
    actions: Array, action_ids: Array, forfeits: bool, tally: Array,
    seated: Array, styles: Array, generator: int,
    moves: Array, rewards: Array, done: Array,
) -> int:  # fmt: skip
    """Run a whole step against scripted opponents in one call.

    That is `first_moves`, the opponents' moves until each learner is asked, and `settle`. Returns
    what `first_moves` does. The last three arrays are scratch space.
    """
    taken = count = first_moves(
        games, learners, rows, actions, action_ids, forfeits, skip_forced, tally, moves
    )
    if taken == NOBODY:
        return taken
    moving, chosen, open_rows = moves[0], moves[1], rows
    while True:
        clear_bytes(rewards, 0, count * rewards.strides[0])
        step_games(  # literal arguments would have it compiled a second time
            games, outcomes, moving[:count], chosen, rewards, done,
            pay_points, skip_forced, np.bool_(False), chosen[:0], np.int64(0), moves[:0],  # type: ignore[arg-type]
        )  # fmt: skip
        if paid.size:
            add_shaping(games, outcomes, moving[:count], done, paid, rewards)
        credit(learners, seats, moving[:count], rewards, done)
        count = find_waiting(games, open_rows, seats, moving)
        if count == 0:
            break
        open_rows = moving[:count]
        choose_for_pool(games, open_rows, seated, styles, generator, chosen)
    if len(actions):
        settle(games, learners, seats, rows, paid.size > 0, tally)
    return taken
