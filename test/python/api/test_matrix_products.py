"""`asmatrix` and its products, with each array library.

Small integers keep every sum exact, and one width keeps the programs few.
"""

import copy
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from helpers import libraries
from helpers.small_operands import A, B, X, dense_attention, integers

import sparse_gpu
from sparse_gpu import InputError, asmatrix

DENSE = A.toarray()


def test_spmm(library):
    a, b = library.asmatrix(A), library.dense(B)
    for _ in range(2):
        assert np.array_equal(library.read(a @ b), DENSE @ B)
    out = library.dense(np.full_like(X, np.nan))
    assert sparse_gpu.spmm(a, b, out=out) is out
    assert np.array_equal(library.read(out), DENSE @ B)
    assert np.array_equal(library.read(b), B)


def test_transpose(library):
    a = library.asmatrix(A)
    assert a.T is a.T and a.T.shape == A.shape[::-1]
    assert np.array_equal(library.read(a.T @ library.dense(X)), DENSE.T @ X)
    assert np.array_equal(library.read_sparse(a.T.export()), DENSE.T)


def test_sddmm_gives_a_matrix_for_more_products(library):
    a = library.asmatrix(A)
    sampled = sparse_gpu.sddmm(a, library.dense(X), library.dense(B.T))
    expected = (DENSE != 0) * (X @ B.T)
    assert np.array_equal(library.read(sampled.data), expected[A.nonzero()])
    assert np.array_equal(library.read(sampled @ library.dense(B)), expected @ B)
    assert np.array_equal(a.download().toarray(), DENSE)


def test_spgemm(library):
    a, right = library.asmatrix(A), library.sparse(A.T.tocsr())
    assert np.array_equal(library.read_sparse(a @ right), DENSE @ DENSE.T)
    cube = a @ library.asmatrix(A.T.tocsr()) @ a
    assert np.array_equal(library.read_sparse(cube.export()), DENSE @ DENSE.T @ DENSE)


def test_attention(library):
    q, k, v = integers(2, *X.shape) / 4, B / 4, integers(2, *B.shape)
    result = sparse_gpu.attention(library.asmatrix(A), *map(library.dense, (q, k, v)))
    assert np.allclose(library.read(result), dense_attention(q, k, v, 8**-0.5), atol=1e-5)


def test_two_four(library):
    device, weights, b = library.device, integers(24, 32).astype("f2"), integers(32, 8).astype("f2")
    pruned = sparse_gpu.prune(library.dense(weights), device=device)
    kept = library.read(pruned)
    groups, given = (np.sort(abs(it).reshape(-1, 4)) for it in (kept, weights))
    assert not groups[:, :2].any() and np.array_equal(groups[:, 2:], given[:, 2:])
    compressed = sparse_gpu.compress(pruned, device=device)
    assert [library.read(it).shape for it in compressed] == [(24, 16), (24, 2)]
    packed = sparse_gpu.pack(compressed, device=device)
    assert np.array_equal(library.read(packed @ library.dense(b)), kept @ b)


@pytest.mark.parametrize(
    "test", [test_spmm, test_sddmm_gives_a_matrix_for_more_products, test_two_four]
)
def test_uploading_numpy_arrays_as_for_a_gpu(host, monkeypatch, test):
    monkeypatch.setattr(type(sparse_gpu.libraries.numpy_scipy.NUMPY), "copies_to", lambda *_: True)
    test(libraries.NumPy(host))


def test_spgemm_of_other_formats_and_index_types(device):
    wide = A.T.tocsr()
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    a, b = asmatrix(A, device=device), asmatrix(wide, device=device)
    assert np.array_equal((a.T @ a).export().toarray(), DENSE.T @ DENSE)
    assert np.array_equal((a @ wide).toarray(), DENSE @ DENSE.T)
    product = b.T @ a.T
    assert product.index_dtype == np.int64
    assert np.array_equal(product.export().toarray(), DENSE @ DENSE.T)


def test_two_four_layouts_and_refusals(host):
    weights = sparse_gpu.prune(integers(6, 16).astype(np.int8), device=host)
    b, out = integers(16, 5).astype(np.int8), np.empty((5, 6), np.int32).T
    packed = sparse_gpu.pack(weights, device=host)
    for dense in (b, np.asfortranarray(b), b[:, ::2], b[:, 1]):
        assert np.array_equal(packed @ dense, weights.astype(int) @ dense)
    assert np.array_equal(sparse_gpu.dot(packed, b, out=out), weights.astype(int) @ b)
    for strides in ((0, 4), (4, 4), (8, 4)):
        with pytest.raises(InputError, match="elements would overlap"):
            sparse_gpu.dot(packed, b, out=np.lib.stride_tricks.as_strided(out, strides=strides))
    with pytest.raises(InputError, match=r"\(6, 16\) and \(5, 16\)"):
        packed @ b.T
    compressed = sparse_gpu.compress(weights, device=host)
    assert np.array_equal(compressed @ b, out)
    with pytest.raises(InputError, match="int16 array, or a view as one, not uint16"):
        sparse_gpu.pack(compressed._replace(metadata=compressed.metadata.view("u2")), device=host)
    with pytest.raises(InputError, match="not 2:4"):
        sparse_gpu.compress(np.ones_like(weights), device=host)
    compressed = sparse_gpu.compress(weights, device=host)
    with pytest.raises(InputError, match="illegal 2:4 metadata"):
        sparse_gpu.pack(compressed._replace(metadata=0 * compressed.metadata), device=host)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16", "i4", "i1", ml_dtypes.bfloat16])
def test_each_type_and_layout(host, dtype):
    a, b = asmatrix(A, device=host).with_values(A.data.astype(dtype)), B.astype(dtype)
    frozen = np.broadcast_to(b, b.shape)
    batch = np.stack([b, -b])
    for dense in (b, np.asfortranarray(b), b[:, 2:5], b[:, 1], b[:, 1].copy(), frozen, batch):
        result = a @ dense
        assert result.dtype == ("i4" if dtype == "i1" else dtype)
        assert np.array_equal(result, DENSE @ dense.astype("c8").real)


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2), (3, 2, 0), (1, 1, 1)])
def test_empty_and_single(host, shape):
    dense, b = np.ones(shape[:2]), np.ones(shape[1:])
    a = asmatrix(scipy.sparse.coo_array(dense), device=host)
    assert np.array_equal(a @ b, dense @ b)
    assert np.array_equal(sparse_gpu.sddmm(a, dense @ b, b.T).export().toarray(), dense @ b @ b.T)


def test_values_are_borrowed_and_may_be_a_batch(host):
    a, values = asmatrix(A, device=host), np.stack([A.data, 2 * A.data])
    batch = a.with_values(values)
    values *= 3
    assert batch.shape == (2, *A.shape)
    assert np.array_equal(batch @ B, [3 * DENSE @ B, 6 * DENSE @ B])
    assert np.array_equal(batch.T @ X, [3 * DENSE.T @ X, 6 * DENSE.T @ X])
    assert np.array_equal(a @ B, DENSE @ B)
    with pytest.raises(InputError, match="a has 2, b has 3"):
        batch @ np.stack([B] * 3)
    with pytest.raises(InputError, match=f"there are {A.nnz} entries"):
        a.with_values(A.data[1:])


def test_an_empty_batch(host):
    result = asmatrix(A, device=host) @ np.empty((0, *B.shape), B.dtype)
    assert result.shape == (0, *(DENSE @ B).shape)


@pytest.mark.parametrize("count", [1, 2])
def test_a_batch_stays_a_batch(host, count):
    a = asmatrix(A, device=host)
    a.with_values(A.data) @ B
    batch = a.with_values(np.broadcast_to(A.data, (count, A.nnz)))
    assert np.array_equal(batch @ B, [DENSE @ B] * count)
    assert np.array_equal(batch.T @ X, [DENSE.T @ X] * count)
    assert np.array_equal(batch.export().toarray(), [DENSE] * count)
    assert sparse_gpu.sddmm(a, np.stack([X] * count), B.T).shape == batch.shape
    # It reads no values, so they add no heads.
    assert sparse_gpu.attention(batch, X, B, B).shape == X.shape


def test_a_deep_copy_has_its_own_values(library):
    a, b = library.asmatrix(A), library.dense(B)
    for matrix in (a, a.with_values(library.dense(A.data))):
        twin = copy.deepcopy(matrix)
        assert twin.values.address != matrix.values.address
        assert np.array_equal(library.read(twin @ b), DENSE @ B)
        assert np.array_equal(library.read_sparse(twin.export()), DENSE)


def test_attention_in_f64(host):
    q, k = X.astype("f8") / 3, B.astype("f8") / 3
    result = sparse_gpu.attention(asmatrix(A, device=host), q, k, k, scale=0.1)
    assert np.allclose(result, dense_attention(q, k, k, 0.1), rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a @ B.astype("f8"), "float32 by float64"),
        (lambda a: a @ B.astype("u1"), "uint8 elements"),
        (lambda a: a @ B.astype(">f4"), "cannot use b in place"),
        (lambda a: a @ X, r"\(13, 10\) and \(13, 8\)"),
        (lambda a: a @ B[0, 0, ...], r"\(13, 10\) and \(\)"),
        (lambda a: a @ B[None, None], "a matrix or a batch"),
        (lambda a: sparse_gpu.spmm(a, B, out=X.copy()[::-1]), "neither row-major nor column-major"),
        (lambda a: a @ np.ma.masked_equal(B, 1), "has a mask"),
        (lambda a: a @ a, r"\(13, 10\) and \(13, 10\)"),
        (lambda a: sparse_gpu.spmm(a, B, out=B.copy()), r"the result has \(13, 8\)"),
        (lambda a: sparse_gpu.spmm(a, B, out=X.astype("f8")), "f64"),
        (lambda a: sparse_gpu.spmm(a, B, out=np.broadcast_to(X, X.shape)), "read-only"),
        (lambda a: sparse_gpu.spmm(a, (x := X.copy())[:10], out=x), "over an input"),
        (lambda a: sparse_gpu.spmm(a, [1]), "not a list"),
        (lambda a: sparse_gpu.spmm(A, B), "what asmatrix gives"),
        (lambda a: sparse_gpu.sddmm(a, X, B), r"\(13, 8\) and \(10, 8\) at \(13, 10\)"),
        (lambda a: sparse_gpu.sddmm(a, X, sparse_gpu.Array.upload(B.T, a.device)), "but y is a"),
        (lambda a: sparse_gpu.attention(a, X, B, X), "v has 13 rows, but the pattern needs 10"),
        (lambda a: sparse_gpu.attention(a, X, B[:, :3], B), "8 columns, but k has 3"),
        (lambda a: asmatrix(a, device=sparse_gpu.Device("host")), "has another Device"),
        (
            lambda a: a.from_csr((13, 2), a.outer, a.inner, a.values, device=a.device).export(),
            "2 col",
        ),
        (lambda a: asmatrix(DENSE), "not a ndarray"),
        (lambda a: asmatrix(A.astype("g"), device=a.device), "not a supported element type"),
    ],
)
def test_nothing_is_converted_silently(host, call, message):
    a = asmatrix(A, device=host)
    sparse_gpu.spmm(a, B, out=a @ B)  # A warm call must refuse as much as a first one.
    with pytest.raises(InputError, match=message):
        call(a)
    assert np.array_equal(a @ B, DENSE @ B)


def test_other_operands_are_type_errors(host):
    a = asmatrix(A, device=host)
    with pytest.raises(TypeError):
        a @ [1, 2, 3]
    with pytest.raises(TypeError):
        [1, 2, 3] @ a


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_bad_indices_are_refused_at_once(device, layout):
    bad = A.asformat(layout, copy=True)
    bad.indices[5] = 99
    with pytest.raises(InputError, match=r"99|< 13"):
        asmatrix(bad, device=device)


@pytest.mark.parametrize(
    ("layout", "array", "changes"),
    [
        ("coo", "row", {0: 13}),
        ("coo", "row", {0: -(10**8)}),
        ("csc", "indices", {0: 10**8}),
        ("csc", "indptr", {1: 10**8, -1: 0}),
    ],
)
def test_scipy_never_converts_bad_indices(host, examples, layout, array, changes):
    bad = A.asformat(layout, copy=True)
    getattr(bad, array)[list(changes)] = list(changes.values())
    with pytest.raises(InputError, match=r"^the matrix: "):
        asmatrix(bad, device=host)
    with pytest.raises(InputError, match=r"^argument 0: "):
        sparse_gpu.compile((examples / "spmm.mlir").read_text(), device=host)(bad, B)


def test_a_matrix_is_freed_with_its_last_reference(host):
    a = asmatrix(A, device=host)
    twin = a.T.with_values(A.data)
    assert np.array_equal(a.T @ X, twin @ X)
    references = [weakref.ref(it) for it in (a, a.T, twin)]
    del a
    assert np.array_equal(twin @ X, DENSE.T @ X)
    del twin
    assert not any(it() for it in references)


def test_threads_share_a_matrix_and_more_layouts_than_are_kept(device):
    a, wide = asmatrix(A, device=device), sparse_gpu.Array.upload(integers(10, 99), device)
    given = wide.download().ravel()

    def check(step):
        b = sparse_gpu.Array(device, wide.address, B.shape, (step, 1), wide.dtype, wide)
        expected = DENSE @ given[: 10 * step].reshape(10, step)[:, :8]
        return np.array_equal((a @ b).download(), expected)

    assert check(8)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(check, [*range(8, 99)] * 2))


def test_the_gil_is_released(host):
    a = asmatrix(scipy.sparse.csr_array(np.ones((400, 400), "f4")), device=host)
    b, out = np.ones((400, 256), "f4"), np.empty((400, 256), "f4")
    sparse_gpu.spmm(a, b, out=out)
    # Only a thread that runs during the product can see it half done.
    for _ in range(20):
        out[...] = 0
        worker = threading.Thread(target=sparse_gpu.spmm, args=(a, b), kwargs={"out": out})
        worker.start()
        seen = set()
        while worker.is_alive():
            seen.add((out.item(0), out.item(-1)))
        if (400, 0) in seen:
            return
    pytest.fail("no Python code ran during the product")


def test_a_free_during_a_product_holds_no_thread_up(host):
    a = asmatrix(scipy.sparse.csr_array(np.ones((400, 400), "f4")), device=host)
    b, out = np.ones((400, 256), "f4"), np.empty((400, 256), "f4")
    sparse_gpu.spmm(a, b, out=out)

    def watch(freeing):
        freeing.wait()
        return out.item(-1)

    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            out[...] = 0
            array, freeing = sparse_gpu.Array.upload(b, host), threading.Event()
            seen, product = pool.submit(watch, freeing), pool.submit(sparse_gpu.spmm, a, b, out=out)
            while out.item(0) == 0 and not product.done():
                time.sleep(0)
            freeing.set()
            del array
            product.result()
            if seen.result() == 0:
                return
    pytest.fail("no Python code ran between the free and the end of the product")
