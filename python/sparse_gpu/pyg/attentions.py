"""The layers that weigh their neighbours by a softmax."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch_geometric.utils import add_self_loops, remove_self_loops

from sparse_gpu import InputError
from sparse_gpu._ops.scored import WIDEST_HEAD, Scoring
from sparse_gpu.pyg.conditions import Declined, find_reduction, is_plain
from sparse_gpu.pyg.dense import Map, lower, project, read_map
from sparse_gpu.pyg.edges import Edges, read_features
from sparse_gpu.pyg.matrices import Layout
from sparse_gpu.pyg.memory import unwrap
from sparse_gpu.pyg.products import Graph, attend, find_graph


def gat(
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
) -> Tensor:
    x, other = read_features(layer, x)
    edges = Edges(layer, edge_index, x, other, size, None)
    _require_attention(layer, bool(return_attention_weights))
    has_edge_terms = edge_attr is not None and layer.lin_edge is not None
    if has_edge_terms and (edges.is_adjacency or not is_plain(edge_attr)):
        raise Declined("edge_attr is not a tensor beside an edge_index")
    if other is None and layer.add_self_loops and not is_plain(edge_index):
        raise Declined("the targets have no features, and their number depends on the new loops")

    residual = None if layer.res is None or other is None else read_map(layer.res, other)
    is_shared = layer.lin is not None
    sender = read_map(layer.lin if is_shared else layer.lin_src, x)
    receiver = sender
    if other is not None and not (is_shared and other is x):
        receiver = read_map(layer.lin if is_shared else layer.lin_dst, other)
    vectors = layer.att_src, layer.att_dst
    if has_edge_terms:
        edge_attr = edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr
        edge_map = read_map(layer.lin_edge, edge_attr)
    if sender[1] is not None or receiver[1] is not None:
        raise Declined("one of its linear maps has been given a bias")

    graph = _find_graph(edges, layer.add_self_loops)
    rest = [] if residual is None else [residual]
    if other is x:
        # One small product gives the terms of both ends.
        both = torch.cat([_fold(sender, vectors[0]), _fold(receiver, vectors[1])])
        v, terms, *skips = project(lower(x), [sender, (both, None), *rest])
        k, q = terms.chunk(2, dim=1)
    else:
        v, k = project(lower(x), [sender, (_fold(sender, vectors[0]), None)])
        if other is None:
            q, skips = k.new_zeros(edges.targets, layer.heads), []
        else:
            q, *skips = project(lower(other), [(_fold(receiver, vectors[1]), None), *rest])
    bias = None
    if has_edge_terms:
        bias = linear(_arrange(layer, edges, edge_attr), _fold(edge_map, layer.att_edge)).T
    out = _attend(layer, graph, q, k, v, "gat", layer.negative_slope, None, bias)
    return _finish(layer, out, skips, vectors[0])


def gatv2(
    layer: Any, x: Any, edge_index: Any, edge_attr: Any = None, return_attention_weights: Any = None
) -> Tensor:
    x, other, edges = _read_both_ends(layer, x, edge_index, edge_attr)
    _require_attention(layer, bool(return_attention_weights))
    rest = [] if layer.res is None else [read_map(layer.res, other)]
    sender = read_map(layer.lin_l, x)
    receiver = sender if other is x and layer.share_weights else read_map(layer.lin_r, other)
    graph, vector = _find_graph(edges, layer.add_self_loops), layer.att
    if other is not x:
        v, (q, *skips) = linear(x, *sender), project(lower(other), [receiver, *rest])
    elif layer.share_weights:
        v, *skips = project(lower(x), [sender, *rest])
        q = v
    else:
        v, q, *skips = project(lower(x), [sender, receiver, *rest])
    out = _attend(layer, graph, q, v, v, "gatv2", layer.negative_slope, vector[0], None)
    return _finish(layer, out, skips, vector)


def transformer(
    layer: Any, x: Any, edge_index: Any, edge_attr: Any = None, return_attention_weights: Any = None
) -> Tensor:
    x, other, edges = _read_both_ends(layer, x, edge_index, edge_attr)
    _require_attention(layer, isinstance(return_attention_weights, bool))
    if layer.lin_edge is not None:
        raise Declined("it adds the edges' features to those of the nodes")
    query = read_map(layer.lin_query, other)
    senders = [read_map(layer.lin_key, x), read_map(layer.lin_value, x)]
    receivers = [query, read_map(layer.lin_skip, other)] if layer.root_weight else [query]
    graph = _find_graph(edges, False)
    if other is x:
        k, v, q, *skips = project(lower(x), [*senders, *receivers])
    else:
        (k, v), (q, *skips) = project(lower(x), senders), project(lower(other), receivers)
    out = _attend(layer, graph, q, k, v, "dot", 0.0, None, None)
    dtype = _score_type(out, out)
    if not skips:
        return out.to(dtype)
    (skip,) = skips
    if layer.lin_beta is None:
        return skip.add_(out).to(dtype)
    out = out.to(dtype)
    share = layer.lin_beta(torch.cat([out, skip, out - skip], dim=1)).sigmoid()
    return torch.addcmul(out, share, skip - out)


def _read_both_ends(
    layer: Any, x: Any, edge_index: Any, edge_attr: Any
) -> tuple[Tensor, Tensor, Edges]:
    x, other = read_features(layer, x)
    if other is None:
        raise InputError("it needs the features of the targets too")
    if edge_attr is not None:
        raise Declined("it adds the edges' features to those of the nodes")
    return x, other, Edges(layer, edge_index, x, other, None, None)


def _require_attention(layer: Any, returns_weights: bool) -> None:
    if returns_weights:
        raise Declined("it returns the attention weights")
    if find_reduction(layer) != "sum":
        raise Declined("its aggregation is not a sum")
    if layer.out_channels > WIDEST_HEAD:
        raise Declined(f"its heads are wider than {WIDEST_HEAD}")
    if layer.training and layer.dropout >= 1:
        raise Declined("its dropout keeps nothing")
    if layer._decomposed_layers > 1:
        raise Declined("it has decomposed_layers, which changes its scores")


def _find_graph(edges: Edges, loops: bool) -> Graph:
    layout = Layout(edges.targets, edges.sources, edges.is_reversed, loops, loops)
    return find_graph(edges.index, layout)


def _fold(features: Map, vectors: Tensor) -> Tensor:
    """The weight that takes an input straight to each head's term of the score."""
    _, heads, width = vectors.shape
    return (features[0].view(heads, width, -1) * vectors.view(heads, width, 1)).sum(1)


def _arrange(layer: Any, edges: Edges, edge_attr: Tensor) -> Tensor:
    """The edges' features in the order of the matrix's entries."""
    if edge_attr.shape[0] != (count := edges.index.shape[1]):
        raise InputError(f"there are {count} edges, but edge_attr has {edge_attr.shape[0]} rows")
    if not layer.add_self_loops:
        return edge_attr
    nodes = min(edges.sources, edges.targets)
    index, edge_attr = remove_self_loops(unwrap(edges.index), edge_attr)
    return add_self_loops(index, edge_attr, layer.fill_value, nodes)[1]


def _attend(
    layer: Any,
    graph: Graph,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    score: str,
    slope: float,
    weights: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    """The operands and the result have a row for each node, with the heads side by side."""
    heads, is_same = layer.heads, k is v
    q, v = _split(q, heads), _split(v, heads)
    k = v if is_same else _split(k, heads)
    dropout = float(layer.dropout) if layer.training else 0.0
    scale = layer.out_channels**-0.5 if score == "dot" else 1.0
    how = Scoring(score, scale, float(slope), dropout)
    out = attend(graph, q, k, v, weights, bias, how).transpose(0, 1)
    return out.flatten(1) if layer.concat else out.mean(1)


def _split(x: Tensor, heads: int) -> Tensor:
    return x.view(x.shape[0], heads, x.shape[1] // heads).transpose(0, 1)


def _finish(layer: Any, out: Tensor, skips: Sequence[Tensor], vectors: Tensor) -> Tensor:
    dtype, bias = _score_type(out, vectors), layer.bias
    if skips:
        out = skips[0].add_(out)
    return (out if bias is None else out + bias).to(dtype)


def _score_type(features: Tensor, vectors: Tensor) -> torch.dtype:
    """The type of PyG's scores, and so of its result. On a GPU, autocast adds them up in f32."""
    dtype = torch.promote_types(features.dtype, vectors.dtype)
    if features.is_cuda and torch.is_autocast_enabled("cuda"):
        return torch.promote_types(dtype, torch.float32)
    return dtype
