"""The features that `note-taker-1` adds to the move scorer's.

They are declared as in `move_scorer/features/declared.py`.
"""

from typing import Annotated, Protocol

from uno_env.cards import COLOR_COUNT

from ...kernels.habits import TRAINED_HABITS
from ...move_scorer.features import declared as scorer
from .notes import CLAIM_COUNT, SPAN_COUNT, TALLY_COUNT


class Outlook(Protocol):
    """What some cards can do on a color and a rank. A *run* is cards that keep the turn."""

    fitting: float
    has_fit: float
    run: float
    scarcity_after_run: float
    goes_out: float
    nearly_goes_out: float
    stranded_colors: float  # that the run cannot reach


class Shape(Protocol):
    """How well a hand holds together."""

    groups: float  # of colors that shared ranks join
    is_one_group: float
    best_run: float  # on the color that suits it best
    scarcity_after_best_run: float
    could_go_out: float
    coverage: float  # the share of the unseen colored cards that it could follow


class Race(Protocol):
    """A match, for one seat and its closest rival of another team."""

    standing: float  # about the log-odds against that rival
    mean_standing: float
    nearness: float  # to the target
    rival_nearness: float
    end_nearness: float
    finishing_share: float  # of the points to go, what going out now would bring
    rival_finishing_share: float


class TeamHands(Protocol):
    """The hand sizes of a seat's partners and rivals, and the size of the deck."""

    has_partners: float
    partner_scarcity: float
    rival_scarcity: float
    total_scarcity: float  # of all the rivals' cards
    pile_scarcity: float
    deck_smallness: float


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
