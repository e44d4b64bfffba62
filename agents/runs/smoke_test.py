"""Try a model and an algorithm before the run's folder is made, so that a fault leaves no files."""

from collections.abc import Sequence

import numpy as np
import torch

from uno_env import Rules, UnoError

from ..algorithms import Algorithm
from ..algorithms.games import TrainingGames
from ..algorithms.trainer import Trainer
from ..models import calls
from ..models.architecture import Architecture
from ..models.finalize import sample_outputs
from ..models.layers import seeded
from ..models.model import Model
from ..models.weights import has_valid_weights, load_tensors, tensors_of
from .driver import Driver
from .plan import RunPlan

# The games are cut off early, so that an algorithm that waits for episodes to end gets to learn.
_GAMES, _MAX_TURNS, _MOST_ITERATIONS = 8, 8, 32


def reloaded(model: Model, architecture: Architecture) -> Model:
    """Return a copy of the model, on its device, built and loaded as from a checkpoint."""
    copy = architecture.build()
    try:
        load_tensors(copy.to(calls.device_of(model)), tensors_of(model))
    except Exception as error:  # pickle and a user's hooks may raise anything
        problem = " ".join(str(error).split()).rstrip(".")
        raise calls.model_error(model, f"cannot be saved and loaded again: {problem}.") from error
    return copy


def try_training(
    model: Model, plan: RunPlan, settings: Algorithm.Settings, bfloat16: bool, is_new: bool
) -> bool:
    """Raise unless a copy of the model can be trained and, in a new run, saved and loaded.

    Returns whether to train in bfloat16: as `bfloat16` says, unless the model fails only in it.
    """
    tried = reloaded(model, plan.architecture)
    try:
        _take_one_step(tried, plan, settings, bfloat16)
    except UnoError:
        if not bfloat16:
            raise
        return try_training(model, plan, settings, False, is_new)
    if is_new and plan.architecture.given is not None:  # a user's class
        _check_reloading(tried, plan.architecture, plan.tables)
    return bfloat16


def _take_one_step(
    model: Model, plan: RunPlan, settings: Algorithm.Settings, bfloat16: bool
) -> None:
    """Run tiny iterations until one has learned, and save the algorithm.

    Each plays one decision in each of a few games, with a learning rate of zero.
    """
    cls, rng = plan.algorithm_class, np.random.default_rng(0)
    tables = [Rules.resolve(each, max_turns=_MAX_TURNS) for each in plan.tables[:_GAMES]]
    games = [
        TrainingGames(tables, _GAMES, seed, state_size=model.state_size)
        for seed in range(cls.game_batches)
    ]
    tiny = {"minibatch": _GAMES, "horizon": 1, "soap": 0, "learning_rate": 0.0}
    settings = settings.model_copy(update=tiny)
    trainer = Trainer(model, settings, games, lambda each: reloaded(each, plan.architecture))
    trainer.bfloat16, driver = bfloat16, Driver(cls, trainer, 0)
    for _ in range(_MOST_ITERATIONS):
        metrics = driver.iterate(0.0, 0, rng, 0)
        driver.take_totals()
        if any(not name.endswith("_seconds") for name in metrics):
            break
    if not has_valid_weights(model):
        raise calls.non_finite_error(model, "its buffers")
    with driver.naming_faults():
        driver.attributes.save()


def _check_reloading(model: Model, architecture: Architecture, tables: Sequence[Rules]) -> None:
    """Raise if the model would give other outputs after it is saved and loaded again."""

    def outputs(each: Model) -> torch.Tensor:
        with seeded(0, calls.device_of(each)):
            return torch.cat([part.flatten() for part in sample_outputs(each.eval(), tables)])

    def agree(first: torch.Tensor, second: torch.Tensor) -> bool:
        return first.allclose(second, rtol=1e-4, atol=1e-5, equal_nan=True)

    loaded, own = outputs(reloaded(model, architecture)), outputs(model)
    # Accept a model with unseeded noise, since two calls of it already differ.
    if not agree(loaded, own) and agree(own, outputs(model)):
        raise calls.model_error(
            model,
            "plays differently once it is saved and loaded, as it depends on something that is "
            "neither a parameter nor a buffer. Keep that with register_buffer or get_extra_state.",
        )
