"""The programs behind a matrix's algebra. They take matrices of any sizes, but no batch.

All operands of one program have the same floating-point or complex elements, unless it says so.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor
from sparse_gpu._ops.types import element_type, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use
from sparse_gpu.ir import Value, numbers, ops
from sparse_gpu.ir.arrays import structured
from sparse_gpu.ir.attributes import maps
from sparse_gpu.ir.core import trace

_FREE = Use.INPUT | Use.FREE


def _type_of(argument: Any) -> ir.Type:
    if isinstance(argument, Descriptor):
        return sparse_type(argument, argument.dtype)
    if isinstance(argument, Array):
        free = (None,) * len(argument.shape)
        return ir.MemRefType(free, element_type(argument.dtype), free or None)
    return ir.index if isinstance(argument, int) else ir.f64


def _define(name: str, build: Callable[..., Value], **others: Use) -> Operation:
    """An op that makes a matrix of `a` and the `others`. Each has the type of its first value."""
    return Operation(
        name,
        lambda *arguments: Recipe([*map(_type_of, arguments[:-1])]),
        lambda *values, deterministic: build(*values),
        takes_any_layout=False,
        ties={},
        a=Use.SPARSE,
        **others,
        library=Use.LIBRARY,
    )


def _matrix_type(a: Value) -> ir.SpMatType:
    assert isinstance(a.type, ir.SpMatType)
    return a.type


def _retype(a: Value, **changes: Any) -> ir.SpMatType:
    return dataclasses.replace(_matrix_type(a), block=(), **changes)


def _map(
    a: Value, body: Callable[..., Value | Sequence[Value]], *others: Value, as_stored: bool = True
) -> Value:
    """`body` gives an entry's value, and perhaps whether it stays."""
    types = [ir.index, ir.index, _matrix_type(a).element]
    for other in others:
        types += _matrix_type(other).element, ir.i1
    region = trace(body, types, "sparse_gpu.yield_entry")
    result = _retype(a, element=region.given[0])
    return ops.map_entries(
        source=a, others=others, as_stored=as_stored, body=region, result_type=result
    )


def _define_sum(name: str, sign: int) -> Operation:
    def build(a: Value, b: Value) -> Value:
        element = _matrix_type(a).element
        scalars = ir.f32 if element in (ir.f16, ir.bf16) else element
        beta = None if sign == 1 else ir.constant(sign, scalars)
        index = ir.i64 if ir.i64 in (_matrix_type(it).index for it in (a, b)) else ir.i32
        return ops.add(spmat_a=a, spmat_b=b, beta=beta, result_type=_retype(a, index=index))

    return _define(name, build, b=Use.SPARSE)


ADD, SUBTRACT = _define_sum("add", 1), _define_sum("subtract", -1)
INTERSECT = _define(
    "intersect",
    lambda a, b: _map(
        a, lambda i, j, x, y, found: (numbers.scale("*", x, y), found), b, as_stored=False
    ),
    b=Use.SPARSE,
)
# The values of `b` at the entries of `a`.
LOOK_UP = _define("look_up", lambda a, b: _map(a, lambda i, j, x, y, found: y, b), b=Use.SPARSE)
SORT = _define("sort", lambda a: ops.sort(source=a, result_type=_retype(a, format="csr")))
MERGE_REPEATS = _define("merge_repeats", lambda a: ops.convert(source=a, result_type=a.type))


@functools.cache
def cast(dtype: np.dtype) -> Operation:
    type = element_type(dtype)
    return _define("cast", lambda a: _map(a, lambda i, j, x: numbers.convert(x, type)))


@functools.cache
def row_shares(dtype: np.dtype) -> Operation:
    type = element_type(dtype)
    return _define(
        "shares", lambda a: ops.row_shares(source=a, result_type=_retype(a, element=type))
    )


def _join(a: Value, parts: Sequence[Value]) -> Value:
    """A number that is given as its real part, and perhaps its imaginary one."""
    type = _matrix_type(a).element
    if len(parts) == 2 and isinstance(type, ir.types.ComplexType):
        return numbers.join(parts[0], parts[1], type)
    return parts[0]


@functools.cache
def scale_by_number(symbol: str, is_complex: bool) -> Operation:
    def build(a: Value, *parts: Value) -> Value:
        return _map(a, lambda i, j, x: numbers.scale(symbol, x, _join(a, parts)))

    parts = dict.fromkeys(("real", "imaginary")[: 1 + is_complex], Use.NUMBER)
    return _define("scale", build, **parts)


@functools.cache
def scale_by_array(symbol: str, by_row: bool, by_column: bool) -> Operation:
    """The array has up to two dimensions. The flags tell along which it is not broadcast."""

    def build(a: Value, factors: Value) -> Value:
        assert isinstance(factors.type, ir.MemRefType)
        rank = len(factors.type.shape)

        def body(row: Value, column: Value, x: Value) -> Value:
            position = row if by_row else 0, column if by_column else 0
            return numbers.scale(symbol, x, ir.load(factors, *position[2 - rank :]))

        return _map(a, body)

    return _define("scale", build, factors=_FREE)


def _magnitude(row: Value, column: Value, x: Value) -> Value:
    if isinstance(x.type, ir.types.ComplexType):
        return ir.operation("complex.abs", [x], [x.type.part])[0]
    return ir.math("absf", x)


ABSOLUTE = _define("absolute", lambda a: _map(a, _magnitude, as_stored=False))


def _multiply_out(x: Value, count: int) -> Value:
    if count == 1:
        return x
    even = _multiply_out(numbers.combine("*", x, x), count // 2)
    return numbers.combine("*", even, x) if count % 2 else even


@functools.cache
def power(count: int | None) -> Operation:
    """In double precision: a product of `count` factors, or else `pow` with the exponent."""

    def build(a: Value, exponent: Value) -> Value:
        is_complex = isinstance(_matrix_type(a).element, ir.types.ComplexType)
        wide, name = (ir.complex128, "complex.pow") if is_complex else (ir.f64, "math.powf")

        def body(row: Value, column: Value, x: Value) -> Value:
            base = numbers.convert(x, wide)
            if count:
                return numbers.convert(_multiply_out(base, count), x.type)
            (raised,) = ir.operation(name, [base, numbers.convert(exponent, wide)], [wide])
            return numbers.convert(raised, x.type)

        return _map(a, body, as_stored=False)

    return _define("power", build, exponent=Use.NUMBER)


@functools.cache
def compare(symbol: str) -> Operation:
    def build(a: Value, *parts: Value) -> Value:
        def body(row: Value, column: Value, x: Value) -> tuple[Value, Value]:
            return x, numbers.combine(symbol, x, numbers.convert(_join(a, parts), x.type))

        return _map(a, body, as_stored=False)

    return _define("select", build, real=Use.NUMBER, imaginary=Use.NUMBER)


# Zeros in place of all entries but those of one diagonal.
MASK_DIAGONAL = _define(
    "mask_diagonal",
    lambda a, k: _map(a, lambda i, j, x: ir.select(j - i == k, x, 0)),
    k=Use.NUMBER,
)

FILTER = Operation(
    "filter",
    lambda a, mask, library: Recipe([_type_of(a), ir.MemRefType((None,), ir.i8)]),
    lambda a, mask, deterministic: ops.filter(source=a, flags=mask),
    ties={"mask": (-1, Extent.NNZ)},
    a=Use.SPARSE,
    mask=Use.INPUT,
    library=Use.LIBRARY,
)


def _over_vector(inputs: Sequence[Value], out: Value, body: Callable[..., Value]) -> None:
    """A loop over vectors. If `out` has no dimension, it is a reduction."""
    assert isinstance(out.type, ir.MemRefType)
    rank = len(out.type.shape)
    indexing = maps([ir.AffineMap(1, [0])] * len(inputs) + [ir.AffineMap(1, range(rank))])
    loops = f"[#linalg.iterator_type<{'parallel' if rank else 'reduction'}>]"
    structured("linalg.generic", inputs, out, body, indexing_maps=indexing, iterator_types=loops)


def _gather(a: Value, count: Value, inputs: Sequence[Value], row: Callable[..., Value]) -> Value:
    rows = ir.alloc(ir.MemRefType((None,), ir.index), count)
    _over_vector(inputs, rows, row)
    result = ops.gather_rows(source=a, rows=rows, result_type=a.type)
    ir.dealloc(rows)
    return result


def _gather_range(a: Value, start: Value, step: Value, count: Value) -> Value:
    def row(_: Value) -> Value:
        (at,) = ir.operation("linalg.index", [], [ir.index], {"dim": "0 : i64"})
        return start + at * step

    return _gather(a, count, [], row)


def _gather_listed(a: Value, listed: Value) -> Value:
    height = ops.spmat_get_size(spmat=a)[0]

    def row(given: Value, _: Value) -> Value:
        number = ir.cast(given, ir.index)
        return ir.select((number < 0) & (number + height >= 0), number + height, number)

    return _gather(a, ir.dim(listed, 0), [listed], row)


GATHER_RANGE = _define(
    "gather_range", _gather_range, start=Use.NUMBER, step=Use.NUMBER, count=Use.NUMBER
)
# The rows are signed integers, and negative ones count from the end.
GATHER_LISTED = _define("gather_listed", _gather_listed, rows=_FREE)


def _total(a: Value, out: Value, deterministic: bool) -> None:
    values_type = ir.MemRefType((None,), _matrix_type(a).element)
    values = ops.get_values(descriptor=a, values_type=values_type)
    _over_vector([values], ir.fill(out, 0), lambda x, total: numbers.combine("+", total, x))


TOTAL = Operation(
    "total",
    lambda a, out, library: Recipe(
        [_type_of(a), ir.MemRefType((), element_type(a.dtype))], [((), a.dtype)]
    ),
    _total,
    ties={},
    a=Use.SPARSE,
    out=Use.OUT,
    library=Use.LIBRARY,
)


def _define_line_sums(axis: int) -> Operation:
    def describe(a: Descriptor, out: None, library: object) -> Recipe:
        vector = ir.DnVecType((None,), element_type(a.dtype))
        return Recipe([_type_of(a), vector], [((a.shape[1 - axis],), a.dtype)])

    def build(a: Value, out: Value, deterministic: bool) -> None:
        ops.sum_rows(spmat=a, sums=out, mode=None if axis else "transpose")

    ties = {"out": (-1, Extent(1 - axis))}
    return Operation(
        "sum", describe, build, ties=ties, a=Use.SPARSE, out=Use.OUT, library=Use.LIBRARY
    )


# By the axis that is added up.
LINE_SUMS = _define_line_sums(0), _define_line_sums(1)


def _to_dense(a: Value, out: Value, deterministic: bool) -> None:
    type = ir.DnMatType((None, None), _matrix_type(a).element)
    dense = ops.create_dn_mat(memref=out, descriptor_type=type)
    ops.to_dense(spmat=a, dnmat=dense)
    ops.destroy_dn_mat(descriptor=dense)


# `out` is given, and has contiguous rows.
TO_DENSE = Operation(
    "to_dense",
    lambda a, out: Recipe(
        [_type_of(a), ir.MemRefType((None, None), element_type(a.dtype))], [(out.shape, a.dtype)]
    ),
    _to_dense,
    ties={},
    a=Use.SPARSE,
    out=Use.OUT | Use.FREE,
)
