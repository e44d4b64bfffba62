"""A simulated CUDA device, which computes real numbers on the CPU and records what it is asked.

Its tensors are CPU tensors whose storage is marked, and they report the device `cuda:0`. As CUDA
does, it refuses to mix them with the host's tensors or to hand them to NumPy. It also shows the two
races that a real GPU hides: a download that did not block holds garbage until it is awaited, and
pinned memory must not change while its upload may be under way.

It sees only the calling thread, has no sparse tensors, and says nothing about speed.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, SimpleNamespace
from typing import Any, Literal, NamedTuple, TypeAlias
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

GPU, HOST = torch.device("cuda", 0), torch.device("cpu")
Kind: TypeAlias = Literal["operation", "upload", "download", "wait"]

# Operations whose result, or its shape, or its error code, the host must read.
_WAITING = {
    *("_local_scalar_dense", "equal", "allclose", "nonzero", "masked_select", "bincount"),
    *("_unique", "_unique2", "unique_dim", "unique_consecutive", "repeat_interleave"),
    *("_linalg_eigh", "linalg_eig", "_linalg_svd", "linalg_lstsq", "_linalg_check_errors"),
}
_INDEXING = {"index", "index_put", "_index_put_impl"}
# Operations that launch nothing, besides views.
_FREE = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "_unsafe_view"}
_FROM_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}
_LIBRARIES = str(Path(torch.__file__).parent), __file__, contextlib.__file__


class Event(NamedTuple):
    """One thing that the host asked of the device."""

    kind: Kind
    name: str
    shapes: tuple[tuple[int, ...], ...]  # of its tensor arguments
    source: str  # the calls that led to it, innermost first, as `file:line < file:line`
    part: str  # `SimulatedGPU.part` at the time


def _is_on_gpu(tensor: Tensor) -> bool:
    return _has_mark(tensor, "is_on_gpu")


def _has_mark(tensor: Tensor, mark: str) -> bool:
    return tensor.layout == torch.strided and getattr(tensor.untyped_storage(), mark, False)


def _marked(tensor: Tensor, mark: str) -> Tensor:
    setattr(tensor.untyped_storage(), mark, True)
    return tensor


def _tensors_in(*values: Any) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple | dict):
            found += _tensors_in(*(value.values() if isinstance(value, dict) else value))
    return found


def _source() -> str:
    calls: list[str] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None and len(calls) < 3:
        if not (file := frame.f_code.co_filename).startswith(_LIBRARIES):
            calls.append(f"{file.rpartition('/')[2]}:{frame.f_lineno}")
        frame = frame.f_back
    return " < ".join(calls)


class SimulatedGPU:
    """The device's record, and its copies under way. `simulated_gpu` makes one.

    Attributes:
        events: All that the device was asked, in order. The caller may clear it.
        part: A label for the events that follow, which the caller may set.
    """

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.part = ""
        self.is_calling = False  # whether the call in progress makes its new tensors on the GPU
        self.is_copying = False  # whether the operations in progress are the simulator's own
        self._under_way: list[Callable[[], object]] = []  # each completes a copy
        self._completed = 0

    def record(self, kind: Kind, name: str, *tensors: Tensor) -> None:
        """Add an event."""
        shapes = tuple(tuple(each.shape) for each in tensors)
        self.events.append(Event(kind, name, shapes, _source(), self.part))

    @property
    def copies_begun(self) -> int:
        """The number of copies so far that did not block."""
        return self._completed + len(self._under_way)

    def wait(self, name: str, copies: int | None = None) -> None:
        """Record a wait, which completes the first `copies` that were begun, by default all."""
        self.record("wait", name)
        self.complete(self.copies_begun if copies is None else copies)

    def complete(self, copies: int) -> None:
        """Complete the first `copies` that were begun."""
        with self.setting(is_copying=True), torch._C.DisableTorchFunction(), torch.inference_mode():
            while self._completed < copies:
                self._completed += 1
                self._under_way.pop(0)()

    def copy(self, target: Tensor, source: Tensor, non_blocking: bool) -> Tensor:
        """Copy between the host and the device, in either direction, and return `target`."""
        is_upload = _is_on_gpu(target)
        is_pinned = _has_mark(source if is_upload else target, "is_page_locked")
        memory = "pinned" if is_pinned else "pageable"
        self.record("upload" if is_upload else "download", memory, source)
        if not non_blocking or not (is_upload or is_pinned):
            self.wait(f"blocking {'upload' if is_upload else 'download'}")
        with self.setting(is_copying=True), torch.no_grad():
            target.copy_(source)
            if non_blocking and is_pinned:
                sent, host = source.clone(), (source if is_upload else target).data
                if is_upload:
                    self._under_way.append(functools.partial(_check_same, host, sent, _source()))
                else:
                    host.fill_(torch.nan if host.is_floating_point() else 113)
                    self._under_way.append(lambda: host.copy_(sent))
        return target

    def moved(self, source: Tensor, dtype: torch.dtype, non_blocking: bool) -> Tensor:
        """Return a copy of `source` on the other side."""
        with self.setting(is_copying=True):
            target = torch.empty_like(source, dtype=dtype)
        if not _is_on_gpu(source):
            _marked(target, "is_on_gpu")
        elif non_blocking:
            _marked(target, "is_page_locked")
        return self.copy(target, source, non_blocking)

    @contextlib.contextmanager
    def setting(self, **values: object) -> Iterator[None]:
        """Set some attributes for a block."""
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)


def _check_same(pinned: Tensor, sent: Tensor, source: str) -> None:
    if not torch.allclose(pinned, sent, 0, 0, equal_nan=True):
        raise RuntimeError(f"Pinned memory changed before its upload was awaited, from {source}")


class _Move(torch.autograd.Function):
    """A copy to the other side, whose gradient comes back."""

    @staticmethod
    def forward(ctx: Any, source: Tensor, gpu: SimulatedGPU, *how: Any) -> Tensor:
        ctx.gpu, ctx.dtype = gpu, source.dtype
        return gpu.moved(source, *how)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        with torch._C.DisableTorchFunction():
            return ctx.gpu.moved(gradients[0], ctx.dtype, False), None, None, None


class _Operations(TorchDispatchMode):
    """Sees each of torch's operations, those of a backward pass too, and marks its results."""

    def __init__(self, gpu: SimulatedGPU):
        super().__init__()  # type: ignore[no-untyped-call]
        self._gpu = gpu

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            if self._gpu.is_copying:
                return func(*args, **kwargs)
            if torch.is_inference_mode_enabled():  # there, composite operations arrive whole
                with self:
                    if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                        return result
            return self._run(func, args, kwargs)

    def _run(self, func: Any, args: Any, kwargs: Any) -> Any:
        gpu, name = self._gpu, func.overloadpacket.__name__.removesuffix("_")
        tensors = _tensors_in(args, kwargs)
        on_host = [each for each in tensors if not _is_on_gpu(each)]
        if func.is_view or (len(on_host) == len(tensors) and (tensors or not gpu.is_calling)):
            return func(*args, **kwargs)
        if name == "copy" and on_host:
            return gpu.copy(args[0], args[1], any(args[2:]))
        if name in _INDEXING and _is_on_gpu(args[0]):
            self._index(name, *args[1:3])
        elif on_host and not _takes_scalars(func, on_host, tensors[0]):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"cuda:0 and cpu! (in {func})"
            )
        if kwargs.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        if name in _WAITING and kwargs.get("output_size") is None:
            gpu.wait(name)
        elif name not in _FREE:
            gpu.record("operation", name, *tensors)
        result = func(*args, **kwargs)
        for each in _tensors_in(result):
            _marked(each, "is_on_gpu")
        return result

    def _index(self, name: str, indices: Any, value: Tensor | None = None) -> None:
        """Record the copies and waits that indexing a tensor of the GPU implies."""
        indices, values = _tensors_in(indices), _tensors_in(value)
        masks = [each for each in indices if each.dtype == torch.bool and _is_on_gpu(each)]
        if values and not _is_on_gpu(values[0]):
            if values[0].ndim:
                raise RuntimeError(f"Expected all tensors to be on the same device (in {name})")
            if len(masks) == len(indices) == 1:  # torch makes this a `masked_fill`
                return
        if masks:
            self._gpu.wait("boolean index")
        for each in indices + values:
            if not _is_on_gpu(each):
                self._gpu.record("upload", "pageable", each)
                self._gpu.wait(f"{name} with a tensor of the host")


def _takes_scalars(func: Any, on_host: list[Tensor], first: Tensor) -> bool:
    """Whether an operation on the GPU can read these tensors of the host as numbers."""
    name = func.overloadpacket.__name__
    is_elementwise = torch.Tag.pointwise in func.tags or "fill" in name or "_foreach" in name
    writes_host = name.endswith("_") and not _is_on_gpu(first)
    return is_elementwise and not writes_host and not any(each.ndim for each in on_host)


class _Calls(TorchFunctionMode):
    """Sees each call from Python, and answers those that name a device or ask for one."""

    def __init__(self, gpu: SimulatedGPU):
        super().__init__()
        self._gpu = gpu

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            answers = {"device": GPU, "is_cuda": True, "is_cpu": False}
            asked = getattr(func.__self__, "__name__", "")
            return answers[asked] if asked in answers and _is_on_gpu(args[0]) else func(*args)
        if name in _FROM_DATA:
            return self._from_data(func, args, kwargs)
        if args and isinstance(args[0], Tensor) and (own := getattr(self, f"_on_{name}", None)):
            return own(*args, **kwargs)
        if name == "_parse_to":
            return func(*args, **kwargs)
        return self._call(func, args, kwargs)

    def _call(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        gpu, is_pinned = self._gpu, kwargs.pop("pin_memory", False)
        has_gpu_input = any(map(_is_on_gpu, tensors := _tensors_in(args, kwargs)))
        is_for_gpu = has_gpu_input
        if kwargs.get("device") is not None:
            is_for_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs["device"] = HOST if is_for_gpu else kwargs["device"]
        if tensors and is_for_gpu != has_gpu_input:  # as in `zeros_like(tensor, device=other)`
            with gpu.setting(is_copying=True):
                result = func(*args, **kwargs)
            return _marked(result, "is_on_gpu") if is_for_gpu else result
        with gpu.setting(is_calling=is_for_gpu), _autocast_of(is_for_gpu):
            result = func(*args, **kwargs)
        return _marked(result, "is_page_locked") if is_pinned else result

    def _from_data(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Tensor:
        device, is_pinned = kwargs.pop("device", None), kwargs.pop("pin_memory", False)
        if device is None and func.__name__ == "new_tensor" and _is_on_gpu(args[0]):
            device = GPU
        with self._gpu.setting(is_calling=False):
            tensor: Tensor = func(*args, **kwargs)
        if is_pinned:
            return self._on_pin_memory(tensor)
        return tensor if device is None else self._on_to(tensor, device)

    def _on_to(self, tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor) and _is_on_gpu(args[0]):
            device = GPU
        dtype = dtype or tensor.dtype
        if device is not None and device.type == "meta":
            with self._gpu.setting(is_copying=True):
                return tensor.to(device, dtype)
        if device is None or (device.type == "cuda") == _is_on_gpu(tensor):
            return tensor.to(dtype, copy=copy)
        moved: Tensor = _Move.apply(tensor, self._gpu, dtype, non_blocking)  # type: ignore[no-untyped-call]
        return moved

    def _on_cpu(self, tensor: Tensor) -> Tensor:
        return self._on_to(tensor, HOST)

    def _on_cuda(self, tensor: Tensor, device: Any = None, non_blocking: bool = False) -> Tensor:
        return self._on_to(tensor, GPU, non_blocking=non_blocking)

    def _on_pin_memory(self, tensor: Tensor) -> Tensor:
        if _is_on_gpu(tensor):
            raise RuntimeError("cannot pin a CUDA tensor: only dense CPU tensors can be pinned")
        return tensor if self._on_is_pinned(tensor) else _marked(tensor.clone(), "is_page_locked")

    def _on_is_pinned(self, tensor: Tensor) -> bool:
        return _has_mark(tensor, "is_page_locked")

    def _on_numpy(self, tensor: Tensor, force: bool = False) -> Any:
        if _is_on_gpu(tensor) and not force:
            raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu()")
        return self._on_cpu(tensor).numpy(force=force)

    def _on___array__(self, tensor: Tensor, dtype: Any = None) -> Any:
        array = self._on_numpy(tensor)
        return array if dtype is None else array.astype(dtype, copy=False)

    def _on_tolist(self, tensor: Tensor) -> Any:
        return self._on_cpu(tensor).tolist()

    def _on___deepcopy__(self, tensor: Tensor, memo: dict[int, Any]) -> Tensor:
        with self._gpu.setting(is_copying=True):
            copied: Tensor = tensor.__deepcopy__(memo)  # type: ignore[no-untyped-call]
        return _marked(copied, "is_on_gpu") if _is_on_gpu(tensor) else copied

    def _on_one_hot(self, tensor: Tensor, num_classes: int = -1) -> Tensor:
        """Unlike the CPU, CUDA does not read the indices to check them."""
        with self._gpu.setting(is_calling=_is_on_gpu(tensor)):
            classes = torch.arange(int(tensor.max()) + 1 if num_classes < 0 else num_classes)
            return (tensor[..., None] == classes).long()

    def _on_backward(
        self, tensor: Tensor, gradient: Any = None, retain_graph: Any = None, **others: Any
    ) -> None:
        """Run the backward pass in this mode, so that a custom function's sees the devices too."""
        gradients = (torch.ones_like(tensor) if gradient is None else gradient,)
        creates_graph = bool(others.get("create_graph"))
        how = bool(retain_graph or creates_graph), creates_graph, tuple(others.get("inputs") or ())
        with self._gpu.setting(is_calling=_is_on_gpu(tensor)), self:
            torch.autograd.graph._engine_run_backward(
                (tensor,), gradients, *how, allow_unreachable=True, accumulate_grad=True
            )


def _autocast_of(is_for_gpu: bool) -> contextlib.AbstractContextManager[Any]:
    """Return a context in which the CPU's autocast stands in for CUDA's."""
    if not (is_for_gpu and torch.is_autocast_enabled("cuda")):
        return contextlib.nullcontext()
    return torch.autocast("cpu", torch.get_autocast_dtype("cuda"), cache_enabled=False)


def _cuda_module(gpu: SimulatedGPU, bfloat16: bool) -> dict[str, Any]:
    """Return stand-ins for the functions of `torch.cuda`, for one device with one stream."""

    class CudaEvent:
        def __init__(self, **_: object):
            self._copies = 0

        def record(self, stream: object = None) -> "CudaEvent":
            self._copies = gpu.copies_begun
            return self

        def synchronize(self) -> None:
            gpu.wait("event", self._copies)

        def query(self) -> bool:
            gpu.complete(self._copies)
            return True

    stream = SimpleNamespace(
        record_event=lambda: CudaEvent().record(), synchronize=lambda: gpu.wait("stream")
    )
    answers = {
        "is_available": True,
        "device_count": 1,
        "current_device": 0,
        "current_stream": stream,
        "device": contextlib.nullcontext(),
        "get_device_name": "Simulated GPU",
        "get_device_capability": (8 if bfloat16 else 7, 0),
        "is_bf16_supported": bfloat16,
        "is_current_stream_capturing": False,
        "get_rng_state": torch.zeros(16, dtype=torch.uint8),
        **dict.fromkeys(["set_rng_state", "manual_seed", "manual_seed_all", "empty_cache"]),
    }
    functions = {name: lambda *_, answer=each, **__: answer for name, each in answers.items()}
    return functions | {"Event": CudaEvent, "synchronize": lambda *_: gpu.wait("device")}


@contextlib.contextmanager
def simulated_gpu(bfloat16: bool = False) -> Iterator[SimulatedGPU]:
    """Give torch one CUDA device for the block, with hardware for `bfloat16` or without."""
    gpu = SimulatedGPU()
    with mock.patch.multiple(torch.cuda, **_cuda_module(gpu, bfloat16)):
        with _Operations(gpu), _Calls(gpu):
            yield gpu
        gpu.complete(gpu.copies_begun)
