"""The features that `move-scorer-4` adds to those of the earlier move scorers.

They are declared as in `move_scorer/features/declared.py`.
"""

from typing import Protocol

from ...move_scorer.features import declared as scorer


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


class Situation(Protocol):
    scorer: scorer.Situation
    race: Race
    team_hands: TeamHands
    outlook: Outlook
    shape: Shape
    next_outlook: Outlook  # of the cards that the next player is known to hold
    next_unknown_scarcity: float
    unseen_fitting: float


class Move(Protocol):
    """The features of one move, with the hand and the top card as the move leaves them."""

    scorer: scorer.Move
    outlook: Outlook
    shape: Shape
    next_outlook: Outlook
    unanswered_replies: float  # the share of the unseen cards that fit which it could not follow
    keeps_turn: float
    targets_partner: float


SITUATION, MOVE = map(scorer.record_type, (Situation, Move))
