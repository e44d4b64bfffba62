"""How a network player turns its probabilities into a move."""

from uno_env import layout
from uno_env.actions import ACTION_COUNT, CATCH, CHALLENGE
from uno_env.cards import WILD_DRAW_FOUR
from uno_env.engine.observation import seat_in_turn
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined

# In self-play a later seat makes any catch that this one passes up, so the network never learns
# that catching matters. Other players may not catch, so with `forces_catch` a player catches
# unless its probability of doing so is under this.
_LEAST_SHARED_CATCH = 0.02


@entry_point
def find_choices(masks: Array, weights: Array, rows: Array) -> int:
    """List in `rows` the decisions with several legal actions, and return their number.

    `weights` gets the masks, so a forced move has all the weight. If a row has no legal action, the
    result is its complement, `~row`.
    """
    found = 0
    for row in range(len(masks)):
        count = 0
        for action in range(ACTION_COUNT):
            weights[row, action] = masks[row, action] != 0
            count += masks[row, action] != 0
        if count == 0:
            return ~row
        rows[found] = row
        found += count > 1
    return found


@inlined
def likeliest(compact: Array, mask: Array, weights: Array, forces_catch: bool) -> int:
    """Return the likeliest legal move other than a challenge or a Wild Draw Four, or a catch."""
    # Seats are asked in turn order from the silent one, so the last has it next.
    is_last_to_catch = compact[layout.SILENT_SEAT] == seat_in_turn(compact, 1) + 1
    if forces_catch and weights[CATCH] >= _LEAST_SHARED_CATCH and not is_last_to_catch:
        return CATCH
    best, highest = 0, -1.0
    for action in range(ACTION_COUNT):
        if mask[action]:
            weight = 0.0 if action in (CHALLENGE, WILD_DRAW_FOUR) else weights[action]
            if weight > highest:
                best, highest = action, weight
    return best


@entry_point
def choose_moves(
    compact: Array, masks: Array, weights: Array, forces_catch: bool, uniform: Array, out: Array
) -> None:
    """Write each row's move, given its probabilities `weights` and a `uniform` random number.

    A challenge and a Wild Draw Four are sampled by their probability. Otherwise the move is the
    `likeliest`.
    """
    for row in range(len(out)):
        if uniform[row] < weights[row, CHALLENGE]:
            out[row] = CHALLENGE
        elif uniform[row] - weights[row, CHALLENGE] < weights[row, WILD_DRAW_FOUR]:
            out[row] = WILD_DRAW_FOUR
        else:
            out[row] = likeliest(compact[row], masks[row], weights[row], forces_catch)


@entry_point
def write_move_chances(
    compact: Array, masks: Array, weights: Array, forces_catch: bool, out: Array
) -> None:
    """Write into a zeroed `out` the probability with which `choose_moves` takes each action."""
    for row in range(len(out)):
        out[row, CHALLENGE] = weights[row, CHALLENGE]
        out[row, WILD_DRAW_FOUR] = weights[row, WILD_DRAW_FOUR]
        rest = max(1 - (out[row, CHALLENGE] + out[row, WILD_DRAW_FOUR]), 0.0)
        out[row, likeliest(compact[row], masks[row], weights[row], forces_catch)] += rest
