"""Where a seat stands among the others: its partners, its rivals, and the race to the target."""

import math

from uno_env import layout
from uno_env.cards import MAX_DECK
from uno_env.rules import CHOICES
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from ...move_scorer.features.counting import hand_size
from ...move_scorer.features.declared import flag, scarcity
from .declared import Race, TeamHands

_LOWEST_WINS, _PARTNERS = map(CHOICES["scoring"].index, ("lowest", "partners"))
# About the points in a loser's hand at the end of a round.
_POINTS_A_HAND = 45


@inlined
def has_partners(observation: Array) -> bool:
    return bool(observation[layout.SCORING] == _PARTNERS)


@inlined
def is_same_team(observation: Array, seat: int, other: int) -> bool:
    return seat == other or (has_partners(observation) and (seat ^ other) & 1 == 0)


@kernel
def write_team_hands(observation: Array, seat: int, unseen: int, out: TeamHands) -> None:
    partner, rival, total = MAX_DECK, MAX_DECK, 0
    for other in range(observation[layout.PLAYERS]):
        size = hand_size(observation, other)
        if not is_same_team(observation, seat, other):
            rival, total = min(rival, size), total + size
        elif other != seat:
            partner = min(partner, size)
    out.has_partners = flag(has_partners(observation))
    out.partner_scarcity = out.has_partners * scarcity(partner)
    out.rival_scarcity = scarcity(rival)
    out.total_scarcity = scarcity(total)
    out.pile_scarcity = scarcity(observation[layout.DRAW_PILE])
    out.deck_smallness = 4 / (4 + unseen)


@inlined
def points_to_go(observation: Array, seat: int) -> float:
    """Return the points that a seat still needs to reach the match's target.

    The observation has scores in percent of the target, rounded down.
    """
    target = observation[layout.TARGET_SCORE] * layout.TARGET_SCORE_STEP
    return float(max(target * (99.5 - observation[layout.SCORES + seat]) / 100, 1.0))


@kernel
def write_race(observation: Array, seat: int, points: Array, out: Race) -> None:
    """Write how `seat` stands in the match into a zeroed `out`, or nothing in a single round.

    `points` holds the points in each hand, from the observer's on.
    """
    if not observation[layout.TARGET_SCORE]:
        return
    sign = -1.0 if observation[layout.SCORING] == _LOWEST_WINS else 1.0
    own = least = points_to_go(observation, seat)
    rival, rivals, total, ours, theirs = math.inf, 0, 0.0, 0.0, 0.0
    for other in range(observation[layout.PLAYERS]):
        if is_same_team(observation, seat, other):
            ours += points[other]
        else:
            to_go = points_to_go(observation, other)
            rival, least = min(rival, sign * to_go), min(least, to_go)
            rivals, total, theirs = rivals + 1, total + to_go, theirs + points[other]
    rival, round_worth = abs(rival), _POINTS_A_HAND * (rivals if sign > 0 else 1)
    ahead = own + rival if sign > 0 else 2 * least
    spread = math.sqrt(round_worth * (ahead + 2 * round_worth))
    out.standing = sign * (rival - own) / spread
    out.mean_standing = sign * (total / rivals - own) / spread
    out.nearness = round_worth / (round_worth + own)
    out.rival_nearness = round_worth / (round_worth + rival)
    out.end_nearness = round_worth / (round_worth + least)
    stakes = (theirs, ours + theirs - theirs / rivals) if sign > 0 else (ours, theirs / rivals)
    out.finishing_share = min(stakes[0] / own, 1.5)
    out.rival_finishing_share = min(stakes[1] / rival, 1.5)
