"""`sddmm`: the product of two dense matrices, at the entries of a sparse one."""

from typing import Any

from sparse_gpu._core import Array, Descriptor, InputError, Matrix, tracing
from sparse_gpu._core.descriptor import check_values
from sparse_gpu._core.library import records
from sparse_gpu._ops.operands import choose_result, join_batches, require_matrix, require_same
from sparse_gpu._ops.types import dense_type, fix_width, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use, run
from sparse_gpu.ir import Value, ops


def sddmm(a: Matrix, x: Any, y: Any) -> Matrix:
    """`x @ y` at the entries of `a`, whose values are not read. The result shares its plans."""
    state = require_matrix(a).now()
    if records(x, y) or (tracing.tracer.is_casting() and tracing.tracer.is_tensor(x)):
        return a.revalue(state, tracing.tracer.load_operators().sample(state, x, y))
    return a.revalue(state, run(SDDMM, state.root, x, y, None))


def _describe(a: Descriptor, x: Array, y: Array, out: Array | None) -> Recipe:
    batch, pattern, depth = join_batches(x=x.shape, y=y.shape), a.shape[-2:], x.shape[-1]
    if depth != y.shape[-2] or (x.shape[-2], y.shape[-1]) != pattern:
        raise InputError(
            f"cannot sample the product of the shapes {x.shape} and {y.shape} at {pattern}"
        )
    dtype, shape = require_same(x.dtype, y.dtype), (*batch, a.nnz)
    result = choose_result(out, shape, dtype)
    if out:
        check_values(out, a.nnz, "out")
    width = fix_width(a, dtype, depth)
    types = sparse_type(a, result), dense_type(None, width, dtype), dense_type(width, None, dtype)
    return Recipe(types, [(shape, result)])


def _build(a: Value, x: Value, y: Value, deterministic: bool) -> None:
    ops.sddmm(dnmat_a=x, dnmat_b=y, spmat_c=a, deterministic=deterministic)


SDDMM = Operation(
    "sddmm",
    _describe,
    _build,
    ties={"x": (-2, Extent.ROWS), "y": (-1, Extent.COLS), "out": (-1, Extent.NNZ)},
    a=Use.SPARSE,
    x=Use.INPUT,
    y=Use.INPUT,
    out=Use.OUT | Use.VALUES,
)
