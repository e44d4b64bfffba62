"""Calling an algorithm: with seeded generators, with checks, and with its name in any error."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor

from uno_env import UnoError

from ..algorithms import Algorithm
from ..algorithms.built_in import BUILT_IN
from ..algorithms.trainer import AlgorithmError, Trainer
from ..models import calls
from ..models.checkpoint import PlayerSettings
from ..models.layers import seeded_globally
from ..models.weights import trained_parameters
from ..support.user_code import as_uno_error
from .attributes import Attributes
from .ranks import RankLostError

_FINITE_SHARE = "share of the weights that are finite"  # a name in the log, but not in the metrics


def player_settings(algorithm: type[Algorithm]) -> PlayerSettings:
    """Return how the algorithm's trained player acts, as its class says."""
    try:
        return PlayerSettings(algorithm.acts, algorithm.temperature, algorithm.trains_heads)
    except UnoError as error:
        raise UnoError(f"The algorithm {algorithm.__name__}: {error}") from None


class Driver:
    """An algorithm that has been set up on a trainer's model and games.

    `seed` is the same in all processes, so that their further networks begin alike.
    `average_weights` replaces some parameters by their means over the processes.
    """

    def __init__(
        self,
        cls: type[Algorithm],
        trainer: Trainer,
        seed: int,
        average_weights: Callable[[list[Tensor]], None] = lambda _: None,
    ):
        self._class, self.trainer = cls, trainer
        trainer.rng = np.random.default_rng(seed)
        with self.naming_faults(), seeded_globally(seed, trainer.device):
            self.algorithm = cls.set_up_on(trainer)
            self.attributes = Attributes(self.algorithm)
        groups = [group for each in self.attributes.optimizers for group in each.param_groups]
        optimized = [each for group in groups for each in group["params"] if each.requires_grad]
        of_model = trained_parameters(trainer.model)
        if optimized and set(optimized).isdisjoint(of_model):
            raise UnoError(
                f"The algorithm {cls.__name__} gives self.model to no optimizer, although that is "
                "the trained player. Train it in place of a copy, and choose it with --model."
            )
        self._weights = list(dict.fromkeys([*of_model, *optimized]))
        trainer.synchronize = lambda: average_weights(self._weights)

    def iterate(
        self, progress: float, steps: int, rng: np.random.Generator, seed: int
    ) -> dict[str, float]:
        """Run one iteration at this place in the run, and return its metrics.

        `rng` is the algorithm's generator, and `seed` seeds the global ones.
        """
        trainer = self.trainer
        trainer.begin_iteration(progress, steps, rng)
        with self.naming_faults(), seeded_globally(seed, trainer.device):
            self.algorithm.iterate()
            # The check goes through the log, so that a GPU is awaited only once.
            for weight in self._weights:
                trainer.log(_FINITE_SHARE, weight.detach().to_dense().isfinite().all())
            metrics = trainer.metrics()
            self._check_finite(metrics.pop(_FINITE_SHARE) == 1)
        trainer.synchronize()
        return metrics

    def take_totals(self) -> list[int]:
        """Return the steps, ended games and games without a winner, since the last call."""
        totals: list[int] = np.sum([each.take_totals() for each in self.trainer.games], 0).tolist()
        if not totals[0]:
            raise UnoError(
                f"The algorithm {self._class.__name__} played no move in an iteration, so its run "
                "would never end. Call super().iterate()."
            )
        return totals

    @contextlib.contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Turn what the algorithm raises in the block into a `UnoError` that names it."""
        subject = f"The algorithm {self._class.__name__}"
        try:
            with as_uno_error(subject):
                yield
        except AlgorithmError as error:
            raise UnoError(f"{subject} {error}") from None
        except UnoError as error:
            cause = error.__cause__
            if isinstance(cause, RankLostError):
                raise cause from None
            if isinstance(cause, AttributeError) and isinstance(cause.obj, self._class):
                advice = "Make it in setup, which must also call super().setup()."
                raise UnoError(f"{error} {advice}") from cause
            raise

    def _check_finite(self, has_finite_weights: bool) -> None:
        """Raise if the weights, or the losses of a user's algorithm, hold NaN or infinity."""
        is_ours, advice = self._class in BUILT_IN.values(), calls.NON_FINITE_ADVICE
        if not is_ours and (loss := self.trainer.first_non_finite_loss()):
            raise AlgorithmError(f"gave NaN or infinity in its loss {loss!r}. {advice}")
        if has_finite_weights:
            return
        if is_ours:
            raise calls.non_finite_error(self.trainer.model, "its losses or their gradients")
        raise AlgorithmError(f"gave NaN or infinity in the gradients of its losses. {advice}")
