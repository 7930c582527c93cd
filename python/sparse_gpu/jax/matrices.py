"""JAX's sparse matrices as patterns that our programs take.

Their padding is known only on the device. It moves to one more row, which the caller cuts off.
"""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.sparse import BCOO, BCSR

from sparse_gpu._core import InputError
from sparse_gpu.jax.calls import Form, keep

Indices = tuple[Array, ...]


@functools.partial(
    jax.tree_util.register_dataclass, data_fields=["data"], meta_fields=["shape", "_form", "_real"]
)
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Prepared:
    """A matrix whose pattern keeps its plans. Its one leaf is `data`, in its source's order."""

    data: Array
    shape: tuple[int, int]
    _form: Form
    # If there is padding, a bit for each entry that is none.
    _real: bytes | None

    def with_data(self, data: Array) -> "Prepared":
        return dataclasses.replace(self, data=data)

    def __repr__(self) -> str:
        return f"<sparse_gpu.jax.Prepared {self.shape} with {self._form.nnz} entries>"


class Entries(NamedTuple):
    """A matrix of `rows`, whose `form` has one more if it may be padded."""

    form: Form
    indices: Indices
    rows: int
    data: Array
    is_real: Array | None

    def mask(self, values: Array) -> Array:
        return values if self.is_real is None else jnp.where(self.is_real, values, 0)

    def pad(self, array: Array) -> Array:
        """Gives an array with a row for each of the matrix's one for each of the form's."""
        return jnp.pad(array, [(0, self.form.shape[0] - self.rows), *[(0, 0)] * (array.ndim - 1)])


def _list_entries(a: Any) -> Entries:
    if not isinstance(a, BCOO | BCSR):
        raise InputError(f"expected a BCSR, a BCOO or what prepare gives, not a {type(a).__name__}")
    if (a.n_batch, a.n_sparse, a.n_dense) != (0, 2, 0):
        raise InputError(
            f"expected one matrix, not {a.n_batch} batch, {a.n_sparse} sparse and {a.n_dense} "
            "dense dimensions; jax.vmap takes a batch"
        )
    (rows, cols), nnz = a.shape, a.nse
    if max(rows, cols, nnz) >= 2**31 - 1:
        raise InputError("a matrix for JAX must have fewer than 2^31 rows, columns and entries")
    # Narrow indices may not hold the sizes, and wide ones must be judged before they are cut.
    wide = jnp.promote_types(a.indices.dtype, jnp.int32) if a.indices.itemsize < 4 else None
    indices = a.indices.astype(wide or a.indices.dtype)
    if isinstance(a, BCSR):
        outer = jnp.append(a.indptr.astype(jnp.int32), jnp.int32(nnz))
        is_real, inner = jnp.arange(nnz) < outer[-2], jnp.minimum(indices, cols)
    else:
        # JAX counts a negative index from the end.
        outer, inner = (
            jnp.where(it < 0, it + size, it) for it, size in zip(indices.T, a.shape, strict=True)
        )
        is_real = (outer >= 0) & (outer < rows) & (inner >= 0) & (inner < cols)
        outer = jnp.where(is_real, outer, rows).astype(jnp.int32)
    form = Form("csr" if isinstance(a, BCSR) else "coo", (rows + 1, cols), nnz, np.dtype(np.int32))
    return Entries(
        form, (outer, jnp.where(is_real, inner, 0).astype(jnp.int32)), rows, a.data, is_real
    )


def _is_traced(*arrays: object) -> bool:
    return any(isinstance(it, jax.core.Tracer) for it in arrays)


def take_matrix(a: Any) -> Entries:
    if not isinstance(a, Prepared):
        entries = _list_entries(a)
        # Constant indices give traced ones only while a function is being compiled.
        if _is_traced(a.indices, getattr(a, "indptr", None)) or not _is_traced(*entries.indices):
            return entries
        a = prepare(a)
    if jnp.shape(a.data) != (nnz := a._form.nnz,):
        raise InputError(f"the data has the shape {jnp.shape(a.data)}, but there are {nnz} entries")
    bits = a._real and np.unpackbits(np.frombuffer(a._real, np.uint8), count=nnz)
    return Entries(
        a._form, (), a.shape[0], a.data, None if bits is None else jnp.asarray(bits, bool)
    )


def replace_data(a: Any, data: Array) -> Any:
    if isinstance(a, Prepared):
        return a.with_data(data)
    flags = {"indices_sorted": a.indices_sorted, "unique_indices": a.unique_indices}
    indices = (a.indices, a.indptr) if isinstance(a, BCSR) else (a.indices,)
    return type(a)((data, *indices), shape=a.shape, **flags)


def prepare(a: BCSR | BCOO) -> Prepared:
    """Copies a pattern that will be used many times. Call it outside `jit`."""
    with jax.ensure_compile_time_eval():
        form, indices, _, data, is_real = _list_entries(a)
    if _is_traced(*indices):
        raise InputError("prepare needs indices that are not traced; call it outside jit and vmap")
    (outer, inner), bits = map(np.asarray, indices), np.asarray(is_real)
    real = None if bits.all() else np.packbits(bits).tobytes()
    if real is None:
        form = dataclasses.replace(form, shape=a.shape)
        outer = outer[:-1] if form.format == "csr" else outer
    kept = keep(outer.tobytes(), inner.tobytes(), (form.format, form.shape))
    return Prepared(data, a.shape, dataclasses.replace(form, kept=kept), real)


def take_dense(array: Any, rows: int, what: str, ranks: tuple[int, ...]) -> Array:
    if isinstance(array, BCOO | BCSR | Prepared):
        raise InputError(f"{what} must be dense")
    array = jnp.asarray(array)
    if array.ndim not in ranks:
        wanted = " or ".join(map(str, ranks))
        raise InputError(f"{what} has the shape {array.shape}, but needs {wanted} dimensions")
    if len(array) != rows:
        raise InputError(f"{what} has {len(array)} rows, but the pattern needs {rows}")
    return array


def choose_type(*arrays: Array) -> np.dtype:
    dtype = jnp.result_type(*arrays)
    if not jnp.issubdtype(dtype, jnp.inexact) or dtype.itemsize < 2:
        raise InputError(f"cannot multiply in {dtype}; use floats of 16 bits or more, or complex")
    return dtype
