"""Frozen matrices, whose values are gathered once, and the loops that the compiler freezes."""

import copy

import numpy as np
import pytest
from helpers import patterns
from helpers.checks import compiled

import sparse_gpu
from sparse_gpu import Array, InputError

A = patterns.scattered(40, 40).astype(np.float32)
A.data[:] = np.random.default_rng(0).integers(-3, 4, A.nnz)
DENSE, X = A.toarray(), np.arange(40, dtype=np.float32) % 5
TYPES = """
!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
!D = !sparse_gpu.dn_mat<?x?xf32>
"""


def upload(device):
    a = A.copy()
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    return sparse_gpu.asmatrix(a, device=device)


def overwrite(array, values):
    array.device.context.copy(array.address, values.ctypes.data, values.nbytes)


def test_it_keeps_the_values_that_it_was_made_with(device):
    a = upload(device)
    frozen = a.freeze()
    overwrite(a.values, 2 * A.data)
    for _ in range(2):
        assert np.array_equal(frozen.T @ X, DENSE.T @ X)
        assert np.array_equal(a.T @ X, 2 * DENSE.T @ X)
        assert np.array_equal(frozen @ X, DENSE @ X)
    assert frozen.data is None and frozen.values.read_only
    assert np.array_equal(copy.deepcopy(frozen.T).download().toarray(), DENSE.T)
    assert np.array_equal(frozen.with_values(3 * A.data).T @ X, 3 * DENSE.T @ X)


def test_only_its_first_product_gathers(device):
    frozen = upload(device).T.freeze()
    assert np.array_equal(frozen @ X, DENSE.T @ X)
    overwrite(frozen.values, 0 * A.data)  # This breaks the promise, and so shows what is read.
    assert np.array_equal(frozen @ X, DENSE.T @ X)


def test_a_batch(device):
    frozen = upload(device).with_values(np.stack([A.data, -A.data])).freeze().T
    b = np.stack([X, X], axis=1)
    for _ in range(2):
        assert np.array_equal(frozen @ b, [DENSE.T @ b, -DENSE.T @ b])


def test_gradients(pytorch, torch):
    place = "cuda" if pytorch.device.kind == "cuda" else "cpu"
    dense = torch.tensor(DENSE, device=place)
    for tensor in dense.to_sparse_csr(), dense.to_sparse_csc(), dense.to_sparse_coo():
        frozen = sparse_gpu.asmatrix(tensor).freeze()
        tensor.mul_(2)
        x = torch.ones(40, 4, device=place, requires_grad=True)
        for _ in range(2):
            (frozen @ x).sum().backward()
        assert torch.equal(x.grad, 2 * dense.T @ torch.ones_like(x))
    with pytest.raises(InputError, match="requires a gradient"):
        frozen.with_values(torch.ones(frozen.nnz, device=place, requires_grad=True)).freeze()


def test_nothing_writes_to_it(device):
    sample = "sparse_gpu.sddmm %x, %x<transpose>, {} : !D, !D, !A"
    x = Array.upload(np.ones((40, 2), np.float32), device)
    for body, a, message in (
        (sample.format("%a"), upload(device).freeze(), "read-only"),
        (f"%f = sparse_gpu.freeze %a : !A\n{sample.format('%f')}", upload(device), "C is frozen"),
    ):
        text = f"{TYPES}func.func @main(%a: !A, %x: !D) {{\n{body}\nreturn\n}}"
        with pytest.raises(InputError, match=message):
            compiled(text, device, "auto").launch(a, x)


LOOP = """
func.func @main(%a: !A, %x: !V, %y: !V, %d: !D) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  scf.for %i = %c0 to %c2 step %c1 {{
    scf.for %j = %c0 to %c2 step %c1 {{
      sparse_gpu.spmv %a<transpose>, %x, %y beta(%one) : !A, !V, !V
    }}
    {change}
  }}
  return
}}"""


@pytest.mark.parametrize("changes", [False, True])
def test_a_loop_sees_each_change_of_its_matrix(device, changes):
    change = "sparse_gpu.sddmm %d, %d<transpose>, %a beta(%one) : !D, !D, !A" * changes
    program = compiled(TYPES + LOOP.format(change=change), device, "auto")
    assert "sparse_gpu.freeze" in program.ir["generated"]
    a, ones = upload(device), (A != 0).toarray() | (patterns.scattered(40, 40).toarray() != 0)
    for factor in 1, 5:
        overwrite(a.values, factor * A.data)
        x, y, d = (Array.upload(it, device) for it in (X, 0 * X, np.ones((40, 1), np.float32)))
        program.launch(a, x, y, d)
        assert np.array_equal(y.download(), (4 * factor * DENSE + 2 * changes * ones).T @ X)


def test_a_gather_in_a_graph_does_not_count_outside_it(streamed):
    device, stream = streamed
    a = upload(device).T
    x, y = (Array.upload(it, device) for it in (X, 0 * X))
    sparse_gpu.spmm(a, x, out=y)
    frozen = a.freeze()
    stream.begin_capture()
    sparse_gpu.spmm(frozen, x, out=y)
    graph = stream.end_capture()
    assert np.array_equal(frozen @ X, DENSE.T @ X)
    overwrite(y, 0 * X)
    graph.launch(stream)
    assert np.array_equal(y.download(), DENSE.T @ X)
