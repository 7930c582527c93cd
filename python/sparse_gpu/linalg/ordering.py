"""A matrix with its rows and columns in the order of their colours."""

import dataclasses

import numpy as np
import scipy.sparse

from sparse_gpu._core import Descriptor, Matrix, State
from sparse_gpu._core.library import host_library
from sparse_gpu._ops import steps
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._program.operation import run_plain
from sparse_gpu.linalg.programs import MULTICOLOR


@dataclasses.dataclass(frozen=True)
class Ordering:
    """What depends on the pattern alone."""

    # Row i of the ordered matrix is row `order[i]` of the given one.
    order: np.ndarray
    # The ordered pattern, and the place of each of its values among the given ones.
    pattern: Matrix
    places: np.ndarray
    # Those of its entries that have been mirrored into the lower triangle.
    mirrored: np.ndarray
    # The permutation matrix that puts a vector into that order, and its inverse.
    forth: Matrix
    back: Matrix


def reorder(a: State, dtype: np.dtype, *, mirrors: bool) -> tuple[Descriptor, Ordering]:
    """With `mirrors`, `a` stands for the Hermitian matrix that has its lower triangle."""
    if not a.root.has_plain_entries:
        a = steps.sort(a.library, a)
    given, kept = a.describe(dtype), a.root.derived
    if (ordering := kept.get(key := ("multicolor", mirrors))) is None:
        ordering = kept[key] = _find_ordering(given, mirrors)
    library, device = a.library, given.device
    values = library.convert(a.values.to_library(library, device), dtype)
    values = values[library.from_numpy(ordering.places, device)]
    if dtype.kind == "c":
        values.imag[library.from_numpy(ordering.mirrored, device)] *= -1
    return ordering.pattern.with_values(values).source.now().describe(), ordering


def _find_ordering(a: Descriptor, mirrors: bool) -> Ordering:
    size = a.shape[0]
    order = run_plain(MULTICOLOR, a, np.empty(size, np.int64))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(size)
    entries = host_library().list_entries(a)
    places = np.flatnonzero(entries[0] >= entries[1]) if mirrors else np.arange(a.nnz)
    entries = ranks[entries[:, places]]
    rows, columns = np.sort(entries, 0)[::-1] if mirrors else entries
    sorter = np.argsort(rows * size + columns)
    mirrored = np.flatnonzero((rows != entries[0])[sorter])

    def upload(lengths: np.ndarray, inner: np.ndarray) -> Matrix:
        outer = np.concatenate([[0], np.cumsum(lengths)]).astype(a.index_dtype)
        arrays = np.ones(len(inner), a.dtype), inner.astype(a.index_dtype), outer
        return asmatrix(scipy.sparse.csr_array(arrays, a.shape), device=a.device)

    pattern, ones = upload(np.bincount(rows, minlength=size), columns[sorter]), np.ones(size, int)
    return Ordering(
        order, pattern, places[sorter], mirrored, upload(ones, order), upload(ones, ranks)
    )
