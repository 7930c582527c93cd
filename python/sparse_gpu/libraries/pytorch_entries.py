"""The entries of a PyTorch sparse tensor of any layout and rank."""

import math

import numpy as np
import torch

from sparse_gpu._core import InputError
from sparse_gpu._core.storage import Entries


def list_entries(tensor: torch.Tensor) -> Entries:
    """Reads the arrays with NumPy, since PyTorch's conversions trust the indices."""
    shape, dense = tuple(tensor.shape), tensor.dense_dim()
    if tensor.layout is torch.sparse_coo:
        values = _to_numpy(tensor._values())
        places = [*tensor._indices().numpy()]
    else:
        values = _to_numpy(tensor.values())
        places = _list_compressed(tensor, shape[: len(shape) - dense - 2])

    # Each of those places holds a block, or an array of the dense dimensions, or both.
    has_blocks = tensor.layout in (torch.sparse_bsr, torch.sparse_bsc)
    inner = values.shape[values.ndim - dense - 2 * has_blocks :]
    count, each = values.size // max(math.prod(inner), 1), math.prod(inner)
    places = [it.repeat(each) for it in places]
    within = [np.tile(it.ravel(), count) for it in np.indices(inner)]
    if has_blocks:
        for at, side in zip((-2, -1), inner, strict=False):
            places[at] = places[at].astype(np.int64) * side + within.pop(0)
    return Entries(shape, [*places, *within], values.ravel())


def _list_compressed(tensor: torch.Tensor, batch: tuple[int, ...]) -> list[np.ndarray]:
    by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
    offsets = (tensor.crow_indices() if by_rows else tensor.ccol_indices()).numpy()
    minor = (tensor.col_indices() if by_rows else tensor.row_indices()).numpy()
    lengths, count = np.diff(offsets), minor.shape[-1]
    if offsets[..., 0].any() or (lengths < 0).any() or (offsets[..., -1] != count).any():
        raise InputError(f"the offsets must ascend from 0 to {count}")
    *members, major = (
        it.ravel().repeat(lengths.ravel()) for it in np.indices((*batch, lengths.shape[-1]))
    )
    return [*members, *((major, minor.ravel()) if by_rows else (minor.ravel(), major))]


def _to_numpy(values: torch.Tensor) -> np.ndarray:
    is_narrow = values.is_floating_point() and values.element_size() < 4
    array: np.ndarray = (values.float() if is_narrow else values).numpy(force=True)
    return array
