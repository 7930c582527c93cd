"""Each layer and option gives PyG's results and gradients."""

import copy

import pytest
import torch
from helpers.graph_models import (
    EDGES,
    FEWER,
    NODES,
    WIDTH,
    assert_close,
    assert_same,
    differentiate,
    make_edges,
    make_features,
    randomize,
)
from torch_geometric import EdgeIndex, nn
from torch_geometric.utils import coalesce, to_torch_coo_tensor, to_torch_csr_tensor

from sparse_gpu import pyg
from sparse_gpu.pyg import dense

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* (is in beta|implicitly disabled)")

BACKWARDS = {"flow": "target_to_source"}
# Layers that widen and layers that narrow take their steps in different orders.
NARROW, WIDE = 2, 16


def make(kind, inputs=WIDTH, outputs=WIDTH, **options):
    if kind == "APPNP":
        return nn.APPNP(3, 0.2, **options)
    if kind == "GINConv":
        return nn.GINConv(torch.nn.Linear(WIDTH, outputs), eps=0.3, **options)
    if kind in ATTENTIONS:
        return getattr(nn, kind)(inputs, outputs // 2, **{"heads": 2} | options)
    return getattr(nn, kind)(inputs, outputs, **options)


def cases(kinds, *options):
    return [
        pytest.param(kind, it, id=f"{kind}{[*it.items()]}".replace("'", ""))
        for kind in kinds.split()
        for it in options
    ]


ATTENTIONS = ("GATConv", "GATv2Conv", "TransformerConv")
KINDS = ("GCNConv", "APPNP", "SAGEConv", "GraphConv", "GINConv", *ATTENTIONS)
WIDTHS = {"outputs": NARROW}, {"outputs": WIDE}
NORMALIZED = cases(
    "GCNConv APPNP",
    {},
    BACKWARDS,
    {"cached": True},
    {"cached": True, "add_self_loops": False},
    {"add_self_loops": False},
    {"normalize": False},
    {"normalize": False, "aggr": "mean"},
    {"normalize": False, "aggr": "max"},
) + cases("GCNConv", *WIDTHS, {"improved": True}, {"improved": True, "cached": True})
PAIRED = [
    *cases("SAGEConv GraphConv GINConv", *({"aggr": it} for it in ("sum", "mean", "max", "min"))),
    *cases("SAGEConv GraphConv", *WIDTHS, {"bias": False}, {"inputs": -1}),
    *cases("SAGEConv", {"project": True}, {"normalize": True}, {"aggr": nn.MaxAggregation()}),
    *cases("SAGEConv", *({"root_weight": False} | it for it in WIDTHS)),
    *cases("GINConv", {"train_eps": True}),
    *cases(" ".join(ATTENTIONS), {}, {"concat": False}, {"bias": False}, {"heads": 1}),
    *cases(" ".join(ATTENTIONS), {"inputs": -1}, {"inputs": (-1, -1)}),
    *cases("GATConv GATv2Conv", {"add_self_loops": False}, {"negative_slope": 0.6}),
    *cases("GATConv GATv2Conv", {"residual": True}, {"residual": True, "inputs": -1}),
    *cases("GATv2Conv", {"share_weights": True}),
    *cases("TransformerConv", {"beta": True}, {"beta": True, "concat": False}),
    *cases("TransformerConv", {"root_weight": False}),
]
SQUARE = [
    *cases("SAGEConv GraphConv GINConv " + " ".join(ATTENTIONS), BACKWARDS),
    *cases("GATConv", {"inputs": (WIDTH, WIDTH)} | BACKWARDS),
    *cases("SAGEConv", {"project": True} | BACKWARDS),
    *cases("GCNConv", {"bias": False}, {"inputs": -1}),
]


@pytest.mark.parametrize(("kind", "options"), NORMALIZED + PAIRED + SQUARE)
def test_one_set_of_nodes(kind, options, place):
    layer = randomize(make(kind, **options), place)
    assert_same(layer, make_features(place), make_edges(place))


@pytest.mark.parametrize(("kind", "options"), PAIRED)
@pytest.mark.parametrize("size", [(NODES, FEWER), (FEWER, NODES)])
def test_two_sets_of_nodes(kind, options, size, place):
    x = tuple(make_features(place, it) for it in size)
    assert_same(randomize(make(kind, **options), place), x, make_edges(place, *size))


@pytest.mark.parametrize("kind", ["SAGEConv", "GraphConv", "GINConv", "GATConv"])
@pytest.mark.parametrize("size", [None, (NODES, FEWER)])
def test_targets_without_features(kind, size, place):
    x, edges = (make_features(place), None), make_edges(place, NODES, FEWER)
    assert_same(randomize(make(kind), place), x, edges, size=size)


@pytest.mark.parametrize(
    ("kind", "options"),
    NORMALIZED + cases("GraphConv", *WIDTHS, {"aggr": "mean"}, {"aggr": "max"}, BACKWARDS),
)
@pytest.mark.parametrize("learned", [False, True])
def test_edge_weights(kind, options, learned, place):
    weights = (torch.rand(EDGES).to(place) + 0.5).requires_grad_(learned)
    layer = randomize(make(kind, **options), place)
    assert_same(layer, make_features(place), make_edges(place), edge_weight=weights)


@pytest.mark.parametrize(
    "options",
    [{}, {"fill_value": 0.5}, {"fill_value": "max"}, {"add_self_loops": False}, BACKWARDS],
)
@pytest.mark.parametrize("shape", [(EDGES,), (EDGES, 3)])
def test_gat_with_edge_features(options, shape, place):
    layer = randomize(make("GATConv", edge_dim=[*shape, 1][1], **options), place)
    attributes = torch.randn(shape).to(place).requires_grad_()
    assert_same(layer, make_features(place), make_edges(place), attributes)


@pytest.mark.parametrize("kind", KINDS)
def test_other_forms_of_edge_index(kind, place):
    layer, x, edges = randomize(make(kind), place), make_features(place), make_edges(place)
    assert_same(layer, x, edges.T.contiguous().T)
    wrapped = EdgeIndex(edges, sparse_size=(NODES, NODES))
    assert_same(layer, x, wrapped)
    assert_same(layer, x, wrapped.sort_by("col")[0])
    fast = pyg.accelerate(copy.deepcopy(layer))
    assert_close(differentiate(fast, x, edges.int()), differentiate(layer, x, edges))


@pytest.mark.parametrize(
    ("kind", "options"),
    cases(" ".join(KINDS), {})
    + cases("GCNConv", {"improved": True}, {"cached": True}, {"normalize": False}),
)
@pytest.mark.parametrize("store", [to_torch_csr_tensor, to_torch_coo_tensor])
@pytest.mark.filterwarnings("ignore:Converting sparse tensor to CSR")
def test_sparse_adjacency(kind, options, store, place):
    edges = coalesce(make_edges(place))
    adjacency = store(edges, torch.rand(edges.shape[1]).to(place) + 0.5, size=NODES)
    assert_same(randomize(make(kind, **options), place), make_features(place), adjacency)


@pytest.mark.parametrize("kind", KINDS[2:])
def test_a_rectangular_adjacency(kind, place):
    edges = coalesce(make_edges(place, FEWER, NODES))
    adjacency = to_torch_csr_tensor(edges, size=(FEWER, NODES))
    x = make_features(place), make_features(place, FEWER)
    assert_same(randomize(make(kind), place), x, adjacency)


@pytest.mark.parametrize("kind", KINDS[2:])
@pytest.mark.parametrize("size", [(0, FEWER), (NODES, 0), (0, 0)])
def test_no_nodes(kind, size, place):
    x = tuple(make_features(place, it) for it in size)
    edges = make_edges(place)[:, :0]
    layer = randomize(make(kind), place)
    fast = pyg.accelerate(copy.deepcopy(layer))
    ours, theirs = differentiate(fast, x, edges), differentiate(layer, x, edges)
    # With no edges, PyG leaves some parameters out of the graph, where we give them zeros.
    pairs = zip(ours, theirs, strict=True)
    assert_close(
        ours, [torch.zeros_like(a) if b is None and a is not None else b for a, b in pairs]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_no_edges(kind, place):
    assert_same(randomize(make(kind), place), make_features(place), make_edges(place)[:, :0])


@pytest.mark.parametrize("reduce", ["max", "min"])
def test_ties_share_the_gradient(reduce, place):
    x = torch.randint(-1, 2, (NODES, WIDTH)).float().to(place).requires_grad_()
    assert_same(randomize(make("SAGEConv", aggr=reduce), place), x, make_edges(place))


@pytest.mark.parametrize(("kind", "options"), cases("GCNConv SAGEConv", {}, {"outputs": 6}))
def test_features_without_a_gradient(kind, options, place):
    x = make_features(place).detach()
    assert_same(randomize(make(kind, **options), place), x, make_edges(place))


@pytest.mark.parametrize(
    ("kind", "options"),
    cases("SAGEConv", *WIDTHS, {"aggr": "max"})
    + cases("GATConv GATv2Conv", {}, {"residual": True})
    + cases("TransformerConv", {}),
)
@pytest.mark.parametrize("autocast", [None, torch.bfloat16])
def test_the_projections_of_large_features(kind, options, autocast, place, monkeypatch):
    layer, x = randomize(make(kind, **options), place), make_features(place)
    fast, edges = pyg.accelerate(copy.deepcopy(layer)), make_edges(place)
    small = differentiate(fast, x, edges, autocast=autocast)
    monkeypatch.setattr(dense, "LARGE", 1)
    assert_close(
        differentiate(fast, x, edges, autocast=autocast), small, 0.03 if autocast else 2e-5
    )


@pytest.mark.parametrize(("kind", "options"), cases("GCNConv SAGEConv GINConv", *WIDTHS))
@pytest.mark.parametrize("uses", [0, 8])
def test_second_derivatives(kind, options, uses, place, monkeypatch):
    monkeypatch.setattr("sparse_gpu.pyg.passing.USES_BEFORE_CONVERSION", uses)
    monkeypatch.setattr(dense, "LARGE", 1)
    layer = randomize(make(kind, **options), place)
    x, edges = make_features(place), make_edges(place)

    def penalize(model):
        (slope,) = torch.autograd.grad(model(x, edges).tanh().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, *model.parameters()])

    assert_close(penalize(pyg.accelerate(copy.deepcopy(layer))), penalize(layer))


@pytest.mark.parametrize(
    ("kind", "options"), cases(" ".join(KINDS), {}) + cases("GCNConv SAGEConv", *WIDTHS)
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_autocast_gives_the_same_types(kind, options, dtype, place):
    x = make_features(place).detach().to(dtype).requires_grad_()
    # Rounding moves some scores across the bend, so it is a slight one.
    options = options | ({"negative_slope": 0.9} if kind.startswith("GAT") else {})
    layer = randomize(make(kind, **options), place)
    assert_same(layer, x, make_edges(place), autocast=torch.bfloat16, tolerance=0.06)


@pytest.mark.parametrize("kind", KINDS)
def test_autocast_in_the_backward_pass_alone(kind, place, monkeypatch):
    monkeypatch.setattr(dense, "LARGE", 1)
    layer, x, edges = randomize(make(kind), place), make_features(place), make_edges(place)
    losses = [it(x, edges).sin().sum() for it in (pyg.accelerate(copy.deepcopy(layer)), layer)]
    with torch.autocast(x.device.type, torch.bfloat16):
        assert_close(*(torch.autograd.grad(it, x) for it in losses), 0.03)


def test_autocast_with_maps_of_different_types(place):
    layer = randomize(make("SAGEConv"), place)
    layer.lin_l.bfloat16()
    inputs = make_features(place), make_edges(place)
    assert_same(layer, *inputs, autocast=torch.bfloat16, tolerance=0.06)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float16, 0.02)])
def test_models_in_other_types(kind, dtype, tolerance, place):
    x = make_features(place).detach().to(dtype).requires_grad_()
    assert_same(randomize(make(kind), place).to(dtype), x, make_edges(place), tolerance=tolerance)


@pytest.mark.parametrize(
    ("kind", "options"),
    cases(" ".join(KINDS), {})
    + cases("GCNConv GATConv GATv2Conv", {"bias": False})
    + cases("TransformerConv", {"root_weight": False}),
)
def test_the_result_may_be_written_to(kind, options, place):
    steps = [(make(kind, **options), "x, edges -> x"), torch.nn.ReLU(inplace=True)]
    model = randomize(nn.Sequential("x, edges", steps), place)
    assert_same(model, make_features(place), make_edges(place))


def test_appnp_drops_the_same_edges(place):
    edges = make_edges(place)
    assert_same(make("APPNP", dropout=0.4), make_features(place), edges[:, edges[0] != edges[1]])


@pytest.mark.parametrize("kind", ATTENTIONS)
def test_attention_dropout_is_unbiased_and_only_for_training(kind, place):
    layer = randomize(make(kind, dropout=0.3), place).eval()
    x, edges = make_features(place), make_edges(place)
    fast = assert_same(layer, x, edges).train()
    with torch.no_grad():
        draws, exact = torch.stack([fast(x, edges) for _ in range(300)]), layer(x, edges)
        spread = torch.stack([layer.train()(x, edges) for _ in range(300)]).std(0)
    assert ((draws.mean(0) - exact).abs() <= 0.3 * spread + 1e-5).all()
    assert float(draws.std(0).mean()) == pytest.approx(float(spread.mean()), rel=0.05)
