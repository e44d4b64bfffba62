"""`Model`, the base class of every network that our PPO trains, and what its losses are given."""

import contextlib
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, Rules, layout
from uno_env.actions import PHASE_OVER
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array

from .kernels.hands import write_hands_in_turn
from .layers import without_autocast
from .move_scorer.critic import AllHandsCritic
from .numpy_layers import run_stack, suits_kernels
from .transfer import to_device
from .views import in_view


def hands_in_turn(games: GameBatch, compact: Array) -> Array:
    """Return all hands as card counts, `[games, seats, cards]`, in turn order from the mover.

    They are targets for auxiliary losses. No policy may see them.
    """
    hands = np.zeros((len(games), games.players, CARD_COUNT), np.int8)
    write_hands_in_turn(games.hands, games.to_move, compact, hands)
    return hands


@dataclass
class Targets:
    """What a model's auxiliary losses may learn to predict, for each of `n` decisions.

    Attributes:
        wins: `[n]`, the chance that the mover's team wins the game, as a lambda-return.
        actions: `[n]`, the action that was taken, as the model's view numbers it.
        opponent_habits: `[n, habits]`, the parameters of the game's scripted opponent from the
            family `styles`, or zeros against any other.
        is_reference_opponent: `[n]`, 1 in self-play or, in a run without it, against the first
            opponent. A head for `win_chances` that learns only from these has one clear meaning.
    """

    wins: Tensor
    actions: Tensor
    opponent_habits: Tensor
    is_reference_opponent: Tensor
    _hands: Tensor  # int8, by raw card id
    _card_ids: Tensor | None  # [n, cards]: the raw id of each card, if the view renumbers them

    @property
    def hands(self) -> Tensor:
        """Every seat's card counts, float `[n, seats, cards]`, in turn order from the mover.

        A card's index is the id of the action that plays it, in the model's view.
        """
        hands = self._hands
        if self._card_ids is not None:
            hands = hands.gather(2, self._card_ids.long()[:, None].expand_as(hands))
        return hands.float()


class Model(nn.Module):
    """The base class of a policy network for `uno_agents.train`.

    A subclass needs only these two methods:

        def __init__(self, inputs, actions, width=128): ...
        def forward(self, observations, masks): ...

    `forward` gets `[n, inputs]` observations and boolean `[n, actions]` masks, and returns float
    logits, `[n, actions]`. The trainer applies the mask. The constructor's arguments after
    `actions` are set with `--tune model.NAME=VALUE`.

    Everything else is optional. Besides overriding the methods below, a subclass may define:

    - `win_chances(observations, masks)`, `[n]`: the mover's chance of winning, for replays.
    - `beliefs(observations, masks)`, `[n, cards]`: the relative odds that a copy of each card is in
      the next player's hand. Search deals the hidden cards by them.
    - `expected_habits(observations, masks, state)`, in a model with a memory: a prediction of
      `Targets.opponent_habits`. Search plays the opponents by it.
    - `condition_critic(inputs, habits)`: the critic's inputs with `habits` added, which holds for
      each seat whether it is scripted, and then its game's `opponent_habits`.

    A model with a memory sets `state_size`, and defines one of these:

        def remember(self, state, events): ...  # learned: [n, length, state_size], after each event
        def update_state(self, state, events): ...  # without weights: changes the array in place

    `state` is `[n, state_size]`, and `events` is integer `[n, length, columns]`, padded with zeros.
    `forward` and the other methods that take `masks` then get the state as their last argument.

    Args:
        inputs: The size of an observation in the model's view. The base class ignores it.
        actions: The number of actions. The base class ignores it.

    Attributes:
        view: The observations that the model reads: "raw", "canonical", or "compact", which is the
            raw view as int8 before its scaling. Set it on the class.
        learning_rate_scale: A factor on the trainer's learning rate.
        state_size: The size of the model's memory, or 0.
        learns_to_catch: Whether the policy decides by itself when to catch a missed UNO call.
            Self-play does not teach that, since a later seat always catches. So by default the
            player catches unless the policy gives it under 2%.
        critic: An optional `nn.Sequential` that ends in `nn.Linear(width, 1)` and scores one seat.
            A softmax shares the win out among a game's seats. A model that sets none gets the
            default critic, which sees all hands.
        made_with: The constructor's arguments after `actions`, by name, as far as they were given
            and are numbers, words or lists of them. `save` and `init=` rebuild the model by them.
    """

    view = "raw"
    learning_rate_scale = 1.0
    state_size = 0
    learns_to_catch = False
    critic: nn.Sequential
    made_with: dict[str, Any]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        parameters = inspect.signature(cls.__init__).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD][1:]
        model.made_with = {}
        for name, value in (dict(zip(names, arguments, strict=False)) | keywords).items():
            if name not in (*names[:2], "inputs", "actions"):
                with contextlib.suppress(TypeError, ValueError):  # JSON cannot hold it
                    text = json.dumps(value, allow_nan=False, default=np.generic.item)
                    model.made_with[name] = json.loads(text)
        return model

    def __init__(self, inputs: int | None = None, actions: int | None = None):
        super().__init__()

    @property
    def has_fixed_shapes(self) -> bool:
        """Whether the shapes of the model's matrix products repeat from batch to batch.

        Only then does a CPU train it in bfloat16, as torch compiles a product for each shape.
        """
        return not hasattr(self, "remember")

    @property
    def suits_afterstates(self) -> bool:
        """Whether PPO values each likely move on a copy of the game, unless `--tune` says.

        A critic of one's own may be too costly for that, or read more of a batch than copies have.
        """
        return self._default_critic is not None

    @property
    def _default_critic(self) -> AllHandsCritic | None:
        """The critic, unless the model has one of its own, or inputs of its own for it."""
        critic, has_own_inputs = self.critic, type(self).critic_inputs is not Model.critic_inputs
        return critic if isinstance(critic, AllHandsCritic) and not has_own_inputs else None

    def adapt_to(self, tables: Sequence[Rules], is_new: bool) -> None:
        """Fit the network to the rules that a run will train on, before that run begins.

        By default, the critic that sees all hands drops the inputs that cannot vary there. Unless
        the weights are new, nothing that they have learned may be lost.
        """
        if (critic := self._default_critic) and not hasattr(self, "condition_critic"):
            critic.read_varying_columns(tables, is_new)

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
        return to_device(observations, device)

    def prepare_with_state(
        self, observations: Array, masks: Array, state: Array, device: torch.device
    ) -> Any:
        """Stand in for `prepare` in a model with `update_state`, whose features may read it."""
        return self.prepare(observations, masks, device)

    def without_past(self, state: Array) -> Array:
        """Return what `update_state` would hold had each game begun in its present position."""
        return np.zeros_like(state)

    def quick_forward(self, observations: Any, masks: Tensor, *state: Tensor) -> Tensor:
        """Stand in for `forward` on one thread of a CPU, where no gradient is needed."""
        logits: Tensor = self(observations, masks, *state)
        return logits

    def quick_policy(self) -> Callable[..., Array] | None:
        """Return a faster `prepare` and `forward` for a player on the CPU, or None if it has none.

        It maps compact observations, masks and any state, which it may not change, to logits: all
        NumPy arrays with raw action ids. A model with `remember` is not asked for one.
        """
        return None

    def forward_with_losses(
        self, observations: Any, masks: Tensor, targets: Targets, *state: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the logits and any auxiliary losses, by default none. PPO's update calls this.

        Args:
            observations: What `prepare` returned for `n` decisions.
            masks: Boolean `[n, actions]`, true for the legal actions.
            targets: What the losses may predict: `wins` and `actions`, each `[n]`, and the hidden
                `hands`, `[n, seats, cards]`, in turn order from the mover.
            *state: For a model with a memory, its state at each decision, `[n, state_size]`.

        Returns:
            The logits, `[n, actions]`, and a dict of scalar losses, which are added to PPO's. Each
            key is an identifier that PPO does not use itself, and is logged as `KEY_loss`.
        """
        return self(observations, masks, *state), {}

    def critic_inputs(
        self, games: GameBatch, rows: Array, compact: Array, device: torch.device
    ) -> Any:
        """Return the input of `critic`: a row for each seat of each game, game by game.

        By default a model's own critic gets each seat's observation, passed through `prepare`. The
        phase is set only for the seat to move. With afterstates, `games` may hold copies, which
        have no events, and whose rules are to be read from `compact`.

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

    def run_critic_body(self, inputs: Any) -> Tensor:
        """Run all of `critic` but its last layer, and return `[seats, width]`.

        The trainer puts its value heads on the result. The default critic stays in float32.
        """
        is_default = isinstance(self.critic, AllHandsCritic)
        with without_autocast(inputs.device) if is_default else contextlib.nullcontext():
            return run_all_but_last(self.critic, inputs)


def run_all_but_last(module: nn.Module, inputs: Any) -> Tensor:
    """Pass `inputs` through all of `layers_of(module)` but the last."""
    body = layers_of(module)[:-1]
    is_quick = isinstance(module, AllHandsCritic) and suits_kernels(inputs.device)
    if is_quick and (outputs := run_stack(body, inputs)) is not None:
        return outputs
    for layer in body:
        inputs = layer(inputs)
    hidden: Tensor = inputs
    return hidden


def layers_of(module: nn.Module) -> list[nn.Module]:
    """Return the layers of nested `nn.Sequential`s as one list. Any other module is one layer."""
    if isinstance(module, nn.Sequential) and type(module).forward is nn.Sequential.forward:
        return [layer for child in module for layer in layers_of(child)]
    return [module]
