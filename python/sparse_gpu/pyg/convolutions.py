"""The layers that aggregate their neighbours' features with no attention."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import linear
from torch_geometric import EdgeIndex
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from sparse_gpu.pyg.conditions import Declined, find_reduction, require_features
from sparse_gpu.pyg.dense import Map, lower, lowered_type, project, read_map
from sparse_gpu.pyg.edges import Edges, read_features
from sparse_gpu.pyg.matrices import GRAPHS, Layout, Scaling, recall_weights
from sparse_gpu.pyg.memory import mark_private, unwrap
from sparse_gpu.pyg.normalization import normalize
from sparse_gpu.pyg.passing import PassingGraph, combine_passing, find_passing
from sparse_gpu.pyg.products import Graph, aggregate, find_graph

# A graph, and the values for it if they are not its own.
_Weighted = tuple[Graph | PassingGraph, Tensor | None]
# The reductions that commute with a linear map.
_LINEAR = ("sum", "mean")


def gcn(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    require_features(x)
    reduce = find_reduction(layer)
    weight, _ = read_map(layer.lin, x)
    edges, fill = _read_normalized(layer, x, edge_index, edge_weight, layer.improved, reduce)
    bias, lowered = layer.bias, lower(x)
    graph, values = _weigh(edges, lowered.dtype, reduce, fill)
    # With equal costs, mapping first spares the memory of the aggregated features.
    if reduce in _LINEAR and _excess_of_aggregating_first(x, weight) < 0:
        out = linear(aggregate(graph, lowered, values, reduce), weight, bias)
    else:
        out = aggregate(graph, linear(lowered, weight), values, reduce)
        if bias is not None:
            out = out.add_(bias) if out.dtype == bias.dtype else out + bias
    dtype = _promote(out, edges, x, fill)
    return out.to(dtype if bias is None else torch.promote_types(dtype, bias.dtype))


def appnp(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    require_features(x)
    reduce = find_reduction(layer)
    drops = layer.training and layer.dropout > 0
    if not isinstance(layer.alpha, (int, float)):
        raise Declined("its alpha is not a number")
    edges, fill = _read_normalized(layer, x, edge_index, edge_weight, False, reduce)
    if drops and (edges.is_adjacency or (fill is None and edges.weights is None)):
        raise Declined("its dropout has no edge_weight to act on")
    if layer.K < 1:
        return x
    x = x.to(_promote(x, edges, x, fill))
    graph, values = _weigh(edges, x.dtype, reduce, fill, explicit=drops)
    start = x * layer.alpha
    for _ in range(layer.K):
        if drops:
            values = functional.dropout(values, layer.dropout)
        x = torch.add(start, aggregate(graph, x, values, reduce), alpha=1 - layer.alpha)
    return x


def sage(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor:
    x, roots = read_features(layer, x)
    edges = Edges(layer, edge_index, x, roots, size, None)
    reduce = _find_reduction(layer, edges)
    first = read_map(layer.lin, x) if layer.project else None
    neighbours = read_map(layer.lin_l, x)
    root = read_map(layer.lin_r, roots) if layer.root_weight and roots is not None else None
    if first is not None:
        x = linear(x, *first).relu_()
    out = _combine(edges, reduce, x, neighbours, roots, root)
    return functional.normalize(out, dim=-1) if layer.normalize else out


def graph_conv(
    layer: Any, x: Any, edge_index: Any, edge_weight: Any = None, size: Any = None
) -> Tensor:
    x, roots = read_features(layer, x)
    edges = Edges(layer, edge_index, x, roots, size, edge_weight)
    reduce = _find_reduction(layer, edges)
    is_sorted = isinstance(edge_index, EdgeIndex) and edge_index.is_sorted_by_col
    if is_sorted and (edges.is_reversed or reduce not in _LINEAR):
        # There PyG has a product of its own, which ignores the flow and breaks ties otherwise.
        raise Declined("PyG has its own product for this sorted EdgeIndex")
    neighbours = read_map(layer.lin_rel, x)
    root = None if roots is None else read_map(layer.lin_root, roots)
    return _combine(edges, reduce, x, neighbours, roots, root)


def gin(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor:
    x, roots = read_features(layer, x)
    edges = Edges(layer, edge_index, x, roots, size, None)
    reduce = _find_reduction(layer, edges)
    graph, values = _weigh(edges, x.dtype, reduce)
    out = aggregate(graph, x, values, reduce)
    return layer.nn(out if roots is None else torch.addcmul(out, roots, layer.eps + 1))


def _find_reduction(layer: Any, edges: Edges) -> str:
    reduce = find_reduction(layer)
    if edges.is_adjacency and not (layer.fuse and reduce in _LINEAR):
        raise Declined("a sparse adj_t needs the aggregation 'sum' or 'mean'")
    return reduce


def _combine(
    edges: Edges, reduce: str, x: Tensor, neighbours: Map, roots: Tensor | None, root: Map | None
) -> Tensor:
    """One map of the aggregated neighbours, plus another of each node itself."""
    weight, bias = neighbours
    is_linear, is_same = reduce in _LINEAR, roots is x
    # Mapping first brings a NaN on a node without edges into the map's gradient. So a map that
    # learns comes first only where the root's gradient has that NaN anyway.
    learns = torch.is_grad_enabled() and weight.requires_grad
    maps_first = (
        is_linear
        and edges.targets >= edges.sources
        and _excess_of_aggregating_first(x, weight) > 0
        and (not learns or (is_same and root is not None and root[0].requires_grad))
    )
    # Rounding before a maximum would make ties, which share the gradient.
    if is_linear or not (x.requires_grad or edges.weights is not None):
        x = lower(x)
    elif edges.weights is not None:
        x = x.to(torch.promote_types(x.dtype, edges.weights.dtype))
    graph, values = _weigh(edges, x.dtype, reduce)
    if (
        maps_first
        and type(graph) is PassingGraph
        and not x.requires_grad
        and torch.is_grad_enabled()
    ):
        # PyG's backward pass needs no edges here, so the user may refill them before it.
        graph = graph._replace(index=graph.index.clone())
    if root is None or roots is None:
        if not maps_first:
            return linear(aggregate(graph, x, values, reduce), weight, bias)
        out = aggregate(graph, linear(x, weight), values, reduce)
        return out if bias is None else out.add_(bias)

    if root[1] is not None:
        bias = root[1] if bias is None else bias + root[1]
    own = root[0], bias
    if is_same and type(graph) is PassingGraph and weight.requires_grad and root[0].requires_grad:
        return combine_passing(graph, x, reduce == "mean", maps_first, weight, *own)
    if maps_first:
        if is_same:
            x, out = project(x, [(weight, None), own])
        else:
            x, out = linear(x, weight), linear(roots, *own)
        return out.add_(aggregate(graph, x, values, reduce))
    if is_same and x.dtype == lowered_type(x):
        out, x = project(x, [own], keeps=True)
    else:
        out = linear(roots, *own)
    return out.addmm_(lower(aggregate(graph, x, values, reduce)), lower(weight).T)


def _excess_of_aggregating_first(x: Tensor, weight: Tensor) -> int:
    """How many more columns cross the edges, in both passes, than if `x` is mapped first."""
    outputs, inputs = weight.shape
    if torch.is_grad_enabled() and weight.requires_grad and not x.requires_grad:
        return inputs - 2 * outputs
    return inputs - outputs


def _read_normalized(
    layer: Any, x: Tensor, edge_index: Any, weights: Any, improved: bool, reduce: str
) -> tuple[Edges, float | None]:
    """The edges of GCNConv or APPNP and, if they are yet to be normalised, a new loop's weight."""
    if layer.normalize and layer._cached_edge_index is not None:
        edge_index, weights = layer._cached_edge_index
    edges = Edges(layer, edge_index, x, x, None, weights)
    _find_reduction(layer, edges)
    if not layer.normalize or layer._cached_edge_index is not None:
        return edges, None
    if layer.cached:
        edge_index, weights = _fill_cache(layer, x, edge_index, weights, edges, improved)
        return Edges(layer, edge_index, x, x, None, weights), None
    if not layer.add_self_loops:
        return edges, 0.0
    if reduce != "sum":
        raise Declined("it adds self loops, and its aggregation is not a sum")
    # PyG takes no notice of `improved` on edges without weights.
    return edges, 2.0 if improved and edges.weights is not None else 1.0


def _fill_cache(
    layer: Any, x: Tensor, edge_index: Any, weights: Any, edges: Edges, improved: bool
) -> tuple[Tensor, Tensor | None]:
    """Fills a layer's own cache as PyG does. Layers with the same graph share what is in it."""
    options = x.shape[0], improved, layer.add_self_loops, layer.flow, x.dtype
    derived: dict[object, Any] = {}
    # Without loops the result holds the user's edges, and would keep them alive.
    if (
        layer.add_self_loops
        and not (torch.compiler.is_dynamo_compiling() or torch.is_inference_mode_enabled())
        and not (edges.is_adjacency or (weights is not None and weights.requires_grad))
    ):
        derived = recall_weights(GRAPHS.recall(edge_index), weights).derived
    if options not in derived:
        derived[options] = gcn_norm(edge_index, weights, *options)
        for made in derived[options]:
            if made is not None and made is not edge_index:
                mark_private(made)
    layer._cached_edge_index = derived[options]
    return derived[options]


def _weigh(
    edges: Edges, dtype: torch.dtype, reduce: str, fill: float | None = None, explicit: bool = False
) -> _Weighted:
    """The graph with its weights, for features of this type. A `fill` normalises them."""
    index, weights = edges.index, edges.weights
    layout = Layout(edges.targets, edges.sources, edges.is_reversed, bool(fill))
    if weights is None and fill is None:
        return find_passing(index, layout, dtype, reduce) or find_graph(index, layout), None
    may_change = edges.is_adjacency or (weights is not None and weights.requires_grad)
    if reduce == "sum" and not (explicit or may_change):
        scaling = Scaling(dtype, fill is not None, fill or 0.0)
        return find_graph(index, layout, weights, scaling), None
    graph = find_graph(index, layout)
    if fill is None:
        return graph, weights
    index, wide = unwrap(index), torch.promote_types(dtype, torch.float32)
    weights = index.new_ones(index.shape[1], dtype=wide) if weights is None else weights.to(wide)
    replaces = not edges.is_adjacency
    return graph, normalize(index, weights, edges.targets, edges.is_reversed, fill, replaces)


def _promote(features: Tensor, edges: Edges, x: Tensor, fill: float | None) -> torch.dtype:
    """The type of PyG's messages, which are these features times the edges' weights."""
    if edges.is_adjacency or (edges.weights is None and fill is None):
        return features.dtype
    weights = x if edges.weights is None else edges.weights
    return torch.promote_types(features.dtype, weights.dtype)
