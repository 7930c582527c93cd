"""The gradients of a Matrix's algebra, beside those of dense PyTorch, and its tracing."""

import io

import numpy as np
import pytest
from helpers.algebra import FORMS, SHAPE, make_matrix, read

from sparse_gpu import InputError, Matrix, asmatrix


def select(a, number):
    return a.select(">", number) if isinstance(a, Matrix) else a * (a > number)


def widen(a, w):
    return a.astype("complex128") if isinstance(a, Matrix) else a.to(w.dtype.to_complex())


# Each takes two matrices, which are sparse or dense, and a dense one.
CASES = {
    "a + b": lambda a, b, w: a + b,
    "a - b": lambda a, b, w: -a - 3 * b,
    "a * b": lambda a, b, w: a * b,
    "a * a": lambda a, b, w: a * a,
    "by a number": lambda a, b, w: w[0, 0] * a / w[1, 1],
    "by rows": lambda a, b, w: a * w[:, :1],
    "over columns": lambda a, b, w: a / w[0],
    "by dense": lambda a, b, w: w * a,
    "plus dense": lambda a, b, w: w - a,
    "abs": lambda a, b, w: abs(a),
    "powers": lambda a, b, w: a**3 + b**1,
    "a real power": lambda a, b, w: abs(a) ** 2.5,
    "select": lambda a, b, w: select(a, 2.5),
    "astype": lambda a, b, w: widen(a, w) * 1j,
    "row sums": lambda a, b, w: a.sum(1),
    "column sums": lambda a, b, w: a.sum(0),
    "total": lambda a, b, w: a.sum(),
    "diagonal": lambda a, b, w: a.diagonal(-1),
    "slice": lambda a, b, w: a[1::2],
    "gather": lambda a, b, w: a[[5, 0, 5]][:, 2:],
    "x @ a": lambda a, b, w: w.T @ a,
    "a layer": lambda a, b, w: ((a + b) / w.abs().sum(1, keepdim=True)) @ w.T,
}


def list_places(matrix):
    """The row and the column of each stored value."""
    if matrix.format != "bsr":
        return matrix.tocoo().coords
    block, row, column = np.indices(matrix.data.shape).reshape(3, -1)
    block_rows = np.arange(len(matrix.indptr) - 1).repeat(np.diff(matrix.indptr))
    return block_rows[block] * 2 + row, matrix.indices[block] * 2 + column


def differentiate(case, pytorch, stored, is_sparse, order=1):
    """The result, and the gradients of a function of it."""
    torch, dtype = pytorch.torch, stored[0].dtype
    weights = (np.arange(1, 49).reshape(SHAPE) % 7 + (1j if dtype.kind == "c" else 1)).astype(dtype)
    *values, w = leaves = [
        pytorch.dense(it).requires_grad_() for it in (*(it.data.ravel() for it in stored), weights)
    ]

    def make(matrix, data):
        if is_sparse:
            return pytorch.asmatrix(matrix).with_values(data)
        places = [pytorch.dense(it.astype(np.int64)) for it in list_places(matrix)]
        return data.new_zeros(SHAPE).index_put(places, data, accumulate=True)

    result = case(*map(make, stored, values), w)
    result = result.toarray() if isinstance(result, Matrix) else result
    shifts = torch.arange(result.numel(), device=result.device).view(result.shape) + 0.5
    found = [result + shifts]
    for left in reversed(range(order)):
        loss = sum((it * it.conj()).real.sum() for it in found)
        found = torch.autograd.grad(loss, leaves, create_graph=left > 0, materialize_grads=True)
    return [it.resolve_conj() for it in (result, *found)]


def check(name, pytorch, stored, order=1):
    ours, theirs = (differentiate(CASES[name], pytorch, stored, it, order) for it in (True, False))
    pytorch.torch.testing.assert_close(ours, theirs, msg=lambda it: f"{name}: {it}")


@pytest.mark.parametrize("form", FORMS)
def test_gradients(pytorch, form):
    stored = make_matrix(form, dtype="d"), make_matrix("messy csr", seed=1, dtype="d")
    for name in CASES:
        check(name, pytorch, stored)


def test_second_derivatives(pytorch):
    for name in CASES:
        check(name, pytorch, [make_matrix(seed=it, dtype="d") for it in (0, 1)], order=2)


def test_complex_gradients(pytorch):
    for name in CASES.keys() - {"select", "a layer"}:
        check(name, pytorch, [make_matrix(seed=it, dtype="D") for it in (0, 1)])


@pytest.mark.parametrize("form", ["messy csr", "bsr"])
def test_the_gradient_of_a_mask(pytorch, form):
    a = pytorch.asmatrix(make_matrix(form))
    (a.select(a.data.requires_grad_() > 2) * 3).sum().backward()
    assert a.data.grad.equal(3.0 * (a.data > 2))


def test_constants_and_mixed_types(pytorch, device):
    a, b = make_matrix(), make_matrix(seed=1, dtype=np.int64)
    constant = asmatrix(b, device=device)
    learned = pytorch.asmatrix(a)
    factors = pytorch.dense(np.ones((SHAPE[0], 1))).requires_grad_()
    learned.data.requires_grad_()
    (constant * learned + constant * factors).sum().backward()
    assert np.array_equal(read(learned.data.grad), b.toarray()[a.nonzero()])
    assert np.array_equal(read(factors.grad)[:, 0], b.sum(1))


def test_a_result_can_be_learned(pytorch):
    a = pytorch.asmatrix(make_matrix())
    for _ in range(2):
        total = a + a
        total * 2
        total.data.requires_grad_()
        (total * 2).sum().backward()
        assert total.data.grad.eq(2).all()


def test_autograd_refuses_a_changed_operand(pytorch):
    a = pytorch.asmatrix(make_matrix())
    a.data.requires_grad_()
    rows, factors = pytorch.dense(np.array([0, 1])), pytorch.dense(np.ones(SHAPE[1], "f"))
    for result, operand in (a[rows], rows), (a * factors, factors), (a**2, a.data.detach()):
        operand += 1
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()


def test_forward_mode_is_refused(pytorch, torch):
    a = pytorch.asmatrix(make_matrix())
    a * 2
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        a.with_values(torch.autograd.forward_ad.make_dual(a.data, a.data)) * 2


def test_torch_compile(pytorch, torch):
    stored = make_matrix(dtype="d"), make_matrix(seed=1, dtype="d")
    for name in "a layer", "by dense", "plus dense", "x @ a", "gather", "select", "column sums":
        torch.compiler.reset()
        compiled = torch.compile(CASES[name], backend="aot_eager")
        ours = differentiate(compiled, pytorch, stored, True)
        theirs = differentiate(CASES[name], pytorch, stored, False)
        torch.testing.assert_close(ours, theirs)


def test_torch_compile_sees_new_values_and_keeps_gradients(pytorch, torch):
    a = pytorch.asmatrix(make_matrix())

    def layer(values, x):
        weighted = a.with_values(values.exp())
        return (x.T @ (weighted + 2 * a)).sum() + ((-weighted * x[:, :1]).T @ x).sum()

    compiled = torch.compile(layer, backend="aot_eager")
    for step in range(3):
        leaves = [torch.rand(it, device=pytorch.place) for it in ((a.nnz,), (SHAPE[0], 2))]
        a.data.add_(step)
        torch.testing.assert_close(compiled(*leaves), layer(*leaves))
        leaves = [it.requires_grad_() for it in leaves]
        torch.testing.assert_close(
            *(torch.autograd.grad(f(*leaves), leaves) for f in (compiled, layer))
        )


def test_other_tracers_are_refused(pytorch, torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    a, x = pytorch.asmatrix(make_matrix()), pytorch.dense(np.ones(SHAPE[1], "f"))
    (a * x).sum(1)

    def multiplier(matrix):
        return lambda x: matrix @ x

    for trace in lambda f: torch.jit.trace(f, x), lambda f: make_fx(f)(x):
        with pytest.raises(InputError, match="being traced"):
            trace(lambda x: (a * x).sum(1))
        assert trace(multiplier(a + a))(3 * x).equal(6 * (a @ x))


def test_torch_load_maps_a_matrix_to_the_cpu(pytorch, torch):
    a, file = make_matrix(), io.BytesIO()
    torch.save(pytorch.asmatrix(a) * 2, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="cpu", weights_only=False)
    assert loaded.device.kind == "host" and np.array_equal(read(loaded), 2 * a.toarray())
