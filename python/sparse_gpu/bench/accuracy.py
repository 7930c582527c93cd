"""The error of a result: the largest |result - reference| over the product of absolute values."""

import math
import sys
from collections.abc import Callable
from types import ModuleType

from sparse_gpu._core.elements import DTYPES, element_of, widen
from sparse_gpu._core.tolerances import ATTENTION_TOLERANCE, tolerance
from sparse_gpu.bench.operands import Array

# By a case's type. An error must be below these, so that of integers is the first above zero.
TOLERANCES = {
    **{it: tolerance(element_of(widen(DTYPES[it])), [it]) for it in ("f32", "f16", "f8E4M3FN")},
    **{it: tolerance(it) for it in ("bf16", "f64")},
    "i8": sys.float_info.min,
    "f32 attention": ATTENTION_TOLERANCE,
    "bf16 attention": tolerance("bf16"),
    # Of a whole network, in which rounding moves some inputs across the bend of a ReLU.
    "f32 training": 5e-3,
    "bf16 training": 0.25,
    # The true one of a solve to 1e-8.
    "residual": 1.1e-8,
}

# The error of a NaN, an infinity or a wrong pattern. Finite, because JSON has no infinity.
UNBOUNDED = sys.float_info.max

# Gives the float64 product, and that of the absolute values, for a slice of the first axis.
Reference = Callable[[slice], tuple[Array, Array]]


def largest_error(xp: ModuleType, result: Array, reference: Reference, chunk: int = 2**26) -> float:
    """Compares every element, about `chunk` of them at a time."""
    step = max(1, chunk // math.prod(result.shape[1:]))
    largest = 0.0
    for start in range(0, len(result), step):
        part = slice(start, min(start + step, len(result)))
        exact, scale = reference(part)
        errors = xp.abs(result[part] - exact) / xp.maximum(scale, sys.float_info.min)
        largest = max(largest, float(xp.fmin(errors, UNBOUNDED).max()))
    return largest
