"""Products of bool and integer matrices, of which kernels have only i8 and i32.

Such a matrix takes the type of a floating-point operand. Other products run in f64, which holds
every integer below 2^53.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_gpu._core import Array, Descriptor, InputError, State
from sparse_gpu._core.elements import DTYPES, is_integral, needs_conversion
from sparse_gpu._core.library import library_of
from sparse_gpu._core.own import OWN
from sparse_gpu._core.state import place

_F64, _I64 = DTYPES["f64"], DTYPES["i64"]


def common_type(left: np.dtype, right: np.dtype) -> np.dtype:
    if is_integral(left) and is_integral(right):
        return np.promote_types(left, right)
    return right if is_integral(left) else left


def multiply(state: State, b: Any, out: Any, run: Callable[[Descriptor, Any, Any], Any]) -> Any:
    """`a @ b` for a matrix of any type, by `run(descriptor, b, out)`."""
    library = library_of(b, "b")
    if not is_integral(state.values.dtype):
        return run(state.describe(state.values.adapt(library.dtype_of(b))), b, out)
    if not library.is_implicit(b):
        library.check_plain(b, "b")
    other = library.dtype_of(b)
    dtype = common_type(state.values.dtype, other)
    if not needs_conversion(dtype):
        same = b if other == dtype else library.convert(b, dtype)
        return run(state.describe(dtype), same, out)
    if out is not None and library is OWN:
        raise InputError(f"a product in {dtype} cannot write to a sparse_gpu.Array")

    wide = library.convert(b, _F64)
    bound = run(_describe_magnitudes(state), take_magnitudes(wide), None)
    check_exact(bound)
    result = library.convert(library.convert(run(state.describe(_F64), wide, None), _I64), dtype)
    if out is None:
        return result
    if (type(out), out.shape, out.dtype) != (type(result), result.shape, result.dtype):
        raise InputError(f"out must be a {library.name} array {tuple(result.shape)} of {dtype}")
    out[...] = result
    return out


def multiply_sparse(
    a: State, b: State, run: Callable[[Descriptor, Descriptor], State]
) -> tuple[State, np.ndarray]:
    """The product of two such matrices in f64, and its values in their common type."""
    check_exact(run(_describe_magnitudes(a), _describe_magnitudes(b)).direct.values)
    product = run(a.describe(_F64), b.describe(_F64))
    dtype = common_type(a.values.dtype, b.values.dtype)
    return product, product.direct.values.download().astype(_I64).astype(dtype)


def take_magnitudes(array: Any) -> Any:
    if library_of(array, "b") is OWN:
        return Array.upload(abs(array.download()), array.device)
    # NumPy gives a scalar for an array without dimensions.
    return np.asarray(abs(array)) if isinstance(array, np.ndarray) else abs(array)


def _describe_magnitudes(state: State) -> Descriptor:
    return state.root.with_values(
        place(take_magnitudes(state.values.flatten(_F64)), state.root.device)
    )


def check_exact(bound: Any) -> None:
    if ((bound.download() if isinstance(bound, Array) else bound) >= 2**53).any():
        raise InputError(
            "the magnitudes of an integer result's terms add up to 2^53 or more, where it would "
            "not be exact; convert an operand to float64"
        )
