"""The simulated GPU refuses what CUDA refuses, and counts what CUDA would do."""

import copy

import numpy as np
import pytest
import torch

from benchmarks.simulated_gpu import GPU, simulated_gpu

ROWS = np.array([0, 1])


@pytest.fixture
def gpu():
    with simulated_gpu(bfloat16=True) as simulated:
        yield simulated


def counts(gpu):
    return tuple(sum(each.kind == kind for each in gpu.events) for kind in ("upload", "wait"))


UPLOADS_AND_WAITS = {
    "x @ x + 2 * x.sum() + torch.tensor(3.0)": (0, 0),
    "x.masked_fill(x > 0, 1).gather(1, x.argmax(1, keepdim=True))": (0, 0),
    "torch.zeros(3, device=GPU) + x.new_ones(3) + torch.ones_like(torch.ones(3), device=GPU)": (
        0,
        0,
    ),
    "torch.nn.functional.one_hot(x.argmax(1), 3)": (0, 0),
    "x.to('cpu', non_blocking=True)": (0, 0),
    "torch.ones(3).to(GPU, non_blocking=True)": (1, 0),
    "x.copy_(torch.ones(3, 3), non_blocking=True)": (1, 0),
    "torch.ones(3).to(GPU)": (1, 1),
    "torch.tensor([1, 2], device=GPU)": (1, 1),
    "x.new_tensor([1, 2])": (1, 1),
    "x[ROWS]": (1, 1),
    "x[[0, 1]]": (1, 1),
    "x.sum().item()": (0, 1),
    "bool(x.any())": (0, 1),
    "x.tolist()": (0, 1),
    "x.numpy(force=True)": (0, 1),
    "x[x > 0]": (0, 1),
    "x.nonzero()": (0, 1),
    "torch.linalg.eigh(x)": (0, 1),
    "torch.cuda.current_stream().record_event().synchronize()": (0, 1),
}


@pytest.mark.parametrize("is_inference", [False, True])
def test_uploads_and_waits_are_counted(gpu, is_inference):
    found = {}
    for code in UPLOADS_AND_WAITS:
        with torch.inference_mode(is_inference):
            names = globals() | {"x": torch.eye(3, device=GPU)}
            gpu.events.clear()
            eval(code, names)
        found[code] = counts(gpu)
    assert found == UPLOADS_AND_WAITS


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.ones(3)[x.long()],
        lambda x: torch.stack([x.sum(), torch.tensor(1.0)]),
        lambda x: torch.nn.Linear(3, 3)(x),
        lambda x: x.numpy(),
        np.asarray,
    ],
)
def test_what_cuda_refuses_is_refused(gpu, misuse):
    with pytest.raises((RuntimeError, TypeError), match=r"same device|to numpy"):
        misuse(torch.ones(3, device=GPU))


def test_a_network_gives_the_cpus_numbers_and_its_gradients_stay_on_its_device(gpu):
    here = torch.nn.Linear(3, 2)
    there, inputs = copy.deepcopy(copy.deepcopy(here).to(GPU)), torch.ones(4, 3, requires_grad=True)
    here(inputs).square().sum().backward()
    there(inputs.to(GPU)).square().sum().backward()
    assert (there.weight.grad.device, inputs.grad.device.type) == (GPU, "cpu")
    assert there.weight.grad.cpu().equal(here.weight.grad)
    with torch.autocast("cuda", torch.bfloat16):
        assert (there(inputs.to(GPU)).dtype, here(inputs).dtype) == (torch.bfloat16, torch.float32)


def test_an_event_names_its_source_and_shapes(gpu):
    torch.ones(2, 3, device=GPU).relu()
    assert gpu.events[-1][:3] == ("operation", "relu", ((2, 3),))
    assert gpu.events[-1].source.startswith("test_simulated_gpu.py:")


def test_a_download_arrives_only_when_it_is_awaited(gpu):
    first = torch.ones(2, device=GPU).to("cpu", non_blocking=True)
    event = torch.cuda.current_stream().record_event()
    second = torch.ones(2, device=GPU).to("cpu", non_blocking=True)
    event.synchronize()
    assert (first.tolist(), second.isnan().all()) == ([1, 1], True)


def test_pinned_memory_must_not_change_under_its_upload(gpu):
    pinned = torch.zeros(2, pin_memory=True)
    pinned.to(GPU, non_blocking=True)
    pinned.numpy()[0] = 1
    with pytest.raises(RuntimeError, match="Pinned memory changed"):
        torch.cuda.synchronize()
