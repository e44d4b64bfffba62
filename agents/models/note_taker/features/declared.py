"""The features of `note-taker-1`: those of `lookahead/`, and those from its notes.

They are declared as in `move_scorer/features/declared.py`.
"""

from typing import Annotated, Protocol

from uno_env.cards import COLOR_COUNT

from ...kernels.habits import TRAINED_HABITS
from ...lookahead.features.declared import Outlook, Race, Shape, TeamHands
from ...move_scorer.features import declared as scorer
from .notes import CLAIM_COUNT, SPAN_COUNT, TALLY_COUNT


class Reading(Protocol):
    """What the notes, and any partner's play, say of one color."""

    covered: Annotated[list[float], CLAIM_COUNT]  # shares of the next hand
    chance_of_none: float  # in the next hand, if that player draws only when it must
    partner_lacking_share: float
    partner_named: float
    partner_played: float


class Situation(Protocol):
    scorer: scorer.Situation
    race: Race
    team_hands: TeamHands
    outlook: Outlook
    shape: Shape
    next_outlook: Outlook  # of the cards that the next player is known to hold
    next_unknown_scarcity: float
    next_chance_of_no_wild: float
    next_wilds_covered: float
    unseen_fitting: float
    colors: Annotated[list[Reading], COLOR_COUNT]
    next_tallies: Annotated[list[float], SPAN_COUNT * TALLY_COUNT]
    previous_tallies: Annotated[list[float], TALLY_COUNT]
    own_tallies: Annotated[list[float], TALLY_COUNT]  # how this seat looks to the others


class Move(Protocol):
    """The features of one move, with the hand and the top card as the move leaves them."""

    scorer: scorer.Move
    reading: Reading
    outlook: Outlook
    shape: Shape
    next_outlook: Outlook
    unanswered_replies: float  # the share of the unseen cards that fit which it could not follow
    keeps_turn: float
    targets_partner: float


class Seat(Protocol):
    scorer: scorer.Seat
    race: Race
    team_hands: TeamHands
    outlook: Outlook
    shape: Shape
    is_movers_team: float
    is_bluffing: float
    pile_fitting: float  # the share of the draw pile that fits the top card
    pile_wilds: float
    pile_in_own_colors: float
    known_voids: float  # colors that it has drawn on, and lacks
    false_voids: float  # colors that it has drawn on, and holds all the same
    next_voids_held: float  # the share of its cards in colors that the next seat lacks
    next_known_voids_held: float
    # The trainer fills these two. Zeros stand for a table of networks.
    is_scripted: float
    habits: Annotated[list[float], TRAINED_HABITS]


READING, SITUATION, MOVE, SEAT = map(scorer.record_type, (Reading, Situation, Move, Seat))
