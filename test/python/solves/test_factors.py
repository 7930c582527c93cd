"""`sparse_gpu.linalg`'s solves and factorisations, beside dense algorithms in f64."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers.checks import draw, widen
from helpers.systems import dominant, poisson

from sparse_gpu import InputError, asmatrix
from sparse_gpu.linalg import ic0, ilu0, solve_triangular

RNG = np.random.default_rng(0)
LIMITS = {"f32": 1e-5, "f64": 1e-13, "complex<f32>": 1e-5, "complex<f64>": 1e-13}
every_kind = pytest.mark.parametrize("factorize", [ilu0, ic0])


def multiply_out(factors):
    """The two factors, as SciPy's matrices."""
    stored = scipy.sparse.csr_array(factors.download())
    stored = stored.astype(np.result_type(stored.dtype, np.float64))
    if factors.kind == "ic0":
        assert not scipy.sparse.triu(stored, 1).count_nonzero()
        return stored, stored.T.conj()
    ones = scipy.sparse.eye_array(stored.shape[0])
    return scipy.sparse.tril(stored, -1) + ones, scipy.sparse.triu(stored)


def check_factors(factors, a, limit):
    """Their product is `a` at its entries, which leaves them no choice."""
    a = scipy.sparse.csr_array(a)[factors.order][:, factors.order].tocoo()
    lower, upper = multiply_out(factors)
    assert scipy.sparse.csr_array(factors.download()).nnz <= a.nnz
    found, scale = ((it.tocsr())[a.row, a.col] for it in (lower @ upper, abs(lower) @ abs(upper)))
    assert (abs(found - a.data) <= limit * scale).all()


@every_kind
@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
@pytest.mark.parametrize("element", LIMITS)
def test_factors_and_their_solves(device, factorize, ordering, element):
    a = dominant(300, 0.03, element, hermitian=factorize is ic0)
    factors = factorize(asmatrix(a, device=device), ordering=ordering)
    check_factors(factors, a, LIMITS[element])
    lower, upper = multiply_out(factors)
    ranks = np.argsort(factors.order)
    product = (lower @ upper).toarray()[ranks][:, ranks]
    for shape in (300,), (300, 3), (300, 9):
        b = draw(RNG, shape, element)
        for found, matrix in (factors @ b, product), (factors.rmatvec(b), product.T.conj()):
            assert found.dtype == b.dtype
            assert abs(matrix @ widen(found) - b).max() < 20 * LIMITS[element]


@every_kind
@pytest.mark.parametrize("hub", [0, 1500, 2999])
def test_a_full_row_and_column(device, factorize, hub):
    a = dominant(3000, 0.001, "f64", hermitian=True, hub=hub)
    check_factors(factorize(asmatrix(a, device=device)), a, 1e-13)


@every_kind
def test_a_dense_matrix_is_factorised_exactly(device, factorize):
    a, b = dominant(150, 1, "f64", hermitian=True), RNG.random(150)
    for ordering in "natural", "multicolor":
        factors = factorize(asmatrix(a, device=device), ordering=ordering)
        np.testing.assert_allclose(a @ (factors @ b), b, atol=1e-13)


@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
def test_cholesky_reads_the_lower_triangle(device, ordering):
    a = dominant(60, 0.1, "complex<f64>", hermitian=True)
    for given in scipy.sparse.tril(a), a + 5 * scipy.sparse.triu(a, 1):
        check_factors(ic0(asmatrix(given, device=device), ordering=ordering), a, 1e-13)


@every_kind
@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_new_values_in_any_library(library, factorize, ordering, format):
    a = dominant(40, 0.1, "f64", hermitian=True)
    matrix = asmatrix(library.sparse(a.asformat(format)), device=library.device)
    first, second = (factorize(it, ordering=ordering) for it in (matrix, matrix * 4))
    check_factors(first, a, 1e-13)
    check_factors(second, 4 * a, 1e-13)
    b = library.dense(RNG.random(40))
    np.testing.assert_allclose(library.read(first @ b), 4 * library.read(second @ b))


def test_a_grid_has_two_colours(device):
    order = ilu0(asmatrix(poisson(6, 2), device=device), ordering="multicolor").order
    assert (sum(np.divmod(order, 6)) % 2).tolist() == [0] * 18 + [1] * 18


@pytest.mark.parametrize(("name", "factorize"), [("494_bus", ic0), ("pores_1", ilu0)])
def test_real_matrices(device, shared, name, factorize):
    if not (path := shared / "matrix-market" / f"{name}.mtx").exists():
        pytest.skip("the shared matrices are absent")
    a = scipy.io.mmread(path).tocsr()
    check_factors(factorize(asmatrix(a, device=device)), a, 1e-13)


@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
def test_a_bad_pivot_names_its_row(device, ordering):
    for factorize, rows, message in [
        (ilu0, [[1, 1, 0], [1, 1, 0], [0, 0, 1]], "pivot of row 1, counted from 0, is zero"),
        (ilu0, [[1, 1, 0], [1, 0, 0], [0, 0, 1]], "row 1 of A, counted from 0, has no diagonal"),
        (ilu0, [[1, 1, 0], [1, 2, 0], [0, 0, np.nan]], "row 2, counted from 0, is zero or not fin"),
        (ic0, [[1, 2, 0], [2, 1, 0], [0, 0, 1]], "row 1, counted from 0, is not positive"),
        (ic0, [[1, 2, 0]], r"must be square, but its shape is \(1, 3\)"),
    ]:
        with pytest.raises(InputError, match=message):
            factorize(asmatrix(scipy.sparse.csr_array(rows), device=device), ordering=ordering)


@every_kind
@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
def test_no_rows(device, factorize, ordering):
    factors = factorize(asmatrix(scipy.sparse.csr_array((0, 0)), device=device), ordering=ordering)
    assert (factors @ np.empty(0)).shape == (0,)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("unit", [True, False])
def test_solve_triangular(library, lower, unit):
    a = dominant(50, 0.1, "f32") / 8
    matrix, triangle = asmatrix(library.sparse(a), device=library.device), a.toarray()
    triangle = (np.tril if lower else np.triu)(widen(triangle))
    if unit:
        np.fill_diagonal(triangle, 1)
    for b in RNG.random(50, np.float32), RNG.random((50, 6), np.float32):
        x = solve_triangular(matrix, library.dense(b), lower, unit_diagonal=unit)
        np.testing.assert_allclose(triangle @ library.read(x), b, atol=1e-4)


def test_solve_triangular_promotes_and_refuses(device):
    a = asmatrix(scipy.sparse.csr_array([[49, 0], [1, 2]]), device=device)
    assert solve_triangular(a, [49, 5]).tolist() == [1, 2]
    assert solve_triangular(a, np.array([49j, 4 + 1j])).tolist() == [1j, 2]
    singular = a.with_values(np.array([1.0, 1, 0]))
    with pytest.raises(InputError, match="row 1 of A, counted from 0, has a zero on the diagonal"):
        solve_triangular(singular, [1, 2])
    assert solve_triangular(singular, [1, 2], unit_diagonal=True).tolist() == [1, 1]
    with pytest.raises(InputError, match=r"2 rows, but b has the shape \(3,\)"):
        solve_triangular(a, [1, 2, 3])
    assert solve_triangular(a, np.array([49, 5], np.float16)).tolist() == [1, 2]


HARD = {
    "chain": lambda: poisson(5000, 1),
    "grid": lambda: poisson(30, 3),
    "dense": lambda: dominant(700, 1, "f64"),
    "hub": lambda: dominant(20_000, 2e-4, "f64", hub=10_000),
}


@pytest.mark.parametrize("name", HARD)
def test_deep_and_long_dependencies(device, name):
    a = HARD[name]()
    matrix = asmatrix(a, device=device)
    for lower, width in (True, ()), (False, ()), (True, (11,)):
        triangle, b = (
            (scipy.sparse.tril if lower else scipy.sparse.triu)(a),
            RNG.random((a.shape[0], *width)),
        )
        x = solve_triangular(matrix, b, lower)
        assert (abs(triangle @ x - b) <= 1e-13 * (abs(triangle) @ abs(x) + b)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_nan_with_all_bits_set_does_not_stall(device, dtype):
    a = poisson(8, 2).astype(dtype)
    b = np.ones(64, dtype)
    b.view(f"i{b.itemsize}")[9] = -1
    x = solve_triangular(asmatrix(a, device=device), b)
    assert np.array_equal(np.isnan(x), (np.arange(64) >= 8) & (np.arange(64) % 8 > 0))
    a.data.view(f"i{b.itemsize}")[1] = -1
    with pytest.raises(InputError, match="row 1, counted from 0, is zero or not finite"):
        ilu0(asmatrix(a, device=device))
