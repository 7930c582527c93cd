"""Gives `Matrix` and `Packed` their operators, which the core cannot know."""

from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, Packed, tracing
from sparse_gpu._core.library import find_library, library_of
from sparse_gpu._core.matrix import export
from sparse_gpu._core.sources import Result
from sparse_gpu._ops import algebra, selection, sums
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.dot import DOT, dot
from sparse_gpu._ops.evaluation import enter, without_blocks
from sparse_gpu._ops.spgemm import spgemm
from sparse_gpu._ops.spmm import SPMM, spmm


def _matrix_times(a: Matrix, b: object) -> Any:
    tracer = tracing.tracer
    is_plain = tracer.is_ordinary() and not tracer.is_casting()
    if is_plain and (state := a.source.state) is not None and state.is_ready():
        operand = state.operand
        try:
            if (result := operand.launchers[SPMM].call(operand, None, b, None)) is not None:
                return result
        except InputError:
            pass  # The long way mends the operand, or raises this again.
    if tracer.is_traced() and tracer.is_tensor(b):
        return spmm(a, b)
    return _multiply(a, b)


@tracing.untraced
def _multiply(a: Matrix, b: object) -> Any:
    library = find_library(b)
    if isinstance(b, Matrix) or (library and library.is_sparse(b)):
        return spgemm(a, b)
    return spmm(a, b) if library else NotImplemented


@tracing.untraced
def _times_matrix(a: Matrix, x: Any) -> Any:
    """`x @ a`, as the transpose of `a.T @ x.T`."""
    library = find_library(x)
    if library is None:
        return NotImplemented
    if library.is_sparse(x):
        left = asmatrix(x, device=a.device)
        return export(spgemm(left, a).source.now(), left.library)
    if not x.shape or x.shape[-1] != a.shape[-2]:
        raise InputError(f"cannot multiply the shapes {tuple(x.shape)} and {a.shape}")
    if a.storage.has_blocks:
        a = Matrix(a.device, Result(without_blocks(enter(a))))
    return a.T @ x if len(x.shape) == 1 else library.transpose(a.T @ library.transpose(x))


def _apply(a: Matrix, x: Any) -> Any:
    """`a @ x` in their common type, as a solver expects of its operator."""
    library, x = library_of(x, "x"), np.asarray(x) if isinstance(x, np.matrix) else x
    if (given := library.dtype_of(x)) == a.dtype:
        return a @ x
    common = np.result_type(a.dtype, given)
    return a.astype(common, copy=False) @ library.convert(x, common)


def _apply_adjoint(a: Matrix, x: Any) -> Any:
    if a.storage.has_blocks:
        a = Matrix(a.device, Result(without_blocks(enter(a))))
    return _apply(a.T, x.conj()).conj() if a.dtype.kind == "c" else _apply(a.T, x)


def _packed_times(weights: Packed, b: object) -> Any:
    if tracing.tracer.is_ordinary():
        try:
            if (result := weights.launchers[DOT].call(weights, b, None)) is not None:
                return result
        except InputError:
            pass  # As above.
    return dot(weights, b)


Matrix.__matmul__ = _matrix_times
Matrix.__rmatmul__ = _times_matrix
Matrix.__add__ = Matrix.__radd__ = algebra.add
Matrix.__sub__, Matrix.__rsub__ = algebra.subtract, algebra.subtract_from
Matrix.__mul__, Matrix.__rmul__ = algebra.times, algebra.times_reflected
Matrix.__neg__, Matrix.__truediv__ = algebra.negate, algebra.divide
Matrix.__abs__ = algebra.absolute
Matrix.__pow__ = Matrix.power = algebra.power
Matrix.multiply, Matrix.astype = algebra.multiply, algebra.astype
Matrix.__getitem__, Matrix.select = selection.take, selection.select
Matrix.sum, Matrix.diagonal, Matrix.toarray = sums.sum, sums.diagonal, sums.toarray
Matrix.matvec = Matrix.matmat = _apply
Matrix.rmatvec = Matrix.rmatmat = _apply_adjoint
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    setattr(Matrix, f"__{_name}__", selection.refuse_comparison)
Packed.__matmul__ = _packed_times
