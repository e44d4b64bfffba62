"""Entering each phase of a game: who is to move, and which actions are legal.

Each `ask` function leaves the game waiting for one decision, which `apply_action` then takes.
"""

from .. import events
from ..actions import (
    ACCEPT,
    CATCH,
    CHALLENGE,
    DRAW,
    FIRST_COLOR,
    FIRST_TARGET,
    PASS,
    PHASE_CATCH,
    PHASE_CHALLENGE,
    PHASE_COLOR,
    PHASE_DRAWN,
    PHASE_JUMP,
    PHASE_OVER,
    PHASE_PLAY,
    PHASE_TARGET,
    PHASE_UNO,
    UNO,
)
from ..cards import WILD_DRAW_FOUR
from ..support.jit import inlined, kernel
from .event_log import emit
from .intrinsics import lowest_bit
from .legality import answering_cards, has_honest_card, playable_cards
from .options import CHALLENGE_ALLOWED
from .state import NO_CARD, NOBODY, State


@inlined
def action_bit(action: int) -> int:
    """Return the bit in `legal_others` of an action that is not a card."""
    return 1 << (action - DRAW)


@inlined
def ask(game: State, seat: int, phase: int, cards: int, others: int) -> None:
    """Make `seat` the one to move in `phase`, with the given legal actions.

    `cards` is the set of playable cards, and `others` the set of other actions, by `action_bit`.
    """
    game.to_move = seat
    game.phase = phase
    game.legal_cards = cards
    game.legal_others = others


@inlined
def is_legal(game: State, action: int) -> bool:
    """Return whether the seat to move may take `action`, which can be any integer.

    It is written without a branch, which the processor could not predict.
    """
    is_card = action < DRAW
    bits = game.legal_cards * is_card | game.legal_others * (not is_card)
    has_bit = bits >> (action - DRAW * (not is_card) & 63) & 1 != 0
    return has_bit & (action >= 0) & (action <= CHALLENGE)


@inlined
def forced_action(game: State) -> int:
    """Return the only legal action, or NO_CARD if there is a choice or the game is over."""
    cards, others = game.legal_cards, game.legal_others
    if cards == 0 and others != 0 and others & (others - 1) == 0:
        return DRAW + lowest_bit(others)
    if others == 0 and cards != 0 and cards & (cards - 1) == 0:
        return lowest_bit(cards)
    return NO_CARD


@kernel
def end_game(game: State, winner: int) -> None:
    """End the game. A `winner` of NOBODY means that it is truncated."""
    game.winner = winner
    emit(game, events.CUT_OFF if winner == NOBODY else events.WIN, winner)
    ask(game, game.to_move, PHASE_OVER, 0, 0)


@inlined
def begin_turn(game: State, seat: int) -> None:
    """Ask `seat` to play or draw, or truncate the game at `max_turns`.

    Does nothing if a seat could not draw, since `apply_action` then ends the round.
    """
    if game.stuck:
        return
    game.pending_draw = 0
    game.jumps = 0
    game.skip_next = False
    if game.turns == game.max_turns:
        end_game(game, NOBODY)  # rule 22
        return
    game.turns += 1
    cards = playable_cards(game, seat)
    must_play = game.forced_play and has_honest_card(game, seat, cards)
    ask(game, seat, PHASE_PLAY, cards, 0 if must_play else action_bit(DRAW))


@kernel
def ask_about_drawn_card(game: State, seat: int, card: int) -> None:
    """Ask `seat` to play or keep the playable card that it has just drawn."""
    must_play = game.forced_play and has_honest_card(game, seat, 1 << card)
    ask(game, seat, PHASE_DRAWN, 1 << card, 0 if must_play else action_bit(PASS))


@kernel
def ask_color(game: State) -> None:
    """Ask the player of a wild card to name one of the deck's colors."""
    ask(game, game.actor, PHASE_COLOR, 0, game.colors * action_bit(FIRST_COLOR))


@kernel
def ask_target(game: State) -> None:
    """Ask the player of the top card to choose an opponent."""
    ask(game, game.actor, PHASE_TARGET, 0, ((1 << game.players - 1) - 1) * action_bit(FIRST_TARGET))


@kernel
def ask_call(game: State, seat: int) -> None:
    """Ask `seat`, which holds one card, whether it calls UNO."""
    game.silent = seat
    ask(game, seat, PHASE_UNO, 0, action_bit(UNO) | action_bit(PASS))


@kernel
def ask_catch(game: State, seat: int) -> None:
    """Ask `seat` whether it catches the player who did not call UNO."""
    ask(game, seat, PHASE_CATCH, 0, action_bit(CATCH) | action_bit(PASS))


@kernel
def ask_jump(game: State, seat: int) -> None:
    """Ask `seat` whether it jumps in with its copy of the top card."""
    ask(game, seat, PHASE_JUMP, 1 << game.top, action_bit(PASS))


@kernel
def ask_challenge(game: State, seat: int) -> None:
    """Ask `seat` to answer a draw card: accept it or, where allowed, challenge or stack."""
    others = action_bit(ACCEPT)
    if game.top == WILD_DRAW_FOUR and game.wild_draw_four == CHALLENGE_ALLOWED:
        others |= action_bit(CHALLENGE)
    ask(game, seat, PHASE_CHALLENGE, answering_cards(game, seat), others)
