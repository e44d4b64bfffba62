import copy

import pytest
import torch
from torch import nn

import uno_agents
from tests.runs.helpers import write_model
from uno_agents.algorithms import soap as optimizer
from uno_agents.algorithms.soap import Optimizer
from uno_agents.models.layers import seeded
from uno_agents.runs import state


def problem():
    """Inputs that nearly repeat one another, and a target that depends on how they differ."""
    with seeded(0):
        inputs = torch.randn(256, 1) + 1 + torch.randn(256, 12) / 20
        return nn.Linear(12, 3), inputs, 20 * (inputs[:, :3] - inputs[:, 3:6])


def fit(model, step, inputs, targets, steps):
    for _ in range(steps):
        (loss := (model(inputs) - targets).square().mean()).backward()
        step()
    return loss.item()


def test_without_rotation_it_is_torchs_adam_and_reads_its_state():
    theirs, *data = problem()
    adam = torch.optim.Adam(theirs.parameters(), 0.01, optimizer.BETAS, optimizer.EPSILON)
    fit(theirs, lambda: (adam.step(), adam.zero_grad()), *data, 5)
    ours = copy.deepcopy(theirs)
    plain = Optimizer(ours, rotates=False)
    plain.load_state_dict(state.moments_of(adam))
    fit(theirs, lambda: (adam.step(), adam.zero_grad()), *data, 20)
    fit(ours, lambda: plain.step(0.01), *data, 20)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_rotation_finds_what_inputs_that_are_alike_hide_from_adam():
    def loss(rotates, rate):
        model, *data = problem()
        stepper = Optimizer(model, rotates)
        return fit(model, lambda: stepper.step(rate), *data, 200)

    assert loss(True, 0.1 / optimizer.ROTATED_STEP) < loss(False, 0.1) / 2


def test_layers_that_are_tied_frozen_unused_or_large_are_each_treated_rightly():
    size = optimizer.LARGEST_ROTATED
    with seeded(0):
        model = nn.Sequential(
            nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4, bias=False), nn.Linear(4, size)
        )
    model[1].weight = model[0].weight
    model[0].bias.requires_grad = False
    model[2].unused = nn.Linear(2, 2)
    before, stepper = copy.deepcopy(model.state_dict()), Optimizer(model, rotates=True)
    fit(model, lambda: stepper.step(0.01), torch.ones(3, 4), 0, 3)
    unchanged = {name for name, each in model.state_dict().items() if each.equal(before[name])}
    assert unchanged == {"0.bias", "2.unused.weight", "2.unused.bias"}
    assert max(len(each) for key, each in stepper.state_dict().items() if "left" in key) == 4


@pytest.mark.parametrize("steps", [3, 70])
def test_it_goes_on_exactly_from_its_state(steps):
    first, *data = problem()
    steppers = [Optimizer(first, rotates=True)]
    fit(first, lambda: steppers[0].step(0.01), *data, steps)
    steppers.append(Optimizer(second := copy.deepcopy(first), rotates=True))
    steppers[1].load_state_dict(steppers[0].state_dict())
    fit(first, lambda: steppers[0].step(0.01), *data, 70)
    fit(second, lambda: steppers[1].step(0.01), *data, 70)
    assert first.weight.equal(second.weight)


@pytest.mark.parametrize("seed", [2, 3, 4, 6])
def test_a_plain_mlp_trains_on_inputs_that_are_mostly_always_zero(tmp_path, quick_reports, seed):
    model = write_model(tmp_path / "mine.py", 'view = "raw"')
    run = uno_agents.train(
        model=model, rules="tiny", seed=seed, steps=1, tune={"width": 64}, out=tmp_path / "run"
    )
    assert run.metrics[-1]["win_rate"] > 0.2


@pytest.mark.parametrize("scale", [0, 1e-30, 1e-3, 1e30])
def test_the_basis_is_the_covariances_eigenbasis_at_any_scale_and_rank(scale):
    with seeded(0):
        gradients = torch.randn(20, 495) * (torch.rand(495) < 0.1)
    covariance = gradients.T @ gradients
    basis = optimizer.eigenvectors(scale * covariance)
    torch.testing.assert_close(basis @ basis.T, torch.eye(495).double())
    if scale:
        expected = torch.cat([torch.zeros(475), torch.linalg.svdvals(gradients).flip(0) ** 2])
        rotated = basis @ covariance.double() @ basis.T
        torch.testing.assert_close(rotated.float(), expected.diag(), atol=1e-3, rtol=1e-4)
