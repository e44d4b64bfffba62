"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each linear layer's gradients.

A layer is *rotated* into that basis, which is the paper's preconditioner. A network's inputs are
far from independent, so plain Adam spends most of its steps on the few directions that they share.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..models.weights import assign

# Only layers with both sizes under this are rotated. The raw observation's 494 inputs fit.
LARGEST_ROTATED = 520
# A rotated step is spread over all directions, so it can be this much longer than Adam's.
ROTATED_STEP = 1.5
_COVARIANCE_INTERVAL, _COVARIANCE_DECAY, _BASIS_INTERVAL = 4, 0.97, 32
_WARM_UP_STEPS, _EARLY_STEPS = 10, 64  # every early gradient counts toward the covariances
_SIDES = "left", "right"


def linear_layers(model: nn.Module) -> list[nn.Linear]:
    """Return the model's linear layers that SOAP can rotate cheaply: dense, real and not large."""
    return [
        layer
        for layer in model.modules()
        if type(layer) is nn.Linear
        and layer.weight.layout == torch.strided
        and layer.weight.is_floating_point()
        and max(layer.weight.shape) < LARGEST_ROTATED
    ]


class _Block(NamedTuple):
    """A parameter, any bias that is joined to it, and their place in the group's flat tensors."""

    parameter: Tensor
    bias: Tensor | None
    state: dict[str, Tensor]
    work: Tensor  # holds the gradient as Adam sees it, and then the direction of Adam's step


class _FlatGroup(NamedTuple):
    """A parameter group's moments in one piece, since a call costs more than its arithmetic."""

    blocks: list[_Block]
    exp_avg: Tensor
    exp_avg_sq: Tensor
    work: Tensor
    step: Tensor  # on the CPU


class SOAP(torch.optim.Optimizer):
    """SOAP for the `rotated_layers`, and plain Adam for all other parameters.

    A rotated layer's bias counts as one more column of its weight, and has no state of its own.
    The state is dense float32, whatever the parameters are. A missing gradient counts as zero. No
    step waits for a GPU.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.99),
        eps: float = 1e-7,
        rotated_layers: Iterable[nn.Linear] = (),
    ):
        self._layers = {id(layer.weight): layer for layer in rotated_layers}
        self._flat_groups: list[_FlatGroup] = []
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a group of parameters, and make their state.

        Torch's own method imports its compiler, which would add over a second to every start.
        """
        parameters = list(param_group["params"])
        self.param_groups.append(self.defaults | param_group | {"params": parameters})
        biases = self._biases_of(parameters)
        shapes = [_joined_shape(*each) for each in biases.items()]
        sizes, devices = [shape.numel() for shape in shapes], {each.device for each in parameters}
        if len(devices) > 1:
            raise ValueError("SOAP needs a parameter group for each device")
        device = devices.pop() if devices else "cpu"
        flat, step = torch.zeros(3, sum(sizes), device=device), torch.tensor(0, device="cpu")
        blocks = []
        for parameter, shape, part in zip(biases, shapes, torch.split(flat, sizes, 1), strict=True):
            exp_avg, exp_avg_sq, work = (each.view(shape) for each in part)
            state = self.state[parameter] = {"exp_avg": exp_avg, "exp_avg_sq": exp_avg_sq}
            if id(parameter) in self._layers:
                for side, size in zip(_SIDES, shape, strict=True):
                    state[f"{side}_covariance"] = torch.zeros(size, size, device=device)
                    state[side] = torch.eye(size, device=device)  # its rows are the eigenvectors
            state["step"] = step
            blocks.append(_Block(parameter, biases[parameter], state, work))
        self._flat_groups.append(_FlatGroup(blocks, flat[0], flat[1], flat[2], step))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load a state as torch does, but in float32. Entries that it lacks keep their values."""
        parameters = [each for group in self.param_groups for each in group["params"]]
        for group, saved in zip(self.param_groups, state_dict["param_groups"], strict=True):
            group |= {name: saved[name] for name in self.defaults}
        for index, saved in state_dict["state"].items():
            for name, tensor in saved.items():
                self.state[parameters[index]][name].copy_(tensor)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        """Update every parameter by its gradient. As in torch, `closure` is called first."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group, flat in zip(self.param_groups, self._flat_groups, strict=True):
            step = int(flat.step.add_(1))
            for block in flat.blocks:
                _write_gradient(block, step)
            size = _adam(flat, step, group)
            for block in flat.blocks:
                _descend(block, size, step)
        return loss

    def _biases_of(self, parameters: list[Tensor]) -> dict[Tensor, Tensor | None]:
        """Return the parameters that get a state, each with the bias that joins it, if any."""
        biases: dict[Tensor, Tensor | None] = {}
        remaining = set(parameters)
        for parameter in parameters:
            if parameter in remaining:
                layer = self._layers.get(id(parameter))
                bias = layer.bias if layer is not None and layer.bias in remaining else None
                biases[parameter] = bias
                remaining -= {parameter, bias}
        return biases


def _joined_shape(parameter: Tensor, bias: Tensor | None) -> torch.Size:
    shape = _real(parameter).shape
    return shape if bias is None else torch.Size([shape[0], shape[1] + 1])


def _write_gradient(block: _Block, step: int) -> None:
    """Write a block's gradient to its `work`, in the eigenbases if its layer is rotated."""
    parameter, bias, state, work = block
    gradient = _gradient(parameter)
    if "left" not in state:
        work.copy_(gradient)
        return
    if bias is not None:
        gradient = torch.cat([gradient, _gradient(bias).unsqueeze(1)], 1)
    if step < _EARLY_STEPS or step % _COVARIANCE_INTERVAL == 0:
        state["left_covariance"].addmm_(gradient, gradient.T, beta=_COVARIANCE_DECAY)
        state["right_covariance"].addmm_(gradient.T, gradient, beta=_COVARIANCE_DECAY)
    is_power_of_two = step.bit_count() == 1
    if is_power_of_two or step % _BASIS_INTERVAL == 0:
        _renew_bases(state)
    torch.mm(state["left"].mm(gradient), state["right"].T, out=work)


def _adam(flat: _FlatGroup, step: int, group: dict[str, Any]) -> float:
    """Update Adam's moments, replace the gradients by its direction, and return its step's size."""
    first_beta, second_beta = group["betas"]
    flat.exp_avg.lerp_(flat.work, 1 - first_beta)
    flat.exp_avg_sq.lerp_(flat.work.square_(), 1 - second_beta)
    unbiasing = (1 - second_beta**step) ** 0.5
    torch.div(flat.exp_avg, flat.exp_avg_sq.sqrt().add_(group["eps"] * unbiasing), out=flat.work)
    return float(group["lr"] * unbiasing / (1 - first_beta**step))


def _descend(block: _Block, size: float, step: int) -> None:
    """Move a block's parameters by `size` against the direction in its `work`."""
    parameter, bias, state, direction = block
    if "left" in state:
        direction = state["left"].T.mm(direction).mm(state["right"])
        size *= ROTATED_STEP * min(1, step / _WARM_UP_STEPS)
    if bias is not None:
        bias.sub_(direction[:, -1], alpha=size)
        direction = direction[:, :-1]
    if parameter.layout == torch.strided:
        _real(parameter).sub_(direction, alpha=size)
    else:  # a sparse parameter keeps its pattern
        assign(parameter, parameter.to_dense().sub_(direction, alpha=size))


def _renew_bases(state: dict[str, Tensor]) -> None:
    """Move a layer's two bases toward its covariances' eigenvectors, and its moments with them."""
    momentum = state["left"].T @ state["exp_avg"] @ state["right"]
    for axis, side in enumerate(_SIDES):
        basis, order = refined_basis(state[side], state[f"{side}_covariance"])
        state[side].copy_(basis)
        state["exp_avg_sq"].copy_(state["exp_avg_sq"].index_select(axis, order))
    state["exp_avg"].copy_(state["left"] @ momentum @ state["right"].T)
    # Momentum may now lie in a direction that has seen no gradient, where a step has no bound.
    state["exp_avg_sq"].clamp_(min=state["exp_avg"].square())


def refined_basis(basis: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Take one step of orthogonal iteration, as the paper does, from the rows of `basis`.

    Returns the new rows, from the greatest eigenvalue down, and the old row that each came from.
    Unlike an exact decomposition, this cannot fail to converge, and does not wait for a GPU.
    """
    # NaN is ignored here, since the trainer's check of the weights reports it.
    covariance = covariance.nan_to_num(0, 0, 0)
    stretched = basis @ (covariance / covariance.trace().clamp(min=1e-30))
    order = (stretched * basis).sum(1).argsort(descending=True, stable=True)
    return torch.linalg.qr(stretched.index_select(0, order).T).Q.T, order


def _gradient(parameter: Tensor) -> Tensor:
    """Return a parameter's gradient as dense, real float32."""
    gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    if gradient.dtype == torch.float32 and gradient.layout == torch.strided:
        return gradient
    return _real(gradient.to_dense().resolve_conj()).float()


def _real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
