"""An actor and a critic with a few dozen weights, for the TorchRL and RLlib examples.

On one core those frameworks take a thousand steps a second at most, which is too few games for a
network over the whole observation. These two see only what kind of move an action is, and a few
counts.
"""

import torch
from torch import nn

from uno_env import Rules, actions, layout
from uno_env.cards import COLOR_COUNT, RANK_COUNT, SKIP, WILD, WILD_DRAW_FOUR


def kind_of(action):
    if action < WILD:
        return "number" if action % RANK_COUNT < SKIP else "action card"
    if action < actions.DRAW:
        return "draw four" if action == WILD_DRAW_FOUR else "wild"
    return Rules().actions[action].partition(":")[0]


def has_color(action, color):
    return action == actions.FIRST_COLOR + color or (
        action < WILD and action // RANK_COUNT == color
    )


ACTIONS = range(actions.ACTION_COUNT)
KINDS = sorted({kind_of(action) for action in ACTIONS})
KIND = torch.tensor([KINDS.index(kind_of(action)) for action in ACTIONS])
COLORS = torch.tensor([[has_color(a, color) for a in ACTIONS] for color in range(COLOR_COUNT)])


def field(observations, name):
    return observations[..., layout.FIELDS[name].start : layout.FIELDS[name].stop]


def held_by_color(observations):
    return field(observations, "hand")[..., :WILD].unflatten(-1, (COLOR_COUNT, -1)).sum(-1)


class Actor(nn.Module):
    """A logit is a liking for the action's kind, plus one for holding many of its color."""

    def __init__(self):
        super().__init__()
        self.likings = nn.Parameter(torch.zeros(2, len(KINDS)))
        # Players that start out drawing at random would hardly ever finish a game.
        self.likings.data[0, [KINDS.index("draw"), KINDS.index("pass")]] = -2

    def forward(self, observations):
        for_kind, for_color = 2 * self.likings[:, KIND]
        held = held_by_color(observations)
        return for_kind + for_color * ((held - held.mean(-1, keepdim=True)) @ COLORS.float())

    @torch.no_grad()
    def act(self, observations, masks, rng):
        """With this method, it is a player. It draws its moves by their probabilities."""
        scores = self(torch.as_tensor(observations)).numpy() + rng.gumbel(size=masks.shape)
        scores[masks == 0] = -torch.inf
        return scores.argmax(1)


class Critic(nn.Module):
    """The expected reward at a table of two."""

    def __init__(self):
        super().__init__()
        self.weights = nn.Linear(8, 1)
        nn.init.zeros_(self.weights.weight)
        nn.init.zeros_(self.weights.bias)

    def forward(self, observations):
        hand, held = field(observations, "hand"), held_by_color(observations)
        sizes = 8 * field(observations, "hand_sizes")
        own = (
            sizes[..., 0]
            + 4
            * field(observations, "pending_draw")[..., 0]
            * (field(observations, "phase")[..., actions.PHASE_CHALLENGE])
        )
        naming = field(observations, "phase")[..., actions.PHASE_COLOR]
        can_follow = (held * field(observations, "color")).sum(-1).clamp(max=2) * (1 - naming)
        counts = (
            (sizes[..., 1] - own) / 4,
            2 / (1 + own) - 2 / (1 + sizes[..., 1]),
            hand[..., WILD:].sum(-1) / 2 - 0.2,
            hand[..., WILD_DRAW_FOUR] / 2 - 0.1,
            hand[..., :WILD].unflatten(-1, (COLOR_COUNT, -1))[..., SKIP:].sum((-1, -2)) / 4 - 0.3,
            (held > 0).sum(-1) / 2 - 1.2,
            can_follow / 2 - 0.5,
            naming,
        )
        return self.weights(torch.stack(counts, -1)).tanh()
