"""dnnfuzz's programs, and the capture of a model's layers as a workload for them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dnnfuzz.workload import CaptureError, Workload

if TYPE_CHECKING:
    import torch

__all__ = ["CaptureError", "Workload", "capture"]

# The build writes it, with the commit. A checkout's own copy of the package has none.
_stamp = Path(__file__).with_name("version.txt")
__version__ = _stamp.read_text().strip() if _stamp.exists() else "0+unbuilt"


def capture(
    model: Callable[..., Any],
    /,
    *inputs: Any,
    autocast: torch.dtype | None = None,
    memory_format: torch.memory_format | None = None,
    backward: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    **named_inputs: Any,
) -> Workload:
    """Gives the cases that PyTorch would hand to cuDNN in one step of the model.

    A copy of the model runs on fake tensors, so this needs no GPU and no weights, and it leaves the
    model as it was. The model and its inputs may be on any device, `meta` included.

    autocast: the type of `torch.autocast`. By default, that of an enclosing one.
    memory_format: `torch.channels_last` converts the weights and inputs of rank 4 and 5.
    backward: whether the step has a backward pass. By default, it has one in training mode.
    out: a file to save the workload in, for `--workload`.
    """
    # The wheel does not depend on PyTorch.
    from dnnfuzz.tracing import trace

    workload = trace(model, inputs, named_inputs, autocast, memory_format, backward)
    if out is not None:
        workload.save(out)
    return workload
