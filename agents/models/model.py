"""What a network must offer to be trained by our PPO, and what else it may."""

import abc
import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, layout
from uno_env.actions import PHASE_OVER
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array

from ..kernels.hands import write_hands_in_turn
from .layers import sent
from .move_scorer.critic import AllHandsCritic
from .views import in_view


def hands_in_turn(games: GameBatch, compact: Array) -> Array:
    """`[games, seats, cards]`, from the mover on. No policy may see them."""
    hands = np.zeros((len(games), games.players, CARD_COUNT), np.int8)
    write_hands_in_turn(games.hands, games.to_move, compact, hands)
    return hands


class Company(NamedTuple):
    """Whom each decision was made against."""

    habits: Tensor  # [n, habits] of a scripted style, or zeros
    is_usual: Tensor  # [n]: 1 in self-play or, in a run without it, against the first opponent


class Targets:
    """What a model's own losses may learn to predict, for each decision of a minibatch."""

    company: "Company"

    def __init__(self, wins: Tensor, actions: Tensor, hands: Array, action_ids: Array | None):
        self.wins = wins  # [n]: the mover's share of the win, as the critic's target has it
        self.actions = actions  # [n]: the action that was taken
        self._hands, self._action_ids = hands, action_ids

    @functools.cached_property
    def hands(self) -> Tensor:
        """`[n, seats, cards]`, in turn order from the mover. A card has the id of playing it."""
        hands = self._hands
        if self._action_ids is not None:
            hands = np.take_along_axis(hands, self._action_ids[:, None, :CARD_COUNT], 2)
        return sent(hands, self.wins.device).float()


class Model(nn.Module):
    """A policy for `uno_agents.train`. A subclass needs only these two methods:

        def __init__(self, inputs, actions, width=128): ...
        def forward(self, observations, masks): ...  # logits [n, actions]

    The trainer applies the mask. Later arguments are set with `--tune model.NAME=VALUE`.

    `self.critic`, if set, is an `nn.Sequential` that ends in `nn.Linear(width, 1)` and scores one
    seat; a softmax shares the win out among a game's seats. Otherwise the model gets ours, which
    sees all hands. `win_chances(observations, masks)`, `[n]`, and `beliefs(observations, masks)`,
    `[n, cards]`, are used by records and by search if a subclass defines them.

    A recurrent model sets `state_size`, and defines `remember(state, events)`: from `[n, size]` and
    `[n, length, columns]`, the state after each event, `[n, length, size]`. Its other methods then
    get the state at each decision as their last argument.
    """

    view = "raw"  # or "canonical"; or "compact", the raw view as int8 before its scaling
    learning_rate_scale = 1.0
    state_size = 0
    critic: nn.Sequential

    def __init__(self, inputs: int | None = None, actions: int | None = None):
        super().__init__()

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> Any:
        """What `forward` gets as `observations`. It is made once, for playing and for learning."""
        return sent(observations, device)

    def forward_with_losses(
        self, observations: Any, masks: Tensor, targets: Targets, *state: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The logits, and by name any losses of the model's own, which are added to PPO's."""
        return self(observations, masks, *state), {}

    def critic_inputs(
        self, games: GameBatch, rows: Array, compact: Array, device: torch.device
    ) -> Any:
        """What the critic reads: a row for each seat of each of these games, in that order.

        `compact` holds the observations of the seats to move. A model's own critic gets each
        seat's observation by default, with a phase for the seat to move alone.
        """
        if isinstance(self.critic, AllHandsCritic):
            return self.critic.inputs(games, rows, compact, device)
        places, seats = np.nonzero(np.arange(games.players) < compact[:, layout.PLAYERS, None])
        observations, masks = games.observe(rows[places], seats, compact=True)
        waits = seats != games.to_move[rows[places]]
        observations[waits, layout.PHASE : layout.PHASE + PHASE_OVER] = 0
        viewed = in_view(self.view, observations, masks)
        return self.prepare(viewed.observations, viewed.masks, device)


class FixedMemory(Model, abc.ABC):
    """Its state is worked out from the events without weights, and goes into its features."""

    @abc.abstractmethod
    def take_notes(self, states: Array, events: Array) -> None:
        """Update `[n, size]` in place, from `[n, length, columns]`."""

    @abc.abstractmethod
    def without_past(self, states: Array) -> Array:
        """As if the games had been set up in their present positions."""

    @abc.abstractmethod
    def prepare_with(
        self, observations: Array, masks: Array, states: Array, device: torch.device
    ) -> Any:
        """In place of `prepare`."""
