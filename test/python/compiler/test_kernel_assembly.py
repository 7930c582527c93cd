"""Every generated kernel assembles without spilling registers. This needs ptxas, but no GPU."""

import itertools

import pytest
from helpers import attention, maths, pruned
from helpers.dense_programs import WITH_KERNELS
from helpers.dots import TYPES as DOT_TYPES
from helpers.dots import packed_dot
from helpers.products import generated
from helpers.ptxas import SKIP, assemble

from sparse_gpu._core.storage import Storage

pytestmark = [pytest.mark.large, pytest.mark.skipif(SKIP, reason="ptxas is absent")]

# Rows of so many 16-byte pieces reach every variant, with and without a partial slice.
PIECES = (4, 7, 8, 16, 31, 32, 63, 64, 65)
BYTES = {"f32": 4, "f64": 8, "f16": 2, "bf16": 2}
TYPES = [
    ("f32", "f32", "i32"),
    ("f64", "f64", "i64"),
    ("f16", "f16", "i32"),
    ("bf16", "f32", "i64"),
]


LATER_CHIPS = ["sm_100", "sm_103", "sm_110", "sm_120", "sm_121"]


@pytest.mark.parametrize("op", ["spmm", "sddmm", "spmv"])
@pytest.mark.parametrize("types", TYPES, ids="-".join)
def test_products(tmp_path, op, types):
    widths = [None] if op == "spmv" else [None, *(n * 16 // BYTES[types[0]] for n in PIECES)]
    # In one module, a kernel that two widths share is made once.
    functions = [
        generated(op, *types, width=width).text.replace("@main", f"@width_{width}")
        for width in widths
    ]
    assemble("".join(functions), "sm_90a", tmp_path)
    assemble(functions[0], "sm_80", tmp_path)


@pytest.mark.parametrize(
    "types", [("complex<f32>",) * 2, ("complex<f64>",) * 2, ("i8", "i32")], ids="-".join
)
def test_complex_and_8_bit_products(tmp_path, types):
    ops = ["spmm", "spmv"] if types[0] == "i8" else ["spmm", "spmv", "sddmm"]
    cases = [(op, width) for op in ops for width in ([None] if op == "spmv" else [None, 8, 64])]
    functions = (
        generated(op, *types, width=width).text.replace("@main", f"@{op}_{width}")
        for op, width in cases
    )
    assemble("".join(functions), "sm_90a", tmp_path)


def test_rows_that_are_not_whole_pieces(tmp_path):
    cases = itertools.product(["spmm", "sddmm"], ["f32", "bf16"], [47, 100, 602])
    functions = (
        generated(op, element, element, width=width).text.replace("@main", f"@product_{at}")
        for at, (op, element, width) in enumerate(cases)
    )
    assemble("".join(functions), "sm_90a", tmp_path)


def test_epilogue(tmp_path, examples):
    for chip in "sm_80", "sm_90a":
        assemble((examples / "gcn.mlir").read_text(), chip, tmp_path)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_solvers(tmp_path, examples, chip):
    assemble((examples / "conjugate_gradients.mlir").read_text(), chip, tmp_path)
    solve = """func.func @solve_N(%a: !A, %x: !D) {
      sparse_gpu.spsm %a, %x, %x triangle<lower> : !A, !D, !D
      return
    }"""
    functions = (
        solve.replace("_N", f"_{at}")
        .replace("!A", f"!sparse_gpu.sp_mat<?x?x{it}, csr, i32>")
        .replace("!D", f"!sparse_gpu.dn_mat<?x?x{it}>")
        for at, it in enumerate(["f32", "f64", "complex<f32>", "complex<f64>"])
    )
    assemble("".join(functions), chip, tmp_path)


@pytest.mark.parametrize("element", BYTES)
def test_math(tmp_path, element):
    assemble(maths.in_linalg(element), "sm_80", tmp_path)
    assemble(maths.in_an_epilogue(element), "sm_90a", tmp_path)


def test_integer_math(tmp_path):
    source = """!T = tensor<?xi64>
    func.func @main(%x: !T) -> !T {
      %0 = math.absi %x : !T
      %1 = math.ctlz %0 : !T
      %2 = math.cttz %1 : !T
      %3 = math.ctpop %2 : !T
      %4 = math.ipowi %x, %3 : !T
      return %4 : !T
    }"""
    assemble(source, "sm_80", tmp_path)


def test_math_after_wgmma(tmp_path):
    """libdevice has these as calls, which must be inlined."""
    source = maths.in_a_dot(["sin", "powf"]).replace("%out :", '%out {kernel = "wgmma_128x256"} :')
    assemble(source, "sm_90a", tmp_path)


@pytest.mark.parametrize("chip", LATER_CHIPS)
def test_later_chips(tmp_path, chip):
    functions = [
        packed_dot(("f16", "f16")).replace("@main", "@halves"),
        packed_dot(("f8E4M3FN", "f32")).replace("@main", "@bytes"),
        attention.program(attention.TYPES[0], 64, 64, name="attention"),
        generated("spmm", *TYPES[2], width=128).text.replace("@main", "@spmm"),
        generated("sddmm", *TYPES[0], width=128).text,
    ]
    assemble("".join(functions), chip, tmp_path, may_spill=True)


@pytest.mark.parametrize("types", DOT_TYPES, ids="-".join)
def test_dot(tmp_path, types):
    for chip in ("sm_89" if types[0].startswith("f8") else "sm_80", "sm_90a"):
        assemble(packed_dot(types), chip, tmp_path)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_weights(tmp_path, chip):
    halves, storages = ("bf16", "bf16"), [Storage("bsr", (it, it)) for it in (16, 64, 128)]
    cases = [(generated(op, *halves), it) for op in ("spmm", "sddmm") for it in storages]
    cases += [
        (generated("spmm", it, it), Storage("bsr", (n, n))) for it, n in (("f32", 8), ("f64", 3))
    ]
    vectors = ("f64", 3), ("f32", 2), ("bf16", 8)
    cases += [(generated("spmv", it, it), Storage("bsr", (n, n))) for it, n in vectors]
    functions = [pruned.in_blocks(it.but(attributes='kernel = "blocks"'), on) for it, on in cases]
    functions.append(pruned.packed_dot("unstructured"))
    source = "".join(it.replace("@main", f"@at_{at}") for at, it in enumerate(functions))
    assemble(source, chip, tmp_path)


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_dense_linalg(tmp_path, name):
    for chip in "sm_80", "sm_90a":
        assemble(WITH_KERNELS[name], chip, tmp_path)


@pytest.mark.parametrize("types", attention.TYPES, ids="-".join)
def test_attention(tmp_path, types):
    widths = ["?", *(n * 16 // BYTES[types[0]] for n in (3, 15, 128, *PIECES))]
    functions = [attention.program(types, n, n, name=f'"width {n}"') for n in widths]
    assemble("".join(functions), "sm_90a", tmp_path)
    assemble(functions[0], "sm_80", tmp_path)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_attention_tiles(tmp_path, chip):
    sizes = [(4, 128), (128, 4), (64, 128), (96, 96), (128, 68), (100, 100), (128, 124), (128, 128)]
    functions = [
        attention.program(attention.TYPES[0], *it, kernel="tiles", name=f'"{it}"') for it in sizes
    ]
    assemble("".join(functions), chip, tmp_path)
