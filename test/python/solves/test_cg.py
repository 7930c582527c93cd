"""`cg` beside SciPy's, and our matrices and factors in SciPy's and CuPy's solvers."""

import importlib

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as theirs
from helpers.checks import draw
from helpers.systems import dominant, poisson

from sparse_gpu import InputError, asmatrix
from sparse_gpu.linalg import cg, ic0, ilu0, solve_triangular

RNG = np.random.default_rng(0)
A, B = poisson(14, 2), RNG.random(196)
JACOBI = scipy.sparse.diags_array(1 / (4 + RNG.random(196)))
PRECONDITIONERS = {
    "none": lambda a: None,
    "ilu0": ilu0,
    "ic0": ic0,
    "multicolor": lambda a: ic0(a, ordering="multicolor"),
    "matrix": lambda a: asmatrix(JACOBI, device=a.device),
    "scipy's": lambda a: JACOBI,
    "operator": lambda a: theirs.aslinearoperator(JACOBI),
}


def residual(a, x, b):
    return np.linalg.norm(a @ x - b) / np.linalg.norm(b)


@pytest.mark.parametrize("name", PRECONDITIONERS)
def test_it_takes_the_steps_of_scipy(device, name):
    a, ours, expected = asmatrix(A, device=device), [], []
    options = {"x0": np.ones(196), "rtol": 1e-9, "M": PRECONDITIONERS[name](a)}
    theirs.cg(A, B, callback=lambda x: expected.append(x.copy()), **options)
    assert cg(a, B, callback=lambda x: ours.append(x.copy()), **options)[1] == 0
    np.testing.assert_allclose(ours, expected, atol=1e-8)
    x, info = cg(a, B, **options)
    assert info == 0 and residual(A, x, B) < 1.01e-9 and (options["x0"] == 1).all()


@pytest.mark.parametrize("element", ["f32", "complex<f32>", "complex<f64>"])
def test_types_and_libraries(library, element):
    a, b = dominant(80, 0.1, element, hermitian=True), draw(RNG, (80, 1), element)
    matrix = asmatrix(library.sparse(a), device=library.device)
    if type(library).__name__ == "Own":
        with pytest.raises(InputError, match="an array of NumPy, PyTorch or CuPy"):
            cg(matrix, library.dense(b))
        return
    x, info = cg(matrix, library.dense(b), "Mb", M=ic0(matrix))
    x = library.read(x)
    assert (info, x.shape) == (0, (80,)) and residual(a, x, b[:, 0]) < 1.1e-5


def test_what_is_no_solution_is_reported(device):
    a = asmatrix(A, device=device)
    x, info = cg(a, B, maxiter=3)
    assert info == 3
    np.testing.assert_allclose(x, theirs.cg(A, B, maxiter=3)[0])
    for bad in np.nan, np.inf:
        assert cg(a, np.where(B > 0.9, bad, B))[1] == -1
        assert cg(a, B, np.where(B > 0.9, bad, B))[1] == -1
        assert cg(a.with_values(np.where(A.data > 0, bad, A.data)), B)[1] == -1
    swap = asmatrix(scipy.sparse.csr_array([[0, 1], [1, 0]]), device=device)
    x, info = cg(swap, [1, 0])
    assert (x.tolist(), info) == ([0, 0], -1)
    assert cg(a * 0, B)[1] == -1


def test_nothing_to_do(device):
    a, steps = asmatrix(A, device=device), []
    x, info = cg(a, 0 * B, B, callback=steps.append)
    assert info == 0 and not x.any()
    assert cg(a, A @ B, B, callback=steps.append)[1] == cg(a, B, atol=99)[1] == 0 and not steps


def test_refusals(device):
    a = asmatrix(A, device=device)
    for options, message in [
        ({"b": B[1:]}, r"196 rows, but b has the shape \(195,\)"),
        ({"b": np.ones((196, 2))}, "b must be one vector"),
        ({"x0": B[1:]}, "x0 has the shape"),
        ({"rtol": -1}, "rtol must be a number from 0 up, not -1"),
        ({"maxiter": 0}, "maxiter must be at least 1"),
        ({"M": np.eye(3)}, r"M must be an operator of the shape \(196, 196\)"),
    ]:
        with pytest.raises(InputError, match=message):
            cg(a, **{"b": B} | options)


@pytest.mark.parametrize("name", ["scipy", "cupyx.scipy"])
def test_their_solvers_take_ours(request, device, name):
    xp = np if name == "scipy" else request.getfixturevalue("cupy")
    solvers = importlib.import_module(f"{name}.sparse.linalg")
    a, b = asmatrix(A.astype(np.float32), device=device), xp.asarray(B)
    for solve in solvers.cg, solvers.gmres, solvers.minres:
        x, info = solve(a, b, M=ic0(a))
        assert info == 0 and residual(A, np.array(x.tolist()), B) < 1e-3
    found = solvers.eigsh(asmatrix(A, device=device), k=1, return_eigenvectors=False)
    np.testing.assert_allclose(found.tolist(), np.linalg.eigvalsh(A.toarray())[-1:])


def test_the_adjoint(device):
    a, x = dominant(20, 0.2, "complex<f64>"), draw(RNG, (20, 2), "complex<f32>")
    operator = theirs.aslinearoperator(asmatrix(a, device=device))
    np.testing.assert_allclose(operator.H @ x, a.T.conj() @ x)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f8", 1e-162), ("f8", 1e300), ("f8", 1e-310), ("f4", 1e25)]
)
def test_the_scale_of_b_does_not_matter(device, dtype, scale):
    a, seen = asmatrix(A.astype(dtype), device=device), []
    x, info = cg(a, (B * scale).astype(dtype), (B * scale).astype(dtype), callback=seen.append)
    assert info == 0 and residual(A, x.astype(float) / scale, B) < 1e-4 and (seen[-1] == x).all()


def test_a_solution_that_overflows_is_reported(device):
    assert cg(asmatrix(A, device=device), B * 1e308)[1] == -1


@pytest.mark.parametrize("ordering", ["natural", "multicolor"])
def test_repeated_entries_add_up(device, ordering):
    once = A.tocoo()
    twice = scipy.sparse.coo_array((np.tile(once.data / 2, 2), np.tile(once.coords, 2)))
    a, plain = asmatrix(twice, device=device), asmatrix(A, device=device)
    np.testing.assert_allclose(*(ic0(it, ordering=ordering) @ B for it in (a, plain)))
    np.testing.assert_allclose(*(solve_triangular(it, B.astype("f2")) for it in (a, plain)))
