"""Call a model's methods, check what they return, and name the model in any error."""

import contextlib
import zlib
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, UnoError, layout
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..support.user_code import describe_exception
from .kernels.habits import TRAINED_HABITS
from .layers import seeded
from .model import Model, Targets, layers_of
from .numpy_layers import suits_kernels
from .transfer import to_device
from .views import in_view

NON_FINITE_ADVICE = "Look for a division by zero or a log of it, or lower the learning_rate."
_PPO_LOSSES = ("policy", "value", "entropy_bonus", "afterstate")
_OURS = __name__.rpartition(".")[0]


def model_error(model: Model, problem: str) -> UnoError:
    return UnoError(f"The model {type(model).__name__} {problem}")


class PolicyInputs(NamedTuple):
    """A batch of decisions, in the form that a model's `forward` takes."""

    observations: Any  # what the model's `prepare` returned
    masks: Tensor
    legal: Array  # the masks on the host, as int8
    action_ids: Array | None  # the raw id of each of the view's actions, if they differ
    seed: int  # a hash of the first observation
    state: tuple[Tensor, ...] = ()  # the last argument of `forward`, if the model has a memory

    @property
    def card_ids(self) -> Array | None:
        """The raw id of each of the view's cards, `[n, cards]`, if they differ."""
        return None if self.action_ids is None else self.action_ids[:, :CARD_COUNT]

    def raw(self, actions: Array) -> Array:
        """Convert `[n, any]` actions from the ids of the model's view to raw ids."""
        ids = self.action_ids
        return actions if ids is None else np.take_along_axis(ids, actions, 1)


class Seats(NamedTuple):
    """A batch of games, in the form that a model's critic takes."""

    inputs: Any  # a row for each seat
    players: Array  # the number of seats in each game
    total: int  # their sum, which `torch.compile` could not take from an array

    def checked(self, model: Model, scores: Tensor) -> Tensor:
        """Return the critic's scores as float32, or raise unless there is one for each seat."""
        check_shape(model, "its critic", "a score for each seat", scores, (self.total, 1))
        return scores.float()


class Calling:
    """A context manager that turns any error inside it into a `UnoError` that names the model.

    It is a class since the overhead of `contextlib.contextmanager` would show in a single decision.
    """

    def __init__(self, model: Model, part: str):
        self._model, self._part = model, part

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception | SystemExit):
            raise model_error(
                self._model, f"{describe_exception(error)} in {self._part}."
            ) from error


def device_of(model: Model) -> torch.device:
    return next(model.parameters()).device


def decisions_for(
    model: Model, compact: Array, masks: Array, device: torch.device, states: Array | None = None
) -> PolicyInputs:
    """Convert compact observations and masks to the model's input, with its `prepare`.

    `states` is the memory at each decision, for a model that has one.
    """
    viewed = in_view(model.view, compact, masks)
    legal = viewed.masks.copy()  # the model may write in what it is given
    with Calling(model, "prepare"):
        if states is None or hasattr(model, "remember"):
            prepared = model.prepare(viewed.observations, viewed.masks, device)
        else:
            prepared = model.prepare_with_state(viewed.observations, viewed.masks, states, device)
    state = () if states is None else (to_device(states, device),)
    seed = zlib.crc32(compact[:1].tobytes())
    # Our models send the masks along with their features, which saves an upload.
    is_legal = getattr(prepared, "uploaded_masks", None)
    if is_legal is None:
        is_legal = to_device(legal != 0, device)
    return PolicyInputs(prepared, is_legal, legal, viewed.action_ids, seed, state)


def seats_for(
    model: Model,
    games: GameBatch,
    rows: Array,
    compact: Array,
    device: torch.device,
    habits: Array | None = None,
) -> Seats:
    """Return the critic's input for `rows` of `games`, whose movers observe `compact`.

    A model that has `condition_critic` is told `habits`, by default that no seat is scripted.
    """
    with Calling(model, "critic_inputs"):
        inputs = model.critic_inputs(games, rows, compact, device)
    players = compact[:, layout.PLAYERS].astype(np.int64)
    if hasattr(model, "condition_critic"):
        if habits is None:
            habits = np.zeros((players.sum(), 1 + TRAINED_HABITS), np.float32)
        with Calling(model, "condition_critic"):
            inputs = model.condition_critic(inputs, to_device(habits, device))  # type: ignore[operator]
    return Seats(inputs, players, int(players.sum()))


def logits(model: Model, decisions: PolicyInputs) -> Tensor:
    """Return the model's logits, `[n, actions]`, before the mask."""
    forward = model.quick_forward if suits_kernels(decisions.masks.device) else model
    with Calling(model, "forward"), _repeatably(model, decisions):
        answer: Tensor = forward(decisions.observations, decisions.masks, *decisions.state)
    check_shape(model, "forward", "the logits", answer, decisions.legal.shape)
    return answer.float().contiguous()


def _repeatably(model: Model, decisions: PolicyInputs) -> contextlib.AbstractContextManager[None]:
    """Seed any noise that a model adds as a player by its input, and not by torch's global state.

    Training seeds its own calls, and our models have no noise.
    """
    if not torch.is_inference_mode_enabled() or type(model).__module__.startswith(_OURS):
        return contextlib.nullcontext()
    return seeded(decisions.seed, decisions.masks.device)


def logits_and_losses(
    model: Model, decisions: PolicyInputs, targets: Targets
) -> tuple[Tensor, dict[str, Tensor]]:
    """Call the model's `forward_with_losses`, and return its checked logits and losses."""
    part = "forward_with_losses"
    with Calling(model, part):
        answer = model.forward_with_losses(
            decisions.observations, decisions.masks, targets, *decisions.state
        )
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
        raise model_error(model, f"must return (logits, a dict of losses) from {part}.")
    logits, losses = answer
    check_shape(model, part, "the logits", logits, decisions.masks.shape)
    for name, loss in losses.items():
        check_shape(model, part, f"the loss {quoted(name)}", loss, ())
        if name in _PPO_LOSSES or not str(name).isidentifier():
            raise model_error(
                model, f"names a loss {quoted(name)}. Use a word other than PPO's own."
            )
    return logits.float().contiguous(), losses


def remember(model: Model, state: Tensor, events: Tensor) -> Tensor:
    """Call the model's `remember`, and return the state after each event, `[n, length, size]`."""
    with Calling(model, "remember"):
        states: Tensor = model.remember(state, events)  # type: ignore[operator]
    shape = (*events.shape[:2], model.state_size)
    check_shape(model, "remember", "the state after each event", states, shape)
    return states.float()


def critic_head(model: Model) -> nn.Linear:
    """Return the critic's last layer, or raise unless that is linear and gives one score."""
    head = next(reversed(layers_of(model.critic)), None)
    if not isinstance(head, nn.Linear) or head.out_features != 1:
        raise model_error(
            model,
            "has a critic that is not an nn.Sequential ending in nn.Linear(width, 1). Make it one, "
            "or give that attribute another name to get the critic that sees all hands.",
        )
    return head


def check_shape(model: Model, part: str, what: str, answer: object, shape: tuple[int, ...]) -> None:
    """Raise unless `answer`, which the model's `part` returned, is a float tensor of `shape`."""
    if not (isinstance(answer, Tensor) and answer.is_floating_point() and answer.shape == shape):
        raise model_error(
            model,
            f"returned {describe(answer)} from {part}. It must return {what} as a float tensor of "
            f"shape {tuple(shape)}.",
        )


def describe(answer: object) -> str:
    """Describe what a user's method returned: its type, or an array's dtype and shape."""
    if isinstance(answer, Tensor | np.ndarray):
        return f"{answer.dtype} of shape {tuple(answer.shape)}"
    return f"a {type(answer).__name__}"


def check_finite(model: Model, what: str, values: Array) -> None:
    """Raise if the model's output `values` holds NaN or infinity."""
    if not np.isfinite(values).all():
        raise non_finite_error(model, what)


def non_finite_error(model: Model, what: str) -> UnoError:
    """Return the error for a model that gave NaN or infinity in `what`."""
    return model_error(model, f"gave NaN or infinity in {what}. {NON_FINITE_ADVICE}")
