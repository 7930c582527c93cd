"""Loops and branches. Each body is called once, to build its ops."""

from collections.abc import Callable, Sequence

from sparse_gpu._core import InputError
from sparse_gpu.ir.core import Region, Returned, Value, as_value, operation, trace, type_of
from sparse_gpu.ir.types import index


def for_loop(
    start: Value | int,
    stop: Value | int,
    body: Callable[..., Returned],
    carried: Sequence[Value] = (),
    *,
    step: Value | int = 1,
) -> tuple[Value, ...]:
    """Runs `carried = body(i, *carried)` for each `index` of a range. The step is positive."""
    if not isinstance(step, Value) and step <= 0:
        raise InputError(f"a loop's step must be positive, not {step}")
    bounds = [as_value(bound, index) for bound in (start, stop, step)]
    types = [type_of(value) for value in carried]
    region = trace(body, [index, *types], "scf.yield")
    return operation("scf.for", [*bounds, *carried], types, regions=[region])


def while_loop(
    condition: Callable[..., Value], body: Callable[..., Returned], carried: Sequence[Value]
) -> tuple[Value, ...]:
    """Runs `carried = body(*carried)` for as long as `condition(*carried)` holds."""
    types = [type_of(value) for value in carried]
    before = trace(lambda *values: (condition(*values), *values), types, "scf.condition")
    after = trace(body, types, "scf.yield")
    return operation("scf.while", carried, types, regions=[before, after])


def cond(
    condition: Value,
    then: Callable[[], Returned],
    otherwise: Callable[[], Returned] = lambda: None,
) -> tuple[Value, ...]:
    """Runs one of two bodies, and gives what it returns."""
    regions = [trace(body, (), "scf.yield") for body in (then, otherwise)]
    return operation("scf.if", [condition], regions[0].given, regions=regions)


def block(body: Callable[[], None]) -> Region:
    """The `region` of `ops.replay`."""
    return trace(body, (), None)


def wait(*tokens: Value) -> None:
    """Makes the host wait for the `_async` ops that gave the tokens."""
    operation("gpu.wait", tokens)
