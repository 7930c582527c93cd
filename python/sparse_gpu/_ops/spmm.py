"""`spmm`: a sparse matrix times a dense vector, matrix or batch."""

import functools
from typing import Any

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, InputError, Matrix, State, tracing
from sparse_gpu._core.descriptor import check_values
from sparse_gpu._core.library import library_of, records
from sparse_gpu._ops import integers
from sparse_gpu._ops.operands import (
    choose_result,
    join_batches,
    require_matrix,
    require_real,
    require_same,
)
from sparse_gpu._ops.types import dense_type, element_type, fix_width, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use, run_plain
from sparse_gpu.ir import Value, ops

# The dialect's name for each reduction but the sum.
REDUCTIONS = {"mean": "mean", "max": "max_or_zero", "min": "min_or_zero"}


def spmm(a: Matrix, b: Any, *, out: Any = None, reduce: str = "sum") -> Any:
    """`a @ b`, for a dense vector, matrix or batch of matrices.

    `reduce` may instead take the `mean`, `max` or `min` of the terms of a row's stored entries. An
    empty row gives 0.
    """
    state, tracer = require_matrix(a).now() if out is None else None, tracing.tracer
    if state is not None and (
        records(b, state.values.given)
        or ((reduce != "sum" or tracer.is_casting()) and tracer.is_tensor(b))
    ):
        return tracer.load_operators().multiply(state, b, None, reduce)
    return _multiply_unrecorded(require_matrix(a), state, b, out, reduce)


def check_reduction(reduce: str) -> None:
    if reduce not in ("sum", "mean", "max", "min"):
        raise InputError(f"unknown reduction {reduce!r}; use sum, mean, max or min")


@tracing.untraced
def _multiply_unrecorded(a: Matrix, state: State | None, b: Any, out: Any, reduce: str) -> Any:
    if state is None or not state.is_bound:
        state = a.source.now()
    state.check_unrecorded("values")
    op = SPMM
    if reduce != "sum":
        check_reduction(reduce)
        require_real(library_of(b, "b").dtype_of(b), f"the {reduce} takes a b")
        op = REDUCED_SPMM[reduce]
    return integers.multiply(state, b, out, lambda a, b, out: run_plain(op, a, None, b, out))


def _describe(
    a: Descriptor,
    values: Array | None,
    b: Array,
    out: Array | None,
    transposed: bool,
    has_spmv: bool,
) -> Recipe:
    require_same((values or a.values).dtype, b.dtype)
    if values:
        check_values(values, a.nnz, "values")
    rows, depth = a.shape[-2:][:: -1 if transposed else 1]
    left = (*(values.shape[:-1] if values else a.shape[:-2]), rows, depth)
    vector = len(b.shape) == 1
    if not b.shape or b.shape[0 if vector else -2] != depth or (vector and len(left) == 3):
        raise InputError(f"cannot multiply the shapes {left} and {b.shape}")
    shape = (rows,) if vector else (*join_batches(a=left, b=b.shape), rows, b.shape[-1])
    result = choose_result(out, shape, b.dtype)

    types: list[ir.Type]
    if vector and has_spmv and all(it.strides == (1,) for it in (b, out or b)):
        types = [ir.DnVecType((None,), element_type(it)) for it in (b.dtype, result)]
    else:
        width = fix_width(a, b.dtype, 1 if vector else shape[-1])
        types = [dense_type(None, width, it) for it in (b.dtype, result)]
    return Recipe([sparse_type(a, b.dtype), *types], [(shape, result)])


def _build(a: Value, b: Value, c: Value, **options: Any) -> None:
    if isinstance(b.type, ir.DnVecType):
        ops.spmv(spmat_a=a, dn_x=b, dn_y=c, **options)
    else:
        ops.spmm(spmat_a=a, dnmat_b=b, dnmat_c=c, **options)


def _define(name: str, transposed: bool, reduce: str | None = None) -> Operation:
    options = {"reduce": reduce} if reduce else {"mode_a": "transpose" if transposed else None}
    rows, depth = (Extent.COLS, Extent.ROWS) if transposed else (Extent.ROWS, Extent.COLS)
    return Operation(
        name,
        functools.partial(_describe, transposed=transposed, has_spmv=not reduce),
        functools.partial(_build, **options),
        ties={"values": (-1, Extent.NNZ), "b": (-2, depth), "out": (-2, rows)},
        a=Use.SPARSE,
        values=Use.OPTIONAL | Use.VALUES,
        b=Use.INPUT,
        out=Use.OUT,
    )


SPMM, TRANSPOSED_SPMM = _define("spmm", False), _define("transposed_spmm", True)
REDUCED_SPMM = {name: _define(f"spmm_{name}", False, it) for name, it in REDUCTIONS.items()}
