"""Values and their operators, ops and regions, and the region that new ops go into."""

from __future__ import annotations

import contextvars
import dataclasses
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import numpy as np

from sparse_gpu._core import InputError
from sparse_gpu._core.elements import convert
from sparse_gpu.ir import attributes as attrs
from sparse_gpu.ir.types import ComplexType, FloatType, IntegerType, RealType, Type, i1, text_of

# The op on floats, and on integers.
_ARITHMETIC = {
    "+": ("addf", "addi"),
    "-": ("subf", "subi"),
    "*": ("mulf", "muli"),
    "/": ("divf", None),
    "//": (None, "floordivsi"),
    "&": (None, "andi"),
    "|": (None, "ori"),
    "maximum": ("maximumf", "maxsi"),
    "minimum": ("minimumf", "minsi"),
}
# The predicate of arith.cmpf, and of arith.cmpi. As in Python, only != holds for a NaN.
_PREDICATES = {"==": (1, 0), "!=": (13, 1), "<": (4, 2), "<=": (5, 3), ">": (2, 4), ">=": (3, 5)}
# A signed i1 would make True less than False. These are the ops, and arith.cmpi's predicates.
_ON_TRUTHS = {"maximum": "|", "minimum": "&"}
_UNSIGNED = {"<": 6, "<=": 7, ">": 8, ">=": 9}


def _operator(symbol: str, *, reflected: bool = False) -> Callable[[Value, Value | complex], Value]:
    def apply(self: Value, other: Value | complex) -> Value:
        return binary(symbol, other, self) if reflected else binary(symbol, self, other)

    return apply


class Value:
    """An SSA value. On numbers, Python's operators build `arith` ops, with integers as signed."""

    def __init__(self, type: Type, region: Region) -> None:
        text_of(type)
        self.type = type
        self.region = region

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__
    # Makes NumPy's scalars leave an operator to this class.
    __array_ufunc__ = None

    def __neg__(self) -> Value:
        return self * -1

    def __bool__(self) -> NoReturn:
        raise InputError("a value is not known until the program runs; use ir.select or ir.cond")

    def __repr__(self) -> str:
        return f"<a value of {self.type}>"


# What a body returns.
Returned = Value | Sequence[Value] | None


class Region:
    """One block. Its ops may use the values of `parent`, and of the regions around that."""

    def __init__(self, types: Sequence[Type], parent: Region | None) -> None:
        self.parent = parent
        self.location = _caller()
        self.arguments = tuple(Value(type, self) for type in types)
        self.operations: list[Operation] = []

    def sees(self, value: Value) -> bool:
        return value.region is self or (self.parent is not None and self.parent.sees(value))

    @property
    def given(self) -> list[Type]:
        """The types of the terminator's operands."""
        return [value.type for value in self.operations[-1].operands]


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    name: str
    operands: Sequence[Value]
    results: Sequence[Value]
    # Each one as text.
    attributes: Mapping[str, str]
    # None is an empty region.
    regions: Sequence[Region | None]
    location: str


_current: contextvars.ContextVar[Region | None] = contextvars.ContextVar("region", default=None)


def _caller() -> str:
    """The location of the innermost call from outside this package."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame = frame.f_back
    if frame is None:
        return "unknown"
    positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    line, _, column, _ = next(positions)
    return f"{attrs.string(frame.f_code.co_filename)}:{line or 0}:{(column or 0) + 1}"


def type_of(value: Value) -> Type:
    if not isinstance(value, Value):
        raise InputError(f"expected an ir.Value, not {value!r}; ir.constant makes one of a number")
    return value.type


def operation(
    name: str,
    operands: Sequence[Value] = (),
    results: Sequence[Type] = (),
    attributes: Mapping[str, str | None] | None = None,
    regions: Sequence[Region | None] = (),
) -> tuple[Value, ...]:
    """Builds any op by name. Each attribute is MLIR text, which is used as it is."""
    region = _current.get()
    if region is None:
        raise InputError(f"{name} is outside any function; see Module.function")
    for value in operands:
        type = type_of(value)
        if not region.sees(value):
            raise InputError(
                f"{name} uses a value of {type} from another function or region; pass it in as an "
                "argument, a carried value or one of the epilogue_inputs"
            )
    for body in regions:
        if not isinstance(body, Region | None):
            raise InputError(f"{name} takes a region, not {body!r}; ir.region makes one")
    values = tuple(Value(type, region) for type in results)
    present = {key: text for key, text in (attributes or {}).items() if text is not None}
    built = Operation(name, tuple(operands), values, present, tuple(regions), _caller())
    region.operations.append(built)
    return values


def grouped_operation(
    name: str,
    groups: Sequence[Sequence[Value]],
    results: Sequence[Type],
    attributes: Mapping[str, str | None],
    regions: Sequence[Region | None] = (),
    *,
    sized: bool,
) -> tuple[Value, ...]:
    """An op with groups of operands, whose sizes it records if it is `sized`."""
    sizes = attrs.integers([len(group) for group in groups], 32) if sized else None
    operands = [value for group in groups for value in group]
    return operation(name, operands, results, {**attributes, "operandSegmentSizes": sizes}, regions)


def trace(
    body: Callable[..., Returned],
    types: Sequence[Type],
    terminator: str | None,
    *,
    isolated: bool = False,
) -> Region:
    """Calls `body` once on new values of `types`, and gives what it returns to the terminator."""
    region = Region(types, None if isolated else _current.get())
    previous = _current.set(region)
    try:
        returned = body(*region.arguments)
        if returned is None:
            returned = ()
        if terminator:
            operation(terminator, returned if isinstance(returned, Sequence) else [returned])
    finally:
        _current.reset(previous)
    return region


def region(*types: Type) -> Callable[[Callable[..., Value]], Region]:
    """Makes an `epilogue` or a `multiply` region of a function on numbers of `types`."""
    return lambda body: trace(body, types, "sparse_gpu.yield", isolated=True)


def constant(value: complex, type: Type) -> Value:
    """A number. It is rounded to `type`, but refused if its meaning would change."""
    if not isinstance(type, RealType | ComplexType) or np.ndim(value) != 0:
        raise InputError(f"cannot make a constant of {type} from {value!r}")
    number = convert(np.asarray(value), str(type), "the constant")
    if isinstance(type, ComplexType):
        parts = f"[{_float(number.real, type.part)}, {_float(number.imag, type.part)}]"
        return operation("complex.constant", (), [type], {"value": parts})[0]
    text = _float(number, type) if isinstance(type, FloatType) else f"{int(number)} : {type}"
    return operation("arith.constant", (), [type], {"value": text})[0]


def _float(number: np.ndarray, type: FloatType) -> str:
    return f"0x{int(number.view(f'u{number.itemsize}')):X} : {type}"


def as_value(value: Value | complex, type: Type) -> Value:
    return value if isinstance(value, Value) else constant(value, type)


def pair(what: str, left: Value | complex, right: Value | complex) -> tuple[Value, Value]:
    """Two values of one type. A Python number takes that of the value beside it."""
    known = next((it for it in (left, right) if isinstance(it, Value)), None)
    if known is None:
        raise InputError(f"{what} of {left!r} and {right!r} has no type; use ir.constant")
    left, right = as_value(left, known.type), as_value(right, known.type)
    if left.type != right.type:
        raise InputError(f"{what} of {left.type} and {right.type} needs an ir.cast")
    return left, right


def binary(symbol: str, left: Value | complex, right: Value | complex) -> Value:
    operands = pair(f"'{symbol}'", left, right)
    type = operands[0].type
    if isinstance(type, RealType):
        column = isinstance(type, IntegerType)
        if type == i1:
            symbol = _ON_TRUTHS.get(symbol, symbol)
        if symbol in _PREDICATES:
            code = _PREDICATES[symbol][column]
            code = _UNSIGNED.get(symbol, code) if type == i1 else code
            predicate = {"predicate": attrs.integer(code, 64)}
            return operation(("arith.cmpf", "arith.cmpi")[column], operands, [i1], predicate)[0]
        if name := _ARITHMETIC[symbol][column]:
            return operation(f"arith.{name}", operands, [type])[0]
    raise InputError(f"there is no '{symbol}' on {type}")
