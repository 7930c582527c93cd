"""The program that takes steps of conjugate gradients."""

import functools
import math
from collections.abc import Callable

from sparse_gpu import ir
from sparse_gpu._core import Device
from sparse_gpu._program.program import Program, compile
from sparse_gpu.ir import Value, numbers, ops
from sparse_gpu.ir.arrays import structured
from sparse_gpu.ir.attributes import maps
from sparse_gpu.ir.module import write_main
from sparse_gpu.linalg.programs import SOLVES, build_solves

_EACH, _ALL = ir.AffineMap(1, [0]), ir.AffineMap(1, [])


def _over_vectors(inputs: list[Value], out: Value, body: Callable[..., Value], loop: str) -> None:
    indexing = maps([*[_EACH] * len(inputs), _EACH if loop == "parallel" else _ALL])
    kinds = f"[#linalg.iterator_type<{loop}>]"
    structured("linalg.generic", inputs, out, body, indexing_maps=indexing, iterator_types=kinds)


def _dot(left: Value, right: Value) -> Value:
    """The real part of the inner product, in f64."""

    def add(a: Value, b: Value, total: Value) -> Value:
        parts = [*zip(numbers.split(a), numbers.split(b), strict=True)]
        for x, y in parts if isinstance(a.type, ir.types.ComplexType) else parts[:1]:
            total += ir.cast(x, ir.f64) * ir.cast(y, ir.f64)
        return total

    total, copy = (ir.alloc(ir.MemRefType([], ir.f64)) for _ in range(2))
    _over_vectors([left, right], ir.fill(total, 0), add, "reduction")
    ir.operation("gpu.memcpy", [copy, total])
    number = ir.load(copy)
    for it in total, copy:
        ir.dealloc(it)
    return number


def _update(out: Value, other: Value, body: Callable[[Value, Value], Value]) -> None:
    _over_vectors([other], out, body, "parallel")


def _is_usable(number: Value) -> Value:
    size = ir.math("absf", number)
    return (size > 0) & (size < math.inf)


def _build(kind: str, a: Value, *rest: Value) -> tuple[Value, ...]:
    *matrices, x, r, p, rho, enough, most = rest
    assert isinstance(x.type, ir.MemRefType)
    size, vector = ir.dim(x, 0), x.type
    q = ir.alloc(vector, size)
    z = matrices.pop() if kind == "given" else r if kind == "none" else ir.alloc(vector, size)
    type = ir.DnVecType((None,), vector.element)
    on = {
        it: ops.create_dn_vec(memref=it, descriptor_type=type) for it in dict.fromkeys([r, p, q, z])
    }

    def precondition() -> None:
        if kind == "matrix":
            ops.spmv(spmat_a=matrices[0], dn_x=on[r], dn_y=on[z])
        elif len(matrices) == 1:
            build_solves(SOLVES[kind, False], matrices[0], on[r], on[z])
        elif matrices:
            factors, forth, back = matrices
            ops.spmv(spmat_a=forth, dn_x=on[r], dn_y=on[q])
            build_solves(SOLVES[kind, False], factors, on[q], on[q])
            ops.spmv(spmat_a=back, dn_x=on[q], dn_y=on[z])

    def add_scaled(base: Value, factor: Value, term: Value) -> Value:
        return numbers.combine("+", base, numbers.scale("*", term, factor))

    def move(out: Value, factor: Value, along: Value) -> None:
        """A factor of 0 keeps out a direction that has broken down."""
        _update(
            out, along, lambda it, old: ir.select(factor != 0, add_scaled(old, factor, it), old)
        )

    def goes_on(steps: Value, rho: Value, squares: Value, alpha: Value, is_sound: Value) -> Value:
        return (steps < most) & (squares > enough) & is_sound

    def step(
        steps: Value, before: Value, squares: Value, alpha: Value, _: Value
    ) -> tuple[Value, ...]:
        precondition()
        rho = squares if kind == "none" else _dot(r, z)
        # x is a step behind, so that one pass over p serves both.
        move(x, alpha, p)
        _update(p, z, lambda z, p: add_scaled(z, rho / before, p))
        ops.spmv(spmat_a=a, dn_x=on[p], dn_y=on[q])
        alpha = rho / _dot(p, q)
        is_sound = _is_usable(alpha)
        alpha = ir.select(is_sound, alpha, 0)
        move(r, -alpha, q)
        return steps + 1, rho, _dot(r, r), alpha, is_sound

    none, zero, yes = (ir.constant(*it) for it in [(0, ir.index), (0, ir.f64), (1, ir.i1)])
    steps, rho, squares, alpha, is_sound = ir.while_loop(
        goes_on, step, (none, rho, _dot(r, r), zero, yes)
    )
    move(x, alpha, p)
    for it in on.values():
        ops.destroy_dn_vec(descriptor=it)
    for it in [q] if kind in ("given", "none") else [q, z]:
        ir.dealloc(it)
    return steps, rho, squares, is_sound & (squares < math.inf)


@functools.lru_cache(maxsize=64)
def compile_steps(kind: str, types: tuple[ir.Type, ...], device: Device) -> Program:
    """The preconditioner is `none`, a `matrix`, `ilu0`, `ic0`, or `given` as its result z.

    `types` are those of A, of the preconditioner's matrices or z, and of x, r and p. The program
    then takes the last r·z, the square of a residual that is small enough, and the most steps. It
    gives its steps, r·z, r·r, and whether nothing has broken down.
    """
    text = write_main(functools.partial(_build, kind), *types, ir.f64, ir.f64, ir.index)
    return compile(text, device=device, filename="<cg>")
