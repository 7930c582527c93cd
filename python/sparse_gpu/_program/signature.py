"""The parameters and results of a compiled function."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Storage
from sparse_gpu._core.elements import DTYPES, element_of


@dataclasses.dataclass(frozen=True)
class Layout:
    """A memref's strides and offset, in elements. None is dynamic."""

    strides: Sequence[int | None]
    offset: int | None


@dataclasses.dataclass(frozen=True)
class MetadataUse:
    """How a dot reads a parameter as its 2:4 metadata."""

    axis: int
    # The size of the stored values along the axis, if it is static.
    stored: int | None
    # The parameter that holds those values, if one does.
    values: int | None = None


@dataclasses.dataclass(frozen=True)
class Level:
    """One level of a sparse tensor."""

    format: str  # dense, compressed, loose_compressed or singleton
    # It counts the blocks of this dimension, or else the places `within` one.
    dim: int
    block: int
    within: bool
    unique: bool
    ordered: bool
    # Whether its coordinates alternate with those of the level before, in one array.
    interleaved: bool


@dataclasses.dataclass(frozen=True)
class ValueType:
    """The type of one parameter or result. None in `shape` is dynamic."""

    kind: str  # scalar, dense, sparse (a descriptor), tensor (the arrays of levels) or packed
    element: str
    shape: tuple[int | None, ...]
    text: str
    written: bool = False
    # These three are those of a sparse matrix. Packed weights have the last two.
    index: str = "index"
    format: str = "csr"
    block: Sequence[int | None] = ()
    # Whether a dense value is a dn_mat or dn_vec.
    descriptor: bool = False
    # Whether the program may change that descriptor's batch. Each call makes its own.
    rebatched: bool = False
    # None for a descriptor, or for contiguous rows.
    layout: Layout | None = None
    metadata: MetadataUse | None = None
    # How many dimensions of packed weights are a batch, and how many are contracted.
    roles: Sequence[int] = ()
    # A tensor crosses as its parts: its arrays, and then the size of each dynamic dimension.
    levels: Sequence[Level] = ()
    parts: Sequence["ValueType"] = ()

    @property
    def is_sparse(self) -> bool:
        """Whether the host holds a value of this type as a SciPy array."""
        return self.kind == "sparse" or any(level.format != "dense" for level in self.levels)

    @property
    def dtype(self) -> np.dtype:
        return DTYPES[self.element]

    @property
    def storage(self) -> Storage:
        """A block size that the type leaves open is 0."""
        height, width = self.block or (1, 1)
        return Storage(self.format, (height or 0, width or 0))

    @property
    def is_erased(self) -> bool:
        """Whether this is an any_sp_mat or any_dense, which takes a value as it is."""
        return self.element == "any"

    def element_in(self, value: Any) -> str:
        """The element type of a host value of this type."""
        return element_of(getattr(value, "dtype", np.float64)) if self.is_erased else self.element

    def check_shape(self, shape: tuple[int, ...], what: str) -> None:
        if self.is_erased:
            fits = len(shape) in (1, 2, 3)
        else:
            # The descriptor of a matrix may stand for a batch.
            batches = len(self.shape) == 2 and (self.descriptor or self.kind == "sparse")
            fits = matches(self.shape, shape[1:] if batches and len(shape) == 3 else shape)
        if not fits:
            raise InputError(f"{what}: the shape {shape} does not fit {self.text}")


def matches(declared: Sequence[int | None], actual: Sequence[int]) -> bool:
    return len(declared) == len(actual) and all(
        size in (None, given) for size, given in zip(declared, actual, strict=True)
    )


def parse_signature(text: str) -> tuple[tuple[ValueType, ...], tuple[ValueType, ...]]:
    """Reads the compiler's JSON into the parameters and the results."""

    def parse(fields: dict[str, Any]) -> ValueType:
        fields["shape"] = tuple(fields["shape"])
        for key, record in (("layout", Layout), ("metadata", MetadataUse)):
            if key in fields:
                fields[key] = record(**fields[key])
        fields["levels"] = tuple(Level(**level) for level in fields.get("levels", ()))
        fields["parts"] = tuple(map(parse, fields.get("parts", ())))
        return ValueType(**fields)

    signature = json.loads(text)
    return tuple(map(parse, signature["parameters"])), tuple(map(parse, signature["results"]))
