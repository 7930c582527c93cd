"""The sparse formats, and the fields with which the runtime describes a matrix."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# SgpuFormat of Descriptors.h.
FORMATS = ("csr", "csc", "coo", "bsr", "blocked_ell")


class Fields(NamedTuple):
    """SgpuSparse. An index array is its address, type, stride and batch stride."""

    format: int
    index_type: int
    block_rows: int
    block_cols: int
    value_type: int
    base: int
    rows: int
    cols: int
    nnz: int
    outer: tuple[int, int, int, int]
    inner: tuple[int, int, int, int]
    values: int
    value_stride: int
    batch: int
    stacked: bool


@dataclasses.dataclass(frozen=True)
class Storage:
    """A sparse format, and the height and width of its blocks."""

    format: str = "csr"
    block: tuple[int, int] = (1, 1)

    def __str__(self) -> str:
        height, width = self.block
        return f"{self.format}<{height}x{width}>" if self.has_blocks else self.format

    @property
    def has_blocks(self) -> bool:
        return self.format in ("bsr", "blocked_ell")

    def count_outer(self, rows: int, cols: int, nnz: int) -> int:
        """The length of the first index array, where `nnz` is that of the second."""
        others = {"csc": cols + 1, "coo": nnz, "blocked_ell": 0}
        return others.get(self.format, rows // self.block[0] + 1)


CSR = Storage("csr")


class SparseArrays(NamedTuple):
    """A sparse matrix as its library's dense arrays. Each has one dimension, but for blocks of
    values that cannot be viewed so, which have three."""

    storage: Storage
    outer: Any
    inner: Any
    values: Any


class Entries(NamedTuple):
    """A sparse tensor of any rank on the host, with an array of coordinates for each dimension."""

    shape: tuple[int, ...]
    coordinates: Sequence[np.ndarray]
    values: np.ndarray
