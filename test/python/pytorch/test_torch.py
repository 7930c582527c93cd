"""PyTorch's matrices, and the operators and layer of sparse_gpu.torch."""

import copy
import importlib
import pickle
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from helpers import libraries
from helpers.small_operands import A, B, X, integers

import sparse_gpu
from sparse_gpu import InputError
from sparse_gpu._program import operation

DENSE = A.toarray()
pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* is in beta")


@pytest.fixture(scope="module")
def ops(torch):
    return importlib.import_module("sparse_gpu.torch")


@pytest.fixture(scope="module")
def cpu(host, torch):
    return libraries.PyTorch(host, torch)


def leaves(library, dtype, *shapes):
    values = (integers(len(shapes), *shape)[n] / 3 for n, shape in enumerate(shapes))
    return [library.dense(it.astype(dtype)).requires_grad_() for it in values]


def test_pytorch_is_optional():
    script = """
import sys, numpy, scipy.sparse, sparse_gpu
assert not {"torch", "cupy"} & set(sys.modules)
sys.modules["torch"] = None
assert (sparse_gpu.asmatrix(scipy.sparse.eye_array(2), device="host") @ numpy.ones(2)).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
def test_a_matrix_is_borrowed(cpu, layout):
    given = cpu.sparse(A.tobsr((1, 2)) if layout == "bsr" else A.asformat(layout))
    a = sparse_gpu.asmatrix(given)
    (given._values() if layout == "coo" else given.values()).mul_(2)
    del given
    assert np.array_equal(cpu.read(a @ cpu.dense(B)), 2 * DENSE @ B)
    assert a.storage.format == layout and np.array_equal(cpu.read_sparse(a.export()), 2 * DENSE)
    if layout != "bsr":
        assert np.array_equal(cpu.read(a.T @ cpu.dense(X)), 2 * DENSE.T @ X)


def test_coo_from_a_list_of_edges(cpu, torch):
    edges = torch.tensor([[2, 0], [0, 1], [2, 0]])
    given = torch.sparse_coo_tensor(edges.T, [1.0, 2.0, 4.0], (3, 2), check_invariants=True)
    a = sparse_gpu.asmatrix(given)
    assert torch.equal(a @ torch.eye(2), given.to_dense())
    assert torch.equal(a.export().to_dense(), given.to_dense())


def test_without_dlpacks_c_interface(cpu, monkeypatch):
    monkeypatch.setattr("sparse_gpu.libraries.pytorch.PYTORCH.exchange", None)
    b = cpu.dense(np.vstack([X, B]))[len(X) :]
    assert np.array_equal(cpu.read(cpu.asmatrix(A) @ b), DENSE @ B)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a, b: a @ b.double(), "float32 by float64"),
        (lambda a, b: sparse_gpu.spmm(a, b, out=(a @ b)._neg_view()), "out is a lazy view"),
        (lambda a, b: a @ b.to("meta"), "cannot use b in place|another device"),
        (lambda a, b: sparse_gpu.spmm(a, b, out=X.copy()), "PyTorch array, but out is a NumPy"),
        (lambda a, b: sparse_gpu.spmm(a, b, out=(a @ b).requires_grad_()), "out requires a grad"),
        (lambda a, b: sparse_gpu.Plan("spmm", a)(b.requires_grad_()), "b requires a gradient"),
        (lambda a, b: sparse_gpu.Plan("spmm", a)(b, stream=0), "must be a torch.cuda.Stream"),
        (lambda a, b: a.with_values(a.data.clone().requires_grad_()) @ a.T, "has no gradient"),
        (lambda a, b: sparse_gpu.asmatrix(b.to_sparse().requires_grad_()), "detach it"),
        (lambda a, b: sparse_gpu.prune(b.half().requires_grad_()), "array requires a gradient"),
        (
            lambda a, b: sparse_gpu.attention(a, a @ b, b, b, scale=b[0, 0].requires_grad_()),
            "scale",
        ),
        (lambda a, b: sparse_gpu.asmatrix(a.export(), device=b.device), "Device or a string"),
        (lambda a, b: sparse_gpu.asmatrix(b.to_sparse(1)), "1 dense dimensions"),
        (lambda a, b: sparse_gpu.asmatrix(b.to_sparse_bsc((2, 2))), "not torch.sparse_bsc"),
        (lambda a, b: sparse_gpu.asmatrix(b.to_sparse_bsr((2, 2))).T, "has no transpose"),
        (lambda a, b: sparse_gpu.asmatrix(b[None].to_sparse()), r"the shape is \(1, 10, 8\)"),
    ],
)
def test_refusals(cpu, call, message):
    a, b = cpu.asmatrix(A), cpu.dense(B)
    sparse_gpu.spmm(a, b, out=a @ b)
    with pytest.raises(InputError, match=message):
        call(a, b)


def test_bad_indices(pytorch):
    bad = A.copy()
    bad.indices[5] = 99
    with pytest.raises(InputError, match="99"):
        pytorch.asmatrix(bad)


def test_out_counts_as_a_change_in_place(cpu):
    out, (weights,) = cpu.dense(X), leaves(cpu, "f4", X.shape)
    loss = (out * weights).sum()
    sparse_gpu.spmm(cpu.asmatrix(A), cpu.dense(B), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_the_operator_records_gradients_even_when_warm(cpu, torch):
    a, (values, b) = cpu.asmatrix(A), leaves(cpu, "f4", (A.nnz,), B.shape)
    weighted = a.with_values(values)
    with torch.no_grad():
        assert not any((it @ b).requires_grad for it in (a, weighted, a.with_values(a.data)))
    (cpu.asmatrix(A) @ b).sum().backward()
    (weighted @ cpu.dense(B)).sum().backward()
    assert (a @ b).requires_grad
    assert np.array_equal(b.grad, DENSE.T @ np.ones_like(X))
    assert np.array_equal(values.grad, B.sum(1)[A.indices])


def test_values_may_come_to_require_a_gradient(cpu):
    a, b = cpu.asmatrix(A), cpu.dense(B)
    for matrix in (a, a.with_values(2 * a.data)):
        assert not (matrix @ b).requires_grad
        matrix.data.requires_grad_()
        (matrix @ b).sum().backward()
        assert np.array_equal(matrix.data.grad, B.sum(1)[A.indices])


@pytest.mark.parametrize(
    "move", [lambda it: it.share_memory_(), lambda it: setattr(it, "data", it.clone())]
)
def test_values_are_followed_to_other_memory(cpu, move):
    values, b = cpu.dense(A.data), cpu.dense(B)
    a = cpu.asmatrix(A).with_values(values)
    a @ b
    move(values)
    values *= 2
    assert np.array_equal(a @ b, 2 * DENSE @ B)
    assert np.array_equal(a.T @ cpu.dense(X), 2 * DENSE.T @ X)
    assert np.array_equal(cpu.read_sparse(a.export()), 2 * DENSE)
    assert np.array_equal((a @ a.T).download().toarray(), 4 * DENSE @ DENSE.T)


def test_backward_keeps_only_the_factors_that_it_needs(cpu, torch):
    (b,), saved = leaves(cpu, "f4", B.shape), []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda it: it):
        cpu.asmatrix(A) @ b
    assert [it.shape for it in saved] == [(A.nnz,)]


@pytest.mark.filterwarnings("ignore:`torch.jit.* is deprecated")
def test_a_tangent_is_never_dropped(cpu, torch):
    a, b, forward = cpu.asmatrix(A), cpu.dense(B), torch.autograd.forward_ad
    a.with_values(a.data) @ (a.T @ (a @ b))
    with forward.dual_level():
        assert np.array_equal(a @ b, DENSE @ B)
        with pytest.raises(NotImplementedError, match="forward mode"):
            a @ forward.make_dual(b, b)
        with pytest.raises(NotImplementedError, match="forward mode"):
            a.with_values(forward.make_dual(a.data, a.data)) @ b


@pytest.mark.filterwarnings("ignore:`torch.jit.* is deprecated")
def test_a_trace_holds_the_product(cpu, torch):
    a, b = cpu.asmatrix(A), cpu.dense(B)
    a @ b
    assert np.array_equal(torch.jit.trace(lambda b: a @ b, b)(2 * b), 2 * DENSE @ B)
    with pytest.raises(InputError, match="being traced"):
        torch.jit.trace(lambda b: sparse_gpu.Plan("spmm", a)(b), b)


def test_a_model_is_copied_with_its_matrix(cpu, torch):
    model, b = torch.nn.Module(), cpu.dense(B)
    model.values = torch.nn.Parameter(cpu.dense(A.data))
    model.a = cpu.asmatrix(A).with_values(model.values)
    twin = copy.deepcopy(model)
    assert twin.a.data is twin.values
    twin.values.data *= 2
    assert np.array_equal(cpu.read(twin.a @ b), 2 * cpu.read(model.a @ b))
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.a.data is loaded.values
    assert np.array_equal(cpu.read(loaded.a @ b), cpu.read(model.a @ b))


def test_programs_and_from_csr_take_tensors(pytorch, examples):
    arrays = [pytorch.dense(it) for it in (A.indptr, A.indices, A.data)]
    a, b = sparse_gpu.Matrix.from_csr(A.shape, *arrays), pytorch.dense(B)
    assert a.data is arrays[2] and np.array_equal(pytorch.read_sparse(a.export()), DENSE)
    program = sparse_gpu.compile((examples / "spmm.mlir").read_text(), device=a.device)
    assert np.array_equal(program(a, b), DENSE @ B)
    assert np.array_equal(program.launch(a, b)[0].download(), DENSE @ B)
    with pytest.raises(InputError, match="resolve_neg"):
        program.launch(a, b._neg_view())
    with pytest.raises(InputError, match="argument 1 requires a gradient"):
        program.launch(a, b.clone().requires_grad_())
    a.data.requires_grad_()
    with pytest.raises(InputError, match="argument 0 requires a gradient"):
        program(a, b)


@pytest.mark.parametrize("position", [0, 2])
def test_autograd_learns_what_a_program_writes(pytorch, torch, position):
    a, b, c = pytorch.asmatrix(A), pytorch.dense(B), pytorch.dense(X)
    op = (
        "sddmm %c, %b<transpose>, %a : !D, !D, !A"
        if position == 0
        else "spmm %a, %b, %c : !A, !D, !D"
    )
    text = f"""!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
      !D = !sparse_gpu.dn_mat<?x?xf32>
      func.func @main(%a: !A, %b: !D, %c: !D) {{ sparse_gpu.{op} return }}"""
    weight = torch.ones((), device=b.device, requires_grad=True)
    losses = [(it * weight).sum() for it in (a.data, b, c)]
    sparse_gpu.compile(text, device=a.device).launch(a, b, c)
    a.device.synchronize()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        losses.pop(position).backward()
    sum(losses).backward()


CASES = {
    "spmm": (lambda ops, a, values, b: ops.spmm(a, b, values=values), [(A.nnz,), B.shape]),
    "sddmm": (lambda ops, a, x, y: ops.sddmm(a, x, y.mT), [X.shape, B.shape]),
    "attention": (lambda ops, a, *qkv: ops.attention(a, *qkv), [X.shape, B.shape, B.shape]),
}


@pytest.mark.parametrize("name", CASES)
def test_gradcheck(pytorch, torch, ops, name):
    function, shapes = CASES[name]
    a, inputs = pytorch.asmatrix(A), leaves(pytorch, "f8", *shapes)
    assert torch.autograd.gradcheck(
        lambda *it: function(ops, a, *it), inputs, fast_mode=a.device.kind == "cuda"
    )


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
@pytest.mark.parametrize("name", CASES)
def test_gradcheck_with_batches_and_layouts(cpu, torch, ops, name, layout):
    function, shapes = CASES[name]
    a = cpu.asmatrix(A.tobsr((1, 1)) if layout == "bsr" else A.asformat(layout))
    for batched in range(len(shapes)):
        sizes = [(2, *it) if n == batched else it for n, it in enumerate(shapes)]
        inputs = leaves(cpu, "f8", *sizes)
        assert torch.autograd.gradcheck(lambda *it: function(ops, a, *it), inputs, fast_mode=True)


@pytest.mark.parametrize("name", ["spmm", "sddmm"])
def test_complex_and_second_derivatives(cpu, torch, ops, name):
    function, shapes = CASES[name]
    a = cpu.asmatrix(A)
    inputs = [torch.randn(it, dtype=torch.complex128, requires_grad=True) for it in shapes]
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda *it: function(ops, a, *it), inputs, fast_mode=True)


def test_gradcheck_of_a_vector_and_of_a_scipy_matrix(cpu, torch):
    a = sparse_gpu.asmatrix(A.astype("f8"), device=cpu.device)
    values, b = leaves(cpu, "f8", (A.nnz,), (10,))
    assert torch.autograd.gradcheck(a.__matmul__, b)
    assert torch.autograd.gradcheck(lambda v, b: a.with_values(v) @ b, (values, b))


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f2", 1e-2)])
def test_fused_attention_has_the_gradients_of_the_dense_form(cpu, torch, ops, dtype, tolerance):
    shapes, mask = CASES["attention"][1], torch.from_numpy(DENSE != 0)
    ours, exact = leaves(cpu, dtype, *shapes), leaves(cpu, "f8", *shapes)
    sparse_gpu.attention(cpu.asmatrix(A), *ours).square().sum().backward()
    torch.nn.functional.scaled_dot_product_attention(*exact, mask).square().sum().backward()
    for found, expected in zip(ours, exact, strict=True):
        assert torch.allclose(found.grad.double(), expected.grad, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_compile(cpu, torch, ops, name):
    function, shapes = CASES[name]
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    flipped = sparse_gpu.asmatrix(cpu.dense(DENSE[::-1]).to_sparse_csr())
    for a in (cpu.asmatrix(A), flipped, cpu.asmatrix(A)):
        inputs = leaves(cpu, "f4", *shapes)
        results = [it(ops, a, *inputs) for it in (compiled, function)]
        gradients = [torch.autograd.grad(it.square().sum(), inputs) for it in results]
        torch.testing.assert_close(*zip(results, gradients, strict=True))


def test_compile_with_the_matrixs_own_values(cpu, torch, ops):
    a = sparse_gpu.asmatrix(cpu.dense(DENSE).to_sparse_csr())
    compiled = torch.compile(lambda b: ops.spmm(a, b), backend="aot_eager", fullgraph=True)
    for width in (8, 3, 2):
        assert np.array_equal(compiled(cpu.dense(B[:, :width])), DENSE @ B[:, :width])


def test_compile_with_a_transpose_and_dynamic_sizes(cpu, torch, ops):
    def function(x, scale):
        b = ops.spmm(a.T, x)
        return ops.attention(a, x, b, b, scale=scale)

    a = cpu.asmatrix(A)
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=True)
    for width in (8, 3):
        (x,) = leaves(cpu, "f4", (13, width))
        results = [it(x, 1 / width) for it in (function, compiled)]
        gradients = [torch.autograd.grad(it.square().sum(), x) for it in results]
        torch.testing.assert_close(*zip(results, gradients, strict=True))


@pytest.mark.filterwarnings("error:Dynamo")
def test_compile_leaves_the_other_calls_alone(cpu, torch):
    def function(b, weights):
        packed = sparse_gpu.pack(weights, prune=True)
        return packed @ sparse_gpu.spmm(a, b + 1, out=out).T.half()

    a, out, inputs = cpu.asmatrix(A), cpu.dense(X), (cpu.dense(B), cpu.dense(X).half())
    assert torch.equal(torch.compile(function, backend="eager")(*inputs), function(*inputs))


def test_compile_with_the_packages_own_functions(cpu, torch):
    def function(a, x, b):
        return sparse_gpu.sddmm(a, x, b.T).T @ (a @ b).tanh()

    a, inputs = cpu.asmatrix(A), leaves(cpu, "f4", X.shape, B.shape)
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    results = [it(a, *inputs) for it in (compiled, function)]
    gradients = [torch.autograd.grad(it.square().sum(), inputs) for it in results]
    torch.testing.assert_close(*zip(results, gradients, strict=True))


@pytest.mark.large
def test_compile_with_cuda_graphs(gpu, pytorch, torch, ops):
    a = pytorch.asmatrix(A)
    compiled = torch.compile(lambda b: ops.spmm(a, b) + 1, backend="cudagraphs", fullgraph=True)
    for scale in range(4):
        assert np.array_equal(pytorch.read(compiled(pytorch.dense(scale * B))), scale * A @ B + 1)


def test_the_operators_are_registered_properly(cpu, torch, ops):
    a, (values, x, b) = cpu.asmatrix(A), leaves(cpu, "f4", (A.nnz,), X.shape, B.shape)
    registered, pattern = torch.ops.sparse_gpu, (*a.source.exposed.pattern.tensors, False)
    torch.library.opcheck(registered.spmm, (*pattern, values, b, 13, False))
    torch.library.opcheck(registered.attention, (*pattern, x, b, b, 0.5, A.nnz))
    q, k = (it.view(-1, 2, 4).transpose(0, 1).detach().requires_grad_() for it in (x, b))
    scoring = None, values, None, "dot", 0.5, 0.0, 0.0
    torch.library.opcheck(registered.scored_attention, (*pattern, q, k, k, *scoring))
    torch.library.opcheck(registered.spmm_extremum, (*pattern, values, b, 13, "max", False))


@pytest.mark.parametrize(
    ("dtype", "offset", "tolerance"),
    [("bfloat16", 8, 1e-2), ("float16", 30, 2e-3), ("float32", 300, 2e-3), ("float64", 1e6, 1e-7)],
)
def test_attentions_gradients_when_keys_and_values_share_an_offset(
    pytorch, torch, dtype, offset, tolerance
):
    rng = np.random.default_rng(0)
    mask = (rng.random((64, 64)) < 0.2) | np.eye(64, dtype=bool)
    q, k, v, grad = (
        pytorch.dense(rng.standard_normal((64, 32)) + shift).to(getattr(torch, dtype))
        for shift in (0, offset, offset, 0)
    )
    # Neither offset changes a gradient, so the reference does without them.
    exact = [
        (it.double() - shift).requires_grad_() for it, shift in ((q, 0), (k, offset), (v, offset))
    ]
    scores = (exact[0] @ exact[1].T / 32**0.5).masked_fill(~pytorch.dense(mask), -torch.inf)
    (scores.softmax(1) @ exact[2]).backward(grad.double())
    a = pytorch.asmatrix(scipy.sparse.csr_array(mask))
    sparse_gpu.attention(a, *(it.requires_grad_() for it in (q, k, v))).backward(grad)
    for found, expected in zip((q, k, v), exact, strict=True):
        assert (found.grad - expected.grad).abs().max() < tolerance * expected.grad.abs().max()


@pytest.fixture
def deterministic(torch):
    yield lambda: torch.use_deterministic_algorithms(True)
    torch.use_deterministic_algorithms(False)


def test_deterministic_mode_reaches_every_product(cpu, torch, ops, deterministic, monkeypatch):
    a, (values, x, b) = cpu.asmatrix(A), leaves(cpu, "f4", (A.nnz,), X.shape, B.shape)
    plan, half = sparse_gpu.Plan("spmm", a), torch.ones(8, 8).half()
    packed = sparse_gpu.pack(half, prune=True)
    layer = ops.TwoFourLinear(torch.nn.Linear(8, 8).half(), prune=True)

    def run():
        a @ b.detach(), plan(b.detach()), a @ a.T, packed @ half, layer(half)
        results = a.with_values(values) @ b, ops.sddmm(a, x, b.T), ops.attention(a, x, b, b)
        sum(it.sum() for it in results).backward()

    run()
    programs, compile_operation = [], operation.compile_operation
    monkeypatch.setattr(
        operation,
        "compile_operation",
        lambda *it: programs.append(compile_operation(*it)) or programs[-1],
    )
    deterministic()
    run()
    texts = [it.ir["input"] for it in {*programs}]
    # The gradient of attention gives the same bits in any mode.
    pattern = r"\{deterministic\b|scored_attention_grad"
    assert all(re.search(pattern, text) for text in [*texts, plan.ir["input"]])
    products = "spmm %arg0,", "spmm %arg0<transpose>", "sddmm", "attention", "spgemm"
    for op in (*products, "packed_dot %arg0, %arg1", "packed_dot %arg0, %transpose"):
        assert any(op in text for text in texts), op


def test_deterministic_mode_gives_the_same_bits(gpu, pytorch, torch, deterministic):
    dense = torch.rand(1500, 1500, device="cuda") * (torch.rand(1500, 1500, device="cuda") < 0.1)
    a, b = sparse_gpu.asmatrix(dense.to_sparse_csr()), dense[:, :64].clone().requires_grad_()
    deterministic()

    def run():
        results = (a @ a).export().values(), *torch.autograd.grad((a @ b).square().sum(), b)
        return tuple(pytorch.read(it).tobytes() for it in results)

    assert len({run() for _ in range(6)}) == 1


def test_the_example_trains_to_the_same_loss(pytorch, examples, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["train_gcn.py", "--device", pytorch.place])
    runpy.run_path(str(examples / "train_gcn.py"), run_name="__main__")
    _, first, *_, last = (line.split() for line in capsys.readouterr().out.splitlines())
    assert float(last[2]) == pytest.approx(float(last[1]), rel=1e-3)
    assert float(last[2]) < float(first[2]) / 4


def test_the_benchmark(cpu, tmp_path, capsys):
    from sparse_gpu.bench import torch_sparse

    scipy.sparse.save_npz(tmp_path / "oblong.npz", A)
    scipy.sparse.save_npz(tmp_path / "square.npz", A @ A.T)
    assert torch_sparse.main([str(tmp_path), "--device", "cpu"]) == 0
    report = capsys.readouterr().out
    assert (report.count("| oblong |"), report.count("| square |")) == (1, 2)
