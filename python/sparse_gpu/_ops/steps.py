"""The steps that a matrix's algebra is made of. Each runs one program, and records nothing.

A step takes the library of its result and its dense operands, then its operands, and then its
options by name. All operands have one floating-point or complex type, and the matrices have plain
entries, unless the step says otherwise.
"""

from typing import Any

import numpy as np

from sparse_gpu._core import State
from sparse_gpu._core.computed import Computed
from sparse_gpu._core.library import Library
from sparse_gpu._core.own import OWN
from sparse_gpu._ops import entries
from sparse_gpu._ops.operands import run_on_two
from sparse_gpu._program.operation import Operation, run_plain


def _map(op: Operation, library: Library, a: State, *others: Any) -> State:
    made = run_plain(op, a.describe(), *others, library)
    return Computed(a.root.device, library, made, a.shape, a)


def _remake(op: Operation, library: Library, a: State, rows: int, *others: Any) -> State:
    made = run_plain(op, a.describe(), *others, library)
    return Computed(a.root.device, library, made, (rows, a.shape[1]))


def _choose(op: Operation, library: Library, a: State, *others: Any) -> State:
    made = run_plain(op, a.describe(), *others, library)
    return Computed.part_of(a, a.root.device, library, made)


def _run_on_two(op: Operation, library: Library, a: State, b: State) -> Any:
    if a.library is not library:
        a.library.context(a.root.device).join()
    return run_on_two(op, a.describe(), b.describe(), library, b.library)


def add(library: Library, a: State, b: State) -> State:
    return Computed(a.root.device, library, _run_on_two(entries.ADD, library, a, b), a.shape)


def subtract(library: Library, a: State, b: State) -> State:
    return Computed(a.root.device, library, _run_on_two(entries.SUBTRACT, library, a, b), a.shape)


def intersect(library: Library, a: State, b: State) -> State:
    return Computed.part_of(
        a, a.root.device, library, _run_on_two(entries.INTERSECT, library, a, b)
    )


def look_up(library: Library, a: State, b: State) -> State:
    """The values of `b` at each stored entry of `a`."""
    made = _run_on_two(entries.LOOK_UP, library, a, b)
    return Computed(a.root.device, library, made, a.shape, a)


def cast(library: Library, a: State, *, dtype: np.dtype) -> State:
    return _map(entries.cast(dtype), library, a)


def scale(library: Library, a: State, factor: Any, *, symbol: str = "*") -> State:
    """Multiplies or divides by a Python number, or by an array that broadcasts to the matrix."""
    if isinstance(factor, int | float | complex):
        is_complex = isinstance(factor, complex)
        parts = (factor.real, factor.imag) if is_complex else (float(factor.real),)
        return _map(entries.scale_by_number(symbol, is_complex), library, a, *parts)
    rows, cols = (1, 1, *factor.shape)[-2:]
    return _map(entries.scale_by_array(symbol, rows != 1, cols != 1), library, a, factor)


def absolute(library: Library, a: State) -> State:
    return _choose(entries.ABSOLUTE, library, a)


def power(library: Library, a: State, *, exponent: float) -> State:
    # `pow` may miss an integer's power. Beyond these counts, f64 is exact only for 0, 1 and -1.
    count = int(exponent) if exponent in range(1, 53) else None
    return _choose(entries.power(count), library, a, exponent)


def mask_diagonal(library: Library, a: State, *, k: int) -> State:
    return _map(entries.MASK_DIAGONAL, library, a, k)


def compare(library: Library, a: State, *, symbol: str, number: complex) -> State:
    return _choose(entries.compare(symbol), library, a, float(number.real), float(number.imag))


def keep(library: Library, a: State, *, mask: Any) -> State:
    """The mask is a contiguous bool vector."""
    return _choose(entries.FILTER, library, a, mask)


def sort(library: Library, a: State) -> State:
    """Any matrix as CSR, with its repeated entries."""
    return _remake(entries.SORT, library, a, a.shape[0])


def merge_repeats(library: Library, a: State) -> State:
    return _remake(entries.MERGE_REPEATS, library, a, a.shape[0])


def gather(library: Library, a: State, *, rows: Any) -> State:
    """Some rows of a CSR matrix: a range, or a vector of signed integers."""
    if isinstance(rows, range):
        step = rows.step if len(rows) > 1 else 1
        return _remake(entries.GATHER_RANGE, library, a, len(rows), rows.start, step, len(rows))
    return _remake(entries.GATHER_LISTED, library, a, rows.shape[0], rows)


def add_up(library: Library, a: State, *, axis: int | None) -> Any:
    op = entries.TOTAL if axis is None else entries.LINE_SUMS[axis]
    return run_plain(op, a.describe(), None, library)


def add_diagonal(library: Library, a: State, *, k: int, axis: int) -> Any:
    """The sums along an axis of only the entries on one diagonal."""
    return add_up(library, mask_diagonal(library, a, k=k), axis=axis)


def to_dense(library: Library, a: State) -> Any:
    matrix = a.describe()
    home = OWN if library.copies_to(matrix.device) else library
    out = home.empty(a.shape, matrix.dtype, matrix.device)
    if 0 not in a.shape:
        run_plain(entries.TO_DENSE, matrix, out)
    return out if home is library else out.download()
