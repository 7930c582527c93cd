"""`asmatrix` on a list of edges."""

import copy
import pickle
import weakref

import numpy as np
import pytest
from helpers.edges import SHAPE, aggregate, compare, make_edges, make_numbers

import sparse_gpu
from sparse_gpu import InputError, asmatrix


def to_dense(edges, shape=SHAPE):
    dense = np.zeros(shape, np.float32)
    np.add.at(dense, tuple(edges.cpu().numpy()[::-1]), 1)
    return dense


@pytest.mark.parametrize("index", ["int32", "int64"])
@pytest.mark.parametrize("count", [0, 40])
def test_a_product_is_the_aggregation(pytorch, torch, index, count):
    edges = make_edges(pytorch, count)
    a = asmatrix(edges.T.contiguous().to(getattr(torch, index)).T, SHAPE, device=pytorch.device)
    assert (a.shape, a.nnz) == (SHAPE, count)
    x, y, values = make_numbers(pytorch, (7, 4), (9, 4), count)
    compare(torch, lambda x: a @ x, lambda x: aggregate(edges, 9, x), x)
    compare(torch, lambda y: a.T @ y, lambda y: aggregate(edges.flip(0), 7, y), y)
    compare(
        torch, lambda x, w: a.with_values(w) @ x, lambda *it: aggregate(edges, 9, *it), x, values
    )
    torch.testing.assert_close(a @ x.detach(), aggregate(edges, 9, x))


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize(("count", "nodes"), [(3_000, 300), (70_000, 66_000)])
def test_first_and_planned_products_agree(pytorch, torch, reduce, count, nodes):
    """The shared device starts without a plan, and does not wait for the check."""
    shape = nodes, nodes - 44
    edges, (x,) = make_edges(pytorch, count, shape), make_numbers(pytorch, (shape[1], 4))
    edges[1, : count // 5] = 3
    a, x = asmatrix(edges, shape), x.detach().float().requires_grad_()
    for calls in (0, 300 if edges.is_cuda else 1):
        for _ in range(calls):
            sparse_gpu.spmm(a, x, reduce=reduce).sum().backward()
        compare(
            torch,
            lambda x: sparse_gpu.spmm(a, x, reduce=reduce),
            lambda x: aggregate(edges, nodes, x, reduce=reduce),
            x,
        )


def test_it_is_a_matrix_of_ones_like_any_other(pytorch, torch):
    edges = make_edges(pytorch)
    a, dense = asmatrix(edges, SHAPE), to_dense(edges)
    edges.zero_()  # The matrix has a copy.
    assert a.dtype == np.float32 and a.data is None
    np.testing.assert_array_equal(a.download().toarray(), dense)
    np.testing.assert_array_equal(pytorch.read(a.sum(axis=1)), dense.sum(1))
    np.testing.assert_array_equal(pytorch.read((a * 2 + a).T.toarray()), 3 * dense.T)
    np.testing.assert_array_equal(pytorch.read((a @ a.T).toarray()), dense @ dense.T)
    np.testing.assert_array_equal(a @ np.eye(7), dense)
    identity = torch.eye(9, dtype=torch.float64, device=pytorch.place)
    for twin in (copy.deepcopy(a.T), pickle.loads(pickle.dumps(a.T)), a.T.freeze()):
        np.testing.assert_array_equal(pytorch.read(twin @ identity), dense.T)


def test_the_default_shape(pytorch):
    edges = make_edges(pytorch)
    assert asmatrix(edges).shape == (7, 7)
    assert asmatrix(edges[:, :0]).shape == (0, 0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_edge_index_brings_its_sizes(pytorch, torch):
    pyg, edges = pytest.importorskip("torch_geometric"), make_edges(pytorch)
    a = asmatrix(pyg.EdgeIndex(edges, sparse_size=(7, 9)))
    np.testing.assert_array_equal(a.download().toarray(), to_dense(edges))
    assert asmatrix(pyg.EdgeIndex(edges, sparse_size=(12, None))).shape == (7, 12)
    assert asmatrix(pyg.EdgeIndex(edges, sparse_size=(7, 9)), (10, 11)).shape == (10, 11)
    assert asmatrix(pyg.EdgeIndex(edges)).shape == (7, 7)
    multiply = torch.compile(lambda it, x: asmatrix(it) @ x, backend="eager", fullgraph=True)
    product = multiply(pyg.EdgeIndex(edges, sparse_size=(7, 9)), torch.eye(7, device=edges.device))
    np.testing.assert_array_equal(pytorch.read(product), to_dense(edges))


def test_a_graph_is_freed_with_its_last_use(pytorch, torch):
    a, (x,) = asmatrix(make_edges(pytorch), SHAPE), make_numbers(pytorch, (7, 4))
    out, copied = sparse_gpu.spmm(a, x, reduce="mean"), weakref.ref(a.now().root.derived["edges"])
    del a
    out.sum().backward()
    assert copied() is not None
    del out
    assert copied() is None


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("bad", [-1, 9, 2**32 + 1])
def test_a_bad_id_is_an_error(pytorch, torch, end, bad):
    edges, x = make_edges(pytorch), torch.ones(7, 4, device=pytorch.place)
    edges[end, 5] = bad
    if not edges.is_cuda:
        with pytest.raises(InputError, match=f"edge 5 has the {['source', 'target'][end]} {bad},"):
            asmatrix(edges, SHAPE)
        return
    a, unit = asmatrix(edges, SHAPE), ["column", "row"][end]
    with pytest.raises(InputError, match=f"is in (a )?{unit}"):
        assert sparse_gpu.spmm(a, x, reduce="mean").isnan().all()
        a.device.synchronize()
    with pytest.raises(InputError, match=f"entry 5 of A is in {unit}"):
        a @ x


@pytest.mark.parametrize("end", [0, 1])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_runtime_finds_a_bad_id_as_it_groups(pytorch, torch, end, transposed):
    """An id is spoilt behind the check that `asmatrix` makes on the CPU."""
    from sparse_gpu.torch.operators import call

    root = asmatrix(make_edges(pytorch), SHAPE, device=pytorch.device).now().root
    root.derived["edges"][end, 5] = -3
    x = torch.ones(9 if transposed else 7, 4, device=pytorch.place)
    for _ in range(2):
        with pytest.raises(InputError, match=f"entry 5 of A is in {['column', 'row'][end]} -3"):
            call("aggregate", root, x, 0, 0, transposed, False)


def test_other_faults_are_named(pytorch, torch):
    edges = make_edges(pytorch)
    for arguments, message in [
        ((edges.float(),), r"\[2, E\] integers, not a Tensor \(2, 40\) of torch.float32"),
        ((edges.T,), r"not a Tensor \(40, 2\)"),
        ((edges, 9), "the number of targets and of sources, not 9"),
        ((edges, (9, -1)), "cannot have -1 rows or columns"),
        ((edges, (0, 7)), "edge 0 has the target"),
        ((-1 - edges,), "edge 0 has the source -"),
        ((torch.eye(2).to_sparse(), (2, 2)), "only a list of edges takes a shape"),
    ]:
        with pytest.raises(InputError, match=message):
            asmatrix(*arguments)
    with pytest.raises(InputError, match=r"takes a floating-point b, not torch.int64"):
        sparse_gpu.torch.spmm(asmatrix(edges, SHAPE), edges.new_ones(7, 2))


def test_a_new_graph_waits_for_nothing(gpu, pytorch, torch):
    edges, (x,) = make_edges(pytorch), make_numbers(pytorch, (7, 8), dtype="float32")

    def step():
        out = sparse_gpu.spmm(asmatrix(edges, SHAPE), x, reduce="mean")
        return out, *torch.autograd.grad(out, x, torch.ones_like(out))

    expected = [step() for _ in range(3)][-1]
    torch.cuda.synchronize()
    torch.cuda._sleep(10**9)
    (reached := torch.cuda.Event()).record()
    found = step()
    assert not reached.query()
    torch.testing.assert_close(found, expected)
