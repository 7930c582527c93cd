"""PyTorch's modes, as the core's tracer. Each is off until the user imports PyTorch.

torch.compile may be the first to call these, and the only imports that it follows are statements.
"""

import operator
import sys
from typing import Any

from sparse_gpu._core import tracing
from sparse_gpu._core.operand import LeftFactor

# PyTorch's modules and a function, once it has been imported. Every call asks about the modes, and
# Python is slow to find an attribute of `torch`, which has a `__getattr__`.
_torch: Any = None
_C: Any = None
_dispatch: Any = None
_is_compiling: Any = None


def _has_torch() -> bool:
    global _torch, _C, _dispatch, _is_compiling
    if _torch is None and sys.modules.get("torch") is not None:
        import torch

        _C, _dispatch = torch._C, torch.utils._python_dispatch
        _is_compiling, _torch = torch.compiler.is_dynamo_compiling, torch
    return _torch is not None


# As `torch.compiler.assume_constant_result` marks it. To follow the call, torch.compile would
# iterate over `sys.modules`, which fails if anything is imported meanwhile.
_has_torch._dynamo_marked_constant = True  # type: ignore[attr-defined]


class _TorchTracer:
    def is_traced(self) -> bool:
        return _has_torch() and (
            _is_compiling() or _C._dynamo.eval_frame.get_eval_frame_callback() is not None
        )

    def is_recorded(self) -> bool:
        """The tracers are torch.compile, torch.export, make_fx and torch.jit.trace."""
        if not _has_torch():
            return False
        if self.is_traced() or _C._is_tracing():
            return True
        if not _dispatch._is_in_torch_dispatch_mode:
            return False
        keys = _C._TorchDispatchModeKey
        return bool(
            _C._get_dispatch_mode(keys.PROXY)
            or _C._get_dispatch_mode(keys.FAKE)
            or _torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY)
        )

    def is_deterministic(self) -> bool:
        return _has_torch() and bool(_torch.are_deterministic_algorithms_enabled())

    def is_casting(self) -> bool:
        return _has_torch() and _C._is_any_autocast_enabled()

    def is_ordinary(self) -> bool:
        return not _has_torch() or not (
            _is_compiling()
            or _C._is_tracing()
            or _dispatch._is_in_torch_dispatch_mode
            or _C._get_deterministic_algorithms()
        )

    def is_tensor(self, value: Any) -> bool:
        return _has_torch() and isinstance(value, _torch.Tensor) and value.layout == _torch.strided

    def hide(self, function: Any) -> Any:
        return _torch.compiler.disable(function)

    def load_operators(self) -> Any:
        from sparse_gpu.torch import ops

        return ops

    def load_edges(self) -> Any:
        from sparse_gpu.torch import edges

        return edges

    def load_block_masks(self) -> Any:
        from sparse_gpu.torch import block_masks

        return block_masks

    def load_gradients(self) -> Any:
        from sparse_gpu.torch import gradients

        return gradients

    def load_exposing(self) -> Any:
        from sparse_gpu.torch import exposing

        return exposing


def _take_product(
    cls: Any, function: Any, types: object, arguments: tuple[Any, ...] = (), options: object = None
) -> Any:
    """This is how torch.compile hands over an `@` that has a tensor on one side."""
    if not tracing.tracer.is_traced():
        return NotImplemented
    if tracing.tracer.load_exposing().is_reflected_product(function):
        return arguments[1].__matmul__(arguments[0])
    if function is operator.matmul and isinstance(arguments[0], cls):
        return arguments[0].__matmul__(arguments[1])
    return NotImplemented


tracing.tracer = _TorchTracer()
LeftFactor.__torch_function__ = classmethod(_take_product)  # type: ignore[attr-defined]
