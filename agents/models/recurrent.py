"""`recurrent-1`: `move-scorer-1` with a memory of the seat's events.

The memory is a minimal GRU (Feng and others, 2024), whose gates read the event alone. It runs once
for each color with the same weights, and sees of an event only how it bears on that color. The
gates' biases start at time constants from 3 to 600 events, since backpropagation reaches back over
one rollout only, and would never find the long ones.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uno_env import layout
from uno_env.actions import ACTION_COUNT, FIRST_COLOR
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR
from uno_env.support.errors import whole_number

from .layers import HOST_FLOATS
from .move_scorer.encoding import DecisionFeatures
from .move_scorer.network import DEPTH, WIDTH, MoveScorer
from .transfer import to_device

# Checkpoints depend on these sizes. There is room for more kinds of event.
_KINDS, _ACTORS, _CARD_CATEGORIES = 48, 3, 7  # actors: oneself, the seat on the left, anyone else
_SHORTEST_SPAN, _LONGEST_SPAN = 3, 600


def _card_categories() -> Tensor:
    """Return each card's category relative to each color, `[cards + 1, colors]`.

    0 is no card. 1 and 2 are a number and an action card of another color, and 3 and 4 those of
    this color. 5 is a wild card, and 6 a Wild Draw Four.
    """
    cards, colors = np.arange(CARD_COUNT)[:, None], np.arange(COLOR_COUNT)
    colored = 1 + (cards % RANK_COUNT >= SKIP) + 2 * (cards // RANK_COUNT == colors)
    categories = np.where(cards < WILD, colored, 5 + (cards == WILD_DRAW_FOUR))
    return torch.from_numpy(np.concatenate([np.zeros((1, COLOR_COUNT), np.int64), categories]))


def _action_colors() -> Tensor:
    """Return the color that each action sets, or -1 if it keeps it or has yet to name it."""
    colors = np.full(ACTION_COUNT, -1)
    colors[:WILD] = np.arange(WILD) // RANK_COUNT
    colors[FIRST_COLOR : FIRST_COLOR + COLOR_COUNT] = np.arange(COLOR_COUNT)
    return torch.from_numpy(colors)


class Recurrent(MoveScorer):
    corrects_critic = True
    card_categories: Tensor
    action_colors: Tensor

    def __init__(
        self,
        inputs: int = layout.OBSERVATION_SIZE,
        actions: int = ACTION_COUNT,
        width: int = WIDTH,
        depth: int = DEPTH,
        guess_weight: float = 1.0,
        channels: int = 12,
    ):
        self.channels = channels = whole_number("channels", channels, 1, 1024)
        self.state_size = COLOR_COUNT * channels
        self.more_inputs = (self.state_size + channels, channels)
        super().__init__(inputs, actions, width, depth, guess_weight)
        self.register_buffer("card_categories", _card_categories(), persistent=False)
        self.register_buffer("action_colors", _action_colors(), persistent=False)
        # An event is embedded as a sum of two rows, so that rare cards learn from common ones.
        kinds_and_actors, size = _KINDS * _ACTORS, 2 * channels
        self.by_deed = nn.Parameter(torch.randn(kinds_and_actors, 2, 1, size, **HOST_FLOATS) / 2)
        self.by_card = nn.Parameter(
            torch.randn(kinds_and_actors, 1, _CARD_CATEGORIES, size, **HOST_FLOATS) / 2
        )
        spans = torch.linspace(math.log(_SHORTEST_SPAN), math.log(_LONGEST_SPAN), channels)
        self.log_spans = nn.Parameter(spans.float())

    def gates(self, events: Tensor) -> tuple[Tensor, Tensor]:
        """Return the share of the state that each event keeps, and what it adds to the state.

        The state becomes `(1 - z) * state + z * candidate`. Both are `[..., colors * channels]`.
        """
        kind, seat, _, card, color, _ = events.unbind(-1)
        kind_and_actor = kind.clamp(max=_KINDS - 1) * _ACTORS + torch.where(
            seat < 0, 2, seat.clamp(max=2)
        )
        is_in_force = color[..., None] == torch.arange(COLOR_COUNT, device=events.device)
        tokens = (
            2 * kind_and_actor[..., None] + is_in_force
        ) * _CARD_CATEGORIES + self.card_categories[card + 1]
        gate_logits, candidates = (self.by_deed + self.by_card).flatten(0, 2).chunk(2, 1)
        z = (gate_logits - self.log_spans).sigmoid()
        keeps, adds = (functional.embedding(tokens, each) for each in (1 - z, z * candidates))
        return keeps.flatten(-2), adds.flatten(-2)

    def remember(self, state: Tensor, events: Tensor) -> Tensor:
        states = []
        for keeps, adds in zip(*self.gates(events.transpose(0, 1)), strict=True):
            states.append(state := torch.addcmul(adds, keeps, state))
        return torch.stack(states).transpose(0, 1)

    def with_state(self, decisions: DecisionFeatures, *state: Tensor) -> DecisionFeatures:
        """Append the state to the features: its mean over the colors, and each color's offset.

        The offsets are scaled up, since over a long time the colors differ by very little.
        """
        by_color = state[0].view(-1, COLOR_COUNT, self.channels)
        mean = by_color.mean(1)
        scales = (self.log_spans.detach() / 2).exp()
        offsets = (by_color - mean[:, None]) * scales
        orders = decisions.color_orders[:, :, None].expand(-1, -1, self.channels)
        situations = [decisions.situations, mean, offsets.gather(1, orders).flatten(1)]

        in_force = decisions.compact[:, layout.COLOR : layout.COLOR + COLOR_COUNT].argmax(axis=1)
        colors = self.action_colors[decisions.actions]
        colors = colors.where(colors >= 0, to_device(in_force, colors.device)[decisions.rows])
        of_moves = offsets.flatten(0, 1).index_select(0, decisions.rows * COLOR_COUNT + colors)
        return decisions._replace(
            situations=torch.cat(situations, 1), moves=torch.cat([decisions.moves, of_moves], 1)
        )
