"""A Matrix follows the changes of the PyTorch or CuPy matrix that it came from."""

import copy
import types

import numpy as np
import pytest
import scipy.sparse
from helpers import libraries
from helpers.small_operands import A, B, X

import sparse_gpu
from sparse_gpu import InputError, Matrix, Plan, asmatrix
from sparse_gpu._core.storage import Storage

DENSE = A.toarray()
# As many entries, and as many blocks of 1 by 2, in other places.
FLIPPED = scipy.sparse.csr_array(DENSE[::-1])
pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* is in beta")


def as_layout(library, matrix, layout):
    return library.sparse(matrix.tobsr((1, 2)) if layout == "bsr" else matrix.asformat(layout))


def values_of(tensor):
    return tensor._values() if tensor.is_sparse else tensor.values()


class Uses:
    """All that is derived from a matrix, made and run once before any change."""

    def __init__(self, library, given, examples):
        self.library, self.given = library, given
        a = self.a = asmatrix(given, device=library.device)
        self.transpose = None if a.storage.has_blocks else a.T
        self.plan, self.sample = Plan("spmm", a), Plan("sddmm", a)
        text = (examples / "spmm.mlir").read_text()
        is_csr = (a.storage.format, a.index_dtype) == ("csr", np.int32)
        self.program = sparse_gpu.compile(text, device=a.device) if is_csr else None
        self.check()

    def check(self):
        library, a = self.library, self.a
        dense, b, x = library.read_sparse(self.given), library.dense(B), library.dense(X)
        if self.transpose:
            assert np.array_equal(library.read(self.transpose @ x), dense.T @ X)
            assert np.array_equal((a @ self.transpose).download().toarray(), dense @ dense.T)
        for product in (self.plan(b), a @ b, copy.deepcopy(a) @ b):
            assert np.array_equal(library.read(product), dense @ B)
        assert np.array_equal(a.download().toarray(), dense)
        assert np.array_equal(library.read_sparse(a.export()), dense)
        assert self.sample(x, b.T).shape == a.data.shape == (a.nnz,)
        if self.program:
            assert np.array_equal(self.program(a, b), dense @ B)


def load(torch, tensor, other):
    module = torch.nn.Module()
    module.register_buffer("graph", tensor)
    module.load_state_dict({"graph": other})


CHANGES = {
    "mul_": lambda torch, t, other: t.mul_(2),
    "neg_": lambda torch, t, other: t.neg_(),
    "zero_": lambda torch, t, other: t.zero_(),
    "copy_": lambda torch, t, other: t.copy_(other),
    "values": lambda torch, t, other: values_of(t).add_(1),
    "data": lambda torch, t, other: setattr(t, "data", other),
    "zero_ of data": lambda torch, t, other: t.data.zero_(),
    "copy_ of data": lambda torch, t, other: t.data.copy_(other),
    "swap": lambda torch, t, other: torch.utils.swap_tensors(t, other),
    "load_state_dict": load,
}


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_tensor_changed_in_place(pytorch, torch, examples, layout, change):
    uses = Uses(pytorch, as_layout(pytorch, A, layout), examples)
    CHANGES[change](torch, uses.given, as_layout(pytorch, FLIPPED, layout))
    uses.check()


@pytest.mark.parametrize("layout", ["csr", "coo"])
@pytest.mark.parametrize("made_there", [False, True])
def test_changes_in_inference_mode(pytorch, torch, examples, layout, made_there):
    with torch.inference_mode(made_there):
        given = as_layout(pytorch, A, layout)
    with torch.inference_mode():
        uses = Uses(pytorch, given, examples)
        for change in ("mul_", "copy_", "zero_"):
            CHANGES[change](torch, given, as_layout(pytorch, FLIPPED, layout))
            uses.check()


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize(
    "write",
    [
        lambda torch, data, other: torch._foreach_copy_([data], [other]),
        lambda torch, data, other: torch.mul(other, other, out=data),
        lambda torch, data, other: torch.abs(other, out=data),
        lambda torch, data, other: data.t().copy_(other.t()),
        lambda torch, data, other: torch.compile(lambda: data.copy_(other), backend="eager")(),
    ],
)
def test_writes_that_leave_no_version(pytorch, torch, write, index):
    def convert(it):
        arrays = it.data, it.indices.astype(index), it.indptr.astype(index)
        return pytorch.sparse(scipy.sparse.csr_array(arrays, shape=it.shape))

    given, b = convert(A), pytorch.dense(B)
    data, arrays = given.data, (given.crow_indices(), given.col_indices(), given.values())
    matrices = asmatrix(given), asmatrix(given), Matrix.from_csr(A.shape, *arrays)
    for other in (FLIPPED, A):
        write(torch, data, convert(other))
        expected = pytorch.read_sparse(given)
        assert np.array_equal(expected != 0, other.toarray() != 0)
        for a in matrices:
            assert np.array_equal(pytorch.read(a @ b), expected @ B)


@pytest.mark.parametrize(
    "write",
    [
        lambda torch, data, other: data.t_(),
        lambda torch, data, other: data.transpose_(0, 1),
        lambda torch, data, other: torch.abs(other, out=data),
    ],
)
def test_writes_to_the_data_of_coo(pytorch, torch, write):
    square = pytorch.dense(np.array([[1, 2, 0], [0, 0, 3], [0, 4, 0]], np.float32))
    given, identity = square.to_sparse(), pytorch.dense(np.eye(3, dtype=np.float32))
    a = asmatrix(given)
    a @ identity
    write(torch, given.data, square.flip(1).to_sparse())
    assert not torch.equal(given.to_dense(), square)
    assert torch.equal(a @ identity, given.to_dense())


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("compiled", [False, True])
def test_a_write_to_data_before_the_backward_pass(pytorch, torch, layout, compiled):
    given, b = as_layout(pytorch, A, layout), pytorch.dense(B).requires_grad_()
    a = asmatrix(given)
    multiply = torch.compile(lambda it: a @ it, backend="aot_eager") if compiled else a.__matmul__
    product = multiply(b)
    given.data.copy_(as_layout(pytorch, FLIPPED, layout))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_a_write_to_another_tensor_costs_no_comparison(pytorch):
    a = pytorch.asmatrix(A)
    state = a.source.now()
    pytorch.sparse(A).data.copy_(pytorch.sparse(FLIPPED))
    assert a.source.now() is state


def test_more_entries_and_another_shape(pytorch, examples):
    uses = Uses(pytorch, pytorch.sparse(A.tocoo()), examples)
    uses.given.add_(pytorch.sparse(FLIPPED.tocoo()))
    uses.check()
    uses.given.t_()
    assert uses.a.shape == (10, 13)
    expected = (A + FLIPPED).T @ X
    assert np.array_equal(pytorch.read(uses.a @ pytorch.dense(X)), expected)
    assert np.array_equal(pytorch.read(uses.plan(pytorch.dense(X))), expected)


def test_indices_that_turn_bad_are_refused_until_they_are_mended(pytorch):
    given, b = pytorch.sparse(A), pytorch.dense(B)
    a = asmatrix(given)
    a @ b
    given.col_indices()[5] = 99
    for use in (lambda: a @ b, a.download, a.export):
        with pytest.raises(InputError, match="99"):
            use()
    given.col_indices()[5] = int(A.indices[5])
    assert np.array_equal(pytorch.read(a @ b), DENSE @ B)


def test_new_values_keep_the_plans_and_the_leaf(pytorch, torch):
    given, b = pytorch.sparse(A.tocoo()), pytorch.dense(B)
    a = asmatrix(given)
    leaf, indices = a.data.requires_grad_(), a.inner.address
    given.mul_(2)
    result = a @ b
    result.sum().backward()
    assert a.data is leaf and a.inner.address == indices
    assert np.array_equal(pytorch.read(result), 2 * DENSE @ B)
    assert np.array_equal(pytorch.read(leaf.grad), B.sum(1)[A.indices])


def test_a_source_that_comes_to_require_a_gradient_is_refused(pytorch):
    given, b = pytorch.sparse(A), pytorch.dense(B)
    a = asmatrix(given)
    a @ b
    given.requires_grad_()
    with pytest.raises(InputError, match="requires a gradient"):
        a @ b


def test_values_of_ones_own_last_as_long_as_the_pattern(pytorch):
    given, b, x = pytorch.sparse(A.tocoo()), pytorch.dense(B), pytorch.dense(X)
    a = asmatrix(given)
    weighted, sampled = a.with_values(pytorch.dense(-A.data)), sparse_gpu.sddmm(a, x, b.T)
    given.mul_(2)
    assert np.array_equal(pytorch.read(weighted @ b), -DENSE @ B)
    transpose = weighted.T
    given.copy_(pytorch.sparse(FLIPPED.tocoo()))
    for use in (lambda: weighted @ b, lambda: transpose @ x, weighted.download):
        with pytest.raises(InputError, match="indices of the matrix have changed"):
            use()
    assert np.array_equal(sampled.download().toarray(), (DENSE != 0) * (X @ B.T))


def test_a_change_before_the_backward_pass_is_an_error(pytorch):
    given, b = pytorch.sparse(A), pytorch.dense(B).requires_grad_()
    loss = (asmatrix(given) @ b).sum()
    given.copy_(pytorch.sparse(FLIPPED))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("layout", ["csr", "coo"])
def test_the_copy_of_a_model_follows_its_own_tensor(pytorch, layout):
    graph, b = as_layout(pytorch, A, layout), pytorch.dense(B)
    model = types.SimpleNamespace(a=asmatrix(graph), graph=graph)
    twin = copy.deepcopy(model)
    twin.graph.copy_(as_layout(pytorch, FLIPPED, layout))
    assert np.array_equal(pytorch.read(twin.a @ b), FLIPPED @ B)
    assert np.array_equal(pytorch.read(model.a @ b), DENSE @ B)


def test_from_csr_follows_tensors(pytorch):
    arrays = [pytorch.dense(it) for it in (A.indptr, A.indices, A.data)]
    a, x = Matrix.from_csr(A.shape, *arrays), pytorch.dense(X)
    a.T @ x
    for array, new in zip(arrays, (FLIPPED.indptr, FLIPPED.indices, FLIPPED.data), strict=True):
        array.copy_(pytorch.dense(new))
    assert np.array_equal(pytorch.read(a.T @ x), FLIPPED.T @ X)


def test_from_csr_owns_indices_whose_changes_it_cannot_see(host):
    offsets, columns, values = A.indptr.copy(), A.indices.copy(), A.data.copy()
    a = Matrix.from_csr(A.shape, offsets, columns, values, device=host)
    a @ B
    offsets[:], columns[:] = 10**9, -(10**9)
    values *= 2
    assert np.array_equal(a @ B, 2 * DENSE @ B)
    assert np.array_equal(a.download().toarray(), 2 * DENSE)


def untidy(layout):
    """A with unsorted indices, each of them twice."""
    tidy = A.asformat(layout)
    if layout == "coo":
        parts = (np.tile(it[::-1], 2) for it in (tidy.data, *tidy.coords))
        return scipy.sparse.coo_array((next(parts), tuple(parts)), shape=A.shape)
    runs = np.split(np.arange(A.nnz), tidy.indptr[1:-1])
    order = np.concatenate([np.tile(run[::-1], 2) for run in runs])
    return type(tidy)((tidy.data[order], tidy.indices[order], 2 * tidy.indptr), shape=A.shape)


@pytest.mark.filterwarnings("ignore:Changing the sparsity")
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_cupy_matrix_changed_in_place(gpu, cupy, examples, layout):
    from cupyx.scipy import sparse

    library, source = libraries.CuPy(gpu, cupy), untidy(layout)
    if layout == "coo":
        parts = cupy.asarray(source.data), tuple(map(cupy.asarray, source.coords))
    else:
        parts = tuple(map(cupy.asarray, (source.data, source.indices, source.indptr)))

    def double(it):
        it.data *= 2

    sorts = [lambda it: it.sort_indices(), lambda it: it.T.sort_indices()]
    for first in [double] if layout == "coo" else sorts:
        given = getattr(sparse, f"{layout}_matrix")(parts, shape=A.shape, copy=True)
        uses = Uses(library, given, examples)
        for change in (
            first,
            lambda it: it.sum_duplicates(),
            double,
            lambda it: setattr(it, "data", cupy.maximum(it.data, 0)),
            lambda it: it.eliminate_zeros(),
            lambda it: it.setdiag(cupy.ones(10, "f")),
        ):
            change(given)
            uses.check()


def test_values_may_change_during_a_capture(gpu, pytorch, torch):
    a, b = pytorch.asmatrix(A), pytorch.dense(B)
    a @ b
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        a.data.mul_(2)
        result = a @ b
    for scale in (2, 4):
        graph.replay()
        assert np.array_equal(pytorch.read(result), scale * DENSE @ B)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_unchecked_indices_are_never_handed_on(host, layout):
    bad = A.asformat(layout, copy=True)
    (bad.col if layout == "coo" else bad.indices)[5] = 10**8
    a = Matrix.upload(bad, host, "f32", "i32", "A", Storage(layout))
    for use in (a.download, a.export, a.T.download, a.with_values(A.data).download):
        with pytest.raises(InputError, match="100000000"):
            use()
