"""`move-scorer-4`, the network that a run trains by default."""

import torch

from uno_env.support.arrays import Array

from ..move_scorer.encoding import DecisionFeatures, encode_decisions
from ..move_scorer.network import CorrectedScorer
from ..move_scorer.quick_policy import QuickPolicy
from .features.decisions import write_features
from .features.declared import MOVE, SITUATION


class LookaheadScorer(CorrectedScorer):
    """`move-scorer-3` with features of the hand that each move leaves, and wider layers for moves.

    Together they teach in one step what that network learns in two or more.
    """

    records = SITUATION, MOVE
    move_width_share = 1.0

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> DecisionFeatures:
        columns = self.situation_columns, self.move_columns
        return encode_decisions(write_features, *columns, device, observations, masks)

    def quick_policy(self) -> QuickPolicy | None:
        return QuickPolicy.of(self, LookaheadScorer, write_features)
