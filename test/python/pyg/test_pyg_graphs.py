"""A graph is converted once, a changed one is noticed, and a dropped one is freed."""

import copy
import gc
import weakref

import pytest
import torch
from helpers.graph_models import (
    EDGES,
    NODES,
    WIDTH,
    assert_close,
    assert_same,
    make_edges,
    make_features,
    randomize,
)
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import coalesce, to_torch_csr_tensor

from sparse_gpu import InputError, pyg
from sparse_gpu.pyg import matrices, passing
from sparse_gpu.pyg.memory import Memory

MODELS = {
    "GCN": lambda: nn.GCN(WIDTH, WIDTH, 3),
    "cached GCN": lambda: nn.GCN(WIDTH, WIDTH, 3, cached=True),
    "GraphSAGE": lambda: nn.GraphSAGE(WIDTH, WIDTH, 3),
    "GAT": lambda: nn.GAT(WIDTH, WIDTH, 3, heads=2),
}


@pytest.mark.parametrize("name", MODELS)
def test_one_conversion_serves_all_layers_and_steps(name, place, conversions):
    model, x, edges = randomize(MODELS[name](), place), make_features(place), make_edges(place)
    fast = assert_same(model, x, edges)
    assert_same(model, x, edges, fast=fast)
    assert conversions == [(NODES, NODES)]


def test_a_graph_is_converted_only_if_it_keeps_coming(place, conversions):
    fast, x = pyg.accelerate(MODELS["GraphSAGE"]().to(place)), make_features(place)
    for _ in range(5):
        fast(x, make_edges(place)).sum().backward()
    assert conversions == []
    edges = make_edges(place)
    for _ in range(5):
        fast(x, edges).sum().backward()
    assert conversions == [(NODES, NODES)]


def test_a_new_graph_gives_the_same_bits_in_deterministic_mode(place, conversions):
    fast, x = pyg.accelerate(nn.GINConv(torch.nn.Identity()).to(place)), make_features(place)
    edges = torch.randint(NODES, (2, 50_000), device=place)
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.equal(fast(x, edges), fast(x, edges.clone()))
    finally:
        torch.use_deterministic_algorithms(False)
    assert len(conversions) == 2


def test_a_bad_node_in_a_new_graph_is_an_error_by_the_next_step(place):
    fast, x = pyg.accelerate(MODELS["GraphSAGE"]().to(place)), make_features(place)
    edges = make_edges(place)
    edges[1, 9] = NODES
    with pytest.raises(InputError, match=rf"SAGEConv\): .*edge 9 has the target {NODES},"):
        assert fast(x, edges).isnan().all()
        fast(x, make_edges(place))
    assert fast(x, make_edges(place)).isfinite().all()


@pytest.mark.parametrize(("outputs", "root"), [(WIDTH, True), (1, True), (1, False)])
def test_constant_features_need_no_edges_in_the_backward_pass(outputs, root, place):
    layer = randomize(nn.SAGEConv(WIDTH, outputs, root_weight=root), place)
    x = make_features(place).detach()

    def penalize(model, edges):
        loss, parameters = model(x, edges).tanh().sum(), [*model.parameters()]
        edges.zero_()
        slopes = torch.autograd.grad(loss, parameters, create_graph=True)
        return torch.autograd.grad(sum(it.square().sum() for it in slopes), parameters)

    fast, edges = pyg.accelerate(copy.deepcopy(layer)), make_edges(place)
    assert_close(penalize(fast, edges.clone()), penalize(layer, edges))


@pytest.mark.parametrize("case", ["no root", "frozen root", "pair"])
def test_nan_on_a_node_without_edges_reaches_no_gradient(case, place):
    layer = randomize(nn.SAGEConv(WIDTH, 1, root_weight=case != "no root"), place)
    if case == "frozen root":
        layer.lin_r.requires_grad_(False)
    clean, edges = make_features(place).detach(), make_edges(place).clamp_min(1)
    x = clean.clone()
    x[0] = torch.nan

    def differentiate(model):
        loss = model((x, clean) if case == "pair" else x, edges)[1:].sum()
        return torch.autograd.grad(loss, [it for it in model.parameters() if it.requires_grad])

    expected = differentiate(layer)
    assert all(it.isfinite().all() for it in expected)
    assert_close(differentiate(pyg.accelerate(layer)), expected)


def test_constant_weights_are_normalised_once(place, monkeypatch):
    calls, normalize = [], matrices.normalize
    monkeypatch.setattr(matrices, "normalize", lambda *it: calls.append(1) or normalize(*it))
    model, weights = randomize(MODELS["GCN"](), place), torch.rand(EDGES).to(place)
    arguments = make_features(place), make_edges(place), weights
    assert_same(model, *arguments, fast=assert_same(model, *arguments))
    assert len(calls) == 1


CHANGES = {
    "copy_": lambda edges, new: edges.copy_(new),
    "a view": lambda edges, new: edges[1, :30].copy_(new[1, :30]),
    "data": lambda edges, new: setattr(edges, "data", new),
    "uncounted": lambda edges, new: edges.data.copy_(new),
    "fewer": lambda edges, new: edges.set_(new[:, :50].contiguous()),
}


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
@pytest.mark.parametrize("change", CHANGES)
def test_changed_edges_are_noticed(name, change, place):
    model, x, edges = randomize(MODELS[name](), place), make_features(place), make_edges(place)
    fast = assert_same(model, x, edges)
    CHANGES[change](edges, make_edges(place))
    assert_same(model, x, edges, fast=fast)


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32])
@pytest.mark.parametrize("start", [0, 1])
def test_any_one_uncounted_write_is_noticed(dtype, start, place):
    """The lengths and the starts give the digest each width of word."""
    for count in 1, 7, 700_001:
        tensor, memory = torch.zeros(start + count, dtype=dtype, device=place)[start:], Memory()
        for at in 0, count // 2, -1:
            entry = memory.recall(tensor)
            assert memory.recall(tensor) is entry
            tensor.data[at] += 1
            assert memory.recall(tensor) is not entry


def test_a_wrong_guess_raises_no_error_and_runs_no_module_twice(place):
    """The new edges have more loops, and so GAT has fewer entries."""
    model = randomize(nn.GATConv(WIDTH, 4, edge_dim=3), place)
    x, edges, features = make_features(place), make_edges(place), torch.rand(EDGES, 3).to(place)
    fast = assert_same(model, x, edges, features)
    edges.data[0, :20] = edges[1, :20]
    assert_same(model, x, edges, features, fast=fast)

    norm = torch.nn.BatchNorm1d(WIDTH)
    fast = pyg.accelerate(nn.GINConv(norm, aggr="max").to(place))
    for _ in range(2):
        fast(x, edges)
        edges.data.copy_(make_edges(place))
    assert norm.num_batches_tracked == 2


def test_a_write_within_an_edge_index_is_noticed(place):
    model, x, plain = randomize(MODELS["GCN"](), place), make_features(place), make_edges(place)
    edges = EdgeIndex(plain)
    fast = assert_same(model, x, edges)
    for written in plain, edges:
        written.copy_(make_edges(place))
        assert_same(model, x, edges, fast=fast)


def test_changed_weights_and_counts_of_nodes_are_noticed(place):
    model, edges = randomize(MODELS["GCN"](), place), make_edges(place)
    x, weights = make_features(place), torch.rand(EDGES).to(place)
    fast = assert_same(model, x, edges, weights)
    assert_same(model, x, edges, weights.square_(), fast=fast)
    weights.data.clamp_(0, 0.3)
    assert_same(model, x, edges, weights, fast=fast)
    assert_same(model, x, edges, weights + 1, fast=fast)
    assert_same(model, make_features(place, NODES + 4), edges, weights, fast=fast)


@pytest.mark.filterwarnings("ignore:Sparse .* (is in beta|implicitly disabled)")
def test_a_changed_adjacency_is_noticed(place, conversions):
    model, x = randomize(MODELS["GCN"](), place), make_features(place)
    edges = coalesce(make_edges(place))
    values = torch.rand(edges.shape[1]).to(place)
    adjacency = to_torch_csr_tensor(edges, values, size=NODES, is_coalesced=True)
    fast = assert_same(model, x, adjacency)
    adjacency.values().data.add_(1)
    assert_same(model, x, adjacency, fast=fast)
    assert len(conversions) == 1
    adjacency.col_indices().add_(1)
    assert_same(model, x, adjacency, fast=fast)


def test_a_cached_layer_keeps_its_first_graph_as_in_pyg(place):
    model, x = randomize(MODELS["cached GCN"](), place), make_features(place)
    fast = assert_same(model, x, make_edges(place))
    assert_same(model, x, make_edges(place), fast=fast)
    for it in model, fast:
        torch.manual_seed(2)
        it.reset_parameters()
    assert_same(model, x, make_edges(place), fast=fast)


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_inference_mode(name, place, conversions, monkeypatch):
    monkeypatch.setattr(passing, "USES_BEFORE_CONVERSION", 0)
    model, x, edges = randomize(MODELS[name](), place), make_features(place), make_edges(place)
    fast = pyg.accelerate(copy.deepcopy(model))
    with torch.inference_mode():
        assert_close([fast(x, edges)], [model(x, edges)])
        uncounted = make_edges(place)
        for _ in range(2):
            assert_close([fast(x, uncounted)], [model(x, uncounted)])
            uncounted.copy_(make_edges(place))
    assert_same(model, x, edges, fast=fast)
    assert len(conversions) == 3


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_nothing_outlives_the_graph(name, place, monkeypatch):
    made, describe = [], matrices.describe_edges

    def watch(index, *shape):
        pattern = describe(index, *shape)
        made.extend(map(weakref.ref, (pattern, pattern.derived["edges"].untyped_storage())))
        return pattern

    monkeypatch.setattr(matrices, "describe_edges", watch)
    monkeypatch.setattr(passing, "USES_BEFORE_CONVERSION", 0)
    fast, x = pyg.accelerate(MODELS[name]().to(place)), make_features(place)
    weights = torch.rand(EDGES).to(place)
    fast(x, make_edges(place), weights).sum().backward()  # What compiles may leave cycles.
    made.clear()
    gc.disable()
    try:
        edges = make_edges(place)
        fast(x, edges, weights).sum().backward()
        made.append(weakref.ref(edges.untyped_storage()))
        assert made[0]() is not None
        del edges
        assert [it() for it in made] == [None] * 3
    finally:
        gc.enable()


def test_the_backward_pass_outlives_the_graph(place):
    model, x, edges = randomize(MODELS["GAT"](), place), make_features(place), make_edges(place)
    loss = pyg.accelerate(copy.deepcopy(model))(x, edges.clone()).square().sum()
    gc.collect()
    expected = torch.autograd.grad(model(x, edges).square().sum(), x)
    assert_close(torch.autograd.grad(loss, x), expected)


@pytest.mark.parametrize("name", ["GCN", "GAT"])
@pytest.mark.parametrize(("row", "node", "role"), [(0, NODES, "source"), (1, -1, "target")])
def test_a_node_out_of_range_names_the_layer(name, row, node, role, place):
    fast, edges = pyg.accelerate(MODELS[name]().to(place)), make_edges(place)
    edges[row, 9] = node
    with pytest.raises(InputError, match=rf"^convs.0 \({name}Conv\): .* the {role} {node},"):
        fast(make_features(place), edges)
