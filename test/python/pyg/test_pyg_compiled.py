"""An accelerated model under torch.compile."""

import copy

import pytest
import torch
from helpers.graph_models import (
    EDGES,
    NODES,
    WIDTH,
    assert_close,
    differentiate,
    make_edges,
    make_features,
    randomize,
)
from torch._dynamo.testing import CompileCounterWithBackend
from torch_geometric import EdgeIndex, nn

from sparse_gpu import pyg

pytestmark = [
    pytest.mark.large,
    pytest.mark.filterwarnings("error::sparse_gpu.pyg.FallbackWarning"),
]


class Chain(torch.nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = torch.nn.ModuleList(layers)

    def forward(self, x, *edges):
        for layer in self.layers:
            x = layer(x, *edges).tanh()
        return x


class Turning(Chain):
    """Each layer gets other edges, which the compiler may write into the same buffer."""

    def forward(self, x, edges):
        for step, layer in enumerate(self.layers):
            x = layer(x, (edges + step + 1) % NODES).tanh()
        return x


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()


def prepare(model, place, backend="aot_eager", **options):
    counter, model = CompileCounterWithBackend(backend), randomize(model, place)
    fast = pyg.accelerate(copy.deepcopy(model))
    compiled = torch.compile(fast, backend=counter, **{"fullgraph": True} | options)

    def check(*arguments, tolerance=2e-5, **settings):
        ours, theirs = (differentiate(it, *arguments, **settings) for it in (compiled, model))
        assert_close(ours, theirs, tolerance)

    return check, counter, fast


def make_every_kind():
    return Chain(
        nn.GCNConv(WIDTH, WIDTH),
        nn.APPNP(2, 0.1, flow="target_to_source"),
        nn.SAGEConv(WIDTH, WIDTH),
        nn.GraphConv(WIDTH, WIDTH, aggr="max"),
        nn.GINConv(torch.nn.Linear(WIDTH, WIDTH)),
        nn.GATConv(WIDTH, 4, heads=2),
        nn.GATv2Conv(WIDTH, 4, heads=2),
        nn.TransformerConv(WIDTH, 4, heads=2),
    )


def test_one_graph_for_all_layers_and_edges(place, conversions):
    check, counter, fast = prepare(make_every_kind(), place)
    x, edges = make_features(place), make_edges(place)
    check(x, edges)
    check(x, edges)
    assert len(conversions) == 4  # One for each direction and treatment of loops.
    check(x, edges.copy_(make_edges(place)))
    check(x, make_edges(place))
    assert counter.frame_count == 1 and set(pyg.report(fast).values()) == {None}


def test_graphs_of_any_size(place):
    layers = nn.GCNConv(WIDTH, WIDTH), nn.SAGEConv(WIDTH, WIDTH), nn.GATConv(WIDTH, 4, heads=2)
    check, counter, _ = prepare(Chain(*layers), place, dynamic=True)
    counts = set()
    for nodes in NODES, 40, 31:
        check(make_features(place, nodes), make_edges(place, nodes, nodes, 3 * nodes))
        counts.add(counter.frame_count)
    assert len(counts) == 1


@pytest.mark.parametrize("learned", [False, True])
def test_edge_weights(learned, place):
    check, _, _ = prepare(Chain(nn.GCNConv(WIDTH, WIDTH), nn.GraphConv(WIDTH, 3)), place)
    x, edges = make_features(place), make_edges(place)
    weights = (torch.rand(EDGES).to(place) + 0.5).requires_grad_(learned)
    for _ in range(2):
        check(x, edges, weights)
        weights.data.add_(1)


def test_a_cached_layer_an_edge_index_and_autocast(place):
    check, _, _ = prepare(
        Chain(nn.GCNConv(WIDTH, WIDTH, cached=True), nn.SAGEConv(WIDTH, 3)), place
    )
    x, edges = make_features(place), make_edges(place)
    check(x, edges, autocast=torch.bfloat16, tolerance=0.05)
    check(x, EdgeIndex(edges, sparse_size=(NODES, NODES)))


def test_edges_that_the_graph_computes(place):
    layers = nn.SAGEConv(WIDTH, WIDTH), nn.SAGEConv(WIDTH, WIDTH), nn.GATConv(WIDTH, 4, heads=2)
    # On the CPU, Inductor spends a minute in the C++ compiler.
    check, _, _ = prepare(Turning(*layers), place, "inductor" if place == "cuda" else "aot_eager")
    for _ in range(2):
        check(make_features(place), make_edges(place))


@pytest.mark.filterwarnings("ignore:Sparse .* (is in beta|implicitly disabled)")
def test_a_sparse_adjacency_breaks_the_graph(place):
    layers = nn.GCNConv(WIDTH, WIDTH), nn.SAGEConv(WIDTH, 3)
    check, _, fast = prepare(Chain(*layers), place, fullgraph=False)
    check(make_features(place), torch.rand(NODES, NODES).to(place).round().to_sparse_csr())
    assert set(pyg.report(fast).values()) == {None}


def test_a_call_that_pyg_runs_is_reported(place):
    check, _, fast = prepare(Chain(nn.SAGEConv(WIDTH, 3, aggr="std")), place)
    with pytest.warns(pyg.FallbackWarning, match=r"layers.0 \(SAGEConv\): its aggregation"):
        check(make_features(place), make_edges(place))
    assert "its aggregation" in pyg.report(fast)["layers.0"]


def test_a_compiled_backward_pass_of_an_eager_call(place, recwarn):
    layer, x, edges = nn.SAGEConv(WIDTH, 4).to(place), make_features(place), make_edges(place)
    loss = pyg.accelerate(copy.deepcopy(layer))(x, edges).sin().sum()
    torch._dynamo.utils.warn_once_cache.clear()
    torch.compile(lambda: loss.backward(), backend="aot_eager")()
    assert not [it for it in recwarn if "lru_cache" in str(it.message)]
    assert_close([x.grad], torch.autograd.grad(layer(x, edges).sin().sum(), x))
