"""The checks of operands that the ops share."""

from typing import Any

import numpy as np

from sparse_gpu._core import Array, Descriptor, InputError, Matrix
from sparse_gpu._core.elements import DTYPES, widen
from sparse_gpu._core.library import Library
from sparse_gpu._program.operation import Operation, run_plain

_REALS = {DTYPES[it] for it in ("f16", "bf16", "f32", "f64")}


def require_matrix(a: object) -> Matrix:
    if not isinstance(a, Matrix):
        raise InputError(f"expected what asmatrix gives, not a {type(a).__name__}")
    return a


def require_same(first: np.dtype, *others: np.dtype) -> np.dtype:
    for other in others:
        if other != first:
            raise InputError(f"cannot multiply {first} by {other}; convert one of them")
    return first


def require_real(dtype: np.dtype, what: str) -> None:
    if dtype not in _REALS:
        raise InputError(f"{what} of float16, bfloat16, float32 or float64, not of {dtype}")


def run_on_two(
    op: Operation, a: Descriptor, b: Descriptor, library: Library, other: Library
) -> Any:
    """Runs on `library`'s stream. That of `b` may be another: the `other` library's."""
    elsewhere = b.device is not a.device or other is not library
    if elsewhere:
        other.context(b.device).synchronize()
    made = run_plain(op, a, b, library)
    if elsewhere:
        library.context(a.device).synchronize()
    return made


def choose_result(out: Array | None, shape: tuple[int, ...], operands: np.dtype) -> np.dtype:
    """The type of a result that has this shape."""
    if out is None:
        return widen(operands)
    if out.shape != shape:
        raise InputError(f"out has the shape {out.shape}, but the result has {shape}")
    return out.dtype


def join_batches(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The batch dimension of a result, if any of these matrices has one."""
    for name, shape in shapes.items():
        if len(shape) not in (2, 3):
            raise InputError(f"{name} must be a matrix or a batch, but its shape is {shape}")
    try:
        return np.broadcast_shapes(*(shape[:-2] for shape in shapes.values()))
    except ValueError:
        counts = (f"{name} has {shape[0]}" for name, shape in shapes.items() if len(shape) == 3)
        raise InputError(f"the batches differ: {', '.join(counts)}") from None
