"""PyTorch's graphs carry the tensors of a matrix: compiled, traced, exported and saved."""

import gc
import importlib
import subprocess
import sys
import weakref

import numpy as np
import pytest
import scipy.sparse
from helpers.small_operands import A, B, X, integers

import sparse_gpu
from sparse_gpu import InputError, asmatrix
from sparse_gpu._core.library import find_library

DENSE = A.toarray()
FLIPPED = scipy.sparse.csr_array(DENSE[::-1])
pytestmark = pytest.mark.filterwarnings(
    "ignore:Sparse .* is in beta", "ignore:`torch.jit.* is deprecated"
)


@pytest.fixture(autouse=True)
def _fresh_compiler(torch):
    torch.compiler.reset()


@pytest.fixture
def graphs(torch):
    return importlib.import_module("sparse_gpu.torch.graphs")


def make_model(library, a):
    torch = library.torch
    from sparse_gpu.torch import TwoFourLinear

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.values = a, torch.nn.Parameter(library.dense(integers(a.nnz)))
            dense = torch.nn.Linear(8, 8, device=library.place, dtype=torch.half)
            self.layer = TwoFourLinear(dense, prune=True)
            self.packed = sparse_gpu.pack(library.dense(integers(4, 8)).half(), prune=True)

        def forward(self, b):
            a = self.a
            x = a @ b + a.with_values(self.values) @ b
            y = sparse_gpu.sddmm(a, x, b.T).T @ x / 1000
            z = sparse_gpu.attention(a.T, y, x / 100, x)
            return z, self.packed @ self.layer(b.half()).T

    return Model()


def trace(torch, tracer, model, b):
    from torch.fx.experimental.proxy_tensor import make_fx

    if tracer == "compile":
        return torch.compile(model, backend="aot_eager", fullgraph=True)
    if tracer == "jit":
        return torch.jit.trace(model, b)
    if tracer.endswith("export"):
        return torch.export.export(model, (b,), strict=tracer == "strict export").module()
    return make_fx(model, pre_dispatch=tracer == "make_fx before dispatch")(b)


@pytest.mark.parametrize(
    ("tracer", "origin"),
    [
        ("compile", "csr"),
        ("compile", "scipy"),
        ("jit", "coo"),
        ("export", "coo"),
        ("export", "scipy"),
        ("strict export", "csc"),
        ("make_fx", "csr"),
        ("make_fx before dispatch", "scipy"),
    ],
)
def test_a_graph_holds_every_product(pytorch, torch, tracer, origin):
    given = A if origin == "scipy" else pytorch.sparse(A.asformat(origin))
    model, b = make_model(pytorch, asmatrix(given, device=pytorch.device)), pytorch.dense(B)
    expected = model(-2 * b)
    traced = trace(torch, tracer, model, b)
    del model, given
    gc.collect()
    torch.testing.assert_close(traced(-2 * b), expected)


LOAD = """
import os, sys, torch, sparse_gpu, sparse_gpu.torch
os.chdir(sys.argv[1])
b, expected = torch.load("data.pt")
other = sparse_gpu.asmatrix(torch.ones(13, 10, device=b.device).to_sparse_csr())
other @ b
for model in torch.export.load("m.pt2").module(), torch.jit.load("m.pt"):
    torch.testing.assert_close(model(b), expected)
"""


def test_a_saved_graph_runs_in_another_process(pytorch, torch, tmp_path):
    model, b = make_model(pytorch, pytorch.asmatrix(A)), pytorch.dense(B)
    torch.export.save(torch.export.export(model, (b,)), tmp_path / "m.pt2")
    torch.jit.save(torch.jit.trace(model, b), tmp_path / "m.pt")
    torch.save((-b, model(-b)), tmp_path / "data.pt")
    subprocess.run([sys.executable, "-c", LOAD, tmp_path], check=True)


def test_a_graph_keeps_its_plans_and_then_frees_them(pytorch, torch, graphs):
    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    indices, descriptor = a.source.exposed.pattern.tensors, weakref.ref(a.source.now().root)
    copies = [it.clone() for it in indices]
    del a
    assert graphs.find(*indices) is graphs.find(*copies) is descriptor() is not None
    del indices
    assert descriptor() is None
    descriptor = weakref.ref(graphs.find(*copies))
    for _ in range(2):
        result = torch.ops.sparse_gpu.spmm(*copies, False, pytorch.dense(A.data), b, 13, False)
        assert np.array_equal(pytorch.read(result), DENSE @ B)
        assert graphs.find(*copies) is descriptor()
    del copies
    assert descriptor() is None


def test_the_indices_of_a_loaded_graph_are_checked(pytorch, graphs):
    header, outer, inner = pytorch.asmatrix(A).source.exposed.pattern.tensors
    header, outer, inner = header.clone(), outer.clone(), inner + 90
    with pytest.raises(InputError, match="10 col"):
        graphs.find(header, outer, inner)


def test_an_import_while_compiling_does_no_harm(pytorch, torch, monkeypatch):
    from torch._dynamo.variables.builder import VariableBuilder

    wrapped, wrap = [], VariableBuilder._wrap
    monkeypatch.setattr(VariableBuilder, "_wrap", lambda *it: wrapped.append(it[1]) or wrap(*it))
    compiled = torch.compile(lambda a, b: (a @ b).abs(), backend="eager", fullgraph=True)
    result = compiled(pytorch.asmatrix(A), pytorch.dense(B))
    assert np.array_equal(pytorch.read(result), abs(DENSE @ B))
    # To wrap a dictionary is to iterate over it.
    assert wrapped and not any(it is sys.modules for it in wrapped)


def test_the_runtimes_callbacks_are_not_compiled(gpu, torch):
    importlib.import_module("torch._inductor.cudagraph_trees")
    b = torch.ones(1, device="cuda")
    library = find_library(b)

    @torch.compiler.disable(recursive=False)
    def skipped():
        return library.reserve(16, 0)[1].nbytes() + library.current_stream(0)[0]

    assert torch.compile(lambda b: b + skipped(), backend="eager")(b).item() == 17


def test_temporary_matrices_share_one_graph(pytorch, torch):
    from torch._dynamo.testing import CompileCounterWithBackend

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(lambda a, b: (a @ b).neg(), backend=counter, fullgraph=True)
    for matrix in (A, FLIPPED, A):
        b = pytorch.dense(B).requires_grad_()
        loss = (compiled(pytorch.asmatrix(matrix), b) * pytorch.dense(X)).sum()
        gc.collect()
        loss.backward()
        assert np.array_equal(pytorch.read(b.grad), -matrix.T @ X)
    assert counter.frame_count == 1


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_a_compiled_graph_follows_its_matrix(pytorch, torch, layout):
    given, b = pytorch.sparse(A.asformat(layout)), pytorch.dense(B)
    a = asmatrix(given)
    function = torch.compile(
        lambda b: a.T @ (a.with_values(2 * a.data) @ b), backend="aot_eager", fullgraph=True
    )
    other = pytorch.sparse(FLIPPED.asformat(layout))
    for change in (given.neg_, lambda: given.mul_(2), lambda: given.copy_(other), given.zero_):
        change()
        dense = pytorch.read_sparse(given)
        assert np.array_equal(pytorch.read(function(b)), 2 * dense.T @ dense @ B)


def test_a_matrix_may_leave_a_compiled_graph(pytorch, torch):
    def function(a, values):
        weighted = a.with_values(values + 1).T
        return weighted, weighted.shape, weighted.nnz

    a, values, x = pytorch.asmatrix(A), pytorch.dense(A.data - 1), pytorch.dense(X)
    weighted, *sizes = torch.compile(function, backend="aot_eager", fullgraph=True)(a, values)
    assert sizes == [(10, 13), A.nnz]
    compiled = torch.compile(lambda a, x: a @ x, backend="aot_eager", fullgraph=True)
    for result in (compiled(weighted, x), weighted @ x, compiled(weighted, x)):
        assert np.array_equal(pytorch.read(result), DENSE.T @ X)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_integer_matrices_in_a_graph(pytorch, torch, dtype):
    b = pytorch.dense(B.astype(dtype))
    compiled = torch.compile(lambda a, b: a @ b + 1, backend="aot_eager", fullgraph=True)
    for a in (pytorch.asmatrix(A.astype("i8")), asmatrix(A.astype("i8"), device=pytorch.device)):
        result = compiled(a, b)
        assert result.dtype == b.dtype and np.array_equal(pytorch.read(result), DENSE @ B + 1)


def test_a_compiled_product_keeps_its_order(pytorch, torch):
    dense = DENSE[:10]
    a, x = pytorch.asmatrix(scipy.sparse.csr_array(dense)), pytorch.dense(B[:, 0])
    compiled = torch.compile(lambda x: a @ x, backend="eager", fullgraph=True)
    assert np.array_equal(pytorch.read(compiled(x)), dense @ B[:, 0])
    reflected = torch.compile(lambda x: x @ a, backend="eager")
    assert np.array_equal(pytorch.read(reflected(x)), B[:, 0] @ dense)


def test_a_sparse_product_only_breaks_a_compiled_graph(pytorch, torch):
    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    compiled = torch.compile(lambda b: (a.T @ a) @ (b + 1), backend="eager")
    assert np.array_equal(pytorch.read(compiled(b)), DENSE.T @ DENSE @ (B + 1))
    product = torch.compile(lambda t: a.T @ t, backend="eager")(pytorch.sparse(A))
    assert np.array_equal(pytorch.read_sparse(product), DENSE.T @ DENSE)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: sparse_gpu.Plan("spmm", a)(b),
        lambda a, b: sparse_gpu.spmm(a, b, out=b.new_empty(13, 8)),
        lambda a, b: sparse_gpu.prune(b.half()),
        lambda a, b: a.export().values(),
        lambda a, b: (a @ a.T) @ (a @ b),
        lambda a, b: asmatrix(b.to_sparse()).T @ b,
    ],
)
def test_what_a_graph_cannot_hold_is_refused(pytorch, torch, call):
    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    call(a, b)
    with pytest.raises(InputError, match="traced"):
        trace(torch, "make_fx", lambda b: call(a, b), b)


def test_modes_that_make_no_graph_change_nothing(pytorch, torch):
    from torch.utils.flop_counter import FlopCounterMode

    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    with FlopCounterMode(display=False), torch.device(pytorch.place):
        results = a @ b, sparse_gpu.Plan("spmm", a)(b)
    assert all(np.array_equal(pytorch.read(it), DENSE @ B) for it in results)


@pytest.mark.large
def test_inductor_with_cuda_graphs_and_several_matrices(gpu, pytorch, torch):
    compiled = torch.compile(lambda a, b: a @ (2 * b) + 1, mode="reduce-overhead", fullgraph=True)
    matrices, b = [(it, pytorch.asmatrix(it)) for it in (A, FLIPPED)], pytorch.dense(B)
    for matrix, a in matrices * 4:
        assert np.array_equal(pytorch.read(compiled(a, b)), 2 * matrix @ B + 1)
