"""`move-scorer-4`, the network that a run trains by default."""

import torch

from uno_env import layout
from uno_env.actions import ACTION_COUNT
from uno_env.support.arrays import Array

from ..move_scorer.encoding import DecisionFeatures, encode_decisions
from ..move_scorer.network import CorrectedScorer
from ..move_scorer.quick_policy import QuickPolicy
from .features.decisions import write_features
from .features.declared import MOVE, SITUATION


class LookaheadScorer(CorrectedScorer):
    """`CorrectedScorer`, or `move-scorer-3`, with features of the hand that each move leaves.

    Its layers for moves are twice as wide. Its critic has one more layer, of 48 units and not 64.
    """

    feature_records = SITUATION, MOVE
    move_width_share = 1.0
    more_critic_layers = 1

    def __init__(
        self,
        inputs: int = layout.OBSERVATION_SIZE,
        actions: int = ACTION_COUNT,
        width: int = 64,
        depth: int = 1,
        guess_weight: float = 1.0,
        critic_width: int = 48,
    ):
        super().__init__(inputs, actions, width, depth, guess_weight, critic_width)

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> DecisionFeatures:
        columns = self.situation_columns, self.move_columns
        return encode_decisions(write_features, *columns, device, observations, masks)

    def quick_policy(self) -> QuickPolicy | None:
        return QuickPolicy.of(self, LookaheadScorer, write_features)
