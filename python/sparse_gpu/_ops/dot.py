"""`dot`: packed weights times a dense vector or matrix; and the same as a linear layer."""

import dataclasses
import functools
from typing import Any

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Array, InputError, Packed, tracing
from sparse_gpu._core.packed import PACKINGS, Compressed, pack
from sparse_gpu._ops.operands import choose_result, require_same
from sparse_gpu._ops.types import element_type
from sparse_gpu._program.operation import Operation, Recipe, Use, run
from sparse_gpu.ir import Value, ops


def dot(weights: Packed | Compressed, b: Any, *, out: Any = None) -> Any:
    """Packed weights times a dense vector or matrix. `Compressed` ones are packed for this call."""
    if isinstance(weights, Compressed):
        weights = pack(weights)
    if not isinstance(weights, Packed):
        raise InputError(f"expected what pack or compress gives, not a {type(weights).__name__}")
    if out is None and tracing.tracer.is_recorded() and tracing.tracer.is_tensor(b):
        return tracing.tracer.load_operators().dot(weights, b)
    return run(DOT, weights, b, out)


def _memref(rank: int, unit: int | None, dtype: np.dtype) -> ir.Type:
    """A type of any sizes, whose dimension `unit` is contiguous."""
    strides = [1 if dim == unit else None for dim in range(rank)]
    return ir.MemRefType([None] * rank, element_type(dtype), strides)


def _type_of(array: Array) -> ir.Type:
    dims = (dim for dim, stride in enumerate(array.strides) if stride == 1)
    return _memref(
        len(array.shape), max(dims, key=array.shape.__getitem__, default=None), array.dtype
    )


def _check_weights(weights: Packed, dense: Array, depth: int, inner: int = 1) -> ir.Type:
    """The type of packed weights, whose `inner` dimension contracts that one of `dense`."""
    if len(weights.shape) != 2 or weights.roles != (0, 1):
        raise InputError(
            f"expected one packed matrix, not {weights!r:.80}; other shapes need a compiled "
            "sparse_gpu.packed_dot"
        )
    require_same(weights.dtype, dense.dtype)
    if len(dense.shape) not in (1, 2) or dense.shape[depth] != weights.shape[inner]:
        raise InputError(f"cannot multiply the shapes {weights.shape} and {dense.shape}")
    format = PACKINGS[weights.format]
    return ir.PackedType(
        (None, None), element_type(weights.dtype), 0, 1, format, weights.block or 0
    )


def _describe(weights: Packed, b: Array, out: Array | None) -> Recipe:
    packed, rank = _check_weights(weights, b, 0), len(b.shape)
    shape = (weights.shape[0], *b.shape[1:])
    result = choose_result(out, shape, b.dtype)
    c = _type_of(out) if out else _memref(rank, rank - 1, result)
    return Recipe([packed, _type_of(b), c], [(shape, result)])


def _build(weights: Value, b: Value, c: Value, **options: Any) -> None:
    ops.packed_dot(weights=weights, dense=b, out=c, **options)


def _describe_linear(
    weights: Packed, x: Array, bias: Array | None, _: None, inner: int = 1
) -> Recipe:
    """y = x·Wᵀ + bias, for a matrix x of 16-bit elements and a contiguous bias."""
    dtype, outputs = require_same(x.dtype, (bias or x).dtype), weights.shape[1 - inner]
    types = [
        _check_weights(weights, x, -1, inner),
        _type_of(x),
        *([_type_of(bias)] if bias else []),
    ]
    if bias and bias.shape != (outputs,):
        raise InputError(f"the bias has the shape {bias.shape}, not ({outputs},)")
    return Recipe([*types, _memref(2, 1, dtype)], [((x.shape[0], outputs), dtype)])


def _build_linear(weights: Value, x: Any, *rest: Value, **options: Any) -> None:
    *bias, y = rest
    if bias:
        element = x.type.element
        options["epilogue_maps"] = [ir.AffineMap(2, [0])]
        options["epilogue"] = ir.region(ir.f32, element)(
            lambda sum, shift: ir.cast(sum + ir.cast(shift, ir.f32), element)
        )
    _build(weights, _transpose(x), _transpose(y), epilogue_inputs=bias, **options)


def _transpose(matrix: Any) -> Value:
    type = dataclasses.replace(matrix.type, strides=matrix.type.strides[::-1])
    permutation = {"permutation": str(ir.AffineMap(2, [1, 0]))}
    return ir.operation("memref.transpose", [matrix], [type], permutation)[0]


_define = functools.partial(Operation, takes_any_layout=True, weights=Use.SPARSE)
DOT = _define("dot", _describe, _build, b=Use.INPUT, out=Use.OUT)
_LAYER: dict[str, Any] = {"x": Use.INPUT, "bias": Use.OPTIONAL, "out": Use.OUT}
LINEAR = _define("linear", _describe_linear, _build_linear, **_LAYER)
TRANSPOSED_LINEAR = _define(
    "transposed_linear",
    functools.partial(_describe_linear, inner=0),
    functools.partial(_build_linear, transposed=True),
    **_LAYER,
)
