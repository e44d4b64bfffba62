"""The kernels behind `envs/learner.py`: single-agent episodes, in which opponents are the world.

`episodes` has an `Episode` record for each game, and `seats` the learner's seat there. `moves` is
scratch space for a list of moves: `moves[0]` holds their rows, and `moves[1]` their actions.
"""

from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np

from ..actions import ACTION_COUNT, DRAW, PASS, PHASE_OVER, UNO
from ..support.arrays import Array
from ..support.jit import inlined, kernel, light_entry_point
from .accessors import game_in
from .cpu_cache import prefetch_for_check, prefetch_for_observation
from .intrinsics import clear_bytes, count_bits, next_double
from .loops import apply_actions, find_waiting
from .observation import new_observation, write_observation
from .phases import forced_action, is_legal
from .rng import GOLDEN_GAMMA, following_seed, mix64
from .scripted import choose_action
from .shaping import add_shaping
from .state import NO_CARD, NOBODY, Bool, Int64, State, record_of
from .table import are_partners

Float64: TypeAlias = Annotated[float, np.float64]


class Episode(Protocol):
    """The record of the learner's episode in one environment."""

    next_seed: Annotated[Any, np.uint64]
    unpaid: Float64  # reward not yet returned: a match's round can end before the first move
    total: Float64  # the episode's return so far
    length: Int64
    finished: Bool

    # The results of the last step. A new deal leaves these as they are.
    terminated: Bool
    truncated: Bool
    won: Bool
    forfeited: Bool
    rewards: Float64
    returns: Float64
    lengths: Int64


EPISODE = record_of(Episode)
# The entries of `stats`, which `envs/diagnostics.py` reads: decisions with several legal actions;
# draws and passes among them; how many of those random play would make; UNO calls owed; calls left
# out; games ended; games won.
CHOICES, PASSIVE, PASSIVE_BY_CHANCE, CALLS, SILENT, GAMES, WINS, STATS_SIZE = range(8)


@light_entry_point
def begin_episodes(
    episodes: Array, seats: Array, rows: Array, players: int, seeds: Array, draws: Array
) -> None:
    """Begin an episode in each of `rows`, with the learner in a random seat.

    `seeds` gets each episode's seed, and `draws` a random number to pick its opponents by.
    """
    for index, row in enumerate(rows):
        episode = episodes[row]
        seeds[index] = episode.next_seed
        episode.next_seed = following_seed(episode.next_seed)
        draw = np.int64(mix64(seeds[index] - GOLDEN_GAMMA) >> np.uint64(1))
        draws[index], seats[row] = draw // players, draw % players
        episode.unpaid = episode.total = episode.length = 0
        episode.finished = False


@kernel
def list_forced_moves(games: Array, episodes: Array, rows: Array, moves: Array, skips: bool) -> int:
    """List the forced moves of `rows` in `moves`, and return their number, or 0 unless `skips`.

    A move is forced if it is the only legal one. Each episode's `finished` is updated too.
    """
    count = 0
    for row in rows:
        game = game_in(games, row)
        episodes[row].finished = game.phase == PHASE_OVER
        moves[0, count], moves[1, count] = row, forced_action(game)
        count += skips and forced_action(game) != NO_CARD
    return count


@inlined
def count_choice(game: State, action: int, stats: Array) -> None:
    """Add the learner's decision to `stats`, before its action is applied."""
    legal = count_bits(game.legal_cards) + count_bits(game.legal_others)
    is_choice, must_call = legal > 1, is_legal(game, UNO)
    passive_ways = is_legal(game, DRAW) + is_legal(game, PASS)
    stats[CHOICES] += is_choice
    stats[PASSIVE] += is_choice & ((action == DRAW) | (action == PASS))
    stats[PASSIVE_BY_CHANCE] += is_choice * passive_ways / max(legal, 1)
    stats[CALLS] += must_call
    stats[SILENT] += must_call & (action == PASS)


@kernel
def list_learner_moves(
    games: Array,
    episodes: Array,
    rows: Array,
    actions: Array,
    action_ids: Array,
    forfeits: bool,
    stats: Array,
    moves: Array,
) -> int:
    """Check the learners' actions, list the legal ones in `moves`, and return their number.

    `actions` has one for each game, and is renumbered by `action_ids` unless that is empty. An
    illegal action forfeits its game. Without `forfeits`, it goes to `moves[:, 0]` and NOBODY is
    returned.
    """
    for index, row in enumerate(rows):
        action = actions[row]
        if len(action_ids) and 0 <= action < ACTION_COUNT:
            action = action_ids[row, action]
        moves[1, index] = action
        if not forfeits and not is_legal(game_in(games, row), action):
            moves[0, 0], moves[1, 0] = row, action
            return NOBODY
    for episode in episodes:
        episode.terminated = episode.truncated = episode.won = episode.forfeited = False
        episode.rewards, episode.returns, episode.lengths = 0.0, episode.total, episode.length
    count = 0
    for index, row in enumerate(rows):
        prefetch_for_check(games, rows, index)
        game, action = game_in(games, row), moves[1, index]
        count_choice(game, action, stats)
        episodes[row].finished = episodes[row].forfeited = not is_legal(game, action)
        moves[0, count], moves[1, count] = row, action
        count += not episodes[row].forfeited
    return count


@light_entry_point
def first_moves(
    games: Array, episodes: Array, rows: Array,
    actions: Array, action_ids: Array, forfeits: bool, skip_forced: bool, stats: Array,
    moves: Array,
) -> int:  # fmt: skip
    """List the moves that precede the opponents' in `moves`, and return how many there are.

    They are the learners' `actions`, or the forced moves after a deal, when `actions` is empty.
    Returns NOBODY for an illegal action, as `list_learner_moves` does.
    """
    if len(actions):
        return list_learner_moves(
            games, episodes, rows, actions, action_ids, forfeits, stats, moves
        )
    return list_forced_moves(games, episodes, rows, moves, skip_forced)


@light_entry_point
def add_learner_rewards(
    episodes: Array, seats: Array, rows: Array, rewards: Array, done: Array
) -> None:
    """Add the learner's reward from a step in `rows` to `unpaid`, and mark finished episodes.

    A reward is rounded to float32, as `GameBatch.step` rounds it.
    """
    for index, row in enumerate(rows):
        episodes[row].unpaid += np.float32(rewards[index, seats[row]])
        episodes[row].finished = done[index]


@light_entry_point
def finish_step(
    games: Array, episodes: Array, seats: Array, rows: Array, is_shaped: bool, stats: Array
) -> None:
    """Write each learner's results for the step, once the opponents have answered."""
    for row in rows:
        episode = episodes[row]
        episode.rewards, episode.unpaid = episode.unpaid, 0.0
        if episode.forfeited:
            # A forfeit is an ending like any other, so it takes back what shaping has paid.
            episode.rewards, episode.terminated = -1.0 - is_shaped * episode.total, True
        elif episode.finished:
            game = game_in(games, row)
            episode.terminated, episode.truncated = game.winner != NOBODY, game.winner == NOBODY
            episode.won = episode.terminated and are_partners(game, seats[row], game.winner)
            stats[GAMES] += 1
            stats[WINS] += episode.won
        episode.returns = episode.total = episode.total + episode.rewards
        episode.lengths = episode.length = episode.length + 1


@kernel
def choose_opponent_actions(
    games: Array, rows: Array, seated: Array, styles: Array, generator: int, actions: Array
) -> None:
    """Write the action of the scripted opponent in each of `rows` to `actions`.

    A game's opponent has the style `styles[seated[row]]`. `generator` is the address of a NumPy bit
    generator. It is drawn from in the order in which `OpponentPool.move` asks the players, so that
    both give the same games.
    """
    observation = new_observation()
    for member, style in enumerate(styles):
        for index, row in enumerate(rows):
            if seated[row] == member:
                prefetch_for_observation(games, rows, index)
                game, uniform = game_in(games, row), next_double(generator)
                actions[index] = forced_action(game)
                if actions[index] == NO_CARD:
                    write_observation(game, game.to_move, observation)
                    cards, others = game.legal_cards, game.legal_others
                    actions[index] = choose_action(style, observation, cards, others, uniform)


@light_entry_point
def advance_with_scripted(
    games: Array, outcomes: Array, paid: Array, pay_points: bool, skip_forced: bool,
    episodes: Array, seats: Array, rows: Array,
    actions: Array, action_ids: Array, forfeits: bool, stats: Array,
    seated: Array, styles: Array, generator: int,
    moves: Array, rewards: Array, done: Array,
) -> int:  # fmt: skip
    """Run a whole environment step against scripted opponents in one call.

    The step is `first_moves`, whose result is returned, then the opponents' moves until each
    learner is to move, then `finish_step`. The last three arrays are scratch space.
    """
    taken = count = first_moves(
        games, episodes, rows, actions, action_ids, forfeits, skip_forced, stats, moves
    )
    if taken == NOBODY:
        return taken
    moving, chosen, open_rows = moves[0], moves[1], rows
    while True:
        clear_bytes(rewards, 0, count * rewards.strides[0])
        apply_actions(
            games, outcomes, moving[:count], chosen, rewards, done,
            pay_points, skip_forced, False, chosen[:0], 0, moves[:0],
        )  # fmt: skip
        if paid.size:
            add_shaping(games, outcomes, moving[:count], done, paid, rewards)
        add_learner_rewards(episodes, seats, moving[:count], rewards, done)
        count = find_waiting(games, open_rows, seats, moving)
        if count == 0:
            break
        open_rows = moving[:count]
        choose_opponent_actions(games, open_rows, seated, styles, generator, chosen)
    if len(actions):
        finish_step(games, episodes, seats, rows, paid.size > 0, stats)
    return taken
