"""Gives `Matrix` and `Packed` their operators, which the core cannot know."""

from typing import Any

from sparse_gpu._core import InputError, Matrix, Packed, tracing
from sparse_gpu._core.library import find_library
from sparse_gpu._ops.dot import DOT, dot
from sparse_gpu._ops.spgemm import spgemm
from sparse_gpu._ops.spmm import SPMM, spmm


def _matrix_times(a: Matrix, b: object) -> Any:
    if tracing.tracer.is_ordinary() and (state := a.source.state) is not None and state.is_ready():
        operand = state.operand
        try:
            if (result := operand.launchers[SPMM].call(operand, None, b, None)) is not None:
                return result
        except InputError:
            pass  # The long way mends the operand, or raises this again.
    if tracing.tracer.is_traced() and tracing.tracer.is_tensor(b):
        return spmm(a, b)
    return _multiply(a, b)


@tracing.untraced
def _multiply(a: Matrix, b: object) -> Any:
    library = find_library(b)
    if isinstance(b, Matrix) or (library and library.is_sparse(b)):
        return spgemm(a, b)
    return spmm(a, b) if library else NotImplemented


def _packed_times(weights: Packed, b: object) -> Any:
    if tracing.tracer.is_ordinary():
        try:
            if (result := weights.launchers[DOT].call(weights, b, None)) is not None:
                return result
        except InputError:
            pass  # As above.
    return dot(weights, b)


Matrix.__matmul__ = _matrix_times
Packed.__matmul__ = _packed_times
