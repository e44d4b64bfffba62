"""The effects written on Customizable cards (rule 15)."""

from .. import events
from ..cards import FIRST_CUSTOM
from ..effects import MAX_EFFECTS
from ..support.jit import kernel, rare
from .accessors import seat_of
from .event_log import emit, emit_hand
from .hands import draw_cards, replace_color, rotate_hands, show_hand
from .options import (
    EFFECT_DRAW,
    EFFECT_REPLACE_COLOR,
    EFFECT_REVEAL,
    EFFECT_REVERSE,
    EFFECT_ROTATE_HANDS,
    EFFECT_SKIP,
    WHO_CHOSEN,
    WHO_FEWEST,
    WHO_NEXT,
    WHO_OTHERS,
)
from .state import NOBODY, State
from .table import next_seat, seat_at


@kernel
def needs_target(game: State) -> bool:
    """Return whether the Customizable card on top has an effect on a chosen opponent."""
    chooses = False
    for index in range(MAX_EFFECTS):
        chooses |= game.effect_who[game.top - FIRST_CUSTOM, index] == WHO_CHOSEN
    return chooses


@kernel
def affected_seats(game: State, who: int, chosen: int) -> int:
    """Return the seats that an effect's `who` selects, with a bit per seat."""
    if who == WHO_NEXT:
        return 1 << next_seat(game, game.actor)
    if who == WHO_CHOSEN:
        return 1 << chosen
    if who == WHO_OTHERS:
        return (1 << game.players) - 1 - (1 << game.actor)
    sign = -1 if who == WHO_FEWEST else 1
    seats = extreme = 0
    for distance in range(1, game.players):
        seat = seat_at(game, game.actor, distance)
        size = sign * seat_of(game, seat).size
        if seats == 0 or size > extreme:
            seats, extreme = 1 << seat, size
        elif size == extreme:
            seats |= 1 << seat
    return seats


@kernel
def affect_opponents(game: State, effect: int, seats: int, count: int) -> None:
    """Apply an effect to the bit set `seats`, in turn order from the card's player."""
    for distance in range(1, game.players):
        seat = seat_at(game, game.actor, distance * game.direction)
        if game.stuck or not seats >> seat & 1:
            continue
        if effect == EFFECT_DRAW:
            draw_cards(game, seat, count)
        elif effect == EFFECT_REPLACE_COLOR:
            replace_color(game, seat)
        elif effect == EFFECT_REVEAL:
            emit_hand(game, events.SHOW, seat)
            for viewer in range(game.players):
                show_hand(game, seat, viewer)


@rare
def run_custom_effects(game: State, chosen: int) -> None:
    """Run the top card's effects in order. `chosen` is its target, or NOBODY."""
    card = game.top - FIRST_CUSTOM
    for index in range(MAX_EFFECTS):
        effect = 0 if game.stuck else game.effect_kinds[card, index]
        if effect == EFFECT_SKIP:
            game.skip_next = True
        elif effect == EFFECT_REVERSE:
            game.direction = -game.direction
            emit(game, events.REVERSE, NOBODY, NOBODY, game.direction)
        elif effect == EFFECT_ROTATE_HANDS:
            rotate_hands(game)
        elif effect:
            seats = affected_seats(game, game.effect_who[card, index], chosen)
            affect_opponents(game, effect, seats, game.effect_counts[card, index])
