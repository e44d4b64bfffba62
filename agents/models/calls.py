"""Calling a model, ours or a user's, and naming it when it misbehaves."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import GameBatch, UnoError
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..user_code import raised
from .layers import IMPOSSIBLE
from .model import Model, Targets, taken_seats
from .views import in_view

_PPO_LOSSES = ("policy", "value")
_IN_SEQUENCE = nn.Sequential.forward


def model_error(model: Model, problem: str) -> UnoError:
    return UnoError(f"The model {type(model).__name__} {problem}")


class LegalMoves(NamedTuple):
    """Each decision's legal actions, packed to the left, as few of the actions ever are legal."""

    ids: Array  # [n, places], padded with -1
    indices: Tensor  # the same on the device, padded with 0
    is_padding: Tensor

    @classmethod
    def of(cls, legal: Array, device: torch.device) -> "LegalMoves":
        rows, actions = np.divmod(np.flatnonzero(legal), legal.shape[1])
        counts = np.bincount(rows, minlength=len(legal))
        ids = np.full((len(legal), max(1, counts.max(initial=0))), -1)
        ids[np.arange(ids.shape[1]) < counts[:, None]] = actions
        sent = torch.from_numpy(ids).to(device, non_blocking=True)
        return cls(ids, sent.clamp(min=0), sent < 0)

    def log_policy(self, logits: Tensor) -> Tensor:
        """`[n, places]`"""
        chosen = logits.gather(1, self.indices).float()
        return chosen.masked_fill(self.is_padding, IMPOSSIBLE).log_softmax(1)


class Decisions(NamedTuple):
    """Some decisions, as a model takes them."""

    observations: Any  # what its `prepare` made
    masks: Tensor
    moves: LegalMoves  # in its view
    action_ids: Array | None  # the raw id of each of the view's actions, if they differ
    state: tuple[Tensor, ...] = ()  # the last argument of a recurrent model's methods

    @property
    def actions(self) -> Array:
        """`[n, places]`: the raw id of each legal move, padded with -1."""
        ids = self.moves.ids
        if self.action_ids is None:
            return ids
        return np.where(ids < 0, -1, np.take_along_axis(self.action_ids, ids, 1))


class Seats(NamedTuple):
    """Some games, as a model's critic takes them."""

    inputs: Any  # a row for each seat
    rows: int
    taken: Tensor  # [games, 10]

    def log_shares(self, model: Model, scores: Tensor) -> Tensor:
        """`[games, 10]`: a softmax over each game's seats, from a score for each."""
        check_shape(model, "its critic", "a score for each seat", scores, (self.rows, 1))
        logits = scores.new_full(self.taken.shape, IMPOSSIBLE, dtype=torch.float32)
        return logits.masked_scatter(self.taken, scores.float()).log_softmax(1)


@contextlib.contextmanager
def calling(model: Model, part: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise model_error(model, f"{raised(error)} in {part}.") from error


def device_of(model: Model) -> torch.device:
    return next(model.parameters()).device


def decisions_for(model: Model, compact: Array, masks: Array, device: torch.device) -> Decisions:
    viewed = in_view(model.view, compact, masks)
    legal = viewed.masks != 0
    with calling(model, "prepare"):
        prepared = model.prepare(viewed.observations, viewed.masks, device)
    sent = torch.from_numpy(legal).to(device, non_blocking=True)
    return Decisions(prepared, sent, LegalMoves.of(legal, device), viewed.action_ids)


def seats_for(
    model: Model, games: GameBatch, rows: Array, compact: Array, device: torch.device
) -> Seats:
    with calling(model, "critic_inputs"):
        inputs = model.critic_inputs(games, rows, compact, device)
    taken = taken_seats(compact)
    return Seats(inputs, int(np.count_nonzero(taken)), torch.from_numpy(taken).to(device))


def log_policy(model: Model, decisions: Decisions) -> Tensor:
    """`[n, places]`"""
    with calling(model, "forward"):
        logits = model(decisions.observations, decisions.masks, *decisions.state)
    check_shape(model, "forward", "the logits", logits, decisions.masks.shape)
    return decisions.moves.log_policy(logits)


def log_policy_and_losses(
    model: Model, decisions: Decisions, targets: Targets
) -> tuple[Tensor, dict[str, Tensor]]:
    part = "forward_with_losses"
    with calling(model, part):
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
    return decisions.moves.log_policy(logits), losses


def remember(model: Model, state: Tensor, events: Tensor) -> Tensor:
    """`[n, length, size]`"""
    with calling(model, "remember"):
        states: Tensor = model.remember(state, events)  # type: ignore[operator]
    shape = (*events.shape[:2], model.state_size)
    check_shape(model, "remember", "the state after each event", states, shape)
    return states.float()


def critic_parts(model: Model) -> tuple[nn.Sequential, nn.Linear]:
    """Its body and its last layer, beside which the trainer may add heads."""

    def unnested(module: Any) -> list[Any]:
        is_plain = isinstance(module, nn.Sequential) and type(module).forward is _IN_SEQUENCE
        return [layer for each in module for layer in unnested(each)] if is_plain else [module]

    *body, head = unnested(model.critic) or [None]
    if not isinstance(head, nn.Linear) or head.out_features != 1:
        raise model_error(
            model,
            "has a critic that is not an nn.Sequential ending in nn.Linear(width, 1). Make it one, "
            "or give that attribute another name to get the critic that sees all hands.",
        )
    return nn.Sequential(*body), head


def check_shape(model: Model, part: str, what: str, answer: object, shape: tuple[int, ...]) -> None:
    if not (isinstance(answer, Tensor) and answer.is_floating_point() and answer.shape == shape):
        given = (
            f"{answer.dtype} of shape {tuple(answer.shape)}"
            if isinstance(answer, Tensor)
            else f"a {type(answer).__name__}"
        )
        raise model_error(
            model,
            f"returned {given} from {part}. It must return {what} as a float tensor of shape "
            f"{tuple(shape)}.",
        )


def check_numbers(model: Model, what: str, values: Array) -> None:
    if not np.isfinite(values).all():
        raise model_error(
            model,
            f"gave NaN or infinity in {what}. Look for a division by zero or a log of it, "
            "or lower the learning_rate.",
        )


def sample_places(probabilities: Array, rng: np.random.Generator) -> Array:
    """One place in each row, by its weight. A place with none is never drawn."""
    running = probabilities.cumsum(axis=1, dtype=np.float64)
    places: Array = (running <= rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
    return places
