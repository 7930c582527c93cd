"""map_entries, filter, gather_rows, and the sums and copies that need no sort."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from helpers.checks import compiled, widen
from helpers.products import CONJUGATE, PLAIN, TRANSPOSE
from helpers.stored_matrices import COO, CSC, CSR, Stored, apply_mode, sparse_type, upload

from sparse_gpu import InputError

SIZES = [((36, 24), 5), ((70, 90), 80), ((36, 24), 0), ((0, 24), 5), ((36, 0), 5)]
every_storage = pytest.mark.parametrize("storage", [CSR, CSC, COO], ids=str)


def write_map(source, body, other=None, attributes="", result=None):
    """The body has %i, %j and %x; with another matrix, %y and %found too."""
    result, more = result or source, f", %b: {other}" * bool(other)
    return f"""func.func @main(%a: {source}{more}, %v: tensor<?xf32>) -> {result} {{
      %zero = arith.constant 0.0 : f32
      %c = sparse_gpu.map_entries %a {f"with(%b : {other})" * bool(other)} {{{attributes}}}
          : {source} -> {result} {{
      ^bb0(%i: index, %j: index, %x: f32{", %y: f32, %found: i1" * bool(other)}):
        {body}
      }}
      return %c : {result}
    }}"""


SCALED = """%s = tensor.extract %v[%i] : tensor<?xf32> %t = tensor.extract %v[%j] : tensor<?xf32>
  %d = arith.subf %s, %t : f32 %r = arith.mulf %x, %d : f32 sparse_gpu.yield_entry %r : f32"""
POSITIVE = "%k = arith.cmpf ogt, %x, %zero : f32 sparse_gpu.yield_entry %x if %k : f32"
OVERLAP = "%r = arith.mulf %x, %y : f32 sparse_gpu.yield_entry %r if %found : f32"
WEIGHTS = np.float32(np.random.default_rng(0).integers(-9, 9, 90))


def write_sum(left, right, result, modes=(PLAIN, PLAIN), scalar="f32"):
    return f"""func.func @main(%a: {left}, %b: {right}, %x: {scalar}, %y: {scalar}) -> {result} {{
      %c = sparse_gpu.add %a<{modes[0]}>, %b<{modes[1]}> alpha(%x) beta(%y)
          : {left}, {right} -> {result}
      return %c : {result}
    }}"""


def write_gather(matrix, index):
    return f"""func.func @main(%a: {matrix}, %rows: memref<?x{index}>) -> {matrix} {{
      %c = sparse_gpu.gather_rows %a[%rows] : {matrix}, memref<?x{index}> -> {matrix}
      return %c : {matrix}
    }}"""


def assert_has(found, values, stored, case):
    """It has exactly the `stored` entries, in order."""
    assert found.nnz == stored.sum(), case
    listed = found.tocoo()
    major, minor = listed.coords[:: -1 if found.format == "csc" else 1]
    assert (np.diff(major * max(found.shape) + minor) > 0).all(), case
    assert stored[listed.coords].all(), case
    np.testing.assert_allclose(found.toarray(), values, rtol=1e-6, atol=1e-5, err_msg=case)


@every_storage
@pytest.mark.parametrize("index", ["i32", "i64"])
def test_a_map(device, storage, index):
    program = compiled(write_map(sparse_type(storage, index=index), SCALED), device)
    for (shape, longest), (tidy, base) in itertools.product(SIZES, [(1, 0), (1, 1), (0, 0)]):
        a = Stored(storage, shape=shape, longest=longest, tidy=tidy).upload(device, index, base)
        (result,) = program.launch(a.matrix, *upload(device, WEIGHTS))
        scales = WEIGHTS[: shape[0], None] - WEIGHTS[: shape[1]]
        assert_has(result.download(), a.dense() * scales, a.magnitudes() > 0, a.name)
        if result.nnz:
            assert (result.inner.address == a.matrix.inner.address) == (tidy and not base)


@every_storage
def test_entries_as_they_are_stored(device, storage):
    scale, choose = (
        compiled(write_map(sparse_type(storage), it, attributes="asStored"), device)
        for it in (SCALED, POSITIVE)
    )
    a = Stored(storage, tidy=False, longest=20).upload(device)
    (scaled,), (chosen,) = (it.launch(a.matrix, *upload(device, WEIGHTS)) for it in (scale, choose))
    assert scaled.inner.address == a.matrix.inner.address
    assert np.array_equal(scaled.values.download(), a.values * (WEIGHTS[a.rows] - WEIGHTS[a.cols]))
    assert np.array_equal(chosen.values.download(), a.values[a.values > 0])
    np.testing.assert_allclose(chosen.download().toarray(), a.dense(a.values.clip(0)), rtol=1e-6)
    with pytest.raises(InputError, match="must be zero-based"):
        scale(a.upload(device, base=1).matrix, WEIGHTS)


@every_storage
def test_a_selection_sees_the_sum_of_repeats(device, storage):
    program = compiled(write_map(sparse_type(storage), POSITIVE), device)
    for (shape, longest), tidy in itertools.product(SIZES, (True, False)):
        a = Stored(storage, shape=shape, longest=longest, tidy=tidy).upload(device)
        assert_has(program(a.matrix, WEIGHTS), a.dense().clip(0), a.dense() > 0, a.name)


@pytest.mark.parametrize(
    ("left", "right"), [(CSR, CSR), (CSR, CSC), (CSC, COO), (COO, CSR)], ids=str
)
def test_an_overlap(device, left, right):
    text = write_map(sparse_type(left), OVERLAP, sparse_type(right, index="i64"))
    program = compiled(text, device)
    for (shape, longest), tidy in itertools.product(SIZES, (True, False)):
        a = Stored(left, shape=shape, longest=longest).upload(device)
        b = Stored(right, shape=shape, longest=9, tidy=tidy, seed=1).upload(device, "i64")
        both = a.magnitudes() * b.magnitudes() > 0
        assert_has(program(a.matrix, b.matrix, WEIGHTS), a.dense() * b.dense(), both, b.name)
    with pytest.raises(InputError, match="the source has 24 columns but another matrix has 0"):
        program(Stored(left).upload(device).matrix, b.matrix, WEIGHTS)


def test_a_selection_that_keeps_all_shares_the_pattern(device):
    a = Stored(CSR)
    a.values = abs(a.values)
    program = compiled(write_map(sparse_type(CSR), POSITIVE), device)
    (result,) = program.launch(a.upload(device).matrix, *upload(device, WEIGHTS))
    assert result.inner.address == a.matrix.inner.address
    assert result.values.address != a.matrix.values.address
    assert np.array_equal(result.values.download(), a.values)


def test_a_map_checks_its_indices_and_its_reads(device):
    program, a = compiled(write_map(sparse_type(CSR), SCALED), device), Stored(CSR)
    assert not program(a.upload(device).matrix, WEIGHTS[:0]).toarray().any()
    a.inner[3] = 24
    with pytest.raises(InputError, match="entry 3 of the matrix is in column 24"):
        program(a.upload(device).matrix, WEIGHTS)


def test_flags_that_do_not_match(device):
    text = """!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    func.func @main(%a: !A, %flags: memref<?xi8>) -> !A {
      %c = sparse_gpu.filter %a by %flags : !A, memref<?xi8>
      return %c : !A
    }"""
    a = Stored(CSR, tidy=False).upload(device, base=1, widths=("i16", "i16"))
    flags = np.int8(np.arange(a.values.size) % 3 - 1)
    found = compiled(text, device)(a.matrix, flags)
    np.testing.assert_allclose(found.toarray(), a.dense(a.values * (flags != 0)), rtol=1e-6)
    with pytest.raises(InputError, match=f"there are 2 flags but {flags.size} entries"):
        compiled(text, device)(a.matrix, flags[:2])


@pytest.mark.parametrize(("index", "numbers"), [("i32", "i64"), ("i64", "i32")])
def test_gather_rows(device, index, numbers):
    program = compiled(write_gather(sparse_type(CSR, index=index), numbers), device)
    dtype = numbers.replace("i", "int")
    for rows, base in itertools.product([[], [0], [35, 2, 2, 7] * 200], (0, 1)):
        a = Stored(CSR, tidy=False).upload(device, index, base)
        (found,) = program.launch(a.matrix, *upload(device, np.array(rows, dtype)))
        taken = [at for row in rows for at in range(*a.outer[row : row + 2])]
        assert np.array_equal(found.values.download(), a.values[taken])
        np.testing.assert_allclose(found.download().toarray(), a.dense()[rows], rtol=1e-6)
    for bad in (-1, 36):
        with pytest.raises(InputError, match=f"position 1 is {bad}, but the matrix has 36 rows"):
            program(a.matrix, np.array([0, bad], dtype))


@pytest.mark.parametrize(
    ("storages", "modes", "element", "index"),
    [
        ((CSR, CSR, CSR), (PLAIN, PLAIN), "f32", "i32"),
        ((CSR, CSR, CSR), (PLAIN, TRANSPOSE), "f64", "i64"),
        ((CSC, CSR, CSC), (CONJUGATE, CONJUGATE), "complex<f32>", "i32"),
        ((CSC, CSC, CSR), (PLAIN, TRANSPOSE), "complex<f64>", "i64"),
    ],
    ids=str,
)
def test_a_sum_of_sorted_matrices(device, storages, modes, element, index):
    types = (sparse_type(it, element, index) for it in storages)
    program = compiled(write_sum(*types, modes, element), device)
    for (shape, longest), more in itertools.product(SIZES, (0, 9)):
        a, b = (
            Stored(storage, element, shape[:: 1 if mode == PLAIN else -1], longest=most, seed=most)
            for storage, mode, most in zip(storages, modes, (longest, more), strict=False)
        )
        found = program(*(it.upload(device, index).matrix for it in (a, b)), 2, -0.5)
        x, y = map(apply_mode, (a.dense(), b.dense()), modes)
        assert_has(found, 2 * x - 0.5 * y, (x != 0) | (y != 0), a.name)


def make_skewed(seed, count):
    """One row has a fifth of the entries, and long runs of rows have none."""
    rng, size = np.random.default_rng(seed), 300_000
    rows = np.where(rng.random(count) < 0.2, 77, rng.random(count) ** 6 * size // 2000 * 2000)
    rows = rows.astype(np.int32) + np.int32(rng.integers(0, 900, count) * (rows != 77))
    places = rows, np.int32(rng.random(count) ** 3 * size)
    values = np.float32(rng.choice([-3, -1, 2, 5], count))
    return scipy.sparse.coo_array((values, places), (size, size)).tocsr()


@pytest.mark.parametrize(
    "count", [255, 256, 9000, pytest.param(5_000_000, marks=pytest.mark.large)]
)
def test_skewed_matrices(device, count):
    a, b, kind = make_skewed(0, count), make_skewed(1, count), sparse_type(CSR)
    rows = np.arange(a.shape[0])[::-1].copy()
    results = [
        (compiled(write_sum(kind, kind, kind), device)(a, b, 1, 0.25), a + b / 4),
        (compiled(write_map(kind, OVERLAP, kind), device)(a, b, WEIGHTS), a * b),
        (compiled(write_map(kind, POSITIVE), device)(a, WEIGHTS), a * (a > 0)),
        (compiled(write_gather(kind, "i64"), device)(a, rows), a[rows]),
    ]
    for found, expected in results:
        for it in found, expected:
            it.eliminate_zeros()
        for name in "indptr", "indices", "data":
            assert np.array_equal(getattr(found, name), getattr(expected, name)), name


@pytest.mark.parametrize("element", ["f16", "f64", "complex<f64>", "i8"])
def test_a_map_into_another_type(device, element):
    a, b = Stored(CSR).upload(device), Stored(CSR, element, longest=20, seed=1).upload(device)
    result = sparse_type(CSR, element)
    text = write_map(sparse_type(CSR), f"sparse_gpu.yield_entry %y : {element}", result, "", result)
    program = compiled(text.replace("%y: f32", f"%y: {element}"), device)
    (found,) = program.launch(a.matrix, b.matrix, *upload(device, WEIGHTS))
    assert np.array_equal(widen(found.values.download()), b.dense()[a.rows, a.cols])
