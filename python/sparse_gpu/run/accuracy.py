"""How far a result is from its reference."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sparse_gpu._core.elements import float_range, is_exact, to_standard
from sparse_gpu.run.rows import SortedRows


class Difference(NamedTuple):
    error: float
    where: str = ""  # the worst place, in words


def compare(result: Any, reference: Any, scale: Any, element: str) -> Difference:
    """Returns the largest |result - reference| / scale, element by element.

    `scale` is the same computation on absolute values, which bounds the rounding error however
    the terms cancel. Without one that fits, |reference| serves. Integers must be equal.
    """
    result, reference, scale = (
        SortedRows(value) if issparse(value) else value for value in (result, reference, scale)
    )
    if mismatch := _structure_mismatch(result, reference):
        return Difference(np.inf, mismatch)
    if scale is None or _structure_mismatch(scale, reference):
        scale = reference
    found, expected = _flat(result), _flat(reference)
    differing = np.flatnonzero((found != expected) & ~(np.isnan(found) & np.isnan(expected)))
    if not differing.size:
        return Difference(0.0)

    found, expected = found[differing], expected[differing]
    if is_exact(element):
        errors = np.full(differing.size, np.inf)
    else:
        with np.errstate(all="ignore"):
            # A scale that overflowed must not hide errors, nor one that underflowed invent them.
            bound = np.fmax(np.abs(_flat(scale)[differing]), np.abs(expected))
            wide = np.result_type(found, np.float64)
            errors = np.abs(found.astype(wide) - expected) / np.clip(bound, *float_range(element))
        errors[np.isnan(errors)] = np.inf
    worst = np.argmax(errors)
    position = _position(reference, int(differing[worst]))
    return Difference(
        float(errors[worst]), f"{found[worst]!s} instead of {expected[worst]!s} at {position}"
    )


def _flat(value: Any) -> np.ndarray:
    return to_standard(value.values if isinstance(value, SortedRows) else value).ravel()


def _position(value: Any, flat_index: int) -> list[int]:
    if isinstance(value, SortedRows):
        return value.position(flat_index)
    return [int(i) for i in np.unravel_index(flat_index, value.shape)]


def _structure_mismatch(value: Any, reference: Any) -> str | None:
    if value.shape != reference.shape:
        return f"the shape {value.shape} instead of {reference.shape}"
    if not isinstance(value, SortedRows):
        return None
    shared = min(value.values.size, reference.values.size)
    wrong = (value.coordinates[:shared] != reference.coordinates[:shared]).any(axis=1)
    entry = int(np.argmax(wrong)) if wrong.any() else shared
    positions = [it.position(entry) for it in (value, reference) if entry < it.values.size]
    if not positions:
        return None
    row = min(positions)[:-1]
    found, expected = value.count_in_row(row), reference.count_in_row(row)
    if found == expected:
        return f"an entry at {positions[0]} instead of {positions[1]}"
    where = f" in row {' of matrix '.join(map(str, reversed(row)))}" if row else ""
    return f"{found} entries instead of {expected}{where}"
