"""A Mask of a BlockMask of FlexAttention. Its function is called only in its partial blocks."""

import re
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from sparse_gpu._ops.masks import SIDE, Mask, Parts

# The tiles whose pairs the function gets at once.
_TILES_AT_ONCE = 2048
_PARTIAL, _FULL = 1, 2


def convert(blocks: Any) -> Mask:
    shape, (height, width) = tuple(blocks.seq_lengths), blocks.BLOCK_SIZE
    kinds = _list_blocks(blocks.kv_num_blocks, blocks.kv_indices, shape[1], width) * _PARTIAL
    if blocks.full_kv_num_blocks is not None:
        full = _list_blocks(blocks.full_kv_num_blocks, blocks.full_kv_indices, shape[1], width)
        kinds = torch.maximum(kinds, full * _FULL)
    most, least = (it * _reduce(kinds * it, shape, (height, width)) for it in (1, -1))
    tiles = torch.where(least == _FULL, -1, 0).int()
    wanted = ((most > 0) & (least != _FULL)).nonzero()
    words = [_evaluate(blocks, kinds, it) for it in wanted.split(_TILES_AT_ONCE) if len(it)]
    bitmaps = torch.cat([wanted.new_empty(0, SIDE), *words])

    is_full, is_empty = (bitmaps == -1).all(1), (bitmaps == 0).all(1)
    is_cut = ~(is_full | is_empty)
    tiles[wanted.unbind(1)] = torch.where(is_cut, is_cut.cumsum(0), -is_full.long()).int()
    parts = Parts(None, None, tiles, bitmaps[is_cut])
    return Mask(parts, (shape[0], shape[1]), exact=_find_read(blocks) if len(wanted) else ())


def _find_read(blocks: Any) -> tuple[int, ...]:
    """Of the batch member and the head, those that the function reads."""
    places = [blocks.kv_indices.new_zeros((), dtype=torch.int64) for _ in range(4)]
    read: set[int] = set()

    class Watch(TorchFunctionMode):
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            # `and_masks` and `noop_mask` start from the member's `new_ones`.
            if not re.fullmatch(r"new_\w+|\w+_like|__get__", func.__name__):
                leaves = tree_leaves((args, kwargs))
                read.update(dim for dim in (0, 1) if any(it is places[dim] for it in leaves))
            return func(*args, **kwargs or {})

    with Watch():
        blocks.mask_mod(*places)
    return tuple(read)


def _list_blocks(counts: Tensor, indices: Tensor, length: int, width: int) -> Tensor:
    """1 for each block that is listed, and 0 for the others."""
    across, places = -(-length // width), torch.arange(indices.shape[-1], device=indices.device)
    listed = torch.where(places < counts[..., None], indices.long().clamp(0, across), across)
    table = indices.new_zeros(*indices.shape[:-1], across + 1).scatter_(-1, listed, 1)
    return table[..., :across].reshape((1, 1, *table.shape[:-1], across)[-4:])


def _reduce(kinds: Tensor, shape: tuple[int, ...], sizes: tuple[int, int]) -> Tensor:
    """For each tile, the largest of the blocks that it meets."""
    for dim, length, size in zip((2, 3), shape, sizes, strict=True):
        starts = torch.arange(0, length, SIDE, device=kinds.device)
        last = (starts + SIDE - 1).clamp(max=length - 1) // size
        met = (torch.minimum(starts // size + it, last) for it in range(-(-SIDE // size) + 1))
        kinds = torch.stack([kinds.index_select(dim, it) for it in met]).amax(0)
    return kinds


def _evaluate(blocks: Any, kinds: Tensor, tiles: Tensor) -> Tensor:
    """The bitmaps of some tiles, each of which is given as its four coordinates."""
    within = torch.arange(SIDE, device=tiles.device)
    member, head, down, across = tiles.unbind(1)
    # A tile's edge repeats the last row or column, which the op leaves out.
    rows, columns = (
        (tile[:, None] * SIDE + within).clamp(max=length - 1)
        for tile, length in zip((down, across), blocks.seq_lengths, strict=True)
    )
    over_pairs = torch.vmap(
        torch.vmap(blocks.mask_mod, (None, None, None, 0)), (None, None, 0, None)
    )
    passes = torch.vmap(over_pairs)(member, head, rows, columns)
    height, width = blocks.BLOCK_SIZE
    kind = kinds[
        member[:, None, None],
        head[:, None, None],
        rows[..., None] // height,
        columns[:, None] // width,
    ]
    is_set = (kind == _FULL) | ((kind == _PARTIAL) & passes.to(tiles.device, torch.bool))
    return (is_set.long() << within).sum(2)
