"""spsv and spsm."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from helpers.checks import LAYOUTS, View, assert_close, compiled, draw, poison, tolerance, widen
from helpers.products import CONJUGATE, MODES, PLAIN, TRANSPOSE
from helpers.stored_matrices import (
    COO,
    CSR,
    STORAGES,
    apply_mode,
    create,
    replayed,
    sparse_type,
    upload,
)

from sparse_gpu import InputError, Matrix

pytestmark = pytest.mark.usefixtures("silence")

SIZE = 36
every_op = pytest.mark.parametrize("op", ["spsv", "spsm"])
every_backend = pytest.mark.parametrize("backend", ["auto", "library"])


class Solve:
    """A solve with a matrix that has entries in both triangles."""

    def __init__(
        self, device, op, element="f32", storage=CSR, triangle="lower", modes=(PLAIN, PLAIN),
        unit=False, index="i32", backend="auto",
    ):  # fmt: skip
        self.device, self.op, self.element, self.modes = device, op, element, modes
        self.lower, self.unit, self.storage, self.index = triangle == "lower", unit, storage, index
        a = sparse_type(storage, element, index)
        d = f"!sparse_gpu.dn_{'vec<' if op == 'spsv' else 'mat<?x'}?x{element}>"
        text = f"""
func.func @main(%a: {a}, %b: {d}, %x: {d}, %alpha: {element}) {{
  sparse_gpu.{op} %a<{modes[0]}>, %b{f"<{modes[1]}>" * (op == "spsm")}, %x triangle<{triangle}>
      alpha(%alpha) {{{"unitDiagonal" * unit}}} : {a}, {d}, {d}
  return
}}"""
        self.launch = compiled(text, device, backend).launch
        self.path = "solve: cusparse_" if backend == "library" else "solve: levels_"
        self.rng = np.random.default_rng(0)
        entries = draw(self.rng, (SIZE, SIZE), element) * (self.rng.random((SIZE, SIZE)) < 0.2)
        self.use(entries / 16 + 2 * np.eye(SIZE, dtype=entries.dtype))

    def use(self, dense):
        self.dense, sparse = dense, scipy.sparse.csr_array(dense)
        self.matrix = Matrix.upload(
            sparse, self.device, self.element, self.index, "A", self.storage
        )

    def check(self, width=5, layouts=("row", "row"), in_place=False):
        """Returns how often the matrix was analysed."""
        size, (mode_a, mode_b) = len(self.dense), self.modes
        b = draw(self.rng, (size, width)[: 1 if self.op == "spsv" else 2], self.element)
        alpha = 1.5 - 1j if b.dtype.kind == "c" else -1.5
        given = View(apply_mode(b, mode_b), self.device, layouts[0])
        out = given if in_place else View(poison(b.shape, b.dtype), self.device, layouts[1])
        self.device.take_notes()
        self.launch(self.matrix, given.array, out.array, alpha)

        triangle = (np.tril if self.lower else np.triu)(widen(self.dense))
        if self.unit:
            np.fill_diagonal(triangle, 1)
        inverse = scipy.linalg.inv(apply_mode(triangle, mode_a))
        scale = np.full(b.shape, (2 * abs(inverse) @ abs(b)).max(initial=0))
        limit, case = tolerance(self.element, self.element), f"{width} {layouts}"
        assert_close(out.read(), alpha * inverse @ b, scale, limit, case)
        return sum(note.startswith(self.path) for note in self.device.take_notes())


@every_op
@pytest.mark.parametrize("triangle", ["lower", "upper"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("unit", [False, True])
@every_backend
def test_triangles_and_modes(device, op, triangle, mode, unit, backend):
    modes = mode, mode if op == "spsm" else PLAIN
    solve = Solve(device, op, "complex<f64>", CSR, triangle, modes, unit, backend=backend)
    assert solve.check() == (device.kind == "cuda")


@pytest.mark.parametrize(
    ("op", "element", "storage", "mode", "index"),
    [
        ("spsv", "f64", STORAGES[1], PLAIN, "i64"),
        ("spsm", "complex<f32>", STORAGES[1], CONJUGATE, "i32"),
        ("spsm", "f64", COO, TRANSPOSE, "i64"),
        ("spsv", "complex<f32>", STORAGES[3], PLAIN, "i32"),
        ("spsm", "f32", STORAGES[4], TRANSPOSE, "i32"),
    ],
    ids=str,
)
@every_backend
def test_formats_and_types(device, op, element, storage, mode, index, backend):
    Solve(device, op, element, storage, modes=(mode, PLAIN), index=index, backend=backend).check()


@every_op
@every_backend
def test_one_analysis_serves_every_layout_and_new_values(device, op, backend):
    solve = Solve(device, op, backend=backend)
    assert solve.check() == (device.kind == "cuda")
    choices = LAYOUTS if op == "spsm" else ("row", "unaligned")
    for layouts, in_place in itertools.product(itertools.product(choices, repeat=2), (False, True)):
        solve.dense *= solve.rng.uniform(0.9, 1.1, solve.dense.shape).astype(np.float32)
        values = scipy.sparse.csr_array(solve.dense).data
        device.context.copy(solve.matrix.values.address, values.ctypes.data, values.nbytes)
        assert solve.check(5, layouts, in_place) == 0


@pytest.mark.parametrize("width", [0, 1, 2, 33, pytest.param(70_001, marks=pytest.mark.large)])
@every_backend
def test_widths(device, width, backend):
    Solve(device, "spsm", backend=backend).check(width, ("column", "row"))


@every_op
@pytest.mark.parametrize("unit", [False, True])
@every_backend
def test_little_to_solve(device, op, unit, backend):
    solve = Solve(device, op, unit=unit, backend=backend)
    full = solve.dense
    cases = [full[:0, :0], full[:1, :1], np.diag(np.diag(full)), np.triu(full)]
    for dense in cases + [0 * full, np.tril(full, -1), np.triu(full, 1)] * unit:
        solve.use(dense)
        solve.check()


@every_op
def test_unsorted_and_unaligned_arrays(device, op):
    solve = Solve(device, op)
    csr = scipy.sparse.csr_array(solve.dense)
    shuffled = np.lexsort((solve.rng.random(csr.nnz), csr.tocoo().row))
    for order in (shuffled, np.arange(csr.nnz)):
        arrays = csr.indptr, csr.indices[order], csr.data[order]
        solve.matrix = create(
            device, CSR, csr.shape, [View(it, device, "unaligned").array for it in arrays]
        )
        solve.check()


@every_op
@every_backend
def test_graph_capture(streamed, op, backend):
    device, stream = streamed
    solve = Solve(device, op, backend=backend)
    solve.check()
    solve.launch = replayed(stream, solve.launch)
    assert solve.check() == 0


def test_a_zero_on_the_diagonal_gives_no_finite_result(device):
    solve = Solve(device, "spsv")
    a = scipy.sparse.csr_array(([2.0, 1.0, 0.0], [0, 0, 1], [0, 1, 3]))
    b, x = upload(device, *np.ones((2, 2), np.float32))
    solve.launch(Matrix.upload(a, device, "f32", "i32", "A"), b, x, 1)
    assert np.isfinite(x.download()).tolist() == [True, False]


@every_op
def test_errors(device, op):
    solve = Solve(device, op)
    b, x, short = upload(
        device, *(np.ones((rows, 2)[: 1 + (op == "spsm")], np.float32) for rows in (3, 3, 2))
    )
    for matrix, out, message in [
        (np.diag([1, 0, 1]), x, "row 1 of A, counted from 0, has no diagonal entry"),
        (np.zeros((3, 3)), x, "row 0 of A, counted from 0, has no diagonal entry"),
        (([1] * 4, [0, 1, 1, 2], [0, 1, 3, 4]), x, "cannot take repeated entries"),
        (np.ones((3, 2)), x, "A is 3 by 2, but must be square"),
        (np.eye(3), short, "A has 3 columns but [xX] has 2"),
        (np.ones((2, 3, 3)), x, "A is a batch of 2"),
    ]:
        kind = scipy.sparse.csr_array if isinstance(matrix, tuple) else scipy.sparse.coo_array
        with pytest.raises(InputError, match=message):
            solve.launch(Matrix.upload(kind(matrix), device, "f32", "i32", "A"), b, out, 1)
    solve.check()
