"""The ops of graph networks under autocast, torch.compile and the deterministic mode."""

import io

import pytest
from helpers.edges import SHAPE, make_edges, make_numbers

import sparse_gpu
from sparse_gpu import InputError, asmatrix

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.* is deprecated")


@pytest.fixture(autouse=True)
def _fresh_compiler(torch):
    torch.compiler.reset()


def make_layers(ours):
    def layers(a, x, y, values, weights):
        q, k = (it.view(-1, 2, 4).transpose(0, 1) for it in (y, x))
        terms = (it.sum(-1, keepdim=True) for it in (q, k))
        return (
            a @ x,
            a.T @ y,
            a.with_values(values) @ x,
            sparse_gpu.spmm(a, x, reduce="mean"),
            ours.spmm(a, x, reduce="max"),
            ours.spmm(a, x, values=values, reduce="mean"),
            ours.spmm(a, x, values=ours.row_softmax(a, values), reduce="min"),
            ours.attention(a, q, k, k),
            ours.attention(a, *terms, k, score="gat", dropout=0.5, seed=7),
            sparse_gpu.attention(a, q, k, k, score="gatv2", weights=weights, bias=values),
        )

    return layers


def make_inputs(pytorch, shape=SHAPE, count=40):
    shapes = (shape[1], 8), (shape[0], 8), count, (2, 4)
    return make_edges(pytorch, count, shape), make_numbers(pytorch, *shapes, dtype="float32")


def differentiate(torch, function, graph, inputs):
    outs = function(graph, *inputs)
    return *outs, *torch.autograd.grad(sum(it.float().square().sum() for it in outs), inputs)


def test_autocast_gives_its_type(pytorch, torch, ours):
    (edges, inputs), layers = make_inputs(pytorch), make_layers(ours)
    inputs = [it.detach().bfloat16().float().requires_grad_() for it in inputs]
    a = asmatrix(edges, SHAPE)
    expected = differentiate(torch, layers, a, inputs)
    for function in (layers, torch.compile(layers, backend="aot_eager", fullgraph=True)):
        with torch.autocast(pytorch.place, torch.bfloat16):
            found = differentiate(torch, function, a, inputs)
        assert [it.dtype for it in found] == [torch.bfloat16] * 10 + [torch.float32] * 4
        for actual, wanted in zip(found, expected, strict=True):
            assert (actual - wanted).norm() < 0.05 * wanted.norm()


def test_autocast_reaches_a_warm_product(pytorch, torch):
    a = asmatrix(torch.eye(4, device=pytorch.place).to_sparse())
    x = torch.ones(4, 8, device=pytorch.place)
    assert [(a @ x).dtype for _ in range(2)] == [torch.float32] * 2
    with torch.autocast(pytorch.place, torch.bfloat16):
        assert (a @ x).dtype == (a.astype(torch.half).freeze() @ x).dtype == torch.bfloat16
        assert sparse_gpu.sddmm(a, x, x.T).data.dtype == torch.bfloat16
        assert (a.astype(torch.double) @ x.double()).dtype == torch.float64


@pytest.mark.parametrize("converts", ["before", "within"])
def test_new_graphs_do_not_compile_again(pytorch, torch, ours, converts):
    layers = make_layers(ours)

    def model(graph, x, y, *others):
        return layers(
            asmatrix(graph, (len(y), len(x))) if converts == "within" else graph, x, y, *others
        )

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    for step in range(4):
        shape = 9 + 3 * step, 7 + 2 * step
        edges, inputs = make_inputs(pytorch, shape, 40 + step)
        graph = edges if converts == "within" else asmatrix(edges, shape)
        # The second graph shows the compiler which sizes vary.
        with torch.compiler.set_stance("fail_on_recompile" if step > 1 else "default"):
            found = differentiate(torch, compiled, graph, inputs)
        torch.testing.assert_close(found, differentiate(torch, model, graph, inputs))


@pytest.mark.large
def test_inductor(pytorch, torch, ours):
    def model(edges, x, y):
        a, (q, k) = asmatrix(edges, SHAPE), (it.view(-1, 2, 4).transpose(0, 1) for it in (y, x))
        return ours.spmm(a, x, reduce="max"), ours.attention(a, q, k, k), ours.spmm(a, x)

    edges, inputs = make_inputs(pytorch)
    found = differentiate(torch, torch.compile(model, fullgraph=True), edges, inputs[:2])
    torch.testing.assert_close(found, differentiate(torch, model, edges, inputs[:2]))


def test_a_compiled_backward_pass_drops_the_same_entries(pytorch, torch, ours):
    edges, (x, y, *_) = make_inputs(pytorch)
    a, q, k = asmatrix(edges, SHAPE), y.detach(), x.detach()
    attend = torch.compile(
        lambda v: ours.attention(a, q, k, v, dropout=0.5), backend="aot_eager", fullgraph=True
    )
    first, second = attend(x), attend(x)
    assert not torch.equal(first, second)
    # The result is linear in v.
    torch.testing.assert_close((torch.autograd.grad(first.sum(), x)[0] * x).sum(), first.sum())


def test_a_matrix_outlives_the_graph_that_made_it(pytorch, torch, ours):
    edges, (x, y, *_) = make_inputs(pytorch)
    a = torch.compile(lambda it: asmatrix(it, SHAPE), backend="eager", fullgraph=True)(edges)
    expected = asmatrix(edges, SHAPE)
    torch.testing.assert_close((a @ x, a.T @ y), (expected @ x, expected.T @ y))
    multiply = torch.compile(lambda a, x: a @ x, backend="eager", fullgraph=True)
    torch.testing.assert_close(multiply(a, x), expected @ x)
    # Without a shape, the graph breaks.
    guess = torch.compile(lambda it, x: asmatrix(it) @ x, backend="eager")
    torch.testing.assert_close(guess(edges, x), (expected @ x)[:7])


@pytest.mark.parametrize("converts", ["before", "within"])
def test_an_exported_graph_is_saved(pytorch, torch, ours, converts):
    edges, inputs = make_inputs(pytorch)
    layers, a = make_layers(ours), asmatrix(edges, SHAPE)

    class Model(torch.nn.Module):
        def forward(self, edges, *inputs):
            return layers(asmatrix(edges, SHAPE) if converts == "within" else a, *inputs)

    torch.export.save(torch.export.export(Model(), (edges, *inputs)), saved := io.BytesIO())
    edges = edges.flip(1)
    torch.testing.assert_close(
        torch.export.load(saved).module()(edges, *inputs), Model()(edges, *inputs)
    )


def test_a_tracer_needs_the_shape(pytorch, torch):
    edges, (x, *_) = make_inputs(pytorch)
    with pytest.raises(InputError, match="takes edges with a shape"):
        torch.fx.experimental.proxy_tensor.make_fx(lambda it: asmatrix(it) @ x)(edges)


def test_the_deterministic_mode(pytorch, torch, ours):
    (edges, inputs), layers = make_inputs(pytorch), make_layers(ours)
    expected = differentiate(torch, layers, asmatrix(edges, SHAPE), inputs)
    torch.use_deterministic_algorithms(True)
    try:
        runs = [differentiate(torch, layers, asmatrix(edges, SHAPE), inputs) for _ in range(2)]
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(map(torch.equal, *runs))
    torch.testing.assert_close(runs[0], expected, rtol=1e-4, atol=1e-4)
