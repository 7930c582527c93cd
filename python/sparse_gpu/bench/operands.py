"""Operands and their random values. `xp` is NumPy or CuPy, and `rng` one of its generators."""

import zlib
from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from sparse_gpu._core.elements import DTYPES

Array: TypeAlias = Any
Rng: TypeAlias = Any


@dataclass(frozen=True)
class Pattern:
    """The structure of a CSR matrix, with 32-bit indices and ascending columns."""

    shape: tuple[int, int]
    offsets: Array
    columns: Array

    @property
    def nnz(self) -> int:
        return int(self.columns.size)


@dataclass(frozen=True)
class Csr(Pattern):
    values: Array

    @property
    def nbytes(self) -> int:
        return int(self.offsets.nbytes + self.columns.nbytes + self.values.nbytes)


@dataclass(frozen=True)
class TwoFour:
    """A 2:4 matrix with its zeros, which stands for its packed form."""

    dense: Array


@dataclass(frozen=True)
class Frozen:
    """A matrix whose values will not change."""

    matrix: Csr


@dataclass(frozen=True)
class Skewed:
    """A tensor of random entries. Each coordinate is a power of a uniform number."""

    shape: tuple[int, int, int]
    powers: tuple[int, int, int]
    draws: int


def seeded(xp: ModuleType, seed: int, label: str) -> Rng:
    """A stream of its own for each label, so that a case does not depend on which others run."""
    return xp.random.default_rng(seed << 32 | zlib.crc32(label.encode()))


def random_values(rng: Rng, shape: tuple[int, ...], dtype: str) -> Array:
    """Values of either sign, 0.5 to 1 in size: none is small enough to be lost unnoticed."""
    values = rng.random(shape, dtype=np.float32)
    values += values >= 0.5
    values -= 1
    return values.astype(DTYPES[dtype], copy=False)


def random_csr(rng: Rng, pattern: Pattern, dtype: str) -> Csr:
    values = random_values(rng, (pattern.nnz,), dtype)
    return Csr(pattern.shape, pattern.offsets, pattern.columns, values)


def random_elements(rng: Rng, shape: tuple[int, ...], dtype: str) -> Array:
    """`random_values` for the 8-bit types too. CuPy has no fp8, so uint8 holds its bits."""
    if DTYPES[dtype].itemsize > 1:
        return random_values(rng, shape, dtype)
    bits = rng.integers(0, 256, size=shape, dtype=np.int32).astype(np.uint8)
    return bits.view(np.int8) if dtype == "i8" else bits & 0x87 | 0x30


def data_type(array: Array) -> int:
    """The cudaDataType of its elements, where uint8 is fp8."""
    types = {"float32": 0, "float64": 1, "float16": 2, "int8": 3, "int32": 10, "uint8": 28}
    return types[array.dtype.name]


def to_float64(xp: ModuleType, array: Array) -> Array:
    if array.dtype != np.uint8:
        return array.astype(np.float64)
    every_value = np.arange(256, dtype=np.uint8).view(DTYPES["f8E4M3FN"])
    return xp.asarray(every_value.astype(np.float64))[array]


def random_two_four(xp: ModuleType, rng: Rng, shape: tuple[int, int], dtype: str) -> Array:
    """Keeps any two of every four columns."""
    groups = shape[0] * shape[1] // 4
    masks = xp.asarray([[i in pair for i in range(4)] for pair in combinations(range(4), 2)])
    dense = random_elements(rng, shape, dtype)
    return xp.where(
        masks[rng.integers(0, len(masks), size=groups)].reshape(shape), dense, dense.dtype.type(0)
    )
