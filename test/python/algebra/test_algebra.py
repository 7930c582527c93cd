"""A Matrix's algebra, beside SciPy's."""

import copy
import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from helpers import libraries
from helpers.algebra import FORMS, SHAPE, make_matrix, read, to_numpy

import sparse_gpu
from sparse_gpu import InputError, Matrix
from sparse_gpu._program import operation

ROWS, COLS = SHAPE
FACTORS = np.arange(1, ROWS * COLS + 1, dtype=np.float32).reshape(SHAPE) % 5 + 1
MASK = np.arange(ROWS) % 3 != 1


def select(a, number):
    return a.select(">", number) if isinstance(a, Matrix) else a.multiply(a > number)


# Each takes two matrices, and a function that makes a dense array of their library.
CASES = {
    "a + b": lambda a, b, dense: a + b,
    "a - b": lambda a, b, dense: a - b,
    "-a": lambda a, b, dense: -a,
    "3 * a / 2": lambda a, b, dense: 3 * a / 2.0,
    "a * b": lambda a, b, dense: a * b,
    "by rows": lambda a, b, dense: a.multiply(dense(FACTORS[:, :1])),
    "by columns": lambda a, b, dense: dense(FACTORS[0]) * a,
    "over dense": lambda a, b, dense: a / dense(2**FACTORS),
    "abs": lambda a, b, dense: abs(a),
    "square": lambda a, b, dense: a**2,
    "select": lambda a, b, dense: select(a, 2),
    "row sums": lambda a, b, dense: a.sum(1),
    "column sums": lambda a, b, dense: a.sum(axis=0),
    "total": lambda a, b, dense: a.sum(),
    "diagonal": lambda a, b, dense: a.diagonal(1),
    "slice": lambda a, b, dense: a[4:0:-2],
    "gather": lambda a, b, dense: a[dense(np.array([5, -6, 2, 2]))],
    "mask": lambda a, b, dense: a[dense(MASK), :],
    "columns": lambda a, b, dense: a[1:, [7, 0]],
    "toarray": lambda a, b, dense: a.toarray(),
    "x @ a": lambda a, b, dense: dense(FACTORS.T[:3]) @ a,
}


def check(case, library, a, b):
    """The second call is warm."""
    expected = read(case(a.copy().tocsr(), b.copy().tocsr(), np.asarray))
    operands = library.asmatrix(a), library.asmatrix(b)
    for _ in range(2):
        result = case(*operands, library.dense)
        np.testing.assert_array_equal(read(result), expected, strict=False)
        assert result.shape == expected.shape
    return result


@pytest.fixture(scope="module")
def scipy_library(device):
    return libraries.NumPy(device)


@pytest.mark.parametrize("name", CASES)
def test_each_library(library, name):
    result = check(CASES[name], library, make_matrix(), make_matrix(seed=1))
    array = result.data if isinstance(result, Matrix) else result
    assert to_numpy(array).dtype == np.float32
    if type(library) is not libraries.Own and name != "total":
        assert type(array) is type(library.dense(FACTORS))


@pytest.mark.parametrize("form", FORMS[1:])
def test_each_format(pytorch, form):
    for case in CASES.values():
        check(case, pytorch, make_matrix(form), make_matrix("messy coo", seed=1))


def test_unsorted_cupy_matrices(device, cupy):
    for case in CASES.values():
        check(case, libraries.CuPy(device, cupy), make_matrix("messy csr"), make_matrix("csc", 1))


def test_transposes(scipy_library):
    a, b = make_matrix(shape=SHAPE[::-1]), make_matrix(seed=1)
    for name, case in CASES.items():
        result = case(scipy_library.asmatrix(a).T, scipy_library.asmatrix(b), np.asarray)
        assert np.array_equal(read(result), read(case(a.T, b, np.asarray))), name
    twice = (scipy_library.asmatrix(a).T * 2).T
    assert np.array_equal(read(twice + scipy_library.asmatrix(a)), 3 * a.toarray())


@pytest.mark.parametrize("dtype", [np.float64, np.complex64, np.int8, np.int64, np.uint16, bool])
def test_each_type(scipy_library, dtype):
    a, b = (make_matrix(seed=it, dtype=dtype) for it in (0, 1))
    # NumPy makes an exception of a bool's square, which is int8.
    others = (np.complex64, "select"), (bool, "-a"), (bool, "square")
    for name, case in CASES.items():
        if name != "x @ a" and (dtype, name) not in others:
            result = check(case, scipy_library, a, b)
            assert result.dtype == case(a, b, np.asarray).dtype, name


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bits(pytorch, dtype):
    a, b = make_matrix(), make_matrix(seed=1)
    halves = [pytorch.asmatrix(it).astype(dtype) for it in (a, b)]
    for name, case in CASES.items():
        result = case(
            *halves, lambda it: pytorch.dense(it.astype(dtype) if it.dtype == "f" else it)
        )
        assert np.array_equal(read(result), read(case(a, b, np.asarray))), name
        assert np.dtype(dtype).name in str(result.dtype)


def test_no_entries_and_no_rows(library):
    nothing = make_matrix(density=0)
    for case in CASES.values():
        check(case, library, nothing, make_matrix())
    check(CASES["a * b"], library, make_matrix(), nothing)
    none = library.asmatrix(make_matrix())[[]]
    assert (none + none * 2).toarray().shape == (0, COLS) and none.data.shape == (0,)
    assert read(none.sum(0)).tolist() == [0] * COLS and none.sum(1).shape == (0,)
    assert none.diagonal().shape == (0,) and none.T[::2].shape == (COLS // 2, 0)


def test_many_entries(library):
    a, b = (make_matrix(seed=it, shape=(700, 900), density=0.1) for it in (0, 1))
    for name in "a + b", "a * b", "select", "row sums", "column sums", "total", "gather":
        check(CASES[name], library, a, b)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_over_a_million_entries(scipy_library, form):
    """The runs are empty, short and long, and the entries are a multiple of 64."""
    lengths = np.resize([0, 0, 1, 63, 0, 2, 5, 1209, 0, 0], 12_000)
    offsets, factors = np.r_[0, lengths.cumsum()], np.arange(1, 12_001, dtype="f")[:, None]
    columns = np.arange(offsets[-1]) - offsets[:-1].repeat(lengths)
    a = scipy.sparse.csr_array((np.ones(len(columns), "f"), columns, offsets))
    assert a.nnz > 1_500_000
    ours = scipy_library.asmatrix(a)
    ours, by = (ours, factors) if form == "csr" else (ours.T, factors.T)
    scaled = ours * by
    assert np.array_equal(scaled.data, factors.repeat(lengths))
    assert np.array_equal((scaled * ours).data, factors.repeat(lengths))
    assert np.array_equal(ours.sum(int(form == "csr")), lengths)
    kept = scaled.select(">", 5000.5)
    assert np.array_equal(kept.data, factors[5000:].repeat(lengths[5000:]))
    assert np.array_equal(
        kept.sum(int(form == "csr")), (lengths * factors[:, 0] * (factors[:, 0] > 5000))
    )


def test_every_diagonal(scipy_library):
    a = make_matrix(density=0.9)
    a.data[0] = np.inf
    for ours, theirs in (scipy_library.asmatrix(a), a), (scipy_library.asmatrix(a).T, a.T):
        for k in (*range(-9, 10), 2**70):
            assert np.array_equal(ours.diagonal(k), np.diagonal(theirs.toarray(), min(k, 99)))


@pytest.mark.parametrize("symbol", ["<", "<=", ">", ">=", "==", "!="])
def test_comparisons(scipy_library, symbol):
    a = make_matrix(density=0.9)
    kept = eval(f"a.data {symbol} 3")
    assert np.array_equal(scipy_library.asmatrix(a).select(symbol, 3).data, a.data[kept])


def test_numpy_numbers_widen_a_comparison(scipy_library):
    a = scipy_library.asmatrix(scipy.sparse.csr_array(np.float32([[0.1, 0.05]])))
    assert a.select(">", 0.1).nnz == 0
    kept = a.select(">", np.float64(0.1))
    assert kept.dtype == np.float32 and kept.data.tolist() == [np.float32(0.1)]


def test_lists_are_factors_and_tuples_are_rows(scipy_library):
    check(
        lambda a, b, dense: (a * FACTORS[0].tolist())[(0, 3), :],
        scipy_library,
        *[make_matrix()] * 2,
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_mask_of_stored_entries(pytorch, form):
    a = make_matrix(form)
    matrix = pytorch.asmatrix(a)
    a.data[a.data <= 2] = 0
    for mask in matrix.data > 2, (matrix.data > 2).repeat_interleave(2)[::2]:
        selected = matrix.select(mask)
        assert selected.nnz == np.count_nonzero(a.data)
        assert np.array_equal(read(selected), a.toarray())


def test_scipy_promotes(scipy_library):
    a = make_matrix()
    single, whole = scipy_library.asmatrix(a), scipy_library.asmatrix(a.astype(np.int32))
    for result, dtype, factor in (
        (single + whole, np.float64, 2),
        (single * np.float64(2), np.float64, 2),
        (single * 2j, np.complex64, 2j),
        (single * np.array([2]), np.float64, 2),
        (single * np.array(2, np.float32), np.float32, 2),
        (whole * 0.5, np.float64, 0.5),
        (whole / 2, np.float64, 0.5),
        (whole * True, np.int32, 1),
    ):
        assert result.dtype == dtype and np.array_equal(read(result), factor * a.toarray())
    assert (
        single.sum(0, dtype=np.float64).dtype == np.float64 and type(np.sum(single)) is np.float32
    )


def test_pytorch_promotes(pytorch, torch):
    a = make_matrix()
    single, whole = pytorch.asmatrix(a), pytorch.asmatrix(a.astype(np.int64))
    for result, dtype, factor in (
        (single + whole, torch.float32, 2),
        (single * np.float64(2), torch.float32, 2),
        (single * torch.tensor(2, dtype=torch.float64), torch.float32, 2),
        (single * pytorch.dense(np.array([2.0])), torch.float64, 2),
        (single.astype(torch.float16) + single.astype(torch.bfloat16), torch.float32, 2),
        (whole / 2, torch.float32, 0.5),
        (whole * 2, torch.int64, 2),
    ):
        assert result.data.dtype == dtype and np.array_equal(read(result), factor * a.toarray())


def test_astype(pytorch):
    a = make_matrix("messy csr") * np.float32(0.75)
    matrix = pytorch.asmatrix(a)
    for dtype in np.float64, np.complex64, np.int32, np.int64, bool:
        result = matrix.astype(dtype)
        assert result.dtype == dtype and np.array_equal(read(result), a.toarray().astype(dtype))
    assert np.array_equal(read(matrix.astype(int).astype("float32")), np.trunc(a.toarray()))
    assert matrix.astype("float32", copy=False) is matrix
    matrix.astype("float32").data.zero_()
    assert np.array_equal(read(matrix), a.toarray())


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128, np.int32])
def test_powers(pytorch, scipy_library, dtype):
    a = make_matrix("messy csr", dtype=dtype)
    a.data[:2] = 0
    for n in 1, 3.0, 0.5, np.float64(2.5), np.int8(5):
        with np.errstate(invalid="ignore"):
            expected = a.copy().power(n)
        result = scipy_library.asmatrix(a).power(n)
        assert result.dtype == expected.dtype
        tolerance = 1e-13 if np.finfo(np.result_type(expected.dtype, 1.0)).bits == 64 else 1e-6
        np.testing.assert_allclose(read(result), read(expected), rtol=tolerance)
        ours, theirs = pytorch.asmatrix(a) ** n, pytorch.dense(a.toarray()) ** n
        pytorch.torch.testing.assert_close(ours.toarray(), theirs, equal_nan=True)


def test_integer_powers_and_magnitudes_are_exact(pytorch):
    def make(values, dtype):
        return pytorch.asmatrix(scipy.sparse.csr_array(np.array([values], dtype)))

    assert (make([3, -3], "i8") ** 33).data.tolist() == [3**33, -(3**33)]
    assert (make([1, -1], "i8") ** 1001).data.tolist() == [1, -1]
    assert make([100], "i1").power(2, dtype="int32").data.tolist() == [10_000]
    wrapping = scipy.sparse.csr_array((np.int8([100, 100]), [0, 0], [0, 2]))
    assert abs(pytorch.asmatrix(wrapping)).data.tolist() == [56]


def test_a_method_has_its_own_name(scipy_library):
    a = make_matrix()
    method = pickle.loads(pickle.dumps(scipy_library.asmatrix(a).sum))
    assert np.array_equal(method(1), a.sum(1))
    with pytest.raises(TypeError, match=r"^sum\(\) got"):
        method(dim=1)


def test_other_operands(library):
    a, b = make_matrix(), make_matrix(seed=1)
    matrix, dense = library.asmatrix(a), a.toarray()
    assert np.array_equal(read(matrix - library.sparse(b)), dense - b)
    assert np.array_equal(read(b - matrix), b - dense)
    assert np.array_equal(read(sum([matrix, matrix])), 2 * dense)
    assert np.array_equal(read(FACTORS[::-1, ::-1] * matrix), FACTORS[::-1, ::-1] * dense)
    assert np.array_equal(read(matrix[[1]] * matrix), dense[1] * dense)
    assert np.array_equal((b.T @ matrix).toarray(), b.T @ dense)
    assert np.array_equal(read(library.dense(FACTORS[:, 0]) @ matrix), FACTORS[:, 0] @ dense)
    stack = np.stack([FACTORS.T, -FACTORS.T])
    assert np.array_equal(read(library.dense(stack) @ matrix), stack @ dense)
    if type(library) is not libraries.Own:
        assert np.array_equal(library.read(library.dense(FACTORS) - matrix), FACTORS - dense)


def test_a_matrix_of_another_device_and_index_type(scipy_library, device):
    a, b = make_matrix(), make_matrix(seed=1)
    wide = b.copy()
    wide.indptr, wide.indices = b.indptr.astype(np.int64), b.indices.astype(np.int64)
    other = sparse_gpu.asmatrix(wide, device=sparse_gpu.Device(device.kind))
    for name in "a + b", "a * b":
        result = CASES[name](scipy_library.asmatrix(a), other, None)
        assert result.device is device and np.array_equal(
            read(result), read(CASES[name](a, b, None))
        )


def test_results_have_data(library):
    a, b = make_matrix(), make_matrix(seed=1)
    left, right = library.asmatrix(a), library.asmatrix(b)
    for result in (
        left + right,
        left * right,
        left @ right.T,
        left.astype(int) @ right.T.astype(int),
    ):
        expected, data = result.download(), result.data
        assert np.array_equal(to_numpy(data), expected.data)
        assert np.array_equal(read(result.with_values(data * 2)), 2 * expected.toarray())
        twin = copy.deepcopy(result)
        if isinstance(data, np.ndarray) and library.device.kind == "cuda":
            assert not data.flags.writeable
        else:
            result.data *= 3
            assert np.array_equal(read(result * 2), 6 * expected.toarray())
        assert np.array_equal(read(twin), expected.toarray())


def test_results_outlive_their_operands(library):
    a = make_matrix()
    results = [case(*[library.asmatrix(a.copy())] * 2, library.dense) for case in CASES.values()]
    data = (library.asmatrix(a) * 2).data
    gc.collect()
    for _ in range(20):
        library.asmatrix(make_matrix(seed=3)) * 0
    assert np.array_equal(to_numpy(data), 2 * a.data)
    for result, case in zip(results, CASES.values(), strict=True):
        assert np.array_equal(read(result), read(case(a, a, np.asarray)))


def test_a_kept_pattern_is_shared_and_a_loop_holds_no_old_values(library):
    first = library.asmatrix(make_matrix())
    a, earlier = first, []
    for _ in range(3):
        a = (-(abs(a) ** 2) * first).select("!=", 0).astype(np.float32)
        assert a.now().pattern is first.now().pattern
        earlier.append(weakref.ref(a.now().direct))
    assert [it() is not None for it in earlier] == [False, False, True]
    x = library.dense(FACTORS.T)
    first @ x
    library.device.take_notes()
    a @ x
    assert set(library.device.take_notes()) <= {"spmm: host loops"}  # A GPU notes a new plan.


def test_other_sizes_are_not_checked_again(library, monkeypatch):
    def run(rows, cols):
        a, b = (library.asmatrix(make_matrix(seed=it, shape=(rows, cols))) for it in (0, 1))
        dense = np.ones((rows, cols), np.float32)
        factors = map(library.dense, (dense, dense[:, :1], dense[0]))
        gathered = a[library.dense(np.arange(cols) % rows)], a[1:]
        matrices = a + b, a * b, a * 2, a.select(">", 0), *(a * it for it in factors), *gathered
        return [read(it).sum() for it in (*matrices, a.sum(0), a.sum(1), a.sum(), a.toarray())]

    run(5, 7)
    monkeypatch.setattr(operation, "_prepare", None)
    assert run(9, 11)[-4:] == [make_matrix(shape=(9, 11)).sum()] * 4


def test_a_sum_follows_a_changed_operand(pytorch):
    a, b = make_matrix(), make_matrix(seed=1)
    tensor = pytorch.sparse(a)
    matrix = sparse_gpu.asmatrix(tensor, device=pytorch.device)
    before = matrix + matrix, matrix * 2
    tensor.mul_(3)
    assert np.array_equal(read(matrix + pytorch.asmatrix(b)), (3 * a + b).toarray())
    assert np.array_equal(read(matrix * 2), 6 * a.toarray())
    assert all(np.array_equal(read(it), 2 * a.toarray()) for it in before)


def test_pickling(library):
    a = make_matrix()
    matrix, stack = library.asmatrix(a), library.dense(np.stack([a.data, -a.data]))
    kinds = matrix, matrix.T, matrix + matrix, matrix.astype(int), matrix.freeze(), matrix[[]]
    for it in (*kinds, matrix.with_values(stack)):
        twin = pickle.loads(pickle.dumps(it))
        assert (twin.shape, twin.dtype, twin.library) == (it.shape, it.dtype, it.library)
        assert twin.device.place == it.device.place and np.array_equal(read(twin), read(it))
    assert np.array_equal(read(pickle.loads(pickle.dumps(matrix)) @ FACTORS.T), a @ FACTORS.T)


@pytest.mark.parametrize("form", FORMS[1:])
def test_pickling_keeps_the_stored_order(pytorch, form):
    matrix = pytorch.asmatrix(make_matrix(form))
    twin = pickle.loads(pickle.dumps(matrix))
    assert twin.data.equal(matrix.data) and np.array_equal(read(twin), read(matrix))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a + a.T, r"cannot add the shapes \(6, 8\) and \(8, 6\)"),
        (lambda a: a * a.T, "entrywise"),
        (lambda a: a - 1, "would fill the matrix"),
        (lambda a: a / a, "cannot divide by a sparse matrix"),
        (lambda a: a * FACTORS[:, 0], r"\(6,\) does not broadcast"),
        (lambda a: a * FACTORS[:2], r"\(2, 8\) does not broadcast"),
        (lambda a: a * FACTORS[None], r"\(1, 6, 8\) does not broadcast"),
        (lambda a: a.multiply("x"), "by a str"),
        (lambda a: FACTORS @ a, r"\(6, 8\) and \(6, 8\)"),
        (lambda a: a**0, "the power 0 would fill the matrix"),
        (lambda a: a.power(-0.5), "would fill the matrix"),
        (lambda a: a**np.nan, r"below 2\^53, not nan"),
        (lambda a: a**1j, "real number, not a complex"),
        (lambda a: a**a, "real number, not a Matrix"),
        (lambda a: a.astype(int) ** 60, r"add up to 2\^53"),
        (lambda a: a.sum(2), "axis"),
        (lambda a: a.diagonal(0.5), "integer"),
        (lambda a: a[1], r"write \[1\]"),
        (lambda a: a[[0], [0]], "single elements"),
        (lambda a: a[[6]], r"\b6\b"),
        (lambda a: a[[-7]], "^the row at position 0 is -7"),
        (lambda a: a[:, [8]], "^taking columns"),
        (lambda a: scipy.sparse.csr_matrix(SHAPE) * a, "means @ for a csr_matrix"),
        (lambda a: a * np.array(["x"]), "<U1 elements"),
        (lambda a: setattr(a, "data", a.data * 2), "only in place"),
        (lambda a: a[[0.5]], "integers or bools"),
        (lambda a: a[MASK[1:]], "5 bools for 6 rows"),
        (lambda a: a[::0], "bad slice"),
        (lambda a: a.select("=", 1), "unknown comparison"),
        (lambda a: a.select(MASK), "a bool for each"),
        (lambda a: (a * 1j).select("<", 0), "complex numbers have no <"),
        (lambda a: a != 0, "no entrywise comparison; write a.select"),
        (lambda a: FACTORS < a, "no entrywise comparison"),  # noqa: SIM300
        (lambda a: a.astype("i1") * 1000, "1000 does not fit in int8"),
        (lambda a: a.astype("U3"), "cannot have"),
        (lambda a: -a.astype(bool), "no negative"),
        (lambda a: a.astype(int) * 2**60, r"2\^53"),
        (lambda a: a.with_values(np.ones((2, a.nnz), "f")) * 2, "not a batch of 2"),
    ],
)
def test_refusals(scipy_library, call, message):
    a = scipy_library.asmatrix(make_matrix())
    for case in CASES.values():  # A warm call must refuse them too.
        case(a, a, np.asarray)
    with pytest.raises(InputError, match=message):
        call(a)
