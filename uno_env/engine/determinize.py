"""Determinization: sampling the hidden cards so that they fit one seat's observation.

The observer becomes seat 0. `pool` counts the copies of each card that are still to be dealt.
"""

import numpy as np

from .. import actions, layout
from ..cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SHUFFLE_HANDS, SKIP, WILD, WILD_DRAW_FOUR
from ..support.arrays import Array
from ..support.jit import entry_point, kernel
from .accessors import game_in, known_cards, seat_of
from .deal import build_pile, clear_game, clear_table
from .hands import give_card
from .legality import hand_bluffs
from .observation import read_mask
from .phases import ask
from .rng import random_below
from .scoring import publish_scores
from .state import NO_COLOR, State
from .table import NUMBER_CARDS, WILD_CARDS, cards_of_color, color_of, rank_of, seat_at, skips_next

# The factor on a card's weight for a seat that drew when its color or rank was on top. It is above
# zero because good players sometimes draw by choice.
LACK_FACTOR = 0.15
_UNIFORM_STEPS = 1 << 22


@kernel
def read_table(game: State, observation: Array, mask: Array) -> None:
    """Set the top card, color, direction and pending decision from an observation and mask."""
    cards, others = read_mask(mask)
    for phase in range(actions.PHASE_OVER):
        if observation[layout.PHASE + phase]:
            ask(game, 0, phase, cards, others)
    for color in range(COLOR_COUNT):
        if observation[layout.COLOR + color]:
            game.color = color
    for kind in range(RANK_COUNT + CARD_COUNT - WILD):
        if observation[layout.TOP + kind]:
            game.top = kind + (game.color * RANK_COUNT if kind < RANK_COUNT else WILD - RANK_COUNT)
    game.previous_color = observation[layout.PREVIOUS_COLOR] - 1
    game.direction = -1 if observation[layout.COUNTERCLOCKWISE] else 1
    game.pending_draw = observation[layout.PENDING_DRAW]
    game.is_opening_card = observation[layout.LAST_PLAYER] == 0
    game.actor = max(observation[layout.LAST_PLAYER] - 1, 0)
    game.silent = max(observation[layout.SILENT_SEAT] - 1, 0)
    if game.phase in (actions.PHASE_COLOR, actions.PHASE_TARGET) and not game.is_opening_card:
        game.owes_call = (1 << game.players) - 1 if game.top == SHUFFLE_HANDS else 1
    if game.phase not in (actions.PHASE_PLAY, actions.PHASE_DRAWN):
        game.skip_next = skips_next(game, rank_of(game.top))


@kernel
def read_row(target: Array, observation: Array, field: int, row: int) -> None:
    """Copy one row of the two-dimensional field that starts at offset `field` to `target`."""
    for index in range(len(target)):
        target[index] = observation[field + row * len(target) + index]


@kernel
def read_history(game: State, observation: Array) -> None:
    """Set the seats' scores, public histories and known cards from an observation."""
    for seat in range(game.players):
        player = seat_of(game, seat)
        # Rounded up, so that the score shows as the same percent again.
        player.score = (observation[layout.SCORES + seat] * game.target_score + 99) // 100
        player.draw_streak = observation[layout.DRAW_STREAKS + seat]
        player.named_color = observation[layout.NAMED_COLORS + seat]
        player.played_color = observation[layout.PLAYED_COLORS + seat]
        player.left_color = observation[layout.LEFT_COLORS + seat]
        read_row(player.lacks_color, observation, layout.LACKS_COLOR, seat)
    publish_scores(game)
    for side in range(layout.NEIGHBORS):
        seat = game.players - 1 if side else 1
        neighbor = seat_of(game, seat)
        read_row(neighbor.lacks_rank, observation, layout.LACKS_RANK, side)
        read_row(neighbor.plays_by_color, observation, layout.PLAYS_BY_COLOR, side)
        read_row(neighbor.reputation, observation, layout.REPUTATION, side)
        read_row(known_cards(game, seat, 0)[:CARD_COUNT], observation, layout.KNOWN, side)
        neighbor.known_by = 1


@kernel
def deal_seen_cards(game: State, observation: Array, pool: Array) -> None:
    """Deal the observer's hand and the neighbors' known cards. Count the rest in `pool`."""
    for card in range(CARD_COUNT):
        pool[card] = observation[layout.UNSEEN + card]
        game.undiscarded[card] = pool[card] + observation[layout.HAND + card]
        for _ in range(observation[layout.HAND + card]):
            give_card(game, 0, card)
        for seat in range(1, game.players):
            for _ in range(known_cards(game, seat, 0)[card] if seat_of(game, seat).known_by else 0):
                give_card(game, seat, card)
                pool[card] -= 1


@kernel
def deal_by_weight(game: State, seat: int, pool: Array, weights: Array) -> int:
    """Move a random card from `pool` to the seat, and return it. Weights must be positive."""
    total = 0.0
    for card in range(CARD_COUNT):
        total += pool[card] * weights[card]
    left, chosen = total * random_below(game, _UNIFORM_STEPS) / _UNIFORM_STEPS, 0
    for card in range(CARD_COUNT):
        if pool[card] > 0 and left >= 0:
            chosen = card
            left -= pool[card] * weights[card]
    pool[chosen] -= 1
    give_card(game, seat, chosen)
    return chosen


@kernel
def deal_far_known(game: State, seat: int, observation: Array, pool: Array, weights: Array) -> None:
    """Deal cards that fit what the observer knows of a seat that is not its neighbor.

    For such a seat, only the colors and kinds of the known cards are observed.
    """
    start = layout.KNOWN_FAR + (seat - 2) * layout.SUMMARY_SIZE
    action_cards = observation[start + layout.SUMMARY_ACTIONS]
    for group in range(COLOR_COUNT + 1):
        cards = cards_of_color(group) if group < COLOR_COUNT else WILD_CARDS
        for _ in range(
            observation[start + (group if group < COLOR_COUNT else layout.SUMMARY_WILDS)]
        ):
            preferred = ~NUMBER_CARDS if action_cards > 0 else NUMBER_CARDS
            for card in range(CARD_COUNT):
                weights[card] = 1e-30 if not cards >> card & 1 else max(preferred >> card & 1, 1e-9)
            action_cards -= rank_of(deal_by_weight(game, seat, pool, weights)) >= SKIP


@kernel
def deal_unknown(
    game: State, seat: int, size: int, belief: Array, pool: Array, weights: Array
) -> None:
    """Fill a seat's hand up to `size` from `pool`, weighted by `belief` unless that is empty.

    A seat that drew on a color or a rank probably lacked it, which says nothing of cards drawn
    later. So the cards are dealt oldest first, and `lacks_color` and `lacks_rank` say to how many
    of them `LACK_FACTOR` applies.
    """
    holder = seat_of(game, seat)
    for age in range(size - holder.size):
        for card in range(CARD_COUNT):
            weights[card] = max(belief[card], 1e-6) if len(belief) else 1.0
            if card < WILD and age < holder.lacks_rank[rank_of(card)]:
                weights[card] *= LACK_FACTOR
            if card < WILD and age < holder.lacks_color[color_of(card)] and not len(belief):
                weights[card] *= LACK_FACTOR
        deal_by_weight(game, seat, pool, weights)


@kernel
def recompute_pending_bluff(game: State) -> None:
    """Work out from the dealt hands whether a pending Wild Draw Four was a bluff."""
    if game.top == WILD_DRAW_FOUR and game.pending_draw == 4 and game.previous_color != NO_COLOR:
        holds_another = seat_of(game, game.actor).hand[WILD_DRAW_FOUR] > 0
        game.was_bluff = hand_bluffs(game, game.actor, game.previous_color, holds_another)


@entry_point
def deal_to_fit(games: Array, observations: Array, masks: Array, beliefs: Array) -> None:
    """Set each game to a random position that fits its compact observation and mask.

    `beliefs[row]` weights the cards of the next player's hand, or is empty.
    """
    pool, weights = np.empty(CARD_COUNT, np.int64), np.empty(CARD_COUNT)
    for row in range(len(games)):
        game, observation = game_in(games, row), observations[row]
        clear_game(game, game.seed)
        clear_table(game)
        read_table(game, observation, masks[row])
        read_history(game, observation)
        deal_seen_cards(game, observation, pool)
        for seat in range(2, game.players - 1):
            deal_far_known(game, seat, observation, pool, weights)
        for turns in range(1, game.players):
            seat = seat_at(game, 0, turns * game.direction)
            belief = beliefs[row] if turns == 1 else beliefs[row][:0]
            deal_unknown(game, seat, observation[layout.HAND_SIZES + seat], belief, pool, weights)
        build_pile(game, game.pile[:0])
        recompute_pending_bluff(game)
