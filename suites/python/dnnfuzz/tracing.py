"""Runs one step of a PyTorch model on fake tensors, and records the layers that go to cuDNN."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
)

from dnnfuzz.fakes import FakeCopier, OnTheCpu
from dnnfuzz.interception import Recorder, intercepted
from dnnfuzz.workload import CaptureError, Workload


def module_of(model: Callable[..., Any]) -> torch.nn.Module:
    """A function has none. A method, such as `vae.decode`, has its object."""
    owner = getattr(model, "__self__", model)
    return owner if isinstance(owner, torch.nn.Module) else torch.nn.Module()


def enclosing_autocast() -> torch.dtype | None:
    devices = (device for device in ("cuda", "cpu") if torch.is_autocast_enabled(device))
    return next(map(torch.get_autocast_dtype, devices), None)


def tensors_in(output: Any) -> Iterator[torch.Tensor]:
    if isinstance(output, torch.Tensor):
        yield output
    elif isinstance(output, (Mapping, list, tuple)):
        for part in output.values() if isinstance(output, Mapping) else output:
            yield from tensors_in(part)
    elif hasattr(output, "__dict__") and not isinstance(output, (torch.nn.Module, type)):
        yield from (part for part in vars(output).values() if isinstance(part, torch.Tensor))


def follow_names(module: torch.nn.Module, names: list[str]) -> None:
    """Keeps the running module's name at the end of `names`."""

    def leave(*_: Any) -> None:
        names.pop()

    for name, part in module.named_modules():
        if name:
            part.register_forward_pre_hook(lambda *_, name=name: names.append(name))
            part.register_forward_hook(leave)


def run_backward(output: Any) -> None:
    results = [tensor for tensor in tensors_in(output) if tensor.requires_grad]
    if not results:
        raise CaptureError("no output of the model needs a gradient; give backward=False")
    torch.autograd.backward(results, [torch.empty_like(tensor) for tensor in results])


@contextlib.contextmanager
def failures_named(names: list[str]) -> Iterator[None]:
    try:
        yield
    except (DataDependentOutputException, DynamicOutputShapeException) as error:
        raise CaptureError(
            f"{names[-1]} depends on the values in a tensor ({error.func}), and capture computes none. "
            "Capture a part of the model, or give dnnfuzz-capture a profiler trace of a real step."
        ) from error


def trace(
    model: Callable[..., Any],
    inputs: tuple[Any, ...],
    named_inputs: dict[str, Any],
    autocast: torch.dtype | None,
    memory_format: torch.memory_format | None,
    backward: bool | None,
) -> Workload:
    # These wrappers would compile the copy, or send it to GPUs.
    model = getattr(model, "_orig_mod", model)
    if isinstance(model, (torch.nn.DataParallel, torch.nn.parallel.DistributedDataParallel)):
        model = model.module
    module = module_of(model)
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise CaptureError("a TorchScript module cannot be traced; give dnnfuzz-capture a profiler trace of it")
    title = getattr(model, "__qualname__", type(model).__name__)
    autocast = autocast or enclosing_autocast()
    wants_backward = module.training and torch.is_grad_enabled() if backward is None else backward
    with torch.inference_mode(False), torch.set_grad_enabled(wants_backward), warnings.catch_warnings():
        # Those of fake tensors and of replaced kernels say nothing about the model.
        warnings.simplefilter("ignore")
        copier = FakeCopier(memory_format)
        model, inputs, named_inputs = copier.copy((model, inputs, named_inputs), module.parameters())
        recorder = Recorder(Workload(f"{title}, from PyTorch {torch.__version__}"), copier, [title])
        follow_names(module_of(model), recorder.names)
        with intercepted(recorder), failures_named(recorder.names), torch.random.fork_rng(devices=[]):
            with OnTheCpu(), torch.autocast("cpu", autocast, enabled=autocast is not None):
                output = model(*inputs, **named_inputs)
            if backward or (wants_backward and any(each.requires_grad for each in tensors_in(output))):
                run_backward(output)
    return recorder.workload
