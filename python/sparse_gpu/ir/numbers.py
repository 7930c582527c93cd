"""Arithmetic on a matrix's elements, which may be complex or have 16 bits."""

from sparse_gpu.ir.core import Value, binary, constant, operation
from sparse_gpu.ir.scalars import cast
from sparse_gpu.ir.types import ComplexType, FloatType, Type, f32, i1

_ON_COMPLEX = {"+": "add", "*": "mul", "/": "div", "==": "eq", "!=": "neq"}


def split(number: Value) -> tuple[Value, Value]:
    """The real and imaginary parts."""
    if not isinstance(number.type, ComplexType):
        return number, constant(0, number.type)
    real, imaginary = (
        operation(f"complex.{it}", [number], [number.type.part])[0] for it in ("re", "im")
    )
    return real, imaginary


def join(real: Value, imaginary: Value, type: ComplexType) -> Value:
    return operation("complex.create", [cast(it, type.part) for it in (real, imaginary)], [type])[0]


def convert(number: Value, type: Type) -> Value:
    """As `cast`. A real type takes the real part of a complex number."""
    if number.type == type:
        return number
    real, imaginary = split(number)
    return join(real, imaginary, type) if isinstance(type, ComplexType) else cast(real, type)


def combine(symbol: str, left: Value, right: Value) -> Value:
    """An operator on two numbers of one type."""
    if not isinstance(left.type, ComplexType):
        return binary(symbol, left, right)
    result = i1 if symbol in ("==", "!=") else left.type
    return operation(f"complex.{_ON_COMPLEX[symbol]}", [left, right], [result])[0]


def scale(symbol: str, number: Value, factor: Value) -> Value:
    """Multiplies or divides by a factor of any type, in at least 32 bits."""
    type = number.type
    if isinstance(type, ComplexType) and not isinstance(factor.type, ComplexType):
        real, imaginary = (scale(symbol, it, factor) for it in split(number))
        return join(real, imaginary, type)
    wide = f32 if isinstance(type, FloatType) and type.bits < 32 else type
    return convert(combine(symbol, convert(number, wide), convert(factor, wide)), type)
