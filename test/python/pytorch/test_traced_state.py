"""A graph that was traced once reads its module's present state, or refuses it."""

import importlib
import io

import numpy as np
import pytest
import scipy.sparse
from helpers.small_operands import A, B, X
from test_following_sources import as_layout
from test_graphs import trace

import sparse_gpu
from sparse_gpu import InputError, Matrix, asmatrix

DENSE = A.toarray()
FLIPPED = scipy.sparse.csr_array(DENSE[::-1])
CHANGED = "indices of the matrix have changed since this graph was traced"
pytestmark = pytest.mark.filterwarnings(
    "ignore:Sparse .* is in beta", "ignore:`torch.jit.* is deprecated"
)


@pytest.fixture(autouse=True)
def _fresh_compiler(torch):
    importlib.import_module("sparse_gpu.torch")
    torch.compiler.reset()


def make_model(torch, build, forward=lambda a, b: a @ b, **state):
    class Model(torch.nn.Module):
        def forward(self, b):
            return forward(self.a, b)

    model = Model()
    for name, tensor in state.items():
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        (model.register_parameter if is_parameter else model.register_buffer)(name, tensor)
    model.a = build(model)
    return model


def reload(torch, tracer, model, b):
    file = io.BytesIO()
    if tracer == "jit":
        torch.jit.save(torch.jit.trace(model, b), file)
        return torch.jit.load(io.BytesIO(file.getvalue()))
    torch.export.save(torch.export.export(model, (b,), strict=tracer == "strict export"), file)
    return torch.export.load(io.BytesIO(file.getvalue())).module()


@pytest.mark.parametrize("layout", ["csr", "coo", "bsr"])
@pytest.mark.parametrize("tracer", ["make_fx", "jit", "jit function", "export", "strict export"])
def test_a_sparse_buffer_gets_new_values_and_then_new_indices(pytorch, torch, tracer, layout):
    model = make_model(torch, lambda it: asmatrix(it.g), g=as_layout(pytorch, A, layout))
    b = pytorch.dense(B)
    if tracer == "jit function":
        graph = torch.jit.trace(lambda b: model(b), b)
    else:
        graph = trace(torch, tracer, model, b)
    for scale in (1, 2, 3, 4):  # TorchScript optimises after a few calls.
        model.load_state_dict({"g": as_layout(pytorch, scale * A, layout)})
        assert np.array_equal(pytorch.read(graph(b)), scale * DENSE @ B)
    model.load_state_dict({"g": as_layout(pytorch, FLIPPED, layout)})
    with pytest.raises((InputError, RuntimeError), match=CHANGED):  # TorchScript wraps errors.
        graph(b)
    model.load_state_dict({"g": as_layout(pytorch, A, layout)})
    assert np.array_equal(pytorch.read(graph(b)), DENSE @ B)
    if layout != "coo":
        model.g.data.copy_(as_layout(pytorch, FLIPPED, layout))
        with pytest.raises((InputError, RuntimeError), match=CHANGED):
            graph(b)


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        (lambda a, b: a.T @ b.new_ones(13), 2 * DENSE.sum(0)),
        (lambda a, b: a.with_values(-a.data) @ b, -2 * DENSE @ B),
        (lambda a, b: sparse_gpu.sddmm(a, b.new_ones(13, 8), b.T).data, B.sum(1)[A.indices]),
    ],
)
@pytest.mark.parametrize("tracer", ["make_fx", "export"])
def test_what_a_graph_derives_from_a_buffer(pytorch, torch, tracer, forward, expected):
    model = make_model(torch, lambda it: asmatrix(it.g), forward, g=pytorch.sparse(A.tocoo()))
    graph = trace(torch, tracer, model, b := pytorch.dense(B))
    model.g.mul_(2)
    assert np.array_equal(pytorch.read(graph(b)), expected)
    model.g.copy_(pytorch.sparse(FLIPPED.tocoo()))
    with pytest.raises(InputError, match=CHANGED):
        graph(b)


@pytest.mark.parametrize("tracer", ["jit", "export"])
def test_a_graph_with_a_sparse_buffer_of_its_own(pytorch, torch, tracer):
    model = make_model(torch, lambda it: asmatrix(it.g), g=pytorch.sparse(A.tocoo()))
    b = pytorch.dense(B)
    graph = (reload if tracer == "jit" else trace)(torch, tracer, model, b)
    graph.g = pytorch.sparse(5 * A.tocoo())
    assert np.array_equal(pytorch.read(graph(b)), 5 * DENSE @ B)


@pytest.mark.parametrize("layout", ["csr", "coo"])
@pytest.mark.parametrize("tracer", ["jit", "export", "strict export"])
def test_a_loaded_graph_leaves_the_tensor_that_it_was_traced_on(pytorch, torch, tracer, layout):
    given, b = as_layout(pytorch, A, layout), pytorch.dense(B)
    graph = reload(torch, tracer, make_model(torch, lambda _: asmatrix(given)), b)
    given.copy_(as_layout(pytorch, FLIPPED, layout))
    assert np.array_equal(pytorch.read(graph(b)), DENSE @ B)


@pytest.mark.parametrize("tracer", ["jit", "export", "strict export"])
def test_three_dense_buffers(pytorch, torch, tracer):
    def state(it):
        return {name: pytorch.dense(getattr(it, name)) for name in ("indptr", "indices", "data")}

    model = make_model(torch, lambda it: Matrix.from_csr(A.shape, *it.buffers()), **state(A))
    graph = reload(torch, tracer, model, b := pytorch.dense(B))
    graph.load_state_dict(state(3 * A))
    assert np.array_equal(pytorch.read(graph(b)), 3 * DENSE @ B)
    graph.load_state_dict(state(FLIPPED))
    with pytest.raises((InputError, RuntimeError), match=CHANGED):
        graph(b)


@pytest.mark.parametrize(
    ("tracer", "part"),
    [
        ("jit", "whole"),
        ("strict export", "whole"),
        ("export", "whole"),
        ("export", "view"),
        ("export", "data"),
    ],
)
def test_a_parameter_stays_one(pytorch, torch, tracer, part):
    values = np.stack([0 * A.data, A.data]) if part == "view" else A.data
    take = {"whole": lambda v: v, "view": lambda v: v[1], "data": lambda v: v.data}[part]
    parameter, x = torch.nn.Parameter(pytorch.dense(values)), pytorch.dense(X)
    model = make_model(torch, lambda it: pytorch.asmatrix(A).with_values(take(it.v)).T, v=parameter)
    graph = reload(torch, tracer, model, x)
    graph.load_state_dict({"v": 5 * parameter})
    result = graph(x)
    assert np.array_equal(pytorch.read(result), 5 * DENSE.T @ X)
    assert result.requires_grad == (part != "data")
    if result.requires_grad:
        result.sum().backward()
        assert np.array_equal(pytorch.read(take(graph.v.grad)), X.sum(1)[A.tocoo().row])


def test_the_gradient_of_a_buffers_values(pytorch, torch):
    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    leaf = a.data.requires_grad_()
    trace(torch, "make_fx", lambda b: a @ b, b)(b).sum().backward()
    assert np.array_equal(pytorch.read(leaf.grad), B.sum(1)[A.indices])


def test_a_compiled_graph_needs_no_checks(pytorch, torch):
    a, b, names = pytorch.asmatrix(A), pytorch.dense(B), []

    def backend(graph, _):
        names.extend(str(it.target) for it in graph.graph.nodes if it.op == "call_function")
        return graph

    torch.compile(lambda b: a @ b, backend=backend, fullgraph=True)(b)
    assert names == ["sparse_gpu.spmm"]
