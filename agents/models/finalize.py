"""Finish a newly constructed model: add a default critic, initialize lazy layers, fix dtypes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from uno_env import GameBatch, Rules, UnoError

from . import calls
from .kernels.habits import TRAINED_HABITS
from .layers import Layers, on_cpu, seeded, without_autocast
from .memory import Memory
from .model import Model, Targets, hands_in_turn
from .move_scorer.critic import AllHandsCritic
from .transfer import to_device

_SAMPLE_GAMES = 8


def finalize(model: Model, seed: int) -> Model:
    """Make the model ready to play, in place, and return it in eval mode.

    `seed` initializes the default critic, if the model has none, and any lazy layers. Tensors keep
    their dtypes if the model runs with them. Otherwise all are cast to float32, which a float64
    constant from NumPy needs.
    """
    if not list(model.parameters()):
        raise calls.model_error(model, "has no parameters. Make its layers in __init__.")
    if getattr(model, "critic", None) is None:
        model.critic = AllHandsCritic(Layers(seed))
    calls.critic_head(model)
    model.eval()
    with on_cpu(), seeded(seed):
        if _has_non_float32(model):
            try:
                sample_outputs(model, [Rules()])
            except UnoError:
                model.float()
        if _lazy_names(model):
            sample_outputs(model, [Rules()])
    if names := _lazy_names(model):
        raise calls.model_error(
            model, f"never calls the lazy layer of {names[0]}. Remove it, or give it its sizes."
        )
    # Training updates entries in place, so none may be duplicated (sparse) or shared (`expand`).
    for each in model.parameters():
        if each.is_sparse:
            each.data = each.data.coalesce()
        elif each.layout == torch.strided and not all(each.stride()):
            each.data = each.data.contiguous()
    return model


@torch.no_grad()
def sample_outputs(model: Model, tables: Sequence[Rules]) -> list[Tensor]:
    """Run the model on a few fixed opening deals under the rules `tables`, and list its outputs.

    They are the logits, any auxiliary losses, `win_chances` and `beliefs` if the model has them,
    and the critic's scores. A faulty model raises `UnoError`.
    """
    device, rows = calls.device_of(model), np.arange(_SAMPLE_GAMES)
    games = GameBatch(list(tables[: len(rows)]), len(rows), 0, events=bool(model.state_size))
    compact, masks = games.observe(compact=True)
    with without_autocast(device):
        states = None
        if model.state_size:
            states = Memory(model.state_size).advance(model, games.context(rows))
        decisions = calls.decisions_for(model, compact, masks, device, states)
        zeros, actions = torch.zeros(len(rows), device=device), decisions.legal.argmax(axis=1)
        hands = to_device(hands_in_turn(games, compact), device)
        card_ids = None if decisions.card_ids is None else to_device(decisions.card_ids, device)
        habits = zeros[:, None].repeat(1, TRAINED_HABITS)
        targets = Targets(zeros, to_device(actions, device), habits, zeros + 1, hands, card_ids)
        _, losses = calls.logits_and_losses(model, decisions, targets)
        outputs = [calls.logits(model, decisions), *losses.values()]
        for method in ("win_chances", "beliefs"):
            if hasattr(model, method):
                with calls.Calling(model, method):
                    seen = decisions.observations, decisions.masks, *decisions.state
                    outputs.append(torch.as_tensor(getattr(model, method)(*seen), device=device))
        seats = calls.seats_for(model, games, rows, compact, device)
        with calls.Calling(model, "its critic, which reads a row for each seat"):
            scores = model.critic(seats.inputs)
        return [*outputs, seats.checked(model, scores)]


def _has_non_float32(model: Model) -> bool:
    tensors = [*model.parameters(), *model.buffers()]
    return any(each.dtype.is_floating_point and each.dtype != torch.float32 for each in tensors)


def _lazy_names(model: Model) -> list[str]:
    return [
        name for name, each in (*model.named_parameters(), *model.named_buffers()) if is_lazy(each)
    ]
