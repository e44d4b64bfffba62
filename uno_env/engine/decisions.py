"""The game's transition function, `apply_action`, and the rule for each kind of decision.

`play_card`, `name_color`, `pick_target` and `call_or_catch` are the stages of a played card. Each
returns True if play goes on to the UNO calls, and False if it stopped for another decision or ended
the round.
"""

from .. import actions, events
from ..actions import CATCH, CHALLENGE, DRAW, FIRST_COLOR, FIRST_TARGET, PASS
from ..cards import (
    DRAW_TWO,
    FIRST_CUSTOM,
    PLAYED_WITH_TOO_MUCH,
    REVERSE,
    SHUFFLE_HANDS,
    SWAP_HANDS,
    WILD,
    WILD_DRAW_FOUR,
)
from ..layout import ACCEPTS_MADE, BLUFFS_EXPOSED, CHALLENGES_MADE
from ..support.jit import inlined, kernel
from .accessors import seat_of
from .behavior import count_behavior
from .custom_cards import needs_target, run_custom_effects
from .deal import deal_next_round
from .event_log import emit, emit_card, emit_hand
from .hands import (
    discard,
    draw_card,
    draw_cards,
    replace_color,
    rotate_hands,
    show_hand,
    shuffle_hands,
    swap_hands,
)
from .legality import playable_cards, usable_cards, would_bluff
from .options import AUTOMATIC_CALLS, CHALLENGE_ALLOWED, NO_STACKING
from .phases import (
    ask_about_drawn_card,
    ask_call,
    ask_catch,
    ask_challenge,
    ask_color,
    ask_jump,
    ask_target,
    begin_turn,
    end_game,
    is_legal,
)
from .public_history import increment_capped, record_color_switch, record_draw, record_play
from .scoring import finish_by_forfeit, finish_by_running_out, finish_round
from .state import NO_CARD, NOBODY, State
from .table import are_partners, color_of, next_seat, rank_of, seat_at, skips_next

FAILED_CHALLENGE_PENALTY = 2
# With both piles empty, catches can hand two Sevens back for ever, and no turn would be counted.
MAX_JUMPS_PER_TURN = 100


@kernel
def apply_action(game: State, action: int) -> None:
    """Take a legal action, and run the rules until the next decision is due."""
    if game.conceded_to:
        finish_by_forfeit(game)
        return
    game.round_just_ended = False
    count_behavior(game, action)
    phase, ready_for_calls = game.phase, False
    if action < DRAW:
        ready_for_calls = play_card(game, action)
    elif action == DRAW:
        draw_for_turn(game)
    elif phase == actions.PHASE_DRAWN:
        emit(game, events.KEEP, game.to_move)
        begin_turn(game, next_seat(game, game.to_move))
    elif phase == actions.PHASE_COLOR:
        ready_for_calls = name_color(game, action - FIRST_COLOR)
    elif phase == actions.PHASE_TARGET:
        ready_for_calls = pick_target(game, seat_at(game, game.actor, action - FIRST_TARGET + 1))
    elif phase == actions.PHASE_CHALLENGE:
        answer_draw(game, action == CHALLENGE)
    elif phase == actions.PHASE_JUMP:
        emit(game, events.WAIT, game.to_move)
        if not offer_jump(game, game.to_move):
            hit_next_player(game)
    else:
        ready_for_calls = call_or_catch(game, action)
    goes_on = ready_for_calls and not game.stuck
    if goes_on and not ask_for_owed_call(game) and not offer_jump(game, game.actor):
        hit_next_player(game)
    if game.stuck:
        finish_by_running_out(game)
    if game.round_just_ended and game.phase != actions.PHASE_OVER:
        deal_next_round(game)


@kernel
def draw_for_turn(game: State) -> None:
    """Take the `draw` action: offer to play the drawn card, or else end the turn (rule 5)."""
    seat, drawn = game.to_move, 0
    while True:
        card = draw_card(game, seat)
        if card != NO_CARD or drawn == 0:
            emit_card(game, events.DRAW, seat, card, drawn)
        drawn += 1
        playable = card != NO_CARD and playable_cards(game, seat) >> card & 1 != 0
        if playable or card == NO_CARD or not game.draw_until_playable:
            break
    record_draw(game, seat)
    if playable:
        ask_about_drawn_card(game, seat, card)
    else:
        begin_turn(game, next_seat(game, seat))


@kernel
def play_card(game: State, card: int) -> bool:
    """Discard a card of the seat to move, and apply its effects up to the next question."""
    seat, rank = game.to_move, rank_of(card)
    if game.phase == actions.PHASE_JUMP:
        game.jumps += 1
        if game.jumps > MAX_JUMPS_PER_TURN:
            end_game(game, NOBODY)
            return False
        emit_card(game, events.JUMP, seat, card)
    else:
        is_answer = game.phase == actions.PHASE_CHALLENGE
        emit_card(game, events.STACK if is_answer else events.PLAY, seat, card)
    if card == WILD_DRAW_FOUR:
        game.was_bluff = game.phase != actions.PHASE_CHALLENGE and would_bluff(game, seat)
        game.pending_draw += 4
    elif rank == DRAW_TWO and game.phase != actions.PHASE_JUMP:
        game.pending_draw += 2
    elif rank == REVERSE:
        game.direction = -game.direction
        emit(game, events.REVERSE, NOBODY, NOBODY, game.direction)
    game.skip_next = skips_next(game, rank)

    discard(game, seat, card)
    record_play(game, seat, card)
    game.top, game.actor, game.is_opening_card = card, seat, False
    game.previous_color = game.color
    game.owes_call = 1 << seat
    if card < WILD:
        game.color = color_of(card)

    if seat_of(game, seat).size == 0:
        finish_round(game, seat)
        return False
    if card >= WILD:
        if card == SHUFFLE_HANDS:
            shuffle_hands(game)
        ask_color(game)
        return False
    if game.seven_zero and rank == 7:
        ask_target(game)
        return False
    if game.seven_zero and rank == 0:
        rotate_hands(game)
    return True


@kernel
def name_color(game: State, color: int) -> bool:
    """Set the color of a wild card (rule 8), then ask for its target or run its effects."""
    record_color_switch(game, game.actor, color)
    seat_of(game, game.actor).named_color = color + 1
    game.color = color
    emit(game, events.COLOR, game.actor)
    if game.is_opening_card and game.top != SWAP_HANDS:
        begin_turn(game, game.actor)
        return False
    if game.top == SWAP_HANDS or (game.top >= FIRST_CUSTOM and needs_target(game)):
        ask_target(game)
        return False
    if game.top == PLAYED_WITH_TOO_MUCH:
        for distance in range(1, game.players):
            if not game.stuck:
                replace_color(game, seat_at(game, game.actor, distance * game.direction))
    elif game.top >= FIRST_CUSTOM:
        run_custom_effects(game, NOBODY)
    return True


@kernel
def pick_target(game: State, target: int) -> bool:
    """Apply the top card to the chosen opponent: its custom effects, or a swap of hands."""
    emit(game, events.TARGET, game.actor, target)
    if game.top >= FIRST_CUSTOM:
        run_custom_effects(game, target)
    else:
        swap_hands(game, game.actor, target)
    return True


@kernel
def ask_for_owed_call(game: State) -> bool:
    """Ask the next seat that owes an UNO call, or return False if none does.

    Seats are asked in turn order from the player who moved (rules 16 and 17).
    """
    if game.uno_call == AUTOMATIC_CALLS:
        return False
    seat = game.actor
    while game.owes_call:
        if game.owes_call >> seat & 1:
            game.owes_call ^= 1 << seat
            if seat_of(game, seat).size == 1:
                ask_call(game, seat)
                return True
        seat = next_seat(game, seat)
    return False


@kernel
def call_or_catch(game: State, action: int) -> bool:
    """Apply a decision to call UNO or to catch (rule 18). A pass asks the next opponent."""
    if game.phase == actions.PHASE_UNO:
        emit(game, events.SILENT if action == PASS else events.UNO, game.to_move)
    else:
        emit(game, events.SPARE if action == PASS else events.CATCH, game.to_move, game.silent)
    if action == CATCH:
        draw_cards(game, game.silent, game.uno_penalty)
    elif action == PASS and next_seat(game, game.to_move) != game.silent:
        catcher = next_seat(game, game.to_move)
        is_partner = are_partners(game, catcher, game.silent)
        ask_catch(game, next_seat(game, catcher) if is_partner else catcher)
        return False
    return True


@kernel
def offer_jump(game: State, after: int) -> bool:
    """Offer a jump-in to the first seat past `after` that can, or return False if none can.

    The search goes in turn order, and stops at the seat that played the card.
    """
    if game.jump_in and game.top < WILD:
        seat = next_seat(game, after)
        while seat != game.actor:
            if usable_cards(game, seat) >> game.top & 1:
                ask_jump(game, seat)
                return True
            seat = next_seat(game, seat)
    return False


@inlined
def hit_next_player(game: State) -> None:
    """Apply any skip or pending draw to the next player, and go on (rules 7 and 10)."""
    victim = next_seat(game, game.actor)
    if game.pending_draw == 0:
        if game.skip_next:
            emit(game, events.SKIP, victim)
        begin_turn(game, next_seat(game, victim) if game.skip_next else victim)
    elif game.stacking != NO_STACKING or (
        game.top == WILD_DRAW_FOUR and game.wild_draw_four == CHALLENGE_ALLOWED
    ):
        ask_challenge(game, victim)
    else:
        draw_and_lose_turn(game, victim, game.pending_draw)


@kernel
def draw_and_lose_turn(game: State, seat: int, count: int) -> None:
    """Make `seat` draw `count` cards, and begin the turn of the seat after it."""
    draw_cards(game, seat, count)
    if not game.stuck:
        emit(game, events.SKIP, seat)
    begin_turn(game, next_seat(game, seat))


@kernel
def answer_draw(game: State, challenged: bool) -> None:
    """Resolve a draw card that the seat to move accepted or challenged (rules 10 and 11).

    A bluffer draws the cards itself, and a failed challenge costs two more.
    """
    seat = game.to_move
    if not challenged:
        emit(game, events.ACCEPT, seat)
        if is_legal(game, CHALLENGE):
            increment_capped(seat_of(game, seat).reputation, ACCEPTS_MADE)
        draw_and_lose_turn(game, seat, game.pending_draw)
        return
    increment_capped(seat_of(game, seat).reputation, CHALLENGES_MADE)
    show_hand(game, game.actor, seat)
    emit(game, events.CHALLENGE, seat, game.actor)
    emit_hand(game, events.SHOW, game.actor, seat)
    emit(game, events.BLUFF if game.was_bluff else events.HONEST, game.actor)
    if game.was_bluff:
        increment_capped(seat_of(game, game.actor).reputation, BLUFFS_EXPOSED)
        draw_cards(game, game.actor, game.pending_draw)
        begin_turn(game, seat)
    else:
        draw_and_lose_turn(game, seat, game.pending_draw + FAILED_CHALLENGE_PENALTY)
