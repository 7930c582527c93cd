"""Builds canonical CSR from a list of entries."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from sparse_gpu.errors import InputError

_WIDEST = {"b": np.bool_, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}


def canonical_csr(
    shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray, values: np.ndarray, base: int
) -> csr_array:
    """Sorts the entries and sums duplicates. Explicit zeros stay.

    The indices count from 0 and must be in range. Messages count from `base`, as the file does.
    """
    index_type = np.int32 if max(shape) < 2**31 else np.int64
    positions = rows.astype(index_type, copy=False), columns.astype(index_type, copy=False)

    def summed(data: np.ndarray) -> csr_array:
        return coo_array((data, positions), shape=shape).tocsr()

    if values.dtype == np.float16:  # SciPy has no sparse f16.
        values = values.astype(np.float32)
    matrix = summed(values)
    if matrix.nnz == values.size:
        return matrix

    wide: np.ndarray = values.astype(_WIDEST[values.dtype.kind], copy=False)
    if wide is not values:
        matrix = summed(wide)
    if wide.dtype.kind in "iu":
        # A sum that wrapped is off by a multiple of 2^64, far more than f64 rounds away.
        overflowed = np.abs(summed(wide.astype(np.float64)).data - matrix.data) > 2.0**63
    else:
        overflowed = ~np.isfinite(matrix.data)
        if overflowed.any():
            overflowed &= ~summed(~np.isfinite(wide)).data
    if overflowed.any():
        entry = np.argmax(overflowed)
        row = int(np.searchsorted(matrix.indptr, entry, side="right")) - 1
        raise InputError(
            f"the sum of the duplicate entries at row {row + base}, column "
            f"{int(matrix.indices[entry]) + base} overflows {wide.dtype}"
        )
    return matrix
