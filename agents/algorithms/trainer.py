"""`Trainer`: what a run gives to its algorithm, and what it does around each iteration."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import UnoError

from ..models import calls
from ..models.model import Model
from ..models.weights import trained_parameters
from .devices import Stopwatch
from .games import TrainingGames
from .soap import SOAP, linear_layers
from .transitions import TransitionStream


class AlgorithmError(UnoError):
    """A fault of an algorithm, in words that follow "The algorithm NAME"."""


@dataclass
class Trainer:
    """One process's model and games, and the place that the run has reached.

    `Algorithm` has most of these as properties. The run saves or rebuilds them by itself.
    """

    model: Model
    settings: Any  # the algorithm's `Settings`
    games: Sequence[TrainingGames]
    copy_model: Callable[[Model], Model]
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    synchronize: Callable[[], None] = lambda: None  # averages the weights over the processes
    bfloat16: bool = False  # whether an actor-critic's matrix products use it
    progress: float = 0.0
    steps: int = 0
    watch: Stopwatch = field(default_factory=Stopwatch)

    def __post_init__(self) -> None:
        self.device = calls.device_of(self.model)
        self.stream = TransitionStream(self.games[0], self.model, self.settings.draw_cost)
        self._trained: list[nn.Module] = [self.model]
        self._first_rates: list[tuple[SOAP, float]] = []
        self._logged: list[tuple[str, Tensor | float]] = []

    def make_optimizer(self, modules: Sequence[nn.Module], learning_rate: float) -> SOAP:
        """Return an optimizer whose rate `begin_iteration` lowers from `learning_rate` to zero."""
        together = nn.ModuleList(modules)
        rate = learning_rate * self.model.learning_rate_scale
        rotated = linear_layers(together) if self.settings.soap else []
        optimizer = SOAP(trained_parameters(together), rate, rotated_layers=rotated)
        self._trained += modules
        self._first_rates.append((optimizer, rate))
        return optimizer

    def set_training(self, is_training: bool) -> None:
        """Put the trained networks in train mode to learn, or in eval mode to play."""
        for module in self._trained:
            module.train(is_training)

    def begin_iteration(self, progress: float, steps: int, rng: np.random.Generator) -> None:
        """Move on to this place in the run, with an empty log and the learning rates for it."""
        self.progress, self.steps, self.rng = progress, steps, rng
        self.watch, self._logged = Stopwatch(), []
        for optimizer, rate in self._first_rates:
            optimizer.param_groups[0]["lr"] = rate * (1 - progress)

    def log(self, name: str, value: Any) -> None:
        """Note a number for `metrics`. A tensor stays on its device, so that no GPU is awaited."""
        if isinstance(value, Tensor) and value.numel() != 1:
            shape = tuple(value.shape)
            raise AlgorithmError(f"logs {name} with the shape {shape}. Log one number: its mean.")
        is_on_gpu = isinstance(value, Tensor) and not value.is_cpu
        number = value.detach() if isinstance(value, Tensor) else value
        self._logged.append((name, number.float().reshape(()) if is_on_gpu else float(number)))

    def metrics(self) -> dict[str, float]:
        """Return the mean of each number that this iteration logged, and its times by part."""
        by_name = defaultdict(list)
        for name, number in self._read_log():
            by_name[name].append(number)
        means = {name: sum(each) / len(each) for name, each in by_name.items()}
        return means | {f"{part}_seconds": seconds for part, seconds in self.watch.seconds.items()}

    def first_non_finite_loss(self) -> str | None:
        """Return the name of this iteration's first loss that was NaN or infinite, if any was."""
        losses = ((name, each) for name, each in self._read_log() if name.endswith("_loss"))
        names = (name.removesuffix("_loss") for name, each in losses if not math.isfinite(each))
        return next(names, None)

    def _read_log(self) -> list[tuple[str, float]]:
        """Return the log as floats. Those that are still on a GPU are fetched, with one wait."""
        tensors = [each for _, each in self._logged if isinstance(each, Tensor)]
        fetched = iter(torch.stack(tensors).tolist() if tensors else [])
        log = [(n, next(fetched) if isinstance(each, Tensor) else each) for n, each in self._logged]
        self._logged = list(log)
        return log
