"""`Model`, the base class of every network that our PPO trains, and what its losses are given."""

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

from .kernels.hands import write_hands_in_turn
from .layers import sent
from .move_scorer.critic import AllHandsCritic
from .views import in_view


def hands_in_turn(games: GameBatch, compact: Array) -> Array:
    """Return all hands as card counts, `[games, seats, cards]`, in turn order from the mover.

    They are targets for auxiliary losses. No policy may see them.
    """
    hands = np.zeros((len(games), games.players, CARD_COUNT), np.int8)
    write_hands_in_turn(games.hands, games.to_move, compact, hands)
    return hands


class Company(NamedTuple):
    """The kind of opponent that each decision of a minibatch was made against."""

    habits: Tensor  # [n, habits]: the parameters of a scripted opponent, or zeros
    is_usual: Tensor  # [n]: 1 in self-play or, in a run without it, against the first opponent


class Targets:
    """What a model's auxiliary losses may learn to predict, for each of `n` decisions.

    Attributes:
        wins: `[n]`, the mover's share of the win, as the critic's target has it.
        actions: `[n]`, the action that was taken, as the model's view numbers it.
        company: The kind of opponent that each decision was made against.
    """

    company: "Company"

    def __init__(self, wins: Tensor, actions: Tensor, hands: Array, action_ids: Array | None):
        self.wins = wins  # [n]: the mover's share of the win, as the critic's target has it
        self.actions = actions  # [n]: the action that was taken
        self._hands, self._action_ids = hands, action_ids

    @functools.cached_property
    def hands(self) -> Tensor:
        """Every seat's card counts, float `[n, seats, cards]`, in turn order from the mover.

        A card's index is the id of the action that plays it, in the model's view.
        """
        hands = self._hands
        if self._action_ids is not None:
            hands = np.take_along_axis(hands, self._action_ids[:, None, :CARD_COUNT], 2)
        return sent(hands, self.wins.device).float()


class Model(nn.Module):
    """The base class of a policy network for `uno_agents.train`.

    A subclass needs only these two methods:

        def __init__(self, inputs, actions, width=128): ...
        def forward(self, observations, masks): ...

    `forward` gets `[n, inputs]` observations and boolean `[n, actions]` masks, and returns float
    logits, `[n, actions]`. The trainer applies the mask. The constructor's arguments after
    `actions` are set with `--tune model.NAME=VALUE`.

    Records and search use two more methods, if a subclass defines them:

        def win_chances(self, observations, masks): ...  # [n]: the mover's chance of winning
        def beliefs(self, observations, masks): ...  # [n, cards]: weights for the next hand

    A recurrent model sets `state_size`, and defines `remember(state, events)`. That takes a state,
    `[n, state_size]`, and integer events, `[n, length, columns]`, and returns the state after each
    event, `[n, length, state_size]`. `forward`, `forward_with_losses`, `win_chances` and `beliefs`
    then get the state at each decision as their last argument.

    Args:
        inputs: The size of an observation in the model's view. The base class ignores it.
        actions: The number of actions. The base class ignores it.

    Attributes:
        view: The observations that the model reads: "raw", "canonical", or "compact", which is the
            raw view as int8 before its scaling. Set it on the class.
        learning_rate_scale: A factor on the trainer's learning rate.
        state_size: The size of a recurrent model's state, or 0.
        critic: An optional `nn.Sequential` that ends in `nn.Linear(width, 1)` and scores one seat.
            A softmax shares the win out among a game's seats. A model that sets none gets the
            default critic, which sees all hands.
    """

    view = "raw"  # or "canonical"; or "compact", the raw view as int8 before its scaling
    learning_rate_scale = 1.0
    state_size = 0
    critic: nn.Sequential

    def __init__(self, inputs: int | None = None, actions: int | None = None):
        super().__init__()

    def prepare(self, observations: Array, masks: Array, device: torch.device) -> Any:
        """Convert observations to the input of `forward`, by default a tensor on `device`.

        Override this to compute features. The trainer uses one result both to play and to learn.

        Args:
            observations: `[n, inputs]`, a NumPy array in the model's view.
            masks: `[n, actions]`, a NumPy array that is nonzero for the legal actions.
            device: The device of the model's parameters.

        Returns:
            Any object, which `forward` gets as its `observations`.
        """
        return sent(observations, device)

    def forward_with_losses(
        self, observations: Any, masks: Tensor, targets: Targets, *state: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the logits and any auxiliary losses, by default none. PPO's update calls this.

        Args:
            observations: What `prepare` returned for `n` decisions.
            masks: Boolean `[n, actions]`, true for the legal actions.
            targets: What the losses may predict: `wins` and `actions`, each `[n]`, and the hidden
                `hands`, `[n, seats, cards]`, in turn order from the mover.
            *state: For a recurrent model, its state at each decision, `[n, state_size]`.

        Returns:
            The logits, `[n, actions]`, and a dict of scalar losses, which are added to PPO's. Each
            key is an identifier other than "policy" and "value", and is logged as `KEY_loss`.
        """
        return self(observations, masks, *state), {}

    def critic_inputs(
        self, games: GameBatch, rows: Array, compact: Array, device: torch.device
    ) -> Any:
        """Return the input of `critic`: a row for each seat of each game, game by game.

        By default a model's own critic gets each seat's observation, passed through `prepare`. The
        phase is set only for the seat to move.

        Args:
            games: The batch of games, with all their hidden cards.
            rows: `[n]`, the indices in `games` of the games to value.
            compact: int8 `[n, observation size]`, the unscaled raw observation of each mover.
            device: The device of the model's parameters.

        Returns:
            What `critic` maps to `[seats of all n games, 1]` scores.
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
    """A model whose memory is computed from the events without weights, and read as features."""

    @abc.abstractmethod
    def take_notes(self, states: Array, events: Array) -> None:
        """Update `states`, `[n, size]`, in place with the `events`, `[n, length, columns]`."""

    @abc.abstractmethod
    def without_past(self, states: Array) -> Array:
        """Return the states as they would be had the games begun in their present positions."""

    @abc.abstractmethod
    def prepare_with(
        self, observations: Array, masks: Array, states: Array, device: torch.device
    ) -> Any:
        """Return the input of `forward`, as `prepare` does, but using the `states` too."""
