"""A scripted player whose habits are numbers from 0 to 1."""

import numpy as np

from uno_env import actions, layout
from uno_env.cards import COLOR_COUNT, POINTS, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.engine.observation import seat_in_turn
from uno_env.engine.scripted import draw_four_is_honest, held_of_color
from uno_env.support.arrays import Array
from uno_env.support.jit import entry_point, inlined, kernel

from ...models.kernels.habits import HABITS

(
    IS_SCRIPTED, DRAWS, HOARDS, BLUFFS, CHALLENGES, FORGETS_CALLS, SPARES, NAMES_BLINDLY,
    LIKES_WILDS, LIKES_ACTIONS, LIKES_OWN_COLOR, PRESSES_VOIDS, ATTACKS, IS_CARELESS,
    DUMPS_POINTS, SWITCHES, KEEPS_COLOR,
) = range(len(HABITS))  # fmt: skip

_POINTS = np.array(POINTS)
_FIRM = 1000.0  # more than any taste or noise
_THREAT = 2  # cards in the next hand


@inlined
def color_taste(habits: Array, observation: Array, color: int) -> float:
    """Return the score that a player with these habits gives to leaving `color` in force."""
    seat = seat_in_turn(observation, 1)
    lacking = observation[layout.LACKS_COLOR + seat * COLOR_COUNT + color]
    void = lacking / max(observation[layout.HAND_SIZES + seat], 1)
    kept = (habits[KEEPS_COLOR] - habits[SWITCHES]) * observation[layout.COLOR + color]
    return float(4 * habits[PRESSES_VOIDS] * void + 12 * kept)


@kernel
def card_taste(habits: Array, observation: Array, card: int, dice: Array) -> float:
    """Return the score that a player with these habits gives to playing `card`."""
    is_threat = observation[layout.HAND_SIZES + seat_in_turn(observation, 1)] <= _THREAT
    hurts = card == WILD_DRAW_FOUR or (card < WILD and card % RANK_COUNT >= SKIP)
    taste = 12 * habits[ATTACKS] * is_threat * hurts + habits[DUMPS_POINTS] * _POINTS[card] / 2
    if card < WILD:
        color = card // RANK_COUNT
        own = 1.5 * habits[LIKES_OWN_COLOR] * held_of_color(observation, color)
        taste += own + 10 * (habits[LIKES_ACTIONS] - 0.4) * hurts
        return float(taste + color_taste(habits, observation, color))
    if card == WILD_DRAW_FOUR and not draw_four_is_honest(observation):
        return _FIRM if dice[1] < habits[BLUFFS] else -3 * _FIRM
    if dice[2] < habits[HOARDS] and not is_threat and observation[layout.HAND_SIZES] > _THREAT:
        return -2 * _FIRM
    return float(taste + 20 * (habits[LIKES_WILDS] - 0.75))


@kernel
def liking(habits: Array, observation: Array, action: int, dice: Array) -> float:
    """Return the score that a player with these habits gives to `action`, before any noise."""
    if action < actions.DRAW:
        return card_taste(habits, observation, action, dice)
    if action < actions.FIRST_COLOR:
        chance = habits[DRAWS]
        if observation[layout.PHASE + actions.PHASE_UNO]:
            chance = habits[FORGETS_CALLS]
        elif observation[layout.PHASE + actions.PHASE_CATCH]:
            chance = habits[SPARES]
        return 2 * _FIRM if dice[0] < chance else -_FIRM
    if action < actions.UNO and dice[0] < habits[NAMES_BLINDLY]:
        return 0.0
    if action < actions.FIRST_TARGET:
        color = action - actions.FIRST_COLOR
        return 6 * held_of_color(observation, color) + color_taste(habits, observation, color)
    if action < actions.UNO:
        return -6.0 * int(observation[layout.HAND_SIZES + 1 + action - actions.FIRST_TARGET])
    if action == actions.CHALLENGE:
        return -_FIRM / 4 if dice[0] < habits[CHALLENGES] else -_FIRM
    return -_FIRM / 2 if action == actions.ACCEPT else 0.0


@entry_point
def choose_by_habit(
    habits: Array, observations: Array, masks: Array, dice: Array, noise: Array, out: Array
) -> None:
    """Write each row's action to `out`: the legal one with the highest `liking` plus noise.

    `dice` has three uniform numbers a row, and `noise` a Gumbel one for each legal action.
    """
    drawn = 0
    for row in range(len(out)):
        highest, blur = -np.inf, 0.05 + 4 * habits[row, IS_CARELESS]
        for action in range(actions.ACTION_COUNT):
            if masks[row, action]:
                worth = liking(habits[row], observations[row], action, dice[row])
                worth, drawn = worth + blur * noise[drawn], drawn + 1
                if worth > highest:
                    out[row], highest = action, worth
