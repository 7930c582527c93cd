"""Pruned weights as plain tensors, which depend neither on a GPU nor on the kernels."""

from collections.abc import Mapping

import torch
from torch import Tensor

from sparse_gpu._core import InputError
from sparse_gpu._core.packed import Compressed, compress, pack
from sparse_gpu.libraries.pytorch import PYTORCH

# The names of each format's tensors. The last tells it from the others.
NAMES = {
    "2:4": ("values", "metadata"),
    "unstructured": ("values", "bitmap"),
    "blocks": ("values", "crow_indices", "col_indices"),
}
Parts = dict[str, Tensor]


def find_format(state: Mapping[str, Tensor], prefix: str) -> str | None:
    """That of the layer whose names start so, if the state has it compressed."""
    return next((it for it, names in NAMES.items() if prefix + names[-1] in state), None)


def split(dense: Tensor, format: str, block: int | None) -> Parts:
    if format == "2:4":
        return dict(zip(NAMES[format], compress(dense), strict=True))
    if format == "unstructured":
        kept = dense != 0
        bits = torch.nn.functional.pad(kept, (0, -kept.shape[1] % 8)).unflatten(1, (-1, 8))
        bitmap = (bits * _get_powers(dense)).sum(2, dtype=torch.uint8)
        return {"values": dense[kept], "bitmap": bitmap}
    assert block
    blocks = _view_blocks(dense.contiguous(), block)
    kept = (blocks != 0).any(3).any(2)
    offsets = torch.nn.functional.pad(kept.sum(1).cumsum(0), (1, 0))
    columns = kept.nonzero()[:, 1]
    return {"values": blocks[kept], "crow_indices": offsets.int(), "col_indices": columns.int()}


def join(parts: Parts, format: str, shape: tuple[int, int]) -> Tensor:
    """The dense weights, of parts that have been checked."""
    values = parts["values"].detach()
    if format == "2:4":
        return pack(Compressed(values, parts["metadata"])).unpack(PYTORCH)
    dense = values.new_zeros(shape)
    if format == "unstructured":
        return dense.masked_scatter_(_read_bits(parts["bitmap"], shape[1]), values)
    rows = torch.repeat_interleave(parts["crow_indices"].diff(), output_size=len(values))
    _view_blocks(dense, values.shape[1])[rows, parts["col_indices"]] = values
    return dense


def check(parts: Parts, format: str, shape: tuple[int, int]) -> None:
    def require(name: str, dtypes: tuple[torch.dtype, ...], *sizes: int) -> None:
        if (given := parts[name]).shape != sizes or given.dtype not in dtypes:
            dtype = given.dtype if given.dtype in dtypes else dtypes[0]
            raise InputError(
                f"{name} must be {sizes} of {dtype}, not {tuple(given.shape)} of {given.dtype}"
            )

    (rows, cols), values = shape, parts["values"]
    floats = torch.bfloat16, torch.float16, torch.float32, torch.float64
    if format == "2:4":
        require("values", floats[:2], rows, cols // 2)
        require("metadata", (torch.int16,), rows, -(-cols // 16))
    elif format == "unstructured":
        require("bitmap", (torch.uint8,), rows, -(-cols // 8))
        require("values", floats, int(_read_bits(parts["bitmap"], cols).sum()))
    else:
        side = values.shape[-1] if values.dim() == 3 else 0
        if side not in (16, 32, 64, 128) or rows % side or cols % side:
            raise InputError(f"values of the shape {tuple(values.shape)} are no blocks of {shape}")
        require("values", floats, len(values), side, side)
        require("crow_indices", (torch.int32, torch.int64), rows // side + 1)
        require("col_indices", (torch.int32, torch.int64), len(values))
        _check_indices(parts["crow_indices"], parts["col_indices"], cols // side)


def _check_indices(offsets: Tensor, columns: Tensor, across: int) -> None:
    if offsets[0] != 0 or offsets[-1] != len(columns) or (offsets.diff() < 0).any():
        raise InputError(f"crow_indices must rise from 0 to {len(columns)}")
    places = torch.repeat_interleave(offsets.diff()).long() * across + columns
    if ((columns < 0) | (columns >= across)).any() or (places.diff() <= 0).any():
        raise InputError(f"the col_indices of each row must rise, from 0 to below {across}")


def _get_powers(like: Tensor) -> Tensor:
    return (1 << torch.arange(8, device=like.device)).to(torch.uint8)


def _read_bits(bitmap: Tensor, cols: int) -> Tensor:
    return (bitmap[..., None] & _get_powers(bitmap) != 0).flatten(1)[:, :cols]


def _view_blocks(dense: Tensor, side: int) -> Tensor:
    rows, cols = dense.shape
    return dense.view(rows // side, side, cols // side, side).transpose(1, 2)
