"""The move scorers: a policy that scores each legal move with shared weights, and a critic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uno_env import layout
from uno_env.actions import ACTION_COUNT
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.support.arrays import Array
from uno_env.support.errors import real_number, whole_number
from uno_env.support.threads import run_in_parts

from ..layers import (
    CPU,
    HOST_FLOATS,
    Layers,
    host_threads,
    padded,
    staging,
    to_device,
    without_autocast,
)
from ..model import Model, Targets
from .critic import AllHandsCritic
from .features import BELIEF, MOVE, PASSIVE_KINDS, SITUATION, size_of, write_beliefs, write_features
from .quick_policy import QuickPolicy

SITUATION_SIZE, MOVE_SIZE, BELIEF_SIZE = map(size_of, (SITUATION, MOVE, BELIEF))
WIDTH, DEPTH = 128, 1
WIDTHS, DEPTHS = (8, 4096), (1, 8)


class DecisionFeatures(NamedTuple):
    """The move scorer's input for a batch of decisions."""

    situations: Tensor  # a row for each decision
    moves: Tensor  # a row for each legal move
    rows: Tensor  # the index of each move's decision
    actions: Tensor  # each move's action id
    color_orders: Tensor  # [decisions, colors]: the order in which the features have the colors
    compact: Array

    @property
    def players(self) -> Tensor:
        return to_device(self.compact[:, layout.PLAYERS].astype(np.float32), self.situations.device)


def encode_decisions(
    compact: Array,
    masks: Array,
    device: torch.device = CPU,
    kernel: Callable[..., None] = write_features,
    sizes: tuple[int, int] = (SITUATION_SIZE, MOVE_SIZE),
    *others: Array,
) -> DecisionFeatures:
    """Compute the features of compact observations and their legal moves, on `device`.

    `kernel` writes rows of `sizes`, for a situation and for a move. The arrays `others` have a row
    for each decision, and the kernel gets them after the masks.
    """
    count, moves = len(compact), int(np.count_nonzero(masks))
    filled = (
        staging(device, count, sizes[0]),
        staging(device, moves, sizes[1]),
        staging(device, moves, dtype=torch.int64),
        staging(device, moves, dtype=torch.int64),
        staging(device, count, COLOR_COUNT, dtype=torch.int64),
    )
    situations, move_rows, rows, actions, orders = (each.numpy() for each in filled)

    def write(part: slice) -> None:
        first = int(np.count_nonzero(masks[: part.start])) if part.start else 0
        kernel(
            *(each[part] for each in (compact, masks, *others, situations, orders)),
            move_rows[first:], rows[first:], actions[first:], part.start or 0,
        )  # fmt: skip

    run_in_parts(write, count, host_threads(device))
    there = filled if device == CPU else [each.to(device, non_blocking=True) for each in filled]
    return DecisionFeatures(there[0], there[1], there[2], there[3], there[4], compact)


def true_beliefs(hands: Tensor, color_orders: Tensor) -> Tensor:
    """Convert hands, `[n, cards]`, to the rows of `BELIEF` that the policy should predict."""
    by_color = hands[:, :WILD].reshape(len(hands), COLOR_COUNT, RANK_COUNT)
    held = by_color.sum(2).gather(1, color_orders)
    action_cards = by_color[:, :, SKIP:].sum(2).gather(1, color_orders)
    wilds = hands[:, WILD:].sum(1)
    colors = torch.stack([held / 2, held == 0, action_cards], 2).flatten(1)
    return torch.cat([colors, torch.stack([wilds > 0, wilds / 2, hands[:, WILD_DRAW_FOUR]], 1)], 1)


class MoveScorer(Model):
    """`move-scorer-1`: embeds the situation once, and scores each legal move with one MLP.

    Auxiliary heads predict the chance of winning, and the next player's hand. `guess_weight` weighs
    the loss on that hand.
    """

    view = "compact"
    has_fixed_shapes = False  # a batch has a row for each legal move
    # Inputs that a subclass adds to each situation, and to each move.
    more_inputs = (0, 0)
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
        linear, stack = layers.linear, layers.stack
        situation_size, move_size = np.add((SITUATION_SIZE, MOVE_SIZE), self.more_inputs).tolist()
        # Checkpoints fix these attributes' names and their order.
        self.trunk = stack(situation_size, *[width] * depth)
        self.context = linear(width, half)  # projects the situation, to be added to each move
        self.move = linear(move_size, half, 2.0)
        self.head = stack(half, half // 2).append(linear(half // 2, 1, 0.01))
        # A linear path from a move's features to its logit. It starts against drawing, since
        # players who draw at random hardly ever finish a game.
        self.leaning = nn.Parameter(torch.zeros(move_size, **HOST_FLOATS))
        self.leaning.data[PASSIVE_KINDS] = -2.0
        self.guess = linear(width, 1 + BELIEF_SIZE, 0.1)  # the win logit, then the next hand
        self.critic = AllHandsCritic(layers, half, depth, corrected=self.corrects_critic)

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> DecisionFeatures:
        return encode_decisions(observations, masks, device)

    def quick_policy(self) -> QuickPolicy | None:
        return QuickPolicy.of(self, MoveScorer, write_features)

    def with_state(self, decisions: DecisionFeatures, *state: Tensor) -> DecisionFeatures:
        """Return the features with a recurrent state joined in. Only subclasses have a state."""
        return decisions

    def forward(self, decisions: DecisionFeatures, masks: Tensor, *state: Tensor) -> Tensor:
        decisions = self.with_state(decisions, *state)
        return self.logits(decisions, self.embed(decisions))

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
        self.critic = AllHandsCritic(
            layers, critic_width, self.depth, corrected=self.corrects_critic
        )


class CorrectedScorer(NarrowScorer):
    """`move-scorer-3`: `move-scorer-2` with a critic that reads the corrected features."""

    corrects_critic = True


# The classes whose policy is exactly `MoveScorer.forward`. Other subclasses add inputs to it.
PLAIN_SCORERS = (MoveScorer, NarrowScorer, CorrectedScorer)
