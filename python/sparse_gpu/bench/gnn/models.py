"""The models of `gnn`, as a user of PyG who cares for speed would write them."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

_HEADS = 8


def _attention(kind: Any, inputs: int, outputs: int, is_last: bool, **options: Any) -> Any:
    heads = 1 if is_last else _HEADS
    return kind(inputs, outputs // heads, heads=heads, **options)


# The graphs have their loops, which PyG would otherwise add in each layer and step.
_LAYERS: dict[str, Callable[[int, int, bool], Any]] = {
    "gcn": lambda inputs, outputs, _: nn.GCNConv(inputs, outputs, cached=True),
    "sage": lambda inputs, outputs, _: nn.SAGEConv(inputs, outputs),
    "sage-max": lambda inputs, outputs, _: nn.SAGEConv(inputs, outputs, aggr="max"),
    "gat": partial(_attention, nn.GATConv, add_self_loops=False),
    "gatv2": partial(_attention, nn.GATv2Conv, add_self_loops=False),
    "transformer": partial(_attention, nn.TransformerConv),
}


class Network(torch.nn.Module):
    """Layers of one kind, with a ReLU between each two."""

    def __init__(self, kind: str, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(
            _LAYERS[kind](*pair, at == len(widths) - 2) for at, pair in enumerate(pairwise(widths))
        )

    def forward(self, x: Tensor, edges: Tensor, groups: Tensor | None, count: int) -> Tensor:
        """The scores of the first `count` nodes, or their mean in each of `count` groups."""
        for at, layer in enumerate(self.layers):
            x = self.run_layer(layer, x.relu() if at else x, edges)
        if groups is not None:
            return nn.global_mean_pool(x, groups, count)
        return x if count == x.shape[0] else x[:count]

    def run_layer(self, layer: Any, x: Tensor, edges: Tensor) -> Tensor:
        return layer(x, edges)
