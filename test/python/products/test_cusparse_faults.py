"""Inputs on which cuSPARSE by itself faults or gives wrong values.

test_cusparse_products.py has those of CSR: very wide matrices, unaligned vectors, k = 0, bf16 in
sddmm and bad indices. test_conversions.py has spgemm's sum, test_stress.py threads and streams,
test_long_sums.py accuracy, and test_huge_operands.py the sizes around 2^31.
"""

import itertools

import numpy as np
import pytest
import scipy.sparse
from helpers import patterns
from helpers.checks import View, compiled, poison
from helpers.products import GENERATED, Problem, Product, naming
from helpers.stored_matrices import (
    COO,
    CSR,
    LIBRARY,
    Stored,
    assert_path,
    check_product,
    compile_product,
)

from sparse_gpu import Array, Error, Matrix
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.storage import Storage

pytestmark = pytest.mark.usefixtures("silence")

CSR_ALGORITHMS = [f"csr_alg{number}" for number in range(1, 4)]
COO_ALGORITHMS = [f"coo_alg{number}" for number in range(1, 5)]
STORAGE_OF = dict.fromkeys(COO_ALGORITHMS, COO) | {
    f"{name}_alg1": Storage(name, (2, 2)) for name in ("bsr", "blocked_ell")
}


@pytest.mark.large
@pytest.mark.parametrize("algorithm", STORAGE_OF)
@pytest.mark.parametrize(
    ("rows", "width", "order"),
    [
        (4, 1_048_561, "column"),
        (4, 2**24, "row"),
        *itertools.product((65_534, 2**22), [3], ("column", "row")),
    ],
)
def test_very_wide_and_very_tall_matrices(gpu, algorithm, rows, width, order):
    ell = algorithm == "blocked_ell_alg1"
    element, eye = "f16" if ell else "f32", scipy.sparse.eye_array(rows)
    identity = Matrix.upload(eye, gpu, element, "i32", "A", STORAGE_OF[algorithm])
    b = np.resize(np.arange(2039).astype(DTYPES[element]), (rows, width))
    strides = (1, rows) if order == "column" else None
    dense, c = (Array.upload(it, gpu, strides) for it in (b, poison(b.shape, b.dtype)))
    gpu.take_notes()
    product = naming(algorithm).but(operands=element, result=element)
    compile_product(product, gpu).launch(identity, dense, c, 1, 0)
    assert np.array_equal(c.download(), b)
    assert_path(gpu, "spmm", LIBRARY + ("default" if ell and rows > 65_535 else algorithm), order)


@pytest.mark.parametrize("algorithm", ["default", *COO_ALGORITHMS])
@pytest.mark.parametrize("layout", ["row", "unaligned"])
def test_coo_that_is_unaligned_or_sorted_by_column(device, algorithm, layout):
    a = Stored(COO, shape=(360, 240), longest=40)
    for by_column in (False, True):
        order = np.argsort(a.cols if by_column else a.rows, kind="stable")
        a.outer, a.inner = a.rows, a.cols = a.rows[order], a.cols[order]
        a.upload(device, layouts=(layout,) * 3)
        for dense in ("row", "column"):
            check_product(naming(algorithm), a, LIBRARY + algorithm, 16, dense)


@pytest.mark.parametrize("algorithm", ["csr_alg1", "csr_alg2", "csr_alg3", *STORAGE_OF])
@pytest.mark.parametrize("element", ["f32", "f16", "f64"])
def test_one_array_is_less_aligned_than_the_others(gpu, algorithm, element):
    product = naming(algorithm).but(operands=element, result=element)
    storage = STORAGE_OF.get(algorithm, CSR)
    path = LIBRARY + (
        "default" if (algorithm, element) == ("blocked_ell_alg1", "f32") else algorithm
    )
    for position in range(3):
        layouts = ["unaligned" if i == position else "row" for i in range(3)]
        a = Stored(storage, element, padded=False).upload(gpu, layouts=layouts)
        check_product(product, a, path, 8)
    for layout, width in itertools.product(("odd", "odd column", "unaligned"), (8, 64)):
        for layouts in [(layout, "row"), ("row", layout), (layout, layout)]:
            check_product(product, a.upload(gpu), path, width, layouts)


def test_spmv_with_vectors_aligned_to_8_bytes(device):
    a = Stored(CSR, "f64").upload(device)
    check_product(Product("spmv", "f64", "f64"), a, layout="unaligned")


@pytest.mark.parametrize("algorithm", ["default", *CSR_ALGORITHMS, *COO_ALGORITHMS])
@pytest.mark.parametrize("element", ["f32", "f16", "complex<f64>"])
def test_an_infinity_reaches_only_the_rows_that_use_it(device, algorithm, element):
    rng = np.random.default_rng(0)
    dense = rng.random((300, 400)) < 0.05
    dense[1:, 0] = False
    dense[0, 0] = True
    storage = STORAGE_OF.get(algorithm, CSR)
    a = Matrix.upload(scipy.sparse.csr_array(dense * 1.0), device, element, "i32", "A", storage)
    program = compile_product(naming(algorithm, element, element), device)
    for width, layouts in itertools.product(
        (2, 33), itertools.product(("row", "column"), repeat=2)
    ):
        b = np.ones((400, width), DTYPES[element])
        b[0] = np.inf
        views = map(View, (b, poison((300, width), b.dtype)), (device, device), layouts)
        operand, c = views
        program.launch(a, operand.array, c.array, 1, 0)
        result = c.read()
        assert not np.isfinite(result[0]).any(), (width, layouts)
        assert (result[1:] == dense[1:].sum(1, keepdims=True)).all(), (width, layouts)


@pytest.mark.parametrize("algorithm", [*CSR_ALGORITHMS, *COO_ALGORITHMS])
@pytest.mark.parametrize("index", ["i32", "i64"])
def test_a_plan_that_was_made_with_an_alpha_of_0(device, algorithm, index):
    storage, pattern = STORAGE_OF.get(algorithm, CSR), patterns.hubs().T.sign()
    a = Matrix.upload(pattern, device, "f64", index, "A", storage)
    b, c = (Array.upload(np.ones((rows, 7)), device) for rows in pattern.shape[::-1])
    program = compile_product(naming(algorithm, "f64", "f64"), device)
    program.launch(a, b, c, 0, 1)
    program.launch(a, b, c, 2, 1)
    assert np.array_equal(c.download(), 1 + 2 * pattern @ b.download())


@pytest.mark.parametrize("algorithm", CSR_ALGORITHMS)
def test_a_row_with_more_entries_than_columns(device, algorithm):
    arrays = np.ones(6560), np.arange(6560) % 1156, [0] + [6560] * 62
    pattern = scipy.sparse.csr_array(arrays, shape=(62, 1156))
    Problem(naming(algorithm), device, pattern, 4).check_scalars(LIBRARY + algorithm)


@pytest.mark.parametrize("element", ["f32", "bf16", "complex<f32>"])
@pytest.mark.parametrize("backend", ["library", "auto"])
def test_sddmm_writes_every_repeat(device, element, backend):
    columns = np.random.default_rng(0).integers(0, 512, 102_400)
    arrays = np.ones(columns.size), columns, np.arange(513) * 200
    pattern = scipy.sparse.csr_array(arrays, shape=(512, 512))
    product = Product("sddmm", element, element, backend=backend)
    Problem(product, device, pattern, 16).check_scalars(GENERATED if backend == "auto" else LIBRARY)


@pytest.mark.parametrize("element", ["f32", "complex<f32>"])
def test_spgemm_on_more_entries_than_cells(device, examples, element):
    text = (examples / "spgemm.mlir").read_text().replace("f32", element)
    arrays = np.arange(1, 8).astype(DTYPES[element]), [1, 0, 1, 1, 0, 0, 1], [0, 4, 7]
    a = scipy.sparse.csr_array(arrays, shape=(2, 2))
    assert np.array_equal(compiled(text, device)(a, a).toarray(), a.toarray() @ a.toarray())


@pytest.fixture
def spgemm(device, examples):
    return lambda name="spgemm": compiled((examples / f"{name}.mlir").read_text(), device)


@pytest.mark.large
def test_spgemm_past_the_default_algorithm(gpu, spgemm, much_memory):
    """As large and as dense as ogbl-ddi."""
    a = patterns.pruned(4267, 4267, 0.12).astype(np.float32)
    with much_memory():
        square = spgemm()(a, a)
    assert np.array_equal(square.toarray(), a.toarray() @ a.toarray())


@pytest.mark.large
@pytest.mark.parametrize("example", ["spgemm", "spgemm_steps"])
def test_spgemm_past_32_bits(gpu, spgemm, example, much_memory):
    column = scipy.sparse.csr_array(np.ones((46_341, 1), np.float32))
    with (
        much_memory(),
        pytest.raises(Error, match=r"not fit 32-bit indices. use 64-bit ones"),
    ):
        spgemm(example)(column, column.T)
