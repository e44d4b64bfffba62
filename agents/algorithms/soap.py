"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each linear layer's gradients.

A layer is *rotated* into that basis, which is the paper's preconditioner. A network's inputs are
far from independent, so plain Adam spends most of its steps on the few directions that they share.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from ..models.weights import assign

# Only layers with both sizes under this are rotated. The raw observation, plus a bias, fits.
LARGEST_ROTATED = 520
# A rotated step is spread over all directions, so it can be this much longer than Adam's.
ROTATED_STEP = 1.5
_COVARIANCE_INTERVAL, _COVARIANCE_DECAY, _BASIS_INTERVAL = 4, 0.97, 64
_WARM_UP_STEPS = 10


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


class SOAP(torch.optim.Optimizer):
    """SOAP for the `rotated_layers`, and plain Adam for all other parameters.

    A rotated layer's bias counts as one more column of its weight, and has no state of its own.
    The state is dense float32, whatever the parameters are. A missing gradient counts as zero.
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
        self._bias_of: dict[Tensor, Tensor] = {}
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a group of parameters, and make their state.

        Torch's own method imports its compiler, which would add over a second to every start.
        """
        parameters = list(param_group["params"])
        self.param_groups.append(self.defaults | param_group | {"params": parameters})
        remaining = set(parameters)
        for parameter in parameters:
            if parameter not in remaining:  # a bias that has joined its weight
                continue
            remaining.remove(parameter)
            layer, shape = self._layers.get(id(parameter)), _real(parameter).shape
            if layer is not None and layer.bias in remaining:
                remaining.remove(layer.bias)
                self._bias_of[parameter] = layer.bias
                shape = torch.Size([shape[0], shape[1] + 1])
            self.state[parameter] = _new_state(shape, parameter.device, layer is not None)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load a state as torch does, but keep it in float32, and keep any part that it lacks."""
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
        for group in self.param_groups:
            for parameter in group["params"]:
                if state := self.state.get(parameter):
                    update = self._soap_step if "left" in state else self._adam_step
                    update(parameter, state, int(state["step"].add_(1)), group)
        return loss

    def _adam_step(
        self, parameter: Tensor, state: dict[str, Tensor], step: int, group: dict[str, Any]
    ) -> None:
        direction, size = _adam(_gradient(parameter), state, step, group)
        if parameter.layout == torch.strided:
            _real(parameter).sub_(direction, alpha=size)
        else:
            assign(parameter, parameter.to_dense().sub_(direction, alpha=size))

    def _soap_step(
        self, weight: Tensor, state: dict[str, Tensor], step: int, group: dict[str, Any]
    ) -> None:
        gradient, bias = _gradient(weight), self._bias_of.get(weight)
        if bias is not None:
            gradient = torch.cat([gradient, _gradient(bias)[:, None]], 1)
        _track_bases(gradient, state, step)
        left, right = state["left"], state["right"]  # their rows are the eigenvectors
        direction, size = _adam(left @ gradient @ right.T, state, step, group)
        direction = left.T @ direction @ right
        size *= ROTATED_STEP * min(1, step / _WARM_UP_STEPS)
        if bias is not None:
            bias.sub_(direction[:, -1], alpha=size)
            direction = direction[:, :-1]
        weight.sub_(direction, alpha=size)


def _new_state(shape: torch.Size, device: torch.device, is_rotated: bool) -> dict[str, Tensor]:
    state = {name: torch.zeros(shape, device=device) for name in ("exp_avg", "exp_avg_sq")}
    if is_rotated:
        for side, size in zip(("left", "right"), shape, strict=True):
            state[f"{side}_covariance"] = torch.zeros(size, size, device=device)
            state[side] = torch.eye(size, device=device)
    return state | {"step": torch.tensor(0, device="cpu")}


def _adam(
    gradient: Tensor, state: dict[str, Tensor], step: int, group: dict[str, Any]
) -> tuple[Tensor, float]:
    """Update Adam's moments, and return the direction of its step and the step's size."""
    first_beta, second_beta = group["betas"]
    momentum = state["exp_avg"].lerp_(gradient, 1 - first_beta)
    squares = state["exp_avg_sq"].lerp_(gradient.square(), 1 - second_beta)
    unbiasing = (1 - second_beta**step) ** 0.5
    direction = momentum / squares.sqrt().add_(group["eps"] * unbiasing)
    return direction, group["lr"] * unbiasing / (1 - first_beta**step)


def _track_bases(gradient: Tensor, state: dict[str, Tensor], step: int) -> None:
    """Add a gradient to the covariances, and renew their eigenbases, each when it is due.

    The momentum is rotated into the new bases. Each second moment stays with its eigenvalue's rank.
    """
    if step < _BASIS_INTERVAL or step % _COVARIANCE_INTERVAL == 0:
        state["left_covariance"].addmm_(gradient, gradient.T, beta=_COVARIANCE_DECAY)
        state["right_covariance"].addmm_(gradient.T, gradient, beta=_COVARIANCE_DECAY)
    is_power_of_two = step.bit_count() == 1
    if is_power_of_two or step % _BASIS_INTERVAL == 0:
        momentum = state["left"].T @ state["exp_avg"] @ state["right"]
        for side in ("left", "right"):
            state[side].copy_(eigenvectors(state[f"{side}_covariance"]))
        state["exp_avg"].copy_(state["left"] @ momentum @ state["right"].T)


def eigenvectors(covariance: Tensor) -> Tensor:
    """Return a covariance's eigenvectors as rows, from the least eigenvalue up.

    Inputs that are always zero give it hundreds of zero eigenvalues. LAPACK judges convergence
    relative to each eigenvalue, so there it chases rounding errors down into the denormals, and
    gives up. Adding the identity moves all eigenvalues to between 1 and 2, and no eigenvector.
    """
    # NaN is ignored here, since the trainer's check of the weights reports it.
    matrix = covariance.cpu().nan_to_num(0, 0, 0).double()
    matrix /= float(matrix.trace()) or 1
    matrix.diagonal().add_(1)
    vectors: Tensor = torch.linalg.eigh(matrix).eigenvectors
    return vectors.T


def _gradient(parameter: Tensor) -> Tensor:
    gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    return _real(gradient.to_dense().resolve_conj()).float()


def _real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
