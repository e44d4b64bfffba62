"""Counting how each seat plays, for tournaments and warnings. No observation reads these counts."""

from .. import actions
from ..cards import WILD_DRAW_FOUR
from ..support.jit import inlined
from . import state
from .accessors import seat_of
from .legality import has_honest_card, would_bluff
from .phases import is_legal
from .state import State


@inlined
def count_behavior(game: State, action: int) -> None:
    """Count `action` in the behavior of the seat to move. Call this before applying it."""
    seat, phase = game.to_move, game.phase
    counts = seat_of(game, seat).behavior
    if phase == actions.PHASE_PLAY:
        could_play = has_honest_card(game, seat, game.legal_cards)
        counts[state.COULD_PLAY] += could_play
        counts[state.DREW_BY_CHOICE] += could_play & (action == actions.DRAW)
    elif phase == actions.PHASE_DRAWN:
        could_play = has_honest_card(game, seat, game.legal_cards)
        counts[state.DREW_PLAYABLE] += could_play
        counts[state.KEPT_PLAYABLE] += could_play & (action == actions.PASS)
    elif phase == actions.PHASE_UNO:
        counts[state.OWED_CALL] += 1
        counts[state.FORGOT_CALL] += action == actions.PASS
    elif phase == actions.PHASE_CATCH:
        counts[state.COULD_CATCH] += 1
        counts[state.CAUGHT] += action == actions.CATCH
    elif is_legal(game, actions.CHALLENGE):
        counts[state.COULD_CHALLENGE] += 1
        counts[state.CHALLENGED] += action == actions.CHALLENGE
        counts[state.CHALLENGED_RIGHTLY] += action == actions.CHALLENGE and game.was_bluff
    if action == WILD_DRAW_FOUR:
        counts[state.PLAYED_DRAW_FOUR] += 1
        counts[state.BLUFFED] += phase != actions.PHASE_CHALLENGE and would_bluff(game, seat)
