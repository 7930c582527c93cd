"""The gradients of an `spmm` that takes the maximum or the minimum."""

import functools
from typing import Any

from sparse_gpu._core import Array, Descriptor
from sparse_gpu._ops.types import sparse_type, strided_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use
from sparse_gpu.ir import Value, ops


def _describe(a: Descriptor, values: Array | None, *arrays: Array) -> Recipe:
    types = (strided_type(it.dtype, None, *it.shape[1:]) for it in arrays)
    matrix = sparse_type(a, values.dtype if values else a.dtype)
    return Recipe([matrix, *types], [(it.shape, it.dtype) for it in arrays[2:]])


@functools.lru_cache(maxsize=256)
def define_gradient(reduce: Any, width: int, has_values: bool) -> Operation:
    """It takes the operands of an `spmm` of this width, and the gradient of the result. It writes
    that of `b`, and if it `has_values`, that of the values."""

    def build(a: Value, b: Value, grad: Value, *outs: Value, deterministic: bool) -> None:
        a_grad = outs[1] if has_values else None
        ops.extremum_grad(spmat_a=a, b=b, c_grad=grad, b_grad=outs[0], a_grad=a_grad, reduce=reduce)

    outs: dict[str, Any] = dict.fromkeys(
        ("for_b", "for_values")[: 1 + has_values], Use.OUT | Use.FREE
    )
    return Operation(
        "extremum_grad",
        _describe,
        build,
        ties={"values": (-1, Extent.NNZ)},
        a=Use.SPARSE,
        values=Use.OPTIONAL | Use.VALUES,
        b=Use.INPUT | Use.FREE,
        grad=Use.INPUT | Use.FREE,
        **outs,
    )
