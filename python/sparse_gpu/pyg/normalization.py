"""The symmetric normalisation of GCN, in steps whose sizes do not depend on the edges."""

import torch
from torch import Tensor


def normalize(
    index: Tensor, weights: Tensor, nodes: int, is_reversed: bool, fill: float, replaces: bool
) -> Tensor:
    """A value for each edge, and then one for a new loop at each node unless `fill` is 0.

    With `replaces`, a loop that is among the edges gives its weight to the new one and keeps none.
    """
    sources, targets = (index[1], index[0]) if is_reversed else (index[0], index[1])
    loops = None
    if fill:
        # The last place takes the weights of all the other edges.
        loops = weights.new_full((nodes + 1,), fill)
        if replaces:
            is_loop = sources == targets
            loops = loops.index_put((torch.where(is_loop, targets, nodes),), weights)
            weights = weights.masked_fill(is_loop, 0)
        loops = loops[:nodes]
    degrees = (weights.new_zeros(nodes) if loops is None else loops).index_add(0, targets, weights)
    scales = degrees.pow(-0.5)
    scales = scales.masked_fill(scales == torch.inf, 0)
    values = scales.index_select(0, sources) * weights * scales.index_select(0, targets)
    return values if loops is None else torch.cat([values, scales * loops * scales])
