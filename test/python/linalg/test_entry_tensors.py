"""Sparse tensors that an entry function takes and gives as their arrays."""

import re

import numpy as np
import pytest
import scipy.sparse

import sparse_gpu
from sparse_gpu import CompileError, InputError
from sparse_gpu._core.elements import DTYPES
from sparse_gpu.run import main

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*it runs as loops on the host")

LEVELS = {
    "vector": "(i) -> (i : compressed)",
    "dense": "(i, j, k) -> (k : dense, i : dense, j : dense)",
    "tiles": "(i, j) -> (j floordiv 3 : dense, i floordiv 2 : dense, i mod 2 : dense, "
    "j mod 3 : dense)",
    "rows": "(i, j) -> (i : compressed, j : dense)",
    "csc": "(i, j) -> (j : dense, i : compressed)",
    "csf": "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
    "turned": "(i, j, k) -> (k : dense, i : compressed, j : compressed)",
    "stack": "(i, j, k) -> (i : dense, j : dense, k : compressed)",
    "batch": "(i, j, k) -> (i : batch, j : dense, k : compressed)",
    "hybrid": "(i, j, k) -> (i : dense, j : compressed, k : dense)",
    "coo": "(i, j, k) -> (i : compressed(nonunique), j : singleton(nonunique, soa), "
    "k : singleton(soa))",
    "interleaved": "(i, j, k) -> (i : dense, j : compressed(nonunique), k : singleton)",
    "blocks": "(i, j) -> (i floordiv 2 : compressed, j floordiv 3 : compressed, j mod 3 : dense, "
    "i mod 2 : dense)",
    "rank4": "(i, j, k, l) -> (l : compressed, k : dense, j : compressed, i : compressed)",
}
SHAPE = (4, 6, 5, 3)


def make_type(levels, element="i64", sizes=None, widths=""):
    levels = LEVELS.get(levels, levels)
    sizes = sizes or "?" * (levels.partition(")")[0].count(",") + 1)
    shape = "".join(f"{size}x" for size in sizes)
    return f"tensor<{shape}{element}, #sparse_tensor.encoding<{{map = {levels}{widths}}}>>"


def make_values(tensor, seed=0):
    random, shape = np.random.default_rng(seed), SHAPE[: tensor.partition(",")[0].count("x")]
    return random.integers(1, 9, shape) * (random.random(shape) < 0.4)


def build(device, tensor, body="return %a : !T", arguments="%a: !T", results="!T", **options):
    text = f"!T = {tensor} func.func @main({arguments}) -> ({results}) {{ {body} }}"
    return sparse_gpu.compile(text, device=device, **options)


def build_sum(device, tensor):
    body = "%r = arith.addi %a, %b : !T return %r : !T"
    return build(device, tensor, body, "%a: !T, %b: !T", fallback="error")


def to_dense(value):
    return value.toarray() if scipy.sparse.issparse(value) else value


@pytest.mark.parametrize("levels", LEVELS)
def test_a_sum_in_any_levels(device, levels):
    tensor = make_type(levels)
    program = build_sum(device, tensor)
    a, b = make_values(tensor), make_values(tensor, 1)
    got = program(scipy.sparse.coo_array(a), b)
    assert getattr(got, "format", None) == {"dense": None, "tiles": None, "csc": "csc"}.get(
        levels, "coo"
    )
    np.testing.assert_array_equal(to_dense(got), a + b, strict=True)
    np.testing.assert_array_equal(to_dense(program(0 * a, 0 * b)), 0 * a, strict=True)


@pytest.mark.parametrize(
    "levels",
    [
        *LEVELS,
        "(i, j) -> (i : dense, j : loose_compressed)",
        "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))",
    ],
)
def test_upstream_reads_what_is_uploaded(device, levels):
    tensor = make_type(levels)
    a = make_values(tensor)
    plain = tensor.partition(",")[0] + ">"
    body = f"%r = sparse_tensor.convert %a : !T to {plain} return %r, %a : {plain}, !T"
    dense, same = build(device, tensor, body, results=f"{plain}, !T")(a)
    np.testing.assert_array_equal(dense, a)
    np.testing.assert_array_equal(to_dense(same), a)


@pytest.mark.parametrize("element", ["i1", "i16", "f16", "bf16", "complex<f32>", "index"])
def test_element_types(device, element):
    a = np.array([0, 1, 0, 0, 1]).astype(DTYPES[element])
    got = build(device, make_type("vector", element, [5]))(a)
    assert got.dtype == (np.float32 if "f16" in element else a.dtype)
    assert (got.coords[0].tolist(), got.data.tolist()) == ([1, 4], [1, 1])


def test_entries_are_sorted_and_summed_and_zeros_stay(device):
    places = [3, 0, 3, 1], [1, 2, 1, 0], [0, 2, 0, 4]
    a = scipy.sparse.coo_array((np.array([100, 0, 100, 7], np.int8), places), shape=(4, 3, 5))
    (tensor,) = build(device, make_type("coo")).upload(a)
    assert [it.download().tolist() for it in tensor.arrays] == [
        *([0, 3], [0, 1, 3], [2, 0, 1], [2, 4, 0]),
        [0, 7, 200],
    ]
    assert a.coords[0].tolist() == places[0]
    with pytest.raises(InputError, match=r"argument 0: .*200 is outside the range of i8"):
        build(device, make_type("coo", "i8"))(a)
    repeats = make_type("(i) -> (i : compressed(nonunique))")
    twice = scipy.sparse.coo_array(([1, 2], ([3, 3],)), shape=(4,))
    assert build(device, repeats)(twice).data.tolist() == [1, 2]


def test_a_result_stays_on_the_device_for_the_next_call(device):
    tensor = make_type("csf", sizes=[4, "?", 5])
    program, a = build_sum(device, tensor), make_values(tensor)
    total, _ = program.upload(a, a)
    for _ in range(3):
        (total,) = program.launch(total, total)
    assert (total.shape, total.dtype, total.device) == (a.shape, np.int64, device)
    np.testing.assert_array_equal(program(total, a).toarray(), 9 * a)
    with pytest.raises(InputError, match=r"argument 0: tensor<4x\?x5xi64.* does not fit tensor<"):
        build(device, make_type("coo")).launch(total)
    with pytest.raises(InputError, match=r"argument 1: .*SparseTensor that `upload`"):
        program.launch(total, a)


def test_an_argument_is_not_changed(device):
    body = """%r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>],
          iterator_types = ["parallel"]} outs(%a : !T) {
        ^bb0(%x: i64): %y = arith.muli %x, %x : i64 linalg.yield %y : i64
      } -> !T
      return %r : !T"""
    program = build(device, make_type("vector"), body)
    (a,) = program.upload([0, 3, 0, 4])
    assert program(a).data.tolist() == [9, 16]
    assert a.download().data.tolist() == [3, 4]


def test_tensors_among_other_values(device):
    matrix, vector = make_type("csc", "f32"), make_type("vector", "f32")
    arguments = f"%n: i32, %v: !T, %m: {matrix}, %y: tensor<?xf32>"
    body = f"""%r = linalg.matvec ins(%m, %v : {matrix}, !T) outs(%y : tensor<?xf32>)
          -> tensor<?xf32>
      return %v, %r, %n : !T, tensor<?xf32>, i32"""
    program = build(device, vector, body, arguments, "!T, tensor<?xf32>, i32", fallback="error")
    m, v = make_values(matrix), np.array([1, 0, 0, 2, 0, 3])
    same, product, n = program(7, v, scipy.sparse.csc_array(m), np.ones(4))
    assert (same.toarray().tolist(), product.tolist(), n) == (v.tolist(), (m @ v + 1).tolist(), 7)


def test_memory_follows_the_entries(device):
    places = [0, 2**39], [5, 2**39 + 1], [2**38, 3]
    a = scipy.sparse.coo_array(([1, 2], places), shape=(2**40,) * 3)
    got = build_sum(device, make_type("csf"))(a, a)
    assert (got.shape, got.data.tolist()) == (a.shape, [2, 4])
    np.testing.assert_array_equal(got.coords, places)


def test_narrow_indices_are_unsigned_and_never_wrap(device):
    program = build_sum(device, make_type("vector", widths=", posWidth = 8, crdWidth = 8"))
    a = np.arange(256)
    np.testing.assert_array_equal(program(a, a).toarray(), 2 * a)
    with pytest.raises(InputError, match="256 entries does not fit the 8 bits of positions0"):
        program(a + 1, a)
    with pytest.raises(InputError, match="a size of 257 does not fit the 8 bits of coordinates0"):
        program(np.zeros(257), a)


@pytest.mark.parametrize(
    ("tensor", "value", "message"),
    [
        (make_type("vector", sizes=[5]), np.ones(4), r"the shape \(4,\) does not fit"),
        (make_type("csf"), scipy.sparse.eye_array(3), r"the shape \(3, 3\) does not fit"),
        (make_type("blocks"), np.ones((4, 4)), "a size of 4 does not divide into blocks of 3"),
        (make_type("vector"), [0.5], "0.5 is not an integer"),
        (make_type("vector"), "a", r"the shape \(\) does not fit"),
        (
            make_type("(i, j) -> (i : compressed, j : singleton)"),
            [[1, 1]],
            "level 1 is a singleton",
        ),
    ],
    ids=["size", "rank", "blocks", "fraction", "text", "singleton"],
)
def test_wrong_arguments(host, tensor, value, message):
    with pytest.raises(InputError, match=f"^argument 0: {message}"):
        build(host, tensor)(value)


def test_the_program_checks_the_lengths_of_the_arrays(device):
    program = build(device, make_type("coo"))
    (short,), (long,) = (program.upload(np.ones((1, 1, size))) for size in (2, 3))
    mixed = sparse_gpu.SparseTensor(long.type, long.shape, (*long.arrays[:-1], short.arrays[-1]))
    with pytest.raises(InputError, match="argument 0 has 2 elements in values, but needs 3"):
        program(mixed)


def test_a_slice_cannot_cross(host):
    tensor = make_type("(i : #sparse_tensor<slice(1, 4, 2)>) -> (i : compressed)", sizes=[4])
    with pytest.raises(CompileError, match=r"cannot take .*: it is a slice; convert it inside"):
        build(host, tensor)


@pytest.mark.parametrize(
    ("rank", "convert"),
    [
        (1, lambda it: it.to_sparse()),
        (3, lambda it: it.to_sparse()),
        (3, lambda it: it.to_sparse(1)),
        (3, lambda it: it.to_sparse_csr(dense_dim=1)),
        (3, lambda it: it.to_sparse_bsc((2, 3), dense_dim=1)),
        (3, lambda it: it[:1].expand(4, -1, -1).to_sparse_csc()),
        (2, lambda it: it.to_sparse_bsr((2, 3))),
        (2, lambda it: it.bfloat16().to_sparse_csr()),
    ],
    ids=["vector", "coo", "hybrid coo", "hybrid csr", "hybrid bsc", "batch", "bsr", "bf16"],
)
@pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")
def test_pytorch_tensors(device, rank, convert):
    torch = pytest.importorskip("torch")
    tensor = make_type(["vector", "csc", "csf"][rank - 1], "f32")
    a = convert(torch.tensor(make_values(tensor)).float())
    np.testing.assert_array_equal(build(device, tensor)(a).toarray(), a.to_dense().float())


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")
def test_wrong_pytorch_tensors(host):
    torch = pytest.importorskip("torch")
    program = build(host, make_type("rows", "f32"))

    def make(offsets, columns):
        return torch.sparse_csr_tensor(offsets, columns, [1.0, 2.0], (2, 2), check_invariants=False)

    with pytest.raises(InputError, match="argument 0: the offsets must ascend from 0 to 2"):
        program(make([0, 9, 2], [0, 1]))
    with pytest.raises(InputError, match="argument 0: axis 1 index 5 exceeds"):
        program(make([0, 1, 2], [0, 5]))
    with pytest.raises(InputError, match="argument 0 requires a gradient"):
        program(make([0, 1, 2], [0, 1]).requires_grad_())


@pytest.mark.parametrize(
    ("levels", "suffix"), [("vector", "mtx"), ("vector", "npz"), ("rank4", "npz"), ("dense", "npy")]
)
def test_files(device, tmp_path, monkeypatch, capsys, levels, suffix):
    monkeypatch.chdir(tmp_path)
    tensor = make_type(levels)
    (tmp_path / "sum.mlir").write_text(
        f"!T = {tensor} func.func @main(%a: !T, %b: !T) -> !T {{"
        "%r = arith.addi %a, %b : !T return %r : !T }"
    )
    a = make_values(tensor)
    np.save("a.npy", a)
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_array(a))
    for words in (
        f"--input a.npy a.npz --output twice.{suffix} --check",
        f"--input twice.{suffix} a.npz",
    ):
        assert main(f"sum.mlir --device {device.kind} {words}".split()) == 0
    first = np.argwhere(a)[0].tolist()
    preview = capsys.readouterr().out.rpartition("result 0: ")[2]
    if levels == "dense":
        np.testing.assert_array_equal(np.load("twice.npy"), 2 * a)
    else:
        assert re.match(rf"\S+ i64, sparse with {np.count_nonzero(a)} entries\n", preview)
        assert preview.splitlines()[1] == f"  {first} {3 * a[tuple(first)]}"
