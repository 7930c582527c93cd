"""Operands and their random values. `xp` is NumPy or CuPy, and `rng` one of its generators."""

import zlib
from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from sparse_gpu.elements import DTYPES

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
    """One 2:4 matrix, both as `sparse_gpu.dot` takes it and with its zeros."""

    values: Array
    metadata: Array
    dense: Array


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


def random_two_four(xp: ModuleType, rng: Rng, shape: tuple[int, int], dtype: str) -> TwoFour:
    """Keeps any two of every four columns. The number of columns is a multiple of 16."""
    rows, columns = shape
    groups = rows * columns // 4
    pairs = xp.asarray(list(combinations(range(4), 2)))
    kept = pairs[rng.integers(0, len(pairs), size=groups)]
    values = random_values(rng, (groups, 2), dtype)

    dense = xp.zeros(rows * columns, dtype=values.dtype)
    dense[(4 * xp.arange(groups)[:, None] + kept).ravel()] = values.ravel()
    fields = kept.reshape(-1, 8)
    words = sum((fields[:, j] * 4**j for j in range(1, 8)), start=fields[:, 0])
    metadata = words.astype(np.uint16).view(np.int16)
    return TwoFour(values.reshape(rows, -1), metadata.reshape(rows, -1), dense.reshape(shape))
