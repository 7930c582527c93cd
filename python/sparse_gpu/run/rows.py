"""One order for the entries of every sparse format."""

from typing import Any

import numpy as np


class SortedRows:
    """The entries of a SciPy array of any rank, row by row. A row is along the last dimension."""

    def __init__(self, tensor: Any) -> None:
        self.shape: tuple[int, ...] = tensor.shape
        coo = tensor.tocoo(copy=True)
        coo.sum_duplicates()
        order = np.lexsort(coo.coords[::-1])
        self.coordinates, self.values = np.stack(coo.coords, axis=1)[order], coo.data[order]

    def count_in_row(self, row: list[int]) -> int:
        return int((self.coordinates[:, :-1] == row).all(axis=1).sum())

    def position(self, entry: int) -> list[int]:
        return [int(it) for it in self.coordinates[entry]]
