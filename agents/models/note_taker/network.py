"""`note-taker-1`. Its memory has no weights, so it trains as fast as a network without one."""

import torch
from torch import Tensor
from torch.nn import functional

from uno_env import GameBatch, layout
from uno_env.actions import ACTION_COUNT
from uno_env.support.arrays import Array
from uno_env.support.errors import whole_number

from ..kernels.habits import TRAINED_HABITS
from ..layers import Layers, padded
from ..model import Targets, run_all_but_last
from ..move_scorer.critic import AllHandsCritic
from ..move_scorer.encoding import DecisionFeatures, encode_decisions, encode_seats
from ..move_scorer.features import size_of
from ..move_scorer.features.declared import column_of
from ..move_scorer.network import WIDTHS, MoveScorer, true_beliefs
from ..move_scorer.quick_policy import QuickPolicy
from .features.decisions import write_features
from .features.declared import MOVE, SEAT, SITUATION
from .features.notes import NOTES, take_notes
from .features.seats import write_seats

_MATCH_SCORE = range(column_of(SITUATION, "race"), column_of(SITUATION, "outlook"))
_BLUFF = column_of(SEAT, "is_bluffing")
_JUDGE_WIDTH = 32


class NoteTaker(MoveScorer):
    """The move scorer, with features from notes on how its neighbors have played.

    One more auxiliary head predicts the parameters ("habits") of scripted opponents.
    """

    state_size = size_of(NOTES)
    learns_to_catch = True  # from training against `styles`
    suits_afterstates = corrects_critic = True
    has_fixed_shapes = True  # as it pads its batches
    feature_records = SITUATION, MOVE

    def __init__(
        self,
        inputs: int = layout.OBSERVATION_SIZE,
        actions: int = ACTION_COUNT,
        width: int = 64,
        depth: int = 1,
        guess_weight: float = 1.0,
        critic_width: int = 64,
    ):
        super().__init__(inputs, actions, width, depth, guess_weight)
        layers = Layers(torch.initial_seed() + 1)
        critic_width = whole_number("critic_width", critic_width, *WIDTHS)
        self.critic = AllHandsCritic(layers, critic_width, self.depth, SEAT)
        self.habits = layers.linear(self.width, TRAINED_HABITS, 0.1)
        # A residual on the win logit that reads the match's score, which the trunk mostly ignores.
        self.judge = layers.stack(self.width + len(_MATCH_SCORE), _JUDGE_WIDTH)
        self.judge.append(layers.linear(_JUDGE_WIDTH, 1, 0.1))
        self.situation_columns.pinned = _MATCH_SCORE

    def update_state(self, states: Array, events: Array) -> None:
        take_notes(states, events)

    def without_past(self, states: Array) -> Array:
        """Clear the notes on past play, and keep those on the position, such as hand sizes."""
        blank = states.copy()
        blank[:, column_of(NOTES, "covered") :] = 0
        return blank

    def prepare_with_state(
        self, compact: Array, masks: Array, states: Array, device: torch.device
    ) -> DecisionFeatures:
        columns = self.situation_columns, self.move_columns
        return encode_decisions(write_features, *columns, device, compact, masks, states)

    def quick_policy(self) -> QuickPolicy | None:
        return QuickPolicy.of(self, NoteTaker, write_features)

    def critic_inputs(
        self, games: GameBatch, rows: Array, compact: Array, device: torch.device
    ) -> Tensor:
        bluff = None if self.critic.corrected is None else _BLUFF
        return encode_seats(
            write_seats, self.critic.seat_columns, device, games, rows, compact, bluff
        )

    def condition_critic(self, inputs: Tensor, habits: Tensor) -> Tensor:
        inputs[:, -habits.shape[1] :] = habits
        return inputs

    def run_critic_body(self, inputs: Tensor) -> Tensor:
        """Run the critic's body on padded rows, since it is large enough to gain from bfloat16."""
        return run_all_but_last(self.critic, padded(inputs))[: len(inputs)]

    def forward_with_losses(
        self, decisions: DecisionFeatures, masks: Tensor, targets: Targets, *state: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        embedding = self.embed(decisions)
        log_odds, beliefs = self.predict(decisions, embedding)
        truth = true_beliefs(targets.hands[:, 1], decisions.color_orders)
        cross_entropy = functional.binary_cross_entropy_with_logits
        return self.logits(decisions, embedding), {
            "guess": self.guess_weight * functional.mse_loss(beliefs, truth),
            "habits": cross_entropy(self.habits(embedding).float(), targets.opponent_habits),
            "win": cross_entropy(log_odds, targets.wins, targets.is_reference_opponent),
        }

    def predict(self, decisions: DecisionFeatures, embedding: Tensor) -> tuple[Tensor, Tensor]:
        log_odds, beliefs = super().predict(decisions, embedding)
        first = self.situation_columns.place_of(_MATCH_SCORE.start)
        score = decisions.situations[:, first : first + len(_MATCH_SCORE)]
        judged = self.judge(torch.cat([embedding, score], 1))
        return log_odds + judged[:, 0].float(), beliefs

    def expected_habits(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        """Return the opponents' predicted habits, `[n, habits]`: all 0 unless they are scripted."""
        habits: Tensor = self.habits(self.embed(decisions)).sigmoid()
        return habits
