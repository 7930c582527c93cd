"""Products, for those who write no MLIR. A result is of the dense operands' library."""

import math
from typing import Any

from sparse_gpu.errors import InputError
from sparse_gpu.interchange import asmatrix, export
from sparse_gpu.launching import compile_product, run
from sparse_gpu.libraries import find_library, is_traced, untraced
from sparse_gpu.matrix import Matrix
from sparse_gpu.operations import spgemm_text
from sparse_gpu.packed import Compressed, Packed, pack


def multiply(a: Matrix, b: object) -> Any:
    """`a @ b`"""
    if isinstance(b, Matrix):
        return spgemm(a, b)
    if is_traced():
        return spmm(a, b)
    library = find_library(b)
    if library and library.is_sparse(b):
        return spgemm(a, b)
    return spmm(a, b) if library else NotImplemented


def spmm(a: Matrix, b: Any, *, out: Any = None) -> Any:
    """`a @ b`, for a dense vector, matrix or batch of matrices."""
    _require_matrix(a)
    traced = out is None and is_traced()
    values = None if traced else a.live_values
    if traced or (out is None and _records(b, values)):
        from sparse_gpu import torch

        return torch.spmm(a, b)
    return run("spmm", a, *(() if values is None else (values,)), b, out=out)


def sddmm(a: Matrix, x: Any, y: Any) -> Matrix:
    """`x @ y` at the entries of `a`, whose values are not read. The result shares its plans."""
    _require_matrix(a)
    if is_traced() or _records(x, y):
        from sparse_gpu import torch

        return a.with_values(torch.sddmm(a, x, y))
    return a.with_values(run("sddmm", a, x, y))


def attention(
    a: Matrix, q: Any, k: Any, v: Any, *, scale: float | None = None, out: Any = None
) -> Any:
    """softmax(scale · q·kᵀ) · v, over the entries of `a`. A third dimension, in front, is heads.

    The scale defaults to one over the square root of the width of `q`.
    """
    _require_matrix(a)
    scale = choose_scale(q, scale)
    if out is None and (is_traced() or _records(q, k, v)):
        from sparse_gpu import torch

        return torch.attention(a, q, k, v, scale=scale)
    return attend(a.pattern, q, k, v, scale, out)


def attend(a: Matrix, q: Any, k: Any, v: Any, scale: float, out: Any = None) -> Any:
    """`attention`, without gradients."""
    if str(getattr(q, "dtype", "")).endswith("float64"):  # It has no fused kernel.
        return run("spmm", a, run("attention_weights", a, q, k, scale=scale), v, out=out)
    return run("attention", a, q, k, v, out=out, scale=scale)


def choose_scale(q: Any, scale: float | None) -> float:
    if scale is not None:
        if not isinstance(scale, (int, float)) and getattr(scale, "requires_grad", False):
            raise InputError("the scale has no gradient; multiply q by it, and pass 1")
        return scale
    shape = getattr(q, "shape", ())
    return 1 / math.sqrt(max(shape[-1], 1)) if shape else 1


@untraced
def spgemm(a: Matrix, b: Any) -> Any:
    """`a @ b` in CSR: a Matrix if `b` is one, and otherwise a copy in the library of `b`."""
    device = _require_matrix(a).device
    if not isinstance(b, Matrix):
        right = asmatrix(b, device=device)
        return export(spgemm(a, right), right.library)
    if _records(a.data, b.data):
        raise InputError("spgemm has no gradient; detach the values, or use torch.no_grad()")
    if a.dtype != b.dtype:
        raise InputError(f"cannot multiply {a.dtype} by {b.dtype}; convert one of them")
    if len(a.shape) != 2 or len(b.shape) != 2 or a.shape[1] != b.shape[0]:
        raise InputError(f"cannot multiply the shapes {a.shape} and {b.shape}")
    context = a.library.context(device)
    elsewhere = b.device is not device or b.library is not a.library
    if elsewhere:
        b.library.context(b.device).synchronize()
    (product,) = compile_product(spgemm_text(a, b), "spgemm", device).enqueue(context, (a, b))
    if elsewhere:
        context.synchronize()
    device.context.join()
    product.library = a.library
    return product


def dot(weights: Packed | Compressed, b: Any, *, out: Any = None) -> Any:
    """2:4 weights times a dense vector or matrix. `Compressed` ones are packed for this call."""
    if isinstance(weights, Compressed):
        weights = pack(weights)
    if not isinstance(weights, Packed):
        raise InputError(f"expected what pack or compress gives, not a {type(weights).__name__}")
    return run("dot", weights, b, out=out)


def _require_matrix(a: object) -> Matrix:
    if not isinstance(a, Matrix):
        raise InputError(f"expected what asmatrix gives, not a {type(a).__name__}")
    return a


def _records(*arrays: object) -> bool:
    return any((library := find_library(it)) and library.records(it) for it in arrays)
