"""sum_rows, row_shares and get_landmarks: what is worked out from the ends of a matrix's rows."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from helpers import patterns
from helpers.checks import View, assert_close, compiled, draw, poison, tolerance, widen
from helpers.products import CONJUGATE, PLAIN, TRANSPOSE
from helpers.stored_matrices import (
    COO,
    CSC,
    CSR,
    STORAGES,
    Stored,
    apply_mode,
    replayed,
    sparse_type,
    upload,
)

import sparse_gpu
from sparse_gpu import InputError
from sparse_gpu._core.elements import DTYPES

SIZES = [((36, 24), 5), ((72, 96), 80), ((36, 24), 0), ((0, 24), 5), ((36, 0), 5)]
# The kernels take 16 entries a thread, 32 a word and 4,096 a block.
LENGTHS = {
    "ones": [1] * 5000,
    "whole blocks": [4096, 0, 8192, 32, 16, 4048, 4097, 4095, 4096 * 3],
    "mostly empty": [0] * 9000 + [3] + [0] * 5000 + [4200, 1] + [0] * 3000,
    "long and short": [5, 70_000, 0, 0, 1, 30_000, 16_380, 7] * 2,
    "ragged": np.random.default_rng(0).integers(0, 40, 3000),
}


def write_sums(storage, element="f32", index="i32", mode=PLAIN):
    matrix, vector = sparse_type(storage, element, index), f"!sparse_gpu.dn_vec<?x{element}>"
    return f"""func.func @main(%a: {matrix}, %y: {vector}) {{
      sparse_gpu.sum_rows %a<{mode}>, %y : {matrix}, {vector}
      return
    }}"""


def check_sums(launch, a, mode, layout="row"):
    exact, scale = (apply_mode(it, mode).sum(1) for it in (a.dense(), a.magnitudes()))
    out = View(poison(exact.shape, a.values.dtype), a.matrix.device, layout)
    launch(a.matrix, out.array)
    assert_close(out.read(a.name), exact, scale, tolerance(a.element, a.element), a.name)


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSE])
@pytest.mark.parametrize("storage", STORAGES, ids=str)
def test_sums_in_every_format(device, storage, mode):
    launch = compiled(write_sums(storage, mode=mode), device).launch
    for (shape, longest), (tidy, base) in itertools.product(SIZES, [(1, 0), (1, 1), (0, 0)]):
        a = Stored(storage, shape=shape, longest=longest, tidy=tidy).upload(device, base=base)
        check_sums(launch, a, mode)


@pytest.mark.parametrize("element", ["f16", "bf16", "f64", "complex<f32>", "complex<f64>", "i32"])
def test_sums_in_every_type(device, element):
    for index, mode in ("i32", PLAIN), ("i64", CONJUGATE):
        a = Stored(CSR, element, (72, 96), longest=80).upload(device, index)
        check_sums(compiled(write_sums(CSR, element, index, mode), device).launch, a, mode)


@pytest.mark.parametrize("name", LENGTHS)
@pytest.mark.parametrize(("storage", "index"), [(CSR, "i32"), (CSC, "i64")], ids=str)
def test_sums_across_words_and_blocks(device, storage, index, name):
    a = patterns.from_lengths(LENGTHS[name], 50, tidy=False)
    a.data = np.float32(np.arange(a.nnz) % 7 - 2)
    exact = np.add.reduceat(np.r_[a.data, 0], a.indptr[:-1]) * (np.diff(a.indptr) > 0)
    if storage == CSC:  # It keeps the repeats.
        a = a.tocsc()
    a.indices, a.indptr = (it.astype(DTYPES[index]) for it in (a.indices, a.indptr))
    out = poison(exact.shape, np.dtype("f"))
    compiled(write_sums(storage, index=index), device)(a, out)
    assert np.array_equal(out, exact)


def test_a_long_sum_keeps_its_bits_and_an_infinity_its_row(device):
    count = 2**24 + 5000
    values = np.full(count + 2, 0.1, "f")
    values[0] = np.inf
    arrays = values, np.zeros(count + 2, "i"), np.int32([0, 1, count + 1, count + 2])
    out = np.empty(3, "f")
    compiled(write_sums(CSR), device)(scipy.sparse.csr_array(arrays, (3, 1)), out)
    np.testing.assert_allclose(out, [np.inf, count * widen(values[1]), 0.1], rtol=1e-6)


def test_sums_of_unaligned_values(device):
    a = Stored(CSR, shape=(72, 96), longest=80).upload(device, layouts=["unaligned"] * 3)
    check_sums(compiled(write_sums(CSR), device).launch, a, PLAIN, "unaligned")


def test_a_graph_may_be_the_first_to_add_up_a_checked_matrix(streamed):
    device, stream = streamed
    launch = compiled(write_sums(CSR), device).launch
    check_sums(launch, Stored(CSR).upload(device), PLAIN)
    a = Stored(CSR, seed=1).upload(device)
    check_sums(compiled(write_sums(CSR, mode=TRANSPOSE), device).launch, a, TRANSPOSE)
    check_sums(replayed(stream, launch), a, PLAIN)
    a.renew()
    check_sums(launch, a, PLAIN)


def test_sums_refuse_bad_operands(device):
    launch, a = compiled(write_sums(CSR), device).launch, Stored(CSR)
    with pytest.raises(InputError, match="A has 36 rows but y has 35"):
        launch(a.upload(device).matrix, *upload(device, np.empty(35, "f")))
    a.outer[3] = -1
    with pytest.raises(InputError, match="offset"):
        launch(a.upload(device).matrix, *upload(device, np.empty(36, "f")))


@pytest.mark.filterwarnings("ignore:Sparse .* (is in beta|implicitly disabled)")
def test_a_sum_of_unchecked_offsets_follows_none(pytorch):
    torch, place = pytorch.torch, pytorch.place
    offsets = torch.tensor([0, 900, -5, 2**30, 3000], dtype=torch.int32, device=place)
    arrays = offsets, offsets.new_zeros(3000), torch.ones(3000, device=place)
    with pytest.raises(InputError, match="offset"):
        a = sparse_gpu.asmatrix(torch.sparse_csr_tensor(*arrays, (4, 1), check_invariants=False))
        assert a.sum(1).isnan().all()
        a.device.synchronize()


@pytest.mark.parametrize("element", ["f32", "bf16", "f64"])
@pytest.mark.parametrize("storage", [CSR, CSC, COO], ids=str)
def test_shares_give_the_mean(device, storage, element):
    matrix, shares = sparse_type(storage), sparse_type(storage, element)
    vector = f"!sparse_gpu.dn_vec<?x{element}>"
    text = f"""func.func @main(%a: {matrix}, %x: {vector}, %y: {vector}) -> {shares} {{
      %s = sparse_gpu.row_shares %a : {matrix} -> {shares}
      sparse_gpu.spmv %s, %x, %y : {shares}, {vector}, {vector}
      return %s : {shares}
    }}"""
    program, limit = compiled(text, device, "auto"), 2 * tolerance(element, element)
    for (shape, longest), tidy in itertools.product(SIZES, (True, False)):
        a = Stored(storage, shape=shape, longest=longest, tidy=tidy).upload(device)
        x = draw(np.random.default_rng(0), shape[1:], element)
        given, out = upload(device, x, poison(shape[:1], x.dtype))
        (found,) = program.launch(a.matrix, given, out)
        exact = 1 / np.bincount(a.rows)[a.rows]
        assert_close(found.values.download(), exact, exact, limit, a.name)
        dense = a.dense(exact)
        assert_close(out.download(), dense @ widen(x), dense @ abs(widen(x)), limit, a.name)


@pytest.mark.parametrize("name", LENGTHS)
@pytest.mark.parametrize("index", ["i32", "i64"])
def test_landmarks_give_each_row(device, index, name):
    matrix, array = sparse_type(CSR, index=index), f"memref<?x{index}>"
    text = f"""func.func @main(%a: {matrix}, %words: {array}, %runs: {array}) {{
      %w, %r = sparse_gpu.get_landmarks %a : {matrix} -> {array}
      memref.copy %w, %words : {array} to {array}
      memref.copy %r, %runs : {array} to {array}
      return
    }}"""
    a = patterns.from_lengths(LENGTHS[name], 50, tidy=False).astype("f", copy=False)
    a.indices, a.indptr = (it.astype(DTYPES[index]) for it in (a.indices, a.indptr))
    words, runs = (np.empty(it, DTYPES[index]) for it in (-(-a.nnz // 32) * 2, a.shape[0] + 32))
    compiled(text, device)(a, words, runs)
    word, bit = np.divmod(np.arange(a.nnz), 32)
    slots = words[2 * word] + np.bitwise_count(words[2 * word + 1] & ((1 << bit) - 1))
    assert np.array_equal(runs[slots], np.arange(a.shape[0]).repeat(np.diff(a.indptr)))
