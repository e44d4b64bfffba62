"""Save, load, copy and average a module's whole state, as a dict of dense tensors.

A model is never deep-copied. That fails for some layers, such as those with `weight_norm`, and
leaves hooks and closures pointing at the original. A copy is a new model that loads this state.
"""

import io
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# The suffix of entries that are not plain tensors, and so are stored as the bytes of `torch.save`.
_PACKED = ":packed"
_PLAIN_DTYPES = (
    torch.float64, torch.float32, torch.float16,
    torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool,
)  # fmt: skip
# What rebuilds NumPy's numeric arrays and scalars, which `weights_only` refuses by default.
_NUMPY_PARTS: list[Any] = [
    np.ndarray,
    np.dtype,
    np.empty(0).__reduce__()[0],
    np.float64().__reduce__()[0],
    *{type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]},
]
_RUNNING_STATISTICS = ("running_mean", "running_var")


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Return a copy of the module's `state_dict` and of its non-persistent buffers.

    Training may change those buffers too. An entry that is not a plain dense tensor, such as a
    sparse one or extra state, is serialized to a uint8 tensor named `NAME:packed`.
    """
    tensors = {}
    for name, value in (dict(module.named_buffers()) | module.state_dict()).items():
        if _is_dense(value) and value.dtype in _PLAIN_DTYPES:
            tensors[name] = value.detach().clone(memory_format=torch.contiguous_format)
        else:
            tensors[name + _PACKED] = _packed(value)
    return tensors


def load_tensors(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Load into a module the state that `tensors_of` returned for one of the same architecture.

    Raises a RuntimeError if the tensors do not fit. Non-persistent buffers may be missing.
    """
    given = {
        name.removesuffix(_PACKED): _unpacked(name, each) if name.endswith(_PACKED) else each
        for name, each in tensors.items()
    }
    if any(_was_cast(each, given.get(name)) for name, each in module.named_parameters()):
        module.float()
    non_persistent = [name for name in given if _load_buffer(module, name, given[name])]
    # Reuse the module's own dict: its `_metadata` has version numbers that some layers need.
    state = module.state_dict()
    for name in set(non_persistent) - state.keys():
        del given[name]
    state.clear()
    state.update(given)
    module.load_state_dict(state)


def has_tensors(module: nn.Module, tensors: Mapping[str, Tensor]) -> bool:
    """Return whether each of these CPU tensors equals the module's tensor of the same name."""
    own = tensors_of(module)
    return all(name in own and own[name].cpu().equal(each) for name, each in tensors.items())


@torch.no_grad()
def update_average(average: nn.Module, latest: nn.Module, weight: float) -> None:
    """Update a moving average of weights in place: `average += weight * (latest - average)`.

    A normalization layer's running statistics depend on the weights, so they are averaged too.
    Frozen parameters, other buffers and extra state are copied from `latest`.
    """
    pairs = zip(_tensors_to_average(average), _tensors_to_average(latest), strict=True)
    means = [old.to_dense().lerp(new.to_dense(), weight) for old, new in pairs]
    load_tensors(average, tensors_of(latest))
    for tensor, mean in zip(_tensors_to_average(average), means, strict=True):
        assign(tensor, mean)


def assign(tensor: Tensor, dense: Tensor) -> None:
    """Copy `dense` into `tensor` in place. A sparse `tensor` keeps its sparsity pattern."""
    if tensor.layout == torch.strided:
        tensor.copy_(dense)
    else:
        tensor.values().copy_(dense.sparse_mask(tensor).values())


def has_valid_weights(module: nn.Module) -> bool:
    """Return whether all trained parameters are finite, and no other tensor holds a NaN.

    A buffer or a frozen parameter may be infinite, as a mask is.
    """
    tensors = [*module.parameters(), *module.buffers()]
    fixed = [each for each in tensors if each.is_floating_point() and not each.requires_grad]
    return are_finite(trained_parameters(module)) and not any(
        each.to_dense().float().isnan().any() for each in fixed
    )


def are_finite(tensors: Iterable[Tensor]) -> bool:
    return all(each.detach().to_dense().isfinite().all() for each in tensors)


def trained_parameters(module: nn.Module) -> list[nn.Parameter]:
    return [each for each in module.parameters() if each.requires_grad]


def _tensors_to_average(module: nn.Module) -> list[Tensor]:
    buffers = module.named_buffers()
    statistics = [each for name, each in buffers if name.endswith(_RUNNING_STATISTICS)]
    return [*trained_parameters(module), *statistics]


def _is_dense(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_quantized


def _was_cast(parameter: Tensor, stored: Tensor | None) -> bool:
    """Whether a parameter was stored as float32 although the constructor gives it another dtype.

    The run then cast its whole model to float32, and loading must do the same.
    """
    return stored is not None and stored.dtype == torch.float32 != parameter.dtype


def _load_buffer(module: nn.Module, name: str, value: Tensor) -> bool:
    """Set the buffer of that name, and return whether there is one.

    Unlike `load_state_dict`, this lets a buffer change its shape, or stop being None.
    """
    try:
        buffer: Tensor | None = module.get_buffer(name)
    except AttributeError:
        return False
    device = next(module.parameters(), value).device if buffer is None else buffer.device
    if buffer is not None and _can_hold(buffer, value):
        buffer.detach().copy_(value)  # in place, for layers that share it
    else:
        owner, _, attribute = name.rpartition(".")
        setattr(module.get_submodule(owner), attribute, value.to(device, copy=True))
    return True


def _can_hold(buffer: Tensor, value: Tensor) -> bool:
    """Whether `value` can be copied into `buffer` in place."""
    is_writable = _is_dense(buffer) and all(buffer.stride()) and not buffer.is_inference()
    return is_writable and (buffer.shape, buffer.dtype) == (value.shape, value.dtype)


def _packed(value: object) -> Tensor:
    """Serialize any value with `torch.save`, into a uint8 tensor."""
    file = io.BytesIO()
    torch.save(value, file)
    return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)


def _unpacked(name: str, packed: Tensor) -> Any:
    """Return the value that `_packed` serialized.

    Only tensors, arrays and plain values are rebuilt, so a file cannot make this run code.
    """
    try:
        with torch.serialization.safe_globals(_NUMPY_PARTS):
            return torch.load(io.BytesIO(packed.numpy().tobytes()), "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise RuntimeError(
            f"{name.removesuffix(_PACKED)} may hold only tensors, arrays, numbers and text, or "
            "lists and dicts of them"
        ) from None
