"""PyTorch's modes, as the core's tracer. Each is off until the user imports PyTorch.

torch.compile may be the first to call these, and the only imports that it follows are statements.
"""

import operator
import sys
from typing import Any

from sparse_gpu._core import tracing
from sparse_gpu._core.operand import LeftFactor


def _has_torch() -> bool:
    return sys.modules.get("torch") is not None


# As `torch.compiler.assume_constant_result` marks it. To follow the call, torch.compile would
# iterate over `sys.modules`, which fails if anything is imported meanwhile.
_has_torch._dynamo_marked_constant = True  # type: ignore[attr-defined]


class _TorchTracer:
    def is_traced(self) -> bool:
        if not _has_torch():
            return False
        import torch

        return (
            torch.compiler.is_dynamo_compiling()
            or torch._C._dynamo.eval_frame.get_eval_frame_callback() is not None
        )

    def is_recorded(self) -> bool:
        """The tracers are torch.compile, torch.export, make_fx and torch.jit.trace."""
        if not _has_torch():
            return False
        import torch

        if self.is_traced() or torch._C._is_tracing():
            return True
        if not torch.utils._python_dispatch._is_in_torch_dispatch_mode:
            return False
        keys = torch._C._TorchDispatchModeKey
        return bool(
            torch._C._get_dispatch_mode(keys.PROXY)
            or torch._C._get_dispatch_mode(keys.FAKE)
            or torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY)
        )

    def is_deterministic(self) -> bool:
        if not _has_torch():
            return False
        import torch

        return bool(torch.are_deterministic_algorithms_enabled())

    def is_ordinary(self) -> bool:
        if not _has_torch():
            return True
        import torch

        # Python is slow to find an attribute of `torch`, which has a `__getattr__`.
        return not (
            torch.compiler.is_dynamo_compiling()
            or sys.modules["torch._C"]._is_tracing()
            or sys.modules["torch.utils._python_dispatch"]._is_in_torch_dispatch_mode
            or sys.modules["torch._C"]._get_deterministic_algorithms()
        )

    def is_tensor(self, value: Any) -> bool:
        if not _has_torch():
            return False
        import torch

        return isinstance(value, torch.Tensor) and value.layout == torch.strided

    def hide(self, function: Any) -> Any:
        import torch

        return torch.compiler.disable(function)

    def load_operators(self) -> Any:
        from sparse_gpu.torch import ops

        return ops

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
