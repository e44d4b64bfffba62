"""Fine-tuning a clone of `champion-2`, which has a policy and no trained critic."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from uno_agents import Model, load
from uno_agents.models import calls
from uno_agents.models.architecture import TRAINED_BY_DEFAULT, Architecture
from uno_agents.models.layers import CPU
from uno_agents.runs.plan import RunPlan
from uno_env import GameBatch
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, measured, new_learner, train_to
from .own_model import MODEL

MODELS = {"the example's MLP": MODEL, "our default network": TRAINED_BY_DEFAULT}
# The clone learns from so many steps of as many games as a minibatch has decisions.
STEPS, MINIBATCH, EPOCHS = 1024, 1024, 3
# Steps of fine-tuning. The policy first moves after 524,288, and any harm shows soon after that.
MARKS = (0, 589_824, 655_360, 786_432, 1_048_576, 2_000_000)
GAMES = 40_000


def expert_moves(steps: int, seed: int) -> tuple[Array, ...]:
    """Return the compact observations, masks and actions of `champion-2` in self-play."""
    expert, rng = load("champion-2"), np.random.default_rng(seed)
    games, moves = GameBatch(games=MINIBATCH, seed=seed, skip_forced=True, events=True), []
    for _ in range(steps):
        observations, masks = games.observe(compact=True)
        actions = expert.act(observations, masks, rng, games.context())  # type: ignore[call-arg]
        games.step(actions)
        moves.append((observations, masks, actions))
    return tuple(map(np.concatenate, zip(*moves, strict=True)))


def cloned(model: str, steps: int, seed: int) -> Model:
    """Return a network that is trained to predict the expert's moves, and nothing else."""
    observations, masks, actions = expert_moves(steps, seed)
    network, rng = Architecture.of(model).build(seed), np.random.default_rng(seed)
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, EPOCHS * steps)
    for _ in range(EPOCHS):
        for rows in rng.permutation(len(actions)).reshape(steps, MINIBATCH):
            inputs = calls.decisions_for(network, observations[rows], masks[rows], CPU)
            ids, taken = inputs.action_ids, actions[rows]
            targets = taken if ids is None else (ids == taken[:, None]).argmax(1)
            logits = calls.logits(network, inputs).masked_fill(~inputs.masks, -1e9)
            optimizer.zero_grad()
            functional.cross_entropy(logits, torch.from_numpy(targets)).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    return network


def fine_tuned(name: str, seed: int, quick: bool) -> list[float]:
    """Fine-tune a new clone with the defaults, and return its win rate at each of `MARKS`."""
    clone = cloned(MODELS[name], 1 if quick else STEPS, seed)
    tiny = {"minibatch": 8, "horizon": 1} if quick else {}
    learner, rates = new_learner(RunPlan(init=clone, seed=seed, settings=tiny)), []
    for mark in MARKS:
        train_to(learner, min(mark, 1) if quick else mark, MARKS[-1])
        rates.append(measured(learner, "champion", 2 if quick else GAMES).rate)
    return rates


def run(quick: bool) -> Iterator[Table]:
    jobs = [(name, seed, quick) for name in MODELS for seed in (SEEDS[:1] if quick else SEEDS)]
    curves = kept_results(fine_tuned, jobs, version_of("ppo"), quick)
    yield Table(
        "A clone of `champion-2` against `champion`, by the steps of fine-tuning",
        ["network", "seed", *(f"{mark:,}" for mark in MARKS)],
        [
            [name, str(seed), *(f"{rate:.1%}" for rate in curve)]
            for (name, seed, _), curve in zip(jobs, curves, strict=True)
        ],
        f"A clone learns from {STEPS * MINIBATCH:,} decisions. Each cell is {GAMES:,} games, with "
        "a 95% interval of half a point each way.",
    )
    drop = max(curve[0] - min(curve) for curve in curves)
    gain = min(curve[-1] - curve[0] for curve in curves)
    targets = [
        Target("the deepest drop under the start, in points", 100 * drop, 2, at_most=True),
        Target("the least gain at the end, in points", 100 * gain, 0),
    ]
    yield target_table("Targets", targets)
