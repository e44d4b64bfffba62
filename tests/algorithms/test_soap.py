import copy

import pytest
import torch
from torch import nn

import uno_agents
from tests.runs.helpers import learner_for, tiny_plan, write_model
from uno_agents.algorithms import soap
from uno_agents.algorithms.soap import SOAP, linear_layers
from uno_agents.models.layers import seeded
from uno_agents.models.weights import trained_parameters
from uno_agents.runs.learner import load_optimizer_state, optimizer_tensors


def problem():
    """Inputs that nearly repeat one another, and a target that depends on how they differ."""
    with seeded(0):
        inputs = torch.randn(256, 1) + 1 + torch.randn(256, 12) / 20
        return nn.Linear(12, 3), inputs, 20 * (inputs[:, :3] - inputs[:, 3:6])


def soap_for(model, rate=0.01):
    return SOAP(trained_parameters(model), rate, rotated_layers=linear_layers(model))


def fit(model, optimizer, inputs, targets, steps):
    def closure():
        model.zero_grad()
        (loss := (model(inputs) - targets).square().mean()).backward()
        return loss.item()

    return [optimizer.step(closure) for _ in range(steps)][-1]


def test_without_rotation_it_is_torchs_adam_and_reads_its_state():
    theirs, *data = problem()
    adam = torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.99), 1e-7)
    fit(theirs, adam, *data, 5)
    ours = copy.deepcopy(theirs)
    plain = SOAP(ours.parameters(), 0.01)
    load_optimizer_state(plain, optimizer_tensors(adam))
    fit(theirs, adam, *data, 20)
    fit(ours, plain, *data, 20)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_rotation_finds_what_inputs_that_are_alike_hide_from_adam():
    (first, *data), (second, *_) = problem(), problem()
    rotated = fit(first, soap_for(first, 0.1 / soap.ROTATED_STEP), *data, 200)
    assert rotated < fit(second, SOAP(second.parameters(), 0.1), *data, 200) / 2


def test_it_works_with_torchs_schedulers():
    model, *data = problem()
    schedule = torch.optim.lr_scheduler.StepLR(optimizer := soap_for(model), 1, gamma=0)
    fit(model, optimizer, *data, 1)
    schedule.step()
    before = model.weight.clone()
    fit(model, optimizer, *data, 1)
    assert model.weight.equal(before)


def test_layers_that_are_tied_frozen_unused_or_large_are_each_treated_rightly():
    size = soap.LARGEST_ROTATED
    with seeded(0):
        model = nn.Sequential(
            nn.Linear(4, 4), nn.Linear(4, 4), nn.Linear(4, 4, bias=False), nn.Linear(4, size)
        )
    model[1].weight = model[0].weight
    model[0].bias.requires_grad = False
    model[2].unused = nn.Linear(2, 2)
    before, optimizer = copy.deepcopy(model.state_dict()), soap_for(model)
    fit(model, optimizer, torch.ones(3, 4), 0, 3)
    unchanged = {name for name, each in model.state_dict().items() if each.equal(before[name])}
    assert unchanged == {"0.bias", "2.unused.weight", "2.unused.bias"}
    assert max(len(each["left"]) for each in optimizer.state.values() if "left" in each) == 4


@pytest.mark.parametrize("steps", [3, 70])
def test_it_goes_on_exactly_from_its_state(steps):
    first, *data = problem()
    fit(first, optimizer := soap_for(first), *data, steps)
    restored = soap_for(second := copy.deepcopy(first), rate=1)
    restored.load_state_dict(optimizer.state_dict())
    fit(first, optimizer, *data, 70)
    fit(second, restored, *data, 70)
    assert first.weight.equal(second.weight)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4, 6])
def test_a_plain_mlp_trains_on_inputs_that_are_mostly_always_zero(tmp_path, quick_reports, seed):
    model = write_model(tmp_path / "mine.py", 'view = "raw"')
    run = uno_agents.train(
        model=model, rules="tiny", seed=seed, steps=1, tune={"width": 64}, out=tmp_path / "run"
    )
    assert run.metrics[-1]["win_rate"] > 0.2


@pytest.mark.parametrize("scale", [0, 1e-25, 1e-3, 1e30])
def test_the_basis_nears_the_covariances_eigenbasis_at_any_scale_and_rank(scale):
    with seeded(0):
        directions = torch.linalg.qr(torch.randn(495, 8) * (torch.rand(495, 1) < 0.1)).Q
    values = 2.0 ** -torch.arange(8)
    covariance, basis = directions * values @ directions.T, torch.eye(495)
    for _ in range(16):
        basis, _ = soap.refined_basis(basis, scale * covariance)
    torch.testing.assert_close(basis @ basis.T, torch.eye(495))
    if scale:
        expected = torch.cat([values, torch.zeros(487)]).diag()
        torch.testing.assert_close(basis @ covariance @ basis.T, expected, atol=1e-3, rtol=1e-4)


def test_each_second_moment_follows_its_direction_when_the_bases_are_renewed():
    layer = nn.Linear(2, 1, bias=False)
    layer.weight.grad = torch.tensor([[0.0, 3.0]])
    (optimizer := soap_for(layer)).step()
    layer.weight.grad = torch.tensor([[40.0, 0.0]])  # which takes the first place from the other
    optimizer.step()
    state = optimizer.state[layer.weight]
    assert state["right"].abs().tolist() == [[1, 0], [0, 1]]
    assert state["exp_avg_sq"][0].tolist() == pytest.approx([0.01 * 40**2, 0.99 * 0.01 * 3**2])


def test_a_saved_state_is_no_larger_for_being_views_of_one_buffer():
    state = learner_for(tiny_plan()).state_dict()
    assert all(
        each.untyped_storage().nbytes() <= max(each.nbytes, 64)
        for name, each in state.items()
        if name.startswith("algorithm/")
    )


def test_a_group_may_be_empty():
    model, *data = problem()
    (optimizer := soap_for(model)).add_param_group({"params": []})
    assert fit(model, optimizer, *data, 1) > fit(model, optimizer, *data, 30)


def test_no_step_is_far_longer_than_the_rate_while_the_bases_still_turn():
    with seeded(0):
        layer, inputs = nn.Linear(40, 20), torch.randn(20, 3, 40) * (torch.rand(20, 1, 40) < 0.2)
    optimizer = soap_for(layer, rate=1e-3)
    for batch in inputs:
        before = layer.weight.clone()
        fit(layer, optimizer, batch, 0, 1)
        length = (layer.weight - before).square().mean().sqrt()
        assert length < 1e-3 * soap.ROTATED_STEP
