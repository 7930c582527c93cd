"""A matrix's algebra in float64, on sorted lists of entries. It uses no library's sparse ops."""

import sys
from typing import Any, NamedTuple

import torch

from sparse_gpu.bench.accuracy import UNBOUNDED
from sparse_gpu.bench.algebra_forms import THRESHOLD

Tensor = Any


class Entries(NamedTuple):
    """A matrix as the row-major positions of its entries, and their values."""

    places: Tensor
    values: Tensor

    @staticmethod
    def of_csr(width: int, offsets: Tensor, columns: Tensor, values: Tensor) -> "Entries":
        return Entries(torch.repeat_interleave(offsets.long().diff()) * width + columns, values)


class Expected(NamedTuple):
    """A result, and the same of absolute values. A dense one has no `places`."""

    places: Tensor | None
    exact: Tensor
    scale: Tensor

    def measure(self, result: Entries | Tensor) -> float:
        """The error. A sparse result may have any order, and stored zeros anywhere."""
        if isinstance(result, Entries):
            places, result = _merge(result)[:2]
            assert places is not None
            kept = (result != 0) | torch.isin(places, self.places, assume_unique=True)
            places, result = places[kept], result[kept]
            if not torch.equal(places, self.places):
                return UNBOUNDED
        if self.exact.numel() == 0:
            return 0.0
        errors = (result.view(self.exact.shape) - self.exact).abs()
        errors /= self.scale.clamp_min(sys.float_info.min)
        return float(errors.nan_to_num(UNBOUNDED).max())


def _add_up(count: int, bins: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    wide = values.double()
    return tuple(wide.new_zeros(count).index_add_(0, bins, it) for it in (wide, wide.abs()))


def _merge(entries: Entries) -> Expected:
    places, bins = entries.places.unique(return_inverse=True)
    return Expected(places, *_add_up(len(places), bins, entries.values))


def expect(op: str, shape: tuple[int, int], a: Entries, b: Entries, factors: Tensor) -> Expected:
    """The matrices are sorted, and have no repeats."""
    rows, columns = a.places // shape[1], a.places % shape[1]
    if op in ("row-sums", "column-sums"):
        count, bins = (shape[0], rows) if op == "row-sums" else (shape[1], columns)
        return Expected(None, *_add_up(count, bins, a.values))
    if op == "add":
        return _merge(Entries(*map(torch.cat, zip(a, b, strict=True))))
    places, exact = a.places, a.values.double()
    if op == "multiply":
        found = torch.searchsorted(b.places, places).clamp_max(len(b.places) - 1)
        kept = b.places[found] == places
        places, exact = places[kept], (exact * b.values[found])[kept]
    elif op == "select":
        places, exact = places[exact > THRESHOLD], exact[exact > THRESHOLD]
    else:
        exact *= factors.view(-1)[rows]
    return Expected(places, exact, exact.abs())


def expect_mttkrp(rows: int, coordinates: Tensor, values: Tensor, b: Tensor, c: Tensor) -> Expected:
    exact = b.new_zeros((rows, b.shape[1]), dtype=torch.float64)
    scale = exact.clone()
    for (i, j, k), part in zip(coordinates.split(2**20, 1), values.split(2**20), strict=True):
        terms = part.double()[:, None] * b[j] * c[k]
        exact.index_add_(0, i, terms)
        scale.index_add_(0, i, terms.abs())
    return Expected(None, exact, scale)
