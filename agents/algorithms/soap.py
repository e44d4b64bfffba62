"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each linear layer's gradients.

A network's inputs are far from independent, so plain Adam spends most of its steps on the few
directions that they share. Other weights, and layers too large to rotate cheaply, get plain Adam.
"""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from ..models.weights import assign, trained_parameters

BETAS, EPSILON = (0.9, 0.99), 1e-7
# Only layers with both sizes under this are rotated. An input of the raw view and a bias fits.
LARGEST_ROTATED = 520
# A rotated step is spread over all directions, so it can be this much longer than Adam's.
ROTATED_STEP = 1.5
_STEPS_BETWEEN_SAMPLES, _SAMPLE_DECAY, _STEPS_BETWEEN_BASES = 4, 0.97, 64
_WARM_UP_STEPS = 10


class _Block:
    """One parameter under plain Adam.

    Its state tensors are views of the optimizer's flat ones, so that all are updated at once.
    """

    def __init__(self, weight: Tensor):
        self.weight, self.shape = weight, tuple(_real(weight).shape)
        self.state: dict[str, Tensor] = {}

    def read(self, step: int, out: Tensor) -> None:
        """Write the parameter's gradient to `out`, in the basis in which Adam works."""
        out.copy_(_gradient(self.weight))

    def write(self, change: Tensor, rate: float, step: int) -> None:
        """Subtract `rate * change` from the parameter, where `change` is in Adam's basis."""
        if self.weight.layout == torch.strided:
            _real(self.weight).sub_(change, alpha=rate)
        else:
            assign(self.weight, self.weight.to_dense().sub_(change, alpha=rate))


class _RotatedBlock(_Block):
    """A linear layer under SOAP, with its bias as one more column of its weight."""

    def __init__(self, weight: Tensor, bias: Tensor | None):
        super().__init__(weight)
        self.bias, self.shape = bias, (len(weight), weight.shape[1] + (bias is not None))
        for side, size in zip(("left", "right"), self.shape, strict=True):
            self.state[f"{side}_covariance"] = torch.zeros(size, size, device=weight.device)
            self.state[side] = torch.eye(size, device=weight.device)

    def read(self, step: int, out: Tensor) -> None:
        state, gradient = self.state, _gradient(self.weight)
        if self.bias is not None:
            gradient = torch.cat([gradient, _gradient(self.bias)[:, None]], 1)
        is_early = step < _STEPS_BETWEEN_BASES
        if is_early or step % _STEPS_BETWEEN_SAMPLES == 0:
            state["left_covariance"].addmm_(gradient, gradient.T, beta=_SAMPLE_DECAY)
            state["right_covariance"].addmm_(gradient.T, gradient, beta=_SAMPLE_DECAY)
        if step.bit_count() == 1 if is_early else step % _STEPS_BETWEEN_BASES == 0:
            self._renew_bases()
        # The bases' rows are the eigenvectors.
        torch.mm(state["left"] @ gradient, state["right"].T, out=out)

    def write(self, change: Tensor, rate: float, step: int) -> None:
        change = self.state["left"].T @ change @ self.state["right"]
        rate *= ROTATED_STEP * min(1, step / _WARM_UP_STEPS)
        if self.bias is not None:
            self.bias.sub_(change[:, -1], alpha=rate)
            change = change[:, :-1]
        self.weight.sub_(change, alpha=rate)

    def _renew_bases(self) -> None:
        """Recompute the eigenbases, and rotate the momentum into them.

        The second moments are not rotated: each stays with the rank of its eigenvalue.
        """
        state = self.state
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
    # What is not a number shows in the weights, where it is reported.
    matrix = covariance.cpu().nan_to_num(0, 0, 0).double()
    matrix /= float(matrix.trace()) or 1
    matrix.diagonal().add_(1)
    vectors: Tensor = torch.linalg.eigh(matrix).eigenvectors
    return vectors.T


class Optimizer:
    """SOAP or plain Adam. Its state is dense float32, whatever the parameters are."""

    def __init__(self, model: nn.Module, rotates: bool):
        self.parameters = trained_parameters(model)
        self._steps, self._blocks = 0, dict(_blocks(model, self.parameters, rotates))
        shapes = [block.shape for block in self._blocks.values()]
        sizes = [torch.Size(shape).numel() for shape in shapes]
        self._flat = torch.zeros(3, sum(sizes), device=self.parameters[0].device)
        self._changes = []
        for block, part in zip(
            self._blocks.values(), torch.split(self._flat, sizes, 1), strict=True
        ):
            change, momentum, squares = (each.view(block.shape) for each in part)
            block.state |= {"exp_avg": momentum, "exp_avg_sq": squares}
            self._changes.append((block, change))

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the parameters at this learning rate, and clear their gradients."""
        self._steps = step = self._steps + 1
        for block, gradient in self._changes:
            block.read(step, gradient)
        changes, momentum, squares = self._flat
        momentum.lerp_(changes, 1 - BETAS[0])
        squares.lerp_(changes.square_(), 1 - BETAS[1])
        unbiasing = (1 - BETAS[1] ** step) ** 0.5
        torch.div(momentum, squares.sqrt().add_(EPSILON * unbiasing), out=changes)
        for block, change in self._changes:
            block.write(change, rate * unbiasing / (1 - BETAS[0] ** step), step)
        for parameter in self.parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Tensor]:
        """Return the state under keys `INDEX.NAME`, with parameters indexed as in torch's Adam."""
        return {
            f"{place}.{name}": tensor
            for place, block in self._blocks.items()
            for name, tensor in (block.state | {"step": torch.tensor(self._steps)}).items()
        }

    def load_state_dict(self, saved: Mapping[str, Tensor]) -> None:
        """Load what `state_dict` returned. A parameter that has nothing saved starts afresh."""
        for key, tensor in saved.items():
            place, _, name = key.partition(".")
            if name == "step":
                self._steps = max(self._steps, int(tensor))
            else:
                self._blocks[int(place)].state[name].copy_(tensor)


def _blocks(
    model: nn.Module, parameters: list[nn.Parameter], rotates: bool
) -> Iterator[tuple[int, _Block]]:
    """Yield `(index, block)` for the parameters. A rotated layer's bias joins its weight."""
    layers = {id(each.weight): each for each in model.modules() if type(each) is nn.Linear}
    left = {id(each) for each in parameters}
    for place, parameter in enumerate(parameters):
        if id(parameter) not in left:
            continue
        left.remove(id(parameter))
        layer = layers.get(id(parameter))
        if rotates and layer is not None and _can_rotate(parameter):
            yield place, _RotatedBlock(parameter, layer.bias if id(layer.bias) in left else None)
            left.discard(id(layer.bias))
        else:
            yield place, _Block(parameter)


def _can_rotate(weight: Tensor) -> bool:
    is_dense_and_real = weight.layout == torch.strided and weight.is_floating_point()
    return is_dense_and_real and max(weight.shape) < LARGEST_ROTATED


def _gradient(parameter: Tensor) -> Tensor:
    gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    return _real(gradient.to_dense().resolve_conj()).float()


def _real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
