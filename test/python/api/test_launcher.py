"""The launcher follows any signature, for an Operation and for a Program."""

import copy
import dataclasses
import gc
import weakref

import numpy as np
import pytest
import scipy.sparse
from helpers import libraries
from helpers.small_operands import A, B, X

import sparse_gpu
from sparse_gpu import Array, InputError, asmatrix, ir
from sparse_gpu._core.library import find_library
from sparse_gpu._ops.types import dense_type, sparse_type
from sparse_gpu._program import operation
from sparse_gpu._program.operation import Operation, Recipe, Use, run
from sparse_gpu.ir import ops

DENSE = A.toarray()


def describe_pair(a, values, other, b, d, first, second, alpha, count):
    dense = dense_type(None, None, b.dtype)
    types = [sparse_type(it, b.dtype) for it in (a, other)] + [dense] * 4 + [ir.f32, ir.i16]
    return Recipe(types, [((it.shape[0], b.shape[1]), b.dtype) for it in (a, other)])


def build_pair(a, other, b, d, first, second, alpha, count, deterministic):
    ops.spmm(spmat_a=a, dnmat_b=b, dnmat_c=first, alpha=alpha)
    ops.spmm(spmat_a=other, dnmat_b=d, dnmat_c=second, alpha=ir.cast(count, ir.f32))
    return count + 1


PAIR = Operation(
    "pair",
    describe_pair,
    build_pair,
    a=Use.SPARSE,
    values=Use.OPTIONAL | Use.VALUES,
    other=Use.SPARSE,
    b=Use.INPUT,
    d=Use.INPUT,
    first=Use.OUT,
    second=Use.OUT,
    alpha=Use.NUMBER,
    count=Use.NUMBER,
)


def describe(matrix):
    return matrix.source.now().describe()


def test_an_operation_with_every_kind_of_argument(library, monkeypatch):
    prepared, prepare = [], operation._prepare
    monkeypatch.setattr(operation, "_prepare", lambda *it: prepared.append(1) or prepare(*it))
    a, b = describe(library.asmatrix(A)), library.dense(B)
    pair = copy.copy(PAIR)  # No other test has prepared its launchers.
    for rows, count in (13, 3), (13, -2), (5, 4), (5, 1):
        other, out = describe(library.asmatrix(A[:rows])), library.dense(0 * X)
        values, d = library.dense(count * A.data), library.dense(-B)
        first, second, words, call, program = run(pair, a, values, other, b, d, out, None, 2, count)
        assert first is out and np.array_equal(library.read(out), 2 * count * DENSE @ B)
        assert np.array_equal(library.read(second), -count * DENSE[:rows] @ B)
        assert program.decode(words, call) == (count + 1,)
    assert len(prepared) == 2
    with pytest.raises(InputError, match="count: 70000 is outside the range of i16"):
        run(pair, a, values, other, b, d, out, None, 2, 70000)


def test_an_operation_without_dense_inputs(library, monkeypatch):
    to_dense = Operation(
        "to_dense",
        lambda a, *_: Recipe(
            [sparse_type(a, a.dtype), dense_type(None, None, a.dtype)], [(a.shape, a.dtype)]
        ),
        lambda a, out, deterministic: ops.to_dense(spmat=a, dnmat=out),
        a=Use.SPARSE,
        library=Use.LIBRARY,
        out=Use.OUT,
    )
    a, example = describe(library.asmatrix(A)), library.dense(B)
    for _ in range(2):
        result = run(to_dense, a, find_library(example), None)
        assert type(result) is type(example) and np.array_equal(library.read(result), DENSE)


@pytest.mark.parametrize(
    "test", [test_an_operation_with_every_kind_of_argument, test_an_operation_without_dense_inputs]
)
def test_uploading_numpy_arrays_as_for_a_gpu(host, monkeypatch, test):
    monkeypatch.setattr(type(find_library(B)), "copies_to", lambda *_: True)
    test(libraries.NumPy(host), monkeypatch)
    a = asmatrix(A, device=host)
    assert np.array_equal((a @ a.T).download().toarray(), DENSE @ DENSE.T)


SPMM = """!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
func.func @main(%a: !A, %b: !D, %c: !D) { sparse_gpu.spmm %a, %b, %c : !A, !D, !D return }"""


def test_a_warm_program_still_refuses_what_does_not_fit(device):
    program = sparse_gpu.compile(SPMM, device=device, backend="library")
    a, b, c = program.upload(A, B, X)
    assert program.launch(a, b, c) == () and np.array_equal(c.download(), DENSE @ B)
    for arguments, message in [
        ((asmatrix(A.astype("f8"), device=device), b, c), "argument 0: float64 elements"),
        ((asmatrix(A.T, device=device).T, b, c), "argument 0: a csc matrix"),
        ((a, Array.upload(B.astype("i4"), device), c), "argument 1: int32 elements"),
        ((a, Array.upload(B, device, (16, 2)), c), "^argument 1: a 10 by 8 matrix with strides"),
        ((a, b, dataclasses.replace(c, read_only=True)), "argument 2 is read-only"),
    ]:
        for _ in range(2):
            with pytest.raises(InputError, match=message):
                program.launch(*arguments)


@pytest.mark.parametrize(
    ("type", "shape"),
    [
        ("memref<?x?xf32>", (2, 3)),
        ("memref<?x3xf32, strided<[7, 1], offset: 5>>", (1, 3)),
        (f"memref<{'1x' * 17}?xf32>", (*[1] * 17, 3)),
    ],
)
def test_a_program_follows_its_memrefs(device, type, shape):
    text = f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"
    program = sparse_gpu.compile(text, device=device)
    for fill in range(3):
        given = Array.upload(np.full(shape, fill, np.float32), device)
        (result,) = program.launch(given)
        assert (result.address, result.shape) == (given.address, shape)


def test_a_launcher_keeps_neither_its_program_nor_the_arguments(device):
    program = sparse_gpu.compile(SPMM, device=device, backend="library")
    arguments = program.upload(A, B, X)
    program.launch(*arguments)
    watched = [weakref.ref(it) for it in (program, describe(arguments[0]))]
    del arguments
    gc.collect()
    assert watched[1]() is None
    del program
    assert watched[0]() is None


def test_one_form_serves_matrices_of_any_size_and_still_checks_them(device, monkeypatch):
    rng, prepared = np.random.default_rng(0), []
    prepare = operation._prepare
    monkeypatch.setattr(operation, "_prepare", lambda *it: (prepared.append(it), prepare(*it)))
    for rows, cols in (5, 7), (9, 4), (2, 30), (1, 3), (0, 6), (11, 1), (12, 12):
        dense = rng.integers(0, 3, (rows, cols)).astype(np.float32)
        a = sparse_gpu.asmatrix(scipy.sparse.csr_array(dense), device=device)
        x, b = (rng.integers(0, 3, (size, 23)).astype(np.float32) for size in (rows, cols))
        assert np.array_equal(a @ b, dense @ b)
        sampled = sparse_gpu.sddmm(a, x, b.T).download().toarray()
        assert np.array_equal(sampled, (dense != 0) * (x @ b.T))
        with pytest.raises(sparse_gpu.InputError, match="cannot multiply the shapes"):
            a @ np.ones((cols + 1, 23), np.float32)
        with pytest.raises(sparse_gpu.InputError, match="out has the shape"):
            sparse_gpu.spmm(a, b, out=np.ones((rows + 1, 23), np.float32))
    # All but the first two came from the refusals, or from arrays of fewer than two rows.
    assert len(prepared) <= 2 + 2 * 7 + 2 * 3
