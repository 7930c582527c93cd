"""An accelerated model is still the same model, and says what PyG runs."""

import copy
import io
import re
import runpy
import subprocess
import sys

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
from torch_geometric import nn
from torch_geometric.explain import Explainer, GNNExplainer

from sparse_gpu import InputError, pyg
from sparse_gpu.pyg import passing


class Renamed(nn.SAGEConv):
    def __init__(self):
        super().__init__(WIDTH, WIDTH)


class Doubled(nn.SAGEConv):
    def message(self, x_j):
        return 2 * x_j


class Shifted(nn.SAGEConv):
    def propagate(self, edge_index, size=None, **options):
        return super().propagate(edge_index, size=size, **options) + 1


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Renamed(), nn.GATConv(WIDTH, 4, heads=2, add_self_loops=False)

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


@pytest.fixture
def inputs(place):
    return make_features(place), make_edges(place)


def test_it_is_the_same_model(place, inputs):
    model = Mixed().to(place)
    parameters, keys, shown = list(model.parameters()), list(model.state_dict()), repr(model)
    assert pyg.accelerate(pyg.accelerate(model)) is model
    model(*inputs)
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert (list(model.state_dict()), repr(model)) == (keys, shown)
    assert isinstance(model.first, Renamed)
    other = randomize(Mixed(), place)
    model.load_state_dict(other.state_dict())
    assert_same(other, *inputs, fast=model)
    assert type(pyg.restore(model).first) is Renamed
    assert set(pyg.report(model).values()) == {"accelerate has not been called on it"}


def test_pyg_does_none_of_the_message_passing(place, inputs, monkeypatch):
    model = pyg.accelerate(Mixed().to(place))
    monkeypatch.setattr(nn.MessagePassing, "_check_input", None)
    assert model(*inputs).shape == (NODES, WIDTH)


def test_copies_are_accelerated_and_apart(place, inputs):
    model = randomize(Mixed(), place)
    fast, saved = assert_same(model, *inputs), io.BytesIO()
    torch.save(fast, saved)
    copies = copy.deepcopy(fast), torch.load(io.BytesIO(saved.getvalue()), weights_only=False)
    randomize(fast, place)
    for it in copies:
        assert_same(model, *inputs, fast=it)
    x = inputs[0].detach().cpu().double().requires_grad_()
    moved = [it.to("cpu", torch.float64) for it in (model, copies[0])]
    assert_same(moved[0], x, inputs[1].cpu(), fast=moved[1])


@pytest.mark.host
@pytest.mark.large
def test_a_pickle_loads_in_a_new_process(place, tmp_path):
    model, inputs = pyg.accelerate(nn.GCN(WIDTH, 4, 2)), (make_features("cpu"), make_edges("cpu"))
    torch.save((model, inputs, model(*inputs)), tmp_path / "model.pt")
    script = f"""
import sys, torch
sys.path[:] = {sys.path}
model, inputs, expected = torch.load(sys.argv[1], weights_only=False)
assert torch.equal(model(*inputs), expected)
assert set(sys.modules["sparse_gpu.pyg"].report(model).values()) == {{None}}
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model.pt"]).returncode == 0


def make_typed_graph(place):
    x = {"user": make_features(place), "item": make_features(place, FEWER)}
    return x, {
        ("user", "knows", "user"): make_edges(place),
        ("user", "buys", "item"): make_edges(place, NODES, FEWER),
        ("item", "suits", "user"): make_edges(place, FEWER, NODES),
    }


def test_hetero_conv(place):
    x, edges = make_typed_graph(place)
    layers = (
        nn.GCNConv(-1, WIDTH),
        nn.SAGEConv((-1, -1), WIDTH),
        nn.GATConv((-1, -1), 4, heads=2, add_self_loops=False),
    )
    assert_same(nn.HeteroConv(dict(zip(edges, layers, strict=True))).to(place), x, edges)


def test_to_hetero_before_or_after(place):
    x, edges = make_typed_graph(place)
    model = nn.to_hetero(Mixed(), (list(x), list(edges))).to(place)
    assert len(pyg.report(assert_same(model, x, edges))) == 6
    fast = nn.to_hetero(pyg.accelerate(Mixed()), (list(x), list(edges))).to(place)
    fast.load_state_dict(model.state_dict())
    assert_same(model, x, edges, fast=fast)


def test_messages_have_the_edge_type_after_to_hetero(place):
    x, edges = make_typed_graph(place)
    fast = nn.to_hetero(pyg.accelerate(Mixed()), (list(x), list(edges))).to(place)
    fast.first.user__knows__user.register_message_forward_hook(lambda *_: None)
    edges["user", "buys", "item"] = edges["user", "buys", "item"].T
    with (
        pytest.warns(pyg.FallbackWarning, match=r"runs first.user__knows__user \(Renamed\)"),
        pytest.raises(InputError, match=r"^first.user__buys__item \(Renamed\): edge_index"),
    ):
        fast(x, edges)


def test_hooks_on_the_layer_itself_run(place, inputs):
    model = randomize(Mixed(), place)
    model.first.register_forward_hook(lambda layer, given, result: result + 1)
    assert_same(model, *inputs)


def test_a_parametrization_after_accelerate(place, inputs):
    model = randomize(nn.GCNConv(WIDTH, 4), place)
    fast = pyg.accelerate(copy.deepcopy(model))
    for it in model, fast:
        torch.nn.utils.parametrize.register_parametrization(it, "bias", torch.nn.Tanh())
    assert_same(model, *inputs, fast=fast)
    assert_close([pyg.restore(fast)(*inputs)], [model(*inputs)])
    torch.nn.utils.parametrize.remove_parametrizations(fast, "bias")
    assert type(fast) is nn.GCNConv


def test_a_new_layer_of_an_accelerated_class(place, inputs):
    fast = type(pyg.accelerate(nn.GCNConv(2, 2)))(WIDTH, 4).to(place)
    assert_same(pyg.restore(copy.deepcopy(fast)), *inputs, fast=fast)


@pytest.mark.parametrize("is_reentrant", [False, True])
@pytest.mark.parametrize("earlier", [0, passing.USES_BEFORE_CONVERSION - 1])
def test_checkpointing(is_reentrant, earlier, place, inputs):
    """Neither the count of uses nor a write may make the two runs save different tensors."""
    model, (x, edges) = randomize(Mixed(), place), inputs
    fast = pyg.accelerate(copy.deepcopy(model))
    for _ in range(earlier):
        fast(x, edges)
    edges.data.copy_(make_edges(place))
    result = torch.utils.checkpoint.checkpoint(fast, x, edges, use_reentrant=is_reentrant)
    result.square().sum().backward()
    assert_close([x.grad], torch.autograd.grad(model(x, edges).square().sum(), x))


def assert_declined(layer, reason, *arguments, prepare=lambda it: None, **options):
    fast = copy.deepcopy(layer)
    with pytest.warns(pyg.FallbackWarning, match=f"PyG runs {type(layer).__name__}: .*{reason}"):
        pyg.accelerate(fast)
        prepare(fast)
        ours = differentiate(fast, *arguments, **options)
    prepare(layer)
    assert_close(ours, differentiate(layer, *arguments, **options))
    assert re.search(reason, pyg.report(fast)[""])
    return fast


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: nn.TAGConv(WIDTH, 4), "no accelerated form"),
        (lambda: Doubled(WIDTH, 4), "overrides SAGEConv.message"),
        (lambda: Shifted(WIDTH, 4), "overrides SAGEConv.propagate"),
        (lambda: nn.SAGEConv(WIDTH, 4, aggr=["mean", "max"]), "aggregation is not"),
        (lambda: nn.GraphConv(WIDTH, 4, aggr="std"), "aggregation is not"),
        (lambda: nn.GCNConv(WIDTH, 4, aggr="mean"), "aggregation is not a sum"),
        (lambda: nn.GATConv(WIDTH, 4, aggr="max"), "aggregation is not a sum"),
        (lambda: nn.TransformerConv(WIDTH, 2, decomposed_layers=2), "has decomposed_layers"),
        (lambda: nn.GATConv(WIDTH, 1025), "wider than 1024"),
        (lambda: nn.GCNConv(WIDTH, 4, flow="target_to_source", decomposed_layers=2), "plain"),
    ],
)
def test_layers_that_pyg_runs(make, reason, place, inputs):
    assert_declined(make().to(place), reason, *inputs)


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (lambda it: it.register_message_forward_hook(lambda *a: a[2] * 2), "hook on a step"),
        (lambda it: it.register_propagate_forward_hook(lambda *a: a[2] * 2), "hook on a step"),
        (lambda it: it.lin_l.register_forward_hook(lambda *a: a[2] * 2), "maps has a hook"),
        (lambda it: it.aggr_module.register_forward_hook(lambda *a: a[2] * 2), "has a hook"),
        (lambda it: setattr(it, "message", lambda x_j: -x_j), "message has been replaced"),
        (lambda it: setattr(it, "lin_r", torch.nn.Tanh()), "maps has been replaced"),
    ],
)
def test_changes_after_accelerate(prepare, reason, place, inputs):
    assert_declined(nn.SAGEConv(WIDTH, WIDTH).to(place), reason, *inputs, prepare=prepare)


@pytest.mark.parametrize("kind", [nn.GATConv, nn.GATv2Conv, nn.TransformerConv])
def test_attention_weights_come_from_pyg(kind, place, inputs):
    layer = kind(WIDTH, 4, heads=2).to(place)
    fast = assert_declined(layer, "attention weights", *inputs, return_attention_weights=True)
    assert_same(layer, *inputs, fast=fast)


@pytest.mark.parametrize("kind", [nn.GATv2Conv, nn.TransformerConv])
def test_edge_features_that_join_the_nodes(kind, place, inputs):
    attributes = make_features(place, EDGES, 3)
    assert_declined(kind(WIDTH, 4, edge_dim=3).to(place), "edges' features", *inputs, attributes)


def test_a_batch_of_features(place):
    x = torch.randn(2, NODES, WIDTH).to(place)
    assert_declined(nn.GCNConv(WIDTH, 4).to(place), "not a dense matrix", x, make_edges(place))


def test_explanations(place, inputs):
    model, x, edges = randomize(Mixed(), place), inputs[0].detach(), inputs[1]
    settings = {"mode": "regression", "task_level": "node", "return_type": "raw"}

    def explain(it):
        torch.manual_seed(3)
        explainer = Explainer(it, GNNExplainer(epochs=3), "model", settings, None, "object")
        return [explainer(x, edges, target=None, index=2).edge_mask]

    fast = pyg.accelerate(copy.deepcopy(model))
    with pytest.warns(pyg.FallbackWarning, match="is being explained"):
        assert_close(explain(fast), explain(model), 0.02)
    assert_same(model, *inputs, fast=fast)


def test_transforms_and_traces_come_from_pyg(place, inputs):
    layer, (x, edges) = nn.SAGEConv(WIDTH, 4).to(place), inputs
    fast, others = pyg.accelerate(copy.deepcopy(layer)), make_edges(place)
    with pytest.warns(pyg.FallbackWarning, match="torch.func"):
        slopes = [torch.func.grad(lambda x, m=it: m(x, edges).sum())(x) for it in (fast, layer)]
    assert_close(slopes[:1], slopes[1:])
    with pytest.warns(pyg.FallbackWarning, match="traced or exported"):
        exported = torch.export.export(fast, inputs).module()
    assert_close([exported(x, others)], [layer(x, others)])


def test_a_captured_step_follows_the_edges(gpu, place, inputs):
    layer, (x, edges) = nn.SAGEConv(WIDTH, 4).to(place), inputs
    fast, captured = pyg.accelerate(copy.deepcopy(layer)), torch.cuda.CUDAGraph()
    with torch.no_grad():
        assert_close([fast(x, edges)], [layer(x, edges)])
        with pytest.warns(pyg.FallbackWarning, match="captured"), torch.cuda.graph(captured):
            result = fast(x, edges)
        edges.copy_(make_edges(place))
        captured.replay()
        assert_close([result], [layer(x, edges)])


def test_errors_name_the_layer(place, inputs):
    fast, (x, edges) = pyg.accelerate(Mixed().to(place)), inputs
    for arguments, options, message in [
        ((x[:, :5], edges), {}, f"it takes {WIDTH} features, but was given 5"),
        ((x, edges.T), {}, "edge_index must have two rows"),
        ((x, edges), {"size": (NODES, 5)}, "the graph has 5 targets, but their features have 23"),
    ]:
        with pytest.raises(InputError, match=rf"^first \(Renamed\): {message}"):
            fast.first(*arguments, **options)
    with pytest.raises(RuntimeError, match=r"in the layer first \(Renamed\)"):
        fast(x.double(), edges)


def test_what_is_not_a_graph_model(place):
    with pytest.raises(InputError, match=r"expected a torch\.nn\.Module, not a list"):
        pyg.accelerate([])
    with pytest.warns(pyg.FallbackWarning, match="Linear has no message-passing layer"):
        pyg.accelerate(torch.nn.Linear(2, 2))


@pytest.mark.large
def test_the_example(place, examples, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_gat.py", "--device", place])
    runpy.run_path(str(examples / "train_gat.py"), run_name="__main__")
    accuracies = [float(it) for it in capsys.readouterr().out.splitlines()[-1].split()[1:]]
    assert len(accuracies) == 2 and min(accuracies) > 0.8


@pytest.mark.large
@pytest.mark.filterwarnings("error::sparse_gpu.pyg.FallbackWarning")
def test_the_snippets_of_the_manual(place, examples):
    text, names = (examples.parent / "docs/graph-learning.md").read_text(), {}
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(snippet, names)
    assert names["x"].grad.shape == names["x"].shape
