"""The move scorers: a policy that scores each legal move with shared weights, and a critic."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uno_env import Rules, layout
from uno_env.actions import ACTION_COUNT
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.support.arrays import Array
from uno_env.support.errors import real_number, whole_number

from ..columns import Columns, ReadsColumns
from ..layers import HOST_FLOATS, Layers, padded, without_autocast
from ..model import Model, Targets
from ..transfer import to_device
from .critic import AllHandsCritic
from .encoding import DecisionFeatures, encode_decisions
from .features import BELIEF, MOVE, PASSIVE_KINDS, SITUATION, size_of, write_beliefs, write_features
from .quick_policy import QuickPolicy, quick_logits

BELIEF_SIZE = size_of(BELIEF)
WIDTH, DEPTH = 128, 1
WIDTHS, DEPTHS = (8, 4096), (1, 8)


def true_beliefs(hands: Tensor, color_orders: Tensor) -> Tensor:
    """Convert hands, `[n, cards]`, to the rows of `BELIEF` that the policy should predict."""
    with without_autocast(hands.device):
        counts = hands @ _card_groups(hands.device)
    held, action_cards, wilds, draw_fours = torch.split(counts, [COLOR_COUNT] * 2 + [1, 1], 1)
    held, action_cards = held.gather(1, color_orders), action_cards.gather(1, color_orders)
    colors = torch.stack([held / 2, 1 - held.sign(), action_cards], 2).flatten(1)
    return torch.cat([colors, wilds.sign(), wilds / 2, draw_fours], 1)


@functools.cache
def _card_groups(device: torch.device) -> Tensor:
    """Return which cards are of each color, its action cards, wild, and Wild Draw Fours."""
    cards = np.arange(CARD_COUNT)[:, None]
    of_color = (cards < WILD) & (cards // RANK_COUNT == np.arange(COLOR_COUNT))
    is_action = cards % RANK_COUNT >= SKIP
    groups = of_color, of_color & is_action, cards >= WILD, cards == WILD_DRAW_FOUR
    return to_device(np.hstack(groups, dtype=np.float32), device)


class MoveScorer(ReadsColumns, Model):
    """`move-scorer-1`: embeds the situation once, and scores each legal move with one MLP.

    Auxiliary heads predict the chance of winning, and the next player's hand. `guess_weight` weighs
    the loss on that hand.
    """

    view = "compact"
    has_fixed_shapes = False  # a batch has a row for each legal move
    critic: AllHandsCritic
    # The features of a situation and of a move, and any inputs that a subclass adds to those.
    feature_records: ClassVar[tuple[np.dtype[Any], np.dtype[Any]]] = SITUATION, MOVE
    more_inputs = (0, 0)
    move_width_share = 0.5  # the width of a move's first layer, as a share of `width`
    # Whether a new network's critic reads the second version of its features: see `critic.py`.
    corrects_critic = False

    def __init__(
        self,
        inputs: int = layout.OBSERVATION_SIZE,
        actions: int = ACTION_COUNT,
        width: int = WIDTH,
        depth: int = DEPTH,
        guess_weight: float = 1.0,
    ):
        super().__init__()
        self.width = width = whole_number("width", width, *WIDTHS)
        self.depth = depth = whole_number("depth", depth, *DEPTHS)
        self.guess_weight = real_number("guess_weight", guess_weight, 0, 100)
        # The same step in every weight moves a wider layer's output further.
        self.learning_rate_scale = min(1, WIDTH / width)
        layers, half = Layers(torch.initial_seed()), width // 2
        linear, stack, move_width = layers.linear, layers.stack, int(width * self.move_width_share)
        situation, move = self.feature_records
        situation_size = size_of(situation) + self.more_inputs[0]
        move_size = size_of(move) + self.more_inputs[1]
        # Checkpoints fix these attributes' names and their order.
        self.trunk = stack(situation_size, *[width] * depth)
        self.context = linear(width, move_width)  # projects the situation, to join each move
        self.move = linear(move_size, move_width, 2.0)
        self.head = stack(move_width, move_width // 2).append(linear(move_width // 2, 1, 0.01))
        # A linear path from a move's features to its logit. It starts against drawing, since
        # players who draw at random hardly ever finish a game.
        self.leaning = nn.Parameter(torch.zeros(move_size, **HOST_FLOATS))
        self.leaning.data[PASSIVE_KINDS] = -2.0
        self.guess = linear(width, 1 + BELIEF_SIZE, 0.1)  # the win logit, then the next hand
        self.critic = AllHandsCritic(layers, half, depth, corrected=self.corrects_critic)
        self.situation_columns = Columns(situation, "trunk.0.weight")
        self.move_columns = Columns(move, "move.weight", "leaning")

    def adapt_to(self, tables: Sequence[Rules], is_new: bool) -> None:
        for module in self.modules():
            if isinstance(module, ReadsColumns):
                module.read_varying_columns(tables, is_new)

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> DecisionFeatures:
        columns = self.situation_columns, self.move_columns
        return encode_decisions(write_features, *columns, device, observations, masks)

    def quick_policy(self) -> QuickPolicy | None:
        return QuickPolicy.of(self, MoveScorer, write_features)

    def with_state(self, decisions: DecisionFeatures, *state: Tensor) -> DecisionFeatures:
        """Return the features with a recurrent state joined in. Only subclasses have a state."""
        return decisions

    def forward(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        decisions = self.with_state(decisions, *state)
        return self.logits(decisions, self.embed(decisions))

    def quick_forward(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        logits = quick_logits(self, MoveScorer, decisions, *state)
        return self(decisions, masks, *state) if logits is None else logits

    def forward_with_losses(
        self, decisions: DecisionFeatures, masks: Tensor, targets: Targets, *state: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        decisions = self.with_state(decisions, *state)
        embedding = self.embed(decisions)
        logits = self.logits(decisions, embedding)
        log_odds, beliefs = self.predict(decisions, embedding)
        truth = true_beliefs(targets.hands[:, 1], decisions.color_orders)
        return logits, {
            "guess": self.guess_weight * functional.mse_loss(beliefs, truth),
            "win": functional.binary_cross_entropy_with_logits(log_odds, targets.wins),
        }

    def win_chances(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        """Return the mover's chance of winning, `[n]`."""
        decisions = self.with_state(decisions, *state)
        return self.predict(decisions, self.embed(decisions))[0].sigmoid()

    def beliefs(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        """Return `[n, cards]`: how likely each unseen copy is to be in the next player's hand."""
        if not self.guess_weight:  # the head is untrained, so all cards are as likely
            return torch.ones(len(masks), CARD_COUNT, **HOST_FLOATS)
        decisions = self.with_state(decisions, *state)
        predicted = self.predict(decisions, self.embed(decisions))[1].contiguous()
        weights = np.empty((len(predicted), CARD_COUNT))
        write_beliefs(decisions.compact, predicted.cpu().numpy(), weights)
        return torch.from_numpy(weights)

    def embed(self, decisions: DecisionFeatures) -> Tensor:
        """Return the embedding of each decision's situation, `[n, width]`."""
        embedding: Tensor = self.trunk(decisions.situations)
        return embedding

    def logits(self, decisions: DecisionFeatures, embedding: Tensor) -> Tensor:
        """Score the legal moves, and return `[n, actions]` with zeros for the illegal ones."""
        moves = decisions.moves
        joined = self.move(padded(moves))
        joined += self.context(embedding).index_select(0, padded(decisions.rows))
        scores: Tensor = self.head(joined.relu_())[: len(moves), 0].float()
        with without_autocast(moves.device):
            scores = scores + moves @ self.leaning
        logits = scores.new_zeros(len(embedding), ACTION_COUNT)
        return logits.index_put_((decisions.rows, decisions.actions), scores)

    def predict(self, decisions: DecisionFeatures, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Return the auxiliary outputs: the log-odds of winning, and rows of `BELIEF`."""
        outputs = self.guess(embedding).float()
        return outputs[:, 0] - (decisions.players - 1.0).log(), outputs[:, 1:]


class NarrowScorer(MoveScorer):
    """`move-scorer-2`: a narrower policy, and a critic whose width is set separately.

    In a run of minutes the critic limits play, not the policy's width.
    """

    more_critic_layers = 0  # than the policy's `depth`

    def __init__(
        self,
        inputs: int = layout.OBSERVATION_SIZE,
        actions: int = ACTION_COUNT,
        width: int = 64,
        depth: int = DEPTH,
        guess_weight: float = 1.0,
        critic_width: int = 64,
    ):
        super().__init__(inputs, actions, width, depth, guess_weight)
        critic_width = whole_number("critic_width", critic_width, *WIDTHS)
        layers = Layers(torch.initial_seed() + 1)
        depth = self.depth + self.more_critic_layers
        self.critic = AllHandsCritic(layers, critic_width, depth, corrected=self.corrects_critic)


class CorrectedScorer(NarrowScorer):
    """`move-scorer-3`: `move-scorer-2` with a critic that reads the corrected features."""

    corrects_critic = True
