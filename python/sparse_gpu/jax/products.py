"""`spmm` and `sddmm`, each of which is in the other's gradient."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jax import Array

from sparse_gpu import ir
from sparse_gpu._core import InputError
from sparse_gpu._ops.operands import require_real
from sparse_gpu._ops.spmm import REDUCTIONS, check_reduction
from sparse_gpu.ir import Value, ops
from sparse_gpu.jax.calls import Call, Form, differentiable
from sparse_gpu.jax.matrices import Indices, choose_type, replace_data, take_dense, take_matrix


def spmm(a: Any, b: Any, *, reduce: str = "sum") -> Array:
    """`a @ b` for a dense vector or matrix, or the `mean`, `max` or `min` of each row's terms.

    An empty row gives 0.
    """
    check_reduction(reduce)
    entries = take_matrix(a)
    form, indices, rows, data, _ = entries
    b = take_dense(b, form.shape[1], "b", (1, 2))
    dtype = choose_type(data, b)
    if reduce != "sum":
        require_real(dtype, f"the {reduce} takes operands")
    if 0 in (form.nnz, rows, b.size):
        return jnp.zeros((rows, *b.shape[1:]), dtype)
    # The sum behind a mean would overflow in 16 bits.
    wide = jnp.promote_types(dtype, jnp.float32) if reduce == "mean" else dtype
    data, columns = entries.mask(data).astype(wide), b.reshape(len(b), -1).astype(wide)
    if reduce in ("max", "min"):
        result = _take_extremum(form, reduce, indices, data, columns)
    else:
        result = _multiply(form, False, indices, data, columns)
    if reduce == "mean":
        counts = _multiply(form, False, indices, jnp.ones_like(data), jnp.ones((len(b), 1), wide))
        result /= jnp.maximum(counts, 1)
    return result[:rows].reshape(rows, *b.shape[1:]).astype(dtype)


def sddmm(a: Any, x: Any, y: Any) -> Any:
    """A matrix like `a` that holds `x @ y` at its entries. The values of `a` are not read."""
    entries = take_matrix(a)
    form = entries.form
    x = take_dense(x, entries.rows, "x", (2,))
    if jnp.shape(y) != (shape := (x.shape[1], form.shape[1])):
        raise InputError(f"y has the shape {jnp.shape(y)}, but needs {shape}")
    dtype = choose_type(x, y := jnp.asarray(y))
    if 0 in (form.nnz, x.size, y.size):
        return replace_data(a, jnp.zeros(form.nnz, dtype))
    data = _sample(form, entries.indices, entries.pad(x).astype(dtype), y.T.astype(dtype))
    return replace_data(a, entries.mask(data))


def _describe(*memrefs: Any) -> list[Value]:
    types = (ir.DnMatType(it.type.shape, it.type.element) for it in memrefs)
    return [
        ops.create_dn_mat(memref=it, descriptor_type=type)
        for it, type in zip(memrefs, types, strict=True)
    ]


def _spmm(mode: Any, reduce: Any, a: Value, *dense: Any) -> None:
    b, c = _describe(*dense)
    ops.spmm(spmat_a=a, dnmat_b=b, dnmat_c=c, mode_a=mode, reduce=reduce)


def _sddmm(a: Value, *dense: Value) -> None:
    x, y = _describe(*dense)
    ops.sddmm(dnmat_a=x, dnmat_b=y, spmat_c=a, mode_b="transpose")


def _extremum_grad(
    reduce: Any, a: Value, b: Value, grad: Value, for_b: Value, for_a: Value
) -> None:
    ops.extremum_grad(spmat_a=a, b=b, c_grad=grad, b_grad=for_b, a_grad=for_a, reduce=reduce)


def _run_spmm(form: Form, transposed: bool, reduce: str | None, *arrays: Array) -> Array:
    result = (form.shape[transposed], arrays[-1].shape[1]), arrays[-1].dtype
    if transposed and form.format == "csr" and not form.kept:
        # The runtime groups a list of entries by column without waiting for the GPU.
        rows = jnp.cumsum(jnp.zeros(form.nnz, jnp.int32).at[arrays[0][1:-1]].add(1, mode="drop"))
        form, arrays = dataclasses.replace(form, format="coo"), (rows, *arrays[1:])
    settings = "transpose" if transposed else None, reduce
    return Call(_spmm, settings, (result,), form, widens=True)(*arrays)[0]


def _multiply_back(form: Form, transposed: bool, saved: Any, grad: Array) -> Any:
    indices, data, b = saved
    for_data = _sample(form, indices, *((b, grad) if transposed else (grad, b)))
    return None, for_data, _multiply(form, not transposed, indices, data, grad)


@differentiable(2, _multiply_back)
def _multiply(form: Form, transposed: bool, indices: Indices, data: Array, b: Array) -> Array:
    return _run_spmm(form, transposed, None, *indices, data, b)


def _sample_back(form: Form, saved: Any, grad: Array) -> Any:
    indices, x, y = saved
    return None, _multiply(form, False, indices, grad, y), _multiply(form, True, indices, grad, x)


@differentiable(1, _sample_back)
def _sample(form: Form, indices: Indices, x: Array, y: Array) -> Array:
    """The products of the rows of `x` and `y`."""
    return Call(_sddmm, (), (((form.nnz,), x.dtype),), form, values=2)(*indices, x, y)[0]


def _take_extremum_back(form: Form, reduce: str, saved: Any, grad: Array) -> Any:
    indices, data, b = saved
    results = (b.shape, b.dtype), (data.shape, jnp.promote_types(data.dtype, jnp.float32))
    for_b, for_data = Call(_extremum_grad, (reduce,), results, form)(*indices, data, b, grad)
    return None, for_data.astype(data.dtype), for_b


@differentiable(2, _take_extremum_back)
def _take_extremum(form: Form, reduce: str, indices: Indices, data: Array, b: Array) -> Array:
    return _run_spmm(form, False, REDUCTIONS[reduce], *indices, data, b)
