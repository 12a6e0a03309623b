"""Runs one step of a PyTorch model on fake tensors, and records the layers that go to cuDNN."""

from __future__ import annotations

import contextlib
import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
)

from dnnfuzz.fakes import FakeCopier, OnTheCpu, autocast_on_the_cpu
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
        raise CaptureError("no output of the model needs a gradient; return its loss, or give backward=False")
    torch.autograd.backward(results, [torch.empty_like(tensor) for tensor in results])


@contextlib.contextmanager
def failures_named(names: list[str]) -> Iterator[None]:
    try:
        yield
    except (DataDependentOutputException, DynamicOutputShapeException) as error:
        libraries = tuple(os.path.dirname(path) + os.sep for path in (torch.__file__, __file__))
        frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(libraries)]
        place = f", at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        raise CaptureError(
            f"{names[-1]} depends on the values in a tensor ({error.func}{place}), and capture computes none. "
            "Capture a part of the model, or give dnnfuzz-capture a profiler trace of a real step."
        ) from error


def run_step(
    model: Callable[..., Any],
    inputs: tuple[Any, ...],
    named_inputs: dict[str, Any],
    copier: FakeCopier,
    autocast: torch.dtype | None,
) -> Workload:
    """It has a backward pass where gradients are switched on."""
    title = getattr(model, "__qualname__", type(model).__name__)
    recorder = Recorder(Workload(f"{title}, from PyTorch {torch.__version__}"), copier, [title])
    follow_names(module_of(model), recorder.names)
    with (
        intercepted(recorder),
        failures_named(recorder.names),
        autocast_on_the_cpu(),
        torch.random.fork_rng(devices=[]),
    ):
        # A model that drops layers at random gives the same workload each time.
        torch.default_generator.manual_seed(0)
        with OnTheCpu(), torch.autocast("cpu", autocast, enabled=autocast is not None, cache_enabled=False):
            output = model(*inputs, **named_inputs)
        if torch.is_grad_enabled():
            run_backward(output)
    return recorder.workload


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
    if backward is None:
        learns = any(each.requires_grad for each in (*module.parameters(), *tensors_in((inputs, named_inputs))))
        backward = learns and module.training and torch.is_grad_enabled()
    copier = FakeCopier(memory_format)
    with torch.inference_mode(False), torch.set_grad_enabled(backward), warnings.catch_warnings():
        # Those of fake tensors and of replaced kernels say nothing about the model.
        warnings.simplefilter("ignore")
        call = copier.copy((model, inputs, named_inputs), module.parameters())
        workload = run_step(call[0], call[1], call[2], copier, autocast or enclosing_autocast())
        # It would count as a survivor.
        del call
    if copier.has_survivors():
        warnings.warn(
            "a hook or a cache outside the model has kept a fake tensor; clear it before a real step", stacklevel=3
        )
    if not workload.calls:
        reason = next(
            iter((workload.not_captured | workload.not_cudnn).values()), "it has no layer of a kind that does"
        )
        warnings.warn(f"no layer of the model gives cuDNN a case: {reason}", stacklevel=3)
    return workload
