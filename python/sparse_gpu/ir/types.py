"""Types. In a shape, a block or a stride, None is dynamic."""

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any, get_args

from sparse_gpu._core import InputError
from sparse_gpu.ir.enums import Format

Shape = Sequence[int | None]


class Type:
    """An MLIR type. `str` gives its text, and types with the same text are equal."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


class _Plain(Type):
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


class RealType(_Plain):
    """An integer or floating-point type."""

    def __init__(self, text: str, bits: int) -> None:
        super().__init__(text)
        self.bits = bits


class IntegerType(RealType):
    """The class of `i1` to `i64`, and of `index`."""


class FloatType(RealType):
    """The class of `f32` and the other floating-point types."""


class ComplexType(_Plain):
    """The class of `complex64` and `complex128`."""

    def __init__(self, part: FloatType) -> None:
        super().__init__(f"complex<{part}>")
        self.part = part


i1, i8, i16, i32, i64 = (IntegerType(f"i{bits}", bits) for bits in (1, 8, 16, 32, 64))
index = IntegerType("index", 64)
f16, f32, f64 = (FloatType(f"f{bits}", bits) for bits in (16, 32, 64))
bf16 = FloatType("bf16", 16)
f8e4m3fn = FloatType("f8E4M3FN", 8)
f8e5m2 = FloatType("f8E5M2", 8)
complex64 = ComplexType(f32)
complex128 = ComplexType(f64)

_NUMBERS = i1, i8, i16, i32, i64, f16, bf16, f32, f64, complex64, complex128, f8e4m3fn, f8e5m2
# The element types, by their text.
ELEMENTS: dict[str, Type] = {str(it): it for it in _NUMBERS}

token: Type = _Plain("!gpu.async.token")
any_sp_mat: Type = _Plain("!sparse_gpu.any_sp_mat")
any_dense: Type = _Plain("!sparse_gpu.any_dense")
spgemm_descr: Type = _Plain("!sparse_gpu.spgemm_descr")


def text_of(type: Type) -> str:
    if not isinstance(type, Type):
        raise InputError(f"expected a type, such as ir.f32, not {type!r}")
    return str(type)


def case_of(value: str, enum: Any) -> str:
    if value not in get_args(enum):
        raise InputError(f"{value!r} is not one of {', '.join(get_args(enum))}")
    return value


def _number(value: int | None) -> str:
    return "?" if value is None else str(operator.index(value))


def _sizes(shape: Shape) -> list[str]:
    if any(size is not None and size < 0 for size in shape):
        raise InputError(f"{tuple(shape)} has a negative size; a dynamic one is None")
    return [_number(size) for size in shape]


@dataclasses.dataclass(frozen=True, eq=False)
class ShapedType(Type):
    shape: Shape
    element: Type

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(self.shape))
        # A bad field is refused at the line that gave it.
        str(self)

    def _shaped(self) -> str:
        return "x".join([*_sizes(self.shape), text_of(self.element)])


class TensorType(ShapedType):
    def __str__(self) -> str:
        return f"tensor<{self._shaped()}>"


class CsrTensorType(TensorType):
    """A matrix with upstream's encoding of CSR, and 32-bit indices."""

    def __str__(self) -> str:
        fields = "map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32"
        return f"tensor<{self._shaped()}, #sparse_tensor.encoding<{{{fields}}}>>"


class CooTensorType(TensorType):
    """A tensor with upstream's encoding of sorted COO, and an array of 32-bit indices a level."""

    def __str__(self) -> str:
        dims = [f"d{it}" for it in range(len(self.shape))]
        middle = ["singleton(nonunique, soa)"] * (len(dims) - 2)
        formats = zip(dims, ["compressed(nonunique)", *middle, "singleton(soa)"], strict=True)
        levels = ", ".join(f"{dim} : {format}" for dim, format in formats)
        fields = f"map = ({', '.join(dims)}) -> ({levels}), posWidth = 32, crdWidth = 32"
        return f"tensor<{self._shaped()}, #sparse_tensor.encoding<{{{fields}}}>>"


@dataclasses.dataclass(frozen=True, eq=False)
class MemRefType(ShapedType):
    """Without `strides`, the rows are contiguous."""

    strides: Shape | None = None
    offset: int | None = 0

    def __str__(self) -> str:
        if self.strides is None:
            if self.offset != 0:
                raise InputError("a memref with an offset needs strides")
            return f"memref<{self._shaped()}>"
        strides = ", ".join(map(_number, self.strides))
        return f"memref<{self._shaped()}, strided<[{strides}], offset: {_number(self.offset)}>>"


@dataclasses.dataclass(frozen=True, eq=False)
class SpMatType(ShapedType):
    """`block` is for `bsr` and `blocked_ell`."""

    format: Format = "csr"
    index: Type = i32
    block: Shape = ()

    def __str__(self) -> str:
        block = f"<{'x'.join(_sizes(self.block))}>" if self.block else ""
        storage = case_of(self.format, Format) + block
        return f"!sparse_gpu.sp_mat<{self._shaped()}, {storage}, {text_of(self.index)}>"


class DnMatType(ShapedType):
    def __str__(self) -> str:
        return f"!sparse_gpu.dn_mat<{self._shaped()}>"


class DnVecType(ShapedType):
    def __str__(self) -> str:
        return f"!sparse_gpu.dn_vec<{self._shaped()}>"


@dataclasses.dataclass(frozen=True, eq=False)
class PackedType(ShapedType):
    """`batch` and `contracting` count dimensions, from the front and from the back."""

    batch: int = 0
    contracting: int = 1
    format: str = "two_four"
    block: int = 0

    def __str__(self) -> str:
        roles = f"batch = {_number(self.batch)}, contracting = {_number(self.contracting)}"
        if self.format not in ("two_four", "blocks", "unstructured", "auto"):
            raise ValueError(f"packed weights have no format {self.format!r}")
        if self.format != "two_four" or self.block:
            roles += f", format = {self.format}, block = {_number(self.block)}"
        return f"!sparse_gpu.packed<{self._shaped()}, {roles}>"
