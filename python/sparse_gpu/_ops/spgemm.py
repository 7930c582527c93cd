"""`spgemm`: the product of two sparse matrices."""

from typing import Any

from sparse_gpu import ir
from sparse_gpu._core import Descriptor, InputError, Matrix, State, tracing
from sparse_gpu._core.array import check_place
from sparse_gpu._core.computed import Computed
from sparse_gpu._core.elements import is_integral
from sparse_gpu._core.library import records
from sparse_gpu._core.matrix import export
from sparse_gpu._core.sources import Result
from sparse_gpu._ops import integers
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.operands import require_matrix, require_same, run_on_two
from sparse_gpu._ops.types import sparse_type
from sparse_gpu._program.operation import Operation, Recipe, Use
from sparse_gpu.ir import Value, ops


@tracing.untraced
def spgemm(a: Matrix, b: Any) -> Any:
    """`a @ b` in CSR: a Matrix if `b` is one, and otherwise a copy in the library of `b`."""
    device = require_matrix(a).device
    if not isinstance(b, Matrix):
        given = asmatrix(b, device=device)
        return export(spgemm(a, given).source.now(), given.library)
    check_place(b.device, device, "b")
    left, right = a.source.now(), b.source.now()
    if records(left.values.given, right.values.given):
        raise InputError(
            "spgemm has no gradient, and cannot be traced; detach the values, or use "
            "torch.no_grad()"
        )
    types = left.values.dtype, right.values.dtype
    if not any(map(is_integral, types)):
        require_same(*types)
    if len(left.shape) != 2 or len(right.shape) != 2 or left.shape[1] != right.shape[0]:
        raise InputError(f"cannot multiply the shapes {left.shape} and {right.shape}")

    def run_spgemm(x: Descriptor, y: Descriptor) -> State:
        made = run_on_two(SPGEMM, x, y, left.library, right.library)
        device.context.join()
        return Computed(device, left.library, made, (left.shape[0], right.shape[1]))

    if all(map(is_integral, types)):
        product, exact = integers.multiply_sparse(left, right, run_spgemm)
        return Matrix(device, Result(product.with_array(left.library.from_numpy(exact, device))))
    dtype = integers.common_type(*types)
    return Matrix(device, Result(run_spgemm(left.describe(dtype), right.describe(dtype))))


def _build(*factors: Any, deterministic: bool) -> Value:
    """The result is CSR with the wider indices, as is a copy of a factor with narrower ones."""
    index = ir.i64 if any(it.type.index == ir.i64 for it in factors) else ir.i32
    wide = ir.SpMatType((None, None), factors[0].type.element, "csr", index)
    a, b = (
        it if it.type.index == index else ops.convert(source=it, result_type=wide) for it in factors
    )
    product = ops.spgemm(spmat_a=a, spmat_b=b, deterministic=deterministic, spmat_c_type=wide)
    for used, given in zip((a, b), factors, strict=True):
        if used is not given:
            ops.destroy_sp_mat(descriptor=used)
    return product


def _describe(a: Descriptor, b: Descriptor, _: object) -> Recipe:
    return Recipe([sparse_type(it, it.dtype) for it in (a, b)])


SPGEMM = Operation(
    "spgemm", _describe, _build, ties={}, a=Use.SPARSE, b=Use.SPARSE, library=Use.LIBRARY
)
