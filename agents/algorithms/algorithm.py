"""`Algorithm`, the base class of our five learning algorithms and of yours."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ..models import calls
from ..models.checkpoint import Acts
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of
from ..support import settings as checked
from ..support.settings import setting
from .decisions import Decisions
from .trainer import AlgorithmError, Trainer
from .transitions import Transitions


class Algorithm:
    """The base class of a learning algorithm for `uno_agents.train`.

    A subclass defines three methods:

        def setup(self): ...                # make networks, optimizers, buffers and counters
        def choose(self, decisions): ...    # return a legal action for each decision
        def learn(self, transitions): ...   # update the networks

    The run repeats `iterate`, which plays `minibatch` games side by side for `horizon` decisions
    each, and then learns. `self.model` is what the run measures and saves as its player.

    All attributes are saved with the run, and restored after `setup` on resuming: networks,
    optimizers, tensors, arrays, numbers, generators, objects with `state_dict`, and containers and
    plain objects of those. Globals are not saved. In a run of several processes each has an
    algorithm of its own, and the parameters that its optimizers train are averaged after every
    iteration.

    Attributes:
        Settings: The keys of `--tune`, as annotated attributes with defaults. Subclass it to add
            some, or to change a default. `self.settings` has the run's values.
        acts: How the trained player moves. "sample" follows the softmax of the model's outputs, and
            "argmax" takes the highest. "mostly-argmax" samples only bluffs and challenges.
        temperature: What that softmax divides the outputs by. Action values need a small one.
        whole_episodes: Whether `learn` gets an episode's transitions together, once it has ended.
        trains_heads: Whether the model's `critic`, `win_chances` and `beliefs` are trained too.
            Otherwise search and advice do without them.
        transient: The names of attributes that are not to be saved, such as an open file.
    """

    acts: ClassVar[Acts] = "sample"
    temperature: ClassVar[float] = 1.0
    whole_episodes: ClassVar[bool] = False
    trains_heads: ClassVar[bool] = False
    transient: ClassVar[tuple[str, ...]] = ()
    # For an `iterate` of one's own: the batches of `minibatch` games in `trainer.games`, and
    # whether it heeds `trainer.bfloat16`.
    game_batches: ClassVar[int] = 1
    allows_bfloat16: ClassVar[bool] = False

    class Settings(checked.Settings):
        minibatch: int = setting(1024, 8, 65536, "decisions in one update, and games in a batch")
        horizon: int = setting(16, 1, 256, "decisions of each game in one iteration")
        learning_rate: float = setting(8e-3, 0, 1, "the first rate, which falls linearly to zero")
        soap: int = setting(1, 0, 1, "1 for SOAP in linear layers, and 0 for plain Adam")
        draw_cost: float = setting(0.025, 0, 1, "what a draw or a pass costs")
        averaging: float = setting(0.05, 0, 1, "the share of the run that saved weights average")
        pool: int = setting(4, 1, 100, "with --opponent past, the snapshots met at a time")

    _trainer: Trainer

    @classmethod
    def set_up_on(cls, trainer: Trainer) -> Self:
        """Return a new algorithm for the trainer, after calling any `__init__` and then `setup`."""
        algorithm = cls.__new__(cls)
        vars(algorithm).update(_trainer=trainer)
        cls.__init__(algorithm)
        algorithm.setup()
        return algorithm

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(getattr(Algorithm, name, None), property):
            choice = " Choose the model with --model." if name == "model" else ""
            raise AlgorithmError(f"sets self.{name}, which is the run's. Use another name.{choice}")
        super().__setattr__(name, value)

    @classmethod
    def defaults_for(
        cls, model: Model, start: Literal["scratch", "policy", "actor-critic"]
    ) -> Mapping[str, Any]:
        """Return the settings whose defaults differ for this model, or for what `--init` gave.

        `start` says which parts of the model are trained already: none, the policy, or its critic
        too.
        """
        return {}

    def setup(self) -> None:
        """Make the networks, optimizers, buffers and counters, as attributes."""

    def choose(self, decisions: Decisions) -> Tensor | Array:
        """Return a legal action for each of `n` decisions, `[n]`. No gradients are recorded."""
        raise AlgorithmError("has no method choose(self, decisions). Add one that returns actions.")

    def learn(self, transitions: Transitions) -> None:
        """Update the networks from the transitions that the latest play completed."""
        raise AlgorithmError("has no method learn(self, transitions). Add one that trains.")

    def iterate(self) -> None:
        """Play `horizon` decisions in every game, and learn from the transitions, if any."""
        trainer = self.trainer
        trainer.set_training(False)
        for _ in range(self.settings.horizon):
            with trainer.watch("environment"):
                decisions = trainer.stream.observe()
            with trainer.watch("inference"), torch.no_grad():
                actions = _legal_actions(self.choose(decisions), decisions)
            with trainer.watch("environment"):
                trainer.stream.act(decisions, actions, self.rng)
        with trainer.watch("update"):
            trainer.set_training(True)
            if len(transitions := trainer.stream.completed(self.whole_episodes)):
                self.learn(transitions)

    @property
    def trainer(self) -> Trainer:
        """The run's side of training, with the games, for an `iterate` of one's own."""
        return self._trainer

    @property
    def model(self) -> Model:
        """The network of `--model`, on `device`, with the weights of `--init` if that is given."""
        return self._trainer.model

    @property
    def settings(self) -> Any:
        """The run's values of `Settings`."""
        return self._trainer.settings

    @property
    def device(self) -> torch.device:
        """The device of the model and of all tensors that the algorithm is given."""
        return self._trainer.device

    @property
    def rng(self) -> np.random.Generator:
        """A generator that is seeded anew for each iteration, as the global ones are."""
        return self._trainer.rng

    @property
    def progress(self) -> float:
        """The share of the run's budget that was used before this iteration, from 0 to 1."""
        return self._trainer.progress

    @property
    def steps(self) -> int:
        """The number of decisions that all processes made before this iteration."""
        return self._trainer.steps

    def copy_model(self, model: Model | None = None) -> Model:
        """Return an independent copy of `self.model`, or of such a copy, in eval mode."""
        return self._trainer.copy_model(self.model if model is None else model)

    def copy_weights(self, source: nn.Module, target: nn.Module) -> None:
        """Give `target` the weights and buffers of `source`, a network of the same shape."""
        load_tensors(target, tensors_of(source))

    def make_optimizer(
        self, *networks: nn.Module, learning_rate: float | None = None
    ) -> torch.optim.Optimizer:
        """Return SOAP, or Adam with `soap=0`, for the networks' parameters.

        Its rate falls linearly to zero over the run, from `learning_rate` or the setting of that
        name. Any optimizer of torch may be used instead.
        """
        rate = self.settings.learning_rate if learning_rate is None else learning_rate
        return self._trainer.make_optimizer(networks or [self.model], rate)

    def minimize(self, optimizer: torch.optim.Optimizer, losses: Mapping[str, Tensor]) -> None:
        """Take one gradient step on the sum of scalar `losses`, and log each as `NAME_loss`."""
        total = _checked_sum(losses)
        self.log(**{f"{name}_loss": loss for name, loss in losses.items()})
        parameters = [each for group in optimizer.param_groups for each in group["params"]]
        for parameter in parameters:  # as `zero_grad` does, without importing torch's compiler
            parameter.grad = None
        with calls.Calling(self.model, "the backward pass"):
            total.backward()  # type: ignore[no-untyped-call]
        optimizer.step()

    def log(self, **values: Tensor | float) -> None:
        """Add numbers to the metrics. Each is averaged over the iteration."""
        for name, value in values.items():
            self._trainer.log(name, value)


def _checked_sum(losses: object) -> Tensor:
    """Return the sum of a dict of scalar losses, or raise if it is anything else."""
    if not (isinstance(losses, Mapping) and losses):
        raise AlgorithmError(
            f"gave {calls.describe(losses)} as its losses. Give a dict of scalar tensors by name, "
            'as in {"kl": kl.mean()}.'
        )
    for name, loss in losses.items():
        if not (isinstance(name, str) and isinstance(loss, Tensor) and loss.ndim == 0):
            raise AlgorithmError(
                f"gave {calls.describe(loss)} as the loss {quoted(name)}. A loss is a scalar "
                "tensor, such as a mean, and its name is a word."
            )
    total = torch.stack([loss.float() for loss in losses.values()]).sum()
    if not total.requires_grad:
        raise AlgorithmError(
            "has losses with no gradient. Compute them from the network's outputs, outside "
            "torch.no_grad()."
        )
    return total


def _legal_actions(answer: object, decisions: Decisions) -> Array:
    """Return what `choose` answered as an array, or raise unless it has a legal action a row."""
    actions = answer.numpy(force=True) if isinstance(answer, Tensor) else np.asarray(answer)
    legal = decisions.viewed.masks
    if actions.shape != (len(legal),) or actions.dtype.kind not in "iu":
        raise AlgorithmError(
            f"returned {calls.describe(answer)} from choose. It must return an integer action for "
            f"each decision, of shape ({len(legal)},)."
        )
    is_known = (actions >= 0) & (actions < legal.shape[1])
    is_legal = is_known & (legal[np.arange(len(legal)), np.where(is_known, actions, 0)] != 0)
    if not is_legal.all():
        row = int(is_legal.argmin())
        raise AlgorithmError(
            f"chose action {actions[row]} where only {np.flatnonzero(legal[row]).tolist()} are "
            "legal. Apply decisions.masks."
        )
    return actions.astype(np.int64)
