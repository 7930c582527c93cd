"""Work that no graph of PyTorch is to hold."""

import contextlib
from collections.abc import Iterator

import torch
from torch.utils._python_dispatch import _disable_current_modes


@contextlib.contextmanager
def outside_the_graph() -> Iterator[None]:
    """Makes ordinary tensors, which no tracer sees and any later mode can use."""
    trace = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)
    try:
        with _disable_current_modes(), torch._C.DisableTorchFunction(), torch.inference_mode(False):
            yield
    finally:
        torch._C._set_tracing_state(trace)
